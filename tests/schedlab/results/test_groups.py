"""Breakdowns, and the difference between two runs. The figures are worked by hand."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import ROOT, jobs, outages

HOUR = 3600
# On one core under FCFS these start at 0, 2 h, 3 h and 3 h 1 min.
LOG = jobs(
    "submit cores runtime user queue recorded_start",
    A=(0, 1, 2 * HOUR, "ann", "long", 600),
    B=(0, 1, HOUR, "bob", "long", 1000),
    C=(HOUR, 1, 60, "bob", "short", None),
    D=(HOUR, 1, 61, None, "short", HOUR + 20),
)


def cells(table, *names):
    return table[list(names)].astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.fixture(scope="module")
def base():
    return sl.run(LOG, "fcfs", "1x1")


def test_a_list_of_groups_with_core_hours(base):
    table = base.breakdown(["user", "length"])
    assert cells(table, "user", "length", "jobs", "mean_wait", "core_hours") == [
        ["ann", "1-6 h", 1, 0, 2],
        ["bob", "0-1 min", 1, 7200, 1 / 60],
        ["bob", "10-60 min", 1, 7200, 1],
        [None, "1-10 min", 1, 7260, 61 / 3600],
    ]
    assert list(base.breakdown("Partition")["jobs"]) == [2, 2]


def test_recorded_waits_are_of_the_jobs_that_started_in_both(base):
    table = base.breakdown("queue")
    names = ("recorded_jobs", "recorded_mean_wait", "recorded_p95_wait", "replayed_mean_wait", "mean_wait_error")
    assert cells(table, *names) == [[2, 800, 980, 3600, 3400], [1, 20, 20, 7260, 7240]]
    assert list(table["mean_wait"]) == [3600, 7230]
    assert "recorded_jobs" not in sl.run(LOG.drop(columns="recorded_start"), "fcfs", "1x1").breakdown("queue")


def test_core_hours_count_every_attempt_while_it_lived():
    workload = jobs("submit cores runtime", A=(0, 2, HOUR))
    result = sl.run(workload, "fcfs", "1x4", outages=outages((0, 1800, 4000)), leases="60/600")
    assert list(result.breakdown("size")["core_hours"]) == [3]


@pytest.mark.parametrize(
    ("origin", "by", "expected"),
    [
        # Time 0 is a Saturday evening. The clocks go forward in the night, so 25.5 h later it is Monday 1 April.
        ("2024-03-30 22:00 Europe/Stockholm", "day", {"2024-03-30": 1, "2024-03-31": 1, "2024-04-01": 1}),
        ("2024-03-30 22:00 Europe/Stockholm", "week", {"2024-03-25": 2, "2024-04-01": 1}),
        ("2024-03-30 22:00 Europe/Stockholm", "month", {"2024-03": 2, "2024-04": 1}),
        ("2024-03-30 22:00", "week", {"2024-03-25": 3}),
        (None, "day", {1: 2, 2: 1}),
        (None, "month", {1: 3}),
    ],
)
def test_periods(origin, by, expected):
    workload = jobs("submit cores runtime", A=(0, 1, 1), B=(2 * HOUR, 1, 1), C=(25.5 * HOUR, 1, 1))
    table = sl.run(workload, "fcfs", "1x1", origin=origin).breakdown(by)
    assert dict(cells(table, by, "jobs")) == expected


def test_a_workloads_own_column_goes_before_a_derived_one():
    assert list(sl.run(LOG.assign(week="w7"), "fcfs", "1x1").breakdown("week")["week"]) == ["w7"]


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/schedlab/stored").glob("result-*")), ids=lambda f: f.name)
def test_stored_results_have_every_breakdown(folder):
    result = sl.load(folder)
    busy = sum(result.ledger[name] for name in ("useful", "timed_out", "lost", "overhead"))
    for by in ("length", "day", "week", "month", ["size", "state"]):
        table = result.breakdown(by)
        assert table["jobs"].sum() == len(result.jobs)
        assert table["core_hours"].sum() * HOUR == pytest.approx(busy)
    assert cells(result.difference(result), "lost", "mean_wait_change") == [[0, 0]]


def test_a_lost_job_is_counted_and_is_in_no_mean(base):
    # A is killed after an hour, and everything behind it starts an hour sooner.
    table = sl.run(LOG, "fcfs", "1x1", max_walltime=HOUR).difference(base, by="user")
    names = ("user", "compared", "lost", "timeout_change", "base_mean_wait", "mean_wait_change", "core_hours_change")
    assert cells(table, *names) == [
        ["ann", 0, 1, 1, None, None, -1],
        ["bob", 2, 0, 0, 7200, -3600, 0],
        [None, 1, 0, 0, 7260, -3600, 0],
    ]


def test_rejecting_the_jobs_that_waited_longest_gains_nothing():
    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10), C=(0, 1, 500))
    before = sl.run(workload, "fcfs", "1x1")
    after = sl.run(workload, "fcfs", "1x1", max_walltime=100, over_max_walltime="reject")
    assert after.summary["mean_wait"] < before.summary["mean_wait"]
    assert cells(after.difference(before), "compared", "lost", "gained", "mean_wait_change") == [[2, 1, 0, 0]]
    assert cells(before.difference(after), "lost", "gained", "rejected_change") == [[0, 1, -1]]


def test_the_waits_between_pieces_count(base):
    table = sl.run(LOG, "fcfs", "1x1", max_walltime=HOUR, over_max_walltime="split").difference(base, "user")
    # A's second piece joins the queue in the same instant as C and D, and goes before them as it is older.
    assert cells(table[:1], "mean_wait_change", "mean_queued_change", "mean_turnaround_change") == [[0, 3600, 3600]]


def test_jobs_are_paired_by_id_whatever_their_rows(base):
    fewer = sl.run(LOG[::-1], "fcfs", "1x1", filter="queue=short", warm_up=0)
    assert cells(fewer.difference(base, "queue"), "jobs", "compared", "lost") == [[2, 0, 2], [2, 2, 0]]
    assert cells(base.difference(fewer, "length"), "length", "gained") == [
        *(["0-1 min", 0], ["1-10 min", 0], ["10-60 min", 1], ["1-6 h", 1])
    ]


def test_other_workloads_are_refused(base):
    other = sl.run(LOG.assign(submit=7, runtime=7), "fcfs", "1x1")
    with pytest.raises(sl.InputError, match="job A is another job in each"):
        other.difference(base)
    with pytest.raises(sl.InputError, match="a DataFrame is not a result"):
        other.difference(pd.DataFrame())
    with pytest.raises(sl.InputError, match="the list is empty"):
        base.breakdown([])


@pytest.mark.parametrize(
    ("recorded", "settings", "warns"),
    [
        (49, {}, "2 cores in use at once, against 1"),
        (51, {}, None),
        (199, {}, None),
        (200, {}, "were down"),
        (900, {"load": 2}, None),
    ],
)
def test_a_replay_that_is_twofold_off_warns(recorded, settings, warns):
    # B waits 200 s, so the mean of the two is 100 s.
    workload = jobs("submit cores runtime", A=(0, 1, 201), B=(1, 1, 5))
    workload["recorded_start"] = workload["submit"] + recorded
    found = [each for each in sl.run(workload, "fcfs", "1x1", **settings).warnings if "far from its log" in each]
    assert [warns in each for each in found] == ([True] if warns else [])
