"""Sets a run beside what its log says really happened."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.model.columns import numbers
from sim.results.trimming import Span


def recorded_starts(jobs: pd.DataFrame) -> NDArray[np.float64]:
    """Return when the log says that each job started, or NaN where it does not say so on the workload's clock."""
    if "recorded_start" not in jobs or not pd.api.types.is_numeric_dtype(jobs["recorded_start"]):
        return np.full(len(jobs), np.nan)
    start = numbers(jobs, "recorded_start")
    return np.where(start >= numbers(jobs, "submit"), start, np.nan)


def recorded_peak(jobs: pd.DataFrame) -> int:
    """Return the most cores that the log has in use at once."""
    starts = recorded_starts(jobs)
    ran = ~np.isnan(starts)
    cores = numbers(jobs, "cores")[ran]
    times = np.concatenate([starts[ran] + numbers(jobs, "runtime")[ran], starts[ran]]).round(6)
    in_use = np.concatenate([-cores, cores])[np.argsort(times, kind="stable")].cumsum()
    return int(in_use.max(initial=0))


def paired_waits(jobs: pd.DataFrame, measured: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the simulated and the recorded time from each job's submission to its start.

    Both are NaN unless the job is `measured`, and started both here and in the log.
    """
    submit = numbers(jobs, "submit")
    simulated, recorded = numbers(jobs, "start") - submit, recorded_starts(jobs) - submit
    is_unpaired = ~(measured & ~np.isnan(simulated) & ~np.isnan(recorded))
    simulated[is_unpaired] = recorded[is_unpaired] = np.nan
    return simulated, recorded


def recorded_figures(jobs: pd.DataFrame, span: Span | None, horizon: float | None, cores: int) -> dict[str, Any]:
    """Nothing, unless the log has starts on the workload's clock. The log is cut and trimmed just as the run is."""
    if "recorded_start" not in jobs:
        return {}
    count, of_waits = _wait_figures(jobs, span)
    if not count:
        return {}
    return {"recorded_jobs": count, "recorded_utilization": _utilization(jobs, span, horizon, cores), **of_waits}


def _wait_figures(jobs: pd.DataFrame, span: Span | None) -> tuple[int, dict[str, float]]:
    simulated, recorded = paired_waits(jobs, span.covers(jobs["submit"]).to_numpy() if span else True)
    compared = ~np.isnan(recorded)
    if not compared.any():
        return 0, {}
    simulated, recorded = simulated[compared], recorded[compared]
    median, p95 = np.quantile(recorded, [0.5, 0.95]).tolist()
    return len(recorded), {
        "recorded_mean_wait": float(recorded.mean()),
        "recorded_median_wait": median,
        "recorded_p95_wait": p95,
        "mean_wait_error": float(np.abs(simulated - recorded).mean()),
    }


def _utilization(jobs: pd.DataFrame, span: Span | None, horizon: float | None, cores: int) -> float | None:
    start, horizon = recorded_starts(jobs), np.inf if horizon is None else horizon
    span, ran = span or Span(float(numbers(jobs, "submit").min()), None), start < horizon
    start = start[ran]
    ends = np.minimum(start + numbers(jobs, "runtime")[ran], horizon)
    seconds = span.seconds_inside(start, ends)
    capacity = cores * (span.end_given(ends) - span.start)
    return float(numbers(jobs, "cores")[ran] @ seconds) / capacity if capacity else None
