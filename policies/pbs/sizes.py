"""Finds the jobs of a long queue that are small enough to start, without visiting the others."""

from collections.abc import Iterator
from heapq import heapify, heappop, heapreplace
from math import inf

from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.model.job import Job


class Room:
    """The size above which a job is sure to be refused, and for the same reason as the rest of its cohort."""

    def __init__(self, view: View, by_cores: bool, by_nodes: bool, minds_narrowest: bool) -> None:
        """Measure the room. `by_cores` and `by_nodes` say whether it bounds the jobs that are given in that unit.

        With `minds_narrowest`, it counts as used up once every waiting job needs more cores than are free.
        """
        self._view = view
        self._by_cores = by_cores
        self._by_nodes = by_nodes
        self._minds_narrowest = minds_narrowest and by_cores
        self.measure()

    def measure(self) -> None:
        """Measure the room again, as is needed after each start."""
        self._cores = self._view.free_cores if self._by_cores else inf
        self._nodes = self._view.room("nodes") if self._by_nodes else inf
        self.is_used_up = self._cores < (self._view.queue.fewest_cores if self._minds_narrowest else 1)

    def admits(self, job: Job) -> bool:
        """Return whether the job is small enough to be worth its checks."""
        return job.nodes <= self._nodes if job.nodes else job.cores <= self._cores


class BySize:
    """Keeps the jobs of a sorted list in one list for each size, in the same order."""

    def __init__(self, jobs: SortedList[Job]) -> None:
        """Begin with the jobs that the list has. The owner tells of each later change to it."""
        self._jobs = jobs
        self._lists: dict[int, SortedList[Job]] = {}
        for job in jobs:
            self.add(job)

    def add(self, job: Job) -> None:
        """Add a job that has just joined the sorted list."""
        size = _size(job)
        if size not in self._lists:
            self._lists[size] = SortedList()
        self._lists[size].add(job, self._jobs.keys[job])

    def remove(self, job: Job) -> None:
        """Remove a job that no longer waits."""
        size = _size(job)
        self._lists[size].remove(job)
        if not self._lists[size].front:
            del self._lists[size]

    def within(self, room: Room) -> Iterator[Job]:
        """Yield, in order, the jobs that the room admits when their turn comes. The room may only shrink meanwhile."""
        keys = self._jobs.keys
        heap = []
        for jobs in self._lists.values():
            if room.admits(jobs.front[0]):
                rest = iter(jobs)
                first = next(rest)
                heap.append((keys[first], first, rest))
        heapify(heap)
        while heap:
            _, job, rest = heap[0]
            following = None
            if room.admits(job):
                yield job
                following = next(rest, None)
            if following:
                heapreplace(heap, (keys[following], following, rest))
            else:
                heappop(heap)


def _size(job: Job) -> int:
    """Return the job's cores or, as a negative number, its whole nodes."""
    return -job.nodes if job.nodes else job.cores
