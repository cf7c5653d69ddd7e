"""Reads the columns of a checked workload."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX

FEW = 256
"""The `size_hint` for a column of few distinct values. Without one, pandas sets aside room for every row."""


def numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """Return a column as floats, with NaN for empty cells and for all of an absent column."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].to_numpy(dtype=float, na_value=np.nan)


def array_of(values: list[Any], kind: type) -> NDArray[Any]:
    """Return a list of numbers as a read-only array, with NaN for None. It is twice as fast as `numpy.array`."""
    try:
        return np.frombuffer(struct.Struct(f"{len(values)}{np.dtype(kind).char}").pack(*values), kind)
    except struct.error:
        return np.array(values, kind)


def round_to_ticks(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round exactly as the clock does, which numpy's own rounding does not promise.

    If all are whole seconds, the array itself is returned.
    """
    fractional = seconds > np.floor(seconds)
    if not fractional.any():
        return seconds
    rounded = seconds.copy()
    rounded[fractional] = [round(value, 6) for value in seconds[fractional].tolist()]
    return rounded


def maximum_times(table: pd.DataFrame, of_cluster: float | None, by_queue: Mapping[str, float]) -> NDArray[np.float64]:
    """Return the longest that each job's queue and the cluster let it run, or NaN if they set no maximum."""
    of_queue = np.full(len(table), np.nan)
    if by_queue and "queue" in table:
        of_queue = table["queue"].map(by_queue).to_numpy(dtype=float)
    return round_to_ticks(np.fmin(of_queue, of_cluster or np.nan))


class Coded:
    """A column whose values repeat, in a byte or two per row."""

    def __init__(self, cells: Any) -> None:
        """Give each distinct value a code."""
        codes, distinct = pd.factorize(cells, size_hint=FEW)
        self._codes = codes.astype(np.min_scalar_type(-1 - len(distinct)))
        self._values = np.fromiter([*distinct.tolist(), None], object)

    def at(self, rows: NDArray[Any] | slice = slice(None)) -> list[Any]:
        """Return these rows as Python's own values, with None for empty cells."""
        values: list[Any] = self._values.take(self._codes[rows]).tolist()
        return values


def first_places(codes: NDArray[Any]) -> NDArray[np.intp]:
    """Return where each of the codes from `pandas.factorize` first stands."""
    return np.searchsorted(np.maximum.accumulate(codes), np.arange(int(codes.max(initial=-1)) + 1))


def node_names_in(table: pd.DataFrame) -> set[str]:
    """Return the node names and kinds that the per-node columns mention."""
    prefixes = (RUNTIME_PREFIX, ESTIMATE_PREFIX)
    return {name.removeprefix(prefix) for name in table.columns for prefix in prefixes if name.startswith(prefix)}


def rows_named_in(table: pd.DataFrame, column: str) -> dict[int, list[int]]:
    """Return, for each row, the rows whose ids its cell joins with semicolons. A split job's parts share an id."""
    if column not in table:
        return {}
    rows: dict[str, list[int]] = {}
    for row, job_id in enumerate(table["job_id"].tolist()):
        rows.setdefault(str(job_id), []).append(row)
    cells = enumerate(Coded(table[column].array).at())
    return {row: [each for name in names.split(";") for each in rows[name]] for row, names in cells if names}


def linked_rows(table: pd.DataFrame) -> list[tuple[int, int]]:
    """Return a pair of rows for each job that another names in `after` or `child_of`."""
    named = (rows_named_in(table, column) for column in ("after", "child_of"))
    return [(row, other) for links in named for row, others in links.items() for other in others]


def connected_groups(rows: int, links: list[tuple[int, int]]) -> NDArray[np.intp]:
    """Return a number for each of so many rows, which linked rows share. Groups count from 0 by their first rows."""
    if not links:
        return np.arange(rows)
    # Importing SciPy is slow, and most workloads have no links.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ones, others = np.array(links).T
    graph = coo_array((np.ones(len(links), bool), (ones, others)), shape=(rows, rows))
    groups: NDArray[np.intp] = pd.factorize(connected_components(graph, directed=False)[1])[0]
    return groups
