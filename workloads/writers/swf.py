"""Writes jobs in the Standard Workload Format, version 2.2."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sim.model.columns import numbers
from workloads.tabular.export import listed, one_line
from workloads.tabular.table import Floats
from workloads.writers.outcomes import OTHER_FAILURES, STATUSES, has_statuses, states_of, statuses_of

_NUMBERED = ("job_id", "user", "group", "executable", "queue", "partition")
_KEYS = """
    Version Computer Installation Acknowledge Information Conversion MaxJobs MaxRecords Preemption UnixStartTime
    TimeZone TimeZoneString StartTime EndTime MaxNodes MaxProcs MaxRuntime MaxMemory AllowOveruse MaxQueues Queues Queue
    MaxPartitions Partitions Partition Note
"""
_SPELLINGS = {key.lower(): key for key in _KEYS.split()}


def to_swf(jobs: pd.DataFrame, header: Mapping[str, str]) -> tuple[str, list[str]]:
    """Return the file's text, and a sentence on each thing that it does not hold. `header` has lower-case keys."""
    entries = {**header, "version": "2.2", "maxjobs": str(len(jobs)), "maxrecords": str(len(jobs))}
    if entries.get("preemption", "").lower() in ("yes", "double"):
        # The pieces of each job have been joined into one line.
        entries["preemption"] = "No"
    losses = _column_losses(jobs) + _state_losses(jobs)
    numbered = {}
    for column in _NUMBERED:
        numbered[column], names = _as_numbers(jobs, column)
        if names:
            losses.append(f"{column} is renumbered, as SWF has only numbers")
        if names and column in ("queue", "partition"):
            entries[f"max{column}s"] = str(len(names))
            entries[column] = "\n".join(f"{number} {one_line(name)}" for number, name in enumerate(names, 1))
    return "\n".join([*_header_lines(entries), *_job_lines(jobs, numbered), ""]), losses


def _header_lines(entries: Mapping[str, str]) -> list[str]:
    """Return the entries as comments, in the order of the format's definition."""
    keys = [key for key in _SPELLINGS | dict(entries) if key in entries]
    lines = (f"; {_SPELLINGS.get(key, key.capitalize())}: {line}" for key in keys for line in entries[key].split("\n"))
    return [one_line(line).rstrip() for line in lines]


def _job_lines(jobs: pd.DataFrame, numbered: Mapping[str, Floats]) -> list[str]:
    submit, cores = numbers(jobs, "submit"), numbers(jobs, "cores")
    wait = _figures(jobs, "recorded_start") - submit
    unknown = np.full(len(jobs), np.nan)
    fields = [numbered["job_id"], submit, wait, numbers(jobs, "runtime"), cores, unknown, unknown, cores]
    texts = [_as_texts(field) for field in (*fields, numbers(jobs, "walltime"))]
    # The reader multiplies this by the cores again, and must get back the same bytes.
    texts.append(_as_texts(numbers(jobs, "memory") / 1024 / cores, decimals=9))
    texts += map(_as_texts, (statuses_of(jobs), *(numbered[name] for name in _NUMBERED[1:]), unknown, unknown))
    order = np.argsort(submit, kind="stable")
    return list(map(" ".join, zip(*(field[order] for field in texts), strict=True)))


def _as_texts(values: Floats, decimals: int = 6) -> Any:
    """Return the values without exponents or trailing zeros, and -1 for those that are unknown or negative."""
    codes, distinct = pd.factorize(np.where(values >= 0, values + 0.0, -1))
    texts = [f"{value:.{decimals}f}".rstrip("0").rstrip(".") for value in distinct.tolist()]
    return np.array(texts, dtype=object)[codes]


def _as_numbers(jobs: pd.DataFrame, column: str) -> tuple[Floats, list[str]]:
    """Return the column's own whole numbers, or else new ones from 1 and the names that they stand for."""
    if column not in jobs:
        return np.full(len(jobs), np.nan), []
    codes, distinct = pd.factorize(jobs[column])
    names = pd.Series(distinct).astype(str)
    if pd.api.types.is_float_dtype(jobs[column]):
        names = names.str.removesuffix(".0")
    if names.str.fullmatch(r"0|[1-9][0-9]{0,14}").all():
        return np.append(names.to_numpy(dtype=float), np.nan)[codes], []
    return np.where(codes < 0, np.nan, codes + 1), names.tolist()


def _figures(jobs: pd.DataFrame, column: str) -> Floats:
    """Return a recorded column as floats. One that had to be kept as text is unknown."""
    is_numeric = column in jobs and pd.api.types.is_numeric_dtype(jobs[column])
    return numbers(jobs, column) if is_numeric else np.full(len(jobs), np.nan)


def _column_losses(jobs: pd.DataFrame) -> list[str]:
    start, end = _figures(jobs, "recorded_start"), _figures(jobs, "recorded_end")
    kept = {*_NUMBERED, "submit", "runtime", "cores", "walltime", "memory"}
    kept.add("recorded_status" if has_statuses(jobs) else "recorded_state")
    if not np.isnan(start).all():
        kept.add("recorded_start")
    if not np.isnan(end).all() and np.allclose(start + numbers(jobs, "runtime"), end, 0, 1e-6, equal_nan=True):
        kept.add("recorded_end")
    left_out = [name for name in jobs.columns if name not in kept and jobs[name].notna().any()]
    losses = [f"swf has no place for {listed(left_out, 100)}"] if left_out else []
    early = ((start > 0) & (start < numbers(jobs, "submit"))).sum()
    if early:
        losses.append(f"recorded_start is before submit in {early:,} of {len(jobs):,} jobs, whose wait is left unknown")
    return losses


def _state_losses(jobs: pd.DataFrame) -> list[str]:
    if has_statuses(jobs):
        return []
    others = [state for state in states_of(jobs).dropna().unique() if state not in STATUSES]
    written_as = {
        "failed": [state for state in others if state in OTHER_FAILURES],
        "unknown": [state for state in others if state not in OTHER_FAILURES],
    }
    return [
        f"SWF has no status for {listed(states)}, so those jobs are written as {status}"
        for status, states in written_as.items()
        if states
    ]
