"""Reads LSF's accounting file, `lsb.acct`."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sim.base.errors import InputError
from workloads.readers.attempts import (
    NEVER_STARTED,
    as_jobs,
    named_states,
    run_times,
    task_ids,
    warn_of_jobs,
    whole_nodes,
)
from workloads.readers.input_file import InputFile
from workloads.readers.log_table import TEXT, as_arrow, as_column, as_mask, table_of_lines
from workloads.readers.lsf_records import DONE, RECORD_START, Record, parse_record
from workloads.readers.parsed_file import ParsedFile
from workloads.schema.node_counts import REQUESTED
from workloads.tabular.table import Floats, Mask, Table

_RECORD = re.compile(f"^{RECORD_START}", re.MULTILINE)
_TYPES = {str: pa.large_string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_SCHEMA = pa.schema([(name, _TYPES[kind]) for name, kind in Record.__annotations__.items()])
_ROWS_AT_ONCE = 500

_EXCLUSIVE = 0x40
"""The bit of a job's options that `bsub -x` sets."""
_TERMINATIONS = {"timeout": (5,), "cancelled": (8, 9, 14, 15), "requeued": (10, 11), "out_of_memory": (16,)}


def is_lsf(file: InputFile) -> bool:
    """Return whether the file has one of LSF's records near its start."""
    return _RECORD.search(file.opening) is not None


def parse_lsf(file: InputFile) -> ParsedFile:
    """Return a job for each JOB_FINISH record of a job that started."""
    table = table_of_lines(file)
    _keep_finish_records(table)
    _split_records(table)
    table.skip(as_mask(table.cells["start"] <= 0), NEVER_STARTED, is_fault=False)
    _warn_of_what_is_left_out(table)
    records = table.cells
    start, end, limits = (records[name].to_numpy(dtype=float) for name in ("start", "end", "limit"))
    limits = np.where(limits > 0, limits, np.nan)
    jobs = {
        "job_id": task_ids(records["number"].to_numpy(), records["task"].to_numpy()),
        "submit": records["submit"].where(records["submit"] > 0).astype(float),
        "runtime": run_times(table, end - start, records["time_running"].to_numpy(), limits),
        "cores": records["cores"],
        "node_count": records["nodes"].where(records["nodes"] > 0),
        REQUESTED: _nodes_requested(table),
        "walltime": limits,
        "user": records["user"],
        "queue": records["queue"],
        "account": records["project"].mask(records["project"] == ""),
        "not_before": records["begin"].astype(float),
        "recorded_start": start,
        "recorded_end": end,
        "recorded_state": _states(records),
        "recorded_exit_status": _exit_statuses(records["wait_status"].to_numpy()),
    }
    table.cells = pd.DataFrame(jobs)
    whole_nodes(table, (records["options"] & _EXCLUSIVE).to_numpy() > 0)
    return as_jobs(table, ties=[records["number"].to_numpy(), records["task"].to_numpy()])


def _keep_finish_records(table: Table) -> None:
    lines = as_arrow(table.cells[TEXT])
    is_record = as_mask(pc.match_substring_regex(lines, f"^{RECORD_START}"))
    is_finish = as_mask(pc.match_substring_regex(lines, r'^[ \t]*"JOB_FINISH" '))
    if is_record.any() and not is_finish.any():
        raise InputError(f"{table.source}: no JOB_FINISH record; give lsb.acct, as lsb.events has none")
    is_stray = ~is_record & ~is_finish
    if is_stray.any():
        is_stray &= ~_join_broken_records(table, is_stray)
    table.report.add(table.lines[is_stray], "skipped", "not an accounting record")
    other = "a record of something other than a job's end"
    table.report.add(table.lines[is_record & ~is_finish], "skipped", other, is_fault=False)
    if not is_finish.all():
        table.take(np.flatnonzero(is_finish))


def _join_broken_records(table: Table, is_stray: Mask) -> Mask:
    """Join a record that stops inside quotes to the stray lines up to its closing quote, and return those lines."""
    lines = as_arrow(table.cells[TEXT])
    is_joined, is_broken, joined = np.zeros(len(table), bool), np.zeros(len(table), bool), []
    quotes = pc.count_substring(lines, '"').to_numpy()
    records = np.flatnonzero(~is_stray).tolist()
    for first, after in pairwise([*records, len(table)]):
        if after > first + 1 and quotes[first] % 2:
            closing = np.flatnonzero(np.cumsum(quotes[first:after]) % 2 == 0)
            if len(closing):
                joined.append(";".join(lines[first : first + closing[0] + 1].to_pylist()))
                is_broken[first] = is_joined[first + 1 : first + closing[0] + 1] = True
    if joined:
        table.cells[TEXT] = as_column(pc.replace_with_mask(lines, pa.array(is_broken), pa.array(joined, lines.type)))
        table.report.read -= int(is_joined.sum())
    return is_joined


def _split_records(table: Table) -> None:
    """Replace each line with the fields of its record, and report the damaged ones."""
    lines = as_arrow(table.cells[TEXT])
    batches = []
    is_read, is_sound = np.zeros(len(lines), bool), np.zeros(len(lines), bool)
    for first in range(0, len(lines), _ROWS_AT_ONCE):
        piece = slice(first, first + _ROWS_AT_ONCE)
        records, is_sound[piece] = zip(*map(parse_record, lines[piece].to_pylist()), strict=True)
        is_read[piece] = [record is not None for record in records]
        if any(records):
            batches.append(pa.record_batch(list(zip(*filter(None, records), strict=True)), schema=_SCHEMA))
    table.report.add(table.lines[~is_read], "skipped", "its record is damaged or cut short before the job's status")
    later = "its record is damaged or cut short after the job's status, so the limit or the array index may be missing"
    table.report.add(table.lines[is_read & ~is_sound], "changed", later)
    columns = pa.Table.from_batches(batches, _SCHEMA)
    table.cells = pd.DataFrame(
        {
            name: as_column(columns[name]) if kind is str else columns[name].to_numpy()
            for name, kind in Record.__annotations__.items()
        }
    )
    table.lines = table.lines[is_read]


def _warn_of_what_is_left_out(table: Table) -> None:
    requests = as_arrow(table.cells["request"])
    asks = as_mask(pc.match_substring_regex(requests, r"rusage *\[[^\]]*\b(mem|ngpus\w*) *="))
    warn_of_jobs(table, asks, "asked for memory or GPUs, which are left out, as their units are the site's own")
    is_remote = table.cells["is_remote"].to_numpy()
    warn_of_jobs(table, is_remote, "ran on another cluster's hosts, and will be replayed on this one")


def _nodes_requested(table: Table) -> Floats:
    """Return the least number of hosts that `span[ptile=N]` allows. Any other request could fit on one."""
    tiles = pc.extract_regex(as_arrow(table.cells["request"]), r"span *\[ *ptile *= *(?P<cores>[1-9][0-9]{0,8}) *\]")
    per_host = np.array(pc.cast(tiles.flatten()[0], "float64"), dtype=float)
    return np.where(per_host > 0, np.ceil(table.cells["cores"] / per_host), 1.0)


def _states(records: pd.DataFrame) -> "pd.Series[str]":
    is_done = (records["status"] & DONE).to_numpy() > 0
    by_reason = {state: np.isin(records["termination"], reasons) for state, reasons in _TERMINATIONS.items()}
    return named_states({"completed": is_done, **by_reason, "failed": ~is_done})


def _exit_statuses(wait_statuses: Floats) -> "pd.Series[str]":
    """Return each status as a shell shows it: the exit code, or 128 and the signal."""
    codes, signals = wait_statuses // 256, wait_statuses % 128
    statuses = np.where(signals > 0, 128 + signals, codes)
    return pd.Series(np.where(wait_statuses >= 0, statuses, np.nan)).astype("Int64").astype("string[pyarrow]")
