"""EASY's rule: later jobs may start if they do not delay those that have a reservation."""

from collections.abc import Iterable
from math import inf
from operator import attrgetter

from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import NO_CORES, Reason
from sim.planning.profile import Profile

RESERVATION = Reason("reservation", "Starting now would cross a reservation")
BEFORE_MAINTENANCE = Reason("maintenance", "It would not end before planned maintenance")
_ESTIMATE = attrgetter("estimate")


def backfill_by_count(view: View, head: Job, shortest: bool) -> tuple[float, int]:
    """Start the jobs that end by the head's start or use only the cores that it leaves, where only counts matter.

    Return when the head is expected to start, and the cores that are then still spare.
    """
    free = view.free_cores
    shadow, spare = (free and view.earliest_room(head.cores)) or (inf, 0)
    if free:
        # Even a job of no length needs its cores for an instant.
        queue, seconds = view.queue, snap(shadow - view.now) or -1
        while free and (job := queue.first_within(free, seconds, spare, shortest)):
            view.start(job)
            free -= job.cores
            if job.estimate > seconds:
                spare -= job.cores
    view.explain_rest(NO_CORES, small=RESERVATION)
    return shadow, spare


def backfill_by_profile(
    view: View, profile: Profile | None, waiting: list[Job], others: Iterable[Job], shortest: bool
) -> None:
    """Reserve for the last of `waiting`, and start those of the `others` that disturb no reservation.

    Any before it in `waiting` have theirs in `profile` already.
    """
    free = view.free_cores
    later = [job for job in others if job.cores <= free] if free else []
    if later:
        profile = profile or view.profile()
        profile.reserve(waiting[-1])
        waiting += profile.start_fitting(sorted(later, key=_ESTIMATE) if shortest else later)
    if view.keeps_reasons:
        _explain(view, waiting)


def _explain(view: View, waiting: list[Job]) -> None:
    """Give a reason to each job in `waiting` that has enough free cores, and `NO_CORES` to all others."""
    for job in waiting:
        if job.cores <= view.free_cores and not view.over_limit(job):
            otherwise = BEFORE_MAINTENANCE if job is waiting[0] else RESERVATION
            view.explain(job, otherwise if view.fits(job) else view.shortage(job))
    view.explain_rest(NO_CORES)
