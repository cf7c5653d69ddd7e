"""A real scheduler and two worker processes on loopback, which share no folder with the sweep."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import schedlab as sl
from tests.schedlab.sweeps.test_sweep import SLOW, THREE, Moody, starts_logged, wait_until

distributed = pytest.importorskip("distributed", reason="the extra dask is not installed")


@pytest.fixture
def dask(tmp_path, monkeypatch):
    monkeypatch.setenv("STARTS", str(tmp_path / "starts"))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    processes = []

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes.append(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file := elsewhere / "scheduler.json")
        for nanny in ("--nanny", "--no-nanny"):
            start("worker", "--scheduler-file", file, "--nthreads", "1", nanny)
        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, json.loads(file.read_text())["address"], processes[-1]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait(timeout=60)


def test_dask_gives_the_same_table_even_if_a_worker_is_killed(dask, tmp_path, monkeypatch, cli):
    client, address, worker = dask
    (tmp_path / "slow.py").write_text(SLOW)
    THREE.to_csv("jobs.csv", index=False)
    (tmp_path / "down.csv").write_text("node,down,up\nn0,3,4\n")
    (study := tmp_path / "study.toml").write_text(
        'workload = "jobs.csv"\noutages = "down.csv"\ncrash_probability = 0.3\nseeds = 6\nkeep = "attempts"\n'
        '[grid]\npolicy = ["slow.py:slow", "pbs"]\ncluster = ["1x2", "2x2"]\n'
    )
    one, two = (sl.sweep(study, workers=workers) for workers in (1, 2))
    assert one.table["makespan"].nunique() > 2
    assert cli("sweep", study, "--dask", address, "--out", "out")[0] == 0

    moods = sl.sweep(THREE, Moody, "1x2", grid={"policy.mood": ["dies", "hangs", "fine"]}, time_limit=2, dask=client)
    assert list(moods.table["error"].fillna("")) == [
        "its process died (Killed)",
        "stopped at its time limit of 2 s",
        "",
    ]

    before = len(starts_logged(study))
    with ThreadPoolExecutor() as threads:
        future = threads.submit(sl.sweep, study, dask=client)
        wait_until(lambda: len({process for process, _ in starts_logged(study)[before:]}) == 2 or future.done())
        worker.kill()
        assert not future.done()
        survived = future.result(timeout=120)
    for other in (two, sl.load_sweep("out"), survived):
        pd.testing.assert_frame_equal(other.table, one.table, check_exact=True)
        pd.testing.assert_frame_equal(other.tables("attempts"), one.tables("attempts"), check_exact=True)
    assert len(client.nthreads()) == 1


def test_a_bad_address():
    with pytest.raises(sl.InputError, match="no scheduler answers at nonsense://"):
        sl.sweep(THREE, cluster="1x2", dask="nonsense://127.0.0.1:1")
