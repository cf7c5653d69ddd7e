"""Finds the first waiting job that fits, by asking once for all that need the same."""

from collections.abc import Callable
from typing import Any

from sim.base.sorted_list import SortedItems
from sim.cluster.demand import Demand
from sim.model.job import Job
from sim.state.pool import Pool


class DemandIndex:
    """The waiting jobs by demand, and then in the queue's order or the shortest first."""

    def __init__(self, demand_of: Callable[[Job], Demand], shortest: bool) -> None:
        """Begin with no job."""
        self._demand_of = demand_of
        self._shortest = shortest
        self._jobs: dict[Demand, SortedItems] = {}

    def add(self, job: Job, key: tuple[Any, ...]) -> None:
        """Index a job that has joined the queue with this key."""
        demand = self._demand_of(job)
        if demand not in self._jobs:
            self._jobs[demand] = SortedItems()
        self._jobs[demand].add(job, (job.estimate, *key) if self._shortest else key)

    def remove(self, job: Job) -> None:
        """Forget a job that has left the queue."""
        demand = self._demand_of(job)
        alike = self._jobs[demand]
        alike.remove(job)
        if not alike.keys:
            del self._jobs[demand]

    def first(self, pool: Pool) -> Job | None:
        """Return the first job that fits the free resources."""
        best: Job | None = None
        least = None
        for demand, alike in self._jobs.items():
            if demand.cores <= pool.free_count:
                job = alike.front[0]
                key = alike.keys[job]
                if (least is None or key < least) and pool.fits_free_cores(demand, None):
                    best, least = job, key
        return best
