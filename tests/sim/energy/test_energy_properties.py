"""Random runs, against a draw that is added up node by node, and against a plain model of sleeping nodes."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from sim.cluster.range_text import members
from tests import strategies
from tests.support import ROOT, assert_same, check

CARBON = pd.DataFrame({"time": [0, 4, 9, 30], "carbon": [5, 1, 7, 2]})
POLICIES = [*strategies.POLICIES, "green:slack=9", "conservative", f"{ROOT}/examples/runtime_models.py:widest"]
FEWER = settings(max_examples=settings().max_examples // 4)


@st.composite
def powers(draw, nodes):
    """The nodes, some with settings of their own, and the run's."""
    power = {"idle": 10, "busy": 40, "off": 1, "pue": draw(st.sampled_from([1, 1.5]))}
    if draw(st.integers(0, 3)):
        times = {
            "sleep_after": st.sampled_from([0, 1, 3]),
            "shutdown": st.sampled_from([0, 2, 5]),
            "boot": st.sampled_from([0, 1, 4, 4]),
        }
        watts = {"shutdown_power": st.sampled_from([0, 5, 25]), "boot_power": st.sampled_from([5, 30, 50])}
        power |= draw(st.fixed_dictionaries(times | watts))
    if draw(st.booleans()):
        power["cap"] = power["pue"] * (10 * len(nodes) + draw(st.sampled_from([20, 30, 45, 70])))
    own = st.sampled_from([None, None, None, sl.Power(idle=6, busy=25), sl.Power(sleep_after=None), sl.Power(boot=2)])
    fields = ("sockets", "memory", "gpus", "speed", "groups")
    return power, sl.Cluster(
        sl.Node(node.name, node.cores, **{name: getattr(node, name) for name in fields}, power=draw(own))
        for node in nodes
    )


def watched(simulation):
    """Run to the end, and return the result with the nodes' states from each decision on."""
    count, states = len(simulation.view.cluster.nodes), {}
    while simulation.step():
        states[simulation.view.now] = [simulation.view.power_state(node) for node in range(count)]
    return simulation.finish(), states


def draw_at(time, result, states, power):
    """The cluster's watts without pue, and those of its jobs."""
    nodes = result.cluster.nodes
    node_of = [number for number, node in enumerate(nodes) for _ in range(node.cores)]
    state = (
        states[max(when for when in states if when <= time)]
        if min(states, default=time + 1) <= time
        else ["on"] * len(nodes)
    )
    own = [power | (node.power.model_dump() if node.power else {}) for node in nodes]
    down = result.outages[result.outages["kind"].isin(["failure", "maintenance"]) & (result.outages["down"] <= time)]
    dead = set(down["node"][~(down["up"] <= time)])
    jobs, taken, of_jobs = result.jobs.set_index("job_id"), Counter(), 0.0
    for attempt in result.attempts.itertuples():
        if attempt.start <= time < min(attempt.end, attempt.died):
            cores, job = Counter(node_of[core] for core in members(attempt.core_ids)), jobs.loc[attempt.job_id]
            assert all(state[node] == "on" for node in cores), "a job runs on a node that is not on"
            taken += cores
            share = attempt.cores / attempt.allocated
            by_cores = sum(
                count / nodes[node].cores * (share * own[node]["busy"] + (1 - share) * own[node]["idle"])
                for node, count in cores.items()
            )
            of_jobs += by_cores if pd.isna(job["power"]) else job["power"] / job.get("split_into", 1)
    key = {"off": "off", "booting": "boot_power", "shutting_down": "shutdown_power", "on": "idle"}
    return of_jobs + sum(
        own[at]["off"] if node.name in dead else own[at][key[state[at]]] * (1 - taken[at] / node.cores)
        for at, node in enumerate(nodes)
    ), of_jobs


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy.rpartition("/")[2])
@FEWER
@given(strategies.clusters(), strategies.workloads(), st.data())
def test_the_classes_are_the_integral_and_the_cap_holds(policy, cluster, workload, data):
    power, cluster = data.draw(powers(cluster.nodes))
    workload["power"] = [data.draw(st.sampled_from([float("nan")] * 3 + [2, 35])) for _ in workload.index]
    if "widest" in policy and "cores" in workload:
        workload = workload.assign(min_cores=1, max_cores=workload["cores"] + 1)
    troubles = data.draw(st.just({"actions": []}) | strategies.troubles(cluster, workload))
    result, states = watched(sl.Simulation(workload, policy, cluster, power=power, carbon=CARBON, **troubles))
    check(result, workload, reopened="requeue" in {row["action"] for row in troubles["actions"]} and "hpc" in policy)
    check_energy(result, states, power)
    if len(troubles) == 1 and "cap" not in power and "max_cores=7" not in policy:
        assert not result.summary["unfinished"]


@pytest.mark.parametrize("leases", [None, "2/6"])
@pytest.mark.parametrize("policy", ["fcfs", "easy"])
def test_nodes_that_often_fail_under_jobs_and_claims(policy, leases):
    random = np.random.default_rng(1)
    workload = pd.DataFrame({"submit": random.integers(0, 40, 20).cumsum(), "cores": random.integers(1, 5, 20)})
    workload = workload.assign(runtime=random.integers(1, 15, 20), power=np.nan)
    power = {"idle": 10, "busy": 40, "off": 1, "pue": 1, "shutdown_power": 5, "boot_power": 30}
    power |= {"sleep_after": 2, "shutdown": 2, "boot": 8}
    outages = [{"node": f"n{at % 4}", "down": 13 * at + 0.5, "up": 13 * at + 9.5} for at in range(30)]
    simulation = sl.Simulation(workload, policy, "4x2", power=power, carbon=CARBON, outages=outages, leases=leases)
    result, states = watched(simulation)
    check_energy(result, states, power)
    attempts = result.attempts
    assert attempts["died"].notna().any()
    if leases:
        assert (attempts["died"] < attempts["end"]).any()
    else:
        # Every failure is known at once, so no job may begin on a dead node.
        for attempt in attempts.itertuples():
            down = {int(each["node"][1]) for each in outages if each["down"] <= attempt.start < each["up"]}
            assert not down & set(members(attempt.nodes))


def check_energy(result, states, power):
    first = result.jobs["submit"].min()
    last = max(first, *result.attempts["end"], first)
    moments = {first, last, *states, *CARBON["time"], *result.attempts[["start", "end", "died"]].stack()}
    moments |= set(result.outages[["down", "up"]].stack())
    total = of_jobs = carbon = peak = 0.0
    for start, end in pairwise(sorted(time for time in moments if first <= time <= last)):
        watts, jobs_watts = draw_at(start, result, states, power)
        total, of_jobs = total + power["pue"] * watts * (end - start), of_jobs + jobs_watts * (end - start)
        carbon += power["pue"] * watts * (end - start) * CARBON["carbon"][CARBON["time"] <= start].iloc[-1] / 3.6e9
        peak = max(peak, power["pue"] * watts)
    expected = [total, total, of_jobs, of_jobs, peak]
    found = [result.summary["energy"], sum(result.energy.values()), result.jobs["energy"].sum()]
    found += [sum(list(result.energy.values())[:5]), result.summary["peak_power"]]
    assert found == pytest.approx(expected, abs=1e-3)
    assert result.summary["carbon"] == pytest.approx(carbon, rel=1e-6, abs=1e-12)
    assert min(result.energy.values()) >= 0
    assert peak <= power.get("cap", peak) + 1e-6


@FEWER
@given(
    strategies.clusters(), strategies.workloads(), st.lists(st.sampled_from(strategies.POLICIES), min_size=4), st.data()
)
def test_draws_alone_change_nothing(cluster, workload, policies, data):
    troubles = data.draw(strategies.troubles(cluster, workload))
    for policy in policies[:6]:
        plain, metered = (sl.run(workload, policy, cluster, power=each, **troubles) for each in (None, sl.Power(5, 9)))
        for name in ("jobs", "attempts", "waits"):
            pd.testing.assert_frame_equal(
                getattr(plain, name), getattr(metered, name).drop(columns="energy", errors="ignore")
            )
        assert (plain.ledger, plain.energy, plain.power) == (metered.ledger, None, None)
        assert metered.summary.keys() - plain.summary.keys() == {"energy", "peak_power", "carbon", "cost"}
        assert metered.settings.keys() - plain.settings.keys() == {"power"}


@given(strategies.clusters(), strategies.workloads(), st.sampled_from(POLICIES[:-1]), st.integers(0, 25), st.data())
def test_a_fork_goes_on_as_its_original(cluster, workload, policy, time, data):
    power, cluster = data.draw(powers(cluster.nodes))
    simulation = sl.Simulation(workload, policy, cluster, power=power, carbon=CARBON, stall=200)
    simulation.advance(time)
    twin, other = simulation.fork(), None if "hive" in policy else simulation.fork("easy")
    assert_same(twin.finish(), simulation.finish())
    assert twin.finish().energy == simulation.finish().energy
    if other is not None:
        check(other.finish(), workload)
        assert other.finish().summary["peak_power"] <= power.get("cap", 1e9)


def plain_fcfs(rows, nodes, size, sleep_after, shutdown, boot):
    """Return each job's start and cores, second by second. A core's owner is the time at which it is free again."""
    state, until, idle_since = ["on"] * nodes, [0] * nodes, [rows[0][0]] * nodes
    owner, waiting, placed = [None] * (nodes * size), list(rows), []

    def free(node):
        return [core for core in range(node * size, (node + 1) * size) if owner[core] is None]

    def decide(now):
        while waiting and waiting[0][0] <= now:
            by_state = {
                name: [node for node in range(nodes) if state[node] == name] for name in ("on", "booting", "off")
            }
            on = sorted(by_state["on"], key=lambda node: (1, idle_since[node]) if len(free(node)) == size else (0, 0))
            lists = (on, by_state["booting"] + on, by_state["booting"] + by_state["off"] + on)
            _, count, runtime = waiting[0]
            cores = next(
                (
                    found[:count]
                    for each in lists
                    if len(found := [core for node in each for core in free(node)]) >= count
                ),
                None,
            )
            if cores is None:
                return
            for node in {core // size for core in cores if state[core // size] == "off"}:
                state[node], until[node] = "booting" if boot else "on", now + boot
            start = max([now, *(until[core // size] for core in cores if state[core // size] == "booting")])
            for core in cores:
                owner[core] = start + runtime
            placed.append((start, sorted(cores)))
            waiting.pop(0)

    now = rows[0][0]
    while waiting:
        for core in [core for core, end in enumerate(owner) if end == now]:
            owner[core], idle_since[core // size] = None, now
        for node in [node for node in range(nodes) if state[node] in ("booting", "stopping") and until[node] == now]:
            state[node], idle_since[node] = "on" if state[node] == "booting" else "off", now
        decide(now)
        due = [
            node
            for node in range(nodes)
            if state[node] == "on" and len(free(node)) == size and idle_since[node] + sleep_after <= now
        ]
        for node in due:
            state[node], until[node] = "stopping" if shutdown else "off", now + shutdown
        now += not (due or now in owner)
    return placed


@settings(max_examples=2 * settings().max_examples)
@given(st.integers(1, 5), st.integers(1, 3), st.tuples(*[st.integers(0, 5)] * 3), st.booleans(), st.data())
def test_fcfs_equals_a_plain_model(nodes, size, times, by_room, data):
    row = st.tuples(st.integers(0, 40), st.integers(1, nodes * size) | st.just(1), st.integers(0, 8))
    rows = sorted(data.draw(st.lists(row, min_size=4, max_size=14)), key=lambda each: each[0])
    workload = pd.DataFrame(rows, columns=["submit", "cores", "runtime"]).assign(memory=1 if by_room else None)
    cluster = sl.Cluster(sl.Node(f"n{number}", size, memory=99) for number in range(nodes))
    result = sl.run(workload, "fcfs", cluster, power=sl.Power(1, 2, 0, *times))
    found = [(each.start, members(each.core_ids)) for each in result.attempts.sort_values("job_id").itertuples()]
    assert found == plain_fcfs(rows, nodes, size, *times)
