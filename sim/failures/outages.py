"""What the beginning and the end of an outage do to its nodes."""

from sim.cluster.nodes import nodes_within
from sim.failures.detector import Detector
from sim.failures.service import Service
from sim.model import reasons
from sim.model.rules import Outage
from sim.state.agenda import REPAIR
from sim.state.health import Episode, NodeState, Silence
from sim.state.run_state import RunState


class Outages:
    """Keeps the true state of nodes as outages begin and end, wherever these come from."""

    def __init__(self, state: RunState, detector: Detector, service: Service) -> None:
        """Keep the state and the parts below."""
        self._state = state
        self._health = state.health
        self._detector = detector
        self._service = service

    def begin(self, outage: Outage) -> None:
        """Take the outage's nodes down. Only maintenance and draining are known at once."""
        nodes = list(nodes_within(outage.nodes))
        fell_silent = [node for node in nodes if self._begin_on(node, outage)]
        self._health.update_cores(nodes)
        if outage.kind == "failure":
            self._detector.nodes_died(outage.nodes, None)
        elif outage.kind == "maintenance":
            self._detector.nodes_died(outage.nodes, reasons.MAINTENANCE)
        self._detector.nodes_fell_silent(fell_silent)
        self._service.update(nodes)

    def _begin_on(self, node: int, outage: Outage) -> bool:
        """Returns whether the node was heard until now, and no longer is."""
        now, truth = self._state.agenda.now, self._health.states.setdefault(node, NodeState())
        if outage.kind not in truth.episodes:
            is_known = truth.suspected or outage.kind in ("maintenance", "drain")
            truth.episodes[outage.kind] = Episode(node, outage.kind, now, noticed=now if is_known else None)
            self._health.episodes.append(truth.episodes[outage.kind])
        truth.episodes[outage.kind].causes += 1
        if not truth.silent:
            return False
        was_heard = truth.silence is None
        truth.silence = truth.silence or Silence(outage.down)
        truth.silence.deadly |= truth.dead
        return was_heard

    def finish(self, outage: Outage) -> None:
        """End the outage. A node comes back once no other keeps it down and it has been heard from."""
        nodes = list(nodes_within(outage.nodes))
        for node in nodes:
            self._finish_on(node, outage.kind)
        if outage.kind == "maintenance":
            now = self._state.agenda.now
            self._health.maintenance = tuple(window for window in self._health.maintenance if window.end > now)
            self._state.changed = True
        self._hear(nodes)

    def _finish_on(self, node: int, kind: str) -> None:
        now, truth = self._state.agenda.now, self._health.states[node]
        episode = truth.episodes[kind]
        episode.causes -= 1
        if episode.causes:
            return
        episode.up = now
        del truth.episodes[kind]
        heard = self._detector.heard_again_at(node) if truth.silence and not truth.silent else now
        if heard > now:
            truth.awaits_renewal = True
            self._state.schedule_awaited(heard, REPAIR, self._renew, node)
        if kind == "failure" and episode.noticed is None and self._detector.hears_nodes:
            truth.unreported.append(episode)

    def _renew(self, node: int) -> None:
        self._health.states[node].awaits_renewal = False
        self._hear([node])

    def _hear(self, nodes: list[int]) -> None:
        states = self._health.states
        returned = [node for node in nodes if states[node].silence and not states[node].silent]
        for node in returned:
            states[node].silence, states[node].suspected = None, False
            self._service.notice(states[node].unreported)
        self._health.update_cores(nodes)
        self._detector.nodes_returned(returned)
        self._service.update(nodes)
