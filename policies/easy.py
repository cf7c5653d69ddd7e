"""EASY backfilling."""

from math import inf
from operator import attrgetter
from typing import Annotated, Literal

from pydantic import Field

from policies.base import EstimatorChoice, Policy
from policies.traits import built_in
from sim.api.view import View
from sim.base.options import AnyCase
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES, Reason

RESERVATION = Reason("reservation", "Starting now would cross a reservation")
BEFORE_MAINTENANCE = Reason("maintenance", "It would not end before planned maintenance")

Backfill = Annotated[
    Literal["queue", "shortest"], AnyCase, Field(description="The order in which later jobs are tried")
]


@built_in("easy")
class Easy(Policy):
    """Starts jobs in queue order, and lets later ones jump ahead if they do not delay the head."""

    depth: Annotated[int, Field(ge=1, description="How many waiting jobs have a reservation")] = 1
    backfill: Backfill = "queue"

    def setup(self, view: View) -> None:
        self._head: Job | None = None
        self._shadow, self._spare = inf, 0
        """When the head is expected to start, and the cores that it then leaves."""

    def decide(self, view: View) -> None:
        if self.depth > 1 or not view.only_counts_matter:
            self._by_profile(view)
        elif len(view.only_arrivals) == 1 and (now := view.now) < self._shadow and view.queue[0] is self._head:
            # The reservation stands, and all but the newcomer have been tried against it.
            job = view.only_arrivals[0]
            if job.cores <= view.free_cores and (job.cores <= self._spare or job.estimate <= snap(self._shadow - now)):
                self._pass_the_head(view, job, snap(self._shadow - now))
                view.explain_rest(NO_CORES, small=RESERVATION)
        else:
            self._by_count(view)

    def _by_count(self, view: View) -> None:
        """A later job must end by the head's start, or use only cores that the head leaves."""
        queue, free = view.queue, view.free_cores
        for head in queue:
            if head.cores > free:
                break
            view.start(head)
            free -= head.cores
        else:
            return
        self._head = head
        self._shadow, self._spare = (free and view.earliest_room(head.cores)) or (inf, 0)
        if free:
            # Even a job of no length needs its cores for an instant.
            seconds, shortest = snap(self._shadow - view.now) or -1, self.backfill == "shortest"
            while free and (job := queue.first_within(free, seconds, self._spare, shortest)):
                self._pass_the_head(view, job, seconds)
                free -= job.cores
        view.explain_rest(NO_CORES, small=RESERVATION)

    def _pass_the_head(self, view: View, job: Job, seconds: float) -> None:
        view.start(job)
        if job.estimate > seconds:
            self._spare -= job.cores

    def _by_profile(self, view: View) -> None:
        """Reservations are made afresh each time, for the first jobs that cannot start."""
        jobs, waiting = iter(view.queue), list[Job]()
        # A profile is dear, and until a job has to wait only maintenance calls for one.
        profile = view.profile() if view.maintenance or self.depth > 1 else None
        for job in jobs:
            if (profile or view).fits(job):
                (profile or view).start(job)
                continue
            waiting.append(job)
            if len(waiting) == self.depth or not view.free_cores:
                break
            (profile := profile or view.profile()).reserve(job)
        if not waiting:
            return
        free = view.free_cores
        if later := [job for job in jobs if job.cores <= free] if free else []:
            (profile := profile or view.profile()).reserve(waiting[-1])
            for job in later if self.backfill == "queue" else sorted(later, key=attrgetter("estimate")):
                if profile.fits(job):
                    profile.start(job)
                else:
                    waiting.append(job)
        self._explain(view, waiting)

    def _explain(self, view: View, waiting: list[Job]) -> None:
        for job in waiting:
            if job.cores <= view.free_cores:
                otherwise = BEFORE_MAINTENANCE if job is waiting[0] else RESERVATION
                view.explain(job, otherwise if view.fits(job) else view.shortage(job))
        view.explain_rest(NO_CORES)


@built_in("easy++")
class EasyPlusPlus(Easy):
    """EASY on estimates from each user's history, corrected as jobs outlive them, backfilling the shortest first."""

    backfill: Backfill = "shortest"
    estimator: EstimatorChoice = "corrected"
