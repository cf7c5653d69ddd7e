import os
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest

import schedlab as sl
from schedlab.sweeps import store
from tests.support import cluster, jobs, outages

BAGS = "bags:count=3,tasks=10"
THREE = jobs("submit cores time user", A=(0, 2, 10, "u"), B=(1, 2, 30, "v"), C=(2, 2, 5, "u"))

SLOW = """
import os, time

def slow(view):
    if not view.running and not any(map(view.attempts, view.queue)) and view.now == 0:
        with open(os.environ["STARTS"], "a") as log:
            print(os.getpid(), view.random.integers(2**62), file=log)
        time.sleep(0.15)
    for job in view.queue:
        if view.fits(job):
            view.start(job)
"""


def test_every_row_is_that_of_a_single_run_on_any_number_of_workers():
    grid = {
        "policy": ["fcfs", "estimation:heuristic=random"],
        "workload.runtime": [60, 600],
        "leases.expire": [90, 300],
    }
    fixed = {"cluster": "2x2", "mtbf": "1h", "repair": "5m", "leases": "60/150"}
    one, two = (sl.sweep(BAGS, grid=grid, seeds=[3, 7], workers=workers, **fixed) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
    assert (len(one.table), one.axes, one.warnings) == (16, list(grid), two.warnings)
    for row in one.table.to_dict("records"):
        settings = fixed | {"leases": f"60/{row['leases.expire']}", "seed": row["seed"]}
        summary = sl.run(f"{BAGS},runtime={row['workload.runtime']}", row["policy"], **settings).summary
        assert {name: None if pd.isna(row[name]) else row[name] for name in summary} == summary


def test_cases_labels_and_kept_tables(tmp_path):
    def shortest(view):
        for job in sorted(view.queue, key=lambda job: job.estimate):
            if view.fits(job):
                view.start(job)

    cases = [{"policy": shortest}, {"policy": "pbs", "policy.sort_by": "no_sort"}]
    grid = {"cluster": {"small": "1x2", "large": cluster(a=2, b=2)}, "retries": [0]}
    done = sl.sweep(
        THREE, cases=cases, grid=grid, keep=["jobs", "by_user"], out=tmp_path, outages=outages(("all", 99, 100))
    )
    assert done.axes == ["policy", "policy.sort_by", "cluster", "retries_setting"]
    assert done.table[["policy", "cluster", "max_wait"]].to_numpy().tolist() == [
        ["shortest", "small", 14], ["shortest", "large", 8], ["pbs", "small", 38], ["pbs", "large", 8],
    ]  # fmt: skip
    for opened in (done, sl.load_sweep(tmp_path)):
        pd.testing.assert_frame_equal(opened.table, done.table)
        assert list(opened.tables("jobs")["start"]) == [0, 15, 10, 0, 1, 10, 0, 10, 40, 0, 1, 10]
        assert opened.tables("by_user").query("policy == 'pbs' and cluster == 'small'")["mean_wait"].tolist() == [19, 9]
    with pytest.raises(sl.InputError, match="did not keep the table waits"):
        done.tables("waits")


class Moody(sl.Policy):
    mood: str = "fine"

    def decide(self, view):
        if self.mood == "raises":
            raise KeyError("oops")
        if self.mood == "hangs":
            time.sleep(600)
        if self.mood == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mood == "exits":
            sys.exit(3)
        print("chatter")
        for job in view.queue:
            if self.mood == "cheats" or view.fits(job):
                view.start(job)


def test_a_failed_run_is_recorded_and_the_rest_go_on(tmp_path):
    moods = ["raises", "hangs", "dies", "exits", "cheats", "fine"]
    done = sl.sweep(THREE, Moody(), "1x2", grid={"policy.mood": moods}, time_limit=2, workers=2, out=tmp_path)
    assert list(done.table["status"]) == ["failed"] * 5 + ["ok"]
    causes = [
        "KeyError: 'oops' (in decide",
        "time limit of 2 s",
        "died (Killed)",
        "SystemExit: 3",
        "job B, time 1",
    ]
    assert all(cause in error for cause, error in zip(causes, done.table["error"], strict=False))
    assert done.warnings[-1].startswith(
        "5 of 6 runs failed and are in no mean; the first is policy.mood=raises, seed=0"
    )
    assert (list(done.means("mean_wait")["runs"]), len(list(tmp_path.glob("runs/*/*.json")))) == ([0] * 5 + [1], 1)


def test_a_policys_globals_do_not_outlive_a_run():
    calls = []

    def counting(view):
        calls.append(view.now)
        view.count("calls_so_far", len(calls))
        for job in view.queue:
            view.start(job)

    assert set(sl.sweep(THREE, counting, "3x2", seeds=3, workers=1).table["calls_so_far"]) == {1 + 2 + 3 + 4 + 5}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))
    (tmp_path / "slow.py").write_text(SLOW)
    (tmp_path / "jobs.csv").write_text(THREE.to_csv(index=False))
    (tmp_path / "study.toml").write_text(
        'workload = "jobs.csv"\ncluster = "1x2"\npolicy = "slow.py:slow"\nseeds = 12\n'
    )
    return tmp_path / "study.toml"


def starts_logged(study):
    log = study.parent / "starts"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def launch(study, out, *more):
    command = [sys.executable, "-m", "schedlab", "sweep", study, "--out", out, "--workers", "1", *more]
    # Tests started in a shell's background ignore Ctrl-C, and would pass that on.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_does_only_what_is_missing(study, tmp_path, how):
    process = launch(study, out := tmp_path / "out")
    wait_until(lambda: len(list(out.glob("runs/*/*.json"))) >= 4)
    process.send_signal(how)
    # The pipe closes only when the worker has gone too.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    stored, before = len(list(out.glob("runs/*/*.json"))), len(starts_logged(study))
    assert stored < 12
    resumed = sl.sweep(study, out=out)
    assert len(starts_logged(study)) - before == 12 - stored
    if how == signal.SIGKILL:
        pd.testing.assert_frame_equal(resumed.table, sl.sweep(study).table, check_exact=True)


def test_what_is_reused_and_what_is_not(study, tmp_path):
    def runs_done(**settings):
        before = len(starts_logged(study))
        sl.sweep(study, out=tmp_path / "out", workers=1, **{"seeds": 1} | settings)
        return len(starts_logged(study)) - before

    assert [runs_done(), runs_done(), runs_done(seeds=2), runs_done(grid={"cluster": ["1x2", "2x2"]})] == [1, 0, 1, 1]
    (tmp_path / "jobs.csv").write_text(THREE.assign(runtime=4).to_csv(index=False))
    assert runs_done() == 1
    (tmp_path / "slow.py").write_text(SLOW.replace("0.15", "0.01"))
    assert runs_done() == 1
    for file in (tmp_path / "out").glob("runs/*/*.json"):
        file.write_text("")
    assert runs_done() == 1


def test_two_sweeps_share_a_folder(study, tmp_path):
    processes = [launch(study, tmp_path / "out", "--seeds", seeds) for seeds in ("6", "8")]
    assert [(process.communicate(timeout=120), process.returncode)[1] for process in processes] == [0, 0]
    last, before = sl.load_sweep(tmp_path / "out").table, len(starts_logged(study))
    again = sl.sweep(study, out=tmp_path / "out", seeds=8).table
    assert len(starts_logged(study)) == before
    pd.testing.assert_frame_equal(last, again[: len(last)])


def test_a_full_disk_loses_no_stored_run(tmp_path, monkeypatch):
    write, written = store.Path.write_bytes, []

    def filling(path, content):
        written.append(path)
        if len(written) > 3:
            write(path, content[:10])
            raise OSError(28, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(store.Path, "write_bytes", filling)
        with pytest.raises(sl.InputError, match=r"No space left on device\); make room"):
            sl.sweep(BAGS, cluster="2x2", seeds=5, out=tmp_path, workers=1)
    assert sorted(path.suffix for path in tmp_path.rglob("*") if path.is_file()) == [".json"] * 3
    assert sl.sweep(BAGS, cluster="2x2", seeds=5, out=tmp_path, workers=1)._reused == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": {"policy": ["fcfs", "esy"]}}, "at policy=esy: unknown policy 'esy'"),
        (
            {"grid": {"policy.window": [1, 0]}, "policy": "estimation"},
            "at policy.window=0: .* window: 0 is not allowed",
        ),
        ({"grid": {"mtfb": [1]}}, "unknown setting 'mtfb'; did you mean 'mtbf'"),
        ({"grid": {"load": 0.5}}, "load is not a list"),
        ({"grid": {"load": []}}, "load has no values"),
        ({"grid": {"load": [1, 1]}}, "load has 1 twice"),
        ({"grid": {"seed": [1]}}, "seed is not an axis"),
        ({"grid": {"cluster.cores": [1]}}, "cluster has no parts"),
        ({"grid": {"load": [1]}, "cases": [{"load": 2}]}, "in both the grid and the cases"),
        ({"grid": {"cluster": ["1x2", "none.csv"]}}, "none.csv: no such file"),
        ({"grid": {"grace": range(10**12)}}, "over the limit of 200,000 runs"),
        ({"grid": {"grace": range(1000), "startup": range(100)}, "seeds": 3}, "over the limit of 200,000 runs"),
        ({"seeds": 0}, "seeds"),
        ({"keep": "job"}, "did you mean 'jobs'"),
        ({"keep": "by_queue"}, "keep: by_queue: the jobs have no column 'queue'"),
        ({"workers": 0}, "workers: 0 is not allowed"),
        ({"against": "easy"}, "'easy' is not among the policies, cases or values that vary"),
        (
            {"grid": {"failures": ["none", "mtbf=1d,groups=rack"]}},
            "at failures=mtbf=1d,groups=rack: .*no node group 'rack'",
        ),
        ({"replicate": "windows", "replicate_window": 1, "seeds": 3}, "2 whole windows of 1 s, and the seed 2"),
    ],
)
def test_the_whole_study_is_checked_before_the_first_run(tmp_path, settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.sweep(THREE, cluster="1x2", out=tmp_path / "out", **{"workers": 1} | settings)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(sl.InputError, match=r"holds runs\.csv, and is no sweep's folder"):
        sl.sweep(THREE, cluster="1x2", out=tmp_path)


def test_the_commands(cli, tmp_path):
    (tmp_path / "s.toml").write_text(
        f'workload = "{BAGS}"\nSeeds = 9\npolicies = ["fcfs", "hive"]\n[grid]\ncluster = ["9x9"]\nworkload.cores = [1, 2]\n'
    )
    status, out, _ = cli("sweep", "s.toml", "--cluster", "2x2", "--seeds", 2, "--out", "out", "--against", "fcfs")
    assert (status, out.splitlines()[0], "Less fcfs" in out) == (
        0,
        "8 runs; means of 2 seeds, where ± is the 95% interval",
        True,
    )
    assert sl.load_sweep("out").axes == ["policy", "workload.cores"]
    assert cli("export", "out")[1] == (tmp_path / "out/runs.csv").read_text()
    assert cli("export", "out", "--table", "differences", "--metrics", "makespan")[1].count("\nhive,") == 2
    (tmp_path / "empty.toml").touch()
    assert "the study is empty" in cli("sweep", "empty.toml")[2]
    assert "use sweep" in cli("run", "s.toml")[2]
    status, _, errors = cli("sweep", "s.toml", "--seeds", 1, "--time-limit", "0.000001", "--workers", 1, "--json")
    assert (status, "4 of 4 runs failed" in errors) == (1, True)
