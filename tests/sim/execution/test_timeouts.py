"""Grace, start timeouts, waits, checkpoints and crashes."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import column, jobs, outages, runs, spent

JOB = jobs("submit cores runtime", A=(0, 2, 100))
CHECKPOINTS = {"checkpoint_interval": 30, "checkpoint_cost": 5, "restart_cost": 7}


def test_grace():
    workload = jobs("submit cores runtime walltime", A=(0, 1, 15, 10), B=(0, 1, 16, 10))
    result = sl.run(workload, "fcfs", "2x1", grace="5s")
    assert (runs(result), column(result, "reason")) == ([(0, 15, "completed"), (0, 15, "timeout")], [None, "walltime"])


def test_start_timeout():
    workload = jobs("submit cores runtime startup", A=(0, 1, 10, None), B=(0, 1, 10, 46), C=(0, 1, 10, 47))
    result = sl.run(workload, "fcfs", "3x1", startup=4, start_timeout=46)
    assert runs(result) == [(0, 14, "completed"), (0, 56, "completed"), (0, 46, "timeout")]
    assert (column(result, "reason")[2], result.ledger["overhead"]) == ("start_timeout", 4 + 46 + 46)


def test_a_start_timeout_finds_a_dead_node_before_its_lease_does():
    result = sl.run(JOB, "fcfs", "2x1", outages=outages(("n0", 0, 999)), leases="60/150", start_timeout=46, retries=1)
    assert runs(result) == [(0, 46, "failed"), (46, 92, "failed")]


def test_longest_wait():
    workload = jobs("submit cores time", A=(0, 1, 100), B=(10, 1, 5), C=(11, 1, 5))
    result = sl.run(workload, "fcfs", "1x1", max_wait=90)
    assert result.jobs.loc[1, ["state", "reason", "queued", "closed"]].tolist() == ["timeout", "max_wait", 90, 100]
    assert column(result, "wait") == [0, None, 89]


@pytest.mark.parametrize(("runtime", "end"), [(100, 115), (90, 100), (30, 30), (0, 0)])
def test_there_is_no_checkpoint_after_the_last_stretch(runtime, end):
    result = sl.run(jobs("submit cores runtime", A=(0, 2, runtime)), "fcfs:estimator=oracle", "2x1", **CHECKPOINTS)
    assert column(result, "end") == column(result, "estimate") == [end]
    assert result.ledger["overhead"] == 2 * (end - runtime)


@pytest.mark.parametrize(
    ("down", "end", "lost", "overhead"),
    [
        (20, 20 + 115, 20, 15),  # nothing is saved, so there is no restart cost
        (69, 69 + 7 + 70 + 10, 30, 5 + 4 + 7 + 10),  # the second checkpoint is a second short
        (70, 70 + 7 + 40 + 5, 0, 10 + 7 + 5),
        (80, 80 + 7 + 40 + 5, 10, 10 + 7 + 5),
    ],
)
def test_restart_from_a_checkpoint(down, end, lost, overhead):
    result = sl.run(JOB, "fcfs", "2x1", outages=outages(("n0", down, down)), **CHECKPOINTS)
    assert column(result, "end") == [end]
    assert [result.ledger[name] for name in ("useful", "lost", "overhead")] == [200, 2 * lost, 2 * overhead]


def test_a_dead_attempt_takes_no_checkpoints():
    result = sl.run(JOB, "fcfs", "2x1", outages=outages(("n0", 40, 200)), leases="60/150", **CHECKPOINTS)
    assert list(result.attempts["saved"]) == [30, 0]


def test_saved_work_is_lost_with_its_job():
    result = sl.run(JOB, "fcfs", "2x1", outages=outages(("n0", 80, 80)), on_failure="fail", **CHECKPOINTS)
    assert (spent(result), result.lost_work) == ({"lost": 140, "overhead": 20}, {"node_failure": 140})


def test_preemption_falls_back_on_the_checkpoint():
    def policy(view):
        for job in view.queue:
            view.start(job)
            if view.now == 0:
                view.stop(job, at=80)

    result = sl.run(JOB, policy, "2x1", **CHECKPOINTS)
    assert (column(result, "end"), result.lost_work, result.summary["retries"]) == ([132], {"preempted": 20}, 0)


def test_progress_carries_over_to_a_node_of_another_speed():
    nodes = sl.Cluster([sl.Node("slow", 1), sl.Node("fast", 1, speed=2)])
    workload = jobs("submit cores runtime", A=(0, 1, 100))
    result = sl.run(workload, "fcfs", nodes, outages=outages(("slow", 45, None)), checkpoint_interval=20)
    assert column(result, "end") == [45 + 60 / 2]


@pytest.mark.parametrize(("rule", "interval"), [("young", 2000), ("daly", 2000 * (1 + 0.01 / 3 + 0.0001 / 9) - 20)])
def test_young_and_daly_go_by_the_jobs_own_nodes(rule, interval):
    # Four nodes of this MTBF give the job one of 100,000 s; the listed outage ends it after one checkpoint.
    workload = jobs("submit cores runtime", A=(0, 4, 5000))
    settings = {"mtbf": 400_000, "checkpoint_interval": rule, "checkpoint_cost": 20, "on_failure": "fail"}
    result = sl.run(workload, "fcfs", "9x1", outages=outages(("n0", 2100, None)), **settings)
    assert list(result.attempts["saved"]) == pytest.approx([interval])


def test_crashes_are_the_same_under_every_policy():
    workload = pd.DataFrame({"submit": range(2000), "cores": 1, "runtime": 100})
    one, other = (sl.run(workload, policy, "60x2", crash_probability=0.25, retries=1) for policy in ("easy", "pj"))
    assert column(one, "attempts") == column(other, "attempts")
    assert one.summary["retries"] == pytest.approx(2000 * 0.25, rel=0.12)
    assert one.summary["failed"] == pytest.approx(2000 * 0.25**2, rel=0.25)
    assert one.lost_work["crash"] == pytest.approx(50 * (one.summary["retries"] + one.summary["failed"]), rel=0.1)


def test_crash_rate():
    workload = pd.DataFrame({"submit": range(4000), "cores": 1, "runtime": 100})
    result = sl.run(workload, "fcfs", "200x1", crash_mtbf=100, on_failure="fail")
    assert result.summary["completed"] == pytest.approx(4000 / 2.71828, rel=0.06)


@pytest.mark.parametrize(("name", "values"), [("recorded_status", (0, 1, None)), ("state", ("FAILED", "done", None))])
def test_failures_as_the_trace_records(name, values):
    workload = pd.DataFrame({"submit": 0, "cores": 1, "runtime": 10, name: values})
    assert sl.run(workload, "fcfs", "3x1").summary["completed"] == 3
    result = sl.run(workload, "fcfs", "3x1", recorded_failures=True)
    assert runs(result) == [(0, 10, "failed"), (0, 10, "completed"), (0, 10, "completed")]
    assert result.lost_work == {"recorded_failure": 10}
