"""Translation between nodes and the cluster-wide core numbers that the engine allocates."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sim.cluster.cluster import Cluster, Node
from sim.kernel import ranges
from sim.kernel.ranges import Bounds

_OF_A_KIND = ("cores", "speed", "memory", "gpus", "packages", "kind")
_HARDWARE, _BUILD = attrgetter(*_OF_A_KIND), attrgetter(*_OF_A_KIND, "groups", "sockets")


class Kind(NamedTuple):
    """Nodes on which any job takes the same time, with the first of them as a sample."""

    sample: Node
    nodes: Bounds
    cores: Bounds


class Layout:
    """A cluster as the engine uses it: its cores numbered through, and its nodes grouped into kinds."""

    def __init__(
        self,
        cluster: Cluster,
        singled_out: Collection[str] = (),
        tell_apart: Callable[[Node], Hashable] | None = None,
        placement: str | Callable[..., Any] = "first_fit",
    ) -> None:
        """Group the cluster's nodes.

        `singled_out` holds the names for which jobs give a run time or an estimate of their own, and `tell_apart` is
        what else the estimator goes by.
        """
        self._tell_apart = tell_apart
        self.placement = placement
        self.cluster = cluster
        self.singled_out = singled_out
        self.nodes = cluster.nodes
        self.offsets = cluster._offsets
        self.offset_array = np.array(self.offsets)
        self.all_cores = [0, cluster.cores]
        self._runs = list(self._runs_of_alike_nodes())
        samples = [node for node, _, _ in self._runs]
        self.one_core_nodes = cluster.cores == len(self.nodes)
        self.largest = max(node.cores for node in samples)
        self.equal_sizes = len({node.cores for node in samples}) == 1
        self.has_memory = any(node.memory is not None for node in samples)
        self.has_gpus = any(node.gpus is not None for node in samples)
        self.has_groups = any(node.groups for node in samples)
        self.has_packages = any(node.packages for node in samples)

        members: dict[tuple[object, ...], list[tuple[int, int]]] = {}
        for node, low, high in self._runs:
            members.setdefault(self._kind_key(node), []).append((low, high))
        self.kinds = [
            Kind(self.nodes[nodes[0]], nodes, self.cores_of(nodes)) for nodes in map(ranges.merge, members.values())
        ]
        self.kind_samples = [kind.sample for kind in self.kinds]
        self.demands: dict[tuple[Any, ...], Any] = {}
        """The demands that have been made for this layout, which runs may share."""
        self.feasible: dict[Any, bool] = {}
        """Whether each demand that has been tried fits the empty cluster."""
        self._most_gpus: dict[tuple[int, ...], int] = {}

    def _kind_key(self, node: Node) -> tuple[object, ...]:
        own_name = node.name if self.singled_out and node.name.lower() in self.singled_out else None
        other = self._tell_apart and self._tell_apart(node)
        return _HARDWARE(node), own_name, other

    def _runs_of_alike_nodes(self) -> Iterator[tuple[Node, int, int]]:
        low = 0
        for _, built_alike in groupby(self.nodes, _BUILD):
            runs: Iterable[Iterator[Node]] = [built_alike]
            if self.singled_out or self._tell_apart:
                runs = (run for _, run in groupby(built_alike, self._kind_key))
            for run in runs:
                high = low + len(list(run))
                yield self.nodes[low], low, high
                low = high

    def select(self, wanted: Callable[[Node], bool]) -> Bounds:
        """Return the nodes that pass a test which ignores their names."""
        return ranges.merge((low, high) for node, low, high in self._runs if wanted(node))

    def samples(self, nodes: Bounds) -> list[Node]:
        """Return one node for each run of alike nodes that has some of these."""
        return [node for node, low, high in self._runs if ranges.clip(nodes, low, high)]

    def named(self, names: list[str]) -> Bounds:
        """Return the nodes that have one of these names, or are in one of these groups."""
        listed = ranges.merge((self._numbers[name], self._numbers[name] + 1) for name in names if name in self._numbers)
        return ranges.union(listed, self.select(lambda node: not set(names).isdisjoint(node.groups)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {node.name: number for number, node in enumerate(self.nodes)}

    @cached_property
    def gpus_by_node(self) -> dict[int, int]:
        """The nodes that have GPUs, each with their number."""
        return {number: node.gpus for number, node in enumerate(self.nodes) if node.gpus}

    def most_gpus(self, nodes: Bounds) -> int:
        """Return the GPUs of the node among these that has the most."""
        key = tuple(nodes)
        if key not in self._most_gpus:
            self._most_gpus[key] = max([node.gpus or 0 for node in self.samples(nodes)], default=0)
        return self._most_gpus[key]

    def whole_sockets(self, low: int, high: int) -> Iterator[tuple[int, int, int]]:
        """Yield the node and the span of each socket within a span of cores. A node without any is one socket."""
        for number in range(bisect_right(self.offsets, low) - 1, bisect_left(self.offsets, high)):
            first, size = self.offsets[number], socket_size(self.nodes[number])
            for start in range(first, self.offsets[number + 1], size):
                if low <= start and start + size <= high:
                    yield number, start, start + size

    def cores_of(self, nodes: Bounds) -> Bounds:
        """Return all the cores of these nodes."""
        return nodes[:] if self.one_core_nodes else [self.offsets[edge] for edge in nodes]

    def whole_nodes(self, cores: Bounds) -> Bounds:
        """Return the nodes all of whose cores are among these."""
        if self.one_core_nodes:
            return cores[:]
        if self.equal_sizes:
            size = self.offsets[1]
            if sum(aligned := [edge // size for edge in cores]) * size == sum(cores):
                return aligned
        nodes: Bounds = []
        for low, high in ranges.pairs(cores):
            first, last = bisect_left(self.offsets, low), bisect_right(self.offsets, high) - 1
            if first < last:
                nodes += (first, last)
        return nodes

    def touched_nodes(self, cores: Bounds) -> Bounds:
        """Return the nodes any of whose cores are among these."""
        return ranges.touched(self.offsets, cores)

    def kinds_in(self, cores: Bounds) -> list[int]:
        """Return the positions in `kinds` of the kinds that have any of these cores."""
        return [number for number, kind in enumerate(self.kinds) if ranges.intersection(kind.cores, cores)]


def socket_size(node: Node) -> int:
    """Return the cores in one socket of the node."""
    return node.cores // (node.sockets or 1)
