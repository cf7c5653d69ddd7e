"""Bounded slowdown divides by the time that the job would have taken undisturbed, up to its limit."""

import pytest

import schedlab as sl
from tests.support import POLICIES, actions, cluster, column, jobs, outages


def slowdowns(*arguments, **settings):
    return column(sl.run(*arguments, **settings), "bounded_slowdown")


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"startup": 5000, "checkpoint_interval": 9000, "checkpoint_cost": 700},
        {"max_walltime": 70_000, "grace": 9000},
    ],
)
def test_a_lone_job_is_not_slowed_down(policy, settings):
    """Hive splits it in two, and checkpoints each part twice. It repeats its start-up after each."""
    expected = pytest.approx(1, abs=0.1 if policy == "hive" and "startup" in settings else 0.001)
    assert slowdowns(jobs("submit cores runtime", A=(0, 4, 150_000)), policy, "2x2", **settings) == [expected]


@pytest.mark.parametrize(("overrun", "expected"), [("kill", (100 + 50) / 50), ("run", (100 + 400) / 400)])
def test_only_a_limit_that_is_enforced_caps_it(overrun, expected):
    workload = jobs("submit cores runtime walltime", A=(0, 1, 100, 100), B=(0, 1, 400, 50))
    assert slowdowns(workload, "fcfs", "1x1", overrun=overrun) == [1, expected]


def test_a_job_that_times_out_after_a_pause():
    asked = actions((90, "A", "pause"), (120, "A", "resume"))
    assert slowdowns(jobs("submit cores runtime walltime", A=(0, 1, 400, 100)), "fcfs", "1x1", actions=asked) == [1.3]


def test_saved_work_counts_at_the_pace_of_the_node_that_did_it():
    """Half of it takes 500 s on the slow node. 20 s are lost, and the other half takes 250 s on the fast one."""
    nodes = cluster(slow=1, fast={"cores": 1, "speed": 2})
    found = slowdowns(
        jobs("submit cores runtime", A=(0, 1, 1000)),
        "fcfs",
        nodes,
        outages=outages(("slow", 520, 9999)),
        checkpoint_interval=100,
    )
    assert found == [pytest.approx(770 / 750)]


def test_a_parent_that_spawns_is_measured_by_all_its_work():
    workload = jobs("submit cores runtime spawn_at child_of", P=(0, 1, 100, 90, None), C=(0, 1, 50, None, "P"))
    assert slowdowns(workload, "fcfs", "1x1")[0] == pytest.approx(150 / 100)
