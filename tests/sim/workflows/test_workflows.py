import pandas as pd
import pytest

import schedlab as sl
from tests.support import SYSTEMS, actions, cluster, column, jobs, runs, starts, story

EVERY_POLICY = [*SYSTEMS, "fcfs", "easy"]
DIAMOND = jobs(
    "submit cores time after", A=(5, 1, 40, None), B=(5, 1, 80, "A"), C=(5, 1, 120, "A"), D=(5, 1, 40, "B C")
)


@pytest.mark.parametrize("policy", EVERY_POLICY)
def test_a_workflow_takes_its_critical_path(policy):
    result = sl.run(DIAMOND.assign(workflow="w", submit=40), policy, "2x1")
    assert (starts(result), column(result, "wait")) == ([40, 80, 80, 200], [0] * 4)
    assert result.workflows.to_numpy().tolist() == [["w", 4, 40, 40, 240, 200, "completed"]]
    assert result.summary["mean_workflow_makespan"] == 200


def test_linked_jobs_without_a_name_are_a_workflow():
    workload = pd.concat(
        [
            DIAMOND,
            jobs(
                "submit cores runtime walltime after", E=(0, 1, 9, 1, None), F=(0, 1, 1, 1, "E"), G=(0, 1, 1, 1, None)
            ),
        ]
    )
    result = sl.run(workload, "fcfs", "4x1")
    table = result.workflows.fillna({"makespan": -1})
    assert table[["workflow", "tasks", "makespan", "state"]].to_numpy().tolist() == [
        ["job A", 4, 200, "completed"],
        ["job E", 2, -1, "timeout"],
    ]
    assert [result.summary[name] for name in ("workflows", "completed_workflows", "mean_workflow_makespan")] == [
        2,
        1,
        200,
    ]
    assert "workflows" not in sl.run(workload[-1:], "fcfs", "1x1").summary


def test_a_workflows_limit_runs_only_while_a_task_does():
    workload = jobs(
        "submit cores time workflow",
        A=(0, 1, 10, "w"),
        X=(0, 1, 50, None),
        B=(1, 1, 10, "w"),
        C=(1, 1, 10, "w"),
        D=(99, 1, 1, "w"),
    )
    result = sl.run(workload, "fcfs", "1x1", workflows=[{"workflow": "w", "limit": 15}])
    assert runs(result) == [(0, 10, "completed"), (10, 60, "completed"), (60, 65, "timeout")]
    assert (column(result, "reason")[2:], column(result, "closed")[2:]) == (["workflow_limit"] * 3, [65, 65, 99])
    assert sl.run(workload, "fcfs", "1x1", workflows=[{"workflow": "w", "limit": 31}]).summary["completed"] == 5
    assert (
        sl.run(workload, "fcfs", "1x1", workflows=[{"workflow": "w", "limit": 15}], overrun="run").summary["completed"]
        == 5
    )


@pytest.mark.parametrize("policy", EVERY_POLICY)
def test_children_appear_when_their_parent_spawns_them(policy):
    workload = jobs(
        "submit cores runtime walltime spawn_at child_of", P=(0, 1, 100, 100, 30, None), C=(0, 1, 50, 20, None, "P")
    )
    result = sl.run(workload, policy, "1x1")
    assert runs(result) == [(0, 30, "paused"), (30, 50, "timeout"), (50, 120, "completed")]
    orphaned = sl.run(workload.assign(walltime=10), policy, "1x1")
    assert column(orphaned, "reason") == ["walltime", "parent_not_completed"]


def test_an_action_on_a_workflow_reaches_its_tasks():
    result = sl.run(DIAMOND.assign(workflow="w"), "easy", "2x1", actions=actions((50, "w", "cancel")))
    assert (column(result, "state"), result.notes) == (["completed"] + ["cancelled"] * 3, [])


def test_not_before():
    result = sl.run(jobs("submit cores time not_before", A=(0, 1, 5, 20), B=(1, 1, 5, 0)), "fcfs", "1x1")
    assert (starts(result), story(result, "A")) == ([20, 1], [(0, 20, "not_before")])
    dated = jobs("submit cores time not_before", A=("2024-01-01 10:00", 1, 5, "2024-01-01 10:02"))
    assert starts(sl.run(dated, "fcfs", "1x1")) == [120]


@pytest.mark.parametrize("policy", EVERY_POLICY)
def test_allowed_and_excluded_nodes(policy):
    workload = jobs("submit cores time allowed_nodes excluded_nodes", A=(0, 1, 5, "n1 n2 n9", "n1"))
    result = sl.run(workload, policy, "3x1")
    assert (list(result.attempts["nodes"]), result.warnings[0]) == (
        ["2"],
        "no node or group is named 'n9', which allowed_nodes lists",
    )


def test_a_socket_is_taken_whole_with_its_share_of_memory():
    nodes = cluster(a={"cores": 6, "sockets": 3, "memory": 8}, b={"cores": 2, "memory": 8})
    workload = jobs(
        "submit cores sockets memory time", A=(0, 1, None, None, 9), B=(0, None, 2, 10, 9), C=(0, None, 1, None, 9)
    )
    assert list(sl.run(workload, "fcfs", nodes).attempts["core_ids"]) == ["0", "2-3 6-7", "4-5"]


def test_what_a_policy_reads_of_workflows():
    simulation = sl.Simulation(
        DIAMOND.assign(workflow="w"), "fcfs", "2x2", workflows=[{"workflow": "w", "minimum": 2, "limit": 500}]
    )
    simulation.advance(45)
    view = simulation.view
    b, c, d = view.tasks("w")
    assert (view.parents(d), view.parents(b), view.attempt(d), view.attempt(b).start) == ([b, c], [], None, 45)
    assert (view.workflow("w").minimum, view.workflow("w").maximum, view.workflow("w").time_left) == (2, None, 460)
    assert (view.room(), view.room("nodes"), view.room("nodes", without=[b]), view.room("sockets", without=[b, c])) == (
        2,
        1,
        1,
        2,
    )
    assert (view.fits(d, among=[0]), view.fits(d, among=[0], without=[c])) == (False, True)
    with pytest.raises(sl.PolicyError, match="'x', which is no workflow"):
        view.tasks("x")
    with pytest.raises(sl.PolicyError, match="do that in on_submit"):
        view.restrict(b, [0])


def test_any_policy_can_split_jobs_and_add_overheads():
    class Halves(sl.Policy):
        parts: int = 2

        def split_into_parts(self, job, nodes):
            return self.parts

        def attempt_overheads(self, job):
            return sl.Overheads(before=1, after=2, handover=4)

        def decide(self, view):
            for job in view.queue:
                if view.fits(job):
                    view.start(job)

    workload = jobs("submit cores time", A=(0, 3, 10))
    result = sl.run(workload, Halves, "3x1")
    assert (runs(result), list(result.attempts["cores"]), column(result, "closed")) == (
        [(0, 13, "completed")] * 2,
        [2, 1],
        [17],
    )
    with pytest.raises(sl.PolicyError, match="job A: split it in 4; give from 1 to 3"):
        sl.run(workload, Halves(parts=4), "3x1")
