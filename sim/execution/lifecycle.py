"""A job's way from submission through the queue to its final state."""

from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from sim.api.scheduler import overridden
from sim.cluster.placement import is_feasible
from sim.model import reasons
from sim.model.columns import numbers, round_to_ticks
from sim.model.job import Job, update_job
from sim.model.reasons import Reason
from sim.state.agenda import ACTION, ARRIVAL, END, LIMIT
from sim.state.records import DONE, EXPECTED, QUEUED, RUNNING, SET_ASIDE, Attempt, Record

if TYPE_CHECKING:
    from sim.engine import Engine


class Lifecycle:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._queue = engine.queue
        self._log = engine.wait_log
        scheduler, roster = engine.scheduler, engine.roster
        self._on_submit = overridden(scheduler, "on_submit")
        self._on_queue = overridden(scheduler, "on_queue")
        self._on_leave = overridden(scheduler, "on_leave")
        self._queue_key = overridden(scheduler, "queue_key")
        self.order_changes = False
        if order := engine.choices.order:
            start, self.order_changes = self._agenda.now, order.changes
            self._queue_key = lambda job: order.key(job, self._agenda.now, start)
        self._cohort = overridden(scheduler, "cohort")
        self._everyone = None if self._cohort else self._log.cohort(None, self._agenda.now)
        self._max_wait = engine.rules.max_wait
        self._estimated = engine.estimates.estimator is not None

        self.open: int = len(engine.records)
        self.feasible = {demand for demand in roster.intake.demands if is_feasible(engine.layout, demand)}
        self._awaited = engine.dependencies.awaited
        not_before = round_to_ticks(numbers(engine.table, "not_before"))
        is_deferred = not_before > numbers(engine.table, "submit")
        for row in roster.intake.by_submit[is_deferred[roster.intake.by_submit]]:
            (record := roster.all()[row]).blocks = (reasons.NOT_BEFORE,)
            engine.expect(float(not_before[row]), ARRIVAL, partial(self.unblock, record), reasons.NOT_BEFORE)
        self._batches = roster.by_arrival()
        self._arrivals: list[Record] = []
        """Last first, so that the next is popped off the end."""
        self._take_next_batch()
        engine.ahead += 1
        self._agenda.at(self._arrivals[-1].job.submit, ARRIVAL, self._arrive)

    def _take_next_batch(self) -> bool:
        waiting_for_others = self._engine.dependencies.missing
        for batch in self._batches:
            self._arrivals += filterfalse(waiting_for_others.__contains__, reversed(batch))
            if self._arrivals:
                return True
        return False

    def _arrive(self, _: None) -> None:
        arrivals, now = self._arrivals, self._agenda.now
        while arrivals:
            if (submit := arrivals[-1].job.submit) > now:
                self._agenda.at(submit, ARRIVAL, self._arrive)
                return
            self.admit(arrivals.pop())
            if not arrivals and self._take_next_batch():
                self._engine.put_away()
        self._engine.ahead -= 1

    def admit(self, record: Record) -> None:
        engine = self._engine
        if record.stage is not EXPECTED:
            return
        record.ready = self._agenda.now
        if self._estimated:
            engine.estimates.refresh(record)
        if self._on_submit:
            self._on_submit(engine.view, record.job)
        if record.stage is not EXPECTED:
            return
        if record.demand not in self.feasible:
            self.close(record, "rejected", engine.in_its_words(record, reasons.TOO_LARGE))
        elif record.blocks:
            self._set_aside(record)
        else:
            engine.arrived.append(record.job)
            self._enqueue(record)

    def _enqueue(self, record: Record) -> None:
        job, now = record.job, self._agenda.now
        record.stage = QUEUED
        record.waiting_since = now
        self._queue._add(job, self._key(job))
        record.cohort = cohort = self._everyone or self._log.cohort(self._cohort(job), now)
        self._log.changes += (job.row, now, cohort)
        if self._max_wait:
            self._agenda.at(now + self._max_wait, LIMIT, self._wait_expires, (record, now))
        if self._on_queue:
            self._on_queue(self._engine.view, job)

    def stop_waiting(self, record: Record, stage: str) -> None:
        job, now, was = record.job, self._agenda.now, record.stage
        record.stage = stage
        if was is QUEUED or was is SET_ASIDE:
            record.queued += now - record.waiting_since
            self._log.note(job, now, None)
        if was is QUEUED:
            self._queue._remove(job)
            if self._on_leave:
                self._on_leave(self._engine.view, job)

    def block(self, record: Record, reason: Reason, delay: float | None = None) -> None:
        """Keep a job out of the queue, for `delay` seconds or until unblocked. A running job runs on."""
        if reason not in record.blocks:
            record.blocks += (reason,)
        if delay is not None:
            self._engine.expect(self._agenda.now + delay, ARRIVAL, partial(self.unblock, record), reason)
        is_running = record.attempt is not None and record.attempt.end is None
        if record.stage is not EXPECTED and not is_running:
            self._set_aside(record)

    def unblock(self, record: Record, reason: Reason) -> None:
        record.blocks = tuple(block for block in record.blocks if block is not reason)
        # By way of the agenda, so that the queue never grows under a policy that is looping over it.
        self._agenda.at(self._agenda.now, ARRIVAL, self._reconsider, record)

    def _set_aside(self, record: Record) -> None:
        engine, job = self._engine, record.job
        self.stop_waiting(record, SET_ASIDE)
        record.waiting_since = now = self._agenda.now
        self._log.note(job, now, record.blocks[0])
        engine.changed = True
        if job in engine.pool.holds:
            engine.pool.release(job)
            engine.scheduler.on_hold_lost(engine.view, job)

    def _reconsider(self, record: Record) -> None:
        if record.stage is SET_ASIDE and record.blocks:
            self._set_aside(record)
        elif record.stage is SET_ASIDE:
            self.stop_waiting(record, EXPECTED)
            self._engine.estimates.refresh(record)
            self._enqueue(record)
            self._engine.changed = True

    def change_priority(self, record: Record, priority: float) -> None:
        self._agenda.at(self._agenda.now, ACTION, partial(self._reorder, record), priority)

    def _reorder(self, record: Record, priority: float) -> None:
        engine, job = self._engine, record.job
        if record.stage is QUEUED:
            self._queue._remove(job)
            engine.scheduler.on_leave(engine.view, job)
        update_job(job, "priority", priority)
        if record.stage is QUEUED:
            self._queue._add(job, self._key(job))
            engine.scheduler.on_queue(engine.view, job)
        engine.changed = True

    def _key(self, job: Job) -> tuple[Any, float, float, int]:
        return self._queue_key(job) if self._queue_key else -job.priority, job.queued_at, job.submit, job.row

    def sort_again(self) -> None:
        self._queue._sort(self._key)

    def _wait_expires(self, stay: tuple[Record, float]) -> None:
        record, since = stay
        if record.stage is QUEUED and record.waiting_since == since:
            self.close(record, "timeout", self._engine.in_its_words(record, reasons.MAX_WAIT))

    def close(self, record: Record, state: str, reason: Reason | None) -> None:
        """Give a job that is not running its final state."""
        job, pool = record.job, self._engine.pool
        if record.stage is RUNNING:
            record.stage = DONE
        else:
            self.stop_waiting(record, DONE)
            self._engine.changed = True
        record.state, record.reason, record.closed = state, reason, self._agenda.now
        self.open -= 1
        if job in pool.holds:
            pool.release(job)
        if job.workflow:
            self._engine.workflows.task_closed(job.workflow)
        if record in self._awaited:
            self._engine.dependencies.closed(record)

    def hand_over(self, record: Record, seconds: float) -> None:
        """The job has done its work and freed its resources, and completes after so long."""
        self.block(record, reasons.HANDOVER)
        self._engine.expect(self._agenda.now + seconds, END, self._handed_over, record.attempt)

    def _handed_over(self, attempt: Attempt) -> None:
        record = attempt.record
        if record.attempt is attempt and record.stage is SET_ASIDE and reasons.HANDOVER in record.blocks:
            self.close(record, "completed", None)

    def reopen(self, record: Record) -> None:
        """Give a job that ended without completing another life."""
        engine, job = self._engine, record.job
        self.open += 1
        record.stage, record.state, record.reason, record.closed = EXPECTED, "unfinished", None, None
        record.failures, record.spent = 0, 0.0
        engine.crashes.replace_client(record)
        record.blocks = tuple(block for block in record.blocks if block in (reasons.NOT_BEFORE, reasons.CHILDREN))
        if job.workflow:
            engine.workflows.task_reopened(job.workflow)
        if engine.dependencies.missing.get(record):
            engine.dependencies.recheck(record)
        elif record.ready is None:
            engine.expect(max(self._agenda.now, job.submit), ARRIVAL, self.admit, record)
        else:
            record.stage, record.waiting_since = SET_ASIDE, self._agenda.now
            self._agenda.at(self._agenda.now, ARRIVAL, self._reconsider, record)
