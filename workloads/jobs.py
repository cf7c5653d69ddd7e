"""The one check that every workload passes through, whatever it came from."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.job import ESTIMATE_PREFIX, RUNTIME_PREFIX
from sim.tables import JOB_COLUMNS
from workloads.headings import Schema
from workloads.table import Floats, Table

MAX_COUNT = 10**9

JOBS = Schema(
    "workload",
    {
        "job_id": "id job job_number",
        "submit": "submit_time submitted submission submission_time arrival arrival_time",
        "runtime": "duration elapsed execution_time",
        "cores": "cpus ncpus num_cores num_cpus procs processors",
        "nodes": "nnodes num_nodes",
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
        "node_groups": "",
        "package": "",
        "cput": "",
        "work": "",
        "startup": "",
    },
    required=("submit", "runtime"),
    prefixes=(RUNTIME_PREFIX, ESTIMATE_PREFIX, "recorded_"),
)
_SIZES = ("cores", "nodes", "processes")
_NAMES = ("user", "group", "queue", "workflow", "package")


def check_jobs(table: Table) -> tuple[pd.DataFrame, pd.Timestamp | None]:
    """The usable rows in standard columns and types and, if `submit` held dates, the date of time 0."""
    if not any(column in table for column in _SIZES):
        raise InputError(f"{table.source}: no column for a job's size; add cores or nodes, or rename one to that")
    origin = _drop_unusable(table)
    jobs: dict[str, Any] = {"job_id": _ids(table)}
    for column in ("submit", "runtime"):
        jobs[column] = table.cells[column]
    for column in (name for name in JOBS.columns if name in table and name not in jobs):
        jobs[column] = _known_column(table, column, jobs["job_id"])
    if "processes" in jobs:
        _one_node_per_process(jobs, len(table))
    for column in (name for name in table.cells.columns if name not in jobs):
        if column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX)):
            jobs[column] = _if_known(table.durations(column), least=0)
        else:
            jobs[_name_for_further(table, column)] = _further(table.cells[column])
    return pd.DataFrame(jobs), origin


def _drop_unusable(table: Table) -> pd.Timestamp | None:
    origin = None
    if (dates := table.dates("submit")) is not None:
        origin = dates.min()
        submit = (dates - origin).dt.total_seconds().to_numpy(dtype=float)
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


def _known_column(table: Table, column: str, ids: "pd.Series[Any]") -> Any:
    if column in _NAMES:
        return table.texts(column)
    if column == "node_groups":
        return table.texts(column).str.replace(r"[\s,;|]+", " ", regex=True)
    if column == "after":
        return _parents(table, ids)
    if column == "priority":
        priority = table.numbers(column)
        table.refuse(np.isinf(priority), column, "is not a priority; give a number")
        return priority
    if column == "walltime":
        seconds = table.durations(column)
        table.report.add(table.lines[(seconds >= 0) & (seconds < 1e-6)], "changed", "a limit of 0 read as no limit")
        return _if_known(seconds, least=1e-6)
    if column in ("cput", "work", "startup"):
        return _if_known(table.durations(column), least=0)
    if column == "memory":
        return _counts(table, column, table.sizes(column).round(), most=2**62)
    return _counts(table, column, table.numbers(column), most=MAX_COUNT)


def _if_known(values: Floats, least: float) -> Floats:
    """Logs write -1 for "unknown"."""
    return np.where((values >= least) & np.isfinite(values), values, np.nan)


def _counts(table: Table, column: str, values: Floats, most: int) -> Any:
    table.refuse(values > most, column, f"is over the limit of {most:,}; check the unit")
    whole = np.ceil(values)
    table.report.add(table.lines[(whole > values) & (values > 0)], "changed", f"{column} rounded up")
    missing = np.isnan(_if_known(whole, least=1 if column in (*_SIZES, "memory") else 0))
    return pd.arrays.IntegerArray(np.where(missing, 0, whole).astype(np.int64), missing)


def _one_node_per_process(jobs: dict[str, Any], rows: int) -> None:
    """The rule for a job that gives nothing but its processes."""
    nothing = pd.array([None] * rows, dtype="Int64")
    nodes = pd.Series(jobs.get("nodes", nothing))
    sized = nodes.notna() | pd.Series(jobs.get("cores", nothing)).notna()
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


def _parents(table: Table, ids: "pd.Series[Any]") -> "pd.Series[str]":
    positions = {str(job_id): at for at, job_id in enumerate(ids)}
    names, after = list(positions), table.texts("after")
    graph: dict[str, list[str]] = {}
    for at, cell in after.dropna().items():
        assert isinstance(at, int)
        parts = [part.strip() for part in re.split("[;,|]", cell)]
        parents = [word for part in parts for word in ([part] if part in positions else part.split())]
        if unknown := next((parent for parent in parents if parent not in positions), None):
            raise table.error(at, "after", f"there is no usable job {unknown!r}; correct the id or add that job")
        graph[names[at]] = list(dict.fromkeys(parents))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        shown = " -> ".join(cycle[:10]) + (" ..." if len(cycle) > 10 else "")
        raise table.error(
            positions[cycle[0]], "after", f"jobs wait for each other ({shown}); break the cycle"
        ) from None
    return pd.Series([";".join(graph.get(name, ())) or None for name in names], dtype="string")


def _name_for_further(table: Table, column: str) -> str:
    """A column named like one of the result's says what really happened, so policies must not see it."""
    if column.lower() not in (*JOB_COLUMNS, "ranks"):
        return column
    name = f"recorded_{column.lower()}"
    if name in table:
        raise InputError(f"{table.source}: results use the name {column!r}; rename that column")
    table.report.notes.append(f"the column {column} is kept as {name}")
    return name


def _further(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers if every filled cell is one, else text."""
    if cells.dtype != object:
        return cells
    texts = cells.astype("string").mask(cells.astype(str) == "")
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    numbers: pd.Series[Any] = pd.to_numeric(texts, errors="coerce")
    is_code = texts.str.match(r"0\d|\d{17}").any()
    return texts if is_code or numbers.isna().sum() > texts.isna().sum() else numbers
