"""Works out into how many tasks a job must be split, since a task runs on one worker."""

from collections.abc import Sequence
from math import inf

from sim.cluster.cluster import Node
from sim.model.job import Job


def tasks_needed(job: Job, workers: Sequence[Node]) -> float:
    """Return the fewest equal tasks that fit one of these workers, or infinity if even one core's share fits none.

    A job with a `node_count` makes exactly that many, or infinity if they would be too large.
    """
    if job.nodes:
        return job.nodes
    most = job.sockets or job.cores
    counts_gpus = any(worker.gpus is not None for worker in workers)
    fewest = inf
    for worker in workers:
        tasks = _tasks_on(worker, job, counts_gpus)
        if tasks <= most:
            fewest = min(fewest, tasks)
    if job.node_count:
        return job.node_count if fewest <= job.node_count else inf
    return fewest


def _tasks_on(worker: Node, job: Job, counts_gpus: bool) -> float:
    """Return how many equal tasks the job makes on this worker, going by the resource that is scarcest there."""
    needs = [(job.sockets, worker.sockets or 1)] if job.sockets else [(job.cores, worker.cores)]
    if job.memory and worker.memory is not None:
        needs.append((job.memory, worker.memory))
    if job.gpus and counts_gpus:
        needs.append((job.gpus, worker.gpus or 0))
    tasks = 0
    for needed, present in needs:
        if not present:
            return inf
        tasks = max(tasks, -(-needed // present))
    return tasks
