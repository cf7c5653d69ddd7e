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

    def on_inherit(self, view: View, job: Job) -> None:
        """Called after `setup` for each job that is running already, in a fork or a run that begins at `now`."""

    def on_submit(self, view: View, job: Job) -> None:
        """Called before a job joins the queue for the first time. This is the place to reject it."""

    def on_queue(self, view: View, job: Job) -> None:
        """Called when a job has joined `view.queue`, for the first time or again."""

    def on_leave(self, view: View, job: Job) -> None:
        """Called when a job has left `view.queue`, by starting or otherwise."""

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Called when an attempt of a job has ended and its resources are back."""

    def on_action(self, view: View, action: Action) -> None:
        """Called when a user asks for something. By default it is done at once."""
        view.apply(action)

    def on_nodes_change(self, view: View) -> None:
        """Called when `view.up_nodes` or `view.failed_nodes` has changed."""

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
        """Called when the engine has taken from a hold, because nodes left service or the job was set aside."""

    def queue_key(self, job: Job) -> Any:
        """Return what `view.queue` is sorted by, ahead of arrival. It is asked when the job joins the queue."""
        return -job.priority

    def cohort(self, job: Job) -> Hashable:
        """Return a key that the jobs share which `explain_rest(..., like=job)` gives a reason together."""
        return None

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """Return the policy's own message for an end that the engine brought about, or None for the engine's."""
        return None

    def native_settings(self) -> dict[str, Any]:
        """Return the leases and recovery of the policy's original system, which `native=True` applies."""
        return {}

    def avoids_failed_nodes(self) -> bool:
        """Return False to keep nodes in service although they are known to be down."""
        return True

    def requeues_ended_jobs(self) -> bool:
        """Return True to let a user's requeue bring back a job that failed, timed out or was cancelled."""
        return False

    def priority_when_missing(self) -> float:
        """Return the priority of jobs that give none."""
        return 0.0

    def split_into_parts(self, job: Job, nodes: Sequence[Node]) -> int:
        """Return into how many independent parts to split a job. `nodes` stand for those that it may use."""
        return 1

    def attempt_overheads(self, job: Job) -> Overheads:
        """Return the seconds that the policy's system adds to each attempt of the job."""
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
