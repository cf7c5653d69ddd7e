"""Leaves jobs out, or moves them in time, without breaking what ties them together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.columns import rows_named_in
from sim.errors import InputError

LINKS = ("after", "child_of")
_MOMENTS = ("submit", "not_before", "recorded_start", "recorded_end")


@dataclass(frozen=True)
class Batch:
    jobs: pd.DataFrame
    workflows: pd.DataFrame
    notes: tuple[str, ...] = ()

    def keep(self, wanted: NDArray[np.bool_], step: str) -> "Batch":
        if not wanted.any():
            raise InputError(f"{step}: none of the {len(wanted):,} jobs is left; widen it")
        jobs = self.jobs[wanted].reset_index(drop=True)
        notes = [f"{step} kept {len(jobs):,} of {len(wanted):,} jobs"]
        for column in (name for name in LINKS if name in jobs):
            ids = set(map(str, jobs["job_id"]))
            kept = jobs[column].map(
                lambda cell, ids=ids: ";".join(filter(ids.__contains__, cell.split(";"))), na_action="ignore"
            )
            if changed := int((kept != jobs[column]).fillna(False).sum()):
                notes.append(f"{step} took out jobs that {changed:,} others name in {column}")
            jobs[column] = kept.astype("string").mask(kept == "")
        if "spawn_at" in jobs:
            jobs["spawn_at"] = jobs["spawn_at"].where(jobs["job_id"].astype(str).isin(jobs.get("child_of", ())))
        workflows = self.workflows[self.workflows["workflow"].isin(jobs.get("workflow", ()))]
        return Batch(jobs, workflows.reset_index(drop=True), (*self.notes, *notes))

    def shifted(self, seconds: NDArray[Any]) -> "Batch":
        jobs = self.jobs
        moments = [name for name in _MOMENTS if name in jobs and pd.api.types.is_numeric_dtype(jobs[name])]
        return replace(self, jobs=jobs.assign(**{name: (jobs[name] + seconds).round(6) for name in moments}))


def groups(jobs: pd.DataFrame) -> NDArray[Any]:
    """A number for each job, shared by those of one workflow and those linked to each other."""
    rows = np.arange(len(jobs))
    pairs = [(row, other) for name in LINKS for row, others in rows_named_in(jobs, name).items() for other in others]
    if "workflow" in jobs:
        pairs += pd.Series(rows).groupby(jobs["workflow"]).transform("min").dropna().astype(int).items()  # type: ignore[arg-type]
    if not pairs:
        return rows
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(pairs, dtype=np.int32)
    return connected_components(coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), (len(rows),) * 2), False)[1]


def submit_of_groups(jobs: pd.DataFrame) -> NDArray[np.float64]:
    """For each job, the first submission in its group."""
    numbers, firsts = groups(jobs), np.full(len(jobs), np.inf)
    np.minimum.at(firsts, numbers, jobs["submit"].to_numpy())
    return np.asarray(firsts[numbers], dtype=np.float64)
