"""Starts attempts, ends them, and decides what follows a failure."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sim.api.scheduler import overridden
from sim.base.options import MAX_SECONDS
from sim.cluster.placement import Extras, charge
from sim.execution.estimates import true_runtime
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.releases import Releases
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.job import update_job
from sim.model.reasons import Reason
from sim.model.rules import MAX_ATTEMPTS
from sim.model.timeline import NO_OVERHEADS, Timeline, checkpoint_interval
from sim.state.agenda import END, LIMIT
from sim.state.pool import Hold
from sim.state.records import RUNNING, Attempt, Record

if TYPE_CHECKING:
    from sim.engine import Engine

STOPS = {
    "requeue": "preempted",
    "pause": "paused",
    "cancel": "cancelled",
    "fail": "failed",
    "timeout": "timeout",
    "complete": "completed",
}
"""What may follow the stopping of an attempt, and the attempt's outcome."""


class Runner:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._pool = engine.pool
        self._lifecycle = engine.lifecycle
        self._estimates = engine.estimates
        self._rules = rules = engine.rules
        self._on_end = overridden(engine.scheduler, "on_end")
        kinds = engine.layout.kinds
        self._one_pace = len(kinds) == 1 and kinds[0].sample.speed == 1 and not engine.layout.singled_out
        self._overheads = overridden(engine.scheduler, "attempt_overheads")
        self._has_timelines = bool(
            rules.checkpoint_interval or rules.startup or {"startup", "spawn_at"} & set(engine.table.columns)
        )
        self._clocks = engine.workflows.clocks
        self._nodes_fail = bool(rules.outages or rules.failures)
        self._jobs_crash = bool(rules.crash_mtbf or rules.crash_probability or rules.client_mtbf or rules.actions)
        self.attempts: list[Attempt] = []
        self.running: dict[Attempt, None] = {}
        self.dead: dict[Attempt, None] = {}
        """Those of them that have died without the scheduler knowing."""
        self.last_end: float | None = None
        self.retries = 0
        self.releases: Releases | None = None
        """Kept up to date only once a policy has asked for a profile."""

    # Starting

    def launch(self, record: Record, cores: Bounds, count: int, extras: Extras = (), hold: Hold | None = None) -> None:
        """Run a job on cores already taken from the pool, and out of `hold` if it had one."""
        now, previous = self._agenda.now, record.attempt
        length = record.runtime if self._one_pace else true_runtime(record, self._estimates.slowest(record, cores))
        estimate = self._estimates.on(record, cores) if record.estimates else record.job.estimate
        expected = now + estimate
        if not expected.is_integer():
            expected = snap(expected)
        number = previous.number + 1 if previous else 1
        record.attempt = attempt = Attempt(record, number, now, estimate, expected, cores, count, extras, length)
        self.attempts.append(attempt)
        self.running[attempt] = None
        if self.releases:
            self.releases.change(expected, count)
        allowed = record.kill_after
        if previous or self._has_timelines or (self._overheads and self._overheads(record.job) is not NO_OVERHEADS):
            attempt.timeline = timeline = self.timeline(record, length, cores)
            attempt.undisturbed = self._undisturbed(record, length, timeline)
            length, allowed = timeline.length, record.time_left
            if allowed is not None:
                allowed = None if timeline.own_length <= allowed else timeline.overheads.before + allowed
            if self._startup(record) > (self._rules.start_timeout or length):
                self._watch_start(attempt)
        if allowed is None or length <= allowed:
            self._agenda.at(now + length, END, self._complete, attempt)
        else:
            self._agenda.at(now + allowed, LIMIT, self._time_out, attempt)
        self._lifecycle.stop_waiting(record, RUNNING)
        if self._estimates.corrects and self._may_overrun(attempt):
            self._estimates.watch(attempt)
        if self._clocks:
            self._engine.workflows.count_running(record.job.workflow, +1)
        if self._nodes_fail:
            attempt.hold = hold
            self._engine.detector.attempt_started(attempt)
        if self._jobs_crash:
            self._engine.crashes.attempt_started(attempt, length)

    def timeline(self, record: Record, runtime: float, cores: Bounds) -> Timeline:
        """How the job's next attempt would go on these cores, where the whole job takes `runtime`."""
        rules, rate = self._rules, 0.0
        if isinstance(rules.checkpoint_interval, str):
            rate = self._engine.outages.rate(self._engine.layout.touched_nodes(cores))
            rate += 1 / rules.crash_mtbf if rules.crash_mtbf else 0
        setup = self._startup(record) + (rules.restart_cost if record.remaining < 1 else 0)
        work = snap(runtime * max(record.remaining - (record.after_spawn or 0), 0.0))
        overheads = self._overheads(record.job) if self._overheads else NO_OVERHEADS
        if not all(0 <= seconds < MAX_SECONDS for seconds in (overheads.before, overheads.after, overheads.handover)):
            raise self._engine.illegal(record.job, f"gave {overheads}; each must be a number of seconds")
        return Timeline(setup, work, checkpoint_interval(rules, rate), rules.checkpoint_cost, overheads)

    def _undisturbed(self, record: Record, runtime: float, timeline: Timeline) -> float:
        """Work that earlier attempts saved counts at their pace, and the rest at this one's."""
        whole = replace(timeline, setup=self._startup(record), work=snap(record.kept + runtime * record.remaining))
        if record.kill_after is not None and whole.own_length > record.kill_after:
            return snap(whole.overheads.before + record.kill_after)
        return whole.length

    def _may_overrun(self, attempt: Attempt) -> bool:
        return bool(attempt.runtime > attempt.estimate or attempt.timeline or self._nodes_fail or self._jobs_crash)

    def _startup(self, record: Record) -> float:
        seconds: float = record.job.extra.get("startup", self._rules.startup)
        return seconds

    def _watch_start(self, attempt: Attempt) -> None:
        if self._rules.start_timeout:
            self._agenda.at(attempt.launched + self._rules.start_timeout, LIMIT, self._start_overdue, attempt)

    # What the scheduler expects

    def returning(self, attempt: Attempt) -> Bounds:
        """The attempt's cores that will be free once it ends."""
        if attempt.record.job.workflow in self._pool.holds:
            return []
        return ranges.difference(attempt.cores, self._pool.withdrawn) if self._pool.withdrawn else attempt.cores

    def expect_end(self, attempt: Attempt, time: float) -> None:
        if self.releases and (count := ranges.size(self.returning(attempt))):
            self.releases.change(attempt.expected_end, -count)
            self.releases.change(time, count)
        attempt.expected_end = time

    def expected_releases(self) -> Releases:
        if self.releases is None:
            returns = ((attempt.expected_end, ranges.size(self.returning(attempt))) for attempt in self.running)
            self.releases = Releases((time, cores) for time, cores in returns if cores)
        return self.releases

    # Ends and limits

    def _complete(self, attempt: Attempt) -> None:
        if attempt.end is not None or attempt.died is not None or attempt.doom:
            return
        record, timeline = attempt.record, attempt.timeline
        if timeline and record.after_spawn is not None:
            self._spawn(attempt)
            return
        if record.fails_at_end:
            self.stop(attempt, "fail", self._engine.in_its_words(record, reasons.RECORDED_FAILURE))
            return
        self.end(attempt, "completed", None)
        if timeline and timeline.overheads.handover:
            self._lifecycle.hand_over(record, timeline.overheads.handover)
        else:
            self._lifecycle.close(record, "completed", None)
        if self._on_end:
            self._on_end(self._engine.view, record.job, "completed")
        if self._estimates.estimator and record.remaining == 1:
            self._estimates.learn_from(attempt, timeline.own_length if timeline else self._agenda.now - attempt.start)

    def _spawn(self, attempt: Attempt) -> None:
        if self._engine.dependencies.spawn(attempt.record):
            self._lifecycle.block(attempt.record, reasons.CHILDREN)
        self.stop(attempt, "requeue", reasons.CHILDREN, keep_progress=True)

    def _time_out(self, attempt: Attempt) -> None:
        walltime = attempt.record.job.walltime
        is_its_own = self._rules.overrun == "kill" and walltime is not None and walltime == attempt.record.job.limit
        self._limit_falls(attempt, reasons.WALLTIME if is_its_own else reasons.MAX_WALLTIME)

    def _start_overdue(self, attempt: Attempt) -> None:
        self._limit_falls(attempt, reasons.START_TIMEOUT)

    def _limit_falls(self, attempt: Attempt, reason: Reason) -> None:
        if attempt.end is None and not attempt.doom:
            self.stop(attempt, "timeout", self._engine.in_its_words(attempt.record, reason))

    # Failures

    def kill(self, attempt: Attempt, cause: Reason, node: int | None = None) -> None:
        """The attempt makes no more progress, but keeps its resources until the scheduler finds out."""
        if attempt.died is not None:
            return
        now, record = self._agenda.now, attempt.record
        attempt.died, attempt.cause = now, (cause, node)
        self.dead[attempt] = None
        if (allowed := record.time_left) is not None:
            self._agenda.at(max(attempt.launched + allowed, now), LIMIT, self._time_out, attempt)
        if now == attempt.launched or attempt.launched < now < snap(attempt.launched + self._startup(record)):
            self._watch_start(attempt)

    def fail(self, attempt: Attempt, cause: Reason = reasons.NODE_FAILURE, node: int | None = None) -> None:
        """The scheduler gives the attempt up. One that was already dead keeps its true cause."""
        record, (cause, node) = attempt.record, attempt.cause or (cause, node)
        reason = self._engine.in_its_words(record, cause, node)
        if cause is reasons.CLIENT_LOST:
            self.stop(attempt, "cancel", reason)
            return
        if attempt.doom and attempt.doom[0] not in ("timeout", "complete"):
            self.stop(attempt, *attempt.doom)
            return
        self._save_progress(attempt, keep_all=False)
        self.end(attempt, "failed", reason)
        self._recover(record, reason)
        if self._on_end:
            self._on_end(self._engine.view, record.job, "failed")

    def fail_while_waiting(self, record: Record, cause: Reason, node: int) -> None:
        """The job's lease on a node that it holds has lapsed."""
        self._recover(record, self._engine.in_its_words(record, cause, node))

    def _recover(self, record: Record, reason: Reason) -> None:
        rules = self._rules
        record.failures += 1
        is_final = reason.name == reasons.CRASH.name and not rules.retry_crashes
        if is_final or rules.on_failure == "fail" or rules.retries == 0 or not record.job.extra.get("rerunnable", True):
            self._lifecycle.close(record, "failed", reason)
        elif rules.retries is not None and record.failures > rules.retries:
            words = f"{reasons.RETRY_LIMIT.message} ({rules.retries}); the last failure: {reason.message}"
            self._lifecycle.close(record, "failed", reasons.RETRY_LIMIT._replace(message=words))
        else:
            self.retries += self._requeue(record, reasons.RETRY_DELAY, rules.retry_delay, rules.requeue_place == "new")

    # Stopping

    def cancel(self, record: Record, reason: Reason) -> None:
        if record.attempt and record.stage is RUNNING:
            self.stop(record.attempt, "cancel", reason)
        else:
            self._lifecycle.close(record, "cancelled", reason)

    def stop(
        self, attempt: Attempt, then: str, reason: Reason, keep_progress: bool = False, new_place: bool = False
    ) -> None:
        """End an attempt early. `then` is a key of STOPS."""
        if then in ("timeout", "complete") and attempt.died is not None:
            self.fail(attempt)
            return
        record, outcome = attempt.record, "paused" if reason is reasons.CHILDREN else STOPS[then]
        keeps = keep_progress and attempt.died is None
        handover = attempt.timeline.overheads.handover if attempt.timeline else 0
        self._save_progress(attempt, keep_all=keeps)
        self.end(attempt, outcome, reason)
        if handover and keeps and then in ("pause", "requeue"):
            self._lifecycle.block(record, reasons.HANDOVER, handover)
        if then == "complete" and handover:
            self._lifecycle.hand_over(record, handover)
        elif then == "pause":
            self._requeue(record, reasons.PAUSED, None, new_place)
        elif then == "requeue":
            self._requeue(record, reasons.RETRY_DELAY, 0.0, new_place)
        else:
            self._lifecycle.close(record, outcome, None if then == "complete" else reason)
        if self._on_end:
            self._on_end(self._engine.view, record.job, outcome)

    def stop_after_grace(self, attempt: Attempt, then: str, reason: Reason, end: float) -> None:
        """The attempt can no longer complete, but keeps its resources until `end`."""

        def stop(_: None) -> None:
            if attempt.end is None and attempt.doom:
                self.stop(attempt, *attempt.doom)

        if self._estimates.corrects and not attempt.doom and not self._may_overrun(attempt):
            self._estimates.watch(attempt)
        attempt.doom = (then, reason)
        self._agenda.at(end, LIMIT, stop)

    def _requeue(self, record: Record, meanwhile: Reason, delay: float | None, new_place: bool) -> bool:
        if max(record.failures, record.attempt.number if record.attempt else 0) >= MAX_ATTEMPTS:
            self._lifecycle.close(record, "failed", reasons.ATTEMPT_LIMIT)
            return False
        if new_place:
            update_job(record.job, "queued_at", snap(self._agenda.now + (delay or 0)))
        self._lifecycle.block(record, meanwhile, delay)
        return True

    def _save_progress(self, attempt: Attempt, keep_all: bool) -> None:
        record, elapsed = attempt.record, attempt.alive_for(self._agenda.now)
        worked, checkpointed = attempt.timeline.progress(elapsed) if attempt.timeline else (elapsed, 0.0)
        attempt.saved = worked if keep_all else checkpointed
        if attempt.saved:
            record.kept += attempt.saved
            record.remaining = max(record.remaining - attempt.saved / attempt.runtime, 0.0)
        record.spent = record.spent + max(elapsed - (attempt.launched - attempt.start), 0.0) if keep_all else 0.0

    def end(self, attempt: Attempt, outcome: str, reason: Reason | None) -> None:
        """The one place where an attempt gives its resources back."""
        pool = self._pool
        attempt.end = self.last_end = self._agenda.now
        attempt.outcome, attempt.reason = outcome, reason
        del self.running[attempt]
        if attempt.died is not None:
            del self.dead[attempt]
        if self.releases:
            count = ranges.size(self.returning(attempt)) if pool.withdrawn else attempt.count
            if count:
                self.releases.change(attempt.expected_end, -count)
        pool.give_back(attempt.cores, attempt.count, attempt.record.job.workflow)
        if attempt.extras:
            charge(pool.used, attempt.extras, -1)
        if self._clocks:
            self._engine.workflows.count_running(attempt.record.job.workflow, -1)
        self._engine.changed = True
