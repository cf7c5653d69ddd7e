"""The job shape `node_count`, from the table to the result and under every built-in policy."""

from itertools import combinations
from random import Random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from schedlab.policy_checks import invariants
from sim.cluster.range_text import members
from tests import strategies
from tests.support import POLICIES, assert_same, check, cluster, column, jobs, outages, starts, story
from workloads.writers.formats import write_workload

SHAPED = "submit cores node_count time"
SHARING = [
    *(name for name in POLICIES if name not in ("pj", "hive")),
    *("estimation:heuristic=fallback", "estimation:one_task_per_node=true", "hpc-pack:mode=balanced"),
]
pytestmark = pytest.mark.filterwarnings("ignore::schedlab.ResultWarning")


def nodes_of(result):
    return [members(nodes) for nodes in result.attempts["nodes"]]


@pytest.mark.parametrize("policy", SHARING)
def test_each_node_gets_a_core_and_the_first_are_filled(policy):
    result = sl.run(jobs(SHAPED, A=(0, 6, 3, 10)), policy, "4x4")
    assert members(result.attempts["core_ids"][0]) == [0, 1, 2, 3, 4, 8]


@pytest.mark.parametrize("policy", [policy for policy in SHARING if "one_task" not in policy])
def test_enough_cores_on_too_many_nodes_are_no_use(policy):
    """A leaves one core on a and three on b, and B needs its four on one node."""
    workload = jobs(SHAPED, A=(0, 2, 2, 100), B=(1, 4, 1, 10))
    result = sl.run(workload, "slurm:batch_sched_delay=0" if policy == "slurm" else policy, cluster(a=2, b=4))
    assert starts(result) == [0, 100]
    assert nodes_of(result) == [[0, 1], [1]]
    assert story(result, "B") == [(1, 100, "no_nodes")]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_job_that_no_such_nodes_hold_is_rejected(policy):
    result = sl.run(jobs(SHAPED, A=(0, 5, 1, 10), B=(0, 3, 3, 10)), policy, "2x4")
    assert column(result, "reason") == ["too_wide" if policy == "hive" else "too_large"] * 2


@pytest.mark.parametrize("policy", [*SHARING, "pj", "estimation:heuristic=max_min,one_task_per_node=true"])
def test_nodes_that_are_too_small_are_passed_over(policy):
    result = sl.run(jobs(SHAPED, A=(0, 10, 2, 10)), policy, cluster(a=1, b=8, c=1, d=2))
    assert nodes_of(result) == [[1, 3]]


@pytest.mark.parametrize("policy", [*SHARING, "pj"])
def test_after_a_failure_it_waits_for_enough_nodes(policy):
    workload = jobs(SHAPED, A=(0, 2, 2, 50))
    result = sl.run(workload, policy, "2x4", outages=outages(("n1", 10, 30)))
    assert list(result.attempts["start"]) == [0, 30]
    assert nodes_of(result) == [[0, 1], [0, 1]]


def test_pj_takes_that_many_whole_nodes_and_reserves_them():
    result = sl.run(jobs(SHAPED, A=(0, 2, 2, 10), B=(0, 3, 3, 10)), "pj", "4x4")
    assert starts(result) == [0, 10]
    assert nodes_of(result) == [[0, 1], [0, 2, 3]]
    assert result.ledger["held"] == 2 * 4 * 10


def test_pj_reserves_only_what_a_busy_node_can_make_up_to_enough():
    """B needs a, which is busy, and c. Node b is idle, but too small."""
    result = sl.run(jobs(SHAPED, A=(0, 8, 1, 10), B=(0, 10, 2, 10)), "pj", cluster(a=8, b=1, c=2))
    assert nodes_of(result) == [[0], [0, 2]]
    assert result.ledger["held"] == 2 * 10


def test_pj_rejects_a_job_for_which_failures_leave_too_few_nodes():
    result = sl.run(jobs(SHAPED, A=(0, 1, 1, 1), B=(5, 2, 2, 10)), "pj", "2x4", outages=outages(("n1", 2, 30)))
    assert column(result, "reason") == [None, "too_few_nodes"]


def test_hive_makes_that_many_tasks():
    result = sl.run(jobs(SHAPED, A=(0, 4, 3, 100), B=(0, 4, 1, 100)), "hive", "4x4")
    assert column(result, "split_into") == [3, 1]
    assert sorted(result.attempts.query("job_id == 'A'")["allocated"]) == [1, 1, 2]
    unsplit = sl.run(jobs(SHAPED, A=(0, 4, 3, 100), B=(0, 4, 1, 100)), "hive:split=false", "4x4")
    assert column(unsplit, "reason") == ["too_wide", None]


def test_pbs_counts_it_as_nodect():
    result = sl.run(jobs(SHAPED, A=(0, 2, 2, 10), B=(0, 2, 2, 10)), "pbs:resources_available.nodect=3", "4x4")
    assert story(result, "B") == [(0, 10, "node_limit")]


def test_pbs_balances_only_a_job_on_one_node():
    result = sl.run(jobs(SHAPED, A=(0, 5, 2, 10), B=(1, 1, 1, 10)), "pbs:load_balancing=true", "3x4")
    assert nodes_of(result) == [[0, 1], [2]]


def test_hpc_pack_backfills_until_the_head_has_its_nodes():
    """Four cores are free for B at once, but on one node only at 100, so C may run."""
    workload = jobs(SHAPED, A=(0, 2, 2, 100), B=(1, 4, 1, 10), C=(2, 1, None, 50), D=(0, 1, None, 5))
    assert starts(sl.run(workload, "hpc-pack", cluster(a=2, b=4))) == [0, 100, 2, 0]


def test_slurm_counts_its_nodes_in_the_size_factor():
    workload = jobs(SHAPED, A=(0, 4, None, 10), B=(1, 3, 1, 10), C=(2, 3, 2, 10))
    result = sl.run(workload, "slurm:weight_size=1000", cluster(a=3, b=1))
    assert starts(result) == [0, 20, 10]


def test_a_job_is_placed_whenever_some_nodes_would_hold_it():
    """The reference tries every set of nodes. Memory comes with the cores, in equal shares."""
    verdicts = []
    for seed in range(25):
        random = Random(seed)
        nodes = [(random.randint(1, 6), random.randint(1, 24), random.randint(0, 3)) for _ in range(6)]
        asked = []
        for _ in range(30):
            count = random.randint(1, 4)
            asked.append((random.randint(count, 4 * count), count, random.randint(1, 40), random.randint(0, 6)))
        workload = pd.DataFrame(asked, columns=["cores", "node_count", "memory", "gpus"]).assign(submit=0, runtime=1)
        machine = sl.Cluster(sl.Node(f"n{at}", c, memory=m, gpus=g) for at, (c, m, g) in enumerate(nodes))
        result = sl.run(workload, ("fcfs", "conservative", "pj")[seed % 3], machine)
        invariants.check(result)
        expected = [any(holds(chosen, *job) for chosen in combinations(nodes, job[1])) for job in asked]
        assert list(result.jobs["state"] == "completed") == expected
        verdicts += expected
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def holds(nodes, cores, _, memory, gpus):
    rooms = [min(node_cores, node_memory * cores // memory) for node_cores, node_memory, _ in nodes]
    return min(rooms) >= 1 and sum(rooms) >= cores and sum(node[2] for node in nodes) >= gpus


@given(strategies.clusters(), strategies.workloads(spread=True), st.sampled_from(strategies.POLICIES))
def test_no_policy_stalls(machine, workload, policy):
    result = sl.run(workload, policy, machine)
    check(result, workload)
    assert result.summary["unfinished"] == 0


def test_the_checker_sees_a_wrong_number_of_nodes():
    result = sl.run(jobs(SHAPED, A=(0, 4, 2, 10)), "fcfs", "3x4")
    invariants.check(result)
    for wrong in (1, 3):
        result.jobs["node_count"] = wrong
        with pytest.raises(AssertionError, match="wrong cores or nodes"):
            invariants.check(result)


ODD = [
    ({"cores": 4, "node_count": 2}, 2, None),
    ({"cores": 2, "node_count": 3}, 2, "lowered"),
    ({"cores": 4, "node_count": "2-4"}, None, "left out"),
    ({"nodes": 1, "node_count": 2}, None, "not used"),
    ({"nodes": 1, "cores": 4, "node_count": 2}, None, "not used"),
    ({"sockets": 1, "node_count": 2}, None, "not used"),
]


@pytest.mark.parametrize("is_submitted", [False, True])
@pytest.mark.parametrize(("cells", "count", "warning"), ODD)
def test_odd_counts_run_and_are_reported(cells, count, warning, is_submitted):
    seen = []

    def policy(view):
        for job in view.queue:
            seen.append(job)
            view.start(job)

    rows = [] if is_submitted else [{"submit": 0, "runtime": 5} | cells]
    simulation = sl.Simulation(rows, policy, "3x4")
    if is_submitted:
        simulation.submit(runtime=5, **cells)
    result = simulation.finish()
    assert seen[0].node_count == count
    assert seen[0].extra.get("node_count") == (None if warning == "left out" else 2)
    assert len(nodes_of(result)[0]) == (count or 1)
    told = [line for line in result.warnings if "node_count" in line]
    assert [warning in line for line in told] == ([True] if warning else [])


def test_it_is_saved_and_swept(tmp_path):
    workload = jobs(SHAPED, A=(0, 2, 2, 100), B=(1, 4, 1, 10), C=(200, 1, None, 1))
    machine = cluster(a=2, b=4)
    result = sl.run(workload, "easy", machine)
    result.save(tmp_path / "result")
    assert_same(sl.load(tmp_path / "result"), result)
    swept = sl.sweep(workload, policies=["fcfs", "easy"], cluster=machine, workers=1, progress=False)
    assert list(swept.table["mean_wait"]) == [33, 33]


@pytest.mark.parametrize("format", ["swf", "batsim"])
def test_a_format_with_no_place_for_it_says_so(format):
    _, losses = write_workload(sl.read_workload(jobs(SHAPED, A=(0, 2, 2, 100))), format, None)
    assert losses[0] == f"{format} has no place for node_count"
