"""A run's figures for each group of jobs, alone or beside those of its log."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.model.job import STATES
from sim.results.groups import Groups
from sim.results.recorded import paired_waits


def core_hours(jobs: pd.DataFrame, attempts: pd.DataFrame) -> NDArray[Any]:
    """Return the asked-for cores x hours for which each job ran, over all its attempts."""
    alive = np.fmin(attempts["died"].to_numpy(float), attempts["end"].to_numpy(float)) - attempts["start"].to_numpy()
    rows = pd.Index(jobs["job_id"]).get_indexer(pd.Index(attempts["job_id"]))
    return np.bincount(rows, attempts["cores"].to_numpy() * alive, len(jobs)) / 3600


def breakdown(
    jobs: pd.DataFrame, attempts: pd.DataFrame, measured: "pd.Series[bool]", keys: pd.DataFrame
) -> pd.DataFrame:
    """Return a row of figures for each group that the keys form.

    The counts and core-hours are of all jobs, and the waits of those that are `measured`.
    """
    groups = Groups(keys)
    waits = groups.of(jobs["wait"].where(measured))
    figures: dict[str, Any] = {
        "jobs": waits.size(),
        **{state: groups.of((jobs["state"] == state).to_numpy(bool)).sum() for state in STATES},
        "mean_wait": waits.mean(),
        "p95_wait": waits.quantile(0.95),
        "max_wait": waits.max(),
        "mean_bounded_slowdown": groups.of(jobs["bounded_slowdown"].where(measured)).mean(),
        "core_hours": groups.of(core_hours(jobs, attempts)).sum(),
    }
    return groups.table(figures | _recorded_columns(groups, jobs, measured))


def _recorded_columns(groups: Groups, jobs: pd.DataFrame, measured: "pd.Series[bool]") -> dict[str, Any]:
    """Nothing, unless the log has starts. `replayed_mean_wait` is the run's figure for the very same jobs."""
    simulated, recorded = paired_waits(jobs, measured.to_numpy())
    if np.isnan(recorded).all():
        return {}
    waits = groups.of(recorded)
    return {
        "recorded_jobs": waits.count(),
        "recorded_mean_wait": waits.mean(),
        "recorded_p95_wait": waits.quantile(0.95),
        "replayed_mean_wait": groups.of(simulated).mean(),
        "mean_wait_error": groups.of(np.abs(simulated - recorded)).mean(),
    }
