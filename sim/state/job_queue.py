"""The waiting jobs, in the policy's order."""

from collections.abc import Callable, Iterator
from itertools import filterfalse, islice
from math import inf
from operator import attrgetter
from typing import Any

from sim.base.sorted_list import SortedItems
from sim.cluster.demand import Demand
from sim.model.job import Job
from sim.state.demand_index import DemandIndex
from sim.state.shape_index import Key, ShapeIndex

_CORES = attrgetter("cores")
_INDEXED_FROM, _INDEXED_DOWN_TO = 48, 12
"""Going through a short queue is quicker than keeping an index."""


class Queue:
    """A live, read-only sequence of the jobs that may start. Jobs may be started while looping over it."""

    __slots__ = ("_by_demand", "_gone", "_index", "_is_steady", "_jobs", "_on_visit")

    def __init__(self) -> None:
        """Begin with no job."""
        self._jobs = SortedItems()
        # Jobs leave the list only between decisions, so that no loop needs a copy.
        self._gone: set[Job] = set()
        self._on_visit: Callable[[Job], Job] | None = None
        """Brings a job's estimate up to date, so that a refit need not go through the whole queue."""
        self._index: ShapeIndex | None = None
        self._by_demand: dict[bool, DemandIndex] = {}
        """Made only for `first_fitting`, by whether the shortest come first."""
        self._is_steady = True
        """False once waiting jobs have changed their order or their estimates."""

    def __iter__(self) -> Iterator[Job]:
        """Yield the jobs in order, leaving out those that have started since the loop began."""
        jobs = filterfalse(self._gone.__contains__, self._jobs.in_place())
        return jobs if self._on_visit is None else map(self._on_visit, jobs)

    def __len__(self) -> int:
        """Return how many jobs wait."""
        return len(self._jobs.keys) - len(self._gone)

    def __getitem__(self, at: int | slice) -> Any:
        """Return the job at a position, or a list of those in a slice."""
        if not self._gone and self._on_visit is None:
            return self._jobs.front[0] if at == 0 else self._jobs[at]
        if isinstance(at, int) and at >= 0:
            return list(islice(self, at + 1))[at]
        return list(self)[at]

    def first_within(self, cores: int, seconds: float = inf, spare: int = 0, shortest: bool = False) -> Job | None:
        """Return the first job of at most `cores` whose estimate is at most `seconds`, or that needs only `spare`.

        With `shortest`, it is the first of those with the least estimate.
        """
        if self._index is None and len(self._jobs.keys) >= _INDEXED_FROM:
            self._make_index()
        if self._index is not None:
            return self._index.first(cores, seconds, spare, shortest)
        return self._scan(cores, seconds, spare, shortest)

    def _scan(self, cores: int, seconds: float, spare: int, shortest: bool) -> Job | None:
        best: Job | None = None
        job: Job
        for job in self._jobs.in_place() if self._on_visit is None else self:
            if job.cores <= cores and (job.estimate <= seconds or job.cores <= spare) and job not in self._gone:
                if not shortest:
                    return job
                if best is None or job.estimate < best.estimate:
                    best = job
        return best

    @property
    def fewest_cores(self) -> float:
        """The cores of the narrowest job, or infinity if none waits."""
        if self._index is None and len(self._jobs.keys) >= _INDEXED_FROM:
            self._make_index()
        if self._index is not None:
            return self._index.sizes[0] if self._index.sizes else inf
        return min(map(_CORES, filterfalse(self._gone.__contains__, self._jobs.in_place())), default=inf)

    def __repr__(self) -> str:
        """Give the length and the first ids."""
        return f"<Queue of {len(self)}: {', '.join(str(job.job_id) for job in islice(self, 10))}>"

    def _make_index(self) -> None:
        if self._is_steady:
            self._index = ShapeIndex((job, self._jobs.keys[job]) for job in self)

    def _demand_index(self, demand_of: Callable[[Job], Demand], shortest: bool) -> DemandIndex:
        if shortest not in self._by_demand:
            self._by_demand[shortest] = index = DemandIndex(demand_of, shortest)
            for job in self:
                index.add(job, self._jobs.keys[job])
        return self._by_demand[shortest]

    def _add(self, job: Job, key: Key) -> None:
        if self._gone:
            self._settle()
        self._jobs.add(job, key)
        if self._index is not None:
            self._index.add(job, key)
        for index in self._by_demand.values():
            index.add(job, key)

    def _remove(self, job: Job) -> None:
        self._gone.add(job)
        for index in self._by_demand.values():
            index.remove(job)
        if self._index is not None:
            self._index.remove(job, self._jobs.keys[job])
            if len(self._jobs.keys) < _INDEXED_DOWN_TO:
                self._index = None

    def _estimate_lazily(self, on_visit: Callable[[Job], Job]) -> None:
        self._on_visit, self._index, self._is_steady = on_visit, None, False
        self._by_demand.clear()

    def _sort(self, key: Callable[[Job], Key]) -> None:
        self._index, self._is_steady, visit = None, False, self._on_visit
        self._by_demand.clear()
        self._jobs.sort_again(key if visit is None else lambda job: key(visit(job)))

    def _start_afresh(self) -> None:
        """Forget how the last policy used the queue, once all jobs have left it."""
        self._settle()
        self._on_visit, self._index, self._is_steady = None, None, True
        self._by_demand.clear()

    def _settle(self) -> None:
        for job in self._gone:
            self._jobs.remove(job)
        self._gone.clear()
