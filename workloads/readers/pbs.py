"""Reads the accounting logs of Torque, PBS Pro and OpenPBS."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sim.base.units import parse_duration
from workloads.readers.attempts import NEVER_STARTED, as_jobs, named_states, run_times, whole_nodes
from workloads.readers.input_file import InputFile
from workloads.readers.log_table import as_arrow, as_mask, plain_numbers
from workloads.readers.parsed_file import ParsedFile
from workloads.readers.pbs_records import STAMP, ended_attempts
from workloads.readers.pbs_sizes import SIZE_KEYS, is_exclusive, sizes, whole_numbers
from workloads.tabular.cells import parse_cell
from workloads.tabular.table import Floats, Mask, Table

_RECORD = re.compile(rf"^{STAMP}\w;[^;\n]*;", re.MULTILINE)

_NAMES = ("user", "group", "queue", "account")
_MOMENTS = ("ctime", "qtime", "etime", "start", "end")
_DURATIONS = ("Resource_List.walltime", "Resource_List.cput", "resources_used.walltime")
_KEYS = (*_NAMES, *_MOMENTS, *_DURATIONS, *SIZE_KEYS, "Exit_status", "run_count")

_OPENPBS_TIMEOUT = -29
_TORQUE_TIMEOUT = -11
"""In OpenPBS, this is a rerun."""
_SIGNALLED = 256


def is_pbs(file: InputFile) -> bool:
    """Return whether the file has an accounting record near its start."""
    return _RECORD.search(file.opening) is not None


def parse_pbs(file: InputFile) -> ParsedFile:
    """Return a job for each E record, and for each R record that gives the times of an earlier attempt."""
    table = ended_attempts(file, _KEYS)
    _skip_records_without_work(table)
    # PBS writes 0 for a time that it does not know.
    created, queued, eligible, start, end = (_if_positive(whole_numbers(table, key)) for key in _MOMENTS)
    limits = table.each("Resource_List.walltime", _seconds)
    counted = _counted_times(table)
    statuses = plain_numbers(as_arrow(table.cells["Exit_status"]))
    reached_limit = (np.where(counted > 0, counted, end - start) >= limits) & (limits > 0)
    size = sizes(table)
    jobs = {
        "job_id": table.cells["job_id"],
        "submit": np.where(np.isnan(created), queued, created),
        "runtime": run_times(table, end - start, counted, limits),
        "walltime": limits,
        "cput": table.each("Resource_List.cput", _seconds),
        **size,
        **{name: table.cells[name] for name in _NAMES},
        "not_before": eligible,
        "recorded_start": start,
        "recorded_end": end,
        "recorded_state": _states(table, statuses, reached_limit),
        "recorded_exit_status": table.cells["Exit_status"],
    }
    exclusive = is_exclusive(table)
    table.cells = pd.DataFrame(jobs)
    whole_nodes(table, exclusive)
    return as_jobs(table)


def _skip_records_without_work(table: Table) -> None:
    is_parent = as_mask(pc.match_substring_regex(as_arrow(table.cells["job_id"]), r"^[^.]*\[\]"))
    table.skip(is_parent, "the parent of an array", is_fault=False)
    table.skip(as_mask(table.cells["start"] == "0"), NEVER_STARTED, is_fault=False)
    has_no_times = as_mask(table.cells["kind"] == "R") & as_mask(table.cells["end"].isna())
    table.skip(has_no_times, "a rerun with no times, so the earlier attempt's work is left out", is_fault=False)


def _if_positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _seconds(text: str) -> float:
    """Return the seconds in [[hours:]minutes:]seconds, where minutes and seconds may pass 59."""
    if not re.fullmatch(r"([0-9]{1,12}:){1,2}[0-9]{1,12}(\.[0-9]{1,6})?", text):
        return parse_cell(text, parse_duration, 1)
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


def _counted_times(table: Table) -> Floats:
    """Return the seconds that each job used of its limit. A value that is cut short, such as `01:2`, gives NaN."""
    texts = as_arrow(table.cells["resources_used.walltime"])
    clock = pc.extract_regex(texts, r"^(?P<h>[0-9]{1,9}):(?P<m>[0-9]{2}):(?P<s>[0-9]{2})$")
    hours, minutes, seconds = (np.array(pc.cast(part, "float64"), dtype=float) for part in clock.flatten())
    in_seconds = pc.if_else(pc.match_substring_regex(texts, "^[0-9]{3,15}$"), texts, None)
    return np.where(np.isnan(hours), np.array(pc.cast(in_seconds, "float64")), (hours * 60 + minutes) * 60 + seconds)


def _states(table: Table, statuses: Floats, reached_limit: Mask) -> "pd.Series[str]":
    """Return each attempt's outcome. Older versions have no status of their own for a job killed at its limit."""
    is_torque = as_mask(table.cells["exec_vnode"].isna() & table.cells["run_count"].isna())
    was_killed = (statuses < 0) | (statuses > _SIGNALLED)
    says_timeout = (statuses == _OPENPBS_TIMEOUT) | ((statuses == _TORQUE_TIMEOUT) & is_torque)
    conditions = {
        "requeued": as_mask(table.cells["kind"] == "R"),
        "completed": statuses == 0,
        "timeout": says_timeout | (was_killed & reached_limit),
        "failed": ~np.isnan(statuses),
    }
    return named_states(conditions)
