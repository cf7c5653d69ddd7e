"""One PBS queue: its waiting jobs in the orders that a cycle needs."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from policies.pbs import codes
from policies.pbs.limits import Account, QueueOptions
from sim.base.sorted_list import SortedList
from sim.model.job import Job
from sim.model.reasons import Reason

Sorts = tuple[str, ...]


def age(job: Job) -> tuple[float, float, int]:
    return job.queued_at, job.submit, job.row


class PbsQueue:
    def __init__(
        self,
        options: QueueOptions,
        ignored: bool,
        dedicated: bool,
        sorts: Iterable[Sorts],
        sort_key: Callable[[Job, Sorts], tuple[float, ...]],
    ) -> None:
        """`sorts` are those of all periods, the present one first."""
        self.priority = options.priority
        self.dedicated = dedicated
        self.account = Account(options, (codes.QUEUE_JOB_LIMIT, codes.QUEUE_USER_LIMIT, codes.QUEUE_GROUP_LIMIT))
        self._closed = None if options.started else codes.QUEUE_NOT_STARTED
        if options.type != "execution":
            self._closed = codes.QUEUE_NOT_EXEC
        self._ignored = codes.QUEUE_IGNORED if ignored else None
        self._sort_key = sort_key
        self._sorted = {each: SortedList[Job]() for each in sorts}
        self.by_sort = next(iter(self._sorted.values()))
        self.by_age: SortedList[Job] = SortedList()
        self.cohorts: dict[Hashable, list[Any]] = {}
        """For each cohort with jobs waiting: a job that stands for it, and how many wait."""

    def refusal(self, in_window: bool) -> Reason | None:
        """Why the whole queue sits out a cycle."""
        return self._closed or (self._ignored if self.dedicated == in_window else codes.DEDICATED_TIME)

    def use(self, sorts: Sorts) -> None:
        self.by_sort = self._sorted[sorts]

    def sort_again(self, changed: str) -> None:
        for sorts, jobs in self._sorted.items():
            if changed in sorts:
                jobs.sort_again(partial(self._key, sorts))

    def _key(self, sorts: Sorts, job: Job) -> tuple[float, ...]:
        return self._sort_key(job, sorts) + age(job)

    def add(self, job: Job, cohort: Hashable) -> None:
        self.by_age.add(job, key := age(job))
        for sorts, jobs in self._sorted.items():
            jobs.add(job, self._sort_key(job, sorts) + key)
        self.cohorts.setdefault(cohort, [job, 0])[1] += 1

    def remove(self, job: Job, cohort: Hashable) -> None:
        self.by_age.remove(job)
        for jobs in self._sorted.values():
            jobs.remove(job)
        self.cohorts[cohort][1] -= 1
        if not self.cohorts[cohort][1]:
            del self.cohorts[cohort]
