import json
import subprocess
import sys
from pathlib import Path

import pytest

import schedlab as sl
from schedlab.cli.flags import all_flags
from schedlab.inputs.settings import Settings
from tests.support import assert_same

JOBS = "job_id,submit,cores,runtime,walltime\nA,0,3,100,100\nB,1,4,50,50\nC,2,1,200,200\n=D,3,1,50,50\n"
POLICY = """\
import schedlab as sl

class Delay(sl.Policy):
    until: int = 0

    def decide(self, view):
        if view.now < self.until:
            return view.wake_at(self.until)
        for job in view.queue:
            if view.fits(job):
                view.start(job)

def broken(view):
    return 1 / 0

def twice(view):
    view.start(job := view.queue[0])
    view.start(job)
"""


@pytest.fixture(autouse=True)
def files(cli):
    Path("w.csv").write_text(JOBS)
    Path("mine.py").write_text(POLICY)


def test_json_is_alone_on_standard_output(cli):
    status, out, errors = cli("run", "w.csv", "--cluster", "3x1", "--json")
    assert (status, json.loads(out)["rejected"]) == (0, 1)
    assert errors.startswith("warning: 1 of 4 jobs rejected; the first is B")


def test_flags_scenarios_and_arguments_are_one_set(cli):
    Path("study").mkdir()
    Path("study/s.toml").write_text(
        'workload = "../w.csv"\ncluster = "4x1"\nmax_walltime = "2m"\n[policy]\nname = "../mine.py:Delay"\nuntil = 7\n'
    )
    by_flags = cli("run", "w.csv", "--cluster", "4x1", "--max-walltime", "120", "-p", "mine.py:Delay:until=7", "--json")
    summary = sl.run("w.csv", "mine.py:Delay:until=7", "4x1", max_walltime=120).summary
    assert json.loads(by_flags[1]) == json.loads(cli("run", "study/s.toml", "--json")[1]) == summary
    assert (summary["timeout"], summary["max_wait"]) == (1, 156)  # B starts once D has run 107-157
    assert json.loads(cli("run", "study/s.toml", "--max-walltime", "unlimited", "--json")[1])["timeout"] == 0


def test_compare_shows_waits_states_and_reasons(cli):
    status, out, _ = cli(
        "compare", "w.csv", "--cluster", "4x1", "-p", "fcfs", "-p", "easy:estimator=oracle", "--out", "out"
    )
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert "fcfs 53.6% 98.5 s 2.46 min 2.4 5.83 min" in rows
    assert "fcfs 4 queue_order (62%)" in rows
    assert "0 timeout, 0 failed, 0 cancelled, 0 rejected, 0 unfinished" in out
    assert sl.load("out/easy_estimator=oracle").summary["mean_wait"] == (99 + 148) / 4


def test_compare_defaults(cli):
    labels = list(json.loads(cli("compare", "w.csv", "--cluster", "4x1", "--json")[1]))
    assert labels == ["pj", "pbs", "pbs:help_starving_jobs=false", "estimation", "fcfs", "easy"]


def test_policies_lists_options_and_defaults(cli):
    text = " ".join(cli("policies")[1].split())
    for expected in ("pj: Strict", "max_starve 86400", "window 32", "estimator model", "One of: no_sort, multi_sort"):
        assert expected in text
    assert "until 0" in " ".join(cli("policies", "mine.py:Delay")[1].split())


def test_inspect(cli):
    Path("w.csv").write_text(JOBS + "E,4,1,-1,\n")
    figures = json.loads(cli("inspect", "w.csv", "--cluster", "4x1", "--json")[1])
    assert (figures["rows_read"], figures["jobs"], figures["core_seconds"], figures["offered_load"]) == (
        5,
        4,
        750,
        62.5,
    )
    assert "1 row skipped: no run time (first at line 6)" in cli("inspect", "w.csv")[1]


def test_export(cli):
    cli("run", "w.csv", "--cluster", "4x1", "--out", "out")
    assert cli("export", "out")[1].splitlines()[4].startswith("'=D,3,3,53,0,0,completed,,,1,1,1,")
    assert cli("export", "out", "--table", "waits", "--out", "waits.csv")[0] == 0
    assert Path("waits.csv").read_text().splitlines()[1].startswith("B,no_cores,99,")
    assert "exists" in cli("export", "out", "--out", "waits.csv")[2]
    assert cli("run", "w.csv", "--cluster", "4x1", "--out", "out")[0] == 2
    assert cli("run", "w.csv", "--cluster", "4x1", "--out", "out", "--overwrite")[0] == 0


def test_names_stay_text_in_the_terminal(cli):
    Path("[bold]x.csv").write_text(JOBS.replace("B", "\x1b[31m"))
    _, out, errors = cli("run", "[bold]x.csv", "--cluster", "3x1")
    assert "[bold]x.csv" in out
    assert r"\x1b[31m" in errors


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run missing.swf", "missing.swf: no such file"),
        ("run mine.py", "does not tell the format"),
        ("run w.csv", "does not say what machine"),
        ("run w.csv --format swf", "w.csv, line 1: 1 fields where 18"),
        ("run -p eazy", "did you mean 'easy'"),
        ("compare -p easy -p pbs:strict=true", "unknown option 'strict'; did you mean 'strict_fifo'"),
        ("run -p pbs:strict_fifo=maybe", "strict_fifo: 'maybe' is not allowed"),
        ("run -p pbs:strict_fifo", "not name=value"),
        ("run -p pbs:max_running=1,max_running=2", "set twice"),
        ("run -p pbs:max_running=-1", "max_running: '-1' is not allowed"),
        ("run -p pbs:queues.a.priorty=1", "did you mean 'priority'"),
        ("run -p pbs:sort_by=multi_sort", "give both"),
        ("run -p easy:estimator=psychic", "unknown estimator"),
        ("run -p mine.py", "choose from Delay, broken, twice"),
        ("run -p mine.py:broken", "mine.py, line 14: ZeroDivisionError"),
        ("run w.csv --cluster 4x1 -p mine.py:twice", "policy twice, job A, time 0"),
        ("run --seed x", "seed: 'x' is not allowed"),
        ("run --horizon soon", "horizon: 'soon' is not a duration"),
        ("run --polcy easy", "No such option"),
        ("run --out w.csv/out", "is a file"),
        ("export nowhere", "not a saved result"),
        ("fly", "No such command"),
    ],
)
def test_bad_input_gets_one_line(cli, command, message):
    status, out, errors = cli(*command.split())
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stall = 30d", "line 1"),
        ("sead = 1", "did you mean 'seed'"),
        ("version = 2", "upgrade"),
        ("stall = 0", "stall"),
    ],
)
def test_bad_scenarios(cli, text, message):
    Path("s.toml").write_text(text)
    status, _, errors = cli("run", "s.toml")
    assert status == 2
    assert errors.startswith("error: s.toml: ")
    assert message in errors


def test_help_imports_nothing_slow():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "schedlab", "--help"], capture_output=True, text=True
    )
    assert "compare" in run.stdout
    assert not {"pandas", "matplotlib", "numpy", "pydantic", "simpy"} & {
        line.split()[-1] for line in run.stderr.splitlines()
    }


def test_the_help_of_a_command_lists_its_settings_without_pandas():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "schedlab", "run", "--help"], capture_output=True, text=True
    )
    text = " ".join(run.stdout.split())
    assert "--max-walltime TIME The longest that any job may run." in text
    assert "--strict / --no-strict Stop at the first bad row" in text
    assert not {"pandas", "matplotlib", "numpy", "simpy"} & {line.split()[-1] for line in run.stderr.splitlines()}


def test_failures_by_flags_scenario_and_arguments(cli):
    Path("a.csv").write_text("time,job_id,action\n5,B,cancel\n")
    Path("s.toml").write_text(
        'workload = "w.csv"\ncluster = "4x1"\nactions = "a.csv"\nnative = true\npolicy = "pj"\n'
        'outages = [{ node = "n0", down = 20, up = "1m" }]\n'
        '[failures]\nmtbf = "5m"\nrepair = "10s"\n[[leases]]\nrenew = 6\nexpire = 15\n'
    )
    Path("o.csv").write_text("node,down,up\nn0,20,60\n")
    flags = "w.csv --cluster 4x1 -p pj --native --actions a.csv --outages o.csv --mtbf 5m --repair 10s --leases 6/15"
    cli("run", *flags.split(), "--out", "flags")
    cli("run", "s.toml", "--out", "scenario")
    arguments = {"failures": sl.Failures(mtbf=300, repair=10), "leases": sl.Leases(renew=6, expire=15)}
    result = sl.run("w.csv", "pj", "4x1", native=True, actions="a.csv", outages="o.csv", **arguments)
    assert result.summary["failed"] > 0
    for folder in ("flags", "scenario"):
        assert_same(sl.load(folder), result)
        assert sl.load(folder).settings == result.settings
    assert json.loads(cli("run", "s.toml", "--no-native", "--json")[1])["retries"] > 0


def test_every_setting_has_a_flag():
    assert set(all_flags()) == set(Settings.model_fields) - {"workload", "policy"}


def test_explain(cli):
    Path("w.csv").write_text("job_id,submit,cores,runtime\nA,0,2,100\n")
    Path("o.csv").write_text("node,down,up\nn1,70,500\n")
    flags = "w.csv -p pbs --cluster 2x1 --outages o.csv --leases 60/150 --checkpoint-interval 1m --out out"
    cli("run", *flags.split())
    assert [" ".join(line.split()) for line in cli("explain", "out", "A")[1].splitlines()] == [
        "Job A: 2 cores, submitted at 0",
        "from to for",
        "0 210 3.5 min attempt 1 on n0..n1, failed: node_failure (A node failed: n1)",
        "it died at 70, which went unnoticed for 2.33 min",
        "60 s of its work was saved",
        "210 500 4.83 min waited: no_cores (code 1, Not Running: Not enough cpus available)",
        "500 540 40 s attempt 2 on n0..n1, completed",
        "Completed at 540, after 4.83 min of waiting",
    ]
    status, _, errors = cli("explain", "out", "B")
    assert (status, "there is no job 'B'" in errors) == (2, True)


@pytest.mark.parametrize(("interval", "shown", "absent"), [("t", " ± ", " ["), ("log", " [", " ± ")])
def test_a_sweep_prints_the_intervals_that_were_asked_for(cli, interval, shown, absent):
    status, out, errors = cli("sweep", "demo", "-p", "fcfs", "--seeds", 3, "--workers", 1, "--interval", interval)
    assert (status, shown in out, absent in out, "no effect" in errors) == (0, True, False, False)
