"""The placement that keeps a GPU job on as few nodes as it can have, as deep-learning clusters do."""

from heapq import heapify, heappop
from itertools import accumulate, pairwise

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.shares import Share, place_on_shares
from sim.cluster.usage import Usage
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras


def consolidate(layout: Layout, demand: Demand, free: Bounds, used: Usage) -> tuple[Bounds, Extras] | None:
    """Return the cores, memory and GPUs of a job with GPUs, or None if it must wait although so many may be free.

    One that fits a node takes the fullest that has enough. A larger one takes whole nodes, then the emptiest.
    """
    most = layout.most_gpus(demand.usable_nodes)
    if not most:
        return None
    whole, rest = divmod(demand.gpus, most) if demand.gpus > most else (0, demand.gpus)
    parts = [most] * whole + [rest] * (rest > 0)
    if demand.cores < len(parts):
        return None
    cores = _in_proportion(demand.cores, parts)
    shares: list[Share] = []
    others: list[tuple[int, int]] = []
    for node, left in layout.gpus_by_node.items():
        taken = used.get(node)
        if taken is not None:
            left -= taken[1]
        if len(shares) < whole and left >= most and _has_room(layout, demand, node, cores[len(shares)], free, used):
            shares.append((node, cores[len(shares)], most))
        elif rest and left >= rest:
            others.append((-left if whole else left, node))
    if len(shares) < whole:
        return None
    heapify(others)
    while others and len(shares) < len(parts):
        node = heappop(others)[1]
        if _has_room(layout, demand, node, cores[-1], free, used):
            shares.append((node, cores[-1], rest))
    return place_on_shares(layout, demand, shares, free) if len(shares) == len(parts) else None


def _in_proportion(cores: int, gpus: list[int]) -> list[int]:
    """The cores that go with each node's GPUs. Every node needs one."""
    if len(gpus) == 1:
        return [cores]
    least = 1 if cores * min(gpus) < sum(gpus) else 0
    edges = [(cores - least * len(gpus)) * so_far // sum(gpus) for so_far in accumulate(gpus, initial=0)]
    return [least + high - low for low, high in pairwise(edges)]


def _has_room(layout: Layout, demand: Demand, node: int, cores: int, free: Bounds, used: Usage) -> bool:
    memory = layout.nodes[node].memory
    if memory is not None and used.get(node, (0, 0))[0] + demand.memory * cores // demand.cores > memory:
        return False
    return ranges.size(ranges.clip(free, layout.offsets[node], layout.offsets[node + 1])) >= cores
