"""Reads Slurm's accounting, as `sacct -P` prints it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.units import parse_size
from workloads.readers.input_file import InputFile
from workloads.readers.parsed_file import ParsedFile, Rows
from workloads.readers.sacct_rows import COMMAND, JOB_ID, find_header, records
from workloads.tabular.table import MAX_ROWS, Floats, Table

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


def is_sacct(file: InputFile) -> bool:
    """Return whether the file opens with sacct's header, or has its dates between bars."""
    header = find_header(file.opening.split("\n"))
    if header and header.separator == "|":
        return True
    return re.search(r"\|\d{4}-\d\d-\d\dT[\d:]{8}\|", file.opening) is not None


def has_all_columns(text: str) -> bool:
    """Return whether the text has sacct's header, with State and every field that a replay needs."""
    header = find_header(text[:1_000_000].split("\n"))
    return header is not None and "state" in header.names and not _missing(header.names)


def _missing(columns: Sequence[str]) -> list[str]:
    return [name for name, choices in _NEEDED.items() if not any(choice <= set(columns) for choice in choices)]


def parse_sacct(file: InputFile) -> ParsedFile:
    """Return the jobs that ran and ended, with a row for each task of an array."""
    rows = Rows(file.source)
    columns, found = records(file.text, list(file.columns or ()), rows)
    missing = _missing(columns)
    if missing:
        raise InputError(f"{file.source}: it cannot be replayed without {', '.join(missing)}; export with: {COMMAND}")
    for line, record in found:
        _add_record(rows, line, record)
    table = rows.table(["job_id", "submit", "runtime", "cores"])
    origin = _times_to_seconds(table)
    _derive_columns(table.cells)
    return ParsedFile(table, origin=origin)


def _add_record(rows: Rows, line: int, record: dict[str, str]) -> None:
    """Keep the record's jobs, or report why it has none to replay."""
    job_id = JOB_ID.fullmatch(record.get("jobid") or record.get("jobidraw", ""))
    state = record.get("state", "").partition(" ")[0].rstrip("+").lower()
    if not job_id:
        rows.skip(line, "its JobID is none", is_fault=True)
    elif job_id["step"]:
        rows.skip(line, "a step of a job", is_fault=False)
    elif _never_started(record, state):
        rows.skip(line, "it never started", is_fault=False)
    elif state in _NOT_ENDED or record.get("end", "?").lower() in _NO_TIME:
        rows.skip(line, "it had not ended", is_fault=False)
    else:
        _keep_jobs(rows, line, record, job_id, state)


def _never_started(record: dict[str, str], state: str) -> bool:
    has_no_start = record.get("start", "?").lower() in _NO_TIME
    return state == "pending" or has_no_start or record.get("nodelist") == "None assigned"


def _keep_jobs(rows: Rows, line: int, record: dict[str, str], job_id: re.Match[str], state: str) -> None:
    """Keep a row for the job, or for each task that its id lists, unless an earlier record gave it."""
    try:
        job = _job(record) | {"recorded_state": state or None}
        listed = list(_tasks(job_id, MAX_ROWS - len(rows.kept))) if job_id["tasks"] else [job_id[0]]
    except (ValueError, OverflowError) as error:
        raise InputError(f"{rows.source}, line {line}: {error}") from None
    kept = 0
    for name in listed:
        unique = rows.unique_id(name, record["submit"])
        if unique:
            rows.keep(line, {"job_id": unique} | job)
            kept += 1
    if not kept:
        rows.skip(line, "a repeat of an earlier row's JobID and Submit", is_fault=True)
        return
    if kept < len(listed):
        rows.change(line, "tasks that an earlier row has were left out")
    if record.get("timelimit") == "INVALID":
        rows.change(line, "an INVALID limit read as no limit")


def _tasks(job_id: re.Match[str], most: int) -> Iterator[str]:
    """Yield the id of each task in an id such as `8_[1-9:2,12]`, and refuse more than `most`."""
    for part in job_id["tasks"].split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", part)
        if not span:
            raise ValueError(f"JobID: {job_id[0][:80]!r} is not a list of tasks; export with --array")
        first, last, step = span.groups()
        tasks = range(int(first), int(last or first) + 1, int(step or 1))
        most -= len(tasks)
        if most < 0:
            raise ValueError(f"JobID: over the limit of {MAX_ROWS:,} jobs; export a shorter time")
        yield from (f"{job_id['job']}_{task}" for task in tasks)


def _job(record: dict[str, str]) -> dict[str, Any]:
    tres = dict(pair.partition("=")[::2] for pair in record.get("alloctres", "").split(","))
    cores = _count("NCPUS", record.get("ncpus") or record.get("alloccpus") or tres.get("cpu", "0"))
    return {
        "submit": record["submit"],
        "runtime": _with_hours(record.get("elapsed") or record.get("elapsedraw", "")),
        "cores": cores,
        "walltime": _walltime(record),
        "memory": _memory(record, tres, cores),
        "gpus": _gpus(tres) or None,
        **{ours: record.get(theirs) or None for theirs, ours in _AS_GIVEN.items()},
        "not_before": record.get("eligible"),
        "recorded_start": record.get("start"),
        "recorded_end": record.get("end"),
    }


def _walltime(record: dict[str, str]) -> str | None:
    """Return the limit as a duration's text. TimelimitRaw is in minutes."""
    limit = record.get("timelimit") or record.get("timelimitraw", "")
    if "timelimit" not in record and limit.isdecimal():
        return f"{limit}m"
    return _with_hours(limit)


def _gpus(tres: dict[str, str]) -> float:
    """Return the total of GPUs if the record has one, and otherwise the sum over their types."""
    if "gres/gpu" in tres:
        return _count("AllocTRES", tres["gres/gpu"])
    return sum(_count("AllocTRES", count) for name, count in tres.items() if name.startswith("gres/gpu:"))


def _with_hours(duration: str) -> str | None:
    """Return the duration with its hours, which sacct leaves out of a short time, or None if there is none."""
    if duration in ("", "INVALID"):
        return None
    return f"0:{duration}" if duration.count(":") == 1 else duration


def _count(field: str, text: str) -> float:
    """Return the number in a field. Without --noconvert, sacct prints 1536 as 1.50K."""
    try:
        return parse_size(text)
    except ValueError:
        raise ValueError(f"{field}: {text[:80]!r} is not a number; correct it") from None


def _memory(record: dict[str, str], tres: dict[str, str], cores: float) -> float | None:
    """Return the whole job's bytes. A size that ends in c is per core, and one that ends in n is per node."""
    text = tres.get("mem") or record.get("reqmem", "")
    asked = re.fullmatch(r"([\d.]+)([KMGTP]?)([cn]?)", text, re.IGNORECASE)
    if not asked:
        return None
    amount, unit, per = asked.groups()
    nodes = _count("NNodes", record.get("nnodes") or record.get("allocnodes") or "1")
    size = _count("ReqMem", amount + (unit or "M"))
    factor = {"c": cores, "n": nodes, "": 1}[per.lower()]
    return size * factor or None


def _times_to_seconds(table: Table) -> pd.Timestamp:
    """Turn dates into seconds from the first submission, and return its date. Unix times count from 1970."""
    submits = table.dates("submit") if len(table) else None
    if submits is None:
        origin, near = pd.Timestamp(0, tz="UTC"), None
        table.zones["submit"] = "UTC"
    else:
        origin = near = submits.min()
    for column in _MOMENTS:
        if column not in table:
            continue
        dates = submits if column == "submit" else table.dates(column, near)
        if dates is None:
            table.cells[column] = _from_unix_times(table, column, origin)
        else:
            table.cells[column] = (dates - origin).dt.total_seconds()
        is_mixed = (dates is None) != (submits is None)
        if is_mixed and (table.cells[column] > 0).any():
            table.report.warn(f"submit and {column} mix dates with Unix times, so the dates are taken as UTC")
    return origin


def _from_unix_times(table: Table, column: str, origin: pd.Timestamp) -> Floats:
    unix_times = table.numbers(column)
    remedy = "is no date or Unix time; a spreadsheet may have changed it, so export it again"
    table.refuse((unix_times > 0) & (unix_times < 1e6), column, remedy)
    return np.where(unix_times > 0, unix_times - origin.timestamp(), unix_times)


def _derive_columns(cells: pd.DataFrame) -> None:
    """Take run times from Start and End if there is no Elapsed, and keep `not_before` only where it is after submit."""
    if "recorded_start" in cells and "recorded_end" in cells and cells["runtime"].isna().all():
        cells["runtime"] = cells["recorded_end"] - cells["recorded_start"]
    if "not_before" in cells:
        cells["not_before"] = np.where(cells["not_before"] > cells["submit"], cells["not_before"], np.nan)
