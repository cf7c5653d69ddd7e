"""Leaves jobs out, or moves them in time, without breaking what ties them together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.base.errors import InputError
from sim.base.options import job_count
from sim.model.columns import connected_groups, linked_rows
from workloads.schema import recorded

LINKS = ("after", "child_of")


@dataclass(frozen=True)
class Batch:
    """Holds the jobs and workflows between two transforms, with notes on what was left out so far."""

    jobs: pd.DataFrame
    workflows: pd.DataFrame
    notes: tuple[str, ...] = ()
    copy_shifts: NDArray[np.float64] | None = None
    """If the jobs are copies, how much later each is than the job with its `original_id`."""

    def by_submit(self) -> "Batch":
        """Sort the jobs by submission, so that draws and later ties do not depend on the order of the rows."""
        return replace(self, jobs=self.jobs.sort_values("submit", kind="stable", ignore_index=True))

    def keep(self, wanted: NDArray[np.bool_], step: str) -> "Batch":
        """Keep the `wanted` jobs, drop their links to the others, and note what `step` left out."""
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

    def rows(self, first: int, count: int) -> "Batch":
        """Keep so many rows from `first` on."""
        if len(self.workflows) or any(name in self.jobs for name in LINKS):
            return self.keep(np.isin(np.arange(len(self.jobs)), range(first, first + count)), "rows")
        return replace(self, jobs=self.jobs[first : first + count].reset_index(drop=True))

    def shifted(self, seconds: NDArray[Any]) -> "Batch":
        """Move each job by its `seconds`, together with its other times on the workload's clock."""
        jobs = self.jobs
        moved = {}
        for name in jobs.columns:
            is_moment = name in ("submit", "not_before") or recorded.is_moment(name)
            if is_moment and pd.api.types.is_numeric_dtype(jobs[name]):
                moved[name] = (jobs[name] + seconds).round(6)
                if name.startswith(recorded.PREFIX):
                    # The -1 of an unknown time must not become a time.
                    moved[name] = moved[name].mask((jobs[name] == -1).fillna(False))
        return replace(self, jobs=jobs.assign(**moved))


def groups(jobs: pd.DataFrame) -> NDArray[Any]:
    """Return a number for each job, which those of one workflow and those linked to each other share."""
    links = linked_rows(jobs)
    if "workflow" in jobs:
        first_tasks = pd.Series(np.arange(len(jobs))).groupby(jobs["workflow"]).transform("min").dropna()
        links += zip(first_tasks.index, first_tasks.astype(int), strict=True)
    return connected_groups(len(jobs), links)


def places(jobs: pd.DataFrame, length: float | str, first: float) -> tuple[NDArray[Any], float]:
    """Return how far into the workload each job's group lies, and the length, both in its unit: seconds or jobs."""
    submit, count = submit_of_groups(jobs), job_count(length)
    if count is None:
        return submit - first, float(length)
    ranks = jobs["submit"].rank(method="first") - 1
    return ranks.groupby(groups(jobs)).transform("min").to_numpy(), count


def submit_of_groups(jobs: pd.DataFrame) -> NDArray[np.float64]:
    """Return, for each job, the first submission in its group."""
    numbers, firsts = groups(jobs), np.full(len(jobs), np.inf)
    np.minimum.at(firsts, numbers, jobs["submit"].to_numpy())
    return np.asarray(firsts[numbers], dtype=np.float64)
