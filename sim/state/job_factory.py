"""Turns rows of a workload's table into the engine's jobs and records."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.demand import Demand, demand_for
from sim.cluster.layout import Layout
from sim.kernel.ticks import snap
from sim.model.columns import Coded, maximum_times, numbers, round_to_ticks
from sim.model.demands import demand_arguments, demands_of
from sim.model.job import ASSUMED_LIMIT, RUNTIME_PREFIX, make_job, make_jobs
from sim.model.rules import Rules
from sim.state.records import JobRecord

Rows = NDArray[np.int64]
Times = NDArray[np.float64]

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
        # A pickle takes its own row alone.
        return _Cells, ({name: [value] for name, value in self.items()}, 0)

    def __deepcopy__(self, _: object) -> "_Cells":
        return self

    def __repr__(self) -> str:
        return repr(dict(self))


class JobFactory:
    """Keeps a workload as compact columns, and makes the jobs and records of any of its rows."""

    def __init__(self, table: pd.DataFrame, layout: Layout, rules: Rules, default_priority: float) -> None:
        """Read the columns of a checked workload. `default_priority` is that of jobs which give none."""
        self.table, self.rules = table, rules
        self._layout, self._default_priority = layout, default_priority
        self.submit = round_to_ticks(numbers(table, "submit"))
        self.by_submit: NDArray[Any] = np.argsort(self.submit, kind="stable").astype(np.int32)
        """The rows in order of submission, which ties and draws go by, so that the order of a file is of no account."""
        self._runtime = round_to_ticks(numbers(table, "runtime"))
        self._ids = table["job_id"].to_numpy()
        queue_maximum = maximum_times(table, None, rules.queue_max_walltime)
        walltime, limit, estimate, kill_after = _limits(numbers(table, "walltime"), queue_maximum, rules)
        self.has_no_limit = np.isnan(limit)
        self._limits = [Coded(each) for each in (walltime, limit, estimate)]
        self._kill_after = Coded(kill_after)
        self._priority = Coded(np.nan_to_num(numbers(table, "priority"), nan=default_priority))
        self._as_given = [Coded(table[name].array) if name in table else None for name in _AS_GIVEN]
        self._further = _cells(table, filter(_is_further, table.columns))
        self._runtimes = _cells(table, filter(_is_runtime, table.columns))

        self.demands, demand_numbers = demands_of(table, layout)
        self._demand_numbers = demand_numbers.astype(np.min_scalar_type(len(self.demands)))
        self._shapes = np.array([(each, *_sizes(each)) for each in self.demands], object)

    @property
    def sizes(self) -> Rows:
        """The cores that each row needs."""
        by_row: Rows = np.array([each.cores for each in self.demands], np.int64)[self._demand_numbers]
        return by_row

    def for_table(self, table: pd.DataFrame) -> "JobFactory":
        """Return a factory for other rows in the same run."""
        return JobFactory(table, self._layout, self.rules, self._default_priority)

    def demand(self, row: int) -> Demand:
        """Return what a row of the table asks for."""
        return self.demands[int(self._demand_numbers[row])]

    def records(self, rows: Rows) -> list[JobRecord]:
        """Make the records of these rows of the table."""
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
        return list(map(JobRecord, jobs, demands, runtime, _by_row(self._runtimes, listed), kill_after))

    def record_from(self, row: int, cells: Mapping[str, Any]) -> JobRecord:
        """Make the record of a submitted job from its checked cells. A table of one row would take far longer."""
        demand = demand_for(self._layout, demand_arguments(cells, self._layout))
        given = np.array([[cells.get("walltime")], [self.rules.queue_max_walltime.get(cells.get("queue", ""))]], float)
        *limits, kill_after = (
            None if np.isnan(each[0]) else float(each[0]) for each in _limits(given[0], given[1], self.rules)
        )
        job = make_job(
            *(row, cells["job_id"], cells["submit"], *_sizes(demand), *limits, cells["submit"]),
            cells.get("priority", self._default_priority),
            *map(cells.get, _AS_GIVEN),
            _Cells({name: [cells[name]] for name in filter(_is_further, cells)}, 0),
        )
        runtimes = {name: cells[name] for name in filter(_is_runtime, cells)}
        return JobRecord(job, demand, snap(cells["runtime"]), runtimes, kill_after)


def _limits(walltime: Times, queue_maximum: Times, rules: Rules) -> tuple[Times, Times, Times, Times]:
    """Each job's own limit, the least of all its limits, its first estimate, and when it is killed."""
    walltime = round_to_ticks(walltime)
    maximum = np.fmin(queue_maximum, rules.max_walltime or np.nan)
    limit = round_to_ticks(np.fmin(walltime, maximum))
    enforced = limit if rules.overrun == "kill" else maximum
    return walltime, limit, np.where(np.isnan(limit), ASSUMED_LIMIT, limit), round_to_ticks(enforced + rules.grace)


def _sizes(demand: Demand) -> tuple[int, int | None, int | None]:
    return demand.cores, demand.nodes or None, demand.sockets or None


def _is_further(column: str) -> bool:
    return column not in _FIELDS and not column.startswith(_HIDDEN_PREFIXES)


def _is_runtime(column: str) -> bool:
    return column.startswith(RUNTIME_PREFIX)


def _cells(table: pd.DataFrame, columns: Iterable[str]) -> dict[str, list[Any]]:
    def values(cells: Any) -> Any:
        if isinstance(cells.dtype, pd.StringDtype):
            return Coded(cells.array).at()
        return cells.to_numpy(object, na_value=None).tolist()

    return {name: values(table[name]) for name in columns}


def _by_row(columns: dict[str, list[Any]], rows: list[int]) -> Iterable[Mapping[str, Any]]:
    return map(_Cells, repeat(columns), rows) if columns else repeat(_Cells({}, 0))
