"""Rejects the jobs that pass the maximum time of their queue or the cluster, or runs them as chains of pieces."""

from math import inf

import numpy as np

from sim.base.errors import InputError
from sim.base.units import format_duration
from sim.execution.durations import Durations
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.columns import maximum_times, numbers, round_to_ticks
from sim.model.job import Job, update_job
from sim.model.rules import Rules
from sim.state.agenda import ARRIVAL, END
from sim.state.records import EXPECTED, Attempt, JobRecord
from sim.state.run_state import RunState


def handle_long_jobs(state: RunState, lifecycle: Lifecycle, runner: Runner, durations: Durations) -> None:
    """Subscribe what `over_max_walltime` asks for. Call it before any arrival is booked."""
    if state.rules.over_max_walltime == "reject":
        _Rejections(state, lifecycle)
    elif state.rules.over_max_walltime == "split":
        _Chains(state, lifecycle, runner, durations)


def _maximum(job: Job, rules: Rules) -> float:
    return round(min(rules.queue_max_walltime.get(job.queue or "", inf), rules.max_walltime or inf), 6)


class _Rejections:
    """Rejects a job at submission if it asks for more than the maximum. Without a limit, it asks for its run time."""

    def __init__(self, state: RunState, lifecycle: Lifecycle) -> None:
        self._state = state
        self._lifecycle = lifecycle
        table, rules = state.jobs.table, state.rules
        walltime = numbers(table, "walltime")
        asked = np.where(np.isnan(walltime), numbers(table, "runtime"), walltime)
        is_too_long = round_to_ticks(asked) > maximum_times(table, rules.max_walltime, rules.queue_max_walltime)
        for row in np.flatnonzero(is_too_long).tolist():
            self._check(state.jobs.all()[row])
        state.signals.job_added.append(self._check)
        state.signals.job_reopened.append(self._check)

    def _check(self, record: JobRecord) -> None:
        state, job = self._state, record.job
        if (job.walltime or record.runtime) > _maximum(job, state.rules):
            state.schedule_awaited(max(job.submit, state.agenda.now), ARRIVAL, self._reject, record)

    def _reject(self, record: JobRecord) -> None:
        if record.stage is EXPECTED:
            self._lifecycle.close(record, "rejected", self._state.policy_reason(record, reasons.TOO_LONG))


class _Chains:
    """Ends an attempt at the maximum with its work saved, and sends the rest of the job to the back of the queue."""

    def __init__(self, state: RunState, lifecycle: Lifecycle, runner: Runner, durations: Durations) -> None:
        self._state = state
        self._rules = rules = state.rules
        self._lifecycle = lifecycle
        self._runner = runner
        self._durations = durations
        self._whole_limits: dict[int, float | None] = {}
        """By row, for the jobs that have been split: when each would be killed if there were no maximum."""
        shortest = min([rules.max_walltime or inf, *rules.queue_max_walltime.values()])
        if rules.startup + rules.restart_cost >= shortest:
            raise InputError(
                f"over_max_walltime: a piece of {format_duration(shortest)} would do no work after startup and "
                "restart_cost; lower those, or raise the maximum"
            )
        state.signals.attempt_started.append(self._on_attempt_started)

    def _on_attempt_started(self, attempt: Attempt) -> None:
        record, timeline = attempt.record, attempt.timeline
        if timeline and record.job.row in self._whole_limits:
            # Slowdown is measured against the whole job, and not against its last piece.
            limit = self._whole_limits[record.job.row]
            attempt.undisturbed = self._durations.undisturbed_within(record, attempt.runtime, timeline, limit)
        time_left = record.time_left
        needed = timeline.own_length if timeline else attempt.length
        if time_left is not None and needed > time_left and self._can_go_on(record):
            self._state.agenda.at(attempt.launched + max(time_left - self._rules.grace, 0.0), END, self._split, attempt)

    def _can_go_on(self, record: JobRecord) -> bool:
        """Tell whether it is the maximum that would end the job, and whether a further piece would get work done."""
        maximum, own_limit = _maximum(record.job, self._rules), self._own_limit(record.job)
        return (own_limit is None or own_limit > maximum) and self._setup(record) < maximum

    def _own_limit(self, job: Job) -> float | None:
        return job.walltime if self._rules.overrun == "kill" else None

    def _setup(self, record: JobRecord) -> float:
        return self._durations.startup(record) + self._rules.restart_cost

    def _split(self, attempt: Attempt) -> None:
        if attempt.end is not None or attempt.died is not None or attempt.pending_stop:
            return
        record = attempt.record
        own_limit = self._own_limit(record.job)
        self._whole_limits.setdefault(record.job.row, own_limit and snap(own_limit + self._rules.grace))
        self._runner.stop(attempt, "pause", reasons.SPLIT, keep_progress=True, new_place=True)
        self._renew_limits(record)
        self._lifecycle.unblock(record, reasons.PAUSED)

    def _renew_limits(self, record: JobRecord) -> None:
        """Let the next piece ask for what is left of the job's own limit, and for the time that it takes to restart."""
        job, maximum = record.job, _maximum(record.job, self._rules)
        if job.walltime is not None:
            left = job.walltime - record.spent
            update_job(job, "walltime", snap(left + self._setup(record)) if left > 0 else None)
        update_job(job, "limit", min(job.walltime or inf, maximum))
        record.kill_after = snap(min(self._own_limit(job) or inf, maximum) + self._rules.grace)
        record.spent = 0.0
