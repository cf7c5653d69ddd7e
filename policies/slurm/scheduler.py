"""Slurm's hooks."""

from policies.slurm.controller import Controller
from policies.slurm.limits import KINDS
from policies.slurm.options import SlurmOptions
from policies.traits import built_in
from policies.user_limits import apply_user_limits
from sim.api.view import View
from sim.model.job import Job


@built_in("slurm", fixed=("order",), extended=("placement",), fixed_hooks=("queue_key",), plans_by_estimates=True)
class Slurm(SlurmOptions):
    """Slurm: multifactor priority, limits, preemption, a main scheduler in that order, and backfill on whole nodes."""

    def setup(self, view: View) -> None:
        """Start the controller, and warn of the site's settings that are not modelled."""
        apply_user_limits(self, view, {option: kind.of_qos for option, kind in KINDS.items()})
        self.__controller = Controller(view, self)
        if self.__unmodelled__:
            view.warn(f"the site has settings that are not modelled: {', '.join(self.__unmodelled__)}")

    def on_inherit(self, view: View, job: Job) -> None:
        """Note where a running job is, and charge for it from now on."""
        self.__controller.on_inherit(job)

    def on_queue(self, view: View, job: Job) -> None:
        """Give the job its priority."""
        self.__controller.on_queue(job)

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the job's priority."""
        self.__controller.on_leave(job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Take back the job's resources."""
        self.__controller.on_end(job, outcome)

    def on_nodes_change(self, view: View) -> None:
        """Note which nodes are in service."""
        self.__controller.on_nodes_change()

    def decide(self, view: View) -> None:
        """Run the passes that are due."""
        self.__controller.decide()
