"""The waiting jobs, in the policy's order."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import filterfalse, islice
from math import inf
from operator import attrgetter
from typing import Any, overload

from sim.job import Job
from sim.shape_index import ShapeIndex

_CORES = attrgetter("cores")
_INDEXED_FROM, _INDEXED_DOWN_TO = 48, 12
"""Going through a short queue is quicker than keeping an index."""


class Queue:
    """A live, read-only sequence of the jobs that may start. Jobs may be started while looping over it."""

    __slots__ = ("_gone", "_index", "_is_gone", "_is_steady", "_jobs", "_keys", "_on_visit")

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._keys: list[Any] = []
        # Jobs leave the lists only between decisions, so that no loop needs a copy.
        self._gone: dict[Job, Any] = {}
        self._is_gone = self._gone.__contains__
        self._on_visit: Callable[[Job], Job] | None = None
        """Brings a job's estimate up to date, so that a refit need not go through the whole queue."""
        self._index: ShapeIndex | None = None
        self._is_steady = True
        """False once waiting jobs have changed their order or their estimates."""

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

    def first_within(self, cores: int, seconds: float = inf, spare: int = 0, shortest: bool = False) -> Job | None:
        """The first job of at most `cores` whose estimate is at most `seconds`, or that needs only `spare` cores.

        With `shortest`, it is the first of those with the least estimate.
        """
        if index := self._index or (len(self._jobs) >= _INDEXED_FROM and self._make_index()):
            return index.first(cores, seconds, spare, shortest)
        best = None
        for job in self._jobs if self._on_visit is None else self:
            if job.cores <= cores and (job.estimate <= seconds or job.cores <= spare) and job not in self._gone:
                if not shortest:
                    return job
                if not best or job.estimate < best.estimate:
                    best = job
        return best

    @property
    def fewest_cores(self) -> float:
        """Those of the narrowest job; infinite if none waits."""
        if index := self._index or (len(self._jobs) >= _INDEXED_FROM and self._make_index()):
            return index.sizes[0] if index.sizes else inf
        return min(map(_CORES, filterfalse(self._is_gone, self._jobs)), default=inf)

    def _make_index(self) -> ShapeIndex | None:
        if self._is_steady:
            entries = zip(self._keys, self._jobs, strict=True)
            self._index = ShapeIndex(entry for entry in entries if entry[1] not in self._gone)
        return self._index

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
        if self._index:
            self._index.add(job, key)

    def _remove(self, job: Job, key: Any) -> None:
        self._gone[job] = key
        if self._index:
            self._index.remove(job, key)
            if len(self._jobs) < _INDEXED_DOWN_TO:
                self._index = None

    def _estimate_lazily(self, on_visit: Callable[[Job], Job]) -> None:
        self._on_visit, self._index, self._is_steady = on_visit, None, False

    def _sort(self, key: Callable[[Job], Any]) -> None:
        self._index, self._is_steady = None, False
        pairs = sorted((key(job), job) for job in self)
        self._keys[:], self._jobs[:] = [each for each, _ in pairs], [job for _, job in pairs]

    def _settle(self) -> None:
        jobs, keys = self._jobs, self._keys
        for job, key in self._gone.items():
            at = 0 if jobs[0] is job else bisect_left(keys, key)
            del jobs[at], keys[at]
        self._gone.clear()
