"""Queued mode: jobs start in order, each with as much as it can use."""

from bisect import bisect_left
from functools import reduce
from itertools import islice
from math import inf
from operator import itemgetter, or_
from typing import cast

from policies.hpc_pack.allocation import Allocation
from policies.hpc_pack.jobs import HpcJob
from policies.hpc_pack.options import HpcPackOptions
from policies.hpc_pack.preemption import Preemption, Step
from sim.api.view import View
from sim.cluster.nodes import NO_NODES, Nodes
from sim.kernel.ticks import TICK, snap
from sim.model.job import Owner


class Queued:
    """Makes the scheduling passes of queued mode."""

    def __init__(self, view: View, options: HpcPackOptions, allocation: Allocation, preemption: Preemption) -> None:
        """Keep the options, and the allocation and preemption that the passes work on."""
        self._view = view
        self._options = options
        self._allocation = allocation
        self._preemption = preemption
        self._look_ahead = options.backfill_look_ahead if options.backfill_look_ahead > 0 else None
        self._backfills = bool(options.backfill_look_ahead)
        self._may_preempt = options.preemption != "none"
        self.priorities: set[float] = set()
        """All priorities that have been met. While there is only one, nobody is preempted."""

    def run(self) -> list[HpcJob]:
        """Make one pass, and return the queued jobs that it found short of resources."""
        view, allocation, preemption = self._view, self._allocation, self._preemption
        while allocation.unsettled:
            job = allocation.unsettled.popitem()[0]
            preemption.settle(job, job.maximum)
        preempts = len(self.priorities) > 1 and self._may_preempt
        short = self._go_through_the_queue(preempts) if allocation.wanting.front else []
        # A job that preempts starts sooner than the limits say, so a backfilled one could delay it.
        free = view.free_cores if short and self._backfills else 0
        if free and not (preemption.marks and preemption.is_pending()) and view.queue.fewest_cores <= free:
            head_starts = self._bound_on_start(short[0])
            if head_starts < inf:
                self._backfill(short[0], head_starts, free)
        if preemption.marks or preempts:
            preemption.forget_unclaimed()
        return short

    def _go_through_the_queue(self, preempts: bool) -> list[HpcJob]:
        """Start and grow jobs in order, and return those that are short. Each keeps later ones off its nodes."""
        view, allocation, blocked = self._view, self._allocation, NO_NODES
        short: list[HpcJob] = []
        for job in allocation.wanting:
            if job in allocation.started:
                blocked = self._grow(job, blocked, preempts)
            elif short:
                if not allocation.start(job, job.maximum, blocked) and not self._nodes_of(job) & blocked:
                    short.append(job)
            elif allocation.start(job, job.maximum, blocked) or (preempts and self._start_by_preemption(job, blocked)):
                if self._options.grow_by_preemption:
                    blocked = self._grow(job, blocked, preempts)
            elif allocation.runs_anywhere(job, job.next_task):
                return [job]
            else:
                short.append(job)
                blocked |= self._nodes_of(job)
            if short and (blocked == allocation.all_nodes or not view.room(among=allocation.all_nodes - blocked)):
                break
        return short

    def _nodes_of(self, job: HpcJob) -> Nodes:
        """Return all the nodes that the job could run on."""
        return reduce(or_, self._allocation.pools(job, job.next_task))

    def _grow(self, job: HpcJob, blocked: Nodes, preempts: bool) -> Nodes:
        """Give a running job more units, and return `blocked`, with its nodes if it waits for preempted units."""
        allocation, preemption = self._allocation, self._preemption
        if not job.grows or job.name in preemption.marks or not preemption.marks.keys().isdisjoint(job.running.keys()):
            return blocked
        allocation.fill(job, job.maximum, blocked)
        if not (job.waiting_units and self._options.grow_by_preemption and preempts):
            return blocked
        pool = self._nodes_of(job) - blocked
        preemption.grow(job, job.maximum, pool, self._victims(job, pool), blocked)
        if job.waiting_units and preemption.is_pending(job):
            return blocked | self._nodes_of(job)
        return blocked

    def _start_by_preemption(self, job: HpcJob, blocked: Nodes) -> bool:
        """Claim the job's minimum from jobs of lower priority, and return whether it could start at once."""
        for pool in self._allocation.pools(job, job.next_task):
            among = pool - blocked
            if self._preemption.claim(job, job.to_start, among, self._victims(job, among)):
                return self._allocation.start(job, job.maximum, blocked)
        return False

    def _victims(self, job: HpcJob, pool: Nodes) -> list[Step]:
        """Return the steps that the job may take: the lowest priority first, and then the job that started last."""
        lower = [
            each for each in reversed(self._allocation.started) if each.priority < job.priority and each.can_preempt
        ]
        only_whole = self._options.preemption == "immediate" and not self._options.preempt_tasks
        return [
            step
            for victim in sorted(lower, key=lambda each: each.priority)
            for step in self._preemption.steps(victim, pool, victim.minimum, True, only_whole or not victim.shrinks)
        ]

    def _backfill(self, head: HpcJob, head_starts: float, free: int) -> None:
        """Start the queued jobs behind the head whose limits end by `head_starts`, each with its minimum."""
        view, allocation = self._view, self._allocation
        # Where estimates are limits, the queue's index can tell that no job is left to find.
        can_tell = self._options.estimator == "limit" and not allocation.has_workflows
        seconds = head_starts - view.now + TICK
        found = view.queue.first_within(free, seconds) if can_tell else None
        if can_tell and not found:
            return
        wanting, look_ahead = allocation.wanting, self._look_ahead or len(allocation.wanting.keys)
        # Where both queues have one order, the index also finds each job to start, unless one is refused.
        while found and allocation.in_engine_order and head is wanting.front[0]:
            job = allocation.jobs[found]
            if look_ahead < len(wanting.keys) - 1 and job.key > cast(HpcJob, wanting[look_ahead]).key:
                return
            if job is head or not self._start_if_ending_by(job, head_starts):
                break
            free, look_ahead = view.free_cores, look_ahead - 1
            found = view.queue.first_within(free, seconds) if free else None
            if not found:
                return
        for job in islice(wanting.after(head), look_ahead):
            if job.next_task.cores > free or job in allocation.started:
                continue
            if self._start_if_ending_by(job, head_starts):
                free = view.free_cores
                if not free or (can_tell and not view.queue.first_within(free, seconds)):
                    return

    def _start_if_ending_by(self, job: HpcJob, time: float) -> bool:
        """Start the job with its minimum if its limit ends by that time, and return whether it started."""
        limit, now = self._allocation.limit(job), self._view.now
        if limit is not None and self._view.manages_power:
            limit += self._view.boot_time(job.next_task)
        if limit is None or limit > time - now + TICK or snap(now + limit) > time:
            return False
        return self._allocation.start(job, 0)

    def _bound_on_start(self, head: HpcJob) -> float:
        """Return the time by which the running jobs' limits free enough for the head, or infinity if they never do."""
        view, allocation = self._view, self._allocation
        pools = allocation.pools(head, head.next_task)
        units = head.to_start if head.name else head.minimum
        by_count = self._only_counts_matter(head, pools)
        missing = units - view.free_cores
        if by_count and missing > 0 and not allocation.has_workflows:
            room = allocation.deadlines.when(missing)
            return room[0] if room else inf
        ends = [(job.deadline, job) for job in allocation.started if job.deadline is not None]
        ends.sort(key=itemgetter(0))
        if not by_count:
            return self._bound_by_placement(head, units, pools, ends)
        for deadline, job in ends:
            missing -= job.units
            if job.name:
                missing -= view.room(held_by=job.name)
            if missing <= 0:
                return deadline
        return inf

    def _bound_by_placement(
        self, head: HpcJob, units: int, pools: list[Nodes], ends: list[tuple[float, HpcJob]]
    ) -> float:
        """Return the first of the sorted `ends` after which the head has room in a pool, or infinity."""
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
        """Return whether the head can start as soon as enough cores are free, wherever they are."""
        task, allocation = head.next_task, self._allocation
        is_plain = not (task.memory or task.gpus) and pools == [allocation.all_nodes]
        return is_plain and allocation.all_in_cores and allocation.all_in_service
