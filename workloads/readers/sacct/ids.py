"""Tells sacct's jobs from their steps, and gives each task, attempt and part an id of its own."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workloads.readers.log_table import as_column, as_mask, make_ids_unique, number_reused_ids
from workloads.readers.sacct.fields import JOB_ID, first_filled, matches, texts
from workloads.tabular.table import Mask, Table

MOST_LISTED_TASKS = 1_000_000

_ONLY_OF_JOBS = ("Partition", "User", "Group", "QOS", "UID", "Timelimit", "TimelimitRaw")
"""Steps leave these empty."""
_STOPPED_EARLY = ("requeued", "resizing", "preempted", "node_fail")
_ATTEMPT_NUMBER = r"#\d+$"
_LONGEST_REQUEUE = 86400
"""A row that was submitted later than this after a preemption is another job with the same id."""


def skip_steps(records: Table) -> None:
    """Put each record's id in `job_id`, and skip the steps and the records that have no id."""
    ids = first_filled(records, "JobID", "JobIDRaw")
    if "JobIDRaw" in records:
        raw = texts(records, "JobIDRaw")
        ids = pc.if_else(as_mask(pc.ends_with(ids, "+")) & matches(raw, r"[^+]$"), raw, ids)
    records.cells["job_id"] = as_column(ids)
    if as_mask(pc.ascii_is_decimal(ids)).all():
        return
    records.skip(~matches(ids, f"^{JOB_ID}$"), "its JobID is none")
    ids = texts(records, "job_id")
    is_step = matches(ids, r"^[^\[]*\.")
    is_in_doubt = as_mask(pc.ends_with(ids, "+")) & ~is_step
    if is_in_doubt.any():
        signs = pc.coalesce(*(texts(records, name).cast(pa.large_string()) for name in _ONLY_OF_JOBS))
        remedy = "was cut short, so a job cannot be told from a step; export with -P, or widen it as in JobID%30"
        records.refuse(is_in_doubt & as_mask(pc.is_null(signs)), "job_id", remedy)
        is_step |= is_in_doubt & as_mask(pc.equal(signs, ""))
    records.skip(is_step, "a step of a job", is_fault=False)


def give_own_ids(jobs: Table) -> None:
    """Make a row of each task in a list, skip the repeats, and number the ids that are used again."""
    if _has_distinct_numbers(jobs):
        return
    _expand_task_lists(jobs)
    ids = texts(jobs, "job_id")
    is_cut = as_mask(pc.ends_with(ids, "+"))
    if is_cut.any():
        jobs.report.warn(
            "values of JobID were cut short, so each such row is taken as a job of its own, even if it repeats "
            "another; export with -P, or widen it as in JobID%30"
        )
    parts = int(matches(ids, r"\+\d").sum())
    if parts:
        jobs.report.warn(f"{parts:,} rows are parts of heterogeneous jobs; here, a job's parts need not start together")
    shares_id = jobs.cells["job_id"].duplicated(keep=False).to_numpy()
    if not shares_id.any():
        return
    jobs.cells["attempt"] = np.where(is_cut, -1 - np.arange(len(jobs)), _attempts(jobs.cells, shares_id))
    # Exports of neighbouring months both have the jobs that ran from one into the other.
    reason = "a repeat of an earlier row's JobID and Submit"
    make_ids_unique(jobs, ["cluster", "submit", "attempt"], reason, is_fault=not jobs.report.files)
    del jobs.cells["attempt"]
    if not jobs.keeps_open_jobs:
        _join_preempted_attempts(jobs)
    _note_earlier_attempts(jobs)


def _has_distinct_numbers(jobs: Table) -> bool:
    """If the ids are distinct numbers, make them integers, as those are quicker to check from here on."""
    ids = texts(jobs, "job_id")
    is_number = pc.and_(pc.ascii_is_decimal(ids), pc.less(pc.binary_length(ids), 19))
    if not (as_mask(is_number) & ~as_mask(pc.starts_with(ids, "0"))).all():
        return False
    numbers = pd.Index(np.array(ids.cast(pa.int64())))
    if numbers.is_unique:
        jobs.cells["job_id"] = numbers
    return bool(numbers.is_unique)


def _attempts(jobs: pd.DataFrame, shares_id: Mask) -> NDArray[np.int64]:
    """Number the runs of each job with one submit time. A row that overlaps the one before it is the same run."""
    key = ["job_id", "cluster", "submit"]
    shared = jobs.loc[shares_id, [*key, "recorded_start", "recorded_end"]].sort_values([*key, "recorded_start"])
    start, end = shared["recorded_start"], shared["recorded_end"]
    is_later = (start >= end.shift()) & (start > start.shift())
    attempts = np.zeros(len(jobs), np.int64)
    attempts[shared.index] = is_later.cumsum()
    return attempts


def _join_preempted_attempts(jobs: Table) -> None:
    """Make one job of the attempts that preemption parted, since a replay decides for itself whom to preempt."""
    cells = jobs.cells
    if not (cells["recorded_state"] == "preempted").any():
        return
    cells["job_id"] = cells["job_id"].str.replace(_ATTEMPT_NUMBER, "", regex=True)
    runs = cells[["job_id", "submit", "recorded_start", "recorded_end", "recorded_state"]]
    runs = runs.assign(cluster=cells["cluster"].astype("string").fillna(""))
    runs = runs.sort_values(["job_id", "cluster", "recorded_start", "submit"])
    before = runs.shift()
    goes_on = as_mask(
        (runs["job_id"] == before["job_id"])
        & (runs["cluster"] == before["cluster"])
        & (before["recorded_state"] == "preempted")
        & (runs["submit"] - before["recorded_end"].fillna(before["submit"]) < _LONGEST_REQUEUE)
    )
    rows = runs.index.to_numpy()
    firsts, lasts = rows[~goes_on], rows[~np.roll(goes_on, -1)]
    for column in ("runtime", "recorded_end", "recorded_state"):
        cells.loc[firsts, column] = cells[column].array[lasts]
    is_later = np.zeros(len(jobs), bool)
    is_later[rows[goes_on]] = True
    jobs.skip(is_later, "a further attempt of a preempted job, whose first row now has its run time", is_fault=False)
    number_reused_ids(jobs)


def _note_earlier_attempts(jobs: Table) -> None:
    stopped = jobs.cells["recorded_state"].isin(_STOPPED_EARLY).to_numpy()
    if not stopped.any():
        return
    ids = jobs.cells["job_id"].str.replace(_ATTEMPT_NUMBER, "", regex=True)
    count = int((stopped & ids.duplicated(keep="last").to_numpy()).sum())
    if count:
        jobs.report.notes.append(
            f"{count:,} of {len(jobs):,} jobs are earlier attempts or sizes of a job that was requeued or resized; "
            "each runs for as long as it did, and the next has #2, #3 and so on after its id"
        )


def _expand_task_lists(jobs: Table) -> None:
    ids = texts(jobs, "job_id")
    is_list = as_mask(pc.match_substring(ids, "["))
    if not is_list.any():
        return
    counts = np.ones(len(jobs), np.int64)
    names: list[str] = []
    for at, job_id in zip(np.flatnonzero(is_list).tolist(), ids.filter(is_list).to_pylist(), strict=True):
        try:
            tasks = _tasks(job_id, MOST_LISTED_TASKS - len(names))
        except ValueError as error:
            raise jobs.error(at, "JobID", str(error)) from None
        counts[at] = len(tasks)
        names += tasks
    jobs.take(np.repeat(np.arange(len(jobs)), counts))
    expanded = pc.replace_with_mask(
        texts(jobs, "job_id"), np.repeat(is_list, counts), pa.array(names, pa.large_string())
    )
    jobs.cells["job_id"] = as_column(expanded)


def _tasks(job_id: str, most: int) -> list[str]:
    """Return the id of each task in an id such as `8_[1-9:2,12%4]`, and refuse more than `most`."""
    listed = re.fullmatch(r"(\d{1,18})_\[([^%]*)(?:%\d+)?\]", job_id)
    spans = (
        [re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", part) for part in listed[2].split(",")]
        if listed
        else []
    )
    tasks = [range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1)) for span in spans if span]
    if not listed or len(tasks) < len(spans) or not all(tasks):
        raise ValueError(f"{job_id[:80]!r} is not a list of tasks; export with -P and SLURM_BITSTR_LEN=0")
    if sum(map(len, tasks)) > most:
        raise ValueError(f"over the limit of {MOST_LISTED_TASKS:,} tasks in lists; export a shorter time")
    return [f"{listed[1]}_{task}" for each in tasks for task in each]
