"""The capacity ledger and the summary, from a run's tables."""

from typing import Any

import numpy as np
import pandas as pd

from sim.records import STATES


def capacity_ledger(jobs: pd.DataFrame, attempts: pd.DataFrame, metered: dict[str, float]) -> dict[str, float]:
    """Core-seconds by class. Work that an attempt saved shares the fate of its job."""
    cores, saved = attempts["cores"].to_numpy(), attempts["saved"].to_numpy()
    seconds = (attempts["end"] - attempts["start"]).to_numpy()
    own_fate = _fates(attempts["outcome"])
    job_fate = _fates(jobs["state"])[attempts["row"].to_numpy()]
    work = np.bincount(own_fate, cores * (seconds - saved), 3) + np.bincount(job_fate, cores * saved, 3)
    ledger = dict(zip(("useful", "timed_out", "lost"), work, strict=True))
    ledger["overhead"] = 0.0
    ledger["padding"] = ((attempts["allocated"].to_numpy() - cores) * seconds).sum()
    return {name: round(float(value), 6) for name, value in (ledger | metered).items()}


def _fates(ends: "pd.Series[str]") -> Any:
    """0 for useful, 1 for timed out, 2 for lost. Work cut off by the horizon has not been wasted."""
    return np.select([ends.isin(["completed", "unfinished"]).to_numpy(), (ends == "timeout").to_numpy()], [0, 1], 2)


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
        "mean_wait": _figure(wait.mean()),
        "median_wait": _figure(wait.median()),
        "p95_wait": _figure(wait.quantile(0.95)),
        "max_wait": _figure(wait.max()),
        "mean_bounded_slowdown": _figure(jobs["bounded_slowdown"].mean()),
        "main_wait_reason": str(by_reason.idxmax()) if len(by_reason) else None,
    }


def _figure(value: Any) -> float | None:
    return None if pd.isna(value) else float(value)
