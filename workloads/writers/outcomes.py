"""Translates between the two ways in which a log records how a job ended: a word, or the number of SWF."""

import numpy as np
import pandas as pd

from sim.model.columns import numbers
from workloads.tabular.table import Floats

FAILED, COMPLETED, CANCELLED = 0, 1, 5

STATUSES = {"failed": FAILED, "completed": COMPLETED, "cancelled": CANCELLED}
OTHER_FAILURES = ("timeout", "node_fail", "out_of_memory", "boot_fail", "deadline", "preempted")


def states_of(jobs: pd.DataFrame) -> "pd.Series[str]":
    """Return each job's `recorded_state` in lower case, or missing values if there is no such column."""
    return jobs.get("recorded_state", pd.Series(index=jobs.index)).astype("string").str.lower()


def has_statuses(jobs: pd.DataFrame) -> bool:
    """Return whether the jobs have SWF's numbers, which then count instead of any words."""
    return "recorded_status" in jobs and pd.api.types.is_numeric_dtype(jobs["recorded_status"])


def statuses_of(jobs: pd.DataFrame) -> Floats:
    """Return each job's status as SWF numbers it, or NaN if it is unknown."""
    if has_statuses(jobs):
        return numbers(jobs, "recorded_status")
    statuses = states_of(jobs).astype(object).map(STATUSES | dict.fromkeys(OTHER_FAILURES, FAILED))
    return np.asarray(statuses, dtype=np.float64)
