"""The one check that every workload passes through, whatever it came from."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS
from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX
from workloads.schema import recorded
from workloads.schema.links import check_links, read_links
from workloads.tabular.clock import Clock
from workloads.tabular.headings import LONGEST_HEADING, Headings, Schema, normalized
from workloads.tabular.table import Floats, Table

MAX_COUNT = 10**9

PRIORITIES = {"lowest": 0.0, "belownormal": 1000.0, "normal": 2000.0, "abovenormal": 3000.0, "highest": 4000.0}
NODE_LISTS = ("node_groups", "allowed_nodes", "excluded_nodes")
SWITCHES = ("rerunnable", "urgent", "can_grow", "can_shrink", "can_preempt", "single_group")

JOBS = Schema(
    "workload",
    {
        "job_id": "id job job_number",
        "submit": "submit_time submitted submission submission_time arrival arrival_time",
        "runtime": "duration elapsed execution_time",
        "cores": "cpus ncpus num_cores num_cpus procs processors",
        "nodes": "nnodes num_nodes",
        "sockets": "",
        "walltime": "time_limit limit requested_time",
        "processes": "",
        "threads": "",
        "memory": "mem",
        "gpus": "gpu ngpus num_gpus",
        "user": "user_id user_name",
        "group": "group_id",
        "queue": "",
        "priority": "",
        "workflow": "",
        "after": "",
        "child_of": "",
        "spawn_at": "",
        "not_before": "",
        **dict.fromkeys(NODE_LISTS, ""),
        "package": "",
        "cput": "",
        "work": "",
        "startup": "",
        "download_time": "",
        "upload_time": "",
        **dict.fromkeys(SWITCHES, ""),
    },
    required=("submit", "runtime"),
    prefixes=(RUNTIME_PREFIX, ESTIMATE_PREFIX, recorded.PREFIX),
    key="job_id",
    passes_columns_on=True,
)
_SIZES = ("cores", "nodes", "sockets", "processes")
_NAMES = ("user", "group", "queue", "workflow", "package")


def check_jobs(table: Table) -> tuple[pd.DataFrame, pd.Timestamp | None]:
    """The usable rows in standard columns and types and, if `submit` held dates, the date of time 0."""
    if not any(column in table for column in _SIZES):
        raise InputError(f"{table.source}: no column for a job's size; add cores or nodes, or rename one to that")
    origin = _drop_unusable(table)
    clock = Clock(origin, table.zones.get("submit"), float(table.cells["submit"].max()))
    recorded.name_recorded(table, JOBS.columns)
    jobs: dict[str, Any] = {"job_id": _ids(table)}
    for column in ("submit", "runtime"):
        jobs[column] = table.cells[column]
    for column in (name for name in JOBS.columns if name in table and name not in jobs):
        if column in ("after", "child_of"):
            jobs[column] = read_links(table, column, jobs["job_id"])
        elif column == "not_before":
            jobs[column] = _not_before(table, clock)
        else:
            jobs[column] = known_column(table, column)
    if "processes" in jobs:
        _one_node_per_process(jobs, len(table))
    for column in (name for name in table.cells.columns if name not in jobs):
        if column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX)):
            jobs[column] = _if_known(table.durations(column), least=0)
        else:
            times = recorded.recorded_times(table, column, clock) if column.startswith(recorded.PREFIX) else None
            jobs[column] = _extra_column(table.cells[column]) if times is None else times
    _warn_of_headings(table)
    check_links(table, checked := pd.DataFrame(jobs))
    return checked, origin


def _drop_unusable(table: Table) -> pd.Timestamp | None:
    origin = None
    if (dates := table.dates("submit")) is not None:
        origin = dates.min()
        submit = (dates - origin).dt.total_seconds().to_numpy(dtype=float)
        table.refuse(submit > MAX_SECONDS, "submit", f"is centuries after the first date, {origin}; correct one")
    else:
        submit = table.moments("submit")
    runtime, sizes = table.durations("runtime"), [table.numbers(column) for column in _SIZES]
    table.cells = table.cells.assign(submit=submit, runtime=runtime)
    causes = {
        "no submit time": np.isnan(_if_known(submit, least=0)),
        "no run time": np.isnan(_if_known(runtime, least=0)),
        "no size": ~np.any([size > 0 for size in sizes], axis=0),
    }
    cause = np.select(list(causes.values()), list(causes), "")
    for name in causes:
        table.skip(cause == name, name)
        cause = cause[cause != name]
    if not len(table):
        findings = "; ".join(table.report.build().findings()) or "there are no rows"
        raise InputError(f"{table.source}: no usable job ({findings}); each needs a submit time, run time and size")
    return origin


def _not_before(table: Table, clock: Clock) -> Floats:
    seconds = clock.read(table, "not_before")
    if clock.is_far(seconds).any():
        table.report.warn("not_before is years after the last submission; check that it is on the clock of submit")
    return seconds if "not_before" in table.zones else _if_known(seconds, least=0)


def known_column(table: Table, column: str) -> Any:
    if column in _NAMES:
        return table.texts(column)
    if column in SWITCHES:
        return table.switches(column)
    if column in NODE_LISTS:
        return table.texts(column).str.replace(r"[\s,;|]+", " ", regex=True)
    if column == "priority":
        return _priorities(table)
    if column in ("walltime", "limit"):
        seconds = table.durations(column)
        table.report.add(table.lines[(seconds >= 0) & (seconds < 1e-6)], "changed", "a limit of 0 read as no limit")
        return _if_known(seconds, least=1e-6)
    if column in ("cput", "work", "startup", "download_time", "upload_time", "spawn_at"):
        return _if_known(table.durations(column), least=0)
    if column == "memory":
        return _counts(table, column, table.sizes(column).round(), most=2**62)
    return _counts(table, column, table.numbers(column), most=MAX_COUNT)


def _if_known(values: Floats, least: float) -> Floats:
    """Logs write -1 for "unknown"."""
    return np.where((values >= least) & np.isfinite(values), values, np.nan)


def _counts(table: Table, column: str, values: Floats, most: int) -> Any:
    if column == "maximum":
        values = np.where(np.isinf(values), np.nan, values)
    table.refuse(values > most, column, f"is over the limit of {most:,}; check the unit")
    whole = np.ceil(values)
    table.report.add(table.lines[(whole > values) & (values > 0)], "changed", f"{column} rounded up", is_fault=False)
    missing = np.isnan(_if_known(whole, least=0 if column in ("gpus", "threads") else 1))
    return pd.arrays.IntegerArray(np.where(missing, 0, whole).astype(np.int64), missing)


def _one_node_per_process(jobs: dict[str, Any], rows: int) -> None:
    """The rule for a job that gives nothing but its processes."""
    nothing = pd.array([None] * rows, dtype="Int64")
    nodes = pd.Series(jobs.get("nodes", nothing))
    sized = nodes.notna() | pd.notna(jobs.get("cores", nothing)) | pd.notna(jobs.get("sockets", nothing))
    if not sized.all():
        jobs["nodes"] = nodes.where(sized, pd.Series(jobs["processes"]))


def _ids(table: Table) -> "pd.Series[Any]":
    if "job_id" not in table:
        table.report.notes.append("no job_id column, so jobs are numbered from 1")
        return pd.Series(np.arange(1, len(table) + 1))
    ids = table.cells["job_id"]
    if ids.dtype != np.int64:
        ids = table.texts("job_id")
        if ids.isna().any():
            raise table.error(int(ids.isna().argmax()), "job_id", "empty; give every job an id")
        if ids.str.fullmatch(r"(?:0|[1-9][0-9]{0,17})(?:[.,]0)?").all():
            ids = ids.str.replace(r"[.,]0$", "", regex=True).astype(np.int64)
    table.refuse(ids.duplicated().to_numpy(), "job_id", "is already used by an earlier row; make the ids unique")
    return ids


def _priorities(table: Table) -> Floats:
    """Numbers, or HPC Pack's five names. Among names, an empty cell is Normal."""
    named = read_priorities(table, "priority")
    uses_names = any(_priority_name(cell) in PRIORITIES for cell in table.cells["priority"].drop_duplicates())
    return np.nan_to_num(named, nan=PRIORITIES["normal"]) if uses_names else named


def read_priorities(table: Table, column: str) -> Floats:
    priority = table.numbers(column, _named_priority)
    table.refuse(np.isinf(priority), column, "is not a priority; give a number")
    return priority


def _named_priority(cell: object) -> float:
    if (name := _priority_name(cell)) in PRIORITIES:
        return PRIORITIES[name]
    if name == "urgent":
        raise ValueError(f"{cell!r} is not a priority; mark such jobs true in a column named urgent")
    raise ValueError(
        f"{str(cell)[:80]!r} is not a number; give one, or Lowest, BelowNormal, Normal, AboveNormal or Highest"
    )


def _priority_name(cell: object) -> str:
    return re.sub(r"[\s_-]", "", str(cell).lower())


def _warn_of_headings(table: Table) -> None:
    """Any column may pass through, but one that looks like ours was probably meant to count."""
    table.warn_of_unused_units()
    headings = Headings(JOBS)
    for column in table.cells.columns:
        if column in JOBS.columns or column in table.used or column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX)):
            continue
        if column in ("recorded_start", "recorded_end") or len(column) > LONGEST_HEADING:
            continue
        same = headings.meant_by(column.removesuffix("_original"))
        if normalized(column).startswith(("recordedstart", "starttime", "started")):
            same, ours = None, "recorded_start"
        elif column.startswith(recorded.PREFIX) or not (ours := same or headings.resembled_by(column) or ""):
            continue
        if ours not in table:
            table.report.warn(f"the column {column!r} is not read as {ours}; if it should be, map it with columns")
        elif same and ours not in table.mapped:
            table.report.warn(f"the column {column!r} is not read as {ours}, since another column stands for that too")
        else:
            table.report.notes.append(f"the column {column!r} passes through, and {ours} comes from another")


def _extra_column(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers if every filled cell is one, else text."""
    if cells.dtype != object:
        return cells
    texts = cells.astype("string").mask(cells.astype(str) == "")
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    numbers: pd.Series[Any] = pd.to_numeric(texts, errors="coerce")
    is_code = texts.str.match(r"0\d|\d{17}").any()
    return texts if is_code or numbers.isna().sum() > texts.isna().sum() else numbers
