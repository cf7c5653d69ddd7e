"""Chooses the nodes of a job with a `node_count`, for policies that deal in whole nodes."""

from collections.abc import Iterable

from sim.api.view import View
from sim.kernel.chooser import Chooser
from sim.model.job import Job


def first_nodes_for(view: View, job: Job, candidates: Iterable[int]) -> list[int]:
    """Return the first `node_count` of the candidates that would hold the job if they were idle, or an empty list."""
    nodes = view.cluster.nodes
    samples = [nodes[next(iter(kind))] for kind in view.kinds]
    has_gpus = any(node.gpus is not None for node in samples)
    gpus = (job.gpus or 0) if has_gpus else 0
    chooser = Chooser(job.cores, gpus, job.node_count or 0, max(node.cores for node in samples))
    for number in candidates:
        node = nodes[number]
        room = node.cores
        if job.memory and node.memory is not None:
            room = min(room, node.memory * job.cores // job.memory)
        if chooser.offer(number, room, node.gpus or 0):
            break
    return [number for number, _, _ in chooser.shares() or ()]
