"""The capacity ledger and the summary, from a run's tables."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.model.columns import FEW
from sim.model.job import STATES
from sim.model.reasons import STALLED

_USEFUL, _TIMED_OUT, _LOST = range(3)


def capacity_ledger(
    jobs: pd.DataFrame, attempts: pd.DataFrame, metered: dict[str, float]
) -> tuple[dict[str, float], dict[str, float]]:
    """Return the core-seconds by class, and the lost ones by cause. Saved work shares its job's fate."""
    cores, overhead, rows = (attempts[name].to_numpy() for name in ("cores", "overhead", "row"))
    padding = ((attempts["allocated"].to_numpy() - cores) * _seconds_alive(attempts)).sum()
    (unsaved, own_fate), (saved, job_fate) = _work_and_fate(jobs, attempts)
    by_fate = np.bincount(own_fate, unsaved, 3).astype(float)
    np.add.at(by_fate, job_fate[saved != 0], saved[saved != 0])
    ledger = dict(zip(("useful", "timed_out", "lost"), by_fate, strict=True))
    ledger |= {"overhead": (cores * overhead).sum(), "padding": padding}

    by_cause = {}
    own_lost, job_lost = own_fate == _LOST, job_fate == _LOST
    if own_lost.any() or job_lost.any():
        of_job = jobs["reason"].take(rows).set_axis(attempts.index)
        own = attempts["cause"].fillna(attempts["reason"]).mask(attempts["outcome"] == "completed", of_job)
        causes = np.concatenate([own[own_lost].to_numpy(), of_job[job_lost].to_numpy()])
        lost = pd.Series(np.concatenate([unsaved[own_lost], saved[job_lost]]))
        by_cause = lost.groupby(causes).sum().sort_values(ascending=False).to_dict()
    return _rounded(ledger | metered), {cause: amount for cause, amount in _rounded(by_cause).items() if amount}


def since(now: float, attempts: pd.DataFrame) -> pd.DataFrame:
    """Return the attempts cut to their time from `now` on, as the ledger of a run that begins then counts them."""
    cut = attempts.assign(**{name: attempts[name].clip(lower=now) for name in ("start", "end", "died")})
    alive = _seconds_alive(cut)
    overhead = np.fmin(attempts["overhead"], alive)
    saved = (attempts["saved"] - (cut["start"] - attempts["start"])).clip(0, alive - overhead)
    return cut.assign(overhead=overhead, saved=saved)


def useful_work(jobs: pd.DataFrame, attempts: pd.DataFrame) -> NDArray[Any]:
    """Return the useful core-seconds of each attempt."""
    (unsaved, own_fate), (saved, job_fate) = _work_and_fate(jobs, attempts)
    by_attempt: NDArray[Any] = unsaved * (own_fate == _USEFUL) + saved * (job_fate == _USEFUL)
    return by_attempt


def _seconds_alive(attempts: pd.DataFrame) -> NDArray[Any]:
    alive: NDArray[Any] = (
        np.fmin(attempts["died"].to_numpy(), attempts["end"].to_numpy()) - attempts["start"].to_numpy()
    )
    return alive


def _work_and_fate(jobs: pd.DataFrame, attempts: pd.DataFrame) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Of what each attempt did not save, and then of what each did."""
    cores, saved, overhead, rows = (attempts[name].to_numpy() for name in ("cores", "saved", "overhead", "row"))
    own_fate = np.where(np.isnan(attempts["died"].to_numpy()), _fates(attempts["outcome"]), _LOST)
    job_fate = np.where(is_one_of(jobs["reason"], STALLED.name), _LOST, _fates(jobs["state"]))
    # A completed attempt may be one part of a job that did not complete.
    own_fate = np.where(is_one_of(attempts["outcome"], "completed"), job_fate[rows], own_fate)
    unsaved = cores * (_seconds_alive(attempts) - overhead - saved)
    return [(unsaved, own_fate), (cores * saved, job_fate[rows])]


def _rounded(amounts: dict[Any, Any]) -> dict[str, float]:
    # Float error can leave a class that is really empty just below zero.
    return {name: round(float(amount), 6) if abs(amount) > 1e-6 else 0.0 for name, amount in amounts.items()}


def _fates(ends: "pd.Series[str]") -> NDArray[Any]:
    """Work cut off by the horizon has not been wasted."""
    kept, timed_out = is_one_of(ends, "completed", "unfinished"), is_one_of(ends, "timeout")
    return np.where(kept, _USEFUL, np.where(timed_out, _TIMED_OUT, _LOST)).astype(np.int8)


def summarize(
    jobs: pd.DataFrame,
    attempts: pd.DataFrame,
    waits: pd.DataFrame,
    ledger: dict[str, float],
    cores: int,
    first: float,
) -> dict[str, Any]:
    """Return the counts of states, the shares of capacity and the figures of the waits. The run began at `first`."""
    states = Counter({each["values"]: each["counts"] for each in pc.value_counts(_arrow(jobs["state"])).to_pylist()})
    makespan = round(float(attempts["end"].to_numpy().max(initial=first) - first), 6)
    capacity = cores * makespan
    busy = sum(ledger[name] for name in ("useful", "timed_out", "lost", "overhead"))
    return {
        "jobs": len(jobs),
        **{state: states[state] for state in STATES},
        "makespan": makespan,
        "utilization": busy / capacity if capacity else None,
        "goodput": ledger["useful"] / capacity if capacity else None,
        "availability": 1 - ledger["down"] / capacity if capacity else None,
        **job_figures(jobs, waits),
    }


def job_figures(jobs: pd.DataFrame, waits: pd.DataFrame) -> dict[str, Any]:
    """Return the figures of these jobs' waits and slowdowns. `fairness` is Jain's index of the users' means."""
    slowdown, by_user = jobs["bounded_slowdown"].to_numpy(), _slowdowns_by_user(jobs)
    codes, reasons = pd.factorize(waits["reason"].array, sort=True)
    seconds = np.bincount(codes, waits["seconds"].to_numpy()).round(6)
    return {
        **_wait_figures(_known(jobs["wait"].to_numpy())),
        "mean_turnaround": _mean((jobs["end"].to_numpy() - jobs["submit"].to_numpy())[~np.isnan(slowdown)]),
        "mean_bounded_slowdown": _mean(slowdown),
        "fairness": float(by_user.sum() ** 2 / (len(by_user) * (by_user**2).sum())) if len(by_user) else None,
        "max_user_slowdown": float(by_user.max()) if len(by_user) else None,
        "main_wait_reason": str(reasons[int(seconds.argmax())]) if len(seconds) else None,
    }


def _wait_figures(wait: NDArray[Any]) -> dict[str, float | None]:
    median, p95, most = np.quantile(wait, [0.5, 0.95, 1]).tolist() if len(wait) else [None] * 3
    return {"mean_wait": _mean(wait), "median_wait": median, "p95_wait": p95, "max_wait": most}


def _slowdowns_by_user(jobs: pd.DataFrame) -> NDArray[Any]:
    if "user" not in jobs:
        return np.empty(0)
    users, slowdown = pd.factorize(jobs["user"].array, size_hint=FEW)[0], jobs["bounded_slowdown"].to_numpy()
    counted = (users >= 0) & ~np.isnan(slowdown)
    if not counted.all():
        users, slowdown = users[counted], slowdown[counted]
    counts = np.bincount(users)
    means: NDArray[Any] = np.bincount(users, slowdown)[counts > 0] / counts[counts > 0]
    return means


def summarize_estimates(attempts: pd.DataFrame) -> dict[str, Any]:
    """Return how far off the estimates were, over the attempts that did a whole job, without overheads."""
    rows = attempts["row"].to_numpy()
    resumed = np.isin(rows, rows[attempts["saved"].to_numpy() > 0])
    whole = is_one_of(attempts["outcome"], "completed") & attempts["reason"].array.isna() & ~resumed
    estimate = attempts["estimate"].to_numpy()[whole]
    actual = (_seconds_alive(attempts) - attempts["overhead"].to_numpy())[whole].round(6)
    ratios = estimate[actual > 0] / actual[actual > 0]
    return {
        "mean_estimate_error": float(np.abs(estimate - actual).mean()) if len(actual) else None,
        "median_estimate_ratio": float(np.median(ratios)) if len(ratios) else None,
    }


def summarize_outages(outages: pd.DataFrame, false_alarms: int) -> dict[str, Any]:
    """Return the numbers of failures and false alarms, and how long failures went unnoticed."""
    delays = (outages["noticed"].to_numpy() - outages["down"].to_numpy())[is_one_of(outages["kind"], "failure")]
    return {"node_failures": len(delays), "false_alarms": false_alarms, "mean_detection_delay": _mean(delays)}


def is_one_of(texts: "pd.Series[str]", *wanted: str) -> NDArray[np.bool_]:
    """Do as `isin`, with less of the fixed cost that a sweep of small runs pays many times."""
    found: NDArray[np.bool_] = pc.is_in(_arrow(texts), pa.array(wanted, pa.large_string())).to_numpy(
        zero_copy_only=False
    )
    return found


def _arrow(texts: "pd.Series[str]") -> Any:
    return pa.array(texts.array, pa.large_string())


def _known(values: NDArray[Any]) -> NDArray[Any]:
    is_missing = np.isnan(values)
    return values[~is_missing] if is_missing.any() else values


def _mean(values: NDArray[Any]) -> float | None:
    return float(known.mean()) if len(known := _known(values)) else None
