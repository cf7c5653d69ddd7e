"""One PBS queue: its waiting jobs in the orders that a cycle needs."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from typing import Any

from policies.pbs import codes
from policies.pbs.limits import Account, QueueOptions
from sim.job import Job
from sim.reasons import Reason


class SortedJobs:
    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.keys: dict[Job, Any] = {}
        self._sorted_keys: list[Any] = []

    def add(self, job: Job, key: Any) -> None:
        at = bisect_left(self._sorted_keys, key)
        self._sorted_keys.insert(at, key)
        self.jobs.insert(at, job)
        self.keys[job] = key

    def __iter__(self) -> Iterator[Job]:
        """Each job once, although the one just given may be removed; a long queue is not copied whole."""
        jobs, at = self.jobs, 0
        while chunk := jobs[at : at + 256]:
            before = len(jobs)
            yield from chunk
            at += len(chunk) - (before - len(jobs))

    def remove(self, job: Job) -> None:
        at = bisect_left(self._sorted_keys, self.keys.pop(job))
        del self._sorted_keys[at], self.jobs[at]


class PbsQueue:
    def __init__(self, options: QueueOptions, ignored: bool) -> None:
        self.priority = options.priority
        self.account = Account(options, (codes.QUEUE_JOB_LIMIT, codes.QUEUE_USER_LIMIT, codes.QUEUE_GROUP_LIMIT))
        self.refusal: Reason | None = None
        """Why the whole queue sits out every cycle."""
        if options.type != "execution":
            self.refusal = codes.QUEUE_NOT_EXEC
        elif not options.started:
            self.refusal = codes.QUEUE_NOT_STARTED
        elif ignored:
            self.refusal = codes.QUEUE_IGNORED
        self.by_sort = SortedJobs()
        self.by_age = SortedJobs()
        self.cohorts: dict[Hashable, list[Any]] = {}
        """For each cohort with jobs waiting: a job that stands for it, and how many wait."""

    def add(self, job: Job, key: tuple[float, ...], cohort: Hashable) -> None:
        age = (job.queued_at, job.row)
        self.by_sort.add(job, key + age)
        self.by_age.add(job, age)
        self.cohorts.setdefault(cohort, [job, 0])[1] += 1

    def remove(self, job: Job, cohort: Hashable) -> None:
        self.by_sort.remove(job)
        self.by_age.remove(job)
        self.cohorts[cohort][1] -= 1
        if not self.cohorts[cohort][1]:
            del self.cohorts[cohort]
