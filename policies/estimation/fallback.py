"""The simple allocator that takes over when a plan is discarded."""

from collections.abc import Iterable

from sim.api.view import View
from sim.model.job import Job


def allocate(view: View, jobs: Iterable[Job], slots: dict[int, int]) -> None:
    """Start whatever fits, on specialised and nearly full nodes first, with no regard to durations.

    `slots` has the number of tasks that each node with a limit may still take, and is used up.
    """
    nodes = _ranked_nodes(view, slots)
    for job in jobs:
        if job.cores <= view.free_cores and view.fits(job, among=nodes if slots or view.manages_power else None):
            nodes = _start(view, job, nodes, slots)


def allocate_on_alike_nodes(view: View, jobs: Iterable[Job]) -> None:
    """Do as `allocate` does where all nodes have one core and the same packages, so that they need no ranking."""
    for job in jobs:
        if job.cores <= view.free_cores and view.fits(job):
            view.start(job)


def _start(view: View, job: Job, nodes: list[int], slots: dict[int, int]) -> list[int]:
    """Start the job on the first node that holds it, or else across the nodes, and return their new ranking."""
    one_node = None
    for node in nodes:
        if view.fits(job, among=[node]):
            one_node = [node]
            break
    view.start(job, among=one_node or nodes)
    used = view.running[-1].nodes
    for node in slots.keys() & used:
        # The original takes a slot for each core, though only for the rest of the round.
        slots[node] -= job.cores if one_node else 1
    unused, still_open = [], []
    for node in nodes:
        if node not in used:
            unused.append(node)
        elif view.free(node).cores and slots.get(node, 1) > 0:
            still_open.append(node)
    return unused + still_open


def _ranked_nodes(view: View, slots: dict[int, int]) -> list[int]:
    """Return the nodes that have a free core and a slot: by the fewest packages, and then the fewest free cores."""
    nodes = view.cluster.nodes
    largest = max(node.cores for node in nodes)
    ranks = {}
    for number, node in enumerate(nodes):
        free = view.free(number).cores
        if free and slots.get(number, 1) > 0:
            ranks[number] = len(node.packages) * largest + free
    return sorted(ranks, key=ranks.__getitem__)
