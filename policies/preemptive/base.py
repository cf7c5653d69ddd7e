"""What the preemptive policies share: their option, and the hooks, which pass everything on to `Sharing`."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from policies.extension import BuiltIn
from policies.preemptive.sharing import Sharing
from policies.preemptive.walk import Order
from sim.api.view import View
from sim.base.options import Duration, lower_case
from sim.base.units import parse_duration
from sim.model.job import Job
from sim.model.timeline import Overheads


def _cost(value: Any) -> Any:
    return "helios" if lower_case(value) == "helios" else parse_duration(value)


class Preemptive(BuiltIn):
    """Gives the cluster to the first jobs of an order that covers the running ones too."""

    __make_order: ClassVar[Any]

    preemption_cost: Annotated[
        Duration | Literal["helios"],
        BeforeValidator(_cost),
        Field(description="What each preemption adds to a job's next attempt; helios is 7, 30 or 60 s by its GPUs"),
    ] = 0.0

    def __init_subclass__(cls, ordered_by: Callable[[Any], Order] | None = None, **keywords: Any) -> None:
        """Take what makes the order of a policy. As a method, that would take a name from a user's subclass."""
        super().__init_subclass__(**keywords)
        if ordered_by is not None:
            cls.__make_order = ordered_by

    def setup(self, view: View) -> None:
        """Begin with no job, and with the whole cluster to share out."""
        self.__sharing = Sharing(view, type(self).__make_order(self), self.preemption_cost)

    def decide(self, view: View) -> None:
        """Preempt the running jobs that the walk does not choose, and start the waiting ones that it does."""
        self.__sharing.decide()

    def on_nodes_change(self, view: View) -> None:
        """Share out only what is in service."""
        self.__sharing.on_nodes_change()

    def on_inherit(self, view: View, job: Job) -> None:
        """Count a running job as if it had been started here."""
        self.__sharing.on_inherit(job)

    def on_queue(self, view: View, job: Job) -> None:
        """Put the job among the waiting ones."""
        self.__sharing.on_queue(job)

    def on_leave(self, view: View, job: Job) -> None:
        """Take the job from the waiting ones, and count it as running if it has started."""
        self.__sharing.on_leave(job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Add up what the attempt was given, and what the job owes."""
        self.__sharing.on_end(job, outcome)

    def attempt_overheads(self, job: Job) -> Overheads:
        """Return what the job owes, which its next attempt pays first."""
        return self.__sharing.overheads(job)
