"""Reads the accounting logs of Torque, PBS Pro and OpenPBS."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from sim.base.errors import InputError
from sim.base.units import parse_size
from workloads.readers.input_file import InputFile
from workloads.readers.parsed_file import ParsedFile, Rows

_RECORD = re.compile(r"^\s*\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d;(\w);([^;]*);(.*)", re.MULTILINE)
_PAIR = re.compile(r"""(?<!\S)([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_SLOTS = re.compile(r"/([\d,-]+)(?:\*(\d+))?$")


def is_pbs(file: InputFile) -> bool:
    """Return whether the file has an accounting record near its start."""
    return _RECORD.search(file.opening) is not None


def parse_pbs(file: InputFile) -> ParsedFile:
    """Return a job for each E record. Lines are numbered on through the files of a folder."""
    rows = Rows(file.source)
    ended = []
    for number, name, message in _end_records(file.texts, rows):
        pairs = {key: value.strip("\"'") for key, value in _PAIR.findall(message)}
        try:
            job = _job(pairs)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{file.source}, line {number}: {error}") from None
        ended.append((job["submit"] or 0, name, number, job))
    # By submission, so that the order of the files changes nothing.
    for submit, name, number, job in sorted(ended, key=lambda each: each[:3]):
        job_id = rows.unique_id(name, submit)
        if job_id:
            rows.keep(number, {"job_id": job_id} | job)
        else:
            rows.skip(number, "a repeat of an earlier end of the job", is_fault=True)
    table = rows.table(["job_id", "submit", "runtime", "cores"])
    table.zones["submit"] = "UTC"
    return ParsedFile(table, origin=pd.Timestamp(0, tz="UTC"))


def _end_records(texts: Iterable[str], rows: Rows) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, the job's name and the message of each job's end, and report the other lines."""
    lines = (line for text in texts for line in text.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = _RECORD.match(line)
        if not record:
            rows.skip(number, "not an accounting record", is_fault=True)
            continue
        kind, name, message = record.groups()
        if kind != "E":
            rows.skip(number, "a record of something other than a job's end", is_fault=False)
        elif "[]" in name.partition(".")[0]:
            rows.skip(number, "the parent of an array", is_fault=False)
        else:
            yield number, name.strip(), message


def _job(pairs: dict[str, str]) -> dict[str, Any]:
    created, queued, eligible, start, end = (_whole(pairs, key) for key in ("ctime", "qtime", "etime", "start", "end"))
    submit = created or queued
    was_held = submit and eligible and eligible > submit
    status = pairs.get("Exit_status")
    return {
        "submit": submit,
        "runtime": end - start if start and end else None,
        "cores": _cores(pairs),
        "walltime": _walltime(pairs.get("Resource_List.walltime")),
        "memory": _memory(pairs.get("Resource_List.mem")),
        "gpus": _whole(pairs, "Resource_List.ngpus"),
        **{name: pairs.get(name) for name in ("user", "group", "queue", "account")},
        "not_before": eligible if was_held else None,
        "recorded_start": start,
        "recorded_end": end,
        "recorded_state": _state(status),
        "recorded_exit_status": status,
    }


def _walltime(limit: str | None) -> str | None:
    """Return the limit with its hours, since PBS means minutes and seconds by 10:30."""
    if limit and limit.count(":") == 1:
        return f"0:{limit}"
    return limit


def _memory(text: str | None) -> float | str | None:
    """Return the bytes, or the text if it is empty. A size that ends in w counts words of 8 bytes."""
    if not text:
        return text
    if text.endswith("w"):
        return parse_size(text.removesuffix("w")) * 8
    return parse_size(text)


def _state(exit_status: str | None) -> str | None:
    if not exit_status:
        return exit_status
    return "completed" if exit_status == "0" else "failed"


def _whole(pairs: dict[str, str], key: str) -> int | None:
    """Return the value as an integer, or None if it is missing or 0, which PBS writes for an unknown time."""
    text = pairs.get(key, "")
    if not re.fullmatch(r"[0-9]{0,15}", text):
        raise ValueError(f"{key}: {text[:80]!r} is not a whole number; correct it")
    return int(text or 0) or None


def _cores(pairs: dict[str, str]) -> float | None:
    """Return the cores allocated, and only failing that the request, whose ncpus can say 1 for a job on four."""
    on_vnodes = sum(map(float, re.findall(r"\bncpus=([0-9]+)", pairs.get("exec_vnode", ""))))
    allocated = on_vnodes or _cores_on_hosts(pairs.get("exec_host", ""))
    if allocated:
        return allocated
    nodes = pairs.get("Resource_List.nodes")
    if nodes:
        return _cores_requested(nodes)
    return _whole(pairs, "Resource_List.ncpus")


def _cores_on_hosts(exec_host: str) -> float:
    """Count the slots in text such as `a/0-3+b/1` or `a/0*4`."""
    cores = 0.0
    for host in exec_host.split("+"):
        slots = _SLOTS.search(host)
        if not slots:
            continue
        listed, count = slots.groups()
        if count:
            cores += float(count)
        else:
            spans = re.findall(r"(\d+)(?:-(\d+))?", listed)
            cores += sum(float(high or low) - float(low) + 1 for low, high in spans)
    return cores


def _cores_requested(nodes: str) -> float:
    """Count the cores in a request such as `2:ppn=4+big`, where a name stands for one node."""
    cores: float = 0
    for part in nodes.split("+"):
        first = part.partition(":")[0]
        count = float(first) if first.isdecimal() else 1
        per_node = re.search(r":ppn=([0-9]+)", part)
        cores += count * float(per_node[1]) if per_node else count
    return cores
