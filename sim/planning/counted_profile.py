"""A profile that counts cores."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from math import inf, nextafter
from operator import sub

from sim.cluster.nodes import Nodes
from sim.kernel.releases import Releases
from sim.kernel.ticks import TICK
from sim.model.job import Job
from sim.planning.profile import Profile, Slot, Start
from sim.state.run_state import RunState


class CountedProfile(Profile):
    """For workloads where any cores will do: a step function of the number free."""

    def __init__(self, state: RunState, start: Start, releases: Releases) -> None:
        """Begin with the cores that are free now, and those that are expected back."""
        super().__init__(state, start)
        self._times = times = [self._now, *releases.times]
        self._free = list(accumulate([state.pool.free_count, *releases.cores]))
        if overdue := bisect_right(times, self._now) - 1:
            del times[1 : overdue + 1], self._free[:overdue]
        self._rising = True
        self._may_be_overbooked = False
        self._not_before: dict[tuple[int, float], float] = {}
        """By cores and duration: what earlier searches have ruled out, which holds until room is given back."""

    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        """Search the steps, from where the last search for this shape ended."""
        if among is not None:
            raise self._state.policy_error(job, "passed `among` to a profile of counts; use profile(by_node=True)")
        need = job.cores + (avoiding.job.cores if avoiding else 0)
        times, free = self._times, self._free
        if free[-1] < need:
            return None
        if self._rising:
            start = times[bisect_left(free, need)]
            return Slot(job, start, self._end(job, start, duration))
        shape = (need, job.estimate if duration is None else duration)
        first = bisect_left(times, self._not_before[shape]) if shape in self._not_before else 0
        self._not_before[shape] = start = times[self._first_step(*shape, first, len(times))]
        return Slot(job, start, self._end(job, start, duration))

    def _first_step(self, need: int, duration: float, at: int, before: int) -> int:
        """The first, from `at` on, with `need` cores free for so long or up to the step `before`; else that one.

        Each stretch is checked from its end, so that a full profile is crossed in strides of the duration.
        """
        times, free, duration = self._times, self._free, duration or TICK
        clear = at
        while at < before:
            end = times[at] + duration
            last = step = bisect_left(times, end if end.is_integer() else round(end, 6), at + 1, before)
            while step > clear and free[step - 1] >= need:
                step -= 1
            if step == clear:
                return at
            at, clear = step, last
        return before

    def reserve_all(self, slots: Iterable[Slot]) -> None:
        """Build the steps afresh with all the slots in them."""
        changes = dict(zip(self._times, map(sub, self._free, [0, *self._free]), strict=False))
        for slot in slots:
            if slot.start < self._now:
                self.reserve(slot)
            if slot._placement:
                slot._unpin()
            changes[slot.start] = changes.get(slot.start, 0) - slot.job.cores
            changes[slot.end] = changes.get(slot.end, 0) + slot.job.cores
            self._rising = False
        self._times = sorted(changes)
        self._free = list(accumulate(map(changes.__getitem__, self._times)))
        self._may_be_overbooked = min(self._free) < 0

    def move_up(self, slot: Slot) -> Slot:
        """Search only the steps before the slot, since from its own start on it leaves room for itself."""
        job, times, own = slot.job, self._times, bisect_left(self._times, slot.start)
        if (first := self._first_step(job.cores, job.estimate, 0, own)) == own:
            return slot
        new = Slot(job, times[first], self._end(job, times[first], None))
        if new.end > slot.end or (self._may_be_overbooked and min(self._free[own:]) < 0):
            return super().move_up(slot)
        self._change(new.start, min(new.end, slot.start), -job.cores)
        self._give_back(max(new.end, slot.start), slot.end, job.cores)
        return new

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Check the steps from now until the job's end."""
        if job.cores > self._state.pool.free_count:
            return False
        shape = (job.cores, job.estimate if duration is None else duration)
        if self._not_before.get(shape, self._now) > self._now:
            return False
        if min(self._free[: bisect_left(self._times, self._end(job, self._now, duration)) or 1]) >= job.cores:
            return True
        self._not_before[shape] = nextafter(self._now, inf)
        return False

    def free_cores(self, time: float) -> int:
        """Look up the step that holds at that time."""
        return self._free[max(bisect_right(self._times, time) - 1, 0)]

    def cancel(self, slot: Slot) -> None:
        """Give the slot's cores back to its steps."""
        self._give_back(slot.start, slot.end, slot.job.cores)

    def _give_back(self, start: float, end: float, cores: int) -> None:
        self._change(start, end, cores)
        self._rising = False
        self._not_before.clear()

    def _book(self, slot: Slot) -> None:
        if slot._placement:
            slot._unpin()
        self._change(slot.start, slot.end, -slot.job.cores)
        self._rising = self._rising and slot.start == self._now
        self._may_be_overbooked = True

    def _change(self, start: float, end: float, cores: int) -> None:
        times, free = self._times, self._free
        first = bisect_right(times, start) - 1
        if times[first] != start:
            times.insert(first := first + 1, start)
            free.insert(first, free[first - 1])
        last = bisect_right(times, end, first) - 1
        if times[last] != end:
            times.insert(last := last + 1, end)
            free.insert(last, free[last - 1])
        for step in range(first, last):
            free[step] += cores

    def _start(self, job: Job) -> None:
        self._start_job(job)
        self._book(Slot(job, self._now, self._end(job, self._now, None)))
