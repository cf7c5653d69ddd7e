"""The engine's own account of each job, attempt and hold. Policies never see these."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from typing import Any

from sim.cluster.demand import Demand
from sim.cluster.nodes import NO_NODES, Nodes
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras
from sim.kernel.ticks import snap
from sim.model.job import Job, Owner
from sim.model.reasons import Reason
from sim.model.timeline import Timeline

# A job's stages. SET_ASIDE is waiting without being a candidate: held, paused, or about to be retried.
EXPECTED, QUEUED, SET_ASIDE, RUNNING, DONE = "not yet queued", "queued", "set aside", "running", "done"


@dataclass(slots=True, eq=False)
class Hold:
    """Cores that the policy keeps idle for a job or a workflow."""

    owner: Owner
    cores: Bounds
    """The held cores on which nothing runs."""
    count: int
    grants: list[tuple[float, Bounds]]
    """Those cores by when they came to be held, since leases on their nodes count from then."""
    lost_nodes: Nodes = NO_NODES
    """The nodes that have died since, where the job has leases on them."""


@dataclass(slots=True, eq=False)
class JobRecord:
    """What the engine knows of one job, including what is hidden from the policy."""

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
    started: float = nan
    """When its first attempt began."""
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
    missing: int | None = None
    """If it waits for other jobs: how many things must still happen before it can join the queue."""
    after_spawn: float | None = None
    """Until it has spawned its children: the share of its work that comes after that."""

    @property
    def time_left(self) -> float | None:
        """How long its next attempt may run, or None if no limit is enforced."""
        return None if self.kill_after is None else max(snap(self.kill_after - self.spent), 0.0)

    @property
    def running(self) -> "Attempt | None":
        """The attempt that has its resources now, alive or not."""
        attempt = self.attempt
        return attempt if attempt is not None and attempt.end is None else None


@dataclass(slots=True, eq=False)
class Attempt:
    """One stay of a job on its cores."""

    record: JobRecord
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
    length: float
    """What this attempt takes if nothing stops it."""
    hold: Hold | None = None
    """The job's hold, in which it started."""
    end: float | None = None
    outcome: str = ""
    reason: Reason | None = None
    saved: float = 0.0
    """The seconds of its work that a later attempt need not repeat."""
    timeline: Timeline | None = None
    """None where it is the whole job and all work."""
    undisturbed: float | None = None
    """With a timeline: how long the whole job would take as one attempt, up to its limit."""
    died: float | None = None
    cause: tuple[Reason, int | None] | None = None
    """Why it died, and on which node."""
    lost_nodes: Nodes = NO_NODES
    pending_stop: tuple[str, Reason] | None = None
    """How it will be stopped once its grace period is over."""
    is_watched: bool = False
    """Whether its estimate is corrected when it runs out."""

    @property
    def launched(self) -> float:
        """When the policy's overhead is over and the job's own time begins."""
        return snap(self.start + self.timeline.overheads.before) if self.timeline else self.start

    def alive_for(self, now: float) -> float:
        """Return the seconds from its start until `now`, or until it died."""
        return snap((now if self.died is None else self.died) - self.start)
