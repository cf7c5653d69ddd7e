"""First come, first served."""

from policies.base import Policy
from policies.traits import built_in
from sim.api.view import View
from sim.model.job import Job
from sim.model.reasons import QUEUE_ORDER


@built_in("fcfs")
class Fcfs(Policy):
    """Starts jobs in queue order; a job that does not fit blocks all behind it."""

    def setup(self, view: View) -> None:
        self._blocked: Job | None = None

    def decide(self, view: View) -> None:
        if view.only_arrivals and view.queue[0] is self._blocked:
            return
        for job in view.queue:
            if not view.fits(job):
                view.explain(job, view.shortage(job))
                view.explain_rest(QUEUE_ORDER)
                self._blocked = job
                return
            view.start(job)
