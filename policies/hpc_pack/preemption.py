"""Taking resources from running jobs."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, filterfalse
from typing import Literal

from policies.hpc_pack.allocation import Allocation
from policies.hpc_pack.jobs import HpcJob
from sim.api.queries import Running
from sim.api.view import View
from sim.cluster.nodes import Nodes
from sim.model import reasons
from sim.model.job import Job, Owner
from sim.model.reasons import Reason

PREEMPTED = Reason(reasons.STOPPED.name, "Canceled by the scheduler: preempted")

Step = tuple[HpcJob, list[Owner]]
"""What a victim would give up next: one task, or all the rest and its hold."""


class Preemption:
    """Marks the tasks and workflows that are to give up their units, and stops them if preemption is immediate."""

    def __init__(self, view: View, allocation: Allocation, immediate: bool, grace: float) -> None:
        """Start with nothing marked. `grace` is the time from the signal to a task until it is killed."""
        self._view = view
        self._allocation = allocation
        self._immediate = immediate
        self._grace = grace
        self.marks: dict[Owner, HpcJob | None] = {}
        """Tasks whose units will be given back, and workflows that give up all; with the job that waits for them."""
        self._signalled: set[Owner] = set()
        """The marks that cannot be taken back."""
        self._places: dict[Job, Running] = {}
        self._claimants: set[HpcJob] = set()

    def steps(self, victim: HpcJob, pool: Nodes, keeps: int, may_evict: bool, whole: bool = False) -> Iterator[Step]:
        """Yield the steps in which the victim can give up its units in the pool.

        Its tasks go one by one, the latest first, while it has `keeps` units left. Then, with `may_evict`, the rest go
        at once. With `whole`, no task goes alone.
        """
        tasks = list(filterfalse(self.marks.__contains__, reversed(victim.running)))
        left = sum(map(victim.need, tasks))
        rest: dict[Owner, None] = dict.fromkeys(tasks)
        for task in tasks:
            if pool != self._allocation.all_nodes and not self._place(task).nodes & pool:
                continue
            left -= victim.need(task)
            if whole or left < keeps:
                break
            del rest[task]
            yield victim, [task]
        else:
            if not (victim.name and victim.name not in self.marks and self._view.held(victim.name) & pool):
                return
        if may_evict:
            if victim.name:
                rest[victim.name] = None
            yield victim, list(rest)

    def grow(self, job: HpcJob, most: float, pool: Nodes, steps: list[Step], blocked: Nodes) -> None:
        """Claim as many units as the steps can free and the job can use, up to `most`, and fill those now free."""
        within_reach = self._view.room(job.unit, among=pool, without=self._coming(job) + _owners(steps))
        units = job.usable(min(most - job.units, within_reach))
        if units and self.claim(job, units, pool, steps):
            self._allocation.fill(job, most, blocked)

    def claim(self, job: HpcJob, units: int, pool: Nodes, steps: list[Step]) -> bool:
        """Take the fewest steps that free `units` for the job, and return true; or take none if all are too few."""
        coming = self._coming(job)
        if not steps and not coming:
            return False

        def suffice(count: int) -> bool:
            return self._allocation.has_room(job, units, pool, coming + _owners(steps[:count]))

        if not suffice(len(steps)):
            return False
        self._claimants.add(job)
        self.marks |= dict.fromkeys(coming, job)
        fewest = bisect_left(range(len(steps)), True, key=suffice)
        for victim, owners in steps[:fewest]:
            self._take(victim, owners, job)
        return True

    def _coming(self, job: HpcJob) -> list[Owner]:
        """Return the marked owners whose units are meant for the job, or for nobody."""
        return [owner for owner, claimant in self.marks.items() if claimant in (job, None)]

    def _take(self, victim: HpcJob, owners: list[Owner], claimant: HpcJob) -> None:
        """Mark the victim's owners for the claimant, and stop them if preemption is immediate."""
        self.marks |= dict.fromkeys(owners, claimant)
        for owner in owners:
            if isinstance(owner, str):
                if self._immediate:
                    self._signalled.add(owner)
                self.settle(victim, 0)
            elif self._immediate:
                self.signal(owner, "requeue", PREEMPTED)
            else:
                self._places[owner] = self._place(owner)

    def signal(self, task: Job, then: Literal["requeue", "cancel"], reason: Reason) -> None:
        """Stop a task after the grace period."""
        self.marks.setdefault(task, None)
        self._signalled.add(task)
        self._places[task] = self._place(task)
        self._view.stop(task, then, grace=self._grace, reason=reason)

    def _place(self, task: Job) -> Running:
        running = self._view.attempt(task)
        assert running
        return running

    def is_pending(self, job: HpcJob | None = None) -> bool:
        """Return whether the job, or any job, waits for units that it took.

        Marking a lone task gracefully takes nothing, since that task ends no sooner for it.
        """
        return bool(self.marks) and any(
            claimant
            and job in (claimant, None)
            and (isinstance(owner, str) or owner.workflow or owner in self._signalled)
            for owner, claimant in self.marks.items()
        )

    def settle(self, job: HpcJob, most: float) -> None:
        """Settle a running workflow as `Allocation.settle` does. One that is marked keeps no idle units."""
        self._allocation.settle(job, most, evicted=job.name in self.marks)
        if job not in self._allocation.started:
            self.dissolve(job)

    def dissolve(self, job: HpcJob) -> None:
        """Take all resources from the job, and drop its workflow's mark."""
        self._allocation.dissolve(job)
        if job.name:
            self._unmark(job.name)

    def task_ended(self, job: HpcJob, task: Job) -> None:
        """Drop the task's mark, and release the cores that its end returned to the workflow's hold."""
        place = self._places.get(task)
        self._unmark(task)
        if place and job.name:
            idle = self._view.room(among=place.nodes, held_by=job.name)
            if idle:
                self._view.release(job.name, place.nodes, cores=min(idle, place.cores))

    def forget_unclaimed(self) -> None:
        """Drop the claims that were not made again in the pass that has just ended."""
        for owner in [owner for owner, claimant in self.marks.items() if claimant not in self._claimants]:
            if owner in self._signalled:
                self.marks[owner] = None
            else:
                self._unmark(owner)
        self._claimants.clear()

    def _unmark(self, owner: Owner) -> None:
        self.marks.pop(owner, None)
        self._signalled.discard(owner)
        if not isinstance(owner, str):
            self._places.pop(owner, None)


def _owners(steps: list[Step]) -> list[Owner]:
    return list(chain.from_iterable(owners for _, owners in steps))
