"""Slurm's choice of nodes, and its default memory."""

from copy import deepcopy

import pytest

import schedlab as sl
from tests.support import cluster, column, jobs, starts


def shares_on(free, policy="slurm", weights=None, **job):
    """What a job gets where the nodes, of 8 cores each, have so many free."""
    busy = [{"submit": 0, "runtime": 99, "cores": 8 - count, "allowed_nodes": f"n{at}"} for at, count in enumerate(free) if count < 8]  # fmt: skip
    policy = {"name": policy, "node_weights": weights or {}}
    simulation = sl.Simulation([*busy, {"submit": 10, "runtime": 9} | job], policy, f"{len(free)}x8")
    simulation.advance(until=10)
    (last,) = [running.job for running in simulation.view.running if running.start == 10]
    return {node: cores for node, cores, _ in simulation.view.shares(last)}


@pytest.mark.parametrize(
    ("free", "job", "expected"),
    [
        ([8, 8, 0, 3, 3, 0, 8], {"cores": 5}, {3: 3, 4: 2}),
        ([8, 5, 6], {"cores": 5}, {1: 5}),
        ([4, 0, 3, 3, 0, 2], {"cores": 8}, {2: 3, 3: 3, 5: 2}),
        ([8, 8, 8, 8], {"cores": 8, "node_count": 3}, {0: 6, 1: 1, 2: 1}),
        ([4, 2, 7], {"cores": 10, "node_count": 2}, {0: 4, 2: 6}),
        ([1, 6, 6], {"cores": 12, "node_count": 2}, {1: 6, 2: 6}),
        ([4, 4, 4, 8, 8], {"cores": 20, "node_count": 3}, {0: 4, 3: 8, 4: 8}),
        ([8, 8, 8, 7, 8, 8], {"nodes": 2}, {4: 8, 5: 8}),
    ],
    ids=[
        "the tightest run", "the tightest node in it", "the largest run, then the tightest", "a core for each node to come",
        "the last node covers the rest", "small offers are dropped", "what the greedy rule misses", "whole nodes",
    ],
)  # fmt: skip
def test_the_choice(free, job, expected):
    assert shares_on(free, **job) == expected


def test_weight_comes_before_keeping_a_job_on_one_node():
    assert shares_on([8, 2, 2], weights={"n0": 20}, cores=6) == {0: 2, 1: 2, 2: 2}


def test_another_placement_can_be_chosen():
    assert shares_on([8, 5, 6], "slurm:placement=first_fit", cores=5) == {0: 5}


def test_a_weight_for_no_node_is_named():
    result = sl.run(jobs("submit cores time", A=(0, 1, 1)), "slurm:node_weights.big=5", "1x1")
    assert any("node_weights" in warning and "big" in warning for warning in result.warnings)


def test_a_node_offers_what_its_memory_allows():
    nodes = cluster(a={"cores": 8, "memory": 300}, b={"cores": 8, "memory": 400})
    assert list(sl.run(jobs("submit cores time memory", A=(0, 6, 9, 600)), "slurm", nodes).attempts["core_ids"]) == ["0-2 8-10"]  # fmt: skip


def test_gpus_come_from_one_node_if_one_has_them():
    nodes = cluster(a={"cores": 4, "gpus": 1}, b={"cores": 4, "gpus": 2}, c={"cores": 4, "gpus": 1})
    workload = jobs("submit cores time gpus", A=(0, 2, 9, 2), B=(0, 2, 9, 2))
    assert list(sl.run(workload, "slurm", nodes).attempts["nodes"]) == ["1", "0 2"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", [0, 0, 0]), ("default_memory_per_core=200", [0, 0, 100]), ("default_memory_per_node=600", [0, 100, 100]),
     ("default_memory_per_node=all", [0, 100, 200]), ("default_memory_per_node=all,partitions.p.default_memory_per_core=1", [0, 0, 0])],
)  # fmt: skip
def test_default_memory_is_for_jobs_that_ask_for_none(options, expected):
    workload = jobs("submit cores time memory queue", A=(0, 2, 100, None, "p"), B=(0, 2, 100, None, "p"), C=(0, 2, 100, 400, "p"))  # fmt: skip
    assert starts(sl.run(workload, f"slurm:{options}", cluster(a={"cores": 8, "memory": 1000}))) == expected


def test_a_job_whose_default_memory_no_node_has_is_refused():
    workload = jobs("submit cores time", A=(0, 6, 9), B=(0, 5, 9))
    result = sl.run(workload, "slurm:default_memory_per_core=200", cluster(a={"cores": 8, "memory": 1000}))
    assert (column(result, "state"), column(result, "reason")) == (["rejected", "completed"], ["too_large", None])


def test_a_copy_with_limits_and_preemption_goes_on_alike():
    options = {"preempt": "partition", "partitions": {"q1": {"tier": 2}}, "max_user_run": 2, "weight_fairshare": 9}
    workload = [{"submit": 7 * at, "runtime": 50 + at, "cores": 1 + at % 5, "user": f"u{at % 3}", "queue": f"q{at % 2}"} for at in range(30)]  # fmt: skip
    simulation = sl.Simulation(workload, {"name": "slurm", **options}, "2x4")
    simulation.advance(until=100)
    copy = deepcopy(simulation)
    assert copy.finish().attempts.equals(simulation.finish().attempts)
