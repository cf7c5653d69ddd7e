"""Reads the accounting file of Grid Engine and its descendants: `accounting`, or `accounting.jsonl`."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sim.base.errors import InputError
from workloads.readers.attempts import NEVER_STARTED, as_jobs, named_states, task_ids, warn_of_jobs
from workloads.readers.gridengine_records import HIDDEN_COLON, has_record, records
from workloads.readers.input_file import InputFile
from workloads.readers.log_table import as_arrow, as_mask, plain_numbers
from workloads.readers.parsed_file import ParsedFile
from workloads.tabular.table import Floats, Table

_QACCT = re.compile(r"^={20,}\nqname +\S+ *\nhostname ", re.MULTILINE)
_LIMIT = re.compile(r"(?:-l +|,)h_rt=([^,\s]*)")
_CLOCK = re.compile(r"([0-9]{0,9}:[0-9]{0,9}:)?[0-9]{0,15}(\.[0-9]{1,9})?")
_SITE_RESOURCES = r"(-l +|,)(\w*mem\w*|\w*gpu\w*)="

_MOVED = (24, 25)
_AT_A_LIMIT = 37
_KILLED = 100


def is_gridengine(file: InputFile) -> bool:
    """Return whether the file has an accounting record near its start, or is what `qacct -j` prints."""
    return has_record(file.opening) or _QACCT.search(file.opening) is not None


def parse_gridengine(file: InputFile) -> ParsedFile:
    """Return a job for each record of a whole job that started."""
    if _QACCT.search(file.opening):
        remedy = "give the file $SGE_ROOT/$SGE_CELL/common/accounting instead"
        raise InputError(f"{file.source}: this is the output of qacct, whose dates have no time zone; {remedy}")
    table = records(file)
    part = table.cells["pe_taskid"]
    table.skip(as_mask((part != "NONE") & (part != "")), "a part of a parallel job", is_fault=False)
    table.skip(as_mask(table.cells["start_time"].isin(["0", "0.0"])), NEVER_STARTED, is_fault=False)
    cells = table.cells
    asks = as_mask(pc.match_substring_regex(as_arrow(cells["category"]), _SITE_RESOURCES))
    warn_of_jobs(table, asks, "asked for memory or GPUs, which are left out, as each site defines its own")
    submit, start, end = (_microseconds(table, f"{name}_time") for name in ("submission", "start", "end"))
    numbers, tasks = (np.nan_to_num(_numbers(table, name)).astype(np.int64) for name in ("job_number", "task_number"))
    runtimes = (end - start) / 1e6
    limits = table.each("category", _limit)
    statuses = _numbers(table, "exit_status")
    jobs = {
        "job_id": task_ids(numbers, tasks),
        "submit": submit / 1e6,
        "runtime": runtimes,
        "cores": _numbers(table, "slots"),
        "walltime": limits,
        "user": cells["owner"],
        "group": cells["group"],
        "queue": cells["qname"],
        "account": _unless(cells["account"], "sge").fillna(_unless(cells["project"], "NONE")),
        "not_before": np.nan,
        "recorded_start": start / 1e6,
        "recorded_end": end / 1e6,
        "recorded_state": _states(_numbers(table, "failed"), statuses, limits - runtimes),
        "recorded_exit_status": cells["exit_status"],
    }
    table.cells = pd.DataFrame(jobs)
    return as_jobs(table, ties=[numbers, tasks])


def _unless(names: "pd.Series[str]", default: str) -> "pd.Series[str]":
    return names.mask(names.isin([default, ""]))


def _numbers(table: Table, field: str) -> Floats:
    """Return a field's whole numbers, with NaN where it is missing, and refuse any other text."""
    texts = as_arrow(table.cells[field])
    is_bad = as_mask(pc.invert(pc.match_substring_regex(texts, r"^(-?[0-9]{1,16}(\.0)?|undefined)$")))
    table.refuse(is_bad, field, "is not a whole number of at most 16 digits; correct it")
    return plain_numbers(texts)


def _microseconds(table: Table, field: str) -> Floats:
    """Return Unix times in microseconds. Their size tells their unit, which can change in a file at an upgrade."""
    times = _numbers(table, field)
    return np.select([times > 1e14, times > 1e11, times > 0], [times, times * 1e3, times * 1e6], np.nan)


def _limit(category: str) -> float:
    """Return the seconds of h_rt among a job's hard requests."""
    hard = " ".join(re.split(r"(?:^| )-soft\b", part)[0] for part in re.split(r"(?:^| )-hard\b", category))
    found = _LIMIT.search(hard)
    if not found or found[1].upper() == "INFINITY":
        return np.nan
    text = found[1].replace(HIDDEN_COLON, ":")
    if not _CLOCK.fullmatch(text):
        raise ValueError(f"h_rt={text[:80]!r} is not a time; write seconds")
    return sum(float(part or 0) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


def _states(failures: Floats, statuses: Floats, time_left: Floats) -> "pd.Series[str]":
    """Return each attempt's outcome. The code for a limit is also given for those on CPU time and memory."""
    ended_early = time_left > 1
    conditions = {
        "completed": (failures == 0) & (statuses == 0),
        "requeued": np.isin(failures, _MOVED),
        "timeout": ((failures == _AT_A_LIMIT) & ~ended_early) | ((failures == _KILLED) & (time_left <= 0)),
        "failed": ~np.isnan(failures),
    }
    return named_states(conditions)
