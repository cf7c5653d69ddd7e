"""The order in which a placement other than first fit tries the free cores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.nodes import nodes_within
from sim.cluster.usage import Usage
from sim.kernel import ranges
from sim.kernel.ranges import Bounds


@dataclass(frozen=True, slots=True)
class Amounts:
    """Cores, memory and GPUs that are free or asked for. The last two are None where they are not declared."""

    cores: int
    memory: int | None
    gpus: int | None


def by_score(layout: Layout, score: Callable[..., Any], demand: Demand, cores: Bounds, used: Usage) -> list[Bounds]:
    """Return the cores node by node, the least `score(asked, node, free)` first."""
    asked, scored = Amounts(demand.cores, demand.memory, demand.gpus), []
    for number in nodes_within(layout.touched_nodes(cores)):
        node, (memory, gpus) = layout.nodes[number], used.get(number, (0, 0))
        own = ranges.clip(cores, layout.offsets[number], layout.offsets[number + 1])
        free = Amounts(ranges.size(own), node.memory and node.memory - memory, node.gpus and node.gpus - gpus)
        scored.append((score(asked, node, free), number, own))
    return [own for _, _, own in sorted(scored)]


def fastest_first(layout: Layout, cores: Bounds) -> list[Bounds]:
    """Return the cores split by the speed of their nodes, the fastest first."""
    speeds = sorted({kind.sample.speed for kind in layout.kinds}, reverse=True)
    return [
        ranges.intersection(
            cores,
            ranges.merge(
                span for kind in layout.kinds if kind.sample.speed == speed for span in ranges.pairs(kind.cores)
            ),
        )
        for speed in speeds
    ]


def fullest_first(layout: Layout, cores: Bounds) -> list[tuple[int, Bounds]]:
    """Return the cores in sets of nodes, each with the number that its nodes have free, the fewest first."""
    idle = layout.cores_of(layout.whole_nodes(cores))
    rest = ranges.difference(cores, idle)
    by_count: dict[int, list[tuple[int, int]]] = {}
    for kind in layout.kinds:
        by_count.setdefault(kind.sample.cores, []).extend(ranges.pairs(ranges.intersection(idle, kind.cores)))
    for low, high in ranges.pairs(layout.touched_nodes(rest)):
        for node in range(low, high):
            own = ranges.clip(rest, layout.offsets[node], layout.offsets[node + 1])
            by_count.setdefault(ranges.size(own), []).extend(ranges.pairs(own))
    return [(count, ranges.merge(by_count[count])) for count in sorted(by_count)]
