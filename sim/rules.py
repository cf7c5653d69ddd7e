"""The rules of a run that hold whatever the policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sim.failure_model import Failures
from sim.leases import Leases
from sim.ranges import Bounds

MAX_ATTEMPTS = 100_000
"""No job gets more, so that every run ends."""

OUTAGE_KINDS = ("failure", "partition", "maintenance", "drain")
ACTIONS = ("cancel", "hold", "release", "requeue", "priority", "pause", "resume", "disconnect")


class Outage(NamedTuple):
    down: float
    up: float
    """Infinite if the nodes never come back."""
    kind: str
    nodes: Bounds


class PlannedAction(NamedTuple):
    time: float
    row: int
    name: str
    priority: float | None


@dataclass(frozen=True, kw_only=True)
class Rules:
    """docs/settings.md describes each of them."""

    overrun: Literal["kill", "run"]
    horizon: float | None
    stall: float
    max_walltime: float | None
    queue_max_walltime: Mapping[str, float]
    grace: float
    startup: float
    start_timeout: float | None
    max_wait: float | None

    outages: tuple[Outage, ...]
    failures: tuple[Failures, ...]
    leases: tuple[Leases, ...]
    crash_mtbf: float | None
    crash_probability: float
    recorded_failures: bool
    client_mtbf: float | None
    actions: tuple[PlannedAction, ...]

    native: bool
    on_failure: Literal["requeue", "fail"]
    retries: int | None
    retry_delay: float
    requeue_place: Literal["old", "new"]
    checkpoint_interval: float | Literal["young", "daly"] | None
    checkpoint_cost: float
    restart_cost: float
