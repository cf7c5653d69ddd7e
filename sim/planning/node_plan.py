# cython: infer_types=True
"""The part of a profile that plans on particular cores, with the memory and GPUs of each node."""

from collections import Counter
from collections.abc import Mapping
from math import nextafter

from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes, nodes_within
from sim.cluster.placement import Placement, place, place_in_order, split_by_preference
from sim.cluster.usage import Usage, charge
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Claim, Claims, Finder, Outlook
from sim.kernel.steps import end_of
from sim.state.run_state import RunState

INF = float("inf")


class NodePlan:
    """Finds claims that keep clear of the running jobs, of maintenance and of the claims that are booked.

    It works on ranges of cores, whose cost does not grow with the cluster. Once jobs are fitted node by node, the
    kernel's sweep finds the time instead, and under first fit also the cores.
    """

    def __init__(self, state: RunState, max_jobs: Mapping[int, int] | None) -> None:
        """Begin with the running jobs and the planned maintenance. `max_jobs` limits the jobs on some nodes."""
        pool, layout = state.pool, state.layout
        self._pool = pool
        self._layout = layout
        self._now = state.agenda.now
        self._max_jobs = max_jobs
        self._returns = Claims(state.running.returns().in_order[:])
        self._booked = Claims([])
        for window in state.health.maintenance:
            self._booked.add(Claim(window.start, window.end, layout.cores_of(window.nodes._bounds)))
        if state.health.maintenance:
            # Cores in maintenance count as returned, and as booked until it ends.
            self._returns.add(Claim(self._now, self._now, state.health.back_after_maintenance(pool.parked)))
        self._left = [(pool.free[:], pool.free_count, dict(pool.used))]
        """The free cores, their number and the memory and GPUs in use after so many returns, as far as is needed."""
        self._not_before: dict[object, float] = {}
        """Bookings only delay a slot, so a repeated search starts where the last one ended."""
        self._too_long: dict[Demand, float] = {}
        """For each demand that cannot start now, the least length for which that has been found."""
        self._returns_seen = pool.returns
        self._finder: Finder | None = pool.finder
        self._outlook: Outlook | None = None
        if self._finder is not None:
            self._outlook = Outlook(self._now, self._finder.present.copy(), self._returns, self._booked)
        self._power = state.power if state.power is not None and state.power.orders_nodes() else None
        self._is_first_fit = layout.placement == "first_fit" and not max_jobs and self._power is None

    # Booking

    def book(self, claim: Claim) -> None:
        """Keep later claims clear of this one."""
        self._booked.add(claim)
        if self._outlook is not None:
            self._outlook.add(claim)

    def cancel(self, claim: Claim) -> bool:
        """Take a booking back, and return whether it was one."""
        if not self._booked.remove(claim):
            return False
        if self._outlook is not None:
            self._outlook.remove(claim)
        self._not_before.clear()
        self._too_long.clear()
        return True

    # Searching

    def fits(self, demand: Demand, length: float) -> bool:
        """Return whether the demand can be met from now on for so long."""
        if demand.cores > self._pool.free_count:
            return False
        end = end_of(self._now, length)
        if self._finder is None or not self._is_first_fit or demand.request is None:
            return self.now(demand, end, None) is not None
        if self.is_ruled_out(demand, length):
            return False
        if self._finder.fits_now(demand.request, demand.usable_nodes, self._outlook, end):
            return True
        self._too_long[demand] = length
        return False

    def is_ruled_out(self, demand: Demand, length: float) -> bool:
        """Return whether `fits` has refused this demand for no longer a time, with no less room than there is now."""
        if self._returns_seen != self._pool.returns:
            self._returns_seen = self._pool.returns
            self._too_long.clear()
        least = self._too_long.get(demand)
        return least is not None and length >= least

    def now(self, demand: Demand, end: float, allowed: Bounds | None) -> Claim | None:
        """Return a claim from now until `end` on cores that are really free, if there is one."""
        pool = self._pool
        if demand.cores > pool.free_count:
            return None
        if self._finder is not None and self._is_first_fit and demand.request is not None and allowed is None:
            if not self._finder.fits_now(demand.request, demand.usable_nodes, self._outlook, end):
                return None
            return self._found(self._now, end)
        free = pool.free if allowed is None else ranges.intersection(pool.free, allowed)
        # Jobs started since this plan was made are booked, so the pool's own usage would count them twice.
        return self._place(demand, self._now, end, free, self._left[0][2], 0)

    def earliest(
        self, demand: Demand, length: float, among: Nodes | None, avoid: Claim | None, since: float, by: float
    ) -> Claim | None:
        """Return the first claim of this length from `since` to `by`, on the nodes `among` and clear of `avoid`."""
        question = (demand, length, among, avoid, since)
        since = self._not_before.get(question, since)
        if since > by or since == INF:
            return None
        if self._finder is not None and demand.request is not None:
            claim = self._sweep(demand, length, among, avoid, since, by)
        else:
            claim = self._try_each_time(demand, length, self._allowed(among, avoid), since, by)
        self._not_before[question] = nextafter(by, INF) if claim is None else claim.start
        return claim

    def _sweep(
        self, demand: Demand, length: float, among: Nodes | None, avoid: Claim | None, since: float, by: float
    ) -> Claim | None:
        finder, request, now = self._finder, demand.request, self._now
        assert finder is not None
        assert request is not None
        assert self._outlook is not None
        nodes = demand.usable_nodes if among is None else ranges.intersection(demand.usable_nodes, among._bounds)
        end = end_of(now, length)
        start = now
        if (
            since > now
            or demand.cores > self._pool.free_count
            or not finder.fits_now(request, nodes, self._outlook, end)
        ):
            start = finder.earliest(request, nodes, self._outlook, length, since, by)
        if start == INF:
            return None
        if self._is_first_fit and avoid is None:
            return self._found(start, end_of(start, length))
        return self._try_each_time(demand, length, self._allowed(among, avoid), start, by)

    def _found(self, start: float, end: float) -> Claim:
        assert self._finder is not None
        cores, extras = self._finder.placement()
        return Claim(start, end, cores, extras)

    def _allowed(self, among: Nodes | None, avoid: Claim | None) -> Bounds:
        cores = self._layout.all_cores if among is None else self._layout.cores_of(among._bounds)
        return cores if avoid is None else ranges.difference(cores, avoid.cores)

    def _try_each_time(self, demand: Demand, length: float, allowed: Bounds, start: float, by: float) -> Claim | None:
        while start <= by and start < INF:
            if self._left_at(start)[1] >= demand.cores:
                claim = self.at(demand, start, end_of(start, length), allowed)
                if claim is not None:
                    return claim
            start = self.next_end(start)
        return None

    def next_end(self, time: float) -> float:
        """Return when a running job or a booking first ends after that time."""
        return min(self._returns.next_end(time), self._booked.next_end(time))

    def at(self, demand: Demand, start: float, end: float, allowed: Bounds) -> Claim | None:
        """Return a claim for just this stretch, if there is one. It may count on the cores of overdue jobs."""
        returned = self._returns.ending_by(start)
        if start == self._now:
            claim = self.now(demand, end, allowed)
            if claim is not None or not returned:
                return claim
        cores, _, used = self._left_at(start)
        return self._place(demand, start, end, ranges.intersection(cores, allowed), used, returned)

    def free_cores(self, time: float) -> int:
        """Return the cores that neither a running job nor a booking has at that time."""
        cores = self._left_at(time)[0]
        for claim in self._booked.in_order:
            if claim.start <= time < claim.end:
                cores = ranges.difference(cores, claim.cores)
        return ranges.size(cores)

    def _left_at(self, time: float) -> tuple[Bounds, int, Usage]:
        returned = self._returns.ending_by(time) if time >= self._now else 0
        while len(self._left) <= returned:
            cores, count, used = self._left[-1]
            claim = self._returns.in_order[len(self._left) - 1]
            cores = cores[:]
            ranges.toggle(cores, claim.cores)
            if claim.extras:
                used = dict(used)
                charge(used, claim.extras, -1)
            self._left.append((cores, count + ranges.size(claim.cores), used))
        return self._left[returned]

    def _place(
        self, demand: Demand, start: float, end: float, cores: Bounds, used: Usage, returned: int
    ) -> Claim | None:
        """Fit the demand on these cores beside the bookings, once so many of the running jobs have ended."""
        in_the_way = []
        for claim in self._booked.in_order[self._booked.ending_by(start) :]:
            if claim.start < end:
                in_the_way.append(claim)
                cores = ranges.difference(cores, claim.cores)
        if self._max_jobs:
            cores = ranges.difference(cores, self._full_nodes(in_the_way + self._returns.in_order[returned:]))
        if ranges.size(cores) < demand.cores:
            return None
        if demand.memory or demand.gpus:
            used = dict(used)
            for claim in in_the_way:
                charge(used, claim.extras, +1)
        # A slot that has to wait takes what is busy until then, leaving what is free now for others.
        busy = ranges.difference(cores, self._pool.free)
        offered = split_by_preference(self._layout, demand, cores, busy) if busy else [cores]
        placement: Placement | None
        if self._power is not None and start == self._now:
            placement = place_in_order(self._layout, demand, offered, used, self._power.lists())
        else:
            placement = place(self._layout, demand, offered, used)
        return None if placement is None else Claim(start, end, placement.cores, placement.extras)

    def _full_nodes(self, claims: list[Claim]) -> Bounds:
        """The cores of the nodes on which these claims are as many jobs as a node may have."""
        limits = self._max_jobs or {}
        jobs = Counter(node for claim in claims for node in nodes_within(self._layout.touched_nodes(claim.cores)))
        full = Nodes(node for node, count in jobs.items() if count >= limits.get(node, INF))
        return self._layout.cores_of(full._bounds)
