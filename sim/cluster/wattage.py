"""Every node's draws and switching times, in a form that sums quickly over ranges of cores."""

from itertools import groupby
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


class Stretch(NamedTuple):
    """Neighbouring nodes of one size with the same settings, as their cores from `low` up to `high`."""

    draws: Draws
    size: int
    low: int
    high: int


class Rate:
    """One of the nodes' draws, spread evenly over the cores of each."""

    def __init__(self, stretches: list[Stretch], name: str) -> None:
        """`name` is a field of `Draws`."""
        self._watts = [getattr(each.draws, name) for each in stretches]
        self._sizes = [each.size for each in stretches]
        self._edges = [0, *[each.high for each in stretches]]
        self._before = [0.0]
        for at, each in enumerate(stretches):
            self._before.append(self._before[at] + self._watts[at] * (each.high - each.low) / each.size)
        self.is_uniform = len(set(self._watts)) == len(set(self._sizes)) == 1

    def of(self, cores: Bounds) -> float:
        """Return the watts of these cores."""
        if self.is_uniform:
            return self._of_count(ranges.size(cores))
        watts = 0.0
        for at in range(0, len(cores), 2):
            watts += self._up_to(cores[at + 1]) - self._up_to(cores[at])
        return watts

    def _of_count(self, count: int) -> float:
        watts: float = self._watts[0]
        size = self._sizes[0]
        return watts * count / size

    def _up_to(self, core: int) -> float:
        at = ranges.count_up_to(self._edges, core, 0) - 1
        watts: float = self._before[at]
        if core > self._edges[at]:
            watts += self._watts[at] * (core - self._edges[at]) / self._sizes[at]
        return watts

    def between(self, low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.float64]:
        """Return the watts of many ranges of cores."""
        if self.is_uniform:
            return np.asarray(self._watts[0] * (high - low) / self._sizes[0], float)
        return np.asarray(np.interp(high, self._edges, self._before) - np.interp(low, self._edges, self._before))


class Wattage:
    """The settings of a whole cluster. It never changes."""

    def __init__(self, cluster: Cluster, power: Power) -> None:
        """Lay each node's own settings over those of the cluster, and refuse any that cannot be right."""
        self.pue, self.cap = power.pue, inf if power.cap is None else power.cap
        self.nodes: list[Draws] = []
        self._stretches = stretches = list[Stretch]()
        for (_, size), alike in groupby(cluster.nodes, attrgetter("power", "cores")):
            members, low = list(alike), cluster._offsets[len(self.nodes)]
            stretches.append(Stretch(_draws_of(members[0], power), size, low, low + size * len(members)))
            self.nodes += [stretches[-1].draws] * len(members)
        self.idle, self.busy, self.off = Rate(stretches, "idle"), Rate(stretches, "busy"), Rate(stretches, "off")
        self.shutdown_power, self.boot_power = Rate(stretches, "shutdown_power"), Rate(stretches, "boot_power")
        self.shutdowns, self.boots = self._cores_by("shutdown"), self._cores_by("boot")
        self.sleeps = [(seconds, cores) for seconds, cores in self._cores_by("sleep_after") if seconds < inf]
        """Like those two, each time that any node has, with the cores of those nodes."""
        self._check_cap(self.idle.of([0, cluster.cores]))

    def __deepcopy__(self, _: object) -> "Wattage":
        """Return itself."""
        return self

    def _cores_by(self, name: str) -> list[tuple[float, Bounds]]:
        spans: dict[float, list[tuple[int, int]]] = {}
        for each in self._stretches:
            spans.setdefault(getattr(each.draws, name), []).append((each.low, each.high))
        return [(seconds, ranges.merge(spans[seconds])) for seconds in sorted(spans)]

    def allows(self, watts: float) -> bool:
        """Return whether the nodes may draw so much together."""
        return watts * self.pue <= self.cap * (1 + ROUNDING)

    def _check_cap(self, idle: float) -> None:
        rise = max(each.draws.shutdown_power - each.draws.idle for each in self._stretches)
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
