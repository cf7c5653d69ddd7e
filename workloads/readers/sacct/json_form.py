"""Turns the jobs of `sacct --json`, or of slurmrestd, into the records that the text form would give.

The shape of a value differs between versions of Slurm, so each is read by its own shape.
"""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sim.base.errors import InputError
from workloads.readers.input_file import InputFile
from workloads.readers.json_values import reading_json
from workloads.readers.sacct.fields import COMMAND, as_cells, packed
from workloads.tabular.report import ReportBuilder, place_of
from workloads.tabular.table import Table

_OPENING = re.compile(r'\s*(\{\s*"|\[\s*\{)')
_OF_SLURM = re.compile(r'"(submission|allocation_nodes|job_state)"\s*:|"[Ss]lurm"\s*:\s*\{')
_OF_OTHERS = re.compile(r'"(profiles|subtime|nb_res|workflow)"\s*:')
_NEXT_VALUE = re.compile(r"\S")
_NO_VALUE = 2**32 - 2
"""Older versions write this, or one more, for a time or a limit that is not set."""
_NAMES = {
    "Cluster": "cluster",
    "User": "user",
    "Group": "group",
    "Account": "account",
    "Partition": "partition",
    "QOS": "qos",
    "NodeList": "nodes",
    "Constraints": "constraints",
    "Licenses": "licenses",
}
_TIMES = {
    "Submit": "submission",
    "Eligible": "eligible",
    "Start": "start",
    "End": "end",
    "ElapsedRaw": "elapsed",
    "Suspended": "suspended",
    "TimelimitRaw": "limit",
}
_FIELDS = ("JobID", *_NAMES, *_TIMES, "Reservation", "State", "AllocTRES", "ReqTRES", "NNodes")


def opens_as_json(text: str) -> bool:
    """Return whether the text begins like a JSON object, or a list of them."""
    return _OPENING.match(text) is not None


def is_json_of_slurm(opening: str) -> bool:
    """Return whether the start of a text is JSON with keys that only Slurm writes."""
    return opens_as_json(opening) and bool(_OF_SLURM.search(opening)) and not _OF_OTHERS.search(opening)


def records_of_json(file: InputFile) -> Table:
    """Return a record for each job. Jobs are numbered on through the files of a folder."""
    columns: list[list[str]] = [[] for _ in _FIELDS]
    report = ReportBuilder(0, unit="job")
    if file.columns:
        report.warn("columns has no effect, as JSON names its own fields")
    for at, text in enumerate(file.texts):
        source = str(file.path / file.names[at]) if file.names else file.source
        if file.names:
            report.files += ((report.read + 1, file.names[at]),)
        for job in _jobs(text, source, report):
            report.read += 1
            try:
                record = _record(job)
            except ValueError as error:
                raise InputError(f"{file.source}, {place_of(report.read, report.files, 'job')}: {error}") from None
            for column, value in zip(columns, record, strict=True):
                column.append(value)
    cells = {
        name: as_cells(pa.chunked_array([packed(name, column)])) for name, column in zip(_FIELDS, columns, strict=True)
    }
    return Table(pd.DataFrame(cells), np.arange(1, report.read + 1), file.source, report, "job")


def _jobs(text: str, source: str, report: ReportBuilder) -> Iterator[Any]:
    """Yield the jobs of one export or of several in a row. A list of jobs, or one job a line, is read too."""
    decoder, end = json.JSONDecoder(), 0
    while found := _NEXT_VALUE.search(text, end):
        with reading_json(source):
            content, end = decoder.raw_decode(text, found.start())
        if isinstance(content, dict) and "job_id" in content:
            content = [content]
        elif isinstance(content, dict):
            if content.get("errors"):
                report.warn(f"Slurm reported errors, so jobs may be missing: {json.dumps(content['errors'])[:200]}")
            content = content.get("jobs")
        if not isinstance(content, list):
            raise InputError(f"{source}: it has no list of jobs; export with: {COMMAND}")
        yield from content


def _record(job: Any) -> list[str]:
    """Return the values of `_FIELDS`."""
    if not isinstance(job, dict):
        raise ValueError(f"{reprlib.repr(job)} is not a job; correct the file")
    times, resources = _part(job, "time"), _part(job, "tres")
    if "submission" not in times:
        cause = "this is from squeue or scontrol" if "submit_time" in job else "time.submission is missing"
        raise ValueError(f"{cause}; export with: {COMMAND}")
    return [
        _job_id(job),
        *[_text(job, key) for key in _NAMES.values()],
        *[_time(times, key) for key in _TIMES.values()],
        _text(_part(job, "reservation"), "name"),
        _state(_part(job, "state").get("current")),
        _resources(resources, "allocated"),
        _resources(resources, "requested"),
        str(_number(job, "allocation_nodes") or ""),
    ]


def _wrong(key: str, value: Any, kind: str) -> ValueError:
    return ValueError(f"{key} is {reprlib.repr(value)}, which is not {kind}; correct the file")


def _part(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key) or {}
    if not isinstance(value, dict):
        raise _wrong(key, value, "an object")
    return value


def _text(parent: dict[str, Any], key: str) -> str:
    """Return a name. For none, Slurm writes null, empty text or 0."""
    value = parent.get(key) or ""
    if not isinstance(value, str | int):
        raise _wrong(key, value, "a name")
    return _printable(str(value))


def _printable(text: str) -> str:
    """Replace half of a surrogate pair, which JSON allows and UTF-8 does not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _number(parent: dict[str, Any], key: str) -> int | None:
    """Return a plain or wrapped whole number, or None if it is not set or is infinite."""
    value = parent.get(key)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) and not value.get("infinite") else None
    if value is None or type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise _wrong(key, value, "a whole number")


def _time(times: dict[str, Any], key: str) -> str:
    value = _number(times, key)
    return "" if value is None or value in (_NO_VALUE, _NO_VALUE + 1) else str(value)


def _job_id(job: dict[str, Any]) -> str:
    array, heterogeneous = _part(job, "array"), _part(job, "het")
    if array_id := _number(array, "job_id"):
        task = _number(array, "task_id")
        if task is not None and task != _NO_VALUE:
            return f"{array_id}_{task}"
        if tasks := _text(array, "task"):
            return f"{array_id}_[{tasks}]"
    if leader := _number(heterogeneous, "job_id"):
        return f"{leader}+{_number(heterogeneous, 'job_offset') or 0}"
    return str(_number(job, "job_id") or "")


def _state(current: Any) -> str:
    """Return the state as the text form gives it. In a list, the flags of an earlier attempt follow the state."""
    words = current if isinstance(current, list) else [current or ""]
    if not all(isinstance(word, str) for word in words):
        raise _wrong("state.current", current, "a state")
    flags = [word for word in words if word in ("RESIZING", "REQUEUED", "REVOKED")]
    return _printable([*flags, *words, ""][0])


def _resources(tres: dict[str, Any], key: str) -> str:
    """Return a list of TRES as text such as `cpu=4,mem=512M,gres/gpu=1`."""
    entries = tres.get(key) or []
    if not isinstance(entries, list):
        raise _wrong(f"tres.{key}", entries, "a list")
    pairs = []
    for entry in entries:
        if not isinstance(entry, dict):
            raise _wrong(f"an entry of tres.{key}", entry, "an object")
        kind = entry.get("type")
        if kind in ("cpu", "mem", "node", "gres"):
            count = _number(entry, "count")
            name = f"gres/{_text(entry, 'name')}" if kind == "gres" else kind
            if count is not None and count >= 0:
                pairs.append(f"{name}={count}M" if kind == "mem" else f"{name}={count}")
    return ",".join(pairs)
