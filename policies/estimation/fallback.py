"""The simple allocator that takes over when a plan is discarded."""

from collections.abc import Iterable

from sim.job import Job
from sim.view import View


def allocate(view: View, jobs: Iterable[Job], alike: bool) -> None:
    """Start whatever fits, on specialised and nearly full nodes first, with no regard to durations.

    `alike` says that all nodes have one core and the same packages, so that their order is node order.
    """
    nodes = None if alike else _ranked_nodes(view)
    for job in jobs:
        if job.cores > view.free_cores or not view.fits(job):
            continue
        if nodes is None:
            view.start(job)
            continue
        one_node = next(([node] for node in nodes if view.fits(job, among=[node])), None)
        view.start(job, among=one_node or nodes)
        used = view.running[-1].nodes
        to_the_end = [node for node in nodes if node in used and view.free(node).cores]
        nodes = [node for node in nodes if node not in used] + to_the_end


def _ranked_nodes(view: View) -> list[int]:
    nodes = view.cluster.nodes
    largest = max(node.cores for node in nodes)
    free = {number: cores for number in range(len(nodes)) if (cores := view.free(number).cores)}
    return sorted(free, key=lambda number: len(nodes[number].packages) * largest + free[number])
