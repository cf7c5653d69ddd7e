"""Brings jobs in at their submit times."""

from functools import partial

from sim.execution.lifecycle import Lifecycle
from sim.model import reasons
from sim.model.columns import numbers, round_to_ticks
from sim.state.agenda import ARRIVAL
from sim.state.records import JobRecord
from sim.state.run_state import RunState


class Arrivals:
    """Keeps only the workload's next arrival on the agenda, and makes the records of its jobs in batches."""

    def __init__(self, state: RunState, lifecycle: Lifecycle) -> None:
        """Schedule the first arrival. Jobs that wait for others must have been marked by now."""
        self._state = state
        self._agenda = state.agenda
        self._lifecycle = lifecycle
        self.coming: list[JobRecord] = []
        """Last first, so that the next is popped off the end."""
        jobs = state.jobs
        not_before = round_to_ticks(numbers(jobs.table, "not_before"))
        is_deferred = not_before > numbers(jobs.table, "submit")
        for row in jobs.factory.by_submit[is_deferred[jobs.factory.by_submit]]:
            self._defer(jobs.all()[row], float(not_before[row]))
        if self._take_next_batch():
            state.awaited_events += 1
            self._agenda.at(self.coming[-1].job.submit, ARRIVAL, self._arrive)

    def add(self, record: JobRecord) -> None:
        """Have a job that a process has just submitted arrive in this instant."""
        state = self._state
        state.open += 1
        state.demands.add(record.demand)
        for subscriber in state.signals.job_added:
            subscriber(record)
        not_before = record.job.extra.get("not_before", 0.0)
        if not_before > record.job.submit:
            self._defer(record, not_before)
        if record.missing is None:
            state.schedule_awaited(record.job.submit, ARRIVAL, self._admit, record)

    def _admit(self, record: JobRecord) -> None:
        # Cython cannot take another module's `cpdef` method as a value.
        self._lifecycle.admit(record)

    def _defer(self, record: JobRecord, until: float) -> None:
        record.blocks = (reasons.NOT_BEFORE,)
        self._state.schedule_awaited(until, ARRIVAL, partial(self._lifecycle.unblock, record), reasons.NOT_BEFORE)

    def _take_next_batch(self) -> bool:
        while not self.coming:
            batch = self._state.jobs.next_batch()
            if not batch:
                return False
            self.coming += [record for record in reversed(batch) if record.missing is None]
        return True

    def _arrive(self, _: None) -> None:
        coming, now = self.coming, self._agenda.now
        while coming:
            record = coming[-1]
            submit = record.job.submit
            if submit > now:
                self._agenda.at(submit, ARRIVAL, self._arrive)
                return
            self._lifecycle.admit(coming.pop())
            if not coming and self._take_next_batch():
                self._state.archive_finished()
        self._state.awaited_events -= 1
