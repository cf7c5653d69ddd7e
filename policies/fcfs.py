"""First come, first served."""

from policies.base import Policy
from sim.reasons import QUEUE_ORDER
from sim.view import View


class Fcfs(Policy):
    """Starts jobs in queue order; a job that does not fit blocks all behind it."""

    _name = "fcfs"

    def decide(self, view: View) -> None:
        for job in view.queue:
            if not view.fits(job):
                view.explain(job, view.shortage(job))
                view.explain_rest(QUEUE_ORDER)
                return
            view.start(job)
