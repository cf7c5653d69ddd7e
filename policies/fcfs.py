"""First come, first served."""

from policies.extension import is_extended
from policies.traits import built_in
from policies.user_limits import UserLimits, apply_user_limits
from sim.api.view import View
from sim.model.job import Job
from sim.model.reasons import QUEUE_ORDER


@built_in("fcfs")
class Fcfs(UserLimits):
    """Starts jobs in queue order; a job that does not fit blocks all behind it."""

    def setup(self, view: View) -> None:
        """Start with no job blocked."""
        apply_user_limits(self, view)
        self.__is_extended = is_extended(self)
        self.__blocked: Job | None = None

    def decide(self, view: View) -> None:
        """Start jobs from the head of the queue until one does not fit."""
        # Arrivals behind a blocked head change nothing, unless a subclass has given commands of its own.
        if view.only_arrivals and not self.__is_extended and view.queue[0] is self.__blocked:
            return
        for job in view.within_limits(view.queue):
            if not view.fits(job):
                view.explain(job, view.shortage(job))
                view.explain_rest(QUEUE_ORDER)
                self.__blocked = job
                return
            view.start(job)
        self.__blocked = None
