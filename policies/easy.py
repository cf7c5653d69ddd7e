"""EASY backfilling."""

from collections.abc import Iterator
from itertools import chain

from policies.base import Policy
from sim.agenda import snap
from sim.job import Job
from sim.profile import Profile
from sim.reasons import NO_CORES, Reason
from sim.view import View

RESERVATION = Reason("reservation", "Starting now would cross a reservation")
BEFORE_MAINTENANCE = Reason("maintenance", "It would not end before planned maintenance")


class Easy(Policy):
    """Starts jobs in queue order, and lets later ones jump ahead if they do not delay the head."""

    _name = "easy"

    def decide(self, view: View) -> None:
        jobs = iter(view.queue)
        if view.maintenance:
            _around_maintenance(view, jobs)
            return
        for job in jobs:
            if not view.fits(job):
                _backfill(view, job, jobs)
                view.explain_rest(NO_CORES)
                return
            view.start(job)


def _around_maintenance(view: View, jobs: Iterator[Job]) -> None:
    """Even the head must keep clear of nodes that will go down under it."""
    profile = view.profile()
    for job in jobs:
        if not profile.fits(job):
            view.explain(job, BEFORE_MAINTENANCE if view.fits(job) else view.shortage(job))
            profile.reserve(job)
            _backfill_by_node(view, profile, jobs)
            view.explain_rest(NO_CORES)
            return
        profile.start(job)


def _backfill(view: View, head: Job, later: Iterator[Job]) -> None:
    free = view.free_cores
    if head.cores <= free:
        view.explain(head, view.shortage(head))
    for first in later if free else ():
        if first.cores <= free:
            break
    else:
        return
    candidates = chain([first], later)
    profile = view.profile()
    slot = profile.earliest(head)
    if slot and slot.nodes is None:
        _backfill_by_count(view, candidates, slot.start, profile.free_cores(slot.start) - head.cores)
        return
    if slot:
        profile.reserve(slot)
    _backfill_by_node(view, profile, candidates)


def _backfill_by_node(view: View, profile: Profile, candidates: Iterator[Job]) -> None:
    for job in candidates:
        if job.cores > view.free_cores:
            continue
        if profile.fits(job):
            profile.start(job)
        else:
            view.explain(job, RESERVATION if view.fits(job) else view.shortage(job))


def _backfill_by_count(view: View, candidates: Iterator[Job], shadow: float, extra: int) -> None:
    """Where any cores will do: a job must end by the head's start, or use only cores that the head leaves."""
    free, time_left = view.free_cores, snap(shadow - view.now)
    for job in candidates:
        if job.cores > free:
            continue
        if job.estimate > time_left or not time_left:
            if job.cores > extra:
                view.explain(job, RESERVATION)
                continue
            extra -= job.cores
        view.start(job)
        if not (free := free - job.cores):
            return
