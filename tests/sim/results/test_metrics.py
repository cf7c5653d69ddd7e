import pytest

import schedlab as sl
from tests.support import column, jobs


def test_summary_by_hand():
    workload = jobs(
        "submit cores runtime walltime", A=(10, 2, 100, 100), B=(20, 1, 2, 5), C=(30, 2, 90, 40), D=(999, 3, 1, 1)
    )
    result = sl.run(workload, "fcfs", "2x1")
    assert column(result, "wait") == [0, 90, 82, None]
    assert column(result, "bounded_slowdown") == [1, 9.2, 3.05, None]
    assert result.ledger == {
        "useful": 202, "timed_out": 80, "lost": 0, "overhead": 0, "padding": 0, "held": 0, "stale": 0, "down": 0, "idle": 2,
    }  # fmt: skip
    expected = {
        "jobs": 4, "completed": 2, "timeout": 1, "rejected": 1, "makespan": 142, "utilization": 282 / 284,
        "goodput": 202 / 284, "mean_wait": 172 / 3, "median_wait": 82, "p95_wait": 89.2, "max_wait": 90,
        "mean_bounded_slowdown": 13.25 / 3,
    }  # fmt: skip
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cluster", "runtime", "warning"),
    [("2x1", 10, "only 0 of 2 jobs waited"), ("1x1", 11, "50.0% of the work timed out")],
)
def test_warnings(cluster, runtime, warning):
    with pytest.warns(sl.ResultWarning, match=warning):
        sl.run(jobs("submit cores runtime walltime", A=(0, 1, 10, 10), B=(0, 1, runtime, 10)), "fcfs", cluster)


def test_an_ordinary_run_has_no_warning():
    assert sl.run(jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10)), "fcfs", "1x1").warnings == []


def test_names_that_match_nothing_are_warned_of():
    workload = jobs("submit cores time queue runtime_on_n7", A=(0, 1, 10, "long", 1), B=(0, 1, 10, None, 1))
    warnings = sl.run(workload, "fcfs", "1x1", queue_max_walltime="long=1h,lnog=5").warnings
    assert [warning.split(",")[0] for warning in warnings] == [
        "no node or kind is named 'n7'",
        "no job is in the queue 'lnog'",
    ]


def three_users():
    """On one node they run 0-10, 10-40 (timed out), 40-50 and 100-110."""
    return jobs(
        "submit cores runtime walltime user",
        A=(0, 2, 10, 10, "u"),
        B=(5, 1, 99, 30, "v"),
        C=(20, 2, 10, 10, "u"),
        D=(100, 2, 10, 10, None),
    )


@pytest.mark.parametrize("trim", [{"warm_up": 5, "cool_down": 55}, {"warm_up": "25%", "cool_down": "55s"}])
def test_trimming(trim):
    result = sl.run(three_users(), "fcfs", "1x2", **trim)
    names = (
        "measured_jobs",
        "measured_from",
        "measured_to",
        "mean_wait",
        "utilization",
        "goodput",
        "jobs",
        "completed",
    )
    assert [result.summary[name] for name in names] == [2, 5, 45, 12.5, 50 / 80, 20 / 80, 4, 3]
    assert result.breakdown("user")[["jobs", "mean_wait"]].fillna(-1).to_numpy().tolist() == [[2, 20], [1, 5], [1, -1]]


def test_breakdowns_and_fairness():
    result = sl.run(three_users(), "fcfs", "1x2")
    assert result.breakdown("size")[["size", "jobs", "timeout", "max_wait"]].to_numpy().tolist() == [
        ["1", 1, 1, 5],
        ["2", 3, 0, 20],
    ]
    u, v = (1 + 3) / 2, 35 / 30
    assert result.summary["fairness"] == pytest.approx((u + v) ** 2 / (2 * (u**2 + v**2)))
    wide = sl.run(jobs("submit cores time", A=(0, 16, 1), B=(0, 4, 1), C=(0, 5, 1)), "fcfs", "1x16")
    assert (list(wide.breakdown("size")["size"]), wide.summary["fairness"]) == (["3-4", "5-8", "9-16"], None)
    with pytest.raises(sl.InputError, match="no column 'queue'"):
        result.breakdown("queue")
