"""Conservative backfilling."""

from math import inf
from operator import attrgetter

from policies.backfilling import RESERVATION
from policies.extension import is_extended
from policies.traits import built_in
from policies.user_limits import UserLimits, apply_user_limits
from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES

_START = attrgetter("start")


@built_in("conservative", plans_by_estimates=True)
class Conservative(UserLimits):
    """Promises every job its earliest slot on arrival, and afterwards only ever moves it forward."""

    def setup(self, view: View) -> None:
        """Start with an empty plan."""
        apply_user_limits(self, view)
        self.__is_extended = is_extended(self)
        self.__plan = view.reservations()
        self.__has_gaps = False
        self.__must_replan = False
        """Whether the plan counts on resources that may be gone."""
        self.__promised: set[Job] = set()
        self.__starting: Job | None = None

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the job's slot, which leaves a gap in the plan unless the job has started."""
        had_slot = self.__plan.drop(job)
        if job is self.__starting:
            return
        if had_slot and not view.attempt(job):
            self.__has_gaps = True
        elif self.__is_extended and view.attempt(job):
            # A subclass may have started it on promised cores.
            self.__must_replan = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Note that the plan may have a gap, since the job may have ended early."""
        self.__has_gaps = True
        if outcome in ("completed", "timeout", "cancelled") and not self.requeues_ended_jobs():
            self.__promised.discard(job)

    def on_nodes_change(self, view: View) -> None:
        """Have the next decision plan afresh."""
        self.__must_replan = True

    def decide(self, view: View) -> None:
        """Bring the plan up to date, start the jobs whose slots begin now, and wake for the next slot."""
        plan, now, first = self.__plan, view.now, inf
        while view.queue:
            for slot in plan.update(move_up=self.__has_gaps, afresh=self.__must_replan):
                if slot.job not in self.__promised:
                    self.__promised.add(slot.job)
                    view.annotate(slot.job, "promised_start", slot.start)
            self.__has_gaps = self.__must_replan = False
            first = plan.first_start()
            if first > now:
                break
            self.__start_due(view)
            first = plan.first_start()
            # A start may have brought other jobs to a limit, and then their slots are to be had.
            if view.only_counts_matter or not any(view.over_limit(slot.job) for slot in plan):
                break
        if view.queue and view.keeps_reasons:
            self.__explain(view)
        self.__has_gaps = self.__must_replan = False
        view.wake_at(first if first > now else self.__next_wake(now))

    def __start_due(self, view: View) -> None:
        """Start the jobs whose slots begin now, as far as their resources are really free."""
        for slot in self.__plan.due():
            if view.fits(slot.job, slot=slot):
                self.__starting = slot.job
                view.start(slot.job, slot=slot)
        self.__starting = None

    def __next_wake(self, now: float) -> float:
        """Return the time of the next decision while a job that is due cannot start.

        The slots behind that job slide along with the clock. They are looked at once a second at most, since behind a
        job of no length it would otherwise be every microsecond.
        """
        wake, sliding = inf, set()
        for slot in sorted(self.__plan, key=_START):
            if slot.start > now and slot.start not in sliding:
                return min(wake, slot.start)
            sliding.add(slot.end)
            if slot.start > now:
                wake = min(wake, max(slot.start, snap(now + 1)))
        return wake

    def __explain(self, view: View) -> None:
        """Tell each waiting job whether it lacks resources or would cross a reservation."""
        if view.only_counts_matter:
            view.explain_rest(NO_CORES, small=RESERVATION)
            return
        for job in view.within_limits(view.queue) if (free := view.free_cores) else ():
            if job.cores <= free:
                view.explain(job, RESERVATION if view.fits(job) else view.shortage(job))
        view.explain_rest(NO_CORES)
