"""What is over, as columns. As objects it would take five times the memory."""

from collections import defaultdict
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sim.cluster.layout import Layout
from sim.cluster.range_text import places
from sim.model.columns import array_of
from sim.model.job import STATES
from sim.model.reasons import Reason
from sim.state.job_factory import Rows
from sim.state.records import Attempt, JobRecord

_USUAL = {text: pa.repeat(pa.scalar(text, pa.large_string()), 2**15) for text in (None, "completed")}
_STATE_NUMBERS = {state: number for number, state in enumerate(STATES)}


class _Columns:
    """Arrays that grow. They begin with the room that most runs need, since each move leaves a hole in the heap."""

    def __init__(self, room: int, **types: type) -> None:
        self._arrays: dict[str, NDArray[Any]] = {name: np.empty(room, kind) for name, kind in types.items()}
        self._length = 0
        self._is_shared = False

    def __deepcopy__(self, _: object) -> "_Columns":
        # The copy has no room to spare, so it moves to arrays of its own when it first grows.
        self._is_shared = True
        twin = copy(self)
        twin._arrays = {name: cells[: self._length] for name, cells in self._arrays.items()}
        return twin

    def extend(self, **values: Any) -> None:
        start = self._length
        for name, column in values.items():
            cells, self._length = self._arrays[name], start + len(column)
            if self._length > len(cells):
                cells = np.empty(self._length * 3 // 2, cells.dtype)
                cells[:start] = self._arrays[name][:start]
                self._arrays[name] = cells
            cells[start : self._length] = array_of(column, cells.dtype.type) if isinstance(column, list) else column

    def __getitem__(self, name: str) -> NDArray[Any]:
        cells = self._arrays[name][: self._length]
        return cells.copy() if self._is_shared else cells


class _Texts:
    """Columns of text that grow by a piece at a time. The result's table takes the pieces over without a copy."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[Any]] = defaultdict(list)

    def __deepcopy__(self, _: object) -> "_Texts":
        twin = _Texts()
        twin._pieces.update({name: pieces[:] for name, pieces in self._pieces.items()})
        return twin

    def extend(self, **values: Any) -> None:
        for name, column in values.items():
            if not isinstance(column, list):
                self._pieces[name].append(column)
            elif column and column[0] in _USUAL and column == [column[0]] * len(column):
                self._pieces[name] += same_texts(column[0], len(column)).chunks
            else:
                self._pieces[name].append(pa.array(column, pa.large_string()))

    def __getitem__(self, name: str) -> Any:
        return pa.chunked_array(self._pieces[name], pa.large_string())


def same_texts(text: str | None, rows: int) -> Any:
    """Return a column of None or of "completed", as most jobs and attempts have, that takes no memory of its own."""
    piece = _USUAL[text]
    return pa.chunked_array([piece[: rows - at] for at in range(0, rows, len(piece))], piece.type)


def reason_texts(reasons: list[Reason | None]) -> dict[str, list[Any]]:
    """Return the columns `reason` and `message`, with None where there is no reason."""
    if not any(reasons):
        return {"reason": reasons, "message": reasons}
    return {
        "reason": [reason and reason.name for reason in reasons],
        "message": [reason and reason.message for reason in reasons],
    }


class SharedList(NamedTuple):
    """The beginning of a list that only grows, which a fork shares with the run that it came from."""

    owner: Any
    name: str
    """That of the owner's attribute, which has the rest."""
    source: list[Any]
    length: int


class Archive:
    """The attempts, jobs and wait changes that nothing can alter any more."""

    def __init__(self, layout: Layout, jobs: int) -> None:
        """Make empty columns for so many jobs."""
        self._layout = layout
        self.attempts = _Columns(
            jobs,
            row=np.int32,
            **dict.fromkeys(("number", "count"), np.int64),
            **dict.fromkeys(("start", "end", "saved", "estimate", "overhead", "died", "undisturbed"), float),
        )
        """In the order they started."""
        self.attempt_texts = _Texts()
        """Their `outcome`, `reason`, `message`, `nodes`, `core_ids` and `cause`."""

        self.jobs: dict[str, NDArray[Any]] = {
            name: np.full(jobs, np.nan) for name in ("ready", "start", "queued", "closed", "estimate")
        }
        self.jobs["state"] = np.zeros(jobs, np.uint8)
        """A position in `STATES`."""
        self.job_reasons: dict[int, Reason] = {}
        """By row, for the jobs that have one."""

        # Each job joins the queue and leaves it.
        self._wait_changes = _Columns(2 * jobs, row=np.int64, time=float)
        self.wait_causes: list[Any] = []
        self.wait_history: Any = None
        """What the result makes of the wait changes, which it takes the place of."""

        self.shared: list[SharedList] = []
        """Oldest first."""
        self._is_lent = False

    def lend(self) -> tuple[object, ...]:
        """Return the columns of jobs for a fork to share. Each of the two runs copies them before it writes."""
        self._is_lent = True
        return self.jobs, self.job_reasons

    def take_in_shared(self) -> None:
        """Make whole the lists whose beginnings are shared, once the run has ended."""
        while self.shared:
            owner, name, source, length = self.shared.pop()
            setattr(owner, name, source[:length] + getattr(owner, name))

    def add_attempts(self, ended: list[Attempt]) -> None:
        """Append attempts that have ended, in the order they started."""
        overhead, died = np.zeros(len(ended)), np.full(len(ended), np.nan)
        causes: list[str | None] = [None] * len(ended)
        limits = array_of([attempt.record.kill_after for attempt in ended], float)
        undisturbed = np.fmin(array_of([attempt.runtime for attempt in ended], float), limits)
        for at, attempt in enumerate(ended):
            if attempt.cause:
                died[at], causes[at] = attempt.died, attempt.cause[0].name
            if attempt.timeline and attempt.end is not None:
                undisturbed[at] = attempt.undisturbed
                alive = attempt.alive_for(attempt.end)
                overhead[at] = round(alive - attempt.timeline.progress(alive)[0], 6)
        self.attempts.extend(
            row=[attempt.record.job.row for attempt in ended],
            number=[attempt.number for attempt in ended],
            count=[attempt.count for attempt in ended],
            start=[attempt.start for attempt in ended],
            end=[attempt.end for attempt in ended],
            saved=array_of([attempt.saved for attempt in ended], float).round(6),
            estimate=[attempt.estimate for attempt in ended],
            overhead=overhead,
            died=died,
            undisturbed=undisturbed,
        )
        nodes, core_ids = places(self._layout, [attempt.cores for attempt in ended])
        self.attempt_texts.extend(
            outcome=[attempt.outcome for attempt in ended],
            **reason_texts([attempt.reason for attempt in ended]),
            nodes=nodes,
            core_ids=core_ids,
            cause=causes,
        )

    def add_jobs(self, records: list[JobRecord]) -> Rows:
        """Fill in the rows of jobs that have their final state, and return those rows."""
        if self._is_lent:
            self.jobs = {name: cells.copy() for name, cells in self.jobs.items()}
            self.job_reasons, self._is_lent = dict(self.job_reasons), False
        rows, jobs = array_of([record.job.row for record in records], np.int64), self.jobs
        jobs["ready"][rows] = array_of([record.ready for record in records], float)
        jobs["start"][rows] = array_of([record.started for record in records], float)
        jobs["queued"][rows] = array_of([record.queued for record in records], float)
        jobs["closed"][rows] = array_of([record.closed for record in records], float)
        jobs["estimate"][rows] = array_of([record.job.estimate for record in records], float)
        jobs["state"][rows] = array_of([_STATE_NUMBERS[record.state] for record in records], np.uint8)
        self.job_reasons |= {record.job.row: record.reason for record in records if record.reason is not None}
        return rows

    def add_wait_changes(self, changes: list[Any]) -> None:
        """Append the flat triples of `WaitLog.changes`."""
        self._wait_changes.extend(row=changes[::3], time=changes[1::3])
        self.wait_causes += changes[2::3]

    def take_wait_changes(self) -> tuple[Rows, NDArray[np.float64], list[Any]]:
        """Hand over the three columns of all wait changes, and forget them."""
        changes, causes = self._wait_changes, self.wait_causes
        self._wait_changes, self.wait_causes = _Columns(0, row=np.int64, time=float), []
        return changes["row"], changes["time"], causes

    def make_room(self, rows: int) -> None:
        """Lengthen the columns of jobs to so many rows, for those that were submitted during the run."""
        self.jobs = {name: cells if len(cells) == rows else np.resize(cells, rows) for name, cells in self.jobs.items()}
