"""What a job asks for, in the terms of one cluster."""

from dataclasses import dataclass, replace

from sim.cluster.cluster import Node
from sim.cluster.layout import Layout, socket_size
from sim.kernel import ranges
from sim.kernel.ranges import Bounds


@dataclass(frozen=True, slots=True, eq=False)
class Demand:
    """A request in the terms of one cluster. Jobs that ask for the same share one."""

    cores: int
    nodes: int
    sockets: int
    memory: int
    gpus: int
    eligible: Bounds
    """The nodes that it may use at all."""
    usable: Bounds | None
    """The cores that first fit may pick from; None for all."""
    any_cores: bool
    """Whether any `cores` free cores will do."""
    is_modest: bool
    """Whether it takes no more memory and GPUs for each core than every node has, so that its like never run short."""
    is_countable: bool
    """Whether any `cores` free cores will do while all the other jobs are modest."""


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
) -> Demand:
    """Return a request in the terms of this cluster.

    Zero or an empty string means that something is not asked for. `rank_cores` is what the processes on one node need.
    """

    def is_eligible(node: Node) -> bool:
        if not set(groups.split()) <= set(node.groups) or (package and package not in node.packages):
            return False
        has_memory = node.memory is None or node.memory * nodes >= memory
        return not nodes or (node.cores * nodes >= cores and has_memory and (node.gpus or 0) * nodes >= gpus)

    eligible = layout.select(is_eligible)
    if allowed:
        eligible = ranges.intersection(eligible, layout.named(allowed.split()))
    if excluded:
        eligible = ranges.difference(eligible, layout.named(excluded.split()))
    usable = layout.cores_of(eligible)
    if sockets:
        cores = sockets * min(map(socket_size, layout.samples(eligible)), default=1)
    if nodes:
        roomy = layout.select(lambda node: node.cores >= rank_cores)
        usable = ranges.intersection(usable, layout.cores_of(roomy))
        sizes = [layout.kinds[kind].sample.cores for kind in layout.kinds_in(usable)]
        cores = nodes * min(sizes) if sizes else max(cores, nodes)
        memory = gpus = 0
    everywhere = usable == layout.all_cores
    has_extras = bool(memory or gpus)
    is_modest = not has_extras or (not sockets and _is_modest(layout, cores, memory, gpus))
    has_no_shape = layout.placement != "contiguous" and (not (nodes or sockets) or layout.one_core_nodes)
    is_countable = everywhere and has_no_shape and is_modest
    any_cores = is_countable and not has_extras
    return Demand(
        cores,
        nodes,
        sockets,
        memory,
        gpus,
        eligible,
        None if everywhere else usable,
        any_cores,
        is_modest,
        is_countable,
    )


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
    usable = ranges.intersection(layout.all_cores if demand.usable is None else demand.usable, layout.cores_of(nodes))
    eligible = ranges.intersection(demand.eligible, nodes)
    return replace(demand, eligible=eligible, usable=usable, any_cores=False, is_countable=False)
