"""Finds the first job that fits a hole, without visiting those that do not."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from typing import Any

from sim.model.job import Job

Key = tuple[Any, ...]
Entry = tuple[Any, ...]
"""The parts of a job's key in the queue's order, then the job; flat, as that is quicker to compare."""


class ShapeIndex:
    """Jobs by cores, then by estimate, then in order. Long queues are mostly many jobs of a few shapes."""

    def __init__(self, jobs: Iterable[tuple[Job, Key]]) -> None:
        """Index these jobs, each with its key in the queue."""
        self.sizes: list[int] = []
        self._shapes: dict[int, tuple[list[float], list[Entry], list[list[Entry]]]] = {}
        """For each size: its estimates in order, the first job with each, and all the jobs with each."""
        for job, key in jobs:
            self.add(job, key)

    def add(self, job: Job, key: Key) -> None:
        """Index a job that has joined the queue."""
        cores, estimate = job.cores, job.estimate
        if cores not in self._shapes:
            insort(self.sizes, cores)
            self._shapes[cores] = ([], [], [])
        estimates, firsts, alike = self._shapes[cores]
        at, entry = bisect_left(estimates, estimate), (*key, job)
        if at == len(estimates) or estimates[at] != estimate:
            estimates.insert(at, estimate)
            firsts.insert(at, entry)
            alike.insert(at, [entry])
        elif alike[at][-1] < entry:
            alike[at].append(entry)
        else:
            insort(alike[at], entry)
            firsts[at] = alike[at][0]

    def remove(self, job: Job, key: Key) -> None:
        """Forget a job that has left the queue."""
        estimates, firsts, alike = self._shapes[job.cores]
        at = bisect_left(estimates, job.estimate)
        entries = alike[at]
        del entries[0 if firsts[at][-1] is job else bisect_left(entries, key)]
        if entries:
            firsts[at] = entries[0]
        elif len(estimates) > 1:
            del estimates[at], firsts[at], alike[at]
        else:
            del self._shapes[job.cores], self.sizes[bisect_left(self.sizes, job.cores)]

    def first(self, cores: int, seconds: float, spare: int, shortest: bool) -> Job | None:
        """Answer `Queue.first_within`."""
        found: list[Entry] = []
        for size in self.sizes:
            if size > cores:
                break
            estimates, firsts, _ = self._shapes[size]
            if size > spare and estimates[0] > seconds:
                continue
            if shortest:
                found.append((estimates[0], *firsts[0]))
            else:
                found += firsts if size <= spare else firsts[: bisect_right(estimates, seconds)]
        return min(found)[-1] if found else None
