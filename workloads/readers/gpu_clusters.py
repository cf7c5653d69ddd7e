"""Reads the job tables of Microsoft's Philly and SenseTime's Helios. Their virtual clusters become queues."""

import re
from datetime import datetime
from typing import Any

from sim.base.errors import InputError
from workloads.readers.input_file import InputFile
from workloads.readers.json_values import entry, parse_json
from workloads.readers.parsed_file import ParsedFile, Rows
from workloads.tabular.delimited import parse_delimited
from workloads.tabular.headings import Schema
from workloads.tabular.table import MAX_ROWS, Table

_HELIOS = {
    "job_id": "job_id",
    "user": "user",
    "vc": "queue",
    "gpu_num": "gpus",
    "cpu_num": "cores",
    "state": "recorded_state",
    "submit_time": "submit",
    "start_time": "recorded_start",
    "duration": "runtime",
}
"""Its own `queue` is the recorded wait. That, `end_time` and `node_num` tell the future, and are left out."""
_PHILLY = {"timestamp": "submit", "duration": "runtime", "num_gpus": "gpus", "cluster": "queue"}
_NOT_ENDED = ("running", "suspended", "pending")


def _has_headings(file: InputFile, *names: str) -> bool:
    lines = (re.sub(r"[_ ]", "", line.lower()) for line in file.opening.splitlines()[:20])
    return any(set(names) <= set(re.findall(r"\w+", line)) for line in lines)


def is_helios(file: InputFile) -> bool:
    """Return whether the file has the headings of `cluster_log.csv`."""
    return _has_headings(file, "vc", "gpunum", "cpunum", "submittime", "duration")


def is_philly(file: InputFile) -> bool:
    """Return whether the file is `cluster_job_log`, or has the headings of the flat table."""
    if file.opening.lstrip().startswith("["):
        return '"submitted_time"' in file.opening and '"attempts"' in file.opening
    return _has_headings(file, "timestamp", "duration", "numgpus")


def _read_table(file: InputFile, what: str, ours: dict[str, str], required: tuple[str, ...]) -> Table:
    """Return the table with just these columns, under our names."""
    table = parse_delimited(
        file.text, file.source, Schema(what, dict.fromkeys(ours, ""), required, passes_columns_on=True)
    )
    unused = [str(name) for name in table.cells.columns if name not in ours]
    if unused:
        table.report.notes.append(f"these columns are left out: {', '.join(unused)[:200]}")
    table.cells = table.cells.drop(columns=unused).rename(columns=ours)
    table.units = {ours[name]: unit for name, unit in table.units.items() if name in ours}
    return table


def parse_helios(file: InputFile) -> ParsedFile:
    """Return the jobs that have ended, with and without GPUs."""
    table = _read_table(file, "Helios table", _HELIOS, ("submit_time", "gpu_num", "cpu_num", "duration"))
    if "recorded_state" in table:
        table.cells["recorded_state"] = table.texts("recorded_state").str.lower()
        table.skip(table.cells["recorded_state"].isin(_NOT_ENDED).to_numpy(), "it had not ended", is_fault=False)
    return ParsedFile(table)


def parse_philly(file: InputFile) -> ParsedFile:
    """Return the jobs that ran and ended. Each has a core for each GPU, since the trace tells no cores."""
    if not file.opening.lstrip().startswith(("[", "{")):
        table = _read_table(file, "Philly table", _PHILLY, ("timestamp", "num_gpus", "duration"))
        table.cells["cores"] = table.cells["gpus"]
        return ParsedFile(table)
    jobs, warnings = parse_json(file.text, file.source)
    if not isinstance(jobs, list) or not 0 < len(jobs) <= MAX_ROWS:
        raise InputError(f"{file.source}: it is no list of 1 to {MAX_ROWS:,} jobs; give Philly's cluster_job_log")
    rows = Rows(file.source, "job")
    for number, job in enumerate(jobs, 1):
        _add_job(rows, number, job, f"{file.source}, job {number}")
    return ParsedFile(rows.table(("job_id", "submit", "runtime", "cores")), warnings=warnings)


def _add_job(rows: Rows, number: int, job: Any, where: str) -> None:
    job_id, attempts = entry(job, "jobid", str | int, where), entry(job, "attempts", list, where)
    times = [(_date(attempt, "start_time", where), _date(attempt, "end_time", where)) for attempt in attempts]
    if not times or times[-1][1] is None:
        rows.skip(number, "it had not ended" if times else "it never started", is_fault=False)
        return
    lengths = [(end - start).total_seconds() for start, end in times if start and end]
    if not lengths or min(lengths) < 0:
        rows.skip(
            number, "no attempt has a start" if not lengths else "an attempt ends before it starts", is_fault=True
        )
        return
    if len(lengths) < len(times):
        rows.change(number, "an attempt that lacks a time is left out of the run time")
    gpus = sum(len(entry(host, "gpus", list, where)) for host in entry(attempts[0], "detail", list, where, []))
    names = {ours: entry(job, key, str | int, where, None) for ours, key in (("user", "user"), ("queue", "vc"))}
    submit, start = _date(job, "submitted_time", where), next(start for start, _ in times if start)
    cells = {"job_id": job_id, "submit": submit and str(submit), "runtime": sum(lengths), "cores": gpus, "gpus": gpus}
    state = entry(job, "status", str, where, "").strip().lower() or None
    rows.keep(number, cells | names | {"recorded_start": str(start), "recorded_state": state})


def _date(parent: Any, key: str, where: str) -> datetime | None:
    text = entry(parent, key, str, where, "").strip()
    if text.lower() in ("", "none"):
        return None
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        date = None
    if date is None or date.tzinfo:
        raise InputError(f"{where}, {key}: {text[:80]!r} is no date; write such as 2017-10-07 01:12:09")
    return date
