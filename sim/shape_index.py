"""Finds the first job that fits a hole, without visiting those that do not."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from typing import Any

from sim.job import Job

Entry = tuple[Any, Job]
"""A job after its key in the queue's order."""


class ShapeIndex:
    """Jobs by cores, then by estimate, then in order. Long queues are mostly many jobs of a few shapes."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.sizes: list[int] = []
        self._shapes: dict[int, tuple[list[float], list[list[Entry]]]] = {}
        """For each size: its estimates in order, and the jobs with each."""
        for key, job in entries:
            self.add(job, key)

    def add(self, job: Job, key: Any) -> None:
        if job.cores not in self._shapes:
            insort(self.sizes, job.cores)
            self._shapes[job.cores] = ([], [])
        estimates, alike = self._shapes[job.cores]
        at = bisect_left(estimates, job.estimate)
        if at == len(estimates) or estimates[at] != job.estimate:
            estimates.insert(at, job.estimate)
            alike.insert(at, [(key, job)])
        elif alike[at][-1][0] < key:
            alike[at].append((key, job))
        else:
            insort(alike[at], (key, job))

    def remove(self, job: Job, key: Any) -> None:
        estimates, alike = self._shapes[job.cores]
        entries = alike[at := bisect_left(estimates, job.estimate)]
        del entries[0 if entries[0][1] is job else bisect_left(entries, (key,))]
        if not entries:
            del estimates[at], alike[at]
        if not estimates:
            del self._shapes[job.cores], self.sizes[bisect_left(self.sizes, job.cores)]

    def first(self, cores: int, seconds: float, spare: int, shortest: bool) -> Job | None:
        """See `Queue.first_within`."""
        found: list[Any] = []
        for size in self.sizes:
            if size > cores:
                break
            estimates, alike = self._shapes[size]
            if size > spare and estimates[0] > seconds:
                continue
            if shortest:
                found.append((estimates[0], *alike[0][0]))
            else:
                found.append(min(alike if size <= spare else alike[: bisect_right(estimates, seconds)])[0])
        return min(found)[-1] if found else None
