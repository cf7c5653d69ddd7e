"""A task runs on one worker."""

from collections.abc import Sequence
from math import inf

from sim.cluster.cluster import Node
from sim.model.job import Job


def tasks_needed(job: Job, workers: Sequence[Node]) -> float:
    """The fewest equal tasks that fit one of these workers; infinite if even a single core's share fits none."""
    if job.nodes:
        return job.nodes
    units = job.sockets or job.cores
    counts_gpus = any(worker.gpus is not None for worker in workers)
    fewest = inf
    for worker in workers:
        needs = [(units, (worker.sockets or 1) if job.sockets else worker.cores)]
        if job.memory and worker.memory is not None:
            needs.append((job.memory, worker.memory))
        if job.gpus and counts_gpus:
            needs.append((job.gpus, worker.gpus or 0))
        if (tasks := max(-(-need // has) if has else inf for need, has in needs)) <= units:
            fewest = min(fewest, tasks)
    return fewest
