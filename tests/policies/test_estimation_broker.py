import pandas as pd
import pytest

import schedlab as sl
from tests.support import cluster, column, jobs, runs, starts, story

SITES = cluster(**{"R1.n1": {"cores": 1, "packages": "p"}, "R2.n1": {"cores": 1, "packages": ("p", "q")}})


def test_permissions():
    workload = jobs(
        "submit cores runtime user package resource",
        **{"7": (0, 1, 5, "u", "q", None), "8": (0, 1, 5, "u", "p", "r2"), "9": (0, 1, 5, "u", "p", None)},
    )
    result = sl.run(workload, "estimation:users.u.resources=R1,unmodelled=p", SITES)
    assert column(result, "message") == [
        "Could not run task 7: package q is not installed on resources available to user.",
        "Chosen resource is not permitted for user",
        None,
    ]
    assert result.attempts[["job_id", "nodes", "estimate"]].to_numpy().tolist() == [[9, "0", 3.337]]


@pytest.mark.parametrize(
    ("rights", "resource", "message"),
    [
        ("funds=false,users.u.packages=q", None, "Not enough money to launch task A"),
        ("packages=q,users.u.resources=", None, "Not enough permissions to run package p"),
        ("resources=", None, "Not enough resource permissions to run task A"),
        ("funds=false", "R1", "Chosen resource is not permitted for user"),
    ],
)
def test_the_first_rule_that_applies(rights, resource, message):
    workload = jobs("submit cores runtime user package resource", A=(0, 1, 5, "u", "p", resource))
    result = sl.run(workload, f"estimation:users.u.{rights}", SITES)
    assert (column(result, "state"), column(result, "message")) == (["rejected"], [message])


@pytest.mark.parametrize("options", ["", "heuristic=fallback", "one_task_per_node=true"])
def test_tasks_keep_to_their_permitted_nodes(options):
    nodes = cluster(a={"cores": 1, "groups": "R1"}, b={"cores": 1, "groups": "R2"})
    workload = jobs(
        "submit cores time user resource", A=(0, 1, 5, "u", None), B=(0, 1, 6, "v", "r2.B"), W=(0, 2, 5, "u", None)
    )
    result = sl.run(workload, f"estimation:users.u.resources=R2,{options}", nodes)
    assert (starts(result), set(result.attempts["nodes"]), column(result, "reason")[2]) == (
        [0, 5, None],
        {"1"},
        "too_large",
    )


def test_the_placeholder_prefers_short_names():
    result = sl.run(
        jobs("submit cores runtime package", A=(0, 1, 5, "p")), "estimation:unmodelled=p", cluster(long=1, s=1)
    )
    assert result.attempts[["nodes", "estimate"]].to_numpy().tolist() == [["1", 2.337]]


FIVE_TASKS = pd.DataFrame({"submit": 0, "cores": 1, "runtime": 10, "work": 10}, index=range(5))


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", [0] * 5), ("max_tasks=2", [0, 0, 0, 0, 10]), ("max_tasks=2,heuristic=fallback", [0, 0, 0, 0, 10]),
     ("max_tasks.n0=1", [0] * 5), ("one_task_per_node=true", [0, 0, 10, 10, 20])],
)  # fmt: skip
def test_task_limits(options, expected):
    result = sl.run(FIVE_TASKS, f"estimation:{options}", "2x4")
    assert starts(result) == expected
    if options.startswith("max_tasks=2"):
        assert story(result, 5) == [(0, 10, "task_limit")]


def test_an_overdue_task_keeps_its_slot():
    workload = jobs("submit cores runtime work", A=(0, 1, 100, 10), B=(20, 1, 5, 5))
    for options, start in (
        ("max_tasks=1", 100),
        ("max_tasks=1,one_task_per_node=true", 100),
        ("one_task_per_node=true", 20),
    ):
        assert starts(sl.run(workload, f"estimation:{options}", "1x2")) == [0, start]


def test_a_wide_job_lines_up_on_several_nodes():
    workload = jobs("submit cores time", A=(0, 1, 5), W=(0, 3, 10))
    assert starts(sl.run(workload, "estimation:one_task_per_node=true", "2x2")) == [0, 5]


def urgency(is_urgent, **more):
    workload = jobs(
        "submit cores runtime runtime_on_b urgent", N=(0, 1, 100, 200, False), U=(10, 1, 20, 50, is_urgent), **more
    )
    return sl.run(workload, "estimation:estimator=oracle", cluster(a=1, b=1))


def test_urgency():
    urgent, normal = urgency(True), urgency(False)
    assert (runs(urgent), list(urgent.attempts["nodes"])) == ([(0, 10, "cancelled"), (10, 30, "completed")], ["0", "0"])
    assert column(urgent, "reason") == ["aborted", None]
    assert (runs(normal)[1], normal.attempts["nodes"][1]) == ((10, 60, "completed"), "1")


def test_only_urgent_work_makes_an_urgent_task_wait():
    result = urgency(True, V=(15, 1, 20, 50, True), M=(15, 1, 100, 100, False))
    assert (starts(result), story(result, "M")) == ([0, 10, 30, 50], [(15, 50, "urgent_first")])


def test_an_urgent_workflow_is_planned_with_the_tasks_that_are_not_ready():
    """A's child C would end on a at 20, before B would, so B gets b. Unseen, C leaves B to wait for a, and then passes it."""
    workload = jobs(
        "submit cores runtime runtime_on_b after", A=(0, 1, 10, 99, None), B=(0, 1, 30, 45, None), C=(0, 1, 10, 99, "A")
    ).assign(workflow="w")
    nodes, policy = cluster(a=1, b=1), "estimation:estimator=oracle,one_task_per_node=true"
    assert starts(sl.run(workload, policy, nodes))[1] == 20
    assert starts(sl.run(workload, f"{policy},send_all_tasks=true", nodes)) == [0, 0, 10]
    assert starts(sl.run(workload, policy, nodes, workflows=[{"workflow": "w", "urgent": True}])) == [0, 0, 10]


def test_a_period_adds_rounds():
    """B waits for the fast node until A is overdue; only a further round notices that."""
    workload = jobs("submit cores runtime work", A=(0, 1, 1000, 100), B=(1, 1, 100, 100))
    nodes = cluster(fast={"cores": 1, "speed": 10}, slow=1)
    assert [starts(sl.run(workload, f"estimation:period={period}", nodes))[1] for period in ("none", 4)] == [100, 13]


def test_overheads_and_the_error_of_estimates():
    workload = jobs("submit cores runtime work walltime", A=(0, 1, 10, 5, 10), B=(0, 1, 20, 60, 99))
    result = sl.run(
        workload, "estimation:overheads.provider=1,overheads.input_files_copy=2,overheads.output_files_copy=4", "1x1"
    )
    assert (runs(result), result.ledger["overhead"]) == ([(0, 17, "completed"), (17, 44, "completed")], 14)
    assert (result.summary["mean_estimate_error"], result.summary["median_estimate_ratio"]) == (22.5, 1.75)
    assert runs(sl.run(workload[:1].assign(walltime=9), "estimation:overheads.provider=3", "1x1")) == [
        (0, 12, "timeout")
    ]
