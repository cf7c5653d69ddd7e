"""The profile for runs in which some jobs, or planned maintenance, may call for a plan by node."""

from collections.abc import Iterable
from math import inf
from operator import attrgetter

from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes
from sim.kernel import ranges
from sim.kernel.releases import Releases
from sim.model.job import Job
from sim.planning.counted_profile import CountedProfile
from sim.planning.node_profile import NodeProfile
from sim.planning.profile import Profile, Slot, Start
from sim.state.records import RUNNING
from sim.state.run_state import RunState


class AdaptiveProfile(Profile):
    """Counts cores for as long as that is exact, and pins its slots to nodes from then on.

    Pinned slots leave fewer gaps that a job can use, so pinning must not hang on anything that cannot matter. It
    goes by the jobs that are waiting and running now, and by maintenance that a slot really reaches.
    """

    def __init__(self, state: RunState, start: Start) -> None:
        """Begin by counting, unless the jobs at hand or a hold rule that out."""
        super().__init__(state, start)
        self._booked: dict[Slot, None] = {}
        """While cores are counted."""
        running = [attempt.record.demand for attempt in state.running.attempts]
        layout = state.layout
        self._all_modest = all(demand.is_modest for demand in running)
        self._in_whole_nodes = (
            layout.equal_sizes
            and layout.placement != "contiguous"
            and all(demand.nodes for demand in running)
            and all(self._demand_of(job).nodes for job in state.queue)
        )
        self._next_maintenance = inf
        self._plan: Profile
        if state.pool.holds or not all(map(self._can_count, state.queue)):
            self._plan = NodeProfile(state, start)
        else:
            self._plan = CountedProfile(state, start, self._releases())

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
            elif returning := ranges.intersection(parked, cores):
                parked = ranges.difference(parked, returning)
                if window.end < inf:
                    returns.append((window.end, ranges.size(returning)))
        return Releases(returns)

    def _demand_of(self, job: Job) -> Demand:
        return self._state.record_of(job).demand

    def _can_count(self, job: Job) -> bool:
        demand = self._demand_of(job)
        if self._in_whole_nodes and not self._state.layout.one_core_nodes:
            return bool(demand.nodes) and demand.usable is None
        return demand.any_cores or (demand.is_countable and self._all_modest)

    def _counts(self, job: Job) -> bool:
        return isinstance(self._plan, CountedProfile) and self._can_count(job)

    def _counts_slot(self, slot: Slot) -> bool:
        has_chosen_nodes = slot._placement is not None and not slot._is_movable
        return self._counts(slot.job) and slot.end <= self._next_maintenance and not has_chosen_nodes

    def _by_node(self) -> NodeProfile:
        """The plan by node, into which the counted slots are moved if they are not there yet."""
        if not isinstance(self._plan, NodeProfile):
            self._plan = NodeProfile(self._state, self._start_job)
            records = self._state.record_of
            self.reserve_all([slot for slot in self._booked if records(slot.job).stage is not RUNNING])
            self._booked.clear()
        return self._plan

    def _pin(self, slot: Slot) -> None:
        if self._state.agenda.now == self._now and slot.start >= self._now:
            plan = self._by_node()
            if slot._placement is None:
                plan.pin(slot)

    def _own(self, slot: Slot) -> Slot:
        if slot._is_movable or slot._placement is None:
            slot._is_movable, slot._pin = True, self._pin
        return slot

    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        """Return the first slot by count if that is exact, and otherwise by node."""
        if among is None and self._counts(job) and (avoiding is None or self._counts_slot(avoiding)):
            slot = self._plan.earliest(job, duration=duration, avoiding=avoiding)
            if slot is None or slot.end <= self._next_maintenance:
                return slot and self._own(slot)
        if avoiding:
            self._pin(avoiding)
        slot = self._by_node().earliest(job, duration=duration, among=among, avoiding=avoiding)
        if slot and among is None and avoiding is None:
            slot._is_movable = True
        return slot

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Answer by count, unless the job would reach maintenance or needs particular nodes."""
        if self._counts(job):
            fits = self._plan.fits(job, duration=duration)
            if not fits or self._end(job, self._now, duration) <= self._next_maintenance:
                return fits
        return self._by_node().fits(job, duration=duration)

    def free_cores(self, time: float) -> int:
        """Answer by count, unless maintenance has begun by that time."""
        return (self._plan if time < self._next_maintenance else self._by_node()).free_cores(time)

    def reserve_all(self, slots: Iterable[Slot]) -> None:
        """Book the slots by count if all of them allow that, and otherwise pin them."""
        slots = [self._own(slot) for slot in slots]
        if all(map(self._counts_slot, slots)):
            self._plan.reserve_all(slots)
            self._booked |= dict.fromkeys(slots)
            return
        self._by_node()
        # In order of start, slots whose cores add up always find cores that are theirs throughout.
        super().reserve_all(sorted(slots, key=lambda slot: (slot._placement is None, slot.start)))

    def move_up(self, slot: Slot) -> Slot:
        """Move a slot forward, which never makes it reach maintenance that it did not reach before."""
        if not self._counts_slot(slot):
            return super().move_up(slot)
        self._booked.pop(slot, None)
        slot = self._own(self._plan.move_up(slot))
        self._booked[slot] = None
        return slot

    def cancel(self, slot: Slot) -> None:
        """Take back a slot, whether it is counted or pinned."""
        self._booked.pop(slot, None)
        self._plan.cancel(slot)

    def _book(self, slot: Slot) -> None:
        if self._counts_slot(self._own(slot)):
            self._booked[slot] = None
        else:
            self._pin(slot)
        self._plan._book(slot)

    def _start(self, job: Job) -> None:
        self._plan._start(job)
