"""One PBS queue: its waiting jobs in the orders that a cycle needs."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

from policies.pbs import codes
from policies.pbs.fair_share import FairShare
from policies.pbs.limits import Account, QueueOptions
from policies.pbs.sorts import sort_value
from sim.base.sorted_list import SortedList
from sim.model.job import Job
from sim.model.reasons import Reason

Sorts = tuple[str, ...]


def age(job: Job) -> tuple[float, float, int]:
    """Return the key that puts the job which has waited longest first."""
    return job.queued_at, job.submit, job.row


class PbsQueue:
    """Keeps one queue's waiting jobs by age, by the sorts of each period, and by cohort."""

    def __init__(
        self,
        options: QueueOptions,
        ignored: bool,
        dedicated: bool,
        sorts: Iterable[Sorts],
        shares: FairShare | None,
    ) -> None:
        """Start with no job. `sorts` are those of all periods, the present one first."""
        self.priority = options.priority
        self.dedicated = dedicated
        self.account = Account(options, (codes.QUEUE_JOB_LIMIT, codes.QUEUE_USER_LIMIT, codes.QUEUE_GROUP_LIMIT))
        self._closed = None if options.started else codes.QUEUE_NOT_STARTED
        if options.type != "execution":
            self._closed = codes.QUEUE_NOT_EXEC
        self._ignored = codes.QUEUE_IGNORED if ignored else None
        self._shares = shares
        self._sorted = {each: SortedList[Job]() for each in sorts}
        self.by_sort = next(iter(self._sorted.values()))
        self.by_age: SortedList[Job] = SortedList()
        self.cohorts: dict[Hashable, list[Any]] = {}
        """For each cohort with jobs waiting: a job that stands for it, and how many wait."""

    def refusal(self, in_window: bool) -> Reason | None:
        """Return why the whole queue sits out a cycle, or None if it takes part."""
        return self._closed or (self._ignored if self.dedicated == in_window else codes.DEDICATED_TIME)

    def use(self, sorts: Sorts) -> None:
        """Make `by_sort` the order of these sorts, when the period changes."""
        self.by_sort = self._sorted[sorts]

    def sort_again(self, changed: str) -> None:
        """Sort again the orders that include the sort `changed`."""
        for sorts, jobs in self._sorted.items():
            if changed in sorts:
                jobs.sort_again(partial(self._key, sorts))

    def _sort_key(self, job: Job, sorts: Sorts) -> tuple[float, ...]:
        """Return the job's value in each of the sorts."""
        key: tuple[float, ...] = ()
        for sort in sorts:
            if self._shares and sort == "fair_share":
                key += (-self._shares.fraction(job.user),)
            else:
                key += (sort_value(job, sort),)
        return key

    def _key(self, sorts: Sorts, job: Job) -> tuple[float, ...]:
        return self._sort_key(job, sorts) + age(job)

    def add(self, job: Job, cohort: Hashable) -> None:
        """Add a waiting job to every order, and count it in its cohort."""
        key = age(job)
        self.by_age.add(job, key)
        for sorts, jobs in self._sorted.items():
            jobs.add(job, self._sort_key(job, sorts) + key)
        self.cohorts.setdefault(cohort, [job, 0])[1] += 1

    def remove(self, job: Job, cohort: Hashable) -> None:
        """Remove a job from every order, and drop its cohort if it was the last."""
        self.by_age.remove(job)
        for jobs in self._sorted.values():
            jobs.remove(job)
        self.cohorts[cohort][1] -= 1
        if not self.cohorts[cohort][1]:
            del self.cohorts[cohort]
