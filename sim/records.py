"""The engine's own account of each job and attempt. Policies never see these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sim.job import Job
from sim.placement import Demand, Extras
from sim.ranges import Bounds
from sim.reasons import Reason

STATES = ("completed", "timeout", "failed", "cancelled", "rejected", "unfinished")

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
    """The least of the limits that are enforced."""
    stage: str = EXPECTED
    state: str = "unfinished"
    reason: Reason | None = None
    ready: float | None = None
    """When it first joined the queue."""
    closed: float | None = None
    waiting_since: float = 0.0
    queued: float = 0.0
    queue_key: Any = None
    cohort: Any = None
    estimates: tuple[float, ...] = ()
    """By kind of node, where there are several kinds."""
    attempt: "Attempt | None" = None
    """The latest one."""
    remaining: float = 1.0
    """The share of its work that no attempt has saved."""
    spent: float = 0.0
    """The part of its time limit used up before a pause."""
    aside: Reason | None = None


@dataclass(slots=True, eq=False)
class Attempt:
    record: Record
    previous: "Attempt | None"
    number: int
    start: float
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
