"""Starts attempts and ends them."""

from typing import TYPE_CHECKING

from sim import ranges, reasons
from sim.agenda import END, LIMIT, snap
from sim.estimates import true_runtime
from sim.placement import Extras, charge
from sim.profile import Releases
from sim.ranges import Bounds
from sim.reasons import Reason
from sim.records import RUNNING, Attempt, Record
from sim.rules import MAX_ATTEMPTS
from sim.scheduler import overridden

if TYPE_CHECKING:
    from sim.engine import Engine

STOPS = {
    "requeue": "preempted",
    "pause": "paused",
    "cancel": "cancelled",
    "fail": "failed",
    "timeout": "timeout",
}
"""What may follow the stopping of an attempt, and the attempt's outcome."""


class Runner:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._pool = engine.pool
        self._lifecycle = engine.lifecycle
        self._estimates = engine.estimates
        self._on_end = overridden(engine.scheduler, "on_end")
        kinds = engine.layout.kinds
        self._one_pace = len(kinds) == 1 and kinds[0].sample.speed == 1 and not engine.singled_out
        self.attempts: list[Attempt] = []
        self.running: dict[Attempt, None] = {}
        self.last_end: float | None = None
        self.releases: Releases | None = None
        """Kept up to date only once a policy has asked for a profile."""

    def launch(self, record: Record, cores: Bounds, count: int, extras: Extras = ()) -> None:
        """Run a job on cores already taken from the pool."""
        now, previous = self._agenda.now, record.attempt
        runtime = record.runtime if self._one_pace else true_runtime(record, self._estimates.slowest(record, cores))
        expected = now + (self._estimates.on(record, cores) if record.estimates else record.job.estimate)
        if not expected.is_integer():
            expected = snap(expected)
        number = previous.number + 1 if previous else 1
        record.attempt = attempt = Attempt(record, previous, number, now, expected, cores, count, extras, runtime)
        self.attempts.append(attempt)
        self.running[attempt] = None
        if self.releases:
            self.releases.change(expected, count)
        allowed = record.kill_after
        if previous:
            runtime = snap(runtime * record.remaining)
            allowed = allowed and max(snap(allowed - record.spent), 0.0)
        if allowed is None or runtime <= allowed:
            self._agenda.at(now + runtime, END, self._complete, attempt)
        else:
            self._agenda.at(now + allowed, LIMIT, self._time_out, attempt)
        self._lifecycle.stop_waiting(record, RUNNING)

    def returning(self, attempt: Attempt) -> Bounds:
        """The attempt's cores that will be free once it ends."""
        if attempt.record.job.workflow in self._pool.holds:
            return []
        return ranges.difference(attempt.cores, self._pool.withdrawn)

    def expected_releases(self) -> Releases:
        if self.releases is None:
            returns = ((attempt.expected_end, ranges.size(self.returning(attempt))) for attempt in self.running)
            self.releases = Releases((time, cores) for time, cores in returns if cores)
        return self.releases

    def _complete(self, attempt: Attempt) -> None:
        if attempt.end is not None:
            return
        self.end(attempt, "completed", None)
        self._lifecycle.close(attempt.record, "completed", None)
        if self._on_end:
            self._on_end(self._engine.view, attempt.record.job, "completed")
        if self._estimates.estimator and attempt.record.remaining == 1:
            self._estimates.learn_from(attempt, attempt.runtime)

    def _time_out(self, attempt: Attempt) -> None:
        if attempt.end is None:
            record = attempt.record
            reason = reasons.WALLTIME if record.kill_after == record.job.walltime else reasons.MAX_WALLTIME
            self.stop(attempt, "timeout", self._engine.in_its_words(record, reason))

    def stop(self, attempt: Attempt, then: str, reason: Reason, keep_progress: bool = False) -> None:
        """End an attempt early. `then` is a key of STOPS."""
        record, outcome = attempt.record, STOPS[then]
        if keep_progress and attempt.runtime:
            attempt.saved = self._agenda.now - attempt.start
            record.remaining = max(record.remaining - attempt.saved / attempt.runtime, 0.0)
        record.spent = record.spent + attempt.saved if keep_progress else 0.0
        self.end(attempt, outcome, reason)
        if then not in ("requeue", "pause"):
            self._lifecycle.close(record, outcome, reason)
        elif attempt.number >= MAX_ATTEMPTS:
            self._lifecycle.close(record, "failed", reasons.ATTEMPT_LIMIT)
        elif then == "pause":
            self._lifecycle.set_aside(record, reasons.PAUSED)
        else:
            self._lifecycle.set_aside(record, reasons.RETRY_DELAY, delay=0.0)
        if self._on_end:
            self._on_end(self._engine.view, record.job, outcome)

    def end(self, attempt: Attempt, outcome: str, reason: Reason | None) -> None:
        """The one place where an attempt gives its resources back."""
        pool = self._pool
        attempt.end = self.last_end = self._agenda.now
        attempt.outcome, attempt.reason = outcome, reason
        del self.running[attempt]
        if self.releases:
            count = ranges.size(self.returning(attempt)) if pool.withdrawn else attempt.count
            if count:
                self.releases.change(attempt.expected_end, -count)
        pool.give_back(attempt.cores, attempt.count, attempt.record.job.workflow)
        if attempt.extras:
            charge(pool.used, attempt.extras, -1)
        self._engine.changed = True
