"""Conservative backfilling."""

from itertools import filterfalse
from math import inf
from operator import attrgetter

from policies.base import Policy
from policies.easy import RESERVATION
from policies.traits import built_in
from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES
from sim.planning.profile import Profile, Slot

_START = attrgetter("start")


@built_in("conservative")
class Conservative(Policy):
    """Promises every job its earliest slot on arrival, and afterwards only ever moves it forward."""

    def setup(self, view: View) -> None:
        self._slots: dict[Job, Slot] = {}
        self._has_gaps = False
        self._is_void = False
        """Whether the plan counts on nodes that may be gone."""
        self._first_start = inf
        self._promised: set[Job] = set()

    def on_leave(self, view: View, job: Job) -> None:
        if self._slots.pop(job, None) and not view.attempt(job):
            self._has_gaps = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        self._has_gaps = True

    def on_nodes_change(self, view: View) -> None:
        self._is_void = True

    def decide(self, view: View) -> None:
        slots, now = self._slots, view.now
        if view.queue:
            self._plan(view)
        if (first := min(map(_START, slots.values()), default=inf)) <= now:
            for job in view.queue:
                if (slot := slots.get(job)) and slot.start == now and view.fits(job, slot=slot):
                    view.start(job, slot=slot)
            first = min(map(_START, slots.values()), default=inf)
        if view.queue:
            self._explain(view)
        self._has_gaps, self._is_void, self._first_start = False, False, first
        view.wake_at(first if first > now else self._next_look(now))

    def _next_look(self, now: float) -> float:
        """While a job that is due cannot start, the slots behind it slide along with the clock.

        Those are looked at once a second at most; behind a job of no length it would be every microsecond.
        """
        wake, sliding = inf, set()
        for slot in sorted(self._slots.values(), key=_START):
            if slot.start > now and slot.start not in sliding:
                return min(wake, slot.start)
            sliding.add(slot.end)
            if slot.start > now:
                wake = min(wake, max(slot.start, snap(now + 1)))
        return wake

    def _plan(self, view: View) -> None:
        profile, slots = view.profile(), self._slots
        if self._is_void or (self._first_start < view.now and any(slot.start < view.now for slot in slots.values())):
            # A promise could not be kept. Planning afresh in their order keeps the others as nearly as may be.
            for job in sorted(slots, key=lambda job: slots[job].start):
                self._book(job, profile)
        elif slots:
            profile.reserve_all(slots.values())
            for job in filter(slots.__contains__, view.queue) if self._has_gaps else ():
                slots[job] = profile.move_up(slots[job])
        for job in filterfalse(slots.__contains__, view.queue) if len(slots) < len(view.queue) else ():
            if (first := self._book(job, profile)) and job not in self._promised:
                self._promised.add(job)
                view.annotate(job, "promised_start", first.start)

    def _book(self, job: Job, profile: Profile) -> Slot | None:
        """A job that the nodes in service cannot hold has no slot."""
        self._slots.pop(job, None)
        if slot := profile.reserve(job):
            self._slots[job] = slot
        return slot

    def _explain(self, view: View) -> None:
        if view.only_counts_matter:
            view.explain_rest(NO_CORES, small=RESERVATION)
            return
        for job in view.queue if (free := view.free_cores) else ():
            if job.cores <= free:
                view.explain(job, RESERVATION if view.fits(job) else view.shortage(job))
        view.explain_rest(NO_CORES)
