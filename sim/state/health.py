"""The true state of each node, and which nodes the scheduler knows to be out of service."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sim.cluster.layout import Layout
from sim.cluster.nodes import Nodes, nodes_within
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model.rules import Outage


@dataclass(frozen=True, slots=True)
class Maintenance:
    """A planned outage, which the scheduler knows of in advance."""

    start: float
    end: float
    nodes: Nodes


@dataclass(slots=True, eq=False)
class Episode:
    """One node's outage of one kind, with overlapping ones merged."""

    node: int
    kind: str
    down: float
    up: float | None = None
    noticed: float | None = None
    causes: int = 0


@dataclass(slots=True, eq=False)
class Silence:
    """One unbroken stretch in which a node renews nothing. Expiries set during an earlier one are stale."""

    since: float
    deadly: bool = False
    """Whether the node has been dead during it."""


@dataclass(slots=True, eq=False)
class NodeState:
    """What is true of one node, and what the scheduler has concluded about it."""

    episodes: dict[str, Episode] = field(default_factory=dict)
    """Those under way, by kind."""
    silence: Silence | None = None
    awaits_renewal: bool = False
    """It is back, but will not be heard before its next renewal."""
    unreported: list[Episode] = field(default_factory=list)
    """Failures that were over before they were noticed."""
    suspected: bool = False
    """The scheduler has concluded that it is down."""

    @property
    def dead(self) -> bool:
        """Whether the node does no work."""
        return "failure" in self.episodes or "maintenance" in self.episodes

    @property
    def silent(self) -> bool:
        """Whether the node renews no lease, dead or not."""
        return self.dead or self.awaits_renewal or "partition" in self.episodes


class Health:
    """The state of every node that has had an outage, and the same as sets of cores for those who add them up."""

    def __init__(self, layout: Layout, outages: Iterable[Outage], now: float) -> None:
        """Begin with every node well, and the planned maintenance that is not yet over."""
        self._layout = layout
        self.states: dict[int, NodeState] = {}
        self.episodes: list[Episode] = []
        self.dead_cores: Bounds = []
        self.dead_count = 0
        self.silent_cores: Bounds = []
        self.failed_nodes: Bounds = []
        """The nodes kept out of service because they are suspected."""
        self.false_alarms = 0
        planned = (outage for outage in outages if outage.kind == "maintenance" and outage.up > now)
        self.maintenance = tuple(Maintenance(outage.down, outage.up, nodes_within(outage.nodes)) for outage in planned)
        """The windows under way or ahead, in order of start."""

    def cores_of(self, nodes: Iterable[int]) -> Bounds:
        """Return all the cores of these nodes."""
        return self._layout.cores_of(Nodes(nodes)._bounds)

    def update_cores(self, nodes: list[int]) -> None:
        """Bring `dead_cores` and `silent_cores` into line with the states of these nodes."""
        within = self.cores_of(nodes)
        dead = self.cores_of(node for node in nodes if self.states[node].dead)
        silent = self.cores_of(node for node in nodes if self.states[node].silent)
        self.dead_cores = ranges.replaced(self.dead_cores, within, dead)
        self.silent_cores = ranges.replaced(self.silent_cores, within, silent)
        self.dead_count = ranges.size(self.dead_cores)

    def back_after_maintenance(self, parked: Bounds) -> Bounds:
        """Return those of the parked cores that the scheduler expects back when their maintenance ends."""
        planned = (node for node, state in self.states.items() if "maintenance" in state.episodes)
        cores = self.cores_of(node for node in planned if "drain" not in self.states[node].episodes)
        return ranges.intersection(cores, parked)
