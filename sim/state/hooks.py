"""The two ways in which the core reaches upward: the policy's hooks, and signals to whoever has subscribed."""

from collections.abc import Callable, Hashable
from typing import Any

from sim.model.action import Action
from sim.model.job import Job, Owner
from sim.model.reasons import Reason
from sim.model.timeline import Overheads
from sim.state.records import Attempt, JobRecord


class Hooks:
    """The policy's callbacks, with the view already bound. One that the policy lacks is None, and costs no call."""

    __slots__ = (
        "cohort", "decide", "describe", "on_action", "on_end", "on_hold_lost", "on_leave", "on_nodes_change",
        "on_queue", "on_submit", "overheads", "queue_key",
    )  # fmt: skip

    def __init__(self) -> None:
        """Begin with no callback."""
        self.clear()

    def clear(self) -> None:
        """Forget every callback."""
        self.decide: Callable[[], object] | None = None
        self.on_submit: Callable[[Job], None] | None = None
        self.on_queue: Callable[[Job], None] | None = None
        self.on_leave: Callable[[Job], None] | None = None
        self.on_end: Callable[[Job, str], None] | None = None
        self.on_action: Callable[[Action], None] | None = None
        self.on_nodes_change: Callable[[], None] | None = None
        self.on_hold_lost: Callable[[Owner], None] | None = None
        self.describe: Callable[[Job, Reason, int | None], str | None] | None = None
        self.queue_key: Callable[[Job], Any] | None = None
        self.cohort: Callable[[Job], Hashable] | None = None
        self.overheads: Callable[[Job], Overheads] | None = None


class Signals:
    """For each thing that happens in the core, the bound methods that are called, in the order they subscribed."""

    __slots__ = (
        "attempt_ended", "attempt_placed", "attempt_released", "attempt_started", "clock_moved", "instant_over",
        "job_added", "job_closed", "job_reopened", "job_submitted", "nodes_changed", "reseeded", "spawn_reached",
    )  # fmt: skip

    def __init__(self) -> None:
        """Begin with no subscriber."""
        self.clock_moved: list[Callable[[float], None]] = []
        """Sent before anything changes at a new time, so that an account can close the stretch since the last."""
        self.job_added: list[Callable[[JobRecord], None]] = []
        """Sent for a job that a process has submitted, before it arrives."""
        self.job_submitted: list[Callable[[JobRecord], None]] = []
        """Sent after the policy's `on_submit`, before a job first joins the queue."""
        self.attempt_placed: list[Callable[[Attempt], None]] = []
        self.attempt_released: list[Callable[[Attempt], None]] = []
        """Sent as an attempt gets its resources and gives them back, even if it never starts for want of a boot."""
        self.attempt_started: list[Callable[[Attempt], None]] = []
        self.attempt_ended: list[Callable[[Attempt], None]] = []
        self.job_closed: list[Callable[[JobRecord], None]] = []
        self.job_reopened: list[Callable[[JobRecord], None]] = []
        self.spawn_reached: list[Callable[[JobRecord], None]] = []
        self.nodes_changed: list[Callable[[], None]] = []
        """Sent when nodes may have died, come back or left service."""
        self.instant_over: list[Callable[[], None]] = []
        """Sent after the decision, or after the events of an instant that has none."""
        self.reseeded: list[Callable[[], None]] = []
        """Sent in a fork that has another seed, so that what lies ahead is drawn again."""

    def unsubscribe(self, part: object) -> None:
        """Take a part's methods off the signals about jobs."""
        about_jobs: list[list[Any]] = [self.job_submitted, self.job_closed, self.job_reopened]
        for subscribers in (*about_jobs, self.attempt_placed, self.attempt_released):
            subscribers[:] = [each for each in subscribers if getattr(each, "__self__", None) is not part]
