"""Counts the memory and GPUs that are in use on each node."""

from sim.cluster.layout import Layout
from sim.kernel.rooms import Extras

Usage = dict[int, tuple[int, int]]
"""Node -> (memory, GPUs) in use."""


def has_room(layout: Layout, extras: Extras, used: Usage) -> bool:
    """Return whether the nodes can lend these memory and GPUs besides those in use. A node may be listed twice."""
    after: Usage = {}
    nodes = layout.nodes
    for number, memory, gpus in extras:
        if memory < 0 or gpus < 0:
            return False
        node = nodes[number]
        memory_used, gpus_used = after.get(number) or used.get(number, (0, 0))
        if gpus_used + gpus > (node.gpus or 0) or (node.memory is not None and memory_used + memory > node.memory):
            return False
        after[number] = (memory_used + memory, gpus_used + gpus)
    return True


def charge(used: Usage, extras: Extras, sign: int) -> None:
    """Add memory and GPUs to those in use or, with a `sign` of -1, take them off."""
    for node, memory, gpus in extras:
        old_memory, old_gpus = used.get(node, (0, 0))
        used[node] = (old_memory + sign * memory, old_gpus + sign * gpus)
