"""Queued mode: jobs start in order, each with as much as it can use."""

from bisect import bisect_left
from functools import reduce
from itertools import islice
from math import inf
from operator import itemgetter, or_

from policies.hpc_pack.allocation import Allocation
from policies.hpc_pack.jobs import HpcJob
from policies.hpc_pack.options import HpcPackOptions
from policies.hpc_pack.preemption import Preemption, Step
from sim.api.view import View
from sim.cluster.nodes import NO_NODES, Nodes
from sim.kernel.ticks import TICK, snap
from sim.model.job import Owner


class Queued:
    def __init__(self, view: View, options: HpcPackOptions, allocation: Allocation, preemption: Preemption) -> None:
        self._view = view
        self._options = options
        self._allocation = allocation
        self._preemption = preemption
        self.priorities: set[float] = set()
        """All that have been met; with only one, nobody is preempted."""

    def run(self) -> list[HpcJob]:
        """One pass. Returns the queued jobs that it found short of resources."""
        allocation, preemption = self._allocation, self._preemption
        while allocation.unsettled:
            job = allocation.unsettled.popitem()[0]
            preemption.settle(job, job.maximum)
        short = self._go_through_the_queue()
        # A job that preempts starts sooner than the limits say, so a backfilled one could delay it.
        if short and self._view.free_cores and self._options.backfill_look_ahead and not preemption.is_pending():
            self._backfill(short[0])
        if preemption.marks or self._preempts:
            preemption.forget_unclaimed()
        return short

    @property
    def _preempts(self) -> bool:
        return len(self.priorities) > 1 and self._options.preemption != "none"

    def _go_through_the_queue(self) -> list[HpcJob]:
        view, allocation, blocked = self._view, self._allocation, NO_NODES
        short: list[HpcJob] = []
        for job in allocation.wanting:
            if job in allocation.started:
                if self._grow(job, blocked):
                    blocked |= self._nodes_of(job)
            elif short:
                if not allocation.start(job, job.maximum, blocked) and not self._nodes_of(job) & blocked:
                    short.append(job)
            elif allocation.start(job, job.maximum, blocked) or self._start_by_preemption(job, blocked):
                if self._options.grow_by_preemption and self._grow(job, blocked):
                    blocked |= self._nodes_of(job)
            elif allocation.runs_anywhere(job, job.next_task):
                return [job]
            else:
                short.append(job)
                blocked = blocked | self._nodes_of(job) if blocked else self._nodes_of(job)
            if short and (blocked == allocation.all_nodes or not view.room(among=allocation.all_nodes - blocked)):
                break
        return short

    def _nodes_of(self, job: HpcJob) -> Nodes:
        return reduce(or_, self._allocation.pools(job, job.next_task))

    def _grow(self, job: HpcJob, blocked: Nodes) -> bool:
        """Returns whether it waits for units that it has preempted."""
        allocation, preemption = self._allocation, self._preemption
        if not job.grows or job.name in preemption.marks or not preemption.marks.keys().isdisjoint(job.running.keys()):
            return False
        allocation.fill(job, job.maximum, blocked)
        if not (job.waiting.front and self._options.grow_by_preemption and self._preempts):
            return False
        steps = self._victims(job, pool := self._nodes_of(job) - blocked)
        units = job.usable(min(job.maximum - job.units, preemption.within_reach(job, pool, steps)))
        if units and preemption.claim(job, units, pool, steps):
            allocation.fill(job, job.maximum, blocked)
        return bool(job.waiting.front) and preemption.is_pending(job)

    def _start_by_preemption(self, job: HpcJob, blocked: Nodes) -> bool:
        for pool in self._allocation.pools(job, job.next_task) if self._preempts else ():
            if self._preemption.claim(job, job.to_start, pool - blocked, self._victims(job, pool - blocked)):
                return self._allocation.start(job, job.maximum, blocked)
        return False

    def _victims(self, job: HpcJob, pool: Nodes) -> list[Step]:
        """The lowest priority first, then the job that started last."""
        lower = [
            each for each in reversed(self._allocation.started) if each.priority < job.priority and each.can_preempt
        ]
        only_whole = self._options.preemption == "immediate" and not self._options.preempt_tasks
        return [
            step
            for victim in sorted(lower, key=lambda each: each.priority)
            for step in self._preemption.steps(victim, pool, victim.minimum, True, only_whole or not victim.shrinks)
        ]

    def _backfill(self, head: HpcJob) -> None:
        view, allocation, look_ahead = self._view, self._allocation, self._options.backfill_look_ahead
        if view.queue.fewest_cores > (free := view.free_cores) or (head_starts := self._bound_on_start(head)) == inf:
            return
        # Where estimates are limits, the queue's index can tell that no job is left to find.
        can_tell = self._options.estimator == "limit" and not allocation.has_workflows
        seconds = head_starts - view.now + TICK
        if can_tell and not view.queue.first_within(free, seconds):
            return
        for job in list(islice(allocation.wanting.after(head), look_ahead if look_ahead > 0 else None)):
            if job.waiting.front[0].cores > free or job in allocation.started:
                continue
            if (limit := allocation.limit(job)) is None or limit > seconds or snap(view.now + limit) > head_starts:
                continue
            allocation.start(job, 0)
            if not (free := view.free_cores) or (can_tell and not view.queue.first_within(free, seconds)):
                return

    def _bound_on_start(self, head: HpcJob) -> float:
        """By the running jobs' limits; infinite if those do not free enough."""
        pools, units = self._allocation.pools(head, head.next_task), head.to_start
        by_count, missing = self._only_counts_matter(head, pools), units - self._view.free_cores
        if by_count and missing > 0 and not self._allocation.has_workflows:
            return (self._allocation.deadlines.when(missing) or (inf, 0))[0]
        ends = sorted(
            ((job.deadline, job) for job in self._allocation.started if job.deadline is not None), key=itemgetter(0)
        )
        if by_count:
            for deadline, job in ends:
                if (missing := missing - job.units - (self._view.room(held_by=job.name) if job.name else 0)) <= 0:
                    return deadline
            return inf
        owners: list[Owner] = []
        counts = []
        for _, job in ends:
            owners += job.running
            if job.name:
                owners.append(job.name)
            counts.append(len(owners))

        def frees_enough(count: int) -> bool:
            return any(self._allocation.has_room(head, units, pool, owners[:count]) for pool in pools)

        at = bisect_left(counts, True, key=frees_enough)
        return ends[at][0] if at < len(ends) else inf

    def _only_counts_matter(self, head: HpcJob, pools: list[Nodes]) -> bool:
        task, allocation = head.next_task, self._allocation
        is_plain = not (task.memory or task.gpus) and pools == [allocation.all_nodes]
        return is_plain and allocation.all_in_cores and allocation.all_in_service
