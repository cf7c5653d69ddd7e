"""The policy beside runs that were recorded from a real Slurm."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import ROOT

# The seconds within which a start agrees, the largest error of the mean wait, and the least share that agrees.
TARGETS = {
    "fifo": (10, 0.2, 0.9),
    "backfill": (5, 0.1, 0.85),
    "priority": (5, 0.1, 0.9),
    "limits": (5, 0.1, 0.9),
    "preempt": (5, 0.15, 0.85),
    "stock": (10, 0.15, 0.8),
}


def replay(folder, log="jobs.txt"):
    return sl.run(folder / log, "slurm", cluster=folder, node_counts="requested")


def recorded(folder):
    """The rows as sacct wrote them, read without schedlab."""
    return pd.read_csv(folder / "jobs.txt", sep="|", dtype={"JobID": str}, parse_dates=["Submit", "Start"])


def agreement(folder, within, log="jobs.txt"):
    firsts = recorded(folder).sort_values("Start").groupby("JobID").first()
    true = (firsts["Start"] - firsts["Submit"]).dt.total_seconds()
    ours = replay(folder, log).jobs.astype({"job_id": str}).set_index("job_id")["wait"]
    assert sorted(ours.index) == sorted(true.index)
    return ours.mean() / true.mean() - 1, ((ours - true).abs() <= within).mean()


@pytest.mark.parametrize("again", ["", "-again"])
@pytest.mark.parametrize(("run", "log"), [*((run, "jobs.txt") for run in TARGETS), ("preempt", "unbroken.txt")])
def test_waits_and_starts(data, run, log, again):
    within, largest_error, least_share = TARGETS[run]
    error, share = agreement(data / "slurm-runs" / f"{run}{again}", within, log)
    assert abs(error) <= largest_error
    assert share >= least_share


@pytest.mark.parametrize("log", ["jobs.txt", "unbroken.txt"])
def test_most_victims_are_the_same(data, log):
    folder = data / "slurm-runs/preempt"
    true = set(recorded(folder).query("State == 'PREEMPTED'")["JobID"])
    ours = set(replay(folder, log).attempts.query("outcome == 'preempted'")["job_id"].astype(str))
    assert len(true & ours) >= len(true | ours) / 2
    assert f"{len(true & ours)} of the {len(true | ours)} jobs" in (ROOT / "docs/validation.md").read_text("utf-8")


@pytest.mark.parametrize(("run", "within"), [*((run, target[0]) for run, target in TARGETS.items()), ("steady", 10)])
def test_the_manual_has_these_figures(data, run, within):
    figures = [agreement(data / "slurm-runs" / name, within) for name in (run, f"{run}-again")]
    cells = " | ".join(f"{error:+.0%}, {share:.0%}" for error, share in figures)
    assert f"| {within} s | {cells} |" in (ROOT / "docs/validation.md").read_text("utf-8")
