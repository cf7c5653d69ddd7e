"""Placements that are given node by node, as so many cores and GPUs on each."""

from bisect import bisect_right

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras

Share = tuple[int, int, int]
"""A node, and the cores and the GPUs that a job has on it."""


def place_on_shares(layout: Layout, demand: Demand, shares: list[Share], free: Bounds) -> tuple[Bounds, Extras] | None:
    """Return the first free cores of each share with its memory and GPUs, or None unless the shares meet the demand."""
    offsets, usable, is_whole, is_by_room = layout.offsets, demand.usable_nodes, bool(demand.nodes), demand.is_by_room
    taken: Bounds = []
    extras = []
    last, all_cores, all_gpus = -1, 0, 0
    for node, cores, gpus in sorted(shares):
        if node <= last or cores < 1 or not ranges.count_up_to(usable, node, 0) % 2:
            return None
        low, high = offsets[node], offsets[node + 1]
        if (is_whole and cores != high - low) or not _take(free, low, high, cores, taken):
            return None
        if is_by_room:
            extras.append((node, demand.memory * cores // demand.cores, gpus))
        last, all_cores, all_gpus = node, all_cores + cores, all_gpus + gpus
    return (taken, tuple(extras)) if _add_up(demand, len(shares), all_cores, all_gpus) else None


def _add_up(demand: Demand, nodes: int, cores: int, gpus: int) -> bool:
    if demand.nodes:
        return bool(nodes == demand.nodes)
    has_shape = not demand.sockets and demand.node_count in (0, nodes)
    return bool(has_shape and cores == demand.cores and gpus == demand.gpus)


def _take(free: Bounds, low: int, high: int, count: int, taken: Bounds) -> bool:
    """Append the first `count` free cores from `low` up to `high`, and return whether there are so many."""
    at = ranges.count_up_to(free, low, 0) // 2 * 2
    while count and at < len(free):
        first, end = free[at], free[at + 1]
        first = max(first, low)
        end = min(end, high, first + count)
        if first >= high:
            break
        if taken and taken[-1] == first:
            taken[-1] = end
        else:
            taken += (first, end)
        count -= end - first
        at += 2
    return not count


def shares_of(layout: Layout, cores: Bounds, extras: Extras) -> list[Share]:
    """Return the shares that a placement comes to, in node order."""
    by_node: dict[int, int] = {}
    for low, high in ranges.pairs(cores):
        node = bisect_right(layout.offsets, low) - 1
        while low < high:
            end = min(high, layout.offsets[node + 1])
            by_node[node] = by_node.get(node, 0) + end - low
            low, node = end, node + 1
    gpus = dict.fromkeys(by_node, 0)
    for node, _, count in extras:
        gpus[node] += count
    return [(node, count, gpus[node]) for node, count in by_node.items()]
