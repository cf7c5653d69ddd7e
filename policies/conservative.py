"""Conservative backfilling."""

from itertools import filterfalse
from math import inf
from operator import attrgetter

from policies.easy import RESERVATION
from policies.extension import BuiltIn, is_extended
from policies.traits import built_in
from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES
from sim.planning.profile import Profile, Slot

_START = attrgetter("start")


@built_in("conservative")
class Conservative(BuiltIn):
    """Promises every job its earliest slot on arrival, and afterwards only ever moves it forward."""

    def setup(self, view: View) -> None:
        """Start with an empty plan."""
        self.__is_extended = is_extended(self)
        self.__slots: dict[Job, Slot] = {}
        self.__has_gaps = False
        self.__must_replan = False
        """Whether the plan counts on resources that may be gone."""
        self.__first_start = inf
        self.__promised: set[Job] = set()

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the job's slot, which leaves a gap in the plan unless the job has started."""
        if self.__slots.pop(job, None) and not view.attempt(job):
            self.__has_gaps = True
        elif self.__is_extended and view.attempt(job):
            # A subclass may have started it on promised cores. After its own starts, `decide` clears the flag.
            self.__must_replan = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Note that the plan may have a gap, since the job may have ended early."""
        self.__has_gaps = True

    def on_nodes_change(self, view: View) -> None:
        """Have the next decision plan afresh."""
        self.__must_replan = True

    def decide(self, view: View) -> None:
        """Bring the plan up to date, start the jobs whose slots begin now, and wake for the next slot."""
        slots, now = self.__slots, view.now
        if view.queue:
            self.__plan(view)
        if (first := min(map(_START, slots.values()), default=inf)) <= now:
            for job in view.queue:
                if (slot := slots.get(job)) and slot.start == now and view.fits(job, slot=slot):
                    view.start(job, slot=slot)
            first = min(map(_START, slots.values()), default=inf)
        if view.queue:
            self.__explain(view)
        self.__has_gaps, self.__must_replan, self.__first_start = False, False, first
        view.wake_at(first if first > now else self.__next_wake(now))

    def __next_wake(self, now: float) -> float:
        """Return the time of the next decision while a job that is due cannot start.

        The slots behind that job slide along with the clock. They are looked at once a second at most, since behind a
        job of no length it would otherwise be every microsecond.
        """
        wake, sliding = inf, set()
        for slot in sorted(self.__slots.values(), key=_START):
            if slot.start > now and slot.start not in sliding:
                return min(wake, slot.start)
            sliding.add(slot.end)
            if slot.start > now:
                wake = min(wake, max(slot.start, snap(now + 1)))
        return wake

    def __plan(self, view: View) -> None:
        """Book the promised slots again, move them up into any gaps, and promise a slot to each new job."""
        profile, slots = view.profile(), self.__slots
        if self.__must_replan or (
            self.__first_start < view.now and any(slot.start < view.now for slot in slots.values())
        ):
            # A promise could not be kept. Planning afresh in their order keeps the others as nearly as may be.
            for job in sorted(slots, key=lambda job: slots[job].start):
                self.__book(job, profile)
        elif slots:
            profile.reserve_all(slots.values())
            for job in filter(slots.__contains__, view.queue) if self.__has_gaps else ():
                slots[job] = profile.move_up(slots[job])
        for job in filterfalse(slots.__contains__, view.queue) if len(slots) < len(view.queue) else ():
            if (first := self.__book(job, profile)) and job not in self.__promised:
                self.__promised.add(job)
                view.annotate(job, "promised_start", first.start)

    def __book(self, job: Job, profile: Profile) -> Slot | None:
        """Book and return the job's earliest slot, or return None if the nodes in service cannot hold the job."""
        self.__slots.pop(job, None)
        if slot := profile.reserve(job):
            self.__slots[job] = slot
        return slot

    def __explain(self, view: View) -> None:
        """Tell each waiting job whether it lacks resources or would cross a reservation."""
        if view.only_counts_matter:
            view.explain_rest(NO_CORES, small=RESERVATION)
            return
        for job in view.queue if (free := view.free_cores) else ():
            if job.cores <= free:
                view.explain(job, RESERVATION if view.fits(job) else view.shortage(job))
        view.explain_rest(NO_CORES)
