"""Forecasts of when the waiting jobs will start."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import schedlab as sl
from schedlab.forecasts import futures
from schedlab.forecasts.arrivals import DAY, WEEK, Arrivals
from schedlab.forecasts.run_times import RunTimes
from tests.support import POLICIES, ROOT, jobs, outages

STARTS = ["start_p10", "start_p50", "start_p90", "start_by_limits"]
COLUMNS = "submit cores runtime walltime recorded_start user"
NOW = 9 * WEEK + 10


def habitual(*run_times):
    """Long ago, `u` ran jobs of these lengths in turn. Now one runs on the only core, and a job of `v` waits."""
    past = {f"old{at}": (1000 * at, 1, run_times[at % len(run_times)], 1000, 1000 * at, "u") for at in range(200)}
    return jobs(COLUMNS, **past, A=(NOW - 10, 1, None, 1000, NOW - 10, "u"), B=(NOW - 5, 1, None, 50, None, "v"))


def from_now(table):
    return (table[STARTS] - table.attrs["now"]).to_numpy().tolist()


@pytest.fixture(scope="module")
def log():
    workload = sl.read_workload("demo").jobs[:700]
    return workload.assign(recorded_start=sl.run(workload, "easy", "96x1").jobs["start"]).dropna(
        subset="recorded_start"
    )


def busiest(log):
    waiting = [((log["submit"] <= time) & (log["recorded_start"] > time)).sum() for time in log["submit"][:500]]
    return float(log["submit"].iloc[int(np.argmax(waiting))])


def test_a_user_of_steady_habits_is_forecast_by_them_and_not_by_the_limit():
    table = sl.forecast(habitual(100), "easy", "1x1", now=NOW)
    assert (list(table["job_id"]), from_now(table)) == (["B"], [[90, 90, 90, 990]])
    assert (table["reason"][0], table.attrs["warnings"]) == ("no_cores", [])


def test_the_quantiles_are_those_of_the_users_run_times():
    table = sl.forecast(habitual(100, 300, 300, 700), "easy", "1x1", now=NOW, samples=200)
    assert from_now(table) == [[90, 290, 690, 990]]


def test_a_running_job_is_given_only_the_run_times_that_it_has_not_outlived():
    table = sl.forecast(habitual(100, 100, 100, 700), "easy", "1x1", now=NOW + 200)
    assert from_now(table) == [[490, 490, 490, 790]]


def test_the_arrivals_of_earlier_weeks_come_again_and_can_go_first():
    weekly = {f"week{at}": (at * WEEK + 60, 1, 500, 500, at * WEEK + 60, "w") for at in range(1, 9)}
    log = pd.concat([habitual(100), jobs(COLUMNS, **weekly).assign(priority=1)])
    assert from_now(sl.forecast(log, "easy", "1x1", now=NOW)) == [[590, 590, 590, 990]]


def test_a_stretch_comes_from_the_same_time_of_an_earlier_week():
    submits = np.arange(0, 20 * WEEK, 3600.0) + 1
    positions, times = Arrivals(submits, 20 * WEEK).draw(np.random.default_rng(1), 70)
    assert list(times) == list(np.arange(20 * WEEK, 30 * WEEK, 3600.0) + 1)
    assert set((times - submits[positions]) % WEEK) == {0}
    assert 12 * WEEK < submits[positions].min() < submits[positions].max() < 20 * WEEK
    assert len(set(submits[positions[:: 7 * 24]])) > 3


@pytest.mark.parametrize(("span", "block"), [(3 * DAY, DAY), (400, 100), (0, 0)])
def test_a_short_log_gives_its_days_or_its_quarters(span, block):
    arrivals = Arrivals(np.linspace(0, span, 13), span)
    _, times = arrivals.draw(np.random.default_rng(1), 2)
    assert (arrivals.block, len(times)) == (block, span and round(24 * block / span))


def test_another_limit_scales_a_run_time_and_a_new_user_is_like_anyone():
    ended = pd.DataFrame({"user": "u", "cores": 1, "walltime": 100.0, "runtime": [25.0] * 50})
    live = pd.DataFrame({"user": ["u", "new", "u"], "cores": 1, "walltime": [400.0, 100.0, np.nan]})
    run_times = RunTimes(ended, live, np.zeros(3), np.array([400, 100, 86_400.0]))
    random = np.random.default_rng(1)
    assert list(np.median([run_times.draw(random) for _ in range(21)], axis=0)) == [100, 25, 25]


@pytest.mark.parametrize("policy", POLICIES)
def test_nothing_after_now_changes_a_forecast(log, policy):
    now, random = busiest(log), np.random.default_rng(3)
    settings = {"policy": policy, "cluster": "12x8", "now": now, "samples": 3, "mtbf": "20d"}
    changed = log[(log["submit"] <= now) | (random.random(len(log)) < 0.5)].copy()
    is_to_come, has_not_started = changed["submit"] > now, changed["recorded_start"] > now
    is_open = changed["recorded_start"] + changed["runtime"] > now
    changed.loc[is_open, "runtime"] += random.integers(1, 9999, is_open.sum())
    changed.loc[has_not_started, "recorded_start"] += random.integers(1, 9999, has_not_started.sum())
    changed.loc[is_to_come, ["cores", "user"]] = 7, "late"
    table = sl.forecast(log, **settings)
    assert len(table) == ((log["submit"] <= now) & (log["recorded_start"] > now)).sum() > 10
    pd.testing.assert_frame_equal(sl.forecast(changed, outages=outages(("n1", now + 1, now + 9e4)), **settings), table)
    assert ((now <= table["start_p10"]) & (table["start_p10"] <= table["start_p50"])).all()


def test_the_seed_settles_the_forecast_however_far_the_arrivals_are_first_drawn(log, monkeypatch):
    settings = {"policy": "easy:order=shortest", "cluster": "96x1", "now": busiest(log), "samples": 10}
    table = sl.forecast(log, **settings)
    assert not table.equals(sl.forecast(log, seed=1, **settings))
    begin = futures.Question.__init__

    def begin_short(self, *arguments):
        begin(self, *arguments)
        self._blocks = 1

    monkeypatch.setattr(futures.Question, "__init__", begin_short)
    pd.testing.assert_frame_equal(sl.forecast(log, **settings), table)


def test_each_job_that_is_thought_of_is_tried_alone():
    log = jobs(COLUMNS, A=(0, 2, None, 100, 0, "u"), B=(0, 4, None, 100, None, "u"))
    thoughts = [{"cores": 2, "walltime": 500}, "cores=2,walltime=90", {"cores": 2, "walltime": "90s"}, "cores=9"]
    table = sl.forecast(log, "easy", "4x1", submit=thoughts, samples=2)
    assert list(table["job_id"]) == ["B", "new-1", "new-2", "new-3", "new-4"]
    assert list(table["start_p50"].fillna(-1)) == [100, 200, 0, 0, -1]
    assert list(table["reason"].fillna("")) == ["no_cores", "reservation", "", "", "too_large"]


def test_memory_gpus_maintenance_and_dependencies_count():
    nodes = [{"name": "n0", "cores": 4, "memory": "8GB", "gpus": 1}]
    rows = {"A": (0, 1, None, 100, 0, "6GB", 1, None), "M": (0, 1, None, 10, None, "4GB", 0, None)}
    rows |= {"G": (0, 1, None, 10, None, "1GB", 1, None), "D": (0, 1, None, 50, None, "1GB", 0, "G")}
    log = jobs("submit cores runtime walltime recorded_start memory gpus after", **rows)
    table = sl.forecast(log, "easy", nodes, samples=1, outages=outages(("n0", 130, 200, "maintenance")))
    assert list(table["start_by_limits"]) == [100, 100, 200]
    assert list(table["reason"]) == ["no_memory", "no_gpus", "dependency"]


def test_failures_are_drawn_in_the_futures_but_not_by_limits():
    ((_, _, late, by_limits),) = from_now(sl.forecast(habitual(100), "easy", "1x1", now=NOW, mtbf=100, repair=1e4))
    assert (late > 5000, by_limits) == (True, 990)


@pytest.mark.parametrize(
    ("log", "now", "message"),
    [
        (habitual(100)[-2:], NOW, "too little past: no job has ended"),
        (habitual(100)[-30:], NOW, "too little past: run times are drawn from only 28 ended jobs"),
        (habitual(100), 150_010, "too little past: arrivals are drawn from only 41.7 h of the log"),
        (habitual(100), 500, "no job waits at 500"),
        (habitual(100).assign(cores=[1] * 201 + [2]), NOW, "1 jobs do not start in a tenth of the futures or more"),
        (habitual(100), NOW + 3 * DAY, "1 jobs have waited longer than any that the log has starting"),
    ],
)
def test_it_warns(log, now, message):
    with pytest.warns(sl.ResultWarning) as caught:
        sl.forecast(log, "easy", "1x1", now=now, samples=2)
    assert any(message in str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 0}, "samples: 0 is not allowed"),
        ({"limit_factor": 2}, "limit_factor: a forecast takes the log as it is"),
        ({"submit": "walltime=2h"}, "submit: the job has no size"),
        ({"submit": [3]}, "submit: 3 is no job"),
        ({"now": 0, "workload": habitual(100)[1:]}, "now: it is before the first submission"),
        ({"workload": "demo"}, "now: the workload does not say when its jobs started"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.forecast(**{"workload": habitual(100), "cluster": "1x1"} | settings)


def test_a_backtest_counts_its_hits_and_errors():
    # Every 1,000 s two jobs arrive, and the second waits for the first, which always takes a quarter of its limit.
    rows = {
        f"{name}{at}": (1000 * at, 1, 400, 1600, 1000 * at + 400 * (name == "b"), "u")
        for at in range(101)
        for name in "ab"
    }
    table = sl.backtest(jobs(COLUMNS, **rows), "fcfs", "1x1", moments=12, samples=15)
    assert list(table["now"]) == list(range(10_000, 98_001, 8000))
    figures = {"inside": 1, "earlier": 0, "later": 0, "mean_error": 0, "mean_error_by_limits": 1200}
    assert table.attrs["summary"] == {"moments": 12, "jobs": 12, "jobs_without_forecast": 0} | figures
    late = jobs(COLUMNS, **rows).eval("recorded_start = recorded_start + (recorded_start - submit) / 4")
    summary = sl.backtest(late, "fcfs", "1x1", moments=12, samples=15).attrs["summary"]
    assert (summary["later"], summary["mean_error"]) == (1, 100)


def test_the_command_prints_writes_and_draws(cli, tmp_path):
    habitual(100).replace({"B": "=$B\x1b"}).to_csv("log.csv", index=False)
    flags = ["log.csv", "--cluster", "1x1", "--now", NOW, "--samples", 9]
    status, output, _ = cli("forecast", *flags, "--submit", "cores=1,walltime=1m", "-o", "out.csv", "--plot", "a.png")
    assert (status, output.splitlines()[-2].split()[:11]) == (
        0,
        [r"=$B\x1b", r"v", r"1", r"50", r"s", r"90", r"s", r"90", r"s", r"90", r"s"],
    )
    assert list(pd.read_csv("out.csv")["job_id"]) == ["'=$B\x1b", "new-1"]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(cli("forecast", *flags, "--json")[1])[0]["start_p50"] == NOW + 90
    assert cli("forecast", *flags, "-o", "out.csv")[::2] == (
        2,
        "error: out.csv exists; choose another name, or pass --overwrite\n",
    )
    assert cli("forecast", *flags, "--moments", 3)[0] == cli("forecast", *flags, "--plot", "a.gif")[0] == 2


def test_the_plot_shows_each_interval_from_now():
    ax = sl.plots.forecast(sl.forecast(habitual(100, 300, 300, 700), "easy", "1x1", now=NOW))
    assert [list(line.get_xdata()) for line in ax.lines] == [[290], [990]]
    assert (ax.patches[0].get_x(), ax.patches[0].get_width()) == (90, 600)


def test_a_long_forecast_shows_progress_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    clock = iter(range(10**6))
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    sl.forecast(habitual(100), "easy", "1x1", now=NOW, samples=5)
    assert "/5 [" in terminal.getvalue()


def beside_slurm(folder):
    """For each pending job, the seconds from the export to its true start, to ours, and to Slurm's own."""
    now = pd.Timestamp((folder / "mid-run/now.txt").read_text().strip())
    table = sl.forecast(folder / "mid-run/jobs.txt", "slurm", folder, now=now, node_counts="requested")
    table = table.set_index("job_id")[STARTS] - table.attrs["now"]
    for name, file, job, start in (
        ("true", "jobs.txt", "JobID", "Start"),
        ("slurm", "mid-run/squeue.txt", "JOBID", "START_TIME"),
    ):
        dates = pd.to_datetime(pd.read_csv(folder / file, sep="|", index_col=job)[start])
        table[name] = (dates - now).dt.total_seconds()
    return table


@pytest.mark.parametrize("run", ["backfill", "priority", "limits"])
def test_every_pending_job_of_a_real_export_has_a_forecast_as_the_manual_says(data, run):
    folder = data / "slurm-runs" / run
    table, export = beside_slurm(folder), pd.read_csv(folder / "mid-run/jobs.txt", sep="|")
    assert list(table.index) == list(export["JobID"][export["State"] == "PENDING"])
    assert table[STARTS].notna().all(axis=None)
    inside, told = table["true"].between(table["start_p10"], table["start_p90"]).sum(), table.dropna()
    errors = [(told[name] - told["true"]).abs().mean() for name in ("start_p50", "start_by_limits", "slurm")]
    row = f"| `{run}` | {len(table)} | {inside} | {len(told)} | " + " | ".join(f"{error:.0f} s" for error in errors)
    assert row in (ROOT / "docs/forecast.md").read_text()


@pytest.mark.parametrize("trace", ["kth", pytest.param("ctc", marks=pytest.mark.slow)])
def test_forecasts_of_easys_own_schedule_are_calibrated_and_beat_the_limits(data, trace):
    workload = sl.read_workload(data / "reference" / trace / "trace.swf.gz")
    workload.jobs["recorded_start"] = sl.run(workload, "easy").jobs["start"]
    summary = sl.backtest(workload, "easy", samples=100 if trace == "ctc" else 30).attrs["summary"]
    assert 0.7 <= summary["inside"] <= 0.9
    assert summary["mean_error"] <= summary["mean_error_by_limits"] * 2 / 3
