"""Runs a simulation only until some of its jobs have started."""

from collections.abc import Iterable
from math import inf

import numpy as np

from sim.engine import Engine
from sim.model.reasons import Reason
from sim.state.records import DONE, EXPECTED, QUEUED, Attempt, JobRecord
from sim.state.wait_log import BySize

AFTER_OTHERS = Reason("dependency", "A job that it waits for has not completed")
_DECISIONS_AT_ONCE = 8


class FirstStarts:
    """Notes when each of some jobs first starts. A split job starts with its first part."""

    def __init__(self, engine: Engine, jobs: Iterable[int]) -> None:
        """`jobs` are rows of the workload that have been submitted."""
        self._engine = engine
        table = engine.state.jobs
        self._parts = [[table.record(row) for row in table.rows_of(job)] for job in jobs]
        self.times = np.full(len(self._parts), inf)
        """Infinite for a job that has not started."""
        self._awaited = {part: at for at, parts in enumerate(self._parts) for part in parts if part}
        for record in list(self._awaited):
            if record.attempt is not None:
                self._on_start(record.attempt)
            elif record.stage is DONE:
                self._on_close(record)
        engine.state.signals.attempt_started.append(self._on_start)
        engine.state.signals.job_closed.append(self._on_close)

    def _on_start(self, attempt: Attempt) -> None:
        at = self._awaited.get(attempt.record)
        if at is not None:
            self.times[at] = attempt.record.started
            for part in filter(None, self._parts[at]):
                self._on_close(part)

    def _on_close(self, record: JobRecord) -> None:
        self._awaited.pop(record, None)

    def run(self, until: float) -> bool:
        """Advance until each job has started or has ended without, and return whether that was by `until`."""
        self._engine.state.waits.is_read = False
        while self._awaited and self._engine.advance(until, _DECISIONS_AT_ONCE):
            pass
        return not self._awaited

    def reasons(self) -> list[Reason | None]:
        """Return why each job waits now or has ended, or None for one that has started."""
        firsts = (next(filter(None, parts)) for parts in self._parts)
        return [None if time < inf else self._reason(record) for record, time in zip(firsts, self.times, strict=True)]

    def _reason(self, record: JobRecord) -> Reason | None:
        if record.stage is DONE:
            return record.reason
        if record.stage is EXPECTED:
            return AFTER_OTHERS
        if record.stage is not QUEUED:
            return record.blocks[0]
        own = self._engine.state.waits.own.get(record.job)
        reason: Reason | BySize = own[0] if own else record.cohort.reason
        if isinstance(reason, BySize):
            return reason.small if record.job.cores <= reason.up_to else reason.reason
        return reason
