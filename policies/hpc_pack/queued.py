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
    """Makes the scheduling passes of queued mode."""

    def __init__(self, view: View, options: HpcPackOptions, allocation: Allocation, preemption: Preemption) -> None:
        """Keep the options, and the allocation and preemption that the passes work on."""
        self._view = view
        self._options = options
        self._allocation = allocation
        self._preemption = preemption
        self._look_ahead = options.backfill_look_ahead if options.backfill_look_ahead > 0 else None
        self.priorities: set[float] = set()
        """All priorities that have been met. While there is only one, nobody is preempted."""

    def run(self) -> list[HpcJob]:
        """Make one pass, and return the queued jobs that it found short of resources."""
        view, allocation, preemption = self._view, self._allocation, self._preemption
        while allocation.unsettled:
            job = allocation.unsettled.popitem()[0]
            preemption.settle(job, job.maximum)
        short = self._go_through_the_queue()
        # A job that preempts starts sooner than the limits say, so a backfilled one could delay it.
        free = view.free_cores if short and self._options.backfill_look_ahead else 0
        if free and not preemption.is_pending() and view.queue.fewest_cores <= free:
            head_starts = self._bound_on_start(short[0])
            if head_starts < inf:
                self._backfill(short[0], head_starts, free)
        if preemption.marks or self._preempts:
            preemption.forget_unclaimed()
        return short

    @property
    def _preempts(self) -> bool:
        return len(self.priorities) > 1 and self._options.preemption != "none"

    def _go_through_the_queue(self) -> list[HpcJob]:
        """Start and grow jobs in order, and return those that are short. Each keeps later ones off its nodes."""
        view, allocation, blocked = self._view, self._allocation, NO_NODES
        short: list[HpcJob] = []
        for job in allocation.wanting:
            if job in allocation.started:
                blocked = self._grow(job, blocked)
            elif short:
                if not allocation.start(job, job.maximum, blocked) and not self._nodes_of(job) & blocked:
                    short.append(job)
            elif allocation.start(job, job.maximum, blocked) or self._start_by_preemption(job, blocked):
                if self._options.grow_by_preemption:
                    blocked = self._grow(job, blocked)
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

    def _grow(self, job: HpcJob, blocked: Nodes) -> Nodes:
        """Give a running job more units, and return `blocked`, with its nodes if it waits for preempted units."""
        allocation, preemption = self._allocation, self._preemption
        if not job.grows or job.name in preemption.marks or not preemption.marks.keys().isdisjoint(job.running.keys()):
            return blocked
        allocation.fill(job, job.maximum, blocked)
        if not (job.waiting.front and self._options.grow_by_preemption and self._preempts):
            return blocked
        pool = self._nodes_of(job) - blocked
        preemption.grow(job, job.maximum, pool, self._victims(job, pool), blocked)
        if job.waiting.front and preemption.is_pending(job):
            return blocked | self._nodes_of(job)
        return blocked

    def _start_by_preemption(self, job: HpcJob, blocked: Nodes) -> bool:
        """Claim the job's minimum from jobs of lower priority, and return whether it could start at once."""
        if not self._preempts:
            return False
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
        if can_tell and not view.queue.first_within(free, seconds):
            return
        for job in list(islice(allocation.wanting.after(head), self._look_ahead)):
            if job.waiting.front[0].cores > free or job in allocation.started:
                continue
            limit = allocation.limit(job)
            if limit is None or limit > seconds or snap(view.now + limit) > head_starts:
                continue
            allocation.start(job, 0)
            free = view.free_cores
            if not free or (can_tell and not view.queue.first_within(free, seconds)):
                return

    def _bound_on_start(self, head: HpcJob) -> float:
        """Return the time by which the running jobs' limits free enough for the head, or infinity if they never do."""
        view, allocation = self._view, self._allocation
        pools, units = allocation.pools(head, head.next_task), head.to_start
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
        is_plain = not (task.memory or task.gpus or task.node_count) and pools == [allocation.all_nodes]
        return is_plain and allocation.all_in_cores and allocation.all_in_service
