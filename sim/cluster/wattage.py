"""Every node's draws and switching times, in a form that sums quickly over ranges of cores."""

from itertools import accumulate, groupby
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim.base.errors import InputError
from sim.cluster.cluster import Cluster, Node
from sim.cluster.power import Power
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap

ROUNDING = 1e-9
"""The share by which a sum of watts may pass the cap, since such sums are not exact."""


class Draws(NamedTuple):
    """One node's settings, with nothing left to a default. One that never sleeps has an infinite `sleep_after`."""

    idle: float
    busy: float
    off: float
    sleep_after: float
    shutdown: float
    boot: float
    shutdown_power: float
    boot_power: float


class Rate:
    """Watts for each node, which are spread evenly over its cores."""

    def __init__(self, by_node: list[float], offsets: list[int]) -> None:
        """`offsets` has each node's first core."""
        self._by_node = by_node
        self._offsets = offsets
        self._before = list(accumulate(by_node, initial=0.0))
        self._size = offsets[1]
        self.is_uniform = len(set(by_node)) == 1 and offsets == list(range(0, offsets[-1] + 1, offsets[1]))

    def of(self, cores: Bounds) -> float:
        """Return the watts of these cores."""
        watts = 0.0
        if self.is_uniform:
            return self._by_node[0] * ranges.size(cores) / self._size
        for at in range(0, len(cores), 2):
            watts += self._up_to(cores[at + 1]) - self._up_to(cores[at])
        return watts

    def _up_to(self, core: int) -> float:
        node = ranges.count_up_to(self._offsets, core, 0) - 1
        first = self._offsets[node]
        if core == first:
            return self._before[node]
        return self._before[node] + self._by_node[node] * (core - first) / (self._offsets[node + 1] - first)

    def between(self, low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.float64]:
        """Return the watts of many ranges of cores."""
        if self.is_uniform:
            return np.asarray(self._by_node[0] * (high - low) / self._size, float)
        return np.asarray(np.interp(high, self._offsets, self._before) - np.interp(low, self._offsets, self._before))


class Wattage:
    """The settings of a whole cluster. It never changes."""

    def __init__(self, cluster: Cluster, power: Power) -> None:
        """Lay each node's own settings over those of the cluster, and refuse any that cannot be right."""
        self.pue, self.cap = power.pue, inf if power.cap is None else power.cap
        self.nodes: list[Draws] = []
        for _, alike in groupby(cluster.nodes, attrgetter("power")):
            members = list(alike)
            self.nodes += [_draws_of(members[0], power)] * len(members)
        self._offsets = cluster._offsets
        self.idle, self.busy, self.off = self._rate("idle"), self._rate("busy"), self._rate("off")
        self.shutdown_power, self.boot_power = self._rate("shutdown_power"), self._rate("boot_power")
        self.shutdowns, self.boots = self._cores_by("shutdown"), self._cores_by("boot")
        self.sleeps = [(seconds, cores) for seconds, cores in self._cores_by("sleep_after") if seconds < inf]
        """Like those two, each time that any node has, with the cores of those nodes."""
        self._check_cap(self.idle.of([0, cluster.cores]))

    def __deepcopy__(self, _: object) -> "Wattage":
        """Return itself."""
        return self

    def _rate(self, name: str) -> Rate:
        return Rate(list(map(attrgetter(name), self.nodes)), self._offsets)

    def _cores_by(self, name: str) -> list[tuple[float, Bounds]]:
        cores: dict[float, Bounds] = {}
        low = 0
        for seconds, alike in groupby(self.nodes, attrgetter(name)):
            high = low + len(list(alike))
            cores.setdefault(seconds, []).extend((self._offsets[low], self._offsets[high]))
            low = high
        return sorted(cores.items())

    def allows(self, watts: float) -> bool:
        """Return whether the nodes may draw so much together."""
        return watts * self.pue <= self.cap * (1 + ROUNDING)

    def _check_cap(self, idle: float) -> None:
        rise = max(node.shutdown_power - node.idle for node in set(self.nodes))
        for watts, what in ((idle, "the idle cluster"), (idle + rise, "the idle cluster with one node shutting down")):
            if not self.allows(watts):
                raise InputError(
                    f"power: a cap of {self.cap:,.10g} W is below the {watts * self.pue:,.10g} W of {what}; raise it"
                )


def _draws_of(node: Node, power: Power) -> Draws:
    own = {} if node.power is None else node.power._given()
    if "pue" in own or "cap" in own:
        raise InputError(f"power: node {node.name} has a pue or a cap; those are for the whole cluster")
    given = dict(power) | own
    whose = f"node {node.name}" if own or power.idle is None or power.busy is None else "a node"
    for name in ("idle", "busy"):
        if given[name] is None:
            raise InputError(f"power: {whose} has no {name} draw; set it in watts, as in idle=100,busy=300")
    idle, busy, off = given["idle"], given["busy"], given["off"]
    if not off <= idle <= busy:
        raise InputError(f"power: {whose} has off={off:g}, idle={idle:g} and busy={busy:g}; make off <= idle <= busy")
    return Draws(
        idle,
        busy,
        off,
        inf if given["sleep_after"] is None else snap(given["sleep_after"]),
        snap(given["shutdown"]),
        snap(given["boot"]),
        idle if given["shutdown_power"] is None else given["shutdown_power"],
        busy if given["boot_power"] is None else given["boot_power"],
    )
