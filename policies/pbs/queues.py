"""One PBS queue: its waiting jobs in the orders that a cycle needs."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

from policies.pbs import codes
from policies.pbs.fair_share import FairShare
from policies.pbs.limits import Account, QueueOptions
from policies.pbs.sizes import BySize, Room
from policies.pbs.sorts import sort_value
from sim.base.sorted_list import SortedList
from sim.model.job import Job
from sim.model.reasons import Reason

Sorts = tuple[str, ...]

_INDEXED_FROM, _INDEXED_DOWN_TO = 128, 64
"""Going through a short queue is quicker than keeping it by size."""


def age(job: Job) -> tuple[float, float, int]:
    """Return the key that puts the job which has waited longest first."""
    return job.queued_at, job.submit, job.row


class PbsQueue:
    """Keeps one queue's waiting jobs by age, by the sorts of each period, and by cohort."""

    def __init__(
        self,
        number: int,
        options: QueueOptions,
        ignored: bool,
        dedicated: bool,
        sorts: Iterable[Sorts],
        shares: FairShare | None,
    ) -> None:
        """Start with no job. `sorts` are those of all periods, the present one first."""
        self.number = number
        """Its place in the order of definition."""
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
        self._cohort_of: dict[Job, Hashable] = {}
        self._by_size: BySize | None = None

    def within(self, room: Room) -> Iterable[Job]:
        """Return the jobs in the order of `by_sort`. A long queue leaves out those that the room does not admit."""
        if self._by_size is None and len(self._cohort_of) >= _INDEXED_FROM:
            self._by_size = BySize(self.by_sort)
        return self._by_size.within(room) if self._by_size else self.by_sort

    def refusal(self, in_window: bool) -> Reason | None:
        """Return why the whole queue sits out a cycle, or None if it takes part."""
        return self._closed or (self._ignored if self.dedicated == in_window else codes.DEDICATED_TIME)

    def use(self, sorts: Sorts) -> None:
        """Make `by_sort` the order of these sorts, when the period changes."""
        if self.by_sort is not self._sorted[sorts]:
            self.by_sort, self._by_size = self._sorted[sorts], None

    def sort_again(self, changed: str) -> None:
        """Sort again the orders that include the sort `changed`."""
        for sorts, jobs in self._sorted.items():
            if changed in sorts:
                jobs.sort_again(partial(self._key, sorts))
                self._by_size = None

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
        self._cohort_of[job] = cohort
        if self._by_size:
            self._by_size.add(job)

    def remove(self, job: Job) -> None:
        """Remove a job from every order, and drop its cohort if it was the last."""
        self.by_age.remove(job)
        for jobs in self._sorted.values():
            jobs.remove(job)
        cohort = self._cohort_of.pop(job)
        if len(self._cohort_of) < _INDEXED_DOWN_TO:
            self._by_size = None
        elif self._by_size:
            self._by_size.remove(job)
        entry = self.cohorts[cohort]
        entry[1] -= 1
        if not entry[1]:
            del self.cohorts[cohort]
