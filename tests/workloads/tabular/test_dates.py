"""Dates and recorded times are read as they were meant, or the user is told."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import schedlab as sl
from tests.support import actions, column, outages, starts

NINE = 1_709_283_600
"""2024-03-01 09:00 UTC."""
SWF_ROW = "1 0 -1 10 1 -1 -1 1 10 -1 1 1 -1 -1 -1 -1 -1 -1"


def frame(*submits, **more):
    return pd.DataFrame({"submit": submits, "runtime": 1800, "cores": 1, **more})


def told(workload, **settings):
    result = sl.run(workload, "fcfs", "1x1", **settings)
    return " ".join(result.warnings + result.notes)


@pytest.mark.parametrize(
    "text",
    ["2024-03-01 10:00 UTC+1", "2024-03-01 04:00:00 GMT-5", "2024-03-01 14:30 utc+05:30", "2024-03-01T10:00:00.000+0100",
     "Fri Mar 01 2024 10:00:00 GMT+0100 (Central European Standard Time)", "Fri Mar 01 10:00:00 +0100 2024", "Fri Mar  1 09:00:00 UTC 2024",
     "1 Mar 2024 1:00 AM GMT\u221208:00", "Fri, 01 Mar 2024 09:00:00 GMT", "20240301T100000+01", "01.03.2024 10:00 (UTC+01:00)",
     "2024-03-01 UTC-9", "2024/3/1 9:00 AM", "01.03.2024 09.00.00", "2024-03-01_09-00-00", "01-Mar-24 09:00", "March 1st, 2024 at 9:00 a.m.",
     "01/Mar/2024:10:00:00 +0100"],
)  # fmt: skip
def test_spellings_of_one_moment(text):
    assert sl.read_workload(frame(text)).origin.timestamp() == NINE
    assert sl.Simulation(frame(0), "fcfs", "1x1", origin=text).view.origin.timestamp() == NINE


@pytest.mark.parametrize(
    "dates",
    [("24-03-31", "24-04-01"), ("24.03.31", "24.04.01"), ("31/03/24", "01/04/24"), ("3/31/24", "4/1/24"),
     ("24-Mar-31", "24-Apr-01"), ("31-Mar-24", "01-Apr-24"), ("31/03/2024", "2024/04/01 12:00 AM")],
)  # fmt: skip
def test_the_order_of_day_month_and_year(dates):
    workload = sl.read_workload(frame(*dates))
    assert (workload.origin, list(workload.jobs["submit"])) == (pd.Timestamp("2024-03-31", tz=UTC), [0, 86_400])


@given(
    st.datetimes(datetime(1995, 1, 1), datetime(2035, 1, 1)),
    st.integers(1, 90),
    st.sampled_from(["%y-%m-%d %H:%M", "%d/%m/%y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y %H:%M", "%y/%m/%d %H:%M"]),
)
def test_a_short_year_is_never_misread(first, days, form):
    dates = [first.replace(second=0, microsecond=0, tzinfo=UTC) + timedelta(day) for day in range(days + 1)]
    try:
        workload = sl.read_workload(frame(*(date.strftime(form) for date in dates)))
    except sl.InputError as error:
        assume("could have" not in str(error))
        raise
    assert (workload.origin, workload.jobs["submit"].max()) == (dates[0], days * 86_400)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("24-03-01", "year first or last"), ("2024-13-01", "not a date"), ("2024-03-01 10:00 MSK", "not a date"), ("2024-03-01 10:00 cet", "not a date"),
     ("2024-03-01 10:00 Asia/Tokyo", "names a time zone"), ("01.03.2024 10.30", "time of day"), ("2024-03-01 10-05", "time of day"),
     ("2024-03-01+01:00", "not a date")],
)  # fmt: skip
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(sl.InputError, match=f"submit: .*{cause}"):
        sl.read_workload(frame(text))


@pytest.mark.parametrize("down", ["24-03-01 09:10", "2024-03-01 10:10 GMT+1", NINE + 600])
def test_every_table_is_on_the_clock_of_submit(down):
    workload = frame("2024-03-01 09:00")
    failed = sl.run(workload, "fcfs", "1x1", outages=outages(("n0", down, None)))
    cancelled = sl.run(workload, "fcfs", "1x1", actions=actions((down, 1, "cancel")))
    assert (failed.attempts["end"][0], cancelled.attempts["end"][0]) == (600, 600)
    assert starts(sl.run(workload.assign(not_before=down), "fcfs", "1x1")) == [600]


@pytest.mark.parametrize(
    ("submit", "settings", "words"),
    [("2024-03-01 09:00", {"origin": "Asia/Tokyo"}, "taken as UTC, so time 0 is 18:00"),
     ("2024-03-01 09:00", {"origin": "2024-03-01"}, "origin moves time 0"),
     ("2024-03-01 09:00+09:00", {}, "UTC+09:00, is not used"),
     (pd.Timestamp("2024-03-01", tz="Asia/Tokyo"), {}, "Asia/Tokyo, is not used"),
     ("2024-03-01 09:00+09:00", {"outages": outages(("n0", "2024-03-01 09:10", None))}, "down have no offset"),
     ("2024-03-01 09:00", {"actions": actions(("2024-03-01 10:10+01:00", 1, "cancel"))}, "time have an offset"),
     (0, {"origin": "2024-03-01 Asia/Tokyo", "outages": outages(("n0", "2024-03-01 09:10", None))}, "are in Asia/Tokyo"),
     (0, {"origin": "2024-10-27 02:30 Europe/Stockholm"}, "the clocks change"),
     (0, {"outages": outages(("n0", NINE, None))}, "down is years after"), (20240301, {}, "if 20240301 is a date")],
)  # fmt: skip
def test_what_is_assumed_is_told(submit, settings, words):
    assert words in told(frame(submit), **settings)


def test_dates_that_agree_need_no_remark():
    assert "UTC" not in told(frame("2024-03-01 09:00"), outages=outages(("n0", "2024-03-01 09:10", None)))
    assert "time 0" not in told(frame("2024-03-01 09:00"), origin="2024-03-01 09:00 Asia/Tokyo")


def test_a_zone_in_a_header_that_is_not_known(write):
    assert "Mars/Base" in told(write("a.swf", f"; UnixStartTime: {NINE}", "; TimeZoneString: Mars/Base", SWF_ROW))


@pytest.mark.parametrize("ending", ["swf", "parquet"])
def test_convert_keeps_date_and_zone(cli, write, ending):
    write("a.swf", f"; UnixStartTime: {NINE}", "; TimeZoneString: Asia/Tokyo", SWF_ROW)
    write("b.csv", "submit,runtime,cores", "2024-03-01 09:00,10,1")
    for source, hour in (("a.swf", 18), ("b.csv", 9)):
        assert cli("convert", source, f"{hour}.{ending}")[0] == 0
        origin = sl.Simulation(f"{hour}.{ending}", "fcfs", "1x1").view.origin
        assert (origin.timestamp(), origin.hour) == (NINE, hour)


@pytest.mark.parametrize("ending", ["swf", "parquet", "csv", "json"])
def test_convert_tells_of_a_zone_that_it_loses(cli, write, ending):
    write("a.csv", "submit,runtime,cores", "2024-03-01 09:00+01:00,10,1")
    assert "zone" in cli("convert", "a.csv", f"b.{ending}")[2]


@pytest.mark.parametrize(
    ("submit", "heading", "start"),
    [(60, "recorded_start (h)", 11 / 60), (60, "Start (min)", 11), (60, "Recorded Start", "0:11:00"), (60, "start", pd.Timedelta("11min")),
     (pd.Timestamp("2024-03-01 09:00"), "start", pd.Timestamp("2024-03-01 09:10")), ("2024-03-01 09:00", "recorded_start", 600),
     ("2024-03-01 09:00Z", "recorded_start", "2024-03-01 10:10+01:00"), ("2024-03-01 09:00", "recorded_start (ms)", (NINE + 600) * 1000),
     (NINE, "recorded_start", "2024-03-01 09:10")],
)  # fmt: skip
@pytest.mark.parametrize("via", ["frame", "csv", "parquet"])
def test_a_recorded_wait_of_ten_minutes(tmp_path, submit, heading, start, via):
    source = frame(submit, **{heading: start})
    if via != "frame":
        getattr(source, f"to_{via}")(source := tmp_path / f"log.{via}", index=False)
    assert sl.run(source, "fcfs", "1x1").summary["recorded_mean_wait"] == pytest.approx(600)


def test_other_recorded_times_are_read_and_move_with_their_job():
    more = {"end": ["2024-03-01 09:40", "Unknown"], "recorded_wait (min)": [10, 1], "recorded_eligible": ["1m", -1]}
    workload = frame("2024-03-01 09:00", "2024-03-01 10:00", **more)[::-1].assign(recorded_finish=[7000, 2400])
    result = sl.run(workload, "fcfs", "1x1", load=0.5)  # 3,600 s of work: the later job moves from 3,600 to 7,200.
    assert [column(result, f"recorded_{name}") for name in ("end", "wait", "eligible", "finish")] == [
        [None, 2400], [60, 600], [None, 60], [10_600, 2400],
    ]  # fmt: skip


@pytest.mark.parametrize("start", [NINE, NINE * 1000, "2024-03-01 09:10", "soon"])
def test_a_recorded_start_that_cannot_be_placed_gives_no_figure(start):
    result = sl.run(frame(0, recorded_start=start), "fcfs", "1x1")
    assert "recorded_mean_wait" not in result.summary
    assert "recorded_start is kept as text" in result.warnings[0]


def test_a_start_before_submission_is_told():
    assert "before submit in 1 of 2 rows" in told(frame(100, 200, recorded_start=[50, 300]))


def test_sacct_with_unix_times_beside_dates(write):
    log = write("log.txt", "JobID|Submit|Start|Elapsed|NCPUS", f"1|2024-03-01T09:00:00|{NINE + 600}|00:30:00|1")
    assert sl.run(log, "fcfs", "1x1").summary["recorded_mean_wait"] == 600


def test_a_log_of_one_day_is_read_whichever_day_it_is():
    workload = sl.read_workload(frame("13/03/24 10:00", "13/03/24 11:00"))
    assert workload.jobs["submit"].tolist() == [0, 3600]
    assert "is taken to be on 2024-03-13" in " ".join(workload.report.notes)
