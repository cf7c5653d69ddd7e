"""The true state of each node, and which nodes the scheduler knows to be out of service."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sim.api.scheduler import overridden
from sim.cluster.nodes import Nodes, nodes_within
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model import reasons
from sim.model.rules import Outage
from sim.state.agenda import REPAIR

if TYPE_CHECKING:
    from sim.engine import Engine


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
        return "failure" in self.episodes or "maintenance" in self.episodes

    @property
    def silent(self) -> bool:
        return self.dead or self.awaits_renewal or "partition" in self.episodes


class Health:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._layout = engine.layout
        self._on_change = overridden(engine.scheduler, "on_nodes_change")
        self._avoids_failed = engine.scheduler.avoids_failed_nodes()
        self.states: dict[int, NodeState] = {}
        """Only for nodes that have had an outage."""
        self.episodes: list[Episode] = []
        self.dead_cores: Bounds = []
        self.dead_count = 0
        self.false_alarms = 0
        self.silent_cores: Bounds = []
        self.failed_nodes: Bounds = []
        """Those kept out of service because they are suspected."""
        now = engine.agenda.now
        self.maintenance = tuple(
            Maintenance(outage.down, outage.up, nodes_within(outage.nodes))
            for outage in engine.rules.outages
            if outage.kind == "maintenance" and outage.up > now
        )

    def begin(self, outage: Outage) -> None:
        now, detector = self._agenda.now, self._engine.detector
        nodes = list(nodes_within(outage.nodes))
        for node in nodes:
            state = self.states.setdefault(node, NodeState())
            if outage.kind not in state.episodes:
                known = state.suspected or outage.kind in ("maintenance", "drain")
                state.episodes[outage.kind] = episode = Episode(node, outage.kind, now, noticed=now if known else None)
                self.episodes.append(episode)
            state.episodes[outage.kind].causes += 1
        hushed = [node for node in nodes if self.states[node].silent and not self.states[node].silence]
        for state in (self.states[node] for node in nodes):
            if state.silent:
                state.silence = state.silence or Silence(outage.down)
                state.silence.deadly |= state.dead
        self._update_truth(nodes)
        if outage.kind in ("failure", "maintenance"):
            detector.nodes_died(outage.nodes, reasons.MAINTENANCE if outage.kind == "maintenance" else None)
        detector.nodes_fell_silent(hushed)
        self._update_service(nodes)

    def finish(self, outage: Outage) -> None:
        now, nodes = self._agenda.now, list(nodes_within(outage.nodes))
        for node in nodes:
            state = self.states[node]
            episode = state.episodes[outage.kind]
            episode.causes -= 1
            if not episode.causes:
                episode.up = now
                del state.episodes[outage.kind]
                if state.silence and not state.silent and (heard := self._engine.detector.heard_again_at(node)) > now:
                    state.awaits_renewal = True
                    self._engine.expect(heard, REPAIR, self._renew, node)
                if outage.kind == "failure" and episode.noticed is None and self._engine.detector.hears_nodes:
                    state.unreported.append(episode)
        if outage.kind == "maintenance":
            self._engine.view.maintenance = self.maintenance = tuple(
                window for window in self.maintenance if window.end > now
            )
            self._engine.changed = True
        self._hear(nodes)

    def _renew(self, node: int) -> None:
        self.states[node].awaits_renewal = False
        self._hear([node])

    def _hear(self, nodes: list[int]) -> None:
        returned = [node for node in nodes if self.states[node].silence and not self.states[node].silent]
        for state in (self.states[node] for node in returned):
            state.silence, state.suspected = None, False
            self._notice(state.unreported)
        self._update_truth(nodes)
        self._engine.detector.nodes_returned(returned)
        self._update_service(nodes)

    def suspect(self, nodes: list[int]) -> None:
        """The scheduler concludes that these silent nodes are down."""
        for node in nodes:
            state = self.states[node]
            self.false_alarms += not state.dead and not state.suspected
            state.suspected = True
            self._notice(list(state.episodes.values()))
            self._notice(state.unreported)
        self._update_service(nodes)

    def _notice(self, episodes: list[Episode]) -> None:
        while episodes:
            if (episode := episodes.pop()).noticed is None:
                episode.noticed = self._agenda.now

    def only_in_maintenance(self) -> Bounds:
        """The idle cores that the scheduler expects back when their maintenance ends."""
        planned = (node for node, state in self.states.items() if "maintenance" in state.episodes)
        cores = self._cores(node for node in planned if "drain" not in self.states[node].episodes)
        return ranges.intersection(cores, self._engine.pool.parked)

    def _cores(self, nodes: Iterable[int]) -> Bounds:
        return self._layout.cores_of(Nodes(nodes)._bounds)

    def _revised(self, whole: Bounds, within: Bounds, members: Bounds) -> Bounds:
        return ranges.union(ranges.difference(whole, within), members)

    def _update_truth(self, nodes: list[int]) -> None:
        within, states = self._cores(nodes), self.states
        self.dead_cores = self._revised(self.dead_cores, within, self._cores(n for n in nodes if states[n].dead))
        self.silent_cores = self._revised(self.silent_cores, within, self._cores(n for n in nodes if states[n].silent))
        self.dead_count = ranges.size(self.dead_cores)

    def _update_service(self, nodes: list[int]) -> None:
        engine, pool, states = self._engine, self._engine.pool, self.states
        planned = Nodes(node for node in nodes if states[node].episodes.keys() & {"maintenance", "drain"})
        failed = Nodes(node for node in nodes if states[node].suspected and self._avoids_failed)
        failed -= Nodes(node for node in nodes if "maintenance" in states[node].episodes)
        were_failed = self.failed_nodes
        self.failed_nodes = self._revised(were_failed, Nodes(nodes)._bounds, failed._bounds)
        out = self._layout.cores_of((planned | failed)._bounds)
        was_out = ranges.intersection(pool.withdrawn, self._cores(nodes))
        if out == was_out and self.failed_nodes == were_failed:
            return
        pool.restore(ranges.difference(was_out, out))
        losers = pool.withdraw(ranges.difference(out, was_out))
        engine.runner.releases = None
        engine.changed = True
        for owner in losers:
            engine.scheduler.on_hold_lost(engine.view, owner)
        if self._on_change:
            self._on_change(engine.view)
