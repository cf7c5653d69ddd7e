"""The capacity ledger and the summary, from a run's tables."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.reasons import STALLED
from sim.records import STATES

_USEFUL, _TIMED_OUT, _LOST = range(3)


def capacity_ledger(
    jobs: pd.DataFrame, attempts: pd.DataFrame, metered: dict[str, float]
) -> tuple[dict[str, float], dict[str, float]]:
    """Core-seconds by class, and the lost ones by cause. Work that an attempt saved shares its job's fate."""
    cores, saved, overhead = (attempts[name].to_numpy() for name in ("cores", "saved", "overhead"))
    alive = (attempts["died"].fillna(attempts["end"]) - attempts["start"]).to_numpy()
    rows = attempts["row"].to_numpy()
    own_fate = np.where(attempts["died"].notna(), _LOST, _fates(attempts["outcome"]))
    job_fate = np.where(jobs["reason"].isin([STALLED.name]), _LOST, _fates(jobs["state"]))
    # A completed attempt may be one part of a job that did not complete.
    own_fate = np.where(attempts["outcome"] == "completed", job_fate[rows], own_fate)
    fate = np.concatenate([own_fate, job_fate[rows]])
    work = np.concatenate([cores * (alive - overhead - saved), cores * saved])
    ledger = dict(zip(("useful", "timed_out", "lost"), np.bincount(fate, work, 3), strict=True))
    ledger["overhead"] = (cores * overhead).sum()
    ledger["padding"] = ((attempts["allocated"].to_numpy() - cores) * alive).sum()

    by_cause = {}
    if (lost := fate == _LOST).any():
        of_job = jobs["reason"].take(rows).set_axis(attempts.index)
        own = attempts["cause"].fillna(attempts["reason"]).mask(attempts["outcome"] == "completed", of_job)
        causes = pd.concat([own, of_job]).to_numpy()
        by_cause = pd.Series(work[lost]).groupby(causes[lost]).sum().sort_values(ascending=False).to_dict()
    return _rounded(ledger | metered), {cause: amount for cause, amount in _rounded(by_cause).items() if amount}


def _rounded(amounts: dict[Any, Any]) -> dict[str, float]:
    # Float error can leave a class that is really empty just below zero.
    return {name: round(float(amount), 6) if abs(amount) > 1e-6 else 0.0 for name, amount in amounts.items()}


def _fates(ends: "pd.Series[str]") -> NDArray[Any]:
    """Work cut off by the horizon has not been wasted."""
    kept, timed_out = ends.isin(["completed", "unfinished"]).to_numpy(), (ends == "timeout").to_numpy()
    return np.select([kept, timed_out], [_USEFUL, _TIMED_OUT], _LOST)


def summarize(
    jobs: pd.DataFrame, attempts: pd.DataFrame, waits: pd.DataFrame, ledger: dict[str, float], cores: int
) -> dict[str, Any]:
    states = jobs["state"].value_counts()
    makespan = round(float(attempts["end"].max() - jobs["submit"].min()), 6) if len(attempts) else 0.0
    capacity = cores * makespan
    busy = sum(ledger[name] for name in ("useful", "timed_out", "lost", "overhead"))
    wait = jobs["wait"].dropna()
    by_reason = waits.groupby("reason")["seconds"].sum()
    return {
        "jobs": len(jobs),
        **{state: int(states.get(state, 0)) for state in STATES},
        "makespan": makespan,
        "utilization": busy / capacity if capacity else None,
        "goodput": ledger["useful"] / capacity if capacity else None,
        "availability": 1 - ledger["down"] / capacity if capacity else None,
        "mean_wait": _figure(wait.mean()),
        "median_wait": _figure(wait.median()),
        "p95_wait": _figure(wait.quantile(0.95)),
        "max_wait": _figure(wait.max()),
        "mean_bounded_slowdown": _figure(jobs["bounded_slowdown"].mean()),
        "main_wait_reason": str(by_reason.idxmax()) if len(by_reason) else None,
    }


def summarize_estimates(attempts: pd.DataFrame) -> dict[str, Any]:
    """Over the attempts that did a whole job from beginning to end, leaving out their overheads."""
    rows = attempts["row"].to_numpy()
    resumed = np.isin(rows, rows[attempts["saved"].to_numpy() > 0])
    whole = (attempts["outcome"] == "completed").to_numpy() & attempts["reason"].isna().to_numpy() & ~resumed
    estimate = attempts["estimate"].to_numpy()[whole]
    actual = (attempts["end"] - attempts["start"] - attempts["overhead"]).to_numpy()[whole].round(6)
    ratios = estimate[actual > 0] / actual[actual > 0]
    return {
        "mean_estimate_error": float(np.abs(estimate - actual).mean()) if len(actual) else None,
        "median_estimate_ratio": float(np.median(ratios)) if len(ratios) else None,
    }


def summarize_outages(outages: pd.DataFrame, false_alarms: int) -> dict[str, Any]:
    failures = outages[outages["kind"] == "failure"]
    return {
        "node_failures": len(failures),
        "false_alarms": false_alarms,
        "mean_detection_delay": _figure((failures["noticed"] - failures["down"]).mean()),
    }


def _figure(value: Any) -> float | None:
    return None if pd.isna(value) else float(value)
