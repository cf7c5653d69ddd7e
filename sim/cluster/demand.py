"""What a job asks for, in the terms of one cluster."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sim.cluster.cluster import Node
from sim.cluster.layout import Layout, socket_size
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Request


@dataclass(frozen=True, slots=True, eq=False)
class Demand:
    """A request in the terms of one cluster. Jobs that ask for the same share one."""

    cores: int
    nodes: int
    sockets: int
    memory: int
    gpus: int
    node_count: int
    """The exact number of shared nodes that its cores must be on, or 0 if any will do."""
    eligible: Bounds
    """The nodes that it may use at all."""
    usable: Bounds | None
    """The cores that first fit may pick from; None for all."""
    usable_nodes: Bounds
    """The nodes of those cores."""
    any_cores: bool
    """Whether any `cores` free cores will do."""
    is_modest: bool
    """Whether it takes no more memory and GPUs for each core than every node has, so that its like never run short."""
    is_countable: bool
    """Whether any `cores` free cores will do while all the other jobs are modest."""
    arguments: tuple[Any, ...] = ()
    """What `demand_for` made it of, before any policy narrowed it."""
    is_by_room: bool = field(init=False)
    """Whether it is fitted to the room that each shared node has."""
    request: Request | None = field(init=False)
    """The same for the kernel's search, which knows no sockets."""

    def __post_init__(self) -> None:
        """Work out the fields that follow from the others."""
        request = Request(self.cores, self.memory, self.gpus, self.node_count, self.nodes)
        object.__setattr__(self, "request", None if self.sockets else request)
        object.__setattr__(self, "is_by_room", not self.sockets and bool(self.memory or self.gpus or self.node_count))

    def __deepcopy__(self, _: object) -> "Demand":
        """Return the demand itself, since it never changes."""
        return self


def demand_for(layout: Layout, arguments: tuple[Any, ...]) -> Demand:
    """Return the one demand that `make_demand` makes of these arguments on this layout."""
    demand: Demand | None = layout.demands.get(arguments)
    if demand is None:
        demand = layout.demands[arguments] = make_demand(layout, *arguments)
        object.__setattr__(demand, "arguments", arguments)
    return demand


def make_demand(
    layout: Layout,
    cores: int,
    nodes: int,
    sockets: int,
    rank_cores: int,
    memory: int,
    gpus: int,
    groups: str,
    package: str,
    allowed: str,
    excluded: str,
    node_count: int,
) -> Demand:
    """Return a request in the terms of this cluster.

    Zero or an empty string means that something is not asked for. `rank_cores` is what the processes on one node need.
    """
    eligible = _listed_nodes(layout, groups, package, allowed, excluded)
    if nodes:
        eligible = ranges.intersection(eligible, layout.select(partial(_has_share, nodes, cores, memory, gpus)))
    usable_nodes = eligible
    if sockets:
        cores = sockets * min(map(socket_size, layout.samples(eligible)), default=1)
    if nodes:
        usable_nodes = ranges.intersection(eligible, layout.select(lambda node: node.cores >= rank_cores))
        sizes = [node.cores for node in layout.samples(usable_nodes)]
        cores = nodes * min(sizes) if sizes else max(cores, nodes)
        memory = gpus = 0
    if nodes or sockets or (node_count == cores and (cores == 1 or layout.one_core_nodes)):
        node_count = 0
    everywhere = usable_nodes == [0, len(layout.nodes)]
    has_extras = bool(memory or gpus)
    is_modest = not has_extras or (not sockets and _is_modest(layout, cores, memory, gpus))
    has_no_shape = layout.placement != "contiguous" and (not (nodes or sockets) or layout.one_core_nodes)
    has_no_shape = has_no_shape and not (gpus and layout.placement == "consolidate")
    is_countable = everywhere and has_no_shape and is_modest and not node_count
    any_cores = is_countable and not has_extras
    return Demand(
        cores,
        nodes,
        sockets,
        memory,
        gpus,
        node_count,
        eligible,
        None if everywhere else layout.cores_of(usable_nodes),
        usable_nodes,
        any_cores,
        is_modest,
        is_countable,
    )


def _listed_nodes(layout: Layout, groups: str, package: str, allowed: str, excluded: str) -> Bounds:
    wanted = set(groups.split())
    nodes = layout.select(lambda node: wanted <= set(node.groups) and (not package or package in node.packages))
    if allowed:
        nodes = ranges.intersection(nodes, layout.named(allowed.split()))
    if excluded:
        nodes = ranges.difference(nodes, layout.named(excluded.split()))
    return nodes


def _has_share(nodes: int, cores: int, memory: int, gpus: int, node: Node) -> bool:
    """Whether so many nodes like this one would hold the cores, memory and GPUs."""
    has_memory = node.memory is None or node.memory * nodes >= memory
    return node.cores * nodes >= cores and has_memory and (node.gpus or 0) * nodes >= gpus


def _is_modest(layout: Layout, cores: int, memory: int, gpus: int) -> bool:
    """All of a job's GPUs may come with a single core, whereas its memory is spread over its cores."""
    for node in (kind.sample for kind in layout.kinds):
        if node.memory is not None and memory * node.cores > node.memory * cores:
            return False
        if gpus * node.cores > (node.gpus or 0):
            return False
    return True


def narrowed(layout: Layout, demand: Demand, nodes: Bounds) -> Demand:
    """Return the demand, kept to these nodes."""
    if ranges.covers(nodes, demand.eligible):
        return demand
    usable_nodes = ranges.intersection(demand.usable_nodes, nodes)
    return replace(
        demand,
        eligible=ranges.intersection(demand.eligible, nodes),
        usable=layout.cores_of(usable_nodes),
        usable_nodes=usable_nodes,
        any_cores=False,
        is_countable=False,
    )
