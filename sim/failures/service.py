"""Which nodes the scheduler keeps in service, given what it knows of them."""

from sim.cluster.nodes import Nodes
from sim.kernel import ranges
from sim.model.job import Owner
from sim.state.health import Episode
from sim.state.run_state import RunState


class Service:
    """Takes nodes out of the pool and puts them back, and tells the policy."""

    def __init__(self, state: RunState) -> None:
        """Keep the state."""
        self._state = state
        self._health = state.health
        self._avoids_failed_nodes = True

    def avoid_failed_nodes(self, avoids: bool) -> None:
        """Without `avoids`, a node stays in service although it is known to be down."""
        if avoids != self._avoids_failed_nodes:
            self._avoids_failed_nodes = avoids
            self.update(list(self._health.states))

    def suspect(self, nodes: list[int]) -> None:
        """Have the scheduler conclude that these silent nodes are down."""
        for node in nodes:
            known = self._health.states[node]
            if not known.dead and not known.suspected:
                self._health.false_alarms += 1
            known.suspected = True
            self.notice(list(known.episodes.values()))
            self.notice(known.unreported)
        self.update(nodes)

    def notice(self, episodes: list[Episode]) -> None:
        """Mark these outages as noticed now, unless they were before, and empty the list."""
        for episode in episodes:
            if episode.noticed is None:
                episode.noticed = self._state.agenda.now
        episodes.clear()

    def update(self, nodes: list[int]) -> None:
        """Bring the pool into line with what is known of these nodes."""
        state, health, pool = self._state, self._health, self._state.pool
        planned, failed = self._out_of_service(nodes)
        were_failed = health.failed_nodes
        health.failed_nodes = ranges.replaced(were_failed, Nodes(nodes)._bounds, failed._bounds)
        out = health.cores_of(planned | failed)
        was_out = ranges.intersection(pool.withdrawn, health.cores_of(nodes))
        if out != was_out or health.failed_nodes != were_failed:
            pool.restore(ranges.difference(was_out, out))
            self._tell_policy(pool.withdraw(ranges.difference(out, was_out)))
        for subscriber in state.signals.nodes_changed:
            subscriber()

    def _tell_policy(self, losers: list[Owner]) -> None:
        state = self._state
        state.running.forget_releases()
        state.changed = True
        if state.hooks.on_hold_lost is not None:
            for owner in losers:
                state.hooks.on_hold_lost(owner)
        if state.hooks.on_nodes_change is not None:
            state.hooks.on_nodes_change()

    def _out_of_service(self, nodes: list[int]) -> tuple[Nodes, Nodes]:
        """Those that are out by plan, and those that are out because they are believed dead."""
        planned, failed = [], []
        for node in nodes:
            known = self._health.states[node]
            if "maintenance" in known.episodes or "drain" in known.episodes:
                planned.append(node)
            if known.suspected and self._avoids_failed_nodes and "maintenance" not in known.episodes:
                failed.append(node)
        return Nodes(planned), Nodes(failed)
