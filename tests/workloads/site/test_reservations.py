"""The reading of reservations. 4 March 2024 was a Monday."""

import pandas as pd
import pytest

import schedlab as sl
from schedlab.inputs.prepare import PreparedRun
from sim.model.rules import AdvanceReservation
from tests.support import jobs

HOUR, DAY = 3600, 86_400
JOB = jobs("submit cores runtime", A=("2024-03-04 09:00", 1, 60))
LISTING = """ReservationName=course StartTime=2024-03-04T10:00:00 EndTime=2024-03-04T12:00:00 Duration=02:00:00
   Nodes=n[0-1] NodeCnt=2 CoreCnt=8 Features=(null) PartitionName=(null) Flags=MAINT,SPEC_NODES
   TRES=cpu=8
   Users=ann Groups=(null) Accounts=(null) Licenses=(null) State=INACTIVE BurstBuffer=(null) Watts=n/a
   MaxStartDelay=(null)

"""
COURSE = AdvanceReservation(HOUR, 3 * HOUR, "course", [0, 2], True)


def read(reservations, workload=JOB, cluster="3x4", **settings):
    prepared = PreparedRun(workload, {"cluster": cluster, "reservations": reservations, **settings})
    engine = prepared.make_engine()
    return list(engine.state.rules.reservations), "\n".join(prepared.warnings(engine))


def row(start="2024-03-04 10:00", end="2024-03-04 12:00", **cells):
    return [{"name": "course", "nodes": "n0 n1", "start": start, "end": end, "flags": "maint"} | cells]


def test_every_form_gives_the_same(file):
    table = "Reservation;Nodes;From;Until;Flags\ncourse;n[0-1];2024-03-04 10:00;2024-03-04 12:00;MAINT\n"
    forms = [file("a.txt", LISTING), file("b.txt", LISTING.replace("\n   ", " ")), file("c.csv", table)]
    forms += [row(), pd.DataFrame(row("1h", "3h"))]
    assert [read(form) for form in forms] == [([COURSE], "")] * 5


def test_there_may_be_none(file):
    forms = ["none", [], file("a.txt", "No reservations in the system\n"), file("b.txt", "")]
    assert [read(form) for form in forms] == [([], "")] * 4


@pytest.mark.parametrize(
    ("flag", "first_starts"),
    [("DAILY", [0, 1, 2, 3, 4, 5, 6]), ("WEEKDAY", [0, 1, 2, 3, 4, 7, 8]), ("WEEKEND", [5, 6, 12, 13]), ("WEEKLY", [2, 9])],
)  # fmt: skip
def test_recurrence_covers_the_workload_before_and_after_the_listed_start(flag, first_starts):
    workload = jobs("submit cores runtime", A=("2024-03-04 09:00", 1, 60), B=("2024-04-04 09:00", 1, 60))
    found, _ = read(row("2024-03-20 10:00", "2024-03-20 12:00", flags=flag), workload)
    expected = [(day * DAY + HOUR, day * DAY + 3 * HOUR) for day in first_starts]
    assert [each[:2] for each in found[: len(expected)]] == expected
    assert found[-1].end > 31 * DAY


def test_a_run_that_outlasts_the_recurrence_is_warned_of():
    late = JOB.assign(not_before=30 * DAY)
    said = ["".join(sl.run(each, cluster="3x4", reservations=row(flags="DAILY")).warnings) for each in (JOB, late)]
    assert ["recur only until" in words for words in said] == [False, True]


def test_recurrence_keeps_the_local_time_of_day():
    workload = jobs("submit cores runtime", A=(0, 1, 60))
    found, _ = read(row("10h", "11h", flags="daily"), workload, origin="2024-03-30 00:00 Europe/Stockholm")
    # The clocks went forward in the night before 31 March.
    assert [each.start / HOUR for each in found[:3]] == [10, 33, 57]


@pytest.mark.parametrize(
    ("old", "new", "is_used", "words"),
    [("TRES=cpu=8", "  NodeName=n0 CoreIDs=0-1\n   TRES=cpu=6", False, "only some cores"),
     ("MAINT,", "TIME_FLOAT,", False, "TIME_FLOAT"), ("Nodes=n[0-1]", "Nodes=(null)", False, "reserves no nodes"),
     ("2024-03-04", "2024-03-01", False, "over before the first job"),
     ("MAINT,", "FLEX,MAGNETIC,PURGE_COMP=00:05:00,", True, "without FLEX, MAGNETIC, PURGE_COMP"),
     ("Licenses=(null)", "Licenses=x:2", True, "without Licenses")],
)  # fmt: skip
def test_what_is_not_modelled_is_named(file, old, new, is_used, words):
    found, said = read(file("r.txt", LISTING.replace(old, new)))
    assert (len(found), words in said) == (is_used, True)


def test_jobs_that_name_an_unknown_reservation():
    assert "1 of 1 jobs name a reservation that is not listed" in read(row(), JOB.assign(reservation="other"))[1]
    assert read(row(), JOB.assign(reservation="course"))[1] == ""


@pytest.mark.parametrize(
    ("rows", "message"),
    [(row(nodes="n7"), "nodes: the cluster has no node or group 'n7'"), (row(name=""), "name: empty"),
     (row(end="2024-03-04 10:00"), "is not after the start"), (row(flags="HOURLY"), "too long to be repeated"),
     (row(flags="DAILY WEEKLY"), "keep one")],
)  # fmt: skip
def test_refusals(rows, message):
    with pytest.raises(sl.InputError, match=message):
        read(rows)


def test_the_setting_overrides_the_site(tmp_path, file):
    file("slurm.conf", "NodeName=n0 CPUs=4 State=FUTURE\nNodeName=n[1-2] CPUs=4")
    file("reservations.txt", LISTING)
    assert read(None, cluster=tmp_path)[0] == [COURSE._replace(nodes=[0, 1])]
    assert read(row(nodes="n2"), cluster=tmp_path)[0] == [COURSE._replace(nodes=[1, 2])]
    assert read("none", cluster=tmp_path)[0] == []
    assert "has no dates" in read(None, jobs("submit cores runtime", A=(0, 1, 1)), tmp_path)[1]


def test_a_result_records_them_by_hash():
    recorded = [
        sl.run(JOB, cluster="3x4", reservations=row(nodes=name)).settings["reservations"] for name in ("n0", "n1")
    ]
    assert (recorded[0]["count"], recorded[0] == recorded[1]) == (1, False)
