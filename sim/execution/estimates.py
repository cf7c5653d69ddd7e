"""True and estimated run times on each kind of node."""

from math import inf
from numbers import Real
from typing import TYPE_CHECKING

from sim.base.random_streams import stream
from sim.cluster.cluster import Node
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.model.estimator import Clairvoyant, Estimator
from sim.model.job import ASSUMED_LIMIT, RUNTIME_PREFIX, Job, for_node, update_job
from sim.state.agenda import LIMIT
from sim.state.records import Attempt, Record

if TYPE_CHECKING:
    from sim.engine import Engine


def true_runtime(record: Record, node: Node) -> float:
    listed = for_node(record.runtimes, RUNTIME_PREFIX, node) if record.runtimes else None
    return snap(record.runtime / node.speed) if listed is None else snap(listed)


class Estimates:
    def __init__(self, engine: "Engine", estimator: Estimator | None) -> None:
        self._engine = engine
        self._layout = engine.layout
        self._samples = [kind.sample for kind in engine.layout.kinds]
        self._current: set[Job] = set()
        """The jobs estimated since the estimator last changed its mind."""
        self.estimator = estimator
        self.corrects = estimator is not None and type(estimator).correct_estimate is not Estimator.correct_estimate
        self.has_corrected = False
        """Since the last decision."""
        if isinstance(self.estimator, Clairvoyant):
            self.estimator.reveal(self._time_needed, stream(engine.seed, "estimator"), engine.draw_numbers)

    def refresh(self, record: Record) -> None:
        if len(self._samples) == 1 or self.estimator is None:
            estimate = self._estimate(record, self._samples[0])
        else:
            record.estimates = tuple(self._estimate(record, node) for node in self._samples)
            estimate = self.on(record, self._layout.cores_of(record.demand.eligible))
        update_job(record.job, "estimate", estimate)
        if self._engine.queue._on_visit:
            self._current.add(record.job)

    def up_to_date(self, job: Job) -> Job:
        if job not in self._current:
            self.refresh(self._engine.records[job.row])
        return job

    def on(self, record: Record, cores: Bounds) -> float:
        """The estimate for the slowest of these cores."""
        if not record.estimates:
            return record.job.estimate
        return max((record.estimates[kind] for kind in self._layout.kinds_in(cores)), default=0.0)

    def slowest(self, record: Record, cores: Bounds) -> Node:
        """The node that sets the job's pace on these cores."""
        if len(self._samples) == 1:
            return self._samples[0]
        nodes = (self._samples[kind] for kind in self._layout.kinds_in(cores))
        return max(nodes, key=lambda node: true_runtime(record, node))

    def learn_from(self, attempt: Attempt, seconds: float) -> None:
        assert self.estimator is not None
        engine, record = self._engine, attempt.record
        if not self.estimator.observe(record.job, self.slowest(record, attempt.cores), seconds):
            return
        self._current.clear()
        engine.queue._estimate_lazily(self.up_to_date)
        for other in engine.runner.running:
            self.refresh(other.record)
            other.expected_end = snap(other.start + self.on(other.record, other.cores))
        engine.runner.releases = None

    def watch(self, attempt: Attempt, times: int = 1) -> None:
        self._engine.agenda.at(
            max(attempt.expected_end, self._engine.agenda.now), LIMIT, self._correct, (attempt, times)
        )

    def _correct(self, overdue: tuple[Attempt, int]) -> None:
        """This causes no decision; the next one sees it."""
        assert self.estimator is not None
        (attempt, times), engine = overdue, self._engine
        if attempt.end is not None:
            return
        if attempt.expected_end > engine.agenda.now:
            self.watch(attempt, times)
            return
        seconds = self.estimator.correct_estimate(attempt.record.job, attempt.estimate, times)
        if (end := snap(attempt.start + self._checked(attempt.record, seconds or 0.0))) > engine.agenda.now:
            engine.runner.expect_end(attempt, end)
            self.has_corrected = True
            self.watch(attempt, times + 1)

    def _estimate(self, record: Record, node: Node) -> float:
        job = record.job
        seconds = None if self.estimator is None else self.estimator.estimate(job, node)
        return self._checked(record, job.limit or ASSUMED_LIMIT if seconds is None else seconds)

    def _checked(self, record: Record, seconds: float) -> float:
        if not ((type(seconds) in (float, int) or isinstance(seconds, Real)) and 0 <= seconds < inf):
            raise self._engine.illegal(record.job, f"estimated {seconds!r}, which is not a number of seconds")
        if record.kill_after is not None and seconds > record.kill_after - record.spent:
            seconds = record.time_left or 0.0
        return snap(float(seconds))

    def _time_needed(self, job: Job, node: Node) -> float:
        record = self._engine.records[job.row]
        runtime = true_runtime(record, node)
        return self._engine.runner.timeline(record, runtime, [0, min(job.cores, self._layout.cluster.cores)]).own_length
