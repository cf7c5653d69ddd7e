"""Turns a workload's table into the engine's jobs and records."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.job import ASSUMED_LIMIT, ESTIMATE_PREFIX, RUNTIME_PREFIX, make_jobs
from sim.layout import Layout
from sim.placement import Demand, make_demand
from sim.records import Record
from sim.rules import Rules

_AS_GIVEN = ("processes", "threads", "memory", "gpus", "user", "group", "queue", "workflow")
_FIELDS = {"job_id", "submit", "runtime", "cores", "nodes", "walltime", "priority", *_AS_GIVEN}
_HIDDEN_PREFIXES = ("recorded_", RUNTIME_PREFIX, "spawn_at")


class _Cells(Mapping[str, Any]):
    """One row of some columns, without a dict per job."""

    __slots__ = ("_columns", "_row")

    def __init__(self, columns: dict[str, list[Any]], row: int) -> None:
        self._columns = columns
        self._row = row

    def __getitem__(self, name: str) -> Any:
        if (value := self._columns[name][self._row]) is None:
            raise KeyError(name)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        value = self._columns[name][self._row] if name in self._columns else None
        return default if value is None else value

    def __iter__(self) -> Iterator[str]:
        return (name for name, values in self._columns.items() if values[self._row] is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))


def node_names_in(table: pd.DataFrame) -> set[str]:
    """The node names and kinds that the per-node columns mention."""
    prefixes = (RUNTIME_PREFIX, ESTIMATE_PREFIX)
    return {name.removeprefix(prefix) for name in table.columns for prefix in prefixes if name.startswith(prefix)}


def numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """A column as floats, with NaN for empty cells and for all of an absent column."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].to_numpy(dtype=float, na_value=np.nan)


def on_the_clock(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round exactly as the clock does, which numpy's own rounding does not promise."""
    rounded = seconds.copy()
    fractional = (seconds != np.floor(seconds)) & ~np.isnan(seconds)
    rounded[fractional] = [round(value, 6) for value in seconds[fractional].tolist()]
    return rounded


def make_records(table: pd.DataFrame, layout: Layout, rules: Rules, default_priority: float) -> list[Record]:
    submit = on_the_clock(numbers(table, "submit")).tolist()
    walltime = on_the_clock(numbers(table, "walltime"))
    maximum = np.full(len(table), rules.max_walltime or np.nan)
    if rules.queue_max_walltime and "queue" in table:
        maximum = np.fmin(maximum, table["queue"].map(rules.queue_max_walltime).to_numpy(dtype=float))
    limit = on_the_clock(np.fmin(walltime, maximum))
    demands = _demands(table, layout)
    further = [name for name in table.columns if name not in _FIELDS and not name.startswith(_HIDDEN_PREFIXES)]
    jobs = make_jobs(
        range(len(table)),
        table["job_id"].tolist(),
        submit,
        [demand.cores for demand in demands],
        [demand.nodes or None for demand in demands],
        [demand.sockets or None for demand in demands],
        _optional(walltime),
        _optional(limit),
        _optional(np.nan_to_num(limit, nan=ASSUMED_LIMIT)),
        submit,
        _optional(np.nan_to_num(numbers(table, "priority"), nan=default_priority)),
        *(_values(table, name) for name in _AS_GIVEN),
        _rows(table, further),
    )
    runtime = on_the_clock(numbers(table, "runtime")).tolist()
    runtimes = _rows(table, [name for name in table.columns if name.startswith(RUNTIME_PREFIX)])
    kill_after = _optional(on_the_clock((limit if rules.overrun == "kill" else maximum) + rules.grace))
    return list(map(Record, jobs, demands, runtime, runtimes, kill_after))


def _demands(table: pd.DataFrame, layout: Layout) -> list[Demand]:
    def asked(column: str, declared: bool, nothing: object) -> Iterable[Any]:
        return _values(table, column, nothing) if declared else repeat(nothing)

    # A node without a process would have nothing to do.
    processes = numbers(table, "processes")
    nodes = np.fmin(np.nan_to_num(numbers(table, "nodes")), processes)
    rank_cores = np.ceil(processes / np.maximum(nodes, 1)) * np.fmax(numbers(table, "threads"), 1)
    sockets = np.where((nodes > 0) | (numbers(table, "cores") > 0), 0, np.nan_to_num(numbers(table, "sockets")))
    return list(
        map(
            cache(partial(make_demand, layout)),
            _values(table, "cores", 0),
            nodes.astype(np.int64).tolist(),
            sockets.astype(np.int64).tolist(),
            np.nan_to_num(rank_cores).astype(np.int64).tolist(),
            asked("memory", layout.has_memory, 0),
            asked("gpus", layout.has_gpus, 0),
            asked("node_groups", layout.has_groups, ""),
            asked("package", layout.has_packages, ""),
            asked("allowed_nodes", "allowed_nodes" in table, ""),
            asked("excluded_nodes", "excluded_nodes" in table, ""),
        )
    )


def _values(table: pd.DataFrame, column: str, empty: Any = None) -> list[Any]:
    if column not in table:
        return [empty] * len(table)
    cells = table[column]
    if isinstance(cells.dtype, pd.StringDtype):
        codes, distinct = pd.factorize(cells)
        values: list[Any] = np.array([*distinct, empty], dtype=object)[codes].tolist()
    else:
        values = cells.to_numpy(dtype=object, na_value=empty).tolist()
    return values


def _optional(values: NDArray[np.float64]) -> list[float | None]:
    """None for NaN. Limits and priorities repeat a great deal, so equal values share one object."""
    codes, distinct = pd.factorize(values)
    shared: list[float | None] = np.array([*distinct.tolist(), None], dtype=object)[codes].tolist()
    return shared


def _rows(table: pd.DataFrame, columns: list[str]) -> Iterable[Mapping[str, Any]]:
    if not columns:
        return repeat(_Cells({}, 0))
    return map(_Cells, repeat({name: _values(table, name) for name in columns}), range(len(table)))


def rows_named_in(table: pd.DataFrame, column: str) -> dict[int, list[int]]:
    """For each row, the rows whose ids its cell joins with semicolons. The parts of a split job share an id."""
    if column not in table:
        return {}
    rows: dict[str, list[int]] = {}
    for row, job_id in enumerate(table["job_id"].tolist()):
        rows.setdefault(str(job_id), []).append(row)
    cells = enumerate(_values(table, column))
    return {row: [each for name in names.split(";") for each in rows[name]] for row, names in cells if names}
