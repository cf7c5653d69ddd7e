"""Sets a run beside what its log says really happened."""

from typing import Any

import numpy as np
import pandas as pd

from sim.columns import numbers


def recorded_figures(jobs: pd.DataFrame, measured: "pd.Series[bool] | None", cores: int) -> dict[str, Any]:
    """Nothing, unless the log has starts on the workload's clock."""
    if "recorded_start" not in jobs or not pd.api.types.is_numeric_dtype(jobs["recorded_start"]):
        return {}
    start, submit, runtime = (numbers(jobs, name) for name in ("recorded_start", "submit", "runtime"))
    known = start >= submit
    compared = known & ~np.isnan(simulated := numbers(jobs, "start") - submit)
    if measured is not None:
        compared &= measured.to_numpy()
    if not compared.any():
        return {}
    wait, capacity = (start - submit)[compared], cores * float((start + runtime)[known].max() - submit[known].min())
    median, p95 = np.quantile(wait, [0.5, 0.95]).tolist()
    work = float(numbers(jobs, "cores")[known] @ runtime[known])
    return {
        "recorded_jobs": int(compared.sum()),
        "recorded_utilization": work / capacity if capacity else None,
        "recorded_mean_wait": float(wait.mean()),
        "recorded_median_wait": median,
        "recorded_p95_wait": p95,
        "mean_wait_error": float(np.abs(simulated[compared] - wait).mean()),
    }
