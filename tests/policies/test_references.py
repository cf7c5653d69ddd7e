"""Schedules of real traces, against those that pyss computed."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import FIVE, MY_EASY


def check_accounts(result):
    assert sum(result.ledger.values()) == pytest.approx(result.cluster.cores * result.summary["makespan"], rel=1e-9)
    explained = result.waits.groupby("job_id")["seconds"].sum().reindex(result.jobs["job_id"], fill_value=0)
    assert list(explained) == list(result.jobs["queued"])


@pytest.mark.parametrize(
    ("trace", "file", "policy"),
    [
        *((trace, name, name) for trace in ("kth", "ctc", "curie-20k") for name in ("fcfs", "easy")),
        ("kth", "easy-oracle", "easy:estimator=oracle"),
        ("kth", "sjbf", "easy:backfill=shortest"),
        ("kth", "fcfs", "pj"),
        ("kth", "fcfs", "pbs:strict_fifo=true,sort_by=no_sort,help_starving_jobs=false"),
        pytest.param("kth", "easy", MY_EASY, id="kth-example"),
    ],
)
def test_every_start(data, trace, file, policy):
    result = sl.run(data / "reference" / trace / "trace.swf.gz", policy)
    expected = pd.read_csv(data / "reference" / trace / f"{file}.csv.gz")
    assert dict(zip(result.jobs["job_id"], result.jobs["start"], strict=True)) == dict(expected.to_numpy().tolist())
    check_accounts(result)


@pytest.mark.parametrize(
    ("trace", "file", "policy", "share", "mean"),
    [
        ("kth", "easy-plus-plus", "easy++", 0.997, 6260.9),
        ("kth", "conservative", "conservative", 0.974, 7316.2),
        ("curie-20k", "conservative", "conservative", 0.883, 2152.9),
    ],
)
def test_where_pyss_orders_simultaneous_events_otherwise(data, trace, file, policy, share, mean):
    """The share of equal starts and the mean wait are those of a second, separately written simulator."""
    jobs = sl.run(data / "reference" / trace / "trace.swf.gz", policy).jobs.set_index("job_id")
    expected = pd.read_csv(data / "reference" / trace / f"{file}.csv.gz").set_index("job_id")["start"]
    assert (jobs["start"] == expected.reindex(jobs.index)).mean() >= share
    assert jobs["wait"].mean() == pytest.approx(mean, abs=0.05)
    assert policy != "conservative" or (jobs["start"] <= jobs["promised_start"]).all()


@pytest.mark.parametrize("policy", ["pbs", "estimation", "hpc-pack", pytest.param("hive", marks=pytest.mark.slow)])
def test_each_system_replays_kth(data, policy):
    result = sl.run(data / "reference/kth/trace.swf.gz", policy)
    assert (result.summary["jobs"], result.summary["completed"]) == (28_481, 28_481)
    assert result.ledger["useful"] == (result.jobs["cores"] * result.jobs["runtime"]).sum()
    check_accounts(result)


@pytest.mark.slow
def test_curie_mean_wait(data):
    summary = sl.run(data / "reference/curie/trace.swf.gz", "easy", "5040x16").summary
    assert summary["mean_wait"] == pytest.approx(7063.7, abs=0.05)


@pytest.mark.parametrize(
    ("file", "policy", "cluster"),
    [
        *(
            pytest.param(f"{name}.swf.gz", policy, None, marks=() if policy == "easy" else pytest.mark.slow)
            for name in ("KTH-SP2", "NASA-iPSC", "LLNL-Atlas")
            for policy in FIVE
        ),
        pytest.param("RICC.swf.gz", "easy", None, marks=pytest.mark.slow),
        ("lublin-256.swf.gz", "easy", None),
        ("MetaCentrum-head.swf", "easy", "20x64"),
    ],
)
def test_archive_traces_run(data, file, policy, cluster):
    result = sl.run(data / "traces" / file, policy, cluster)
    assert result.summary["timeout"] == (result.jobs["runtime"] > result.jobs["walltime"]).sum()
    assert result.summary["completed"] + result.summary["timeout"] == len(result.jobs)
    check_accounts(result)
