"""The profile for jobs that cannot use just any cores: every slot is pinned to its resources."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Mapping
from math import inf
from operator import attrgetter
from typing import NamedTuple

from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes, nodes_within
from sim.cluster.placement import Extras, Placement, Usage, charge, place, split_by_preference
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model.job import Job
from sim.planning.profile import Profile, Slot, Start
from sim.state.run_state import RunState


class Claim(NamedTuple):
    """Resources that a running job, a slot or maintenance has for a stretch of time."""

    start: float
    end: float
    cores: Bounds
    extras: Extras = ()


class NodeProfile(Profile):
    """Plans on particular cores, with the memory and GPUs of each node."""

    def __init__(self, state: RunState, start: Start, max_jobs: Mapping[int, int] | None = None) -> None:
        """Begin with the running jobs and the planned maintenance. `max_jobs` limits the jobs on some nodes."""
        super().__init__(state, start)
        self._max_jobs = max_jobs
        pool = state.pool
        self._layout = state.layout
        self._used = dict(pool.used)
        self._returns = [
            Claim(self._now, max(attempt.expected_end, self._now), cores, attempt.extras)
            for attempt in state.running.attempts
            if (cores := state.running.returning(attempt))
        ]
        self._booked = [
            Claim(window.start, window.end, self._layout.cores_of(window.nodes._bounds))
            for window in state.health.maintenance
        ]
        if self._booked:
            # Cores in maintenance count as returned, and as booked until it ends.
            self._returns.append(Claim(self._now, self._now, state.health.back_after_maintenance(pool.parked)))
        self._returns.sort(key=attrgetter("end"))
        self._return_times = [claim.end for claim in self._returns]
        self._some_return_now = self._now in self._return_times[:1]
        self._left = [(pool.free[:], pool.free_count, self._used)]
        """What is left after so many of the returns; worked out as far as it is needed."""
        self._times = sorted({self._now, *self._return_times, *(claim.end for claim in self._booked)} - {inf})
        """When more may fit."""
        self._answers: dict[object, float] = {}
        """Bookings only delay a slot, so a repeated search starts where the last one ended."""

    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        """Try a placement at each time at which something is given back."""
        demand = self._state.record_of(job).demand
        allowed = self._layout.all_cores if among is None else self._layout.cores_of(among._bounds)
        if avoiding and avoiding._placement:
            allowed = ranges.difference(allowed, avoiding._placement.cores)
        question = (job, duration, among, avoiding)
        not_before = self._answers.get(question, self._now)
        for start in self._times[bisect_left(self._times, not_before) :]:
            if self._left_at(start)[1] < job.cores:
                continue
            if slot := self._slot_at(job, demand, start, self._end(job, start, duration), allowed):
                self._answers[question] = start
                return slot
        return None

    def pin(self, slot: Slot) -> None:
        """Give nodes to a slot that was only counted: at its own time if they can be had, else at the earliest."""
        job, demand = slot.job, self._state.record_of(slot.job).demand
        found = self._slot_at(job, demand, slot.start, slot.end, self._layout.all_cores)
        if found := found or self.earliest(job, duration=slot.end - slot.start):
            slot.start, slot.end = found.start, found.end
            slot._nodes, slot._placement, slot._demand = found._nodes, found._placement, demand

    def _slot_at(self, job: Job, demand: Demand, start: float, end: float, allowed: Bounds) -> Slot | None:
        cores, _, used = self._left_at(start)
        placement = None
        if start == self._now and job.cores <= self._state.pool.free_count:
            free = ranges.intersection(self._state.pool.free, allowed)
            placement = self._place(demand, start, end, free, self._used, overdue_stay=True)
        if not placement and (start > self._now or self._some_return_now):
            placement = self._place(demand, start, end, ranges.intersection(cores, allowed), used)
        if not placement:
            return None
        return Slot(job, start, end, nodes_within(self._layout.touched_nodes(placement.cores)), placement, demand)

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Try a placement now, clear of every booking that the job would overlap."""
        return self._slot_now(job, duration) is not None

    def free_cores(self, time: float) -> int:
        """Count the cores that neither a running job nor a booking has at that time."""
        cores = self._left_at(time)[0]
        for claim in self._booked:
            if claim.start <= time < claim.end:
                cores = ranges.difference(cores, claim.cores)
        return ranges.size(cores)

    def _left_at(self, time: float) -> tuple[Bounds, int, Usage]:
        """The cores that running jobs leave by then, their number, and the memory and GPUs still in use."""
        returned = bisect_right(self._return_times, time)
        while len(self._left) <= returned:
            (cores, count, used), claim = self._left[-1], self._returns[len(self._left) - 1]
            cores, used = cores[:], dict(used) if claim.extras else used
            ranges.toggle(cores, claim.cores)
            charge(used, claim.extras, -1)
            self._left.append((cores, count + ranges.size(claim.cores), used))
        return self._left[returned]

    def _place(
        self, demand: Demand, start: float, end: float, cores: Bounds, used: Usage, overdue_stay: bool = False
    ) -> Placement | None:
        in_the_way = [claim for claim in self._booked if claim.start < end and start < claim.end]
        for claim in in_the_way:
            cores = ranges.difference(cores, claim.cores)
        if self._max_jobs:
            staying = self._returns[0 if overdue_stay else bisect_right(self._return_times, start) :]
            cores = ranges.difference(cores, self._full_nodes(in_the_way + staying, self._max_jobs))
        if ranges.size(cores) < demand.cores:
            return None
        if demand.memory or demand.gpus:
            used = dict(used)
            for claim in in_the_way:
                charge(used, claim.extras, +1)
        # A slot that has to wait takes what is busy until then, leaving what is free now for others.
        busy = ranges.difference(cores, self._state.pool.free)
        offered = split_by_preference(self._layout, demand, cores, busy) if busy else [cores]
        return place(self._layout, demand, offered, used)

    def _full_nodes(self, claims: list[Claim], max_jobs: Mapping[int, int]) -> Bounds:
        """Their cores."""
        jobs = Counter(node for claim in claims for node in nodes_within(self._layout.touched_nodes(claim.cores)))
        full = Nodes(node for node, count in jobs.items() if count >= max_jobs.get(node, inf))
        return self._layout.cores_of(full._bounds)

    def _slot_now(self, job: Job, duration: float | None) -> Slot | None:
        pool = self._state.pool
        if job.cores > pool.free_count:
            return None
        end = self._end(job, self._now, duration)
        # Jobs started since this profile was made are booked, so the pool's own usage would count them twice.
        demand = self._state.record_of(job).demand
        placement = self._place(demand, self._now, end, pool.free, self._used, overdue_stay=True)
        return placement and Slot(job, self._now, end, None, placement, demand)

    def cancel(self, slot: Slot) -> None:
        """Take the slot's claim out of the bookings."""
        if slot._placement is None or (claim := Claim(slot.start, slot.end, *slot._placement)) not in self._booked:
            raise self._state.policy_error(slot.job, "cancelled a slot that is not reserved in this profile")
        self._booked.remove(claim)
        self._answers.clear()

    def _book(self, slot: Slot) -> None:
        if slot._placement is None:
            raise self._state.policy_error(slot.job, "reserved a slot that comes from another profile")
        self._booked.append(Claim(slot.start, slot.end, *slot._placement))
        if slot.end not in self._times:
            insort(self._times, slot.end)

    def _start(self, job: Job) -> None:
        slot = self._slot_now(job, None)
        assert slot is not None
        self._start_job(job, slot=slot)
        self._book(slot)
