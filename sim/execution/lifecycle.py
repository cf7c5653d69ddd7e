"""A job's way from its arrival through the queue to its final state."""

from functools import partial
from typing import Any

from sim.execution.estimates import Estimates
from sim.model import reasons
from sim.model.choices import QueueOrder
from sim.model.job import Job, update_job
from sim.model.reasons import Reason
from sim.state.agenda import ACTION, ARRIVAL, END, LIMIT
from sim.state.quota import Quota
from sim.state.records import DONE, EXPECTED, QUEUED, RUNNING, SET_ASIDE, Attempt, JobRecord
from sim.state.run_state import RunState
from sim.state.wait_log import Cohort


class Lifecycle:
    """Moves jobs into and out of the queue, sets them aside, and closes them."""

    def __init__(self, state: RunState, estimates: Estimates) -> None:
        """Keep the state and the part below."""
        self._state = state
        self._agenda = state.agenda
        self._queue = state.queue
        self._waits = state.waits
        self._hooks = state.hooks
        self._estimates = estimates
        self._start = state.agenda.now
        self._max_wait = state.rules.max_wait
        self.unsubmitted: set[JobRecord] = set()
        """The jobs that were past the queue when the policy took over. It is told of them if they come back."""
        self.follow(None)

    def follow(self, order: QueueOrder | None) -> None:
        """Sort the queue by this order from now on, in the place of the policy's `queue_key` alone."""
        self._order = order
        self._everyone: Cohort | None = None
        """The one cohort, where the policy names none."""

    def admit(self, record: JobRecord) -> None:
        """Let a job that has arrived join the queue, unless it is rejected or has to wait outside."""
        state = self._state
        if record.stage is not EXPECTED:
            return
        record.ready = self._agenda.now
        if self._estimates.estimator is not None:
            self._estimates.refresh(record)
        if self._hooks.on_submit is not None:
            self._hooks.on_submit(record.job)
        for subscriber in state.signals.job_submitted:
            subscriber(record)
        if record.stage is not EXPECTED:
            return
        if record.demand not in state.demands.feasible:
            self.close(record, "rejected", state.policy_reason(record, reasons.TOO_LARGE))
        elif record.blocks:
            self._set_aside(record)
        else:
            state.arrived.append(record.job)
            self._enqueue(record)

    def _enqueue(self, record: JobRecord) -> None:
        job, now = record.job, self._agenda.now
        record.stage = QUEUED
        record.waiting_since = now
        self._queue._add(job, self._key(job))
        if record.quota is None:
            cohort = self._everyone or self._cohort_of(job)
        else:
            cohort = record.quota.cohort
            self._count_queued(record.quota, +1)
        record.cohort = cohort
        self._waits.changes += (job.row, now, cohort)
        if self._max_wait:
            self._agenda.at(now + self._max_wait, LIMIT, self._wait_expires, (record, now))
        if self._hooks.on_queue is not None:
            self._hooks.on_queue(job)

    def _count_queued(self, quota: Quota, sign: int) -> None:
        quota.queued += sign
        if quota.reason is not None:
            self._state.held_back += sign
        if not quota.queued:
            self._waits.rest(quota.cohort)
        elif quota.queued == sign:
            self._waits.wake(quota.cohort, self._agenda.now)

    def _cohort_of(self, job: Job) -> Cohort:
        if self._hooks.cohort is not None:
            return self._waits.cohort(self._hooks.cohort(job), self._agenda.now)
        self._everyone = self._waits.cohort(None, self._start)
        return self._everyone

    def stop_waiting(self, record: JobRecord, stage: str) -> None:
        """Move a job to another stage, and close its present stretch of waiting if it has one."""
        job, now, was = record.job, self._agenda.now, record.stage
        record.stage = stage
        if was is QUEUED or was is SET_ASIDE:
            record.queued += now - record.waiting_since
            self._waits.note(job, now, None)
        if was is SET_ASIDE:
            del self._state.set_aside[record]
        elif was is QUEUED:
            self._queue._remove(job)
            if record.quota is not None:
                self._count_queued(record.quota, -1)
            if self._hooks.on_leave is not None:
                self._hooks.on_leave(job)

    def block(self, record: JobRecord, reason: Reason, delay: float | None = None) -> None:
        """Keep a job out of the queue, for `delay` seconds or until it is unblocked. A running job runs on."""
        if reason not in record.blocks:
            record.blocks += (reason,)
        if delay is not None:
            self._state.schedule_awaited(self._agenda.now + delay, ARRIVAL, partial(self.unblock, record), reason)
        if record.stage is not EXPECTED and record.running is None:
            self._set_aside(record)

    def unblock(self, record: JobRecord, reason: Reason) -> None:
        """Take away one reason that keeps a job out of the queue. Once none is left, the job joins it again."""
        record.blocks = tuple([block for block in record.blocks if block is not reason])
        # By way of the agenda, so that the queue never grows under a policy that is looping over it.
        self._agenda.at(self._agenda.now, ARRIVAL, self._reconsider, record)

    def _set_aside(self, record: JobRecord) -> None:
        state, job = self._state, record.job
        self.stop_waiting(record, SET_ASIDE)
        state.set_aside[record] = None
        record.waiting_since = self._agenda.now
        self._waits.note(job, self._agenda.now, record.blocks[0])
        state.changed = True
        if job in state.pool.holds:
            state.pool.release(job)
            if self._hooks.on_hold_lost is not None:
                self._hooks.on_hold_lost(job)

    def _reconsider(self, record: JobRecord) -> None:
        if record.stage is not SET_ASIDE:
            return
        if record.blocks:
            self._set_aside(record)
            return
        self.stop_waiting(record, EXPECTED)
        self._state.changed = True
        if self.unsubmitted and record in self.unsubmitted:
            self.unsubmitted.remove(record)
            ready = record.ready
            self._estimates.forget(record)
            self.admit(record)
            record.ready = ready
            return
        self._estimates.refresh(record)
        self._enqueue(record)

    def change_priority(self, record: JobRecord, priority: float) -> None:
        """Give a job another priority in this instant, once no policy is looping over the queue."""
        self._agenda.at(self._agenda.now, ACTION, partial(self._reorder, record), priority)

    def _reorder(self, record: JobRecord, priority: float) -> None:
        hooks, job = self._hooks, record.job
        if record.stage is QUEUED:
            self._queue._remove(job)
            if hooks.on_leave is not None:
                hooks.on_leave(job)
        update_job(job, "priority", priority)
        if record.stage is QUEUED:
            self._queue._add(job, self._key(job))
            if hooks.on_queue is not None:
                hooks.on_queue(job)
        self._state.changed = True

    def _key(self, job: Job) -> tuple[Any, float, float, int]:
        if self._order is not None:
            first = self._order.key(job, self._agenda.now, self._start)
        elif self._hooks.queue_key is not None:
            first = self._hooks.queue_key(job)
        else:
            first = -job.priority
        return first, job.queued_at, job.submit, job.row

    def sort_again(self) -> None:
        """Sort the queue afresh, for an order that changes as jobs wait."""
        self._queue._sort(self._key)

    def _wait_expires(self, stay: tuple[JobRecord, float]) -> None:
        record, since = stay
        if record.stage is QUEUED and record.waiting_since == since:
            self.close(record, "timeout", self._state.policy_reason(record, reasons.MAX_WAIT))

    def close(self, record: JobRecord, final_state: str, reason: Reason | None) -> None:
        """Give a job that has no running attempt its final state."""
        state = self._state
        if record.stage is RUNNING:
            record.stage = DONE
        else:
            self.stop_waiting(record, DONE)
            state.changed = True
        record.state, record.reason, record.closed = final_state, reason, self._agenda.now
        state.open -= 1
        if record.job in state.pool.holds:
            state.pool.release(record.job)
        for subscriber in state.signals.job_closed:
            subscriber(record)

    def hand_over(self, record: JobRecord, seconds: float) -> None:
        """Complete, after so many seconds, a job that has done its work and freed its resources."""
        self.block(record, reasons.HANDOVER)
        self._state.schedule_awaited(self._agenda.now + seconds, END, self._handed_over, record.attempt)

    def _handed_over(self, attempt: Attempt) -> None:
        record = attempt.record
        if record.attempt is attempt and record.stage is SET_ASIDE and reasons.HANDOVER in record.blocks:
            self.close(record, "completed", None)

    def reopen(self, record: JobRecord) -> None:
        """Bring back a job that ended without completing, with all its retries and its whole limit."""
        state, now = self._state, self._agenda.now
        state.open += 1
        record.stage, record.state, record.reason, record.closed = EXPECTED, "unfinished", None, None
        record.failures, record.spent = 0, 0.0
        record.blocks = tuple([block for block in record.blocks if block in (reasons.NOT_BEFORE, reasons.CHILDREN)])
        for subscriber in state.signals.job_reopened:
            subscriber(record)
        if record.missing:
            return
        if record.ready is None:
            state.schedule_awaited(max(now, record.job.submit), ARRIVAL, self.admit, record)
        else:
            record.stage, record.waiting_since = SET_ASIDE, now
            state.set_aside[record] = None
            self._agenda.at(now, ARRIVAL, self._reconsider, record)
