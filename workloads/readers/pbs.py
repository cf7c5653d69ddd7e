"""The accounting logs of Torque, PBS Pro and OpenPBS."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sim.base.errors import InputError
from sim.base.units import parse_size
from workloads.readers.parsed_file import ParsedFile, Rows

RECORD = re.compile(r"^\s*\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d;(\w);([^;]*);(.*)", re.MULTILINE)

_PAIR = re.compile(r"""(?<!\S)([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_SLOTS = re.compile(r"/([\d,-]+)(?:\*(\d+))?$")


def parse_pbs(texts: Iterable[str], source: str) -> ParsedFile:
    """Each job is its E record. Lines are numbered on through the files."""
    rows, ended = Rows(source), []
    lines = (line for text in texts for line in text.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if not (record := RECORD.match(line)):
            rows.skip(number, "not an accounting record", is_fault=True)
        elif record[1] != "E":
            rows.skip(number, "a record of something other than a job's end", is_fault=False)
        elif "[]" in record[2].partition(".")[0]:
            rows.skip(number, "the parent of an array", is_fault=False)
        else:
            try:
                job = _job({key: value.strip("\"'") for key, value in _PAIR.findall(record[3])})
            except (ValueError, OverflowError) as error:
                raise InputError(f"{source}, line {number}: {error}") from None
            ended.append((job["submit"] or 0, record[2].strip(), number, job))
    # By submission, so that the order of the files changes nothing.
    for submit, name, number, job in sorted(ended, key=lambda each: each[:3]):
        if job_id := rows.unique_id(name, submit):
            rows.keep(number, {"job_id": job_id} | job)
        else:
            rows.skip(number, "a repeat of an earlier end of the job", is_fault=True)
    table = rows.table(["job_id", "submit", "runtime", "cores"])
    table.zones["submit"] = "UTC"
    return ParsedFile(table, origin=pd.Timestamp(0, tz="UTC"))


def _job(pairs: dict[str, str]) -> dict[str, Any]:
    created, queued, eligible, start, end = (_whole(pairs, key) for key in ("ctime", "qtime", "etime", "start", "end"))
    submit, status = created or queued, pairs.get("Exit_status")
    memory, limit = pairs.get("Resource_List.mem"), pairs.get("Resource_List.walltime")
    return {
        "submit": submit,
        "runtime": end - start if start and end else None,
        "cores": _cores(pairs),
        "walltime": f"0:{limit}" if limit and limit.count(":") == 1 else limit,
        "memory": memory and parse_size(memory.removesuffix("w")) * (8 if memory.endswith("w") else 1),
        "gpus": _whole(pairs, "Resource_List.ngpus"),
        **{name: pairs.get(name) for name in ("user", "group", "queue", "account")},
        "not_before": eligible if submit and eligible and eligible > submit else None,
        "recorded_start": start,
        "recorded_end": end,
        "recorded_state": status and ("completed" if status == "0" else "failed"),
        "recorded_exit_status": status,
    }


def _whole(pairs: dict[str, str], key: str) -> int | None:
    """PBS writes 0 for a time that it does not know."""
    if not re.fullmatch(r"[0-9]{0,15}", text := pairs.get(key, "")):
        raise ValueError(f"{key}: {text[:80]!r} is not a whole number; correct it")
    return int(text or 0) or None


def _cores(pairs: dict[str, str]) -> float | None:
    """What was allocated, and only failing that the request, whose ncpus can say 1 for a job on four."""
    if cores := sum(map(float, re.findall(r"\bncpus=([0-9]+)", pairs.get("exec_vnode", "")))):
        return cores
    for host in pairs.get("exec_host", "").split("+"):
        if slots := _SLOTS.search(host):
            spans = re.findall(r"(\d+)(?:-(\d+))?", slots[1])
            cores += float(slots[2]) if slots[2] else sum(float(high or low) - float(low) + 1 for low, high in spans)
    if cores or not (asked := pairs.get("Resource_List.nodes")):
        return cores or _whole(pairs, "Resource_List.ncpus")
    parts = ((part.partition(":")[0], re.search(r":ppn=([0-9]+)", part)) for part in asked.split("+"))
    return sum((float(count) if count.isdecimal() else 1) * (float(ppn[1]) if ppn else 1) for count, ppn in parts)
