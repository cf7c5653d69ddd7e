"""Of two values for one thing both count, or the user is told. So is a flag or key that has no effect."""

import json
from pathlib import Path

import pytest

import schedlab as sl
from schedlab.inputs.scenario import gather
from schedlab.sweeps.study_reader import read_study
from tests.support import ROOT, jobs

STORED = ROOT / "tests/schedlab/stored"
JOBS = jobs("submit cores time", A=(0, 1, 60), B=(0, 1, 8))
SCENARIO = 'workload = "jobs.csv"\ncluster = "1x1"\n'


@pytest.fixture(autouse=True)
def files(cli):
    JOBS.to_csv("jobs.csv", index=False)
    Path("s.toml").write_text(SCENARIO)


@pytest.mark.parametrize(
    ("flags", "told", "mean_wait"),
    [
        ("--cluster 1x1 --cluster=1x2", "--cluster is given 2 times", 0),
        ("-p easy --policy easy:order=shortest", "--policy/-p is given 2 times", 4),
        ("--native --no-native", "--native/--no-native is given 2 times", 30),
        ("--overwrite", "--overwrite has no effect", 30),
    ],
)
def test_flags(cli, flags, told, mean_wait):
    status, out, errors = cli("run", "s.toml", "--json", *flags.split())
    assert (status, told in errors, json.loads(out)["mean_wait"]) == (0, True, mean_wait)


def test_a_flag_that_may_be_repeated(cli):
    _, out, errors = cli("compare", "s.toml", "-p", "fcfs", "-p", "fcfs", "--json")
    assert (list(json.loads(out)), errors) == (["fcfs", "fcfs #2"], "")


@pytest.mark.parametrize(
    ("folder", "flags", "idle"),
    [
        ("result-3", "--against fcfs", "--against"),
        ("result-3", "--format evalys --table waits", "--table"),
        ("sweep-1", "--metrics makespan", "--metrics"),
        ("sweep-1", "--table means --against fcfs", "--against"),
        ("sweep-1", "--overwrite", "--overwrite"),
    ],
)
def test_idle_flags_of_export(cli, folder, flags, idle):
    status, _, errors = cli("export", STORED / folder, *flags.split())
    assert (status, errors.startswith(f"warning: {idle} has no effect"), errors.count("\n")) == (0, True, 1)


def test_two_spellings_in_a_scenario(cli):
    Path("s.toml").write_text(SCENARIO + "Max_Walltime = 50\nmax-walltime = 20\n")
    told = "s.toml: max_walltime is given twice, as Max_Walltime and max-walltime; only the last counts"
    for command in ("inspect", "compare"):
        assert cli(command, "s.toml")[2].count(told) == 1
    with pytest.warns(sl.ResultWarning, match="twice|timed out") as caught:
        assert sl.compare("s.toml", ["fcfs"])["mean_wait"].item() == 10
    assert told in [str(each.message) for each in caught]


@pytest.mark.parametrize(
    "policy",
    [
        "easy:order=longest,Order=shortest",
        "c:/lab/mine.py:Mine:order=longest,ORDER=shortest",
        {"name": "easy:order=longest", "order": "shortest"},
        {"name": "easy", "order": "longest", "Order": "shortest"},
    ],
)
def test_an_option_of_a_policy(policy):
    for given in (gather(None, {"policy": policy}), read_study(None, {"policies": [policy]})):
        [warning] = given.warnings
        assert warning.startswith("policy: order is given twice")


def test_idle_arguments_of_compare():
    with pytest.warns(sl.ResultWarning, match="no effect") as caught:
        sl.compare(JOBS, ["fcfs"], "1x1", policy="pj", workers=2)
    assert {str(each.message).split()[0] for each in caught} == {"policy", "workers"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("time-limit = 1\ntime_limit = 2", "time_limit is given twice"),
        ("[grid]\nmax-wait = [1]\nmax_wait = [2]", "grid: max_wait is given twice"),
        ('[grid]\n"policy.Max-Starve" = [1]\npolicy.max_starve = [2]', "grid: policy.max_starve is given twice"),
        ("[[cases]]\ngrace = 1\nGrace = 2", "cases: grace is given twice"),
        ("cases = [{grace = 1, stall = 2}, {stall = 2.0, grace = 1}]", "number 2 repeats an earlier one"),
        ("grace = 1\n[grid]\ngrace = [2, 3]", "only the axis counts"),
        ('policy = "pj"\npolicies = ["fcfs"]', "only the axis counts"),
        ("grace = 1\ncases = [{grace = 2}]", "only the cases count"),
        ('policy = "pbs:max_starve=1"\n[grid]\npolicy.max_starve = [2]', "policy.max_starve is also set inside"),
        ("seed = 4\nseeds = [1, 2]", "seed has no effect"),
        ("seeds = [1, 2, 1]", "seeds: 1 is given twice"),
    ],
)
def test_a_study(text, told):
    Path("s.toml").write_text(SCENARIO + text)
    [warning] = read_study("s.toml", {}).warnings
    assert told in warning


def test_overriding_a_file_needs_no_warning():
    Path("s.toml").write_text(SCENARIO + "seed = 4\nseeds = 2\ngrace = 1\ncases = [{grace = 2}, {stall = 9}]")
    assert read_study("s.toml", {"cluster": "1x2", "seeds": 3}).warnings == []


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ({"policies": ["fcfs", "pj"], "grid": {"policy": ["pj", "easy"]}}, ["fcfs", "pj", "easy"]),
        ({"policies": {"a": "fcfs"}, "grid": {"policy": {"a": "pj"}}}, ["a", "a #2"]),
        ({"grid": {"policy": {1: "fcfs", "1": "pj"}}}, [1, "1 #2"]),
        ({"cases": [{"policy": f"{each}/p.py:f", "grace": at} for at, each in enumerate("aba")]}, ["p.py:f", "p.py:f #2", "p.py:f"]),
        ({"cases": [{"policy": {"name": f"{each}/p.py:f"}} for each in "ab"]}, ["p.py:f", "p.py:f #2"]),
    ],
)  # fmt: skip
def test_both_count(given, labels):
    assert [point.labels["policy"] for point in read_study(None, given).points()] == labels


def test_a_sweep_tells_and_keeps_its_warnings():
    with pytest.warns(sl.ResultWarning, match="cluster is given twice"):
        sl.sweep(JOBS, "fcfs", "1x2", Cluster="1x1", out="store", workers=1)
    done = sl.load_sweep("store")
    assert (done.table["mean_wait"].item(), "as cluster and Cluster" in done.warnings[0]) == (30, True)
