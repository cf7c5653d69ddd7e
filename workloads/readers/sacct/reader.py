"""Recognises sacct's output, and makes jobs of its records."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from workloads.readers.input_file import InputFile
from workloads.readers.log_table import as_column, as_mask, finished
from workloads.readers.parsed_file import ParsedFile
from workloads.readers.sacct.energy import energy_of
from workloads.readers.sacct.fields import DATE, KNOWN, first_filled, is_one_of, matches, missing_from, texts
from workloads.readers.sacct.headers import find_header
from workloads.readers.sacct.ids import give_own_ids, skip_steps
from workloads.readers.sacct.json_form import is_json_of_slurm, opens_as_json, records_of_json
from workloads.readers.sacct.resources import NO_NODES, resources_of
from workloads.readers.sacct.text import records_of_text
from workloads.readers.sacct.times import has_no_time, times_of
from workloads.schema.columns import JOBS
from workloads.schema.recorded import NODES, OPEN
from workloads.tabular.headings import Headings
from workloads.tabular.table import Mask, Table

_NAMES = {
    "user": ("User", "UID"),
    "group": ("Group", "GID"),
    "queue": ("Partition",),
    "account": ("Account",),
    "qos": ("QOS",),
    "reservation": ("Reservation",),
    "cluster": ("Cluster",),
}
_NOT_ENDED = ("running", "suspended", "completing", "configuring", "stopped", "signaling", "stage_out")
_END_IN_THE_QUEUE = ("cancelled", "deadline", "revoked")
_STATES = (
    *("completed", "cancelled", "failed", "timeout", "node_fail", "preempted", "boot_fail", "out_of_memory"),
    *("pending", "requeued", "resizing", *_END_IN_THE_QUEUE, *_NOT_ENDED),
)


def is_sacct(file: InputFile) -> bool:
    """Return whether the file is Slurm's JSON, opens with sacct's header, or has its dates between bars."""
    if is_json_of_slurm(file.opening):
        return True
    header = find_header(file.opening)
    if header and (header.delimiter not in (",", ";", "\t") or not missing_from(header.names)):
        return True
    return re.search(rf"\|{DATE}\|", file.opening) is not None


def is_sacct_table(file: InputFile) -> bool:
    """Return whether a file that could be a plain table is an export, with every field that a replay needs."""
    header = find_header(file.opening)
    if header is None or header.spans or missing_from(header.names):
        return bool(header and header.spans)
    if "State" in header.names:
        return True
    headings = Headings(JOBS)
    has_our_columns = any(headings.meant_by(name) for name in header.names if name.lower() not in (*KNOWN, "priority"))
    has_its_values = re.search(rf"{DATE}|\d\.(batch|extern)\b", file.opening)
    return not has_our_columns and bool(has_its_values) and "jobid" in file.opening.lower()


def parse_sacct(file: InputFile) -> ParsedFile:
    """Return the jobs that ran and ended, with a row for each task of an array and for each attempt."""
    records = read_records(file)
    if file.keeps_open_jobs:
        return _with_open_jobs(records)
    records.skip(never_started(records), "it never started", is_fault=False)
    records.skip(had_not_ended(records), "it had not ended", is_fault=False)
    return jobs_of(records)


def _with_open_jobs(records: Table) -> ParsedFile:
    """Return the jobs that waited or ran too, with their nodes. Each attempt of a preempted job has its own row."""
    is_pending = is_one_of(texts(records, "recorded_state"), "pending")
    has_no_end = has_no_time(records, "End") | ("End" not in records)
    has_ended = matches(texts(records, "recorded_state"), ".") & ~is_pending
    records.skip(never_started(records) & has_ended & has_no_end, "it never started", is_fault=False)
    unstarted = never_started(records)
    held = int((unstarted & has_no_time(records, "Eligible") & has_no_time(records, "End")).sum())
    if held:
        records.report.warn(f"{held:,} waiting jobs are held or wait for others; here nothing keeps them from starting")
    records.keeps_open_jobs = True
    nodes = as_column(texts(records, "NodeList")).where(~unstarted)
    further = {OPEN: unstarted | had_not_ended(records), NODES: nodes}
    return jobs_of(records, further, unstarted)


def read_records(file: InputFile) -> Table:
    """Return the records of jobs in any state, with the columns `job_id` and `recorded_state` beside sacct's fields."""
    is_json = any(map(opens_as_json, file.texts))
    records = records_of_json(file) if is_json else records_of_text(file)
    skip_steps(records)
    records.cells["recorded_state"] = _states(records)
    return records


def never_started(records: Table) -> Mask:
    """Return which jobs were still waiting, or had ended in the queue. Those can have a Start, which is their End."""
    node_lists, states = texts(records, "NodeList"), texts(records, "recorded_state")
    is_told = is_one_of(states, "pending") | has_no_time(records, "Start") | matches(node_lists, NO_NODES)
    elapsed = first_filled(records, "Elapsed", "ElapsedRaw")
    took_no_time = matches(elapsed, r"^[0:]+$")
    if elapsed.null_count and "Start" in records and "End" in records:
        took_no_time |= as_mask(pc.and_(pc.is_null(elapsed), pc.equal(texts(records, "Start"), texts(records, "End"))))
    has_nothing = is_one_of(texts(records, "AllocTRES"), "") | is_one_of(texts(records, "AllocNodes"), "0")
    did_not_complete = matches(states, ".") & ~is_one_of(states, "completed")
    is_likely = is_one_of(states, *_END_IN_THE_QUEUE) | (has_nothing & did_not_complete)
    return is_told | (took_no_time & is_likely & ~matches(node_lists, "."))


def had_not_ended(records: Table) -> Mask:
    """Return which jobs have no end yet. A row of a resized job's earlier size has one."""
    return is_one_of(texts(records, "recorded_state"), *_NOT_ENDED) | has_no_time(records, "End")


def jobs_of(records: Table, further: Mapping[str, Any] = {}, unstarted: Mask | None = None) -> ParsedFile:
    """Return the records in our columns. The run time of a job that has not ended is its time so far."""
    times, origin = times_of(records)
    if unstarted is not None:
        times["recorded_start"] = np.where(unstarted, np.nan, times["recorded_start"])
    names = {ours: as_column(first_filled(records, *fields)) for ours, fields in _NAMES.items()}
    _warn_of_unused_requests(records)
    clusters = sorted(filter(None, records.cells["Cluster"].dropna().unique())) if "Cluster" in records else []
    columns = {"job_id": records.cells["job_id"], **resources_of(records), **names, **times, **further}
    columns |= energy_of(records, times["runtime"])
    records.cells = pd.DataFrame(columns | {"recorded_state": as_column(texts(records, "recorded_state"))}, copy=False)
    give_own_ids(records)
    if len(clusters) > 1:
        records.report.warn(
            f"it has the jobs of {len(clusters):,} clusters, {', '.join(clusters[:10])[:200]!r}; they are replayed as "
            "one, unless filter chooses by the column cluster"
        )
    return ParsedFile(finished(records), origin=origin)


def _states(records: Table) -> "pd.Series[Any]":
    states = texts(records, "State")
    words = pd.Categorical(pd.array([*map(_state, states.dictionary.to_pylist()), None], dtype="string"))
    return pd.Series(words.take(states.indices.fill_null(-1).to_numpy()))


def _state(text: str) -> str | None:
    """Return the state in lower case, without who cancelled the job, and whole if it was cut short."""
    word = text.partition(" ")[0].rstrip("+").lower()
    if text.endswith("+"):
        choices = {state for state in _STATES if state.startswith(word)}
        # A job is seldom seen as it is completing, and the database does not store that.
        choices = choices - {"completing"} or choices
        if len(choices) == 1:
            return choices.pop()
    return word or None


def _warn_of_unused_requests(records: Table) -> None:
    for name in ("Constraints", "Licenses"):
        count = int(np.sum(matches(texts(records, name), ".")))
        if count:
            records.report.warn(f"{count:,} of {len(records):,} jobs have {name}, which do not hold them back here")
