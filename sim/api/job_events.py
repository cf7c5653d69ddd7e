"""The SimPy events on which a process waits for a job's start or end."""

from math import isnan
from typing import Any

from simpy import Event

from sim.api.environment import Environment
from sim.state.records import DONE, Attempt, JobRecord
from sim.state.run_state import RunState


class JobEvents:
    """Makes the events, and triggers them. A job is given by its row in the workload."""

    def __init__(self, state: RunState, env: Environment) -> None:
        """Nothing is subscribed to until the first event is asked for."""
        self._state = state
        self._env = env
        self._starts: dict[int, list[Event]] = {}
        self._ends: dict[int, list[Event]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave the events behind in a copy, along with the processes that wait for them."""
        return vars(self) | {"_starts": {}, "_ends": {}}

    def when_started(self, job: int) -> Event:
        """Return an event for the job's first start. Its value is that time, or None if the job ends without one."""
        event = self._new_event()
        if self._final_state(job) or any(record is None or record.attempt for record in self._records(job)):
            return event.succeed(self._first_start(job))
        self._starts.setdefault(job, []).append(event)
        return event

    def when_ended(self, job: int) -> Event:
        """Return an event for the job's end. Its value is the job's final state."""
        event, final_state = self._new_event(), self._final_state(job)
        if final_state:
            return event.succeed(final_state)
        self._ends.setdefault(job, []).append(event)
        return event

    def _new_event(self) -> Event:
        signals = self._state.signals
        if self._on_job_closed not in signals.job_closed:
            signals.job_closed.append(self._on_job_closed)
            signals.attempt_started.append(self._on_attempt_started)
        return self._env.event()

    def _records(self, job: int) -> list[JobRecord | None]:
        jobs = self._state.jobs
        return [jobs.record(row) for row in jobs.rows_of(job)]

    def _first_start(self, job: int) -> float | None:
        rows = self._state.jobs.rows_of(job)
        starts = [record.started for record in self._records(job) if record]
        starts += self._state.archive.jobs["start"][rows.start : rows.stop].tolist()
        return min((start for start in starts if not isnan(start)), default=None)

    def _final_state(self, job: int) -> str | None:
        """A split job ends with its last part, in the state of the first that did not complete."""
        parts = [record for record in self._records(job) if record]
        if any(part.stage is not DONE for part in parts):
            return None
        mishaps = [part for part in parts if part.state != "completed"]
        return min(mishaps, key=lambda part: part.closed or 0.0).state if mishaps else "completed"

    def _on_attempt_started(self, attempt: Attempt) -> None:
        for event in self._starts.pop(self._state.jobs.source[attempt.record.job.row], ()):
            event.succeed(attempt.start)

    def _on_job_closed(self, record: JobRecord) -> None:
        job = self._state.jobs.source[record.job.row]
        final_state = self._final_state(job) if job in self._starts or job in self._ends else None
        if final_state is None:
            return
        for event in self._starts.pop(job, ()):
            event.succeed(None)
        for event in self._ends.pop(job, ()):
            event.succeed(final_state)
