"""Reads Batsim's JSON workloads, of versions 1 to 5."""

import json
from collections import Counter
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from workloads.readers.batsim_profiles import Profiles
from workloads.readers.json_values import entry
from workloads.readers.parsed_file import ParsedFile
from workloads.schema.columns import JOBS
from workloads.tabular.export import listed
from workloads.tabular.headings import Headings
from workloads.tabular.mapping import rename
from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import MAX_ROWS, Table

_NUMBER = int | float | str
_FIELDS = ("id", "subtime", "res", "walltime", "profile")
_SETTLED = ("job_id", "submit", "runtime", "cores", "walltime", "nodes", "sockets", "processes", "recorded_state")
"""Batsim's own fields settle these columns, so no further field may stand for one."""
_MOST_FIELDS = 1000
_MOST_MISSING = 10_000_000
"""A field that few jobs have takes memory in every row, which the size of the file does not show."""


def parse_batsim(content: Any, source: str) -> ParsedFile:
    """Return the jobs whose profile is a delay or a sequence of delays, and report the others as skipped."""
    profiles, jobs = entry(content, "profiles", dict, source), entry(content, "jobs", list, source)
    header = {"maxprocs": str(entry(content, "nb_res", int | str, source))}
    if len(jobs) > MAX_ROWS:
        raise InputError(f"{source}: over the limit of {MAX_ROWS:,} jobs; split it")
    if not jobs:
        raise InputError(f"{source}: the file has no jobs; give a workload that lists some")
    if set(map(type, jobs)) != {dict}:
        number = next(number for number, job in enumerate(jobs, 1) if not isinstance(job, dict))
        raise InputError(f"{source}, job {number}: it is no object; give it id, subtime, res and profile")
    codes, names = _profile_names(jobs, profiles, source)
    seconds, fails, reasons = Profiles(profiles, source).outcomes(names)
    columns = {
        "job_id": _ids(jobs, source),
        "submit": _field(jobs, "subtime", _NUMBER, source),
        "runtime": np.array(seconds, dtype=float)[codes],
        "cores": _field(jobs, "res", _NUMBER, source),
        "walltime": _field(jobs, "walltime", _NUMBER | None, source),
        "profile": pd.array(names, dtype="string").take(codes),
        "recorded_state": pd.array(["failed" if each else None for each in fails], dtype="string").take(codes),
    }
    cells = pd.DataFrame(columns | _further_fields(jobs, source))
    empty = [name for name in cells.columns[4:] if cells[name].isna().all()]
    table = Table(cells.drop(columns=empty), np.arange(1, len(jobs) + 1), source, ReportBuilder(len(jobs)), "job")
    rename(table, list(table.cells.columns), JOBS, None, source)
    reason_of_job = np.array(reasons, dtype=object)[codes]
    for reason in filter(None, dict.fromkeys(reasons)):
        table.skip(reason_of_job[table.lines - 1] == reason, reason)
    _report_differences(table, content)
    return ParsedFile(table, header)


def _field(jobs: list[Any], key: str, kind: Any, source: str) -> "pd.Series[Any]":
    """Return one field of every job. Only a file with a fault is looked at job by job, to name the place."""
    values = list(map(dict.get, jobs, repeat(key)))
    found = set(map(type, values))
    if found <= set(kind.__args__):
        with suppress(OverflowError):
            if found == {int}:
                return pd.Series(np.array(values, dtype=np.int64))
            if str not in found:
                return pd.Series(np.array(values, dtype=float))
        if found == {str}:
            return pd.Series(values, dtype=object)
    default = None if isinstance(None, kind) else ...
    values = [entry(job, key, kind, f"{source}, job {number}", default) for number, job in enumerate(jobs, 1)]
    return pd.Series(values, dtype=object)


def _ids(jobs: list[Any], source: str) -> "pd.Series[Any]":
    ids = _field(jobs, "id", str | int, source)
    return ids if ids.dtype == np.int64 else pd.Series([str(job["id"]) for job in jobs], dtype=object)


def _profile_names(jobs: list[Any], profiles: dict[str, Any], source: str) -> tuple[Any, list[str]]:
    """Return the position of each job's profile among the names of those that are used, and those names."""
    codes, distinct = pd.factorize(_field(jobs, "profile", str | int, source).astype("string[pyarrow]"))
    names: list[str] = distinct.tolist()
    for code, name in enumerate(names):
        if name not in profiles:
            where = f"{source}, job {(codes == code).argmax() + 1}"
            raise InputError(f"{where}: there is no profile {name[:80]!r}; add it to profiles")
    return codes, names


def _further_fields(jobs: list[dict[str, Any]], source: str) -> dict[str, "pd.Series[Any]"]:
    """Return a column for each field that Batsim only passes on. Version 5 has those in `extra_data`."""
    fields = set().union(*jobs)
    if fields <= set(_FIELDS):
        return {}
    if "extra_data" in fields:
        jobs = list(map(_with_extra_data, jobs))
    counts = Counter(chain.from_iterable(jobs))
    further = [field for field in counts if field not in _FIELDS]
    if len(further) > _MOST_FIELDS or sum(len(jobs) - counts[field] for field in further) > _MOST_MISSING:
        raise InputError(
            f"{source}: its jobs have over {_MOST_FIELDS:,} further fields, or lack over {_MOST_MISSING:,} of each "
            "other's; remove some"
        )
    headings = Headings(JOBS)
    columns = {}
    for field in further:
        values = [job.get(field) for job in jobs]
        if not set(map(type, values)).isdisjoint((list, dict)):
            values = list(map(_as_cell, values))
        name = f"{field}_original" if headings.meant_by(field) in _SETTLED else field
        columns[name] = pd.Series(values, dtype=object)
    return columns


def _with_extra_data(job: dict[str, Any]) -> dict[str, Any]:
    """Return the job with the entries of its `extra_data`, if that is an object or the text of one."""
    extra = job.get("extra_data")
    if isinstance(extra, str):
        with suppress(ValueError, RecursionError):
            extra = json.loads(extra)
    if not isinstance(extra, dict) or not extra.keys().isdisjoint((*job, *_FIELDS)):
        return job
    return job | {"extra_data": None} | extra


def _as_cell(value: Any) -> Any:
    """Return a plain list as its items between semicolons, as `after` takes them, and what is nested as JSON."""
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ";".join(map(str, value)) or None
    return json.dumps(value) if isinstance(value, list | dict) else value


def _report_differences(table: Table, content: dict[str, Any]) -> None:
    """Tell of what has no effect here, and of jobs that end otherwise than under Batsim."""
    unused = [key for key in content if key not in ("nb_res", "jobs", "profiles")]
    if unused:
        table.report.notes.append(f"these entries of the file are left out: {listed(unused)}")
    if "dependencies" in table:
        table.report.warn("dependencies is kept as a column, but holds no job back; if it should, rename it to after")
    at_limit = (table.durations("walltime") == table.numbers("runtime")).sum()
    if at_limit:
        table.report.notes.append(f"jobs that end exactly at their walltime ({at_limit:,}) complete; Batsim kills them")
