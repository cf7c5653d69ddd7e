"""Fits a job's request, limit and estimate to the size at which it starts, for that one attempt."""

from math import inf
from numbers import Integral
from typing import NamedTuple

from sim.cluster.demand import Demand, demand_for, narrowed
from sim.execution.durations import Durations
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import TICK, snap
from sim.model.job import update_job
from sim.state.records import Attempt, JobRecord
from sim.state.run_state import RunState


class _Before(NamedTuple):
    """What a job had at its own size, and the factor by which its time has been scaled."""

    walltime: float | None
    limit: float | None
    kill_after: float | None
    factor: float


class Sizes:
    """Subscribes only once a job has been given another size."""

    def __init__(self, state: RunState, durations: Durations) -> None:
        """Begin with every job at its own size."""
        self._state = state
        self._durations = durations
        self._before: dict[JobRecord, _Before] = {}
        self._narrowed: dict[tuple[Demand, Demand], Demand] = {}

    def demand_at(self, record: JobRecord, cores: object) -> Demand:
        """Return what the job asks for with so many cores. Its memory and GPUs stay as they are."""
        state, job, own = self._state, record.job, record.demand
        if not isinstance(cores, Integral) or not job.min_cores <= int(cores) <= job.max_cores:
            raise state.policy_error(job, f"gave it {cores!r} cores; give from {job.min_cores} to {job.max_cores}")
        *arguments, node_count = own.arguments[1:]
        demand = demand_for(state.layout, (int(cores), *arguments, min(node_count, int(cores))))
        if (demand, own) not in self._narrowed:
            self._narrowed[demand, own] = narrowed(state.layout, demand, own.eligible)
        return self._narrowed[demand, own]

    def mould(self, record: JobRecord, cores: Bounds, count: int) -> None:
        """Scale the job's limit and estimate as the model of run times scales those times, until its attempt ends."""
        state, job, rules = self._state, record.job, self._state.rules
        if self._restore not in state.signals.attempt_released:
            state.signals.attempt_started.append(self._note_size)
            state.signals.attempt_released.append(self._restore)
            # An attempt with a timeline remembers its own undisturbed length, whatever becomes of the limit.
            self._durations.has_timelines = True
            if rules.runtime_model is None:
                state.warnings.append("jobs started at other sizes, and took as long as ever; set runtime_model")
        record.size = count
        update_job(job, "estimate", self._durations.modelled(job, cores, job.estimate))
        record.estimates = tuple([self._durations.modelled(job, cores, each) for each in record.estimates])
        if job.walltime is not None:
            walltime = max(self._durations.modelled(job, cores, job.walltime), TICK)
            self._before[record] = _Before(job.walltime, job.limit, record.kill_after, walltime / job.walltime)
            record.spent *= walltime / job.walltime
            maximum = min(rules.queue_max_walltime.get(job.queue or "", inf), rules.max_walltime or inf)
            update_job(job, "walltime", walltime)
            update_job(job, "limit", min(walltime, maximum))
            if rules.overrun == "kill":
                record.kill_after = snap(min(walltime, maximum) + rules.grace)

    def _note_size(self, attempt: Attempt) -> None:
        if attempt.record.size:
            self._state.sizes[self._state.running.started - 1] = attempt.record.size

    def _restore(self, attempt: Attempt) -> None:
        record = attempt.record
        record.size = 0
        if record in self._before:
            walltime, limit, record.kill_after, factor = self._before.pop(record)
            record.spent /= factor
            update_job(record.job, "walltime", walltime)
            update_job(record.job, "limit", limit)
