"""EASY backfilling."""

from math import inf
from typing import Annotated, Literal

from pydantic import Field

from policies.backfilling import RESERVATION, backfill_by_count, backfill_by_profile, stay_of
from policies.base import EstimatorChoice
from policies.extension import is_extended
from policies.traits import built_in
from policies.user_limits import UserLimits, apply_user_limits
from sim.api.view import View
from sim.base.options import AnyCase
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES

Backfill = Annotated[
    Literal["queue", "shortest"], AnyCase, Field(description="The order in which later jobs are tried")
]


@built_in("easy", plans_by_estimates=True)
class Easy(UserLimits):
    """Starts jobs in queue order, and lets later ones jump ahead if they do not delay the head."""

    depth: Annotated[int, Field(ge=1, description="How many waiting jobs have a reservation")] = 1
    backfill: Backfill = "queue"

    def setup(self, view: View) -> None:
        """Start with no reservation."""
        apply_user_limits(self, view)
        self.__is_extended = is_extended(self)
        self.__head: Job | None = None
        self.__shadow, self.__spare = inf, 0
        """When the head is expected to start, and the cores that it then leaves."""

    def decide(self, view: View) -> None:
        """Start jobs from the head, and then backfill. Where only counts of cores matter, no profile is made."""
        if self.depth > 1 or not view.only_counts_matter:
            self.__decide_by_profile(view)
        elif self.__is_extended:
            # The subclass's commands may have made the last reservation out of date.
            self.__decide_by_count(view)
        elif len(view.only_arrivals) == 1 and (now := view.now) < self.__shadow and view.queue[0] is self.__head:
            # The reservation stands, and all but the newcomer have been tried against it.
            job, may_boot = view.only_arrivals[0], view.manages_power
            is_short = (stay_of(view, job) if may_boot else job.estimate) <= snap(self.__shadow - now)
            if job.cores <= view.free_cores and (is_short or job.cores <= self.__spare):
                view.start(job)
                self.__spare -= 0 if is_short else job.cores
            elif not may_boot:
                return
            view.explain_rest(NO_CORES, small=RESERVATION)
        else:
            self.__decide_by_count(view)

    def __decide_by_count(self, view: View) -> None:
        """Start jobs in order, and then those that end by the head's start or use only the cores that it leaves."""
        free = view.free_cores
        for head in view.queue:
            if head.cores > free:
                break
            view.start(head)
            free -= head.cores
        else:
            return
        self.__head = head
        self.__shadow, self.__spare = backfill_by_count(view, head, self.backfill == "shortest")

    def __decide_by_profile(self, view: View) -> None:
        """Reserve afresh for the first `depth` jobs that cannot start, and start the jobs that disturb none."""
        jobs, waiting = view.within_limits(view.queue), list[Job]()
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
        if waiting:
            backfill_by_profile(view, profile, waiting, jobs, self.backfill == "shortest")


@built_in("easy++")
class EasyPlusPlus(Easy):
    """EASY on estimates from each user's history, corrected as jobs outlive them, backfilling the shortest first."""

    backfill: Backfill = "shortest"
    estimator: EstimatorChoice = "corrected"
