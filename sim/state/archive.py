"""What is over, as columns. As objects it would take five times the memory."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.cluster.layout import Layout
from sim.cluster.range_text import places
from sim.model.reasons import Reason
from sim.state.job_factory import Rows
from sim.state.records import Attempt, JobRecord


class _Columns:
    """Arrays that grow in place."""

    def __init__(self, **types: type) -> None:
        self._types = types
        self._bytes: dict[str, bytearray] = defaultdict(bytearray)

    def extend(self, **values: Any) -> None:
        for name, column in values.items():
            convert = np.fromiter if isinstance(column, list) else np.asarray
            self._bytes[name] += convert(column, self._types[name]).tobytes()

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.frombuffer(self._bytes[name], self._types[name])


class Archive:
    """The attempts, jobs and wait changes that nothing can alter any more."""

    def __init__(self, layout: Layout, jobs: int) -> None:
        """Make empty columns for so many jobs."""
        self._layout = layout
        self.attempts = _Columns(
            **dict.fromkeys(("row", "number", "count"), np.int64),
            **dict.fromkeys(("start", "end", "saved", "estimate", "overhead", "died", "undisturbed"), float),
        )
        """In the order they started, like the lists below."""
        self.outcomes: list[str] = []
        self.reasons: list[Reason | None] = []
        self.causes: list[str | None] = []
        self.places = [places(layout, [])]
        """Of each batch."""

        self.jobs: dict[str, NDArray[Any]] = {
            name: np.full(jobs, np.nan) for name in ("ready", "start", "queued", "closed", "estimate")
        }
        self.jobs |= {name: np.empty(jobs, object) for name in ("state", "reason")}

        self._wait_changes = _Columns(row=np.int64, time=float)
        self._wait_causes: list[Any] = []
        self.wait_history: Any = None
        """What the result makes of the wait changes, which it takes the place of."""

    def add_attempts(self, ended: list[Attempt]) -> None:
        """Append attempts that have ended, in the order they started."""
        overhead, died = np.zeros(len(ended)), np.full(len(ended), np.nan)
        causes: list[str | None] = [None] * len(ended)
        limits = np.array([attempt.record.kill_after for attempt in ended], float)
        undisturbed = np.fmin([attempt.runtime for attempt in ended], limits)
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
            saved=np.round([attempt.saved for attempt in ended], 6),
            estimate=[attempt.estimate for attempt in ended],
            overhead=overhead,
            died=died,
            undisturbed=undisturbed,
        )
        self.outcomes += [attempt.outcome for attempt in ended]
        self.reasons += [attempt.reason for attempt in ended]
        self.causes += causes
        self.places.append(places(self._layout, [attempt.cores for attempt in ended]))

    def add_jobs(self, records: list[JobRecord]) -> Rows:
        """Fill in the rows of jobs that have their final state, and return those rows."""
        rows, jobs = np.fromiter([record.job.row for record in records], np.int64), self.jobs
        jobs["ready"][rows] = [record.ready for record in records]
        jobs["start"][rows] = [record.started for record in records]
        jobs["queued"][rows] = [record.queued for record in records]
        jobs["closed"][rows] = [record.closed for record in records]
        jobs["estimate"][rows] = [record.job.estimate for record in records]
        jobs["state"][rows] = np.fromiter([record.state for record in records], object)
        jobs["reason"][rows] = np.fromiter([record.reason for record in records], object)
        return rows

    def add_wait_changes(self, changes: list[Any]) -> None:
        """Append the flat triples of `WaitLog.changes`."""
        self._wait_changes.extend(row=changes[::3], time=changes[1::3])
        self._wait_causes += changes[2::3]

    def take_wait_changes(self) -> tuple[Rows, NDArray[np.float64], list[Any]]:
        """Hand over the three columns of all wait changes, and forget them."""
        changes, causes = self._wait_changes, self._wait_causes
        self._wait_changes, self._wait_causes = _Columns(row=np.int64, time=float), []
        return changes["row"], changes["time"], causes

    def make_room(self, rows: int) -> None:
        """Lengthen the columns of jobs to so many rows, for those that were submitted during the run."""
        self.jobs = {name: cells if len(cells) == rows else np.resize(cells, rows) for name, cells in self.jobs.items()}
