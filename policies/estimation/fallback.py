"""The simple allocator that takes over when a plan is discarded."""

from collections.abc import Iterable

from sim.api.view import View
from sim.model.job import Job


def allocate(view: View, jobs: Iterable[Job], slots: dict[int, int], alike: bool) -> None:
    """Start whatever fits, on specialised and nearly full nodes first, with no regard to durations.

    `alike` says that all nodes have one core and the same packages, so that their order is node order.
    """
    nodes = None if alike else [node for node in _ranked_nodes(view) if slots.get(node, 1) > 0]
    for job in jobs:
        if job.cores > view.free_cores or not view.fits(job, among=nodes if slots else None):
            continue
        if nodes is None:
            view.start(job)
            continue
        one_node = next(([node] for node in nodes if view.fits(job, among=[node])), None)
        view.start(job, among=one_node or nodes)
        used = view.running[-1].nodes
        for node in slots.keys() & used:
            # The original takes a slot for each core, though only for the rest of the round.
            slots[node] -= job.cores if one_node else 1
        to_the_end = [node for node in nodes if node in used and view.free(node).cores and slots.get(node, 1) > 0]
        nodes = [node for node in nodes if node not in used] + to_the_end


def _ranked_nodes(view: View) -> list[int]:
    nodes = view.cluster.nodes
    largest = max(node.cores for node in nodes)
    free = {number: cores for number in range(len(nodes)) if (cores := view.free(number).cores)}
    return sorted(free, key=lambda number: len(nodes[number].packages) * largest + free[number])
