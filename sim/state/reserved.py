"""The advance reservations that are under way or ahead, and the nodes that they leave to each job."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter

from sim.cluster.nodes import Nodes, nodes_within
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import TICK, snap
from sim.model.job import Job
from sim.model.rules import Rules
from sim.state.hooks import Hooks
from sim.state.power_states import PowerStates
from sim.state.records import JobRecord

Opening = tuple[float, float, Nodes]
"""A job that starts from the first time and before the second may use these nodes."""


class ReservedNodes:
    """A job that names a reservation may start only in it. Any job keeps off the others until its time limit."""

    def __init__(self, rules: Rules, node_count: int, hooks: Hooks, power: PowerStates | None) -> None:
        """Begin with all the reservations of the run."""
        self.windows = tuple(sorted(rules.reservations, key=attrgetter("start")))
        self._kills_at_limit = rules.overrun == "kill"
        self._names = {window.name for window in self.windows}
        self._all_nodes = [0, node_count]
        self._hooks = hooks
        self._power = power

    def name_of(self, job: Job) -> str | None:
        """Return the reservation that a job names, if there is one of that name."""
        name = job.extra.get("reservation")
        return None if name is None or str(name) not in self._names else str(name)

    def longest_stay(self, record: JobRecord) -> float:
        """Return the seconds for which the job's next attempt can have its nodes, which is for ever without a limit."""
        stay = record.time_left if self._kills_at_limit else record.job.limit
        if stay is None:
            return inf
        if self._hooks.overheads is not None:
            overheads = self._hooks.overheads(record.job)
            stay += overheads.before + overheads.after
        if self._power is not None and self._power.asleep:
            stay += self._power.wattage.boots[-1][0]
        # Even a job of no length needs its nodes for an instant.
        return max(stay, TICK)

    def open_nodes(self, record: JobRecord, time: float) -> Bounds:
        """Return the nodes on which the job may start at that time."""
        return self._opening(self.name_of(record.job), self.longest_stay(record), time)[0]

    def openings(self, record: JobRecord, since: float) -> Iterator[Opening]:
        """Yield, in order, the stretches of time during which the nodes that are open to the job stay the same."""
        name, stay = self.name_of(record.job), self.longest_stay(record)
        while since < inf:
            nodes, until = self._opening(name, stay, since)
            yield since, until, nodes_within(nodes)
            since = until

    def _opening(self, name: str | None, stay: float, time: float) -> tuple[Bounds, float]:
        """The nodes that are open at that time, and when they may next change."""
        own, others, until = self._all_nodes if name is None else [], list[int](), inf
        for window in self.windows:
            is_own = window.name == name
            since = window.start if is_own else _too_late(window.start, stay)
            if time < since:
                until = min(until, since)
                if name is None:
                    break
            elif time < window.end:
                until = min(until, window.end)
                if is_own:
                    own = ranges.union(own, window.nodes)
                else:
                    others = ranges.union(others, window.nodes)
        return ranges.difference(own, others), until


def _too_late(start: float, stay: float) -> float:
    """The first start from which a job could stay into a reservation. One that would end as it begins is in time."""
    return -inf if stay == inf else snap(start - stay + TICK)
