"""The rules of a run that hold whatever the policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from sim.kernel.ranges import Bounds
from sim.model.allocation import RuntimeModel
from sim.model.failure_model import Failures
from sim.model.leases import Leases

if TYPE_CHECKING:
    # These need numpy, which --help should not wait for.
    from sim.cluster.wattage import Wattage
    from sim.model.series import Series

MAX_ATTEMPTS = 100_000
"""No job gets more, so that every run ends."""

OUTAGE_KINDS = ("failure", "partition", "maintenance", "drain")
ACTIONS = ("cancel", "force_cancel", "stop", "hold", "release", "requeue", "priority", "pause", "resume", "disconnect")
SYNONYMS = {
    "downtime": "drain",
    "change_priority": "priority",
    "set_priority": "priority",
    "abort": "cancel",
    "restart": "resume",
}
"""The original systems' names for some actions and kinds of outage."""


class Outage(NamedTuple):
    """Some nodes that are out from `down` until `up`."""

    down: float
    up: float
    """Infinite if the nodes never come back."""
    kind: str
    nodes: Bounds


class AdvanceReservation(NamedTuple):
    """Some nodes that are kept, from `start` until `end`, for the jobs that give this name as their `reservation`.

    One that recurs is several with the same name.
    """

    start: float
    end: float
    name: str
    nodes: Bounds
    is_maintenance: bool = False


class PlannedAction(NamedTuple):
    """What a user will ask of a job or a workflow, and when."""

    time: float
    target: int | str
    """A row of the workload, or a workflow."""
    name: str
    priority: float | None
    message: str | None


class WorkflowRules(NamedTuple):
    """The least and the most units of a workflow, and its time limit."""

    minimum: int | None = None
    maximum: int | None = None
    limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class Rules:
    """docs/reference/settings.md describes each of them."""

    origin: datetime | None
    workflows: Mapping[str, WorkflowRules]
    draws_by_row: bool
    """Whether the rows are a replica's, which stand in the order of the original's submissions."""

    now: float | None = None

    overrun: Literal["kill", "run"]
    horizon: float | None
    stall: float
    max_walltime: float | None
    queue_max_walltime: Mapping[str, float]
    over_max_walltime: Literal["kill", "reject", "split"]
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
    retry_crashes: bool
    retry_delay: float
    requeue_place: Literal["old", "new"]
    checkpoint_interval: float | Literal["young", "daly"] | None
    checkpoint_cost: float
    restart_cost: float

    runtime_model: RuntimeModel | None = None
    slowdown_bound: float = 10.0
    reservations: tuple[AdvanceReservation, ...] = ()
    power: "Wattage | None" = None
    carbon: "Series | None" = None
    price: "Series | None" = None
