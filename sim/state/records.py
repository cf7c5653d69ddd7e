"""The engine's own account of each job and attempt. Policies never see these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sim.cluster.demand import Demand
from sim.cluster.nodes import NO_NODES, Nodes
from sim.cluster.placement import Extras
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import Reason

if TYPE_CHECKING:
    from sim.model.timeline import Timeline
    from sim.state.pool import Hold


# A job's stages. SET_ASIDE is waiting without being a candidate: held, paused, or about to be retried.
EXPECTED, QUEUED, SET_ASIDE, RUNNING, DONE = "not yet queued", "queued", "set aside", "running", "done"


@dataclass(slots=True, eq=False)
class Record:
    job: Job
    demand: Demand
    runtime: float
    """The true run time at speed 1."""
    runtimes: Mapping[str, float]
    """True run times on particular kinds of node."""
    kill_after: float | None
    """The least of the limits that are enforced, with the grace period."""
    stage: str = EXPECTED
    state: str = "unfinished"
    reason: Reason | None = None
    ready: float | None = None
    """When it first joined the queue."""
    closed: float | None = None
    waiting_since: float = 0.0
    queued: float = 0.0
    cohort: Any = None
    estimates: tuple[float, ...] = ()
    """By kind of node, where there are several kinds."""
    attempt: "Attempt | None" = None
    """The latest one."""
    remaining: float = 1.0
    """The share of its work that no attempt has saved."""
    kept: float = 0.0
    """The seconds that its attempts took for the work that they saved."""
    spent: float = 0.0
    """The part of its time limit used up before a pause."""
    blocks: tuple[Reason, ...] = ()
    """What keeps it out of the queue."""
    failures: int = 0
    fails_at_end: bool = False
    after_spawn: float | None = None
    """Until it has spawned its children: the share of its work that comes after that."""

    @property
    def time_left(self) -> float | None:
        """How long its next attempt may run."""
        return None if self.kill_after is None else max(snap(self.kill_after - self.spent), 0.0)


@dataclass(slots=True, eq=False)
class Attempt:
    record: Record
    number: int
    start: float
    estimate: float
    """As it stood at the start, for these nodes."""
    expected_end: float
    cores: Bounds
    count: int
    extras: Extras
    runtime: float
    """What the whole job would take on these nodes."""
    end: float | None = None
    outcome: str = ""
    reason: Reason | None = None
    saved: float = 0.0
    """The seconds of its work that a later attempt need not repeat."""
    timeline: "Timeline | None" = None
    """None where it is the whole job and all work."""
    undisturbed: float | None = None
    """With a timeline: how long the whole job would take as one attempt, up to its limit."""
    hold: "Hold | None" = None
    died: float | None = None
    cause: tuple[Reason, int | None] | None = None
    """Of its death, with the node."""
    lost_nodes: Nodes = NO_NODES
    doom: tuple[str, Reason] | None = None
    """How it will be stopped once its grace period is over."""

    @property
    def launched(self) -> float:
        """When the policy's overhead is over and the job's own time begins."""
        return snap(self.start + self.timeline.overheads.before) if self.timeline else self.start

    def alive_for(self, now: float) -> float:
        return snap((now if self.died is None else self.died) - self.start)
