"""Dates in the place of times on the workload's clock."""

from datetime import date, datetime
from pathlib import Path

import pytest

import schedlab as sl
from schedlab.sweeps.plan import Plan
from schedlab.sweeps.study_reader import read_study
from tests.support import column, jobs

DAY = 86_400
ORIGIN = "2024-03-29 00:00 Europe/Stockholm"
# The clocks go forward on the 31st, so C is submitted at midnight on 1 April.
WORKLOAD = jobs("submit cores runtime", A=(DAY / 2, 1, DAY), B=(DAY, 1, 60), C=(3 * DAY - 3600, 1, 60))


def run(**settings):
    return sl.run(WORKLOAD, "fcfs", "1x1", **{"origin": ORIGIN} | settings)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"window": "2024-03-30..2024-04-01"}, "B"),
        ({"window": "30.03.2024..1 April 2024 00:01"}, "BC"),
        ({"window": "2024-03-01..12h"}, "A"),
        ({"window": "2024-03-31T22:00Z.."}, "C"),
        ({"window": (date(2024, 3, 29), datetime(2024, 3, 30, 0, 0, 1))}, "AB"),
        ({"filter": "submit>=2024-03-30,cores<2"}, "BC"),
    ],
)
def test_dates_choose_jobs(settings, kept):
    assert "".join(run(**settings).jobs["job_id"]) == kept


def test_dates_name_moments_and_are_shown():
    result = run(horizon="2024-03-31 12:00")
    assert column(result, "closed")[2] == result.settings["horizon"] == 2.5 * DAY - 3600
    assert list(result.status("2024-03-30 06:00").jobs["state"]) == ["running", "waiting"]
    assert list(result.wait_intervals(at=datetime(2024, 3, 30, 6))["job_id"]) == ["B"]
    story = result.explain("B").splitlines()
    assert story[0] == "Job B: 1 core, submitted at 2024-03-30 00:00:00"
    assert story[-1] == "Completed at 2024-03-30 12:01:00, after 12 h of waiting"
    simulation = sl.Simulation(WORKLOAD, "fcfs", "1x1", origin=ORIGIN)
    simulation.advance("2024-03-30")
    assert simulation.view.now == DAY


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": "2024-03-30..", "origin": None}, "window: '2024-03-30' is a date, but the workload has none"),
        ({"window": "..2023-01-01"}, "ends before the first submission, at 2024-03-29 12:00"),
        ({"window": "2024-13-01.."}, "window: '2024-13-01' is not a date"),
        ({"window": "03/04/2024.."}, "could have the day or the month first"),
        ({"horizon": "2024-03-29"}, "horizon: it is not after the first submission"),
    ],
)
def test_a_bad_date_gets_one_line(settings, message):
    with pytest.raises(sl.InputError, match=message):
        run(**settings)


def test_dates_in_commands_scenarios_and_sweeps(cli):
    Path("jobs.csv").write_text("job_id,submit,cores,runtime\n1,2024-03-29 10:00,1,2h\n2,2024-03-30 10:00,1,2h\n")
    Path("s.toml").write_text('workload = "jobs.csv"\ncluster = "1x1"\nhorizon = 2024-03-30T11:00:00\n')
    assert cli("run", "s.toml", "--out", "out")[0] == 0
    assert "2024-03-30 10:00:00" in cli("status", "out", "2024-03-30 10:30")[1]
    assert "window kept 1 of 2 jobs" in cli("inspect", "jobs.csv", "--window", "2024-03-30..")[1]
    plan = Plan(read_study("s.toml", {"grid": {"window": ["2024-03-29..", "2024-03-30.."]}}))
    assert len({point.key(0) for point in plan.points}) == 2
