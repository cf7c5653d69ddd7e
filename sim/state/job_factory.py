"""Turns rows of a workload's table into the engine's jobs and records."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.model.columns import Coded, numbers, round_to_ticks
from sim.model.demands import demands_of
from sim.model.job import ASSUMED_LIMIT, RUNTIME_PREFIX, make_jobs
from sim.model.rules import Rules
from sim.state.records import Record

Rows = NDArray[np.int64]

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

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy takes its own row alone.
        return _Cells, ({name: [value] for name, value in self.items()}, 0)

    def __repr__(self) -> str:
        return repr(dict(self))


class Intake:
    def __init__(self, table: pd.DataFrame, layout: Layout, rules: Rules, default_priority: float) -> None:
        self.submit = round_to_ticks(numbers(table, "submit"))
        self.by_submit: Rows = np.argsort(self.submit, kind="stable")
        """The rows in order of submission, which ties and draws go by, so that the order of a file is of no account."""
        self._runtime = round_to_ticks(numbers(table, "runtime"))
        self._ids = table["job_id"].to_numpy()
        walltime = round_to_ticks(numbers(table, "walltime"))
        maximum = np.full(len(table), rules.max_walltime or np.nan)
        if rules.queue_max_walltime and "queue" in table:
            maximum = np.fmin(maximum, table["queue"].map(rules.queue_max_walltime).to_numpy(dtype=float))
        limit = round_to_ticks(np.fmin(walltime, maximum))
        self.has_no_limit = np.isnan(limit)
        self._limits = [Coded(each) for each in (walltime, limit, np.nan_to_num(limit, nan=ASSUMED_LIMIT))]
        self._kill_after = Coded(round_to_ticks((limit if rules.overrun == "kill" else maximum) + rules.grace))
        self._priority = Coded(np.nan_to_num(numbers(table, "priority"), nan=default_priority))
        self._as_given = [Coded(table[name].array) if name in table else None for name in _AS_GIVEN]
        further = [name for name in table.columns if name not in _FIELDS and not name.startswith(_HIDDEN_PREFIXES)]
        self._further = _cells(table, further)
        self._runtimes = _cells(table, [name for name in table.columns if name.startswith(RUNTIME_PREFIX)])

        self.demands, self._demand_numbers = demands_of(table, layout)
        self._shapes = np.array(
            [(each, each.cores, each.nodes or None, each.sockets or None) for each in self.demands], object
        )
        self.sizes: Rows = np.array([each.cores for each in self.demands], np.int64)[self._demand_numbers]

    def demand(self, row: int) -> Demand:
        return self.demands[int(self._demand_numbers[row])]

    def records(self, rows: Rows) -> list[Record]:
        listed, submit = rows.tolist(), self.submit[rows].tolist()
        demands, *sizes = self._shapes[self._demand_numbers[rows]].T.tolist()
        jobs = make_jobs(
            listed,
            self._ids[rows].tolist(),
            submit,
            *sizes,
            *(column.at(rows) for column in self._limits),
            submit,
            self._priority.at(rows),
            *(repeat(None) if column is None else column.at(rows) for column in self._as_given),
            _by_row(self._further, listed),
        )
        runtime, kill_after = self._runtime[rows].tolist(), self._kill_after.at(rows)
        return list(map(Record, jobs, demands, runtime, _by_row(self._runtimes, listed), kill_after))


def _cells(table: pd.DataFrame, columns: list[str]) -> dict[str, list[Any]]:
    def values(cells: Any) -> Any:
        if isinstance(cells.dtype, pd.StringDtype):
            return Coded(cells.array).at()
        return cells.to_numpy(object, na_value=None).tolist()

    return {name: values(table[name]) for name in columns}


def _by_row(columns: dict[str, list[Any]], rows: list[int]) -> Iterable[Mapping[str, Any]]:
    return map(_Cells, repeat(columns), rows) if columns else repeat(_Cells({}, 0))
