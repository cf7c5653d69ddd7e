"""Makes a different but similar workload of a trace for each seed, since a replay has no chance in it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from sim.base.errors import InputError
from sim.base.units import format_duration
from workloads.transforms.selection import LINKS, Batch, groups, places, submit_of_groups

WEEK = 7 * 86_400.0
MAX_USER_WEEKS = 50_000_000


def window(batch: Batch, length: float | str, number: int) -> Batch:
    """Keep the jobs of the window `number`. Windows do not overlap, and a last one that is cut short does not count."""
    since, size, extent = _measured(batch, length)
    count = int(extent // size)
    if number >= count:
        raise InputError(
            f"replicate: the workload has {count:,} whole windows of {_in_words(length)}, and the seed {number} "
            "asks for one more; use seeds from 0, fewer of them, or a shorter replicate_window"
        )
    return batch.keep(since // size == number, f"replicate: window {number}")


def sample(batch: Batch, length: float | str, random: Generator) -> Batch:
    """Keep the jobs of a whole window that begins with a job drawn at random. Those of two seeds may overlap."""
    since, size, extent = _measured(batch, length)
    starts = np.sort(since[since + size <= extent])
    if not len(starts):
        raise InputError(f"replicate: the workload is shorter than {_in_words(length)}; shorten replicate_window")
    start = starts[random.integers(len(starts))]
    return batch.keep((start <= since) & (since < start + size), "replicate: a sample")


def _measured(batch: Batch, length: float | str) -> tuple[NDArray[Any], float, float]:
    """Each job's place, a window's size and the workload's, all in seconds or all in jobs."""
    since, size = places(batch.jobs, length, float(batch.jobs["submit"].min()))
    if not size:
        raise InputError("replicate_window: a window of 0 jobs is empty; give more")
    return since, size, len(since) if isinstance(length, str) else since.max()


def _in_words(length: float | str) -> str:
    return length.replace("jobs", " jobs") if isinstance(length, str) else format_duration(length)


def shaken(batch: Batch, most: float, random: Generator) -> Batch:
    """Move each group of jobs up to `most` seconds sooner or later, but not before time 0."""
    batch = batch.by_submit()
    numbers = groups(batch.jobs)
    shifts = random.uniform(-most, most, numbers.max() + 1).round(6)[numbers]
    return batch.shifted(np.maximum(shifts, -submit_of_groups(batch.jobs)))


def resampled_weeks(batch: Batch, random: Generator) -> Batch:
    """Replace each user's every week by one of their own, drawn with replacement, idle weeks included."""
    if "user" not in batch.jobs:
        raise InputError("replicate: weeks needs a user column; add one, or choose windows or shake")
    batch = batch.by_submit()
    first = batch.jobs["submit"].min()
    week = ((submit_of_groups(batch.jobs) - first) // WEEK).astype(np.int64)
    weeks = int(week.max())
    if weeks < 2:
        raise InputError("replicate: weeks needs at least two whole weeks of jobs; choose shake")
    batch, week = batch.keep(week < weeks, "replicate: cutting to whole weeks"), week[week < weeks]
    jobs = batch.jobs
    user = pd.factorize(jobs["user"].fillna("").groupby(groups(jobs)).transform("first"))[0]
    users = int(user.max()) + 1
    if users * weeks > MAX_USER_WEEKS:
        raise InputError(f"replicate: over the limit of {MAX_USER_WEEKS:,} weeks of all users; cut a window first")
    drawn = pd.DataFrame({"user": np.arange(users).repeat(weeks), "slot": np.tile(np.arange(weeks), users)})
    drawn["week"] = random.integers(weeks, size=len(drawn))
    picks = drawn.merge(pd.DataFrame({"user": user, "week": week, "row": jobs.index})).sort_values(["slot", "row"])
    if picks.empty:
        raise InputError("replicate: only idle weeks were drawn; choose shake for a workload this small")
    copies = _copies(batch, picks["row"].tolist(), picks["slot"].tolist())
    shifts = (picks["slot"] - picks["week"]).to_numpy() * WEEK
    return replace(copies.shifted(shifts), copy_shifts=shifts)


def _copies(batch: Batch, rows: list[int], slots: list[int]) -> Batch:
    """Copy these rows. Jobs are numbered afresh, and a workflow's name gets the number of its new week."""
    jobs, workflows = batch.jobs.take(rows).reset_index(drop=True), batch.workflows
    old_ids = list(zip(map(str, jobs["job_id"]), slots, strict=True))
    new_ids = {old: str(number) for number, old in enumerate(old_ids, 1)}
    for column in (name for name in LINKS if name in jobs):
        cells = zip(jobs[column].fillna(""), slots, strict=True)
        linked = [";".join(new_ids[name, slot] for name in cell.split(";") if name) or None for cell, slot in cells]
        jobs[column] = pd.Series(linked, dtype="string")
    if "workflow" in jobs:
        names = jobs["workflow"] + "@" + pd.Series(slots).astype("string")
        renamed = pd.DataFrame({"workflow": jobs["workflow"], "new": names}).dropna().drop_duplicates()
        workflows = renamed.merge(workflows).drop(columns="workflow").rename(columns={"new": "workflow"})
        jobs["workflow"] = names
    jobs = jobs.assign(original_id=jobs["job_id"], job_id=np.arange(1, len(jobs) + 1))
    return Batch(jobs, workflows, batch.notes)
