"""The two ways in which the core reaches upward: the policy's hooks, and signals to whoever has subscribed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from sim.model.action import Action
from sim.model.job import Job, Owner
from sim.model.reasons import Reason
from sim.model.timeline import Overheads
from sim.state.records import Attempt, JobRecord


@dataclass(slots=True)
class Hooks:
    """The policy's callbacks, with the view already bound. One that the policy lacks is None, and costs no call."""

    decide: Callable[[], None] | None = None
    on_submit: Callable[[Job], None] | None = None
    on_queue: Callable[[Job], None] | None = None
    on_leave: Callable[[Job], None] | None = None
    on_end: Callable[[Job, str], None] | None = None
    on_action: Callable[[Action], None] | None = None
    on_nodes_change: Callable[[], None] | None = None
    on_hold_lost: Callable[[Owner], None] | None = None
    describe: Callable[[Job, Reason, int | None], str | None] | None = None
    queue_key: Callable[[Job], Any] | None = None
    cohort: Callable[[Job], Hashable] | None = None
    overheads: Callable[[Job], Overheads] | None = None


@dataclass(slots=True)
class Signals:
    """For each thing that happens in the core, the bound methods that are called, in the order they subscribed."""

    clock_moved: list[Callable[[float], None]] = field(default_factory=list)
    """Sent before anything changes at a new time, so that an account can close the stretch since the last."""
    job_added: list[Callable[[JobRecord], None]] = field(default_factory=list)
    """Sent for a job that a process has submitted, before it arrives."""
    attempt_started: list[Callable[[Attempt], None]] = field(default_factory=list)
    attempt_ended: list[Callable[[Attempt], None]] = field(default_factory=list)
    job_closed: list[Callable[[JobRecord], None]] = field(default_factory=list)
    job_reopened: list[Callable[[JobRecord], None]] = field(default_factory=list)
    spawn_reached: list[Callable[[JobRecord], None]] = field(default_factory=list)
