"""The waiting jobs, in the policy's order."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import filterfalse, islice
from typing import Any, overload

from sim.job import Job


class Queue:
    """A live, read-only sequence of the jobs that may start. Jobs may be started while looping over it."""

    __slots__ = ("_gone", "_is_gone", "_jobs", "_keys", "_on_visit")

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._keys: list[Any] = []
        # Jobs leave the lists only between decisions, so that no loop needs a copy.
        self._gone: dict[Job, Any] = {}
        self._is_gone = self._gone.__contains__
        self._on_visit: Callable[[Job], Job] | None = None
        """Brings a job's estimate up to date, so that a refit need not go through the whole queue."""

    def __iter__(self) -> Iterator[Job]:
        jobs = filterfalse(self._is_gone, self._jobs)
        return jobs if self._on_visit is None else map(self._on_visit, jobs)

    def __len__(self) -> int:
        return len(self._jobs) - len(self._gone)

    @overload
    def __getitem__(self, at: int) -> Job: ...
    @overload
    def __getitem__(self, at: slice) -> list[Job]: ...
    def __getitem__(self, at: int | slice) -> Job | list[Job]:
        if not self._gone and self._on_visit is None:
            return self._jobs[at]
        if isinstance(at, int) and at >= 0:
            return list(islice(self, at + 1))[at]
        return list(self)[at]

    def __repr__(self) -> str:
        return f"<Queue of {len(self)}: {', '.join(str(job.job_id) for job in islice(self, 10))}>"

    def _add(self, job: Job, key: Any) -> None:
        if self._gone:
            self._settle()
        keys = self._keys
        if not keys or keys[-1] < key:
            keys.append(key)
            self._jobs.append(job)
        else:
            keys.insert(at := bisect_left(keys, key), key)
            self._jobs.insert(at, job)

    def _sort(self, key: Callable[[Job], Any]) -> None:
        pairs = sorted((key(job), job) for job in self)
        self._keys[:], self._jobs[:] = [each for each, _ in pairs], [job for _, job in pairs]

    def _settle(self) -> None:
        jobs, keys = self._jobs, self._keys
        for job, key in self._gone.items():
            at = 0 if jobs[0] is job else bisect_left(keys, key)
            del jobs[at], keys[at]
        self._gone.clear()
