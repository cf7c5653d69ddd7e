# cython: infer_types=True
"""A plan that lasts from one decision to the next, with a slot for every waiting job."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from sim.kernel.promises import Promises
from sim.kernel.releases import Releases
from sim.kernel.steps import Steps, end_of
from sim.model.job import Job
from sim.planning.profile import Profile, Start
from sim.planning.slot import Slot
from sim.state.run_state import RunState

INF = float("inf")


class Reservations:
    """Keeps a slot for each waiting job. Its slots change in place as they move.

    Where only counts of cores matter, the step function with all the slots in it is kept too, and follows the changes
    in what running jobs will give back. Otherwise the slots are booked in a fresh profile at each update.
    """

    def __init__(self, state: RunState, start: Start) -> None:
        """Begin with no slot. Get one from `view.reservations`."""
        self._state = state
        self._start_job = start
        self._slots: dict[Job, Slot] = {}
        """In the order they were booked."""
        self._promises: Promises | None = None
        self._releases: Releases | None = None
        self._journal: list[Any] = []
        """The changes of the releases that the promises have not seen."""
        self._in_service = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the step function out of a copy, which makes its own at the next update."""
        return _blank, (), (self._state, self._start_job, self._slots)

    def __setstate__(self, copied: tuple[RunState, Start, dict[Job, Slot]]) -> None:
        """Take over the slots of the original."""
        self._state, self._start_job, self._slots = copied

    def __iter__(self) -> Iterator[Slot]:
        """Yield the slots in the order they were booked."""
        return iter(self._slots.values())

    def first_start(self) -> float:
        """Return the earliest start of any slot, or infinity."""
        if self._promises is not None:
            return self._promises.first_start()
        first = INF
        for slot in self._slots.values():
            first = min(first, slot.start)
        return first

    def due(self) -> list[Any]:
        """Return the slots that begin now, in the queue's order."""
        now, slots = self._state.agenda.now, self._slots
        if self._promises is not None:
            return self._promises.starting_at(now)
        return [slots[job] for job in self._state.queue if job in slots and slots[job].start == now]

    def drop(self, job: Job) -> bool:
        """Forget the slot of a job that has left the queue, and return whether it had one."""
        slot = self._slots.pop(job, None)
        if slot is not None and self._promises is not None:
            self._promises.remove(slot)
        if not self._slots:
            self._stop_counting()
        return slot is not None

    def update(self, *, move_up: bool = False, afresh: bool = False) -> list[Slot]:
        """Bring the plan up to date, give each job without a slot its earliest, and return those new slots.

        With `move_up`, each slot is first lifted, in the queue's order, and put back as early as the others allow. With
        `afresh`, or if a slot's start has passed, all are instead booked anew in the order of their starts. A job that
        the nodes in service cannot hold has no slot, and neither has one that a limit holds back.
        """
        state = self._state
        counts = state.only_counts_matter() and not state.is_restricted and not state.has_free_sleepers()
        if state.held_back:
            move_up = self._drop_held_back() or move_up
        in_order = []
        if afresh or self.first_start() < state.agenda.now:
            in_order = [slot.job for slot in sorted(self._slots.values(), key=attrgetter("start"))]
            self._slots.clear()
            self._stop_counting()
        # Where the queue's order or its estimates change, so do the order and the lengths of the slots.
        if counts and state.queue._is_steady:
            return self._update_by_count(in_order, move_up)
        self._stop_counting()
        return self._update_in_profile(in_order, move_up)

    def _drop_held_back(self) -> bool:
        """Take their slots from the jobs that a limit holds back, and return whether any had one."""
        quotas = [(job, self._state.record_of(job).quota) for job in self._slots]
        dropped = [self.drop(job) for job, quota in quotas if quota is not None and quota.reason is not None]
        return bool(dropped)

    def _update_in_profile(self, in_order: list[Job], move_up: bool) -> list[Slot]:
        profile, slots, queue = Profile(self._state, self._start_job, False, None), self._slots, self._state.queue
        profile.reserve_all(slots.values())
        if move_up and slots:
            for job in queue:
                if job in slots:
                    slots[job] = profile.move_up(slots[job])
        self._book_in(profile, in_order)
        return self._book_in(profile, [job for job in queue if job not in slots] if len(slots) < len(queue) else [])

    def _book_in(self, profile: Profile, jobs: list[Job]) -> list[Slot]:
        booked = []
        for job in jobs:
            slot = profile._reserve(job, INF)
            if slot is not None:
                self._slots[job] = slot
                booked.append(slot)
        return booked

    def _update_by_count(self, in_order: list[Job], move_up: bool) -> list[Slot]:
        promises = self._up_to_date()
        if move_up:
            promises.compress()
        self._promise(promises, in_order)
        return self._promise(promises, self._without_slot())

    def _up_to_date(self) -> Promises:
        state, promises = self._state, self._promises
        now, releases = state.agenda.now, state.running.releases()
        in_service = state.pool.free_count + releases.total
        if promises is not None and releases.journal is self._journal and in_service == self._in_service:
            promises.steps.forget_before(now)
            for at in range(0, len(self._journal), 2):
                promises.steps.change(now, self._journal[at], -self._journal[at + 1])
            self._journal.clear()
            return promises
        self._stop_counting()
        self._releases, self._in_service = releases, in_service
        self._journal = releases.journal = []
        self._promises = promises = Promises(Steps(now, state.pool.free_count, releases.times, releases.cores))
        for slot in sorted(self._slots.values(), key=self._key):
            slot._claim = slot._pin = None
            promises.add(slot, slot.job.cores, slot.job.estimate, len(promises.bookings))
        return promises

    def _stop_counting(self) -> None:
        if self._releases is not None and self._releases.journal is self._journal:
            self._releases.journal = None
        self._promises = self._releases = None

    def _key(self, slot: Any) -> Any:
        return self._state.queue._jobs.keys[slot.job]

    def _without_slot(self) -> list[Job]:
        """In the queue's order. They are looked for from the newest on, which as a rule they are."""
        queue = self._state.queue
        keys, missing = queue._jobs.keys, len(queue) - len(self._slots)
        jobs: list[Job] = []
        for job in reversed(keys):
            if len(jobs) == missing:
                break
            if job not in self._slots and job not in queue._gone:
                jobs.append(job)
        return sorted(jobs, key=keys.__getitem__) if len(jobs) > 1 else jobs

    def _promise(self, promises: Promises, jobs: list[Job]) -> list[Slot]:
        booked = []
        for job in jobs:
            cores, length = job.cores, job.estimate
            start = promises.steps.earliest(cores, length, INF)
            if start == INF:
                continue
            slot = self._slots[job] = Slot(job, start, end_of(start, length))
            slot._is_movable = True
            position = len(promises.bookings)
            if position and self._key(slot) < self._key(promises.bookings[position - 1]):
                position = bisect_left(promises.bookings, self._key(slot), key=self._key)
            promises.add(slot, cores, length, position)
            booked.append(slot)
        return booked


def _blank() -> Reservations:
    nothing: Any = None
    return Reservations(nothing, nothing)
