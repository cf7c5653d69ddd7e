"""EASY backfilling."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Annotated, Literal

from pydantic import Field

from policies.base import EstimatorChoice, Policy
from sim.agenda import snap
from sim.job import Job
from sim.options import AnyCase
from sim.profile import Profile, Slot
from sim.reasons import NO_CORES, Reason
from sim.view import View

RESERVATION = Reason("reservation", "Starting now would cross a reservation")
BEFORE_MAINTENANCE = Reason("maintenance", "It would not end before planned maintenance")

Backfill = Annotated[
    Literal["queue", "shortest"], AnyCase, Field(description="The order in which later jobs are tried")
]


class Easy(Policy):
    """Starts jobs in queue order, and lets later ones jump ahead if they do not delay the head."""

    _name = "easy"

    depth: Annotated[int, Field(ge=1, description="How many waiting jobs have a reservation")] = 1
    backfill: Backfill = "queue"

    def setup(self, view: View) -> None:
        self._head: Job | None = None
        self._settled_until = -inf
        """Until then, arrivals alone cannot help a job that has been passed over.

        It is the head's shadow time; infinite until that is needed, and in the past where counts will not do.
        """
        self._extra = 0
        self._passed_over: list[Job] = []
        """The jobs that fit the free cores but may not start."""

    def decide(self, view: View) -> None:
        if self.depth > 1:
            self._decide_deeply(view)
            return
        if view.only_arrivals and self._head and view.queue[0] is self._head and view.now < self._settled_until:
            if self._backfill(view, self._head, iter(view.only_arrivals)):
                self._explain(view, self._head)
            return
        jobs, profile = iter(view.queue), view.profile() if view.maintenance else None
        self._head, self._passed_over, self._settled_until = None, [], inf
        for job in jobs:
            if not (profile or view).fits(job):
                self._head = job
                self._backfill(view, job, jobs, profile)
                self._explain(view, job)
                return
            (profile or view).start(job)

    def _decide_deeply(self, view: View) -> None:
        """Reservations are made afresh each time, for the first jobs that cannot start."""
        jobs, profile, reserved = iter(view.queue), view.profile(), []
        for job in jobs:
            if profile.fits(job):
                profile.start(job)
                continue
            profile.reserve(job)
            reserved.append(job)
            if len(reserved) == self.depth or not view.free_cores:
                break
        if reserved:
            self._passed_over = reserved[1:]
            self._by_profile(profile, None, self._in_turn(jobs) if view.free_cores else (), view.free_cores)
            self._explain(view, reserved[0])

    def _in_turn(self, candidates: Iterable[Job]) -> Iterable[Job]:
        return candidates if self.backfill == "queue" else sorted(candidates, key=attrgetter("estimate"))

    def _backfill(self, view: View, head: Job, later: Iterator[Job], profile: Profile | None = None) -> bool:
        """Returns whether any job was worth a look."""
        free = view.free_cores
        for first in later if free else ():
            if first.cores <= free:
                break
        else:
            self._settled_until = -inf if profile else self._settled_until
            return False
        candidates = self._in_turn(chain((first,), later))
        if self._settled_until == inf:
            profile = profile or view.profile()
            slot = profile.earliest(head)
            if slot is None or slot.nodes is not None:
                self._by_profile(profile, slot, candidates, free)
                return True
            self._settled_until, self._extra = slot.start, profile.free_cores(slot.start) - head.cores
        self._by_count(view, candidates, free)
        return True

    def _by_profile(self, profile: Profile, reservation: Slot | None, candidates: Iterable[Job], free: int) -> None:
        self._settled_until = -inf
        if reservation:
            profile.reserve(reservation)
        for job in candidates:
            if job.cores > free:
                continue
            if profile.fits(job):
                profile.start(job)
            else:
                self._passed_over.append(job)

    def _by_count(self, view: View, candidates: Iterable[Job], free: int) -> None:
        """Where any cores will do: a job must end by the head's start, or use only cores that the head leaves."""
        time_left = snap(self._settled_until - view.now)
        for job in candidates:
            if job.cores > free:
                continue
            if job.estimate > time_left or not time_left:
                if job.cores > self._extra:
                    self._passed_over.append(job)
                    continue
                self._extra -= job.cores
            view.start(job)
            if not (free := free - job.cores):
                return

    def _explain(self, view: View, head: Job) -> None:
        free, by_count = view.free_cores, self._settled_until > -inf
        if head.cores <= free:
            view.explain(head, BEFORE_MAINTENANCE if view.fits(head) else view.shortage(head))
        for job in self._passed_over if free else ():
            if job.cores <= free:
                view.explain(job, RESERVATION if by_count or view.fits(job) else view.shortage(job))
        view.explain_rest(NO_CORES)


class EasyPlusPlus(Easy):
    """EASY on estimates from each user's history, corrected as jobs outlive them, backfilling the shortest first."""

    _name = "easy++"

    backfill: Backfill = "shortest"
    estimator: EstimatorChoice = "corrected"
