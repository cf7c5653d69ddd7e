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
        may_boot = view.manages_power
        while free and (job := queue.first_within(free, seconds, spare, shortest)):
            if may_boot and job.cores > spare and stay_of(view, job) > seconds:
                job = _first_in_time(view, seconds, spare, shortest)
                if job is None:
                    break
            if (stay_of(view, job) if may_boot else job.estimate) > seconds:
                spare -= job.cores
            view.start(job)
            free -= job.cores
    view.explain_rest(NO_CORES, small=RESERVATION)
    return shadow, spare


def stay_of(view: View, job: Job) -> float:
    """Return how long the job would have its cores, with the wait for their boot."""
    return snap(job.estimate + view.boot_time(job))


def _first_in_time(view: View, seconds: float, spare: int, shortest: bool) -> Job | None:
    """Do as the queue's `first_within`, which knows nothing of boots."""
    free, found = view.free_cores, None
    for job in view.queue:
        if job.cores > free or (found is not None and job.estimate >= found.estimate):
            continue
        if job.cores <= spare or (job.estimate <= seconds and stay_of(view, job) <= seconds):
            if not shortest:
                return job
            found = job
    return found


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
