"""Reads the columns that say what really happened, whose times are spelled like those of a request."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.units import is_time_unit
from sim.model.job import JOB_COLUMNS
from workloads.tabular.clock import Clock
from workloads.tabular.headings import split_unit
from workloads.tabular.table import Floats, Table

PREFIX = "recorded_"
OPEN, NODES = "recorded_is_open", "recorded_nodes"
"""In a log that was read whole: whether a job has no run time yet, and the names of the nodes that it has."""

_RESULT_COLUMNS = (*JOB_COLUMNS, "ranks", "split_into", "requeue_count", "promised_start")
_MOMENT = re.compile(r"recorded_(submit|eligible|(promised_)?start|end|finish|closed)(_time)?")
_DURATION = re.compile(r"recorded_(wait|queued|run_?time|elapsed|duration|walltime|estimate|turnaround)(_time)?")


def is_moment(column: str) -> bool:
    """Return whether a recorded column holds times on the workload's clock."""
    return _MOMENT.fullmatch(column) is not None


def name_recorded(table: Table, known: Collection[str]) -> None:
    """Put `PREFIX` before each column that is named like one of the result's.

    Such a column says what really happened, so policies must not see it.
    """
    given = set(table.cells.columns)
    for column in [name for name in table.cells.columns if name not in known]:
        bare, unit = split_unit(column)
        name = PREFIX + bare.lower()
        if bare.lower() not in _RESULT_COLUMNS or bare.lower() in known:
            continue
        if unit:
            _copy_times(table, column, name, unit)
            continue
        if name in given:
            raise InputError(f"{table.source}: results use the name {column!r}; rename that column")
        if name in table:
            table.report.warn(f"several columns stand for {name}, and only {column!r} is kept")
            del table.cells[name]
        table.cells, table.units[name] = table.cells.rename(columns={column: name}), ""
        table.report.notes.append(f"the column {column} is kept as {name}")


def _copy_times(table: Table, column: str, name: str, unit: str) -> None:
    """Copy a column of times to `name`. A heading with a unit clashes with nothing, so it stays for the policies."""
    if name not in table and (is_moment(name) or _DURATION.fullmatch(name)):
        table.cells[name] = table.cells[column]
        table.units[name] = unit
        table.used.add(column)
        table.report.notes.append(f"the column {column} is also read as {name}")


def recorded_times(table: Table, column: str, clock: Clock) -> Any:
    """Return the column in seconds, or None if it holds no times or is in plain seconds already.

    A run does not need these, so times that cannot be read are kept as text, with a warning.
    """
    unit = table.units.get(column, "")
    if not (is_moment(column) or _DURATION.fullmatch(column) or is_time_unit(unit)):
        return None
    try:
        seconds = _moments(table, column, clock) if is_moment(column) else table.durations(column)
    except InputError as error:
        cause = str(error).removeprefix(table.source).lstrip(",: ")
        table.report.warn(f"{column} is kept as text and gives no figures, because of {cause}")
        return table.texts(column)
    if column not in table.zones and _is_as_given(table, column, seconds):
        return None
    return np.where(np.isinf(seconds), np.nan, seconds)


def _is_as_given(table: Table, column: str, seconds: Floats) -> bool:
    """Return whether the cells are these very numbers, and so can keep their type."""
    cells = table.cells[column]
    if cells.dtype == object:
        texts = table.texts(column)
        cells = pd.to_numeric(texts, errors="coerce")
        if cells.count() < texts.count():
            return False
    if cells.dtype.kind not in "iuf":
        return False
    return np.array_equal(seconds, cells.to_numpy(dtype=float, na_value=np.nan), equal_nan=True)


def _moments(table: Table, column: str, clock: Clock) -> Floats:
    seconds = clock.read(table, column)
    table.refuse(clock.is_far(seconds), column, "is years after the last submission; give it on the clock of submit")
    is_unknown = np.isin(seconds, (0, -1))
    early = (seconds < table.cells["submit"].to_numpy()) & ~is_unknown
    if column == "recorded_start" and early.any():
        table.report.warn(
            f"recorded_start is before submit in {early.sum():,} of {len(table):,} rows, which the recorded figures "
            "leave out; check its unit and time zone"
        )
    return seconds
