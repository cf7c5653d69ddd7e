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
