"""EASY backfilling."""

from collections.abc import Iterable

from policies.base import Policy
from sim.job import Job
from sim.reasons import NO_CORES, Reason
from sim.view import View

RESERVATION = Reason("reservation", "Starting now would delay the job at the head of the queue")


class Easy(Policy):
    """Starts jobs in queue order, and lets later ones jump ahead if they do not delay the head."""

    _name = "easy"

    def decide(self, view: View) -> None:
        jobs = iter(view.queue)
        for job in jobs:
            if not view.fits(job):
                self._backfill(view, job, jobs)
                view.explain_rest(NO_CORES)
                return
            view.start(job)

    def _backfill(self, view: View, head: Job, candidates: Iterable[Job]) -> None:
        free = view.free_cores
        if not free:
            return
        if head.cores <= free:
            view.explain(head, view.shortage(head))
        profile = None
        for job in candidates:
            if job.cores > free:
                continue
            if profile is None:
                profile = view.profile()
                profile.reserve(head)
            if profile.fits(job):
                profile.start(job)
                if not (free := view.free_cores):
                    return
            else:
                view.explain(job, RESERVATION if view.fits(job) else view.shortage(job))
