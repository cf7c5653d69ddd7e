"""Names the columns of a workload, and reads each into its type."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX
from workloads.schema import recorded
from workloads.tabular.headings import Schema
from workloads.tabular.table import Floats, Table

MAX_COUNT = 10**9

PRIORITIES = {"lowest": 0.0, "belownormal": 1000.0, "normal": 2000.0, "abovenormal": 3000.0, "highest": 4000.0}
NODE_LISTS = ("node_groups", "allowed_nodes", "excluded_nodes")
SWITCHES = ("rerunnable", "urgent", "can_grow", "can_shrink", "can_preempt", "single_group")

JOBS = Schema(
    "workload",
    {
        "job_id": "id job job_number",
        "submit": "submit_time submitted submission submission_time arrival arrival_time",
        "runtime": "duration elapsed execution_time",
        "cores": "cpus ncpus num_cores num_cpus procs processors",
        "nodes": "nnodes num_nodes",
        "sockets": "",
        "node_count": "",
        "min_cores": "",
        "max_cores": "",
        "walltime": "time_limit limit requested_time",
        "processes": "",
        "threads": "",
        "memory": "mem",
        "gpus": "gpu ngpus num_gpus",
        "user": "user_id user_name",
        "group": "group_id",
        "queue": "",
        "priority": "",
        "workflow": "",
        "after": "",
        "child_of": "",
        "spawn_at": "",
        "not_before": "",
        **dict.fromkeys(NODE_LISTS, ""),
        "package": "",
        "cput": "",
        "work": "",
        "startup": "",
        "download_time": "",
        "upload_time": "",
        **dict.fromkeys(SWITCHES, ""),
    },
    required=("submit", "runtime"),
    prefixes=(RUNTIME_PREFIX, ESTIMATE_PREFIX, recorded.PREFIX),
    key="job_id",
    passes_columns_on=True,
)
_NAMES = ("user", "group", "queue", "workflow", "package")


def known_column(table: Table, column: str) -> Any:
    """Return a column of the jobs or of the workflows in its standard type and unit."""
    if column in _NAMES:
        return table.texts(column)
    if column in SWITCHES:
        return table.switches(column)
    if column in NODE_LISTS:
        return table.texts(column).str.replace(r"[\s,;|]+", " ", regex=True)
    if column == "priority":
        return _priorities(table)
    if column in ("walltime", "limit"):
        seconds = table.durations(column)
        table.report.add(table.lines[(seconds >= 0) & (seconds < 1e-6)], "changed", "a limit of 0 read as no limit")
        return if_known(seconds, least=1e-6)
    if column in ("cput", "work", "startup", "download_time", "upload_time", "spawn_at"):
        return if_known(table.durations(column), least=0)
    if column == "node_count":
        return _node_counts(table)
    if column == "memory":
        return _counts(table, column, table.sizes(column).round(), most=2**62)
    return _counts(table, column, table.numbers(column), most=MAX_COUNT)


def if_known(values: Floats, least: float) -> Floats:
    """Return the values with NaN for those below `least` or infinite, since logs write -1 for "unknown"."""
    return np.where((values >= least) & np.isfinite(values), values, np.nan)


def _counts(table: Table, column: str, values: Floats, most: int) -> Any:
    if column == "maximum":
        values = np.where(np.isinf(values), np.nan, values)
    table.refuse(values > most, column, f"is over the limit of {most:,}; check the unit")
    whole = np.ceil(values)
    table.report.add(table.lines[(whole > values) & (values > 0)], "changed", f"{column} rounded up", is_fault=False)
    missing = np.isnan(if_known(whole, least=0 if column in ("gpus", "threads") else 1))
    return pd.arrays.IntegerArray(np.where(missing, 0, whole).astype(np.int64), missing)


def _node_counts(table: Table) -> Any:
    """Read the counts, and report other text as left out. Logs have ranges such as `2-4` under this heading."""
    values = table.numbers("node_count", lambda _: -np.inf)
    is_unreadable = np.isinf(values) | (values > MAX_COUNT)
    table.report.add(table.lines[is_unreadable], "changed", "node_count left out, as it is not a number of nodes")
    return _counts(table, "node_count", np.where(is_unreadable, np.nan, values), most=MAX_COUNT)


def _priorities(table: Table) -> Floats:
    """Read numbers, or HPC Pack's five names. Among names, an empty cell is Normal."""
    named = read_priorities(table, "priority")
    uses_names = any(_priority_name(cell) in PRIORITIES for cell in table.cells["priority"].drop_duplicates())
    return np.nan_to_num(named, nan=PRIORITIES["normal"]) if uses_names else named


def read_priorities(table: Table, column: str) -> Floats:
    """Return the column as numbers, taking the names in `PRIORITIES` at their values."""
    priority = table.numbers(column, _named_priority)
    table.refuse(np.isinf(priority), column, "is not a priority; give a number")
    return priority


def _named_priority(cell: object) -> float:
    name = _priority_name(cell)
    if name in PRIORITIES:
        return PRIORITIES[name]
    if name == "urgent":
        raise ValueError(f"{cell!r} is not a priority; mark such jobs true in a column named urgent")
    raise ValueError(
        f"{str(cell)[:80]!r} is not a number; give one, or Lowest, BelowNormal, Normal, AboveNormal or Highest"
    )


def _priority_name(cell: object) -> str:
    return re.sub(r"[\s_-]", "", str(cell).lower())
