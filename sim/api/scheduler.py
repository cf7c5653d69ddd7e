"""What the engine asks of a policy and of an estimator."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from numpy.typing import NDArray

from sim.cluster.cluster import Node
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads

if TYPE_CHECKING:
    from numpy.random import Generator

    from sim.api.actions import Action
    from sim.api.view import View


class Estimator:
    """Predicts run times. It is asked each time a job joins the queue, once per kind of node."""

    def estimate(self, job: Job, node: Node) -> float | None:
        """Seconds on this kind of node, or None to go by the job's limit."""
        raise NotImplementedError

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        """Learn from a completed job. Return True to have all queued and running jobs estimated again."""
        return False

    def correct_estimate(self, job: Job, first: float, times: int) -> float | None:
        """A new total for a running job that has outlived its estimate so many `times`; None leaves it overdue."""
        return None


class NodeAware(Estimator):
    """An estimator that goes by more than a node's hardware, packages and kind."""

    def tells_apart(self, node: Node) -> Hashable:
        """Return what else about the node it goes by."""
        raise NotImplementedError


class Clairvoyant(Estimator):
    """An estimator to which the engine reveals true run times. The result records that it did."""

    def reveal(self, runtime: Callable[[Job, Node], float], random: "Generator", draw_numbers: NDArray[Any]) -> None:
        """`draw_numbers` says, by row, which of the generator's numbers is that job's under every policy."""
        self.runtime = runtime
        self.random = random
        self.draw_numbers = draw_numbers


class Scheduler:
    """The hooks of a policy. Only `decide` is required, and only it may start jobs."""

    def decide(self, view: "View") -> None:
        """Called once at each instant at which something that the scheduler knows has changed."""
        raise NotImplementedError

    def setup(self, view: "View") -> None:
        """Called once before the first job arrives: the place to make the policy's state."""

    def on_submit(self, view: "View", job: Job) -> None:
        """The job is about to join the queue for the first time: the place to reject it."""

    def on_queue(self, view: "View", job: Job) -> None:
        """The job has joined `view.queue`, for the first time or again."""

    def on_leave(self, view: "View", job: Job) -> None:
        """The job has left `view.queue`, by starting or otherwise."""

    def on_end(self, view: "View", job: Job, outcome: str) -> None:
        """An attempt of the job has ended, and its resources are back."""

    def on_action(self, view: "View", action: "Action") -> None:
        """A user asks for something. By default it is done at once."""
        view.apply(action)

    def on_nodes_change(self, view: "View") -> None:
        """Nodes have left service, come back, or joined or left `view.failed_nodes`, as far as the scheduler knows."""

    def on_hold_lost(self, view: "View", owner: Job | str) -> None:
        """The engine took some or all of a hold away: its nodes left service, or its job was set aside."""

    def queue_key(self, job: Job) -> Any:
        """`view.queue` is sorted by this, as it was when the job joined, and then by arrival."""
        return -job.priority

    def cohort(self, job: Job) -> Hashable:
        """Jobs with equal values here can be given a reason together, by `explain_rest(..., like=job)`."""
        return None

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """The policy's own words for an end that the engine brought about; None keeps the engine's."""
        return None

    def native_settings(self) -> dict[str, Any]:
        """The leases and recovery of the policy's original system, which `native=True` applies."""
        return {}

    def avoids_failed_nodes(self) -> bool:
        """False keeps nodes in service although they are known to be down."""
        return True

    def requeues_ended_jobs(self) -> bool:
        """True lets a user's requeue bring back a job that has failed, timed out or been cancelled."""
        return False

    def priority_when_missing(self) -> float:
        """The priority of jobs that give none."""
        return 0.0

    def split_into_parts(self, job: Job, nodes: Sequence[Node]) -> int:
        """Into how many independent parts to split the job, before the run. `nodes` stand for those it may use."""
        return 1

    def attempt_overheads(self, job: Job) -> Overheads:
        """What the policy's system adds to each attempt of the job."""
        return NO_OVERHEADS


class QueueOrder(Protocol):
    """An order of the queue that takes the place of `queue_key`."""

    @property
    def changes(self) -> bool:
        """Whether keys change as jobs wait."""

    def key(self, job: Job, now: float, start: float) -> Any:
        """Return what the job is sorted by. `start` is the time of the first submission."""


class Choices(NamedTuple):
    """What a policy's shared options come to."""

    label: str
    estimator: Estimator | None
    placement: str
    order: QueueOrder | None
    warnings: tuple[str, ...]


def overridden(scheduler: Scheduler, hook: str) -> Any:
    """The bound hook, or None where it is the default, which then costs no call."""
    return None if getattr(type(scheduler), hook) is getattr(Scheduler, hook) else getattr(scheduler, hook)
