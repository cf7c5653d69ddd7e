"""Records each change in why a job waits."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from sim.model.job import Job
from sim.model.reasons import UNEXPLAINED, Reason, as_reason


@dataclass(frozen=True, slots=True, eq=False)
class BySize:
    """One reason for jobs of up to so many cores, and another for the rest."""

    reason: Reason
    small: Reason
    up_to: int


@dataclass(slots=True, eq=False)
class Cohort:
    """Jobs that share one reason unless they have their own, so that changing it visits none of them."""

    number: int
    """Its place among the run's cohorts, by which a fork knows it too."""
    reason: Reason | BySize
    changes: list[Any]
    """Flat pairs of time and reason."""
    overruled: Reason | BySize | None = None
    """While the engine gives its jobs a reason of its own: the policy's, which comes back afterwards."""

    def change(self, now: float, reason: Reason | BySize) -> None:
        """Give the jobs another reason. One that has held for no time is forgotten."""
        changes, self.reason = self.changes, reason
        if changes[-2] != now:
            changes += (now, reason)
        elif len(changes) > 2 and changes[-3] is reason:
            del changes[-2:]
        else:
            changes[-1] = reason

    def unsettled(self, now: float) -> int:
        """Return how many of the last items of `changes` may still be read or replaced."""
        count = 2
        while count < len(self.changes) and self.changes[-count] == now:
            count += 2
        return count


class WaitLog:
    """Keeps why each job waits now, and a list of every change."""

    def __init__(self) -> None:
        """Begin with no job and no cohort."""
        self.changes: list[Any] = []
        """Flat triples: row, time, then a Reason, the Cohort that the job follows, or None as it leaves."""
        self.cohorts: dict[Hashable, Cohort] = {}
        self._awake: dict[Cohort, None] = {}
        """The cohorts that may have a job."""
        self.own: dict[Job, tuple[Reason, Cohort]] = {}
        self.fresh: set[Job] = set()
        """The jobs explained one by one in this decision."""
        self.shared: Reason | BySize | None = UNEXPLAINED
        """The reason of every cohort, if they agree."""
        self.is_read = True
        self._by_size: dict[tuple[Reason, Reason | str, int], BySize] = {}

    def by_size(self, reason: Reason, small: Reason | str, up_to: int) -> BySize:
        """Return the one object that stands for this pair of reasons, so that it can be compared by identity."""
        found = self._by_size.get((reason, small, up_to))
        if found is None:
            found = self._by_size[reason, small, up_to] = BySize(reason, as_reason(small), up_to)
        return found

    def cohort(self, key: Hashable, now: float) -> Cohort:
        """Return the cohort with this key, which begins now if it is new."""
        if key not in self.cohorts:
            reason = self.shared or UNEXPLAINED
            self.cohorts[key] = Cohort(len(self.cohorts), reason, [now, reason])
            self._awake[self.cohorts[key]] = None
        return self.cohorts[key]

    def cohort_apart(self, now: float) -> Cohort:
        """Return a new cohort, at rest, for jobs whose reason the engine may overrule."""
        cohort = self.cohort((Cohort, len(self.cohorts)), now)
        self.rest(cohort)
        return cohort

    def start_afresh(self) -> None:
        """Keep the last policy's cohorts only for the record, once all jobs have left them."""
        self.cohorts = {(Cohort, cohort.number): cohort for cohort in self.cohorts.values()}
        self._awake.clear()
        self.shared = UNEXPLAINED

    def rest(self, cohort: Cohort) -> None:
        """Stop changing the reason of a cohort that has no job."""
        self._awake.pop(cohort, None)

    def wake(self, cohort: Cohort, now: float) -> None:
        """Give a cohort that was resting the reason of a new one."""
        self._awake[cohort] = None
        if cohort.overruled is None:
            cohort.change(now, self.shared or UNEXPLAINED)
        else:
            cohort.overruled = self.shared or UNEXPLAINED

    def overrule(self, cohort: Cohort, now: float, reason: Reason | None) -> None:
        """Give a cohort a reason that `explain_rest` does not change or, with None, the policy's again."""
        policys = cohort.overruled or cohort.reason
        cohort.overruled = None if reason is None else policys
        cohort.change(now, reason or policys)

    def note(self, job: Job, now: float, reason: Reason | Cohort | None) -> None:
        """Record a change that the engine makes: the job joins the queue, is set aside, or leaves."""
        self.changes += (job.row, now, reason)
        if job in self.own:
            del self.own[job]
            self.fresh.discard(job)

    def explain(self, job: Job, cohort: Cohort, now: float, reason: Reason) -> None:
        """Give one job a reason of its own."""
        if job not in self.own or self.own[job][0] != reason:
            self.own[job] = (reason, cohort)
            self.changes += (job.row, now, reason)

    def explain_rest(self, now: float, reason: Reason | BySize, only: Cohort | None) -> None:
        """Give a reason to every job not explained in this decision, or to those of `only` one cohort."""
        if len(self.own) > len(self.fresh):
            for job, (_, cohort) in list(self.own.items()):
                if job not in self.fresh and (only is None or cohort is only):
                    self.note(job, now, cohort)
        if reason == self.shared:
            return
        self.shared = reason if only is None else None
        for cohort in self._awake if only is None else (only,):
            if cohort.overruled is not None:
                cohort.overruled = reason
            elif cohort.reason != reason:
                cohort.reason = reason
                cohort.changes += (now, reason)
