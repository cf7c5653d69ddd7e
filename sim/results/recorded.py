"""Sets a run beside what its log says really happened."""

from typing import Any

import numpy as np
import pandas as pd

from sim.model.columns import numbers
from sim.results.trimming import Span


def recorded_figures(jobs: pd.DataFrame, span: Span | None, horizon: float | None, cores: int) -> dict[str, Any]:
    """Nothing, unless the log has starts on the workload's clock. The log is cut and trimmed just as the run is."""
    if "recorded_start" not in jobs or not pd.api.types.is_numeric_dtype(jobs["recorded_start"]):
        return {}
    start, submit, runtime = (numbers(jobs, name) for name in ("recorded_start", "submit", "runtime"))
    horizon = np.inf if horizon is None else horizon
    known = start >= submit
    compared = known & ~np.isnan(simulated := numbers(jobs, "start") - submit)
    if span:
        compared &= span.covers(jobs["submit"]).to_numpy()
    if not compared.any():
        return {}
    wait = (start - submit)[compared]
    median, p95 = np.quantile(wait, [0.5, 0.95]).tolist()
    span, ran = span or Span(float(submit.min()), None), known & (start < horizon)
    ends = np.minimum(start + runtime, horizon)[ran]
    work = float(numbers(jobs, "cores")[ran] @ span.seconds_inside(start[ran], ends))
    capacity = cores * (span.end_given(ends) - span.start)
    return {
        "recorded_jobs": int(compared.sum()),
        "recorded_utilization": work / capacity if capacity else None,
        "recorded_mean_wait": float(wait.mean()),
        "recorded_median_wait": median,
        "recorded_p95_wait": p95,
        "mean_wait_error": float(np.abs(simulated[compared] - wait).mean()),
    }
