"""Estimated run times on each kind of node, and their correction."""

from math import inf
from numbers import Real

from sim.base.random_streams import stream
from sim.cluster.cluster import Node
from sim.execution.durations import Durations
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.model.estimator import Clairvoyant, Estimator
from sim.model.job import ASSUMED_LIMIT, Job, update_job
from sim.state.agenda import LIMIT
from sim.state.records import Attempt, JobRecord
from sim.state.run_state import RunState


class Estimates:
    """Asks the estimator about jobs, checks its answers, and tells it how they turned out."""

    def __init__(self, state: RunState, durations: Durations) -> None:
        """Begin without an estimator, so that each job's estimate is its limit."""
        self._state = state
        self._durations = durations
        self._layout = state.layout
        state.signals.reseeded.append(self._reveal)
        self.follow(None)

    def follow(self, estimator: Estimator | None) -> None:
        """Ask this estimator from now on."""
        self._samples = self._layout.kind_samples
        self._current: set[Job] = set()
        """The jobs estimated since the estimator last changed its mind."""
        self.estimator = estimator
        self.corrects = estimator is not None and type(estimator).correct_estimate is not Estimator.correct_estimate
        self.has_corrected = False
        """Whether an estimate has been corrected since the last decision."""
        self._reveal()

    def _reveal(self) -> None:
        state = self._state
        if isinstance(self.estimator, Clairvoyant):
            self.estimator.reveal(self._durations.time_needed, stream(state.seed, "estimator"), state.jobs.draw_numbers)

    def forget(self, record: JobRecord) -> None:
        """Put a job's limit in the place of what an earlier estimator said of it."""
        record.estimates = ()
        update_job(record.job, "estimate", self._checked(record, record.job.limit or ASSUMED_LIMIT))

    def inherit(self, attempt: Attempt) -> None:
        """Estimate an attempt that began before the policy took over."""
        record = attempt.record
        self.forget(record)
        self.refresh(record)
        attempt.estimate, attempt.is_watched = self.on(record, attempt.cores), False
        attempt.expected_end = snap(attempt.start + attempt.estimate)
        self.watch(attempt)

    def refresh(self, record: JobRecord) -> None:
        """Estimate a job afresh."""
        if len(self._samples) == 1 or self.estimator is None:
            estimate = self._estimate(record, self._samples[0])
        else:
            record.estimates = tuple([self._estimate(record, node) for node in self._samples])
            estimate = self.on(record, self._layout.cores_of(record.demand.eligible))
        update_job(record.job, "estimate", estimate)
        if self._state.queue._on_visit is not None:
            self._current.add(record.job)

    def _up_to_date(self, job: Job) -> Job:
        if job not in self._current:
            self.refresh(self._state.jobs.records[job.row])
        return job

    def on(self, record: JobRecord, cores: Bounds) -> float:
        """Return the job's estimate for the slowest of these cores."""
        if not record.estimates:
            return record.job.estimate
        return max([record.estimates[kind] for kind in self._layout.kinds_in(cores)], default=0.0)

    def learn_from(self, attempt: Attempt, seconds: float) -> None:
        """Tell the estimator what a whole job took. If it changes its mind, all jobs are estimated again."""
        assert self.estimator is not None
        state, record = self._state, attempt.record
        if not self.estimator.observe(record.job, self._durations.slowest(record, attempt.cores), seconds):
            return
        self._current.clear()
        state.queue._estimate_lazily(self._up_to_date)
        state.running.forget_releases()
        for other in state.running.attempts:
            self.refresh(other.record)
            other.expected_end = snap(other.start + self.on(other.record, other.cores))
            self.watch(other)

    def watch(self, attempt: Attempt) -> None:
        """Have the estimate of an attempt corrected whenever it runs out, if the estimator does that."""
        if self.corrects and not attempt.is_watched:
            attempt.is_watched = True
            self._look_again(attempt, 1)

    def _look_again(self, attempt: Attempt, times: int) -> None:
        agenda = self._state.agenda
        agenda.at(max(attempt.expected_end, agenda.now), LIMIT, self._correct, (attempt, times, self.estimator))

    def _correct(self, overdue: tuple[Attempt, int, Estimator]) -> None:
        """A correction causes no decision; the next one sees it."""
        (attempt, times, estimator), now = overdue, self._state.agenda.now
        if attempt.end is not None or estimator is not self.estimator:
            return
        if attempt.expected_end > now:
            self._look_again(attempt, times)
            return
        seconds = estimator.correct_estimate(attempt.record.job, attempt.estimate, times)
        end = snap(attempt.start + self._checked(attempt.record, seconds or 0.0))
        if end > now:
            self._state.running.expect_end(attempt, end)
            self.has_corrected = True
            self._look_again(attempt, times + 1)

    def _estimate(self, record: JobRecord, node: Node) -> float:
        job = record.job
        seconds = None if self.estimator is None else self.estimator.estimate(job, node)
        if seconds is None:
            seconds = job.limit or ASSUMED_LIMIT
        return self._checked(record, seconds)

    def _checked(self, record: JobRecord, seconds: float) -> float:
        is_number = type(seconds) in (float, int) or isinstance(seconds, Real)
        if not (is_number and 0 <= seconds < inf):
            raise self._state.policy_error(record.job, f"estimated {seconds!r}, which is not a number of seconds")
        if record.kill_after is not None and seconds > record.kill_after - record.spent:
            seconds = record.time_left or 0.0
        return snap(float(seconds))
