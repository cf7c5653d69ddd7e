"""Checks a table of jobs. Every workload passes through here, whatever it came from."""

from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS
from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX
from workloads.schema import recorded
from workloads.schema.columns import JOBS, if_known, known_column
from workloads.schema.links import check_links, read_links
from workloads.tabular.clock import Clock
from workloads.tabular.headings import LONGEST_HEADING, Headings, normalized
from workloads.tabular.table import Floats, Table, is_counted_up

_SIZES = ("cores", "nodes", "sockets", "processes")
UNUSED_NODE_COUNT = "node_count is not used for jobs given in whole nodes or sockets; to share nodes, give only cores"


def check_jobs(table: Table) -> tuple[pd.DataFrame, pd.Timestamp | None]:
    """Return the usable rows in standard columns and types and, if `submit` held dates, the date of time 0."""
    if not any(column in table for column in _SIZES):
        raise InputError(f"{table.source}: no column for a job's size; add cores or nodes, or rename one to that")
    origin = _drop_unusable(table)
    clock = Clock(origin, table.zones.get("submit"), float(table.cells["submit"].max()))
    recorded.name_recorded(table, JOBS.columns)
    jobs = _standard_columns(table, clock)
    for column in table.cells.columns:
        if column not in jobs:
            jobs[column] = _extra_column(table, column, clock)
    _warn_of_headings(table)
    checked = pd.DataFrame(jobs)
    check_links(table, checked)
    return checked, origin


def _standard_columns(table: Table, clock: Clock) -> dict[str, Any]:
    """Read the columns of `JOBS` that the table has, in that schema's order."""
    jobs: dict[str, Any] = {"job_id": _ids(table), "submit": table.cells["submit"], "runtime": table.cells["runtime"]}
    for column in JOBS.columns:
        if column in jobs or column not in table:
            continue
        if column in ("after", "child_of"):
            jobs[column] = read_links(table, column, jobs["job_id"])
        elif column == "not_before":
            jobs[column] = _not_before(table, clock)
        else:
            jobs[column] = known_column(table, column)
    if "processes" in jobs:
        _one_node_per_process(jobs, len(table))
    if "node_count" in jobs:
        _check_node_counts(table, jobs)
    cores = table.numbers("cores") if "min_cores" in jobs or "max_cores" in jobs else None
    if cores is not None and ((table.numbers("min_cores") > cores) | (table.numbers("max_cores") < cores)).any():
        table.report.warn(
            "some jobs' cores lie outside their min_cores to max_cores, and count as the end of that range"
        )
    return jobs


def _extra_column(table: Table, column: str, clock: Clock) -> Any:
    """Read a column that is not in `JOBS`, as times if its prefix says so."""
    if column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX)):
        return if_known(table.durations(column), least=0)
    if column.startswith(recorded.PREFIX):
        times = recorded.recorded_times(table, column, clock)
        if times is not None:
            return times
    return _numbers_or_text(table.cells[column])


def _drop_unusable(table: Table) -> pd.Timestamp | None:
    """Skip the rows that lack a submit time, a run time or a size, and return the date of time 0, if any."""
    origin = None
    dates = table.dates("submit")
    if dates is not None:
        origin = dates.min()
        submit = (dates - origin).dt.total_seconds().to_numpy(dtype=float)
        table.refuse(submit > MAX_SECONDS, "submit", f"is centuries after the first date, {origin}; correct one")
    else:
        submit = table.moments("submit")
    runtime = table.durations("runtime")
    if table.keeps_open_jobs:
        lacks = np.isnan(if_known(runtime, least=0))
        table.cells[recorded.OPEN] = lacks | (table.cells.get(recorded.OPEN, False))
        runtime = np.where(lacks, 0.0, runtime)
    has_size = np.any([table.numbers(column) > 0 for column in _SIZES], axis=0)
    table.cells = table.cells.assign(submit=submit, runtime=runtime)
    causes = {
        "no submit time": np.isnan(if_known(submit, least=0)),
        "no run time": np.isnan(if_known(runtime, least=0)),
        "no size": ~has_size,
    }
    cause = np.select(list(causes.values()), list(range(len(causes))), -1)
    for number, name in enumerate(causes):
        table.skip(cause == number, name)
        cause = cause[cause != number]
    if not len(table):
        findings = "; ".join(table.report.build().findings()) or "there are no rows"
        raise InputError(f"{table.source}: no usable job ({findings}); each needs a submit time, run time and size")
    return origin


def _not_before(table: Table, clock: Clock) -> Floats:
    seconds = clock.read(table, "not_before")
    if clock.is_far(seconds).any():
        table.report.warn("not_before is years after the last submission; check that it is on the clock of submit")
    return seconds if "not_before" in table.zones else if_known(seconds, least=0)


def _one_node_per_process(jobs: dict[str, Any], rows: int) -> None:
    """Give a job that states nothing but its `processes` as many nodes."""
    nothing = pd.array([None] * rows, dtype="Int64")
    nodes = pd.Series(jobs.get("nodes", nothing))
    sized = nodes.notna() | pd.notna(jobs.get("cores", nothing)) | pd.notna(jobs.get("sockets", nothing))
    if not sized.all():
        jobs["nodes"] = nodes.where(sized, pd.Series(jobs["processes"]))


def _check_node_counts(table: Table, jobs: dict[str, Any]) -> None:
    """Lower each `node_count` to the job's cores, and warn of those that a job's whole nodes or sockets overrule."""
    counts, cores, nodes = (
        jobs[name].to_numpy(float, na_value=np.nan) if name in jobs else np.full(len(table), np.nan)
        for name in ("node_count", "cores", "nodes")
    )
    is_in_cores = ~np.isnan(cores) & np.isnan(nodes)
    if (~np.isnan(counts) & ~is_in_cores & (counts != nodes)).any():
        table.report.warn(UNUSED_NODE_COUNT)
    is_too_many = is_in_cores & (counts > cores)
    if is_too_many.any():
        table.report.add(table.lines[is_too_many], "changed", "node_count lowered to cores, as each node needs a core")
        jobs["node_count"] = pd.Series(jobs["node_count"]).mask(is_too_many, pd.Series(jobs["cores"]))


def _ids(table: Table) -> "pd.Series[Any]":
    if "job_id" not in table:
        table.report.notes.append("no job_id column, so jobs are numbered from 1")
        return pd.Series(np.arange(1, len(table) + 1))
    ids = table.cells["job_id"]
    if ids.dtype != np.int64:
        ids = table.texts("job_id")
        if ids.isna().any():
            raise table.error(int(ids.isna().argmax()), "job_id", "empty; give every job an id")
        if all(some.str.fullmatch(r"(?:0|[1-9][0-9]{0,17})(?:[.,]0)?").all() for some in (ids[:100], ids)):
            ids = ids.str.replace(r"[.,]0$", "", regex=True).astype("int64[pyarrow]").astype(np.int64)
    if not is_counted_up(ids):
        table.refuse(ids.duplicated().to_numpy(), "job_id", "is already used by an earlier row; make the ids unique")
    return ids


def _warn_of_headings(table: Table) -> None:
    """Tell of each extra column that looks like one of ours, since it was probably meant to count."""
    table.warn_of_unused_units()
    headings = Headings(JOBS)
    for column in table.cells.columns:
        if _is_read(table, column) or len(column) > LONGEST_HEADING:
            continue
        ours, is_same = _similar_column(column, headings)
        if not ours:
            continue
        if ours not in table:
            table.report.warn(f"the column {column!r} is not read as {ours}; if it should be, map it with columns")
        elif is_same and ours not in table.mapped:
            table.report.warn(f"the column {column!r} is not read as {ours}, since another column stands for that too")
        else:
            table.report.notes.append(f"the column {column!r} passes through, and {ours} comes from another")


def _is_read(table: Table, column: str) -> bool:
    """Return whether a run or a formula makes use of the column."""
    if column in JOBS.columns or column in table.used or column in ("recorded_start", "recorded_end"):
        return True
    return column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX))


def _similar_column(column: str, headings: Headings) -> tuple[str | None, bool]:
    """Return the column of ours that this one looks like, and whether its heading is an accepted name of that."""
    if normalized(column).startswith(("recordedstart", "starttime", "started")):
        return "recorded_start", False
    if column.startswith(recorded.PREFIX):
        return None, False
    same = headings.meant_by(column.removesuffix("_original"))
    if same:
        return same, True
    return headings.resembled_by(column), False


def _numbers_or_text(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the cells as numbers if every filled cell is one, and otherwise as text."""
    if cells.dtype != object:
        return cells
    texts = cells.astype("string").mask(cells.astype(str) == "")
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    numbers: pd.Series[Any] = pd.to_numeric(texts, errors="coerce")
    is_code = texts.str.match(r"0\d|\d{17}").any()
    return texts if is_code or numbers.isna().sum() > texts.isna().sum() else numbers
