"""Changes to the input that must move no start, under every built-in policy."""

from copy import deepcopy
from random import Random

import pytest

import schedlab as sl
from tests.scenarios import seeds, spread_scenario, troubled_scenario, variant
from tests.support import POLICIES

LATE = 10**7
"""After every job has ended, and after every limit that a plan may count on."""
PERIOD = 378_000
"""A multiple of the period of every timer in the policies' options, and of the leases."""


def plain_scenario(seed, unit="cores"):
    """Crowded, with jobs that need only cores, or only nodes."""
    random = Random(seed)
    count, cores = random.randint(3, 5), random.randint(1, 3)
    nodes = [{"name": f"n{at}", "cores": cores} for at in range(count)]
    most = count * cores if unit == "cores" else count
    workload = []
    for number in range(1, random.randint(8, 18)):
        runtime = random.randint(0, 90)
        job = {"job_id": number, "submit": random.randint(0, 60), "runtime": runtime, "user": random.choice("uvw")}
        workload.append(job | {unit: random.randint(1, most), "walltime": runtime + random.choice([1, 1, 30, 200])})
    return {"workload": workload, "cluster": nodes, "seed": seed}


def with_job(scenario, **job):
    added = {"job_id": 99, "submit": LATE, "runtime": 5, "walltime": 5} | job
    return scenario | {"workload": [*scenario["workload"], added]}


def with_outage(scenario, **outage):
    return scenario | {"outages": [*scenario.get("outages", []), {"node": "n0"} | outage]}


def on_every(scenario, table, **cells):
    return scenario | {table: [cells | row for row in scenario[table]]}


def late_job_with_memory(scenario):
    return with_job(
        on_every(scenario, "cluster", memory=64), cores=1, memory=16 if "gpus" in scenario["cluster"][0] else 64
    )


def late_job_on_one_node(scenario):
    return with_job(scenario, cores=1, allowed_nodes="n1")


def late_job_in_nodes(scenario):
    return with_job(scenario, nodes=1)


def late_job_on_two_nodes(scenario):
    return with_job(scenario, cores=2, node_count=2)


def late_workflow(scenario):
    return with_job(scenario, cores=1, workflow="late", priority=4000)


def job_that_is_too_large(scenario):
    last = max(job["submit"] for job in scenario["workload"])
    return with_job(scenario, submit=last, nodes=99, user=scenario["workload"][0].get("user"))


def late_maintenance(scenario):
    return with_outage(scenario, down=LATE, up=LATE + 10, kind="maintenance")


def late_failure(scenario):
    return with_outage(scenario, down=LATE, up=LATE + 10, kind="failure")


def resources_that_no_job_asks_for(scenario):
    return on_every(scenario, "cluster", memory=64, gpus=2, groups="all", packages="tool")


def resources_on_one_node(scenario):
    first, *others = scenario["cluster"]
    return scenario | {"cluster": [first | {"memory": 64, "gpus": 2}, *others]}


def resources_that_never_run_short(scenario):
    return on_every(on_every(scenario, "cluster", memory=2**40, gpus=99), "workload", memory=2**20)


def every_node_allowed(scenario):
    return on_every(scenario, "workload", allowed_nodes=" ".join(node["name"] for node in scenario["cluster"]))


def shifted(scenario):
    moved = deepcopy(scenario)
    for table in ("workload", "outages", "actions"):
        for row in moved.get(table, []):
            row |= {name: row[name] + PERIOD for name in ("submit", "down", "up", "time") if name in row}
    return moved


def renamed(scenario):
    """The new names sort the other way round."""
    names = {f"n{at}": f"host{9 - at}" for at in range(9)} | {"u": "zoe", "v": "max", "w": "abe"}
    moved = deepcopy(scenario)
    for table in ("workload", "cluster", "outages"):
        for row in moved.get(table, []):
            for column in row.keys() & {"name", "node", "user", "allowed_nodes"}:
                row[column] = " ".join(names[name] for name in row[column].split())
    return moved


def newest_first(scenario):
    return scenario | {"workload": sorted(scenario["workload"], key=lambda job: -job["submit"])}


def in_pieces(policy, scenario):
    simulation = sl.Simulation(policy=policy, **scenario)
    for time in (3, 17.5, 60):
        simulation.advance(time)
        simulation.step()
    return simulation.finish()


ALWAYS = [
    *(late_job_with_memory, late_job_on_one_node, late_job_in_nodes, late_workflow, job_that_is_too_large),
    *(late_maintenance, late_failure, every_node_allowed, shifted, renamed, newest_first),
    late_job_on_two_nodes,
]
ON_PLAIN_NODES = [resources_that_no_job_asks_for, resources_that_never_run_short]
KINDS = {"cores": plain_scenario, "nodes": lambda seed: plain_scenario(seed, "nodes"), "troubled": troubled_scenario}
KINDS["spread"] = spread_scenario


def changes(policy, kind):
    """`estimation` plans and learns by kind of node, so one node that differs is of account to it."""
    if kind in ("troubled", "spread"):
        return ALWAYS
    return ALWAYS + ON_PLAIN_NODES + [resources_on_one_node] * (policy != "estimation")


def schedule(result, shift=0):
    """Each attempt's start and cores, but for those of the job that was added."""
    attempts = result.attempts[result.attempts["job_id"] != 99]
    return sorted(zip(attempts["job_id"], (attempts["start"] - shift).round(6), attempts["core_ids"], strict=True))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("policy", POLICIES)
def test_no_start_moves(policy, kind):
    for seed in seeds(4):
        scenario, chosen = KINDS[kind](seed), variant(policy, seed)
        expected = schedule(sl.run(policy=chosen, **scenario))
        assert schedule(in_pieces(chosen, scenario)) == expected
        for change in changes(policy, kind):
            found = schedule(sl.run(policy=chosen, **change(scenario)), PERIOD * (change is shifted))
            assert found == expected, f"{change.__name__} changes scenario {seed} under {chosen}"


@pytest.mark.parametrize("policy", ["fcfs", "easy", "easy++", "conservative", "pj", "pbs", "estimation", "hpc-pack"])
def test_without_a_timer_any_shift_will_do(policy):
    for seed in seeds(4):
        scenario = plain_scenario(seed)
        later = scenario | {"workload": [job | {"submit": job["submit"] + 1234.5} for job in scenario["workload"]]}
        assert schedule(sl.run(policy=policy, **later), 1234.5) == schedule(sl.run(policy=policy, **scenario))
