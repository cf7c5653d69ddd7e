# cython: infer_types=True
"""Future availability, as the scheduler expects it from the estimates of running jobs."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from operator import attrgetter

from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes
from sim.kernel import ranges
from sim.kernel.releases import Releases
from sim.kernel.rooms import Claim
from sim.kernel.steps import Steps, end_of
from sim.kernel.ticks import TICK
from sim.model.job import Job
from sim.planning.node_plan import NodePlan
from sim.planning.slot import Slot
from sim.planning.watt_plan import WattPlan
from sim.state.records import RUNNING
from sim.state.run_state import RunState

INF = inf

Start = Callable[..., None]
"""`View.start`."""


class Profile:
    """A scratch plan of the future, valid for one decision. Reserving in it binds nobody.

    A job that has outlived its estimate is expected to end at any moment. Held resources count as taken.

    It counts cores for as long as that is exact, and pins its slots to nodes from then on. Pinned slots leave fewer
    gaps that a job can use, so pinning hangs on nothing that cannot matter: it goes by the jobs that are waiting and
    running now, and by maintenance that a slot really reaches.
    """

    def __init__(self, state: RunState, start: Start, by_node: bool, max_jobs: Mapping[int, int] | None) -> None:
        """Begin at the present time. `start` is the command by which it starts jobs. Get one from `view.profile`."""
        self._state = state
        self._start_job = start
        self._now = state.agenda.now
        self._is_pinned_on_request = by_node or bool(max_jobs)
        self._counts_all = state.only_counts_matter()
        """Whether every job of the run can be counted."""
        self._has_nodes = not (self._counts_all and (state.demands.any_cores or state.demands.in_whole_nodes))
        """Whether a slot that is asked for its nodes gets some."""
        self._all_modest: bool | None = None
        self._in_whole_nodes = False
        self._next_maintenance = INF
        self._counted: dict[Slot, None] = {}
        """The slots that are booked by count."""
        self._may_be_overbooked = False
        self._steps: Steps | None = None
        self._plan: NodePlan | None = None
        self._may_boot = state.has_free_sleepers()
        """Whether a job that starts now may have its cores for a boot as well as for its estimate."""
        self._watts = WattPlan(state.budget, state.power, self._now) if state.budget and state.power else None
        self._booked_watts: dict[Slot, float] | None = None if self._watts is None else {}
        if self._is_pinned_on_request or not (self._counts_all or self._can_count_queue()):
            self._plan = NodePlan(state, max_jobs)
        else:
            releases = self._releases()
            if state.reserved is not None:
                self._next_maintenance = min(self._next_maintenance, self._clear_of_reservations())
            self._steps = Steps(self._now, state.pool.free_count, releases.times, releases.cores)

    # Counting or pinning

    def _can_count_queue(self) -> bool:
        state = self._state
        if state.pool.holds or state.budget is not None:
            return False
        layout = state.layout
        if layout.equal_sizes and not layout.one_core_nodes and layout.placement != "contiguous":
            in_nodes = all(job.nodes for job in state.queue)
            self._in_whole_nodes = in_nodes and all(each.record.demand.nodes for each in state.running.attempts)
        return all(self._can_count(job) for job in state.queue)

    def _can_count(self, job: Job) -> bool:
        demand = self._demand_of(job)
        if self._in_whole_nodes:
            return bool(demand.nodes) and demand.usable is None
        if demand.any_cores or not demand.is_countable:
            return demand.any_cores
        if self._all_modest is None:
            self._all_modest = _are_modest(self._state)
        return self._all_modest

    def _releases(self) -> Releases:
        """Maintenance under way gives its cores back as a job does. The start of the next is noted."""
        state = self._state
        releases = state.running.releases()
        if not state.health.maintenance:
            return releases
        returns = list(zip(releases.times, releases.cores, strict=True))
        parked = state.health.back_after_maintenance(state.pool.parked)
        for window in sorted(state.health.maintenance, key=attrgetter("end"), reverse=True):
            cores = state.layout.cores_of(window.nodes._bounds)
            if window.start > self._now or not ranges.covers(state.pool.withdrawn, cores):
                self._next_maintenance = min(self._next_maintenance, window.start)
                continue
            returning = ranges.intersection(parked, cores)
            parked = ranges.difference(parked, returning)
            if returning and window.end < INF:
                returns.append((window.end, ranges.size(returning)))
        return Releases(returns)

    def _clear_of_reservations(self) -> float:
        """The time by which a slot must end for its job to be gone, at its limit, before any advance reservation."""
        state = self._state
        assert state.reserved is not None
        overhang = 0.0
        for job in state.queue:
            overhang = max(overhang, state.reserved.longest_stay(state.record_of(job)) - job.estimate)
        return state.reserved.windows[0].start - overhang - TICK

    def _demand_of(self, job: Job) -> Demand:
        return self._state.record_of(job).demand

    def _steps_for(self, job: Job) -> Steps | None:
        """The step function, if this job can be planned on it."""
        if self._steps is not None and (self._counts_all or self._can_count(job)):
            return self._steps
        return None

    def _steps_for_slot(self, slot: Slot) -> Steps | None:
        has_chosen_nodes = slot._claim is not None and not slot._is_movable
        if slot.end > self._next_maintenance or (has_chosen_nodes and self._has_nodes):
            return None
        return self._steps_for(slot.job)

    def _by_node(self) -> NodePlan:
        """The plan by node, into which the counted slots are moved if they are not there yet."""
        if self._plan is None:
            self._steps, self._plan = None, NodePlan(self._state, None)
            # Jobs that have started since the profile was made are among the plan's running ones.
            self._pin_all([slot for slot in self._counted if self._state.record_of(slot.job).stage is not RUNNING])
            self._counted.clear()
        return self._plan

    def _pin_all(self, slots: list[Slot]) -> None:
        """In order of start, slots whose cores add up always find cores that are theirs throughout."""
        unpinned = []
        for slot in slots:
            if slot._claim is None:
                unpinned.append(slot)
            else:
                self._book(slot)
        for slot in sorted(unpinned, key=attrgetter("start")):
            self._book(slot)

    def _pin(self, slot: Slot) -> None:
        """Give nodes to a counted slot: at its own time if they can be had, and else at the earliest."""
        if self._state.agenda.now != self._now or slot.start < self._now:
            return
        plan, demand = self._by_node(), self._demand_of(slot.job)
        if slot._claim is None:
            claim = plan.at(demand, slot.start, slot.end, self._state.layout.all_cores)
            if claim is None:
                claim = self._earliest_claim(slot.job, slot.end - slot.start, None, None, self._now, INF)
            if claim is not None:
                self._attach(slot, claim, demand)

    def _attach(self, slot: Slot, claim: Claim, demand: Demand) -> Slot:
        slot.start, slot.end = claim.start, claim.end
        slot._claim, slot._demand, slot._layout = claim, demand, self._state.layout
        return slot

    def _counted_slot(self, job: Job, start: float, end: float) -> Slot:
        slot = Slot(job, start, end)
        slot._is_movable = True
        if self._has_nodes:
            slot._pin = self._pin
        return slot

    # Asking

    def earliest(
        self, job: Job, *, duration: float | None = None, among: Nodes | None = None, avoiding: Slot | None = None
    ) -> Slot | None:
        """Return the first slot of `duration` (by default the job's estimate), or None if there is none.

        `among` keeps it to these nodes, and `avoiding` asks for other cores than that slot's.
        """
        return self._earliest(job, job.estimate if duration is None else duration, among, avoiding, INF)

    def _earliest(self, job: Job, length: float, among: Nodes | None, avoiding: Slot | None, by: float) -> Slot | None:
        if self._is_held_back(job):
            return None
        slot = self._search(job, length, among, avoiding, by, False)
        if slot is None or not self._may_boot or slot.start > self._now:
            return slot
        # A slot that begins now must hold the boot too. Those further ahead ignore boots.
        boot = self._boot_time(job, slot._claim)
        if not boot:
            return slot
        with_boot = self._search(job, length + boot, among, avoiding, self._now, False)
        return with_boot or self._search(job, length, among, avoiding, by, True)

    def _boot_time(self, job: Job, claim: Claim | None) -> float:
        power = self._state.power
        assert power is not None
        if claim is not None:
            return power.ready_at(claim.cores) - self._now
        return power.boot_time(job.cores) if job.cores <= self._state.pool.free_count else 0.0

    def _search(
        self, job: Job, length: float, among: Nodes | None, avoiding: Slot | None, by: float, is_later: bool
    ) -> Slot | None:
        steps = self._steps_for(job) if among is None else None
        if steps is not None and (avoiding is None or self._steps_for_slot(avoiding) is not None):
            cores = job.cores if avoiding is None else job.cores + avoiding.job.cores
            start = steps.earliest_later(cores, length) if is_later else steps.earliest(cores, length, by)
            if start == INF or start > by:
                return None
            if end_of(start, length) <= self._next_maintenance:
                return self._counted_slot(job, start, end_of(start, length))
        if avoiding is not None:
            self._pin(avoiding)
        since = self._by_node().next_end(self._now) if is_later else self._now
        claim = self._earliest_claim(job, length, among, None if avoiding is None else avoiding._claim, since, by)
        if claim is None:
            return None
        slot = self._attach(Slot(job, claim.start, claim.end), claim, self._demand_of(job))
        slot._is_movable = among is None and avoiding is None and not self._is_pinned_on_request
        return slot

    def _earliest_claim(
        self, job: Job, length: float, among: Nodes | None, avoid: Claim | None, since: float, by: float
    ) -> Claim | None:
        """The first claim for which the watts are there too."""
        claim = self._earliest_cores(job, length, among, avoid, since, by)
        while claim is not None and self._watts is not None:
            since = self._watts.earliest(self._watts_for(job, claim), length, claim.start)
            if since == claim.start:
                break
            claim = self._earliest_cores(job, length, among, avoid, since, by)
        return claim

    def _watts_for(self, job: Job, claim: Claim) -> float:
        assert self._state.budget is not None
        return self._state.budget.needed(self._state.record_of(job), claim.cores)

    def _earliest_cores(
        self, job: Job, length: float, among: Nodes | None, avoid: Claim | None, first: float, by: float
    ) -> Claim | None:
        plan, record, reserved = self._by_node(), self._state.record_of(job), self._state.reserved
        if reserved is None:
            return plan.earliest(record.demand, length, among, avoid, first, by)
        for since, until, nodes in reserved.openings(record, first):
            if since > by:
                break
            allowed = nodes if among is None else nodes & among
            claim = plan.earliest(record.demand, length, allowed, avoid, since, min(by, until - TICK / 2))
            if claim is not None:
                return claim
        return None

    def _is_held_back(self, job: Job) -> bool:
        if not self._state.held_back:
            return False
        record = self._state.record_of(job)
        return record.quota is not None and record.quota.reason is not None

    def _claim_now(self, job: Job, length: float) -> Claim | None:
        """What the job would have if it started now, for its boot too, unless it lacks the watts."""
        state = self._state
        record, reserved = state.record_of(job), state.reserved
        allowed = None if reserved is None else state.layout.cores_of(reserved.open_nodes(record, self._now))
        claim = self._by_node().now(record.demand, end_of(self._now, length), allowed)
        while claim is not None and self._may_boot:
            end = end_of(self._now, self._boot_time(job, claim) + length)
            if end <= claim.end:
                break
            claim = self._by_node().now(record.demand, end, allowed)
        if claim is None or self._watts is None or state.budget is None:
            return claim
        is_allowed = state.budget.allows(record, claim.cores, False)
        return claim if is_allowed and self._watts.fits(self._watts_for(job, claim), self._now, claim.end) else None

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Return whether the job can start now and disturb no reservation."""
        return self._fits(job, job.estimate if duration is None else duration)

    def _fits(self, job: Job, length: float) -> bool:
        if self._is_held_back(job):
            return False
        steps = self._steps_for(job)
        if steps is not None:
            cores = job.cores
            if cores > self._state.pool.free_count:
                return False
            stay = length + self._boot_time(job, None) if self._may_boot else length
            if not steps.fits(cores, stay):
                return False
            if end_of(self._now, stay) <= self._next_maintenance:
                return True
        if self._state.reserved is not None or self._may_boot or self._watts is not None:
            return self._claim_now(job, length) is not None
        return self._by_node().fits(self._demand_of(job), length)

    def free_cores(self, time: float) -> int:
        """Return the cores that are expected to be free and unreserved at that time."""
        if self._steps is not None and (time < self._next_maintenance or self._next_maintenance == INF):
            return self._steps.free_at(time)
        return self._by_node().free_cores(time)

    # Booking

    def reserve(self, what: Job | Slot, *, by: float = inf) -> Slot | None:
        """Book a slot, or a job's earliest one, unless it begins later than `by`."""
        return self._reserve(what, by)

    def _reserve(self, what: Job | Slot, by: float) -> Slot | None:
        slot = what if isinstance(what, Slot) else self._earliest(what, what.estimate, None, None, by)
        if slot is None or slot.start > by:
            return None
        self._check_ahead(slot)
        self._book(slot)
        return slot

    def reserve_all(self, slots: Iterable[Slot]) -> None:
        """Book many slots. Where these were counted and now need nodes, this finds nodes for all of them."""
        listed, are_counted = list(slots), True
        for slot in listed:
            self._check_ahead(slot)
            are_counted = are_counted and self._steps_for_slot(slot) is not None
        if are_counted:
            for slot in listed:
                self._book(slot)
        else:
            self._by_node()
            self._pin_all(listed)

    def _check_ahead(self, slot: Slot) -> None:
        if slot.start < self._now:
            raise self._state.policy_error(slot.job, "reserved a slot that begins in the past")

    def _book(self, slot: Slot) -> None:
        steps = self._steps_for_slot(slot)
        if steps is not None:
            if slot._is_movable:
                slot._claim, slot._pin = None, self._pin if self._has_nodes else None
            steps.change(slot.start, slot.end, -slot.job.cores)
            self._counted[slot] = None
            self._may_be_overbooked = True
            return
        plan = self._by_node()
        if slot._claim is None and not self._is_pinned_on_request:
            self._pin(slot)
        if slot._claim is None:
            raise self._state.policy_error(slot.job, "reserved a slot that comes from another profile")
        if slot._claim.start != slot.start or slot._claim.end != slot.end:
            slot._claim = Claim(slot.start, slot.end, slot._claim.cores, slot._claim.extras)
        plan.book(slot._claim)
        self._book_watts(slot)

    def _book_watts(self, slot: Slot) -> None:
        if self._watts is not None and self._booked_watts is not None and slot._claim is not None:
            self._booked_watts[slot] = watts = self._watts_for(slot.job, slot._claim)
            self._watts.change(slot.start, slot.end, -watts)

    def cancel(self, slot: Slot) -> None:
        """Take back a slot that was reserved in this profile."""
        self._cancel(slot)

    def _cancel(self, slot: Slot) -> None:
        if self._steps is not None:
            self._counted.pop(slot, None)
            self._steps.change(slot.start, slot.end, slot.job.cores)
        elif slot._claim is None or not self._by_node().cancel(slot._claim):
            raise self._state.policy_error(slot.job, "cancelled a slot that is not reserved in this profile")
        if self._watts is not None and self._booked_watts is not None:
            self._watts.change(slot.start, slot.end, self._booked_watts.pop(slot))

    def move_up(self, slot: Slot) -> Slot:
        """Exchange a booked slot for its job's earliest, if that is earlier, and return the one that is now booked."""
        job, steps = slot.job, self._steps_for_slot(slot)
        length = job.estimate
        if steps is not None and slot.end == end_of(slot.start, length) and not self._may_boot:
            start = steps.move_up(job.cores, length, slot.start, 0, self._may_be_overbooked)
            if start < slot.start:
                self._counted.pop(slot, None)
                slot = self._counted_slot(job, start, end_of(start, length))
                self._counted[slot] = None
            return slot
        self._cancel(slot)
        earlier = self._earliest(job, length, None, None, slot.start - 5e-7)
        if earlier is not None:
            slot = earlier
        self._book(slot)
        return slot

    def start(self, job: Job) -> None:
        """Start a job that `fits`, clear of the reservations, and book it."""
        length = job.estimate
        if not self._fits(job, length):
            raise self._state.policy_error(job, "started it in a profile where it does not fit; ask fits() first")
        if self._steps is not None:
            end = end_of(self._now, length + self._boot_time(job, None) if self._may_boot else length)
            self._start_job(job)
            self._steps.change(self._now, end, -job.cores)
            return
        claim = self._claim_now(job, length)
        assert claim is not None
        slot = self._attach(Slot(job, claim.start, claim.end), claim, self._demand_of(job))
        self._book_watts(slot)
        self._start_job(job, slot=slot)
        self._by_node().book(claim)

    def start_fitting(self, jobs: Iterable[Job]) -> list[Job]:
        """Start each of these jobs that `fits` when its turn comes, and return the others."""
        others, records = [], self._state.jobs.records
        for job in jobs:
            record, length = records[job.row], job.estimate
            if self._plan is not None and record is not None and self._plan.is_ruled_out(record.demand, length):
                others.append(job)
            elif self._fits(job, length):
                self.start(job)
            else:
                others.append(job)
        return others

    def _backfill(self, jobs: list[Job], by: float) -> list[Job]:
        """Carry out `View.backfill`. Bookings only take room away, so they wait until a later job fits without them."""
        pool = self._state.pool
        if self._steps is not None and self._counts_all and not self._state.is_restricted and not self._may_boot:
            started: list[Job] = self._steps.backfill(jobs, pool.free_count, by)
            for job in started:
                self._start_job(job)
            return started
        started = []
        unbooked: list[Job] = []
        booked = 0
        for job in jobs:
            length = job.estimate
            fits = job.cores <= pool.free_count and self._fits(job, length)
            while fits and booked < len(unbooked):
                slot = self._reserve(unbooked[booked], by)
                booked += 1
                is_clear = slot is None or (slot.start >= end_of(self._now, length) and not self._may_boot)
                fits = is_clear or self._fits(job, length)
            if fits:
                self.start(job)
                started.append(job)
            else:
                unbooked.append(job)
        return started


def _are_modest(state: RunState) -> bool:
    # A job that was started below its size has all its memory and GPUs on fewer cores.
    return all(
        attempt.record.demand.is_modest and (not attempt.extras or attempt.count >= attempt.record.demand.cores)
        for attempt in state.running.attempts
    )
