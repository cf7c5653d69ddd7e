"""Starts attempts, ends them, and decides what follows a failure."""

from typing import NamedTuple

from sim.execution.durations import Durations
from sim.execution.estimates import Estimates
from sim.execution.lifecycle import Lifecycle
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.job import update_job
from sim.model.reasons import Reason
from sim.model.rules import MAX_ATTEMPTS
from sim.model.timeline import NO_OVERHEADS, Timeline
from sim.state.agenda import END, LIMIT, SWITCH
from sim.state.records import RUNNING, Attempt, Hold, JobRecord
from sim.state.run_state import RunState

STOPS = {
    "requeue": "preempted",
    "pause": "paused",
    "cancel": "cancelled",
    "fail": "failed",
    "timeout": "timeout",
    "complete": "completed",
}
"""What may follow the stopping of an attempt, and the attempt's outcome."""


class _Stop(NamedTuple):
    """The arguments of a `stop` that lies ahead."""

    attempt: Attempt
    then: str
    reason: Reason
    keep_progress: bool


class Runner:
    """Runs attempts on the cores that they are given, until they end by themselves, fail or are stopped."""

    def __init__(self, state: RunState, lifecycle: Lifecycle, estimates: Estimates, durations: Durations) -> None:
        """Keep the state and the parts below."""
        self._state = state
        self._agenda = state.agenda
        self._rules = state.rules
        self._hooks = state.hooks
        self._lifecycle = lifecycle
        self._estimates = estimates
        self._durations = durations
        self._policy_number = 0

    # Starting

    def launch(
        self, record: JobRecord, cores: Bounds, count: int, extras: Extras = (), hold: Hold | None = None
    ) -> None:
        """Run a job on cores already taken from the pool, and out of `hold` if it had one, once its nodes are on."""
        start, previous, durations = self._agenda.now, record.attempt, self._durations
        if self._state.power is not None and self._state.power.asleep:
            start = self._state.power.ready_at(cores)
        runtime = record.runtime if durations.one_pace else durations.runtime(record, cores)
        estimate = self._estimates.on(record, cores) if record.estimates else record.job.estimate
        number = 1 if previous is None else previous.number + 1
        attempt = Attempt(
            record, number, start, estimate, snap(start + estimate), cores, count, extras, runtime, runtime, hold
        )
        record.attempt = attempt
        if start != self._agenda.now:
            self._claim(attempt, previous)
            return
        if previous is None:
            record.started = start
        self._state.running.add(attempt)
        self._book_end(attempt)
        for subscriber in self._state.signals.attempt_placed:
            subscriber(attempt)
        self._lifecycle.stop_waiting(record, RUNNING)
        self._announce(attempt)

    def _announce(self, attempt: Attempt) -> None:
        if self._estimates.corrects and (attempt.runtime > attempt.estimate or attempt.timeline):
            self._estimates.watch(attempt)
        for subscriber in self._state.signals.attempt_started:
            subscriber(attempt)

    def _claim(self, attempt: Attempt, previous: Attempt | None) -> None:
        """Let the job leave the queue and count as running, while it goes on waiting for its nodes to boot."""
        state, record, now = self._state, attempt.record, self._agenda.now
        state.running.add_claim(attempt, now, previous)
        for subscriber in state.signals.attempt_placed:
            subscriber(attempt)
        self._agenda.at(attempt.start, SWITCH, self._start_claimed, attempt)
        self._lifecycle.stop_waiting(record, RUNNING)
        if attempt.end is None:
            state.waits.note(record.job, now, reasons.BOOTING)

    def _start_claimed(self, attempt: Attempt) -> None:
        if attempt.end is not None:
            return
        if self._end_claim(attempt) is None:
            attempt.record.started = attempt.start
        self._state.running.note_start(attempt)
        self._book_end(attempt)
        self._announce(attempt)

    def _end_claim(self, attempt: Attempt) -> Attempt | None:
        """Close the job's wait for the boot, in which its cores were held, and return its attempt before this one."""
        state, record, now = self._state, attempt.record, self._agenda.now
        since, previous = state.running.end_claim(attempt)
        record.queued += now - since
        state.waits.note(record.job, now, None)
        state.pool.past_holds.append((record.job, [(since, attempt.cores)], now))
        return previous

    def _book_end(self, attempt: Attempt) -> None:
        overheads, allowed = self._hooks.overheads, attempt.record.kill_after
        has_overheads = overheads is not None and overheads(attempt.record.job) is not NO_OVERHEADS
        if attempt.number > 1 or self._durations.has_timelines or has_overheads:
            allowed = self._follow_timeline(attempt)
        if allowed is None or attempt.length <= allowed:
            self._agenda.at(attempt.start + attempt.length, END, self._complete, attempt)
        else:
            self._agenda.at(attempt.start + allowed, LIMIT, self._time_out, attempt)

    def _follow_timeline(self, attempt: Attempt) -> float | None:
        """Give the attempt its timeline, and return after how long a limit falls on it, if one does."""
        record, durations = attempt.record, self._durations
        attempt.timeline = timeline = durations.timeline(record, attempt.runtime, attempt.cores)
        attempt.undisturbed = durations.undisturbed(record, attempt.runtime, timeline)
        attempt.length = timeline.length
        if durations.startup(record) > (self._rules.start_timeout or attempt.length):
            self._watch_start(attempt)
        time_left = record.time_left
        if time_left is None or timeline.own_length <= time_left:
            return None
        return timeline.overheads.before + time_left

    def _watch_start(self, attempt: Attempt) -> None:
        if self._rules.start_timeout:
            self._agenda.at(attempt.launched + self._rules.start_timeout, LIMIT, self._start_overdue, attempt)

    # Ends and limits

    def _complete(self, attempt: Attempt) -> None:
        if attempt.end is not None or attempt.died is not None or attempt.pending_stop:
            return
        record = attempt.record
        if record.after_spawn is not None:
            self._spawn(attempt)
        elif record.fails_at_end:
            self.stop(attempt, "fail", self._state.policy_reason(record, reasons.RECORDED_FAILURE))
        else:
            self._finish_work(attempt)

    def _finish_work(self, attempt: Attempt) -> None:
        record, timeline = attempt.record, attempt.timeline
        self.end(attempt, "completed", None)
        if timeline and timeline.overheads.handover:
            self._lifecycle.hand_over(record, timeline.overheads.handover)
        else:
            self._lifecycle.close(record, "completed", None)
        if self._hooks.on_end is not None:
            self._hooks.on_end(record.job, "completed")
        if self._estimates.estimator is not None and record.remaining == 1:
            self._estimates.learn_from(attempt, timeline.own_length if timeline else self._agenda.now - attempt.start)

    def _spawn(self, attempt: Attempt) -> None:
        attempt.record.after_spawn = None
        for subscriber in self._state.signals.spawn_reached:
            subscriber(attempt.record)
        self.stop(attempt, "requeue", reasons.CHILDREN, keep_progress=True)

    def _time_out(self, attempt: Attempt) -> None:
        job = attempt.record.job
        is_its_own = self._rules.overrun == "kill" and job.walltime is not None and job.walltime == job.limit
        self._limit_falls(attempt, reasons.WALLTIME if is_its_own else reasons.MAX_WALLTIME)

    def _start_overdue(self, attempt: Attempt) -> None:
        self._limit_falls(attempt, reasons.START_TIMEOUT)

    def _limit_falls(self, attempt: Attempt, reason: Reason) -> None:
        if attempt.end is None and not attempt.pending_stop:
            self.stop(attempt, "timeout", self._state.policy_reason(attempt.record, reason))

    # Failures

    def kill(self, attempt: Attempt, cause: Reason, node: int | None = None) -> None:
        """Let an attempt that has started make no more progress. It keeps its resources until that is found out."""
        if attempt.died is not None or attempt in self._state.running.claims:
            return
        now, record, launched = self._agenda.now, attempt.record, attempt.launched
        attempt.died, attempt.cause = now, (cause, node)
        self._state.running.dead[attempt] = None
        self._estimates.watch(attempt)
        if record.time_left is not None:
            self._agenda.at(max(launched + record.time_left, now), LIMIT, self._time_out, attempt)
        if now == launched or launched < now < snap(launched + self._durations.startup(record)):
            self._watch_start(attempt)

    def fail(self, attempt: Attempt, cause: Reason = reasons.NODE_FAILURE, node: int | None = None) -> None:
        """Have the scheduler give the attempt up. One that was already dead keeps its true cause."""
        record = attempt.record
        cause, node = attempt.cause or (cause, node)
        reason = self._state.policy_reason(record, cause, node)
        if cause is reasons.CLIENT_LOST:
            self.stop(attempt, "cancel", reason)
        elif attempt.pending_stop and attempt.pending_stop[0] not in ("timeout", "complete"):
            self.stop(attempt, *attempt.pending_stop)
        else:
            self._save_progress(attempt, keep_all=False)
            self.end(attempt, "failed", reason)
            self._recover(record, reason)
            if self._hooks.on_end is not None:
                self._hooks.on_end(record.job, "failed")

    def fail_while_waiting(self, record: JobRecord, cause: Reason, node: int) -> None:
        """Count a failure for a waiting job whose lease on a node that it holds has lapsed."""
        self._recover(record, self._state.policy_reason(record, cause, node))

    def _recover(self, record: JobRecord, reason: Reason) -> None:
        rules = self._rules
        record.failures += 1
        is_final_crash = reason.name == reasons.CRASH.name and not rules.retry_crashes
        is_retried = rules.on_failure != "fail" and rules.retries != 0 and record.job.extra.get("rerunnable", True)
        if is_final_crash or not is_retried:
            self._lifecycle.close(record, "failed", reason)
        elif rules.retries is not None and record.failures > rules.retries:
            words = f"{reasons.RETRY_LIMIT.message} ({rules.retries}); the last failure: {reason.message}"
            self._lifecycle.close(record, "failed", reasons.RETRY_LIMIT._replace(message=words))
        elif self._requeue(record, reasons.RETRY_DELAY, rules.retry_delay, rules.requeue_place == "new"):
            self._state.retries += 1

    # Stopping

    def cancel(self, record: JobRecord, reason: Reason) -> None:
        """End a job as cancelled, whether it runs or waits."""
        if record.attempt and record.stage is RUNNING:
            self.stop(record.attempt, "cancel", reason)
        else:
            self._lifecycle.close(record, "cancelled", reason)

    def stop(
        self, attempt: Attempt, then: str, reason: Reason, keep_progress: bool = False, new_place: bool = False
    ) -> None:
        """End an attempt early. `then` is a key of STOPS. A limit that falls on a dead attempt is its failure."""
        if then in ("timeout", "complete") and attempt.died is not None:
            self.fail(attempt)
            return
        outcome = "paused" if reason is reasons.CHILDREN else STOPS[then]
        keeps = keep_progress and attempt.died is None
        self._save_progress(attempt, keep_all=keeps)
        self.end(attempt, outcome, reason)
        self._after_stop(attempt, then, keeps, new_place)
        if self._hooks.on_end is not None:
            self._hooks.on_end(attempt.record.job, outcome)

    def _after_stop(self, attempt: Attempt, then: str, kept_progress: bool, new_place: bool) -> None:
        record = attempt.record
        handover = attempt.timeline.overheads.handover if attempt.timeline else 0
        if handover and kept_progress and then in ("pause", "requeue"):
            self._lifecycle.block(record, reasons.HANDOVER, handover)
        if then == "pause":
            self._requeue(record, reasons.PAUSED, None, new_place)
        elif then == "requeue":
            self._requeue(record, reasons.RETRY_DELAY, 0.0, new_place)
        elif then != "complete":
            self._lifecycle.close(record, attempt.outcome, attempt.reason)
        elif handover:
            self._lifecycle.hand_over(record, handover)
        else:
            self._lifecycle.close(record, "completed", None)

    def stop_at(self, time: float, attempt: Attempt, then: str, reason: Reason, keep_progress: bool) -> None:
        """Stop an attempt at a later time, if it still runs then."""
        stop = _Stop(attempt, then, reason, keep_progress)
        self._agenda.at(time, LIMIT, self._stop_if_running, (stop, self._policy_number))

    def _stop_if_running(self, planned: tuple[_Stop, int]) -> None:
        stop, policy_number = planned
        if stop.attempt.end is None and policy_number == self._policy_number:
            self.stop(*stop)

    def forget_planned_stops(self) -> None:
        """Call off what `stop_at` has been asked so far, since another policy takes over."""
        self._policy_number += 1

    def stop_after_grace(self, attempt: Attempt, then: str, reason: Reason, end: float) -> None:
        """Let the attempt no longer complete, but keep its resources until `end`."""
        self._estimates.watch(attempt)
        attempt.pending_stop = (then, reason)
        self._agenda.at(end, LIMIT, self._grace_ends, attempt)

    def stop_after_checkpoint(self, attempt: Attempt, then: str, reason: Reason) -> None:
        """Let the attempt do no more work, but keep its resources until that is saved."""
        now, cost = self._agenda.now, self._rules.checkpoint_cost
        timeline = attempt.timeline or Timeline(0.0, attempt.runtime)
        if attempt.undisturbed is None:
            attempt.undisturbed = self._durations.undisturbed(attempt.record, attempt.runtime, timeline)
        attempt.timeline = timeline.with_work(timeline.setup, timeline.progress(attempt.alive_for(now))[0])
        attempt.pending_stop = (then, reason)
        self._estimates.watch(attempt)
        self._agenda.at(now + cost, LIMIT, self._checkpoint_ends, attempt)

    def _checkpoint_ends(self, attempt: Attempt) -> None:
        if attempt.end is None and attempt.pending_stop:
            self.stop(attempt, *attempt.pending_stop, keep_progress=True)

    def _grace_ends(self, attempt: Attempt) -> None:
        if attempt.end is None and attempt.pending_stop:
            self.stop(attempt, *attempt.pending_stop)

    def _requeue(self, record: JobRecord, meanwhile: Reason, delay: float | None, new_place: bool) -> bool:
        if max(record.failures, record.attempt.number if record.attempt else 0) >= MAX_ATTEMPTS:
            self._lifecycle.close(record, "failed", reasons.ATTEMPT_LIMIT)
            return False
        if new_place:
            update_job(record.job, "queued_at", snap(self._agenda.now + (delay or 0)))
        self._lifecycle.block(record, meanwhile, delay)
        return True

    def _save_progress(self, attempt: Attempt, keep_all: bool) -> None:
        if attempt in self._state.running.claims:
            return
        record, elapsed = attempt.record, attempt.alive_for(self._agenda.now)
        worked, checkpointed = attempt.timeline.progress(elapsed) if attempt.timeline else (elapsed, 0.0)
        attempt.saved = worked if keep_all else checkpointed
        if attempt.saved:
            record.kept += attempt.saved
            record.remaining = max(record.remaining - attempt.saved / attempt.runtime, 0.0)
        if keep_all:
            record.spent += max(elapsed - (attempt.launched - attempt.start), 0.0)
        else:
            record.spent = 0.0

    def end(self, attempt: Attempt, outcome: str, reason: Reason | None) -> None:
        """Give an attempt its outcome. This is the one place where it gives its resources back."""
        state = self._state
        attempt.end, attempt.outcome, attempt.reason = self._agenda.now, outcome, reason
        state.running.remove(attempt)
        state.pool.give_back(attempt.cores, attempt.count, attempt.record.job.workflow, attempt.extras)
        for subscriber in state.signals.attempt_released:
            subscriber(attempt)
        if attempt in state.running.claims:
            # It never started, so it does not count as an attempt.
            attempt.record.attempt = self._end_claim(attempt)
        else:
            for subscriber in state.signals.attempt_ended:
                subscriber(attempt)
        state.changed = True
