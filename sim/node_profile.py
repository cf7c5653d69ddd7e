"""The profile for jobs that cannot use just any cores: every slot is pinned to its resources."""

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from sim import ranges
from sim.job import Job
from sim.nodes import Nodes, nodes_within
from sim.placement import Demand, Extras, Placement, Usage, charge, place, split_by_preference
from sim.profile import Profile, Slot
from sim.ranges import Bounds

if TYPE_CHECKING:
    from sim.engine import Engine


class Claim(NamedTuple):
    start: float
    end: float
    cores: Bounds
    extras: Extras = ()


class NodeProfile(Profile):
    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        pool = engine.pool
        self._layout = engine.layout
        self._free = pool.free[:]
        self._used = dict(pool.used)
        self._returns = [
            Claim(self._now, max(attempt.expected_end, self._now), cores, attempt.extras)
            for attempt in engine.runner.running
            if (cores := engine.runner.returning(attempt))
        ]
        self._booked = [
            Claim(window.start, window.end, self._layout.cores_of(window.nodes._bounds))
            for window in engine.health.maintenance
        ]
        if self._booked:
            # Cores in maintenance count as returned, and as booked until it ends.
            self._returns.append(Claim(self._now, self._now, engine.health.only_in_maintenance()))
        self._returns.sort(key=lambda claim: claim.end)

    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        demand = self._engine.record_of(job).demand
        allowed = self._layout.all_cores if among is None else self._layout.cores_of(among._bounds)
        if avoiding and avoiding._placement:
            allowed = ranges.difference(allowed, avoiding._placement.cores)
        for start, cores, count, used in self._futures():
            if count < job.cores:
                continue
            end = self._end(job, start, duration)
            placement = None
            if start == self._now:
                free = ranges.intersection(self._engine.pool.free, allowed)
                placement = self._place(demand, start, end, free, self._used)
            placement = placement or self._place(demand, start, end, ranges.intersection(cores, allowed), used)
            if placement:
                nodes = nodes_within(self._layout.touched_nodes(placement.cores))
                return Slot(job, start, end, nodes, placement)
        return None

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        return self._slot_now(job, duration) is not None

    def free_cores(self, time: float) -> int:
        cores = self._free[:]
        for claim in self._returns:
            if claim.end <= time:
                ranges.toggle(cores, claim.cores)
        for claim in self._booked:
            if claim.start <= time < claim.end:
                cores = ranges.difference(cores, claim.cores)
        return ranges.size(cores)

    def _futures(self) -> Iterator[tuple[float, Bounds, int, Usage]]:
        """Each time at which more may fit, with what running jobs have left free by then."""
        cores, used = self._free[:], dict(self._used)
        count, returned = ranges.size(cores), 0
        for time in sorted({self._now, *(claim.end for claim in self._returns + self._booked)} - {inf}):
            while returned < len(self._returns) and (claim := self._returns[returned]).end <= time:
                ranges.toggle(cores, claim.cores)
                charge(used, claim.extras, -1)
                count += ranges.size(claim.cores)
                returned += 1
            yield time, cores, count, used

    def _place(self, demand: Demand, start: float, end: float, cores: Bounds, used: Usage) -> Placement | None:
        in_the_way = [claim for claim in self._booked if claim.start < end and start < claim.end]
        for claim in in_the_way:
            cores = ranges.difference(cores, claim.cores)
        if demand.memory or demand.gpus:
            used = dict(used)
            for claim in in_the_way:
                charge(used, claim.extras, +1)
        # A slot that has to wait takes what is busy until then, leaving what is free now for others.
        busy = ranges.difference(cores, self._engine.pool.free)
        return place(self._layout, demand, split_by_preference(self._layout, demand, cores, busy), used)

    def _slot_now(self, job: Job, duration: float | None) -> Slot | None:
        pool = self._engine.pool
        if job.cores > pool.free_count:
            return None
        end = self._end(job, self._now, duration)
        # Jobs started since this profile was made are booked, so the pool's own usage would count them twice.
        placement = self._place(self._engine.record_of(job).demand, self._now, end, pool.free, self._used)
        return placement and Slot(job, self._now, end, None, placement)

    def _book(self, slot: Slot) -> None:
        if slot._placement is None:
            raise self._engine.illegal(slot.job, "reserved a slot that comes from another profile")
        self._booked.append(Claim(slot.start, slot.end, *slot._placement))

    def _start(self, job: Job) -> None:
        slot = self._slot_now(job, None)
        assert slot is not None
        self._engine.view.start(job, slot=slot)
        self._book(slot)
