"""What the engine asks of a policy."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from sim.api.view import View
from sim.cluster.cluster import Node
from sim.model.action import Action
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads
from sim.state.hooks import Hooks


class Scheduler:
    """The hooks of a policy. Only `decide` is required, and only it may start jobs."""

    def decide(self, view: View) -> None:
        """Called once at each instant at which something that the scheduler knows has changed."""
        raise NotImplementedError

    def setup(self, view: View) -> None:
        """Called once before the first job arrives: the place to make the policy's state."""

    def on_submit(self, view: View, job: Job) -> None:
        """The job is about to join the queue for the first time: the place to reject it."""

    def on_queue(self, view: View, job: Job) -> None:
        """The job has joined `view.queue`, for the first time or again."""

    def on_leave(self, view: View, job: Job) -> None:
        """The job has left `view.queue`, by starting or otherwise."""

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """An attempt of the job has ended, and its resources are back."""

    def on_action(self, view: View, action: Action) -> None:
        """A user asks for something. By default it is done at once."""
        view.apply(action)

    def on_nodes_change(self, view: View) -> None:
        """Nodes have left service, come back, or joined or left `view.failed_nodes`, as far as the scheduler knows."""

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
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


def overridden(scheduler: Scheduler, hook: str) -> Any:
    """Return the bound hook, or None where it is the default, which then costs no call."""
    bound = getattr(scheduler, hook)
    return None if getattr(bound, "__func__", None) is getattr(Scheduler, hook) else bound


def bind_hooks(hooks: Hooks, scheduler: Scheduler, view: View) -> None:
    """Fill the state's hooks with those that the policy has."""
    with_view = (
        "decide",
        "on_submit",
        "on_queue",
        "on_leave",
        "on_end",
        "on_action",
        "on_nodes_change",
        "on_hold_lost",
    )
    for name in with_view:
        hook = overridden(scheduler, name)
        setattr(hooks, name, hook and partial(hook, view))
    hooks.describe = overridden(scheduler, "describe")
    hooks.queue_key = overridden(scheduler, "queue_key")
    hooks.cohort = overridden(scheduler, "cohort")
    hooks.overheads = overridden(scheduler, "attempt_overheads")
