"""Slurm's accounting, as `sacct -P` prints it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.units import parse_size
from workloads.readers.parsed_file import ParsedFile, Rows
from workloads.readers.sacct_rows import COMMAND, JOB_ID, find_header, records
from workloads.tabular.table import MAX_ROWS, Table

_NEEDED = {
    "JobID": [{"jobid"}, {"jobidraw"}],
    "Submit": [{"submit"}],
    "Elapsed (or Start and End)": [{"elapsed"}, {"elapsedraw"}, {"start", "end"}],
    "NCPUS": [{"ncpus"}, {"alloccpus"}, {"alloctres"}],
}
_AS_GIVEN = {"user": "user", "group": "group", "partition": "queue", "account": "account", "qos": "qos"}
_NO_TIME = ("", "unknown", "none")
_NOT_ENDED = ("running", "suspended", "resizing", "completing")
_MOMENTS = ("submit", "not_before", "recorded_start", "recorded_end")


def has_all_columns(text: str) -> bool:
    header = find_header(text[:1_000_000].split("\n"))
    return header is not None and "state" in header[2] and not _missing(header[2])


def _missing(columns: Sequence[str]) -> list[str]:
    return [name for name, choices in _NEEDED.items() if not any(choice <= set(columns) for choice in choices)]


def parse_sacct(text: str, source: str, names: Sequence[str] | None) -> ParsedFile:
    rows = Rows(source)
    columns, found = records(text, names, rows)
    if missing := _missing(columns):
        raise InputError(f"{source}: it cannot be replayed without {', '.join(missing)}; export with: {COMMAND}")
    for line, record in found:
        _add_record(rows, line, record)
    table = rows.table(["job_id", "submit", "runtime", "cores"])
    return ParsedFile(table, origin=_times_to_seconds(table))


def _add_record(rows: Rows, line: int, record: dict[str, str]) -> None:
    text = record.get("jobid") or record.get("jobidraw", "")
    state = record.get("state", "").partition(" ")[0].rstrip("+").lower()
    if not (job_id := JOB_ID.fullmatch(text)):
        rows.skip(line, "its JobID is none", is_fault=True)
    elif job_id[4]:
        rows.skip(line, "a step of a job", is_fault=False)
    elif (
        state == "pending" or record.get("start", "?").lower() in _NO_TIME or record.get("nodelist") == "None assigned"
    ):
        rows.skip(line, "it never started", is_fault=False)
    elif state in _NOT_ENDED or record.get("end", "?").lower() in _NO_TIME:
        rows.skip(line, "it had not ended", is_fault=False)
    else:
        try:
            job = _job(record) | {"recorded_state": state or None}
            listed = list(_tasks(job_id, MAX_ROWS - len(rows.kept))) if job_id[3] else [text]
        except (ValueError, OverflowError) as error:
            raise InputError(f"{rows.source}, line {line}: {error}") from None
        ids = [name for each in listed if (name := rows.unique_id(each, record["submit"]))]
        for name in ids:
            rows.keep(line, {"job_id": name} | job)
        if not ids:
            rows.skip(line, "a repeat of an earlier row's JobID and Submit", is_fault=True)
        elif len(ids) < len(listed):
            rows.change(line, "tasks that an earlier row has were left out")
        if ids and record.get("timelimit") == "INVALID":
            rows.change(line, "an INVALID limit read as no limit")


def _tasks(job_id: re.Match[str], most: int) -> Iterator[str]:
    for part in job_id[3].split(","):
        if not (span := re.fullmatch(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", part)):
            raise ValueError(f"JobID: {job_id[0][:80]!r} is not a list of tasks; export with --array")
        tasks = range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1))
        if (most := most - len(tasks)) < 0:
            raise ValueError(f"JobID: over the limit of {MAX_ROWS:,} jobs; export a shorter time")
        yield from (f"{job_id[1]}_{task}" for task in tasks)


def _job(record: dict[str, str]) -> dict[str, Any]:
    tres = dict(pair.partition("=")[::2] for pair in record.get("alloctres", "").split(","))
    cores = _count("NCPUS", record.get("ncpus") or record.get("alloccpus") or tres.get("cpu", "0"))
    limit = record.get("timelimit") or record.get("timelimitraw", "")
    if "timelimit" not in record and limit.isdecimal():
        limit = f"{limit}m"
    gpus = [count for name, count in tres.items() if name.startswith("gres/gpu:")]
    return {
        "submit": record["submit"],
        "runtime": _with_hours(record.get("elapsed") or record.get("elapsedraw", "")),
        "cores": cores,
        "walltime": _with_hours(limit),
        "memory": _memory(record, tres, cores),
        "gpus": sum(_count("AllocTRES", each) for each in ([tres["gres/gpu"]] if "gres/gpu" in tres else gpus)) or None,
        **{ours: record.get(theirs) or None for theirs, ours in _AS_GIVEN.items()},
        "not_before": record.get("eligible"),
        "recorded_start": record.get("start"),
        "recorded_end": record.get("end"),
    }


def _with_hours(duration: str) -> str | None:
    """sacct leaves the hours out of a short time."""
    return None if duration in ("", "INVALID") else f"0:{duration}" if duration.count(":") == 1 else duration


def _count(field: str, text: str) -> float:
    """Without --noconvert, 1536 is printed as 1.50K."""
    try:
        return parse_size(text)
    except ValueError:
        raise ValueError(f"{field}: {text[:80]!r} is not a number; correct it") from None


def _memory(record: dict[str, str], tres: dict[str, str], cores: float) -> float | None:
    text = tres.get("mem") or record.get("reqmem", "")
    if not (asked := re.fullmatch(r"([\d.]+)([KMGTP]?)([cn]?)", text, re.IGNORECASE)):
        return None
    nodes = _count("NNodes", record.get("nnodes") or record.get("allocnodes") or "1")
    return _count("ReqMem", asked[1] + (asked[2] or "M")) * {"c": cores, "n": nodes, "": 1}[asked[3].lower()] or None


def _times_to_seconds(table: Table) -> pd.Timestamp | None:
    """Seconds from the first submission, whose date is returned. Unix times stay as they are."""
    submits = table.dates("submit") if len(table) else None
    origin = pd.Timestamp(0, tz="UTC") if submits is None else submits.min()
    if submits is None:
        table.zones["submit"] = "UTC"
    for column in (name for name in _MOMENTS if name in table):
        dates = submits if column == "submit" else table.dates(column, None if submits is None else origin)
        if dates is None:
            remedy = "is no date or Unix time; a spreadsheet may have changed it, so export it again"
            table.refuse((table.numbers(column) > 0) & (table.numbers(column) < 1e6), column, remedy)
            unix_times = table.numbers(column)
            table.cells[column] = np.where(unix_times > 0, unix_times - origin.timestamp(), unix_times)
        else:
            table.cells[column] = (dates - origin).dt.total_seconds()
        if (dates is None) != (submits is None) and (table.cells[column] > 0).any():
            table.report.warn(f"submit and {column} mix dates with Unix times, so the dates are taken as UTC")
    cells = table.cells
    if "recorded_start" in cells and "recorded_end" in cells and cells["runtime"].isna().all():
        cells["runtime"] = cells["recorded_end"] - cells["recorded_start"]
    if "not_before" in cells:
        cells["not_before"] = np.where(cells["not_before"] > cells["submit"], cells["not_before"], np.nan)
    return origin
