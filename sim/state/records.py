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
from sim.state.quota import Quota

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


class JobRecord:
    """What the engine knows of one job, including what is hidden from the policy."""

    __slots__ = (
        "after_spawn", "attempt", "blocks", "closed", "cohort", "demand", "estimates", "fails_at_end", "failures",
        "job", "kept", "kill_after", "missing", "queued", "quota", "ready", "reason", "remaining", "runtime",
        "runtimes", "size", "spent", "stage", "started", "state", "waiting_since",
    )  # fmt: skip

    def __init__(
        self,
        job: Job,
        demand: Demand,
        runtime: float,
        runtimes: Mapping[str, float],
        kill_after: float | None,
        stage: str = EXPECTED,
        state: str = "unfinished",
        reason: Reason | None = None,
        ready: float | None = None,
        started: float = nan,
        closed: float | None = None,
        waiting_since: float = 0.0,
        queued: float = 0.0,
        cohort: Any = None,
        estimates: tuple[float, ...] = (),
        attempt: "Attempt | None" = None,
        remaining: float = 1.0,
        kept: float = 0.0,
        spent: float = 0.0,
        blocks: tuple[Reason, ...] = (),
        failures: int = 0,
        fails_at_end: bool = False,
        missing: int | None = None,
        after_spawn: float | None = None,
    ) -> None:
        """Begin as a job that has not arrived, unless the later arguments say otherwise."""
        self.job = job
        self.demand = demand
        self.runtime = runtime
        """The true run time at speed 1."""
        self.runtimes = runtimes
        """True run times on particular kinds of node."""
        self.kill_after = kill_after
        """The least of the limits that are enforced, with the grace period."""
        self.stage = stage
        self.state = state
        self.reason = reason
        self.ready = ready
        """When it first joined the queue."""
        self.started = started
        """When its first attempt began."""
        self.closed = closed
        self.waiting_since = waiting_since
        self.queued = queued
        self.cohort = cohort
        self.estimates = estimates
        """By kind of node, where there are several kinds."""
        self.attempt = attempt
        """The latest one."""
        self.remaining = remaining
        """The share of its work that no attempt has saved."""
        self.kept = kept
        """The seconds that its attempts took for the work that they saved."""
        self.spent = spent
        """The part of its time limit used up before a pause."""
        self.blocks = blocks
        """What keeps it out of the queue."""
        self.failures = failures
        self.fails_at_end = fails_at_end
        self.missing = missing
        """If it waits for other jobs: how many things must still happen before it can join the queue."""
        self.after_spawn = after_spawn
        """Until it has spawned its children: the share of its work that comes after that."""
        self.quota: Quota | None = None
        """Where the policy has given it limits."""
        self.size = 0
        """The cores that the policy has chosen for its present attempt, if those are not its own."""

    @property
    def time_left(self) -> float | None:
        """How long its next attempt may run, or None if no limit is enforced."""
        return None if self.kill_after is None else max(snap(self.kill_after - self.spent), 0.0)

    @property
    def running(self) -> "Attempt | None":
        """The attempt that has its resources now, alive or not."""
        attempt = self.attempt
        return attempt if attempt is not None and attempt.end is None else None


class Attempt:
    """One stay of a job on its cores."""

    __slots__ = (
        "cause", "cores", "count", "died", "end", "estimate", "expected_end", "extras", "hold", "is_watched", "length",
        "lost_nodes", "number", "outcome", "pending_stop", "reason", "record", "runtime", "saved", "start", "timeline",
        "undisturbed",
    )  # fmt: skip

    def __init__(
        self,
        record: JobRecord,
        number: int,
        start: float,
        estimate: float,
        expected_end: float,
        cores: Bounds,
        count: int,
        extras: Extras,
        runtime: float,
        length: float,
        hold: Hold | None = None,
        end: float | None = None,
        outcome: str = "",
        reason: Reason | None = None,
        saved: float = 0.0,
        timeline: Timeline | None = None,
        undisturbed: float | None = None,
        died: float | None = None,
        cause: tuple[Reason, int | None] | None = None,
        lost_nodes: Nodes = NO_NODES,
        pending_stop: tuple[str, Reason] | None = None,
        is_watched: bool = False,
    ) -> None:
        """Begin as an attempt that runs undisturbed, unless the later arguments say otherwise."""
        self.record = record
        self.number = number
        self.start = start
        self.estimate = estimate
        """As it stood at the start, for these nodes."""
        self.expected_end = expected_end
        self.cores = cores
        self.count = count
        self.extras = extras
        self.runtime = runtime
        """What the whole job would take on these nodes."""
        self.length = length
        """What this attempt takes if nothing stops it."""
        self.hold = hold
        """The job's hold, in which it started."""
        self.end = end
        self.outcome = outcome
        self.reason = reason
        self.saved = saved
        """The seconds of its work that a later attempt need not repeat."""
        self.timeline = timeline
        """None where it is the whole job and all work."""
        self.undisturbed = undisturbed
        """With a timeline: how long the whole job would take as one attempt, up to its limit."""
        self.died = died
        self.cause = cause
        """Why it died, and on which node."""
        self.lost_nodes = lost_nodes
        self.pending_stop = pending_stop
        """How it will be stopped once its grace period is over."""
        self.is_watched = is_watched
        """Whether its estimate is corrected when it runs out."""

    @property
    def launched(self) -> float:
        """When the policy's overhead is over and the job's own time begins."""
        return snap(self.start + self.timeline.overheads.before) if self.timeline else self.start

    def alive_for(self, now: float) -> float:
        """Return the seconds from its start until `now`, or until it died."""
        return snap((now if self.died is None else self.died) - self.start)
