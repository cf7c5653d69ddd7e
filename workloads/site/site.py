"""Defines `Site`: a cluster, and all else that its files say."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from sim.cluster.cluster import Cluster, Node
from sim.cluster.power import Power
from sim.kernel import ranges
from sim.model.rules import AdvanceReservation, Outage
from workloads.site.partitions import Partition
from workloads.tabular.table import Table

OnNodes = TypeVar("OnNodes", Outage, AdvanceReservation)


class Site(NamedTuple):
    """Holds a cluster, and the limits and policy options that its files also give."""

    cluster: Cluster
    findings: Sequence[str] = ()
    """What the user should know about how it was read."""
    settings: Mapping[str, Any] = {}
    """The settings of a run that apply unless the user gives others."""
    partitions: Mapping[str, Partition] = {}
    """The queues that keep to the node group of their name."""
    policies: Mapping[str, Any] = {}
    """For each policy that the files configure, its options and the names of the settings that it does not model."""
    default_partition: str | None = None
    renamed_features: Sequence[str] = ()
    """The features whose group has another name, since a partition of other nodes has theirs."""
    takes_whole_nodes: bool = False
    """Whether even a job in no partition does."""
    ignores_memory: bool = False
    threads: int = 1
    """How many of the cluster's cores can be threads of one real core, which jobs cannot share."""
    only_in_slurm: Sequence[str] = ()
    """The names of the limits that other policies do not apply."""
    absent: Sequence[Node] = ()
    """The nodes that the files define, but that are not in service."""
    reservations: Table | None = None
    before: Cluster | None = None
    """The cluster as it was read, if nodes have since been added or removed."""
    power: Power | None = None
    """When its nodes sleep, in a run that has `power`, unless that says otherwise."""

    def content(self) -> str:
        """Return all that can change a run, but for the reservations, as text to be hashed."""
        before = self.before and self.before.nodes
        powers = [each and each.model_dump() for each in (self.power, *(node.power for node in self.cluster.nodes))]
        content = repr((self.cluster.nodes, before, *self._replace(findings=(), reservations=None)[1:-1]))
        return content + repr(powers) if any(powers) else content

    def known_nodes(self) -> Cluster:
        """Return every node that an outage or a reservation may name. Those that were read keep their positions."""
        if not self.absent and self.before is None:
            return self.cluster
        nodes = (*(self.before or self.cluster).nodes, *self.absent, *self.cluster.nodes)
        return Cluster({node.name: node for node in nodes}.values())

    def on_cluster(self, events: tuple[OnNodes, ...]) -> tuple[OnNodes, ...]:
        """Return events that are on `known_nodes` with the cluster's own numbers, and without absent nodes."""
        if not events or (known := self.known_nodes()) is self.cluster:
            return events
        numbers = {node.name: number for number, node in enumerate(self.cluster.nodes)}
        moved = []
        for event in events:
            names = (node.name for low, high in ranges.pairs(event.nodes) for node in known.nodes[low:high])
            if nodes := ranges.merge((numbers[name], numbers[name] + 1) for name in names if name in numbers):
                moved.append(event._replace(nodes=nodes))
        return tuple(moved)


def cluster_of(nodes: Iterable[Node], partitions: Mapping[str, Partition]) -> Cluster:
    """Return the cluster of these nodes.

    Groups bind jobs only if some node has one. So if every partition is empty, the nodes get the group `all`.
    """
    listed = list(nodes)
    if partitions and not any(node.groups for node in listed):
        return Cluster(replace(node, groups=("all",)) for node in listed)
    return Cluster(listed)
