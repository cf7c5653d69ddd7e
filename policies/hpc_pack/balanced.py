"""Balanced mode: every job gets its minimum, and the rest is shared by priority band."""

from heapq import merge
from operator import itemgetter

from policies.hpc_pack.allocation import Allocation
from policies.hpc_pack.jobs import HpcJob
from policies.hpc_pack.options import HpcPackOptions
from policies.hpc_pack.preemption import Preemption, Step
from sim.api.view import View
from sim.cluster.nodes import NO_NODES, Nodes
from sim.kernel.ticks import ticks

_BIAS = {"no": 1, "medium": 2, "high": 10}


class Balanced:
    """Makes the scheduling passes of balanced mode."""

    def __init__(self, view: View, options: HpcPackOptions, allocation: Allocation, preemption: Preemption) -> None:
        """Keep the options, and the allocation and preemption that the passes work on."""
        self._view = view
        self._options = options
        self._allocation = allocation
        self._preemption = preemption
        self.is_due = False
        """Whether something has happened that does not wait for the timer."""

    def run(self) -> list[HpcJob]:
        """Make one pass, and return the queued jobs that it found short of resources."""
        view, allocation, preemption = self._view, self._allocation, self._preemption
        interval, now = ticks(self._options.rebalancing_interval), ticks(view.now)
        rebalances = self.is_due or not now % interval or any(map(_has_ended, allocation.unsettled))
        self._settle(rebalances)
        before = len(allocation.started)
        short, blocked = self._admit()
        rebalances = rebalances or len(allocation.started) > before
        if rebalances:
            self._rebalance(blocked)
            preemption.forget_unclaimed()
        self.is_due = False
        # A timed rebalancing can change something only if something has happened since the last.
        is_stale = not rebalances and any(job in allocation.started for job in allocation.wanting)
        view.wake_at((now // interval + 1) * interval / 1e6 if is_stale else None)
        return short

    def _settle(self, rebalances: bool) -> None:
        """Settle the running workflows that may have idle units, or all of them before a rebalancing."""
        allocation = self._allocation
        jobs = list(allocation.started if rebalances else allocation.unsettled)
        for job in jobs:
            if job.name:
                # Before a rebalancing, a task that took an extra unit might have to be stopped at once.
                most = job.minimum if rebalances and _is_elastic(job) else job.maximum
                self._preemption.settle(job, most)
        allocation.unsettled.clear()

    def _admit(self) -> tuple[list[HpcJob], Nodes]:
        """Start each queued job with its minimum, by preemption if need be.

        Return the jobs that are still short, and the nodes kept for those that wait for preempted tasks.
        """
        allocation, short, blocked = self._allocation, [], NO_NODES
        floors = self._floors()
        for job in allocation.wanting:
            if job in allocation.started or allocation.start(job, 0, blocked):
                continue
            if floors or self._preemption.marks:
                for pool in allocation.pools(job, job.next_task):
                    among = pool - blocked
                    if self._preemption.claim(job, job.to_start, among, self._victims(among, floors)):
                        if not allocation.start(job, 0, blocked):
                            blocked |= pool
                        floors = self._floors()
                        break
            if job not in allocation.started:
                short.append(job)
                if not (self._view.free_cores or floors or self._preemption.marks):
                    break
        return short, blocked

    def _floors(self) -> dict[HpcJob, int]:
        """Return the minimum of each running job that has more than that."""
        return {job: job.minimum for job in self._allocation.started if job.units > job.minimum}

    def _rebalance(self, blocked: Nodes) -> None:
        """Bring the running jobs that have waiting tasks up to their targets, and hand out what is left over."""
        allocation, preemption = self._allocation, self._preemption
        growing = [job for job in allocation.started if job.waiting_units]
        if not growing:
            return
        growing.sort(key=lambda job: job.key)
        targets = self._targets()
        for job in growing:
            allocation.fill(job, targets[job], blocked)
        self._preempt_for(growing, targets, blocked)
        for job in growing:
            if job.waiting_units and preemption.is_pending(job):
                blocked |= allocation.pools(job, job.next_task)[0]
        # Shares leave units over where tasks are large, or jobs are confined to some nodes.
        for job in growing:
            if job.grows and preemption.marks.keys().isdisjoint(job.running):
                allocation.fill(job, job.maximum, blocked)

    def _preempt_for(self, growing: list[HpcJob], targets: dict[HpcJob, int], blocked: Nodes) -> None:
        """Take units from the jobs above their targets, for the growing jobs that are below theirs."""
        for job in growing:
            if job.waiting_units and job.units < targets[job]:
                pool = self._allocation.pools(job, job.next_task)[0] - blocked
                self._preemption.grow(job, targets[job], pool, self._victims(pool, targets), blocked)

    def _victims(self, pool: Nodes, floors: dict[HpcJob, int]) -> list[Step]:
        """Return the steps down to the `floors`, in which the job with the most extra units for its weight is next."""
        if self._options.preemption == "none":
            return []
        ranked = []
        for job, floor in floors.items():
            if job.units > floor and job.can_preempt and job.shrinks:
                steps = enumerate(self._preemption.steps(job, pool, floor, may_evict=False))
                ranked.append([((job.minimum + at - job.units) / self._weight(job), step) for at, step in steps])
        return [step for _, step in merge(*reversed(ranked), key=itemgetter(0))]

    def _weight(self, job: HpcJob) -> int:
        """Return the weight of the job's priority band."""
        band = min(max(int(job.priority // 1000), 0), 4)
        weight: int = _BIAS[self._options.priority_bias] ** band
        return weight

    def _targets(self) -> dict[HpcJob, int]:
        """Return the units that each running job should have. They are shared out as cores, since units may differ."""
        allocation, up = self._allocation, self._view.up_nodes
        jobs = sorted(allocation.started, key=lambda job: job.key)
        sizes = {job: max(job.sample.cores // job.need(job.sample), 1) for job in jobs}
        floors, spare = {}, {}
        for job in jobs:
            most = min(job.maximum if job.grows else job.minimum, job.units + job.waiting_units)
            if job.waiting_units:
                most = min(most, allocation.total(job.unit, allocation.pools(job, job.next_task)[0] & up))
            untouchable = 0 if job.can_preempt and job.shrinks else job.units
            floors[job] = int(max(min(job.minimum, most), untouchable))
            spare[job] = int(max(most - floors[job], 0)) * sizes[job]
        extra = self._view.count_cores(up) - sum(floors[job] * sizes[job] for job in jobs)
        shares = share_out(max(extra, 0), [self._weight(job) for job in jobs], list(spare.values()))
        return {job: floors[job] + cores // sizes[job] for job, cores in zip(jobs, shares, strict=True)}


def share_out(total: int, weights: list[int], caps: list[int]) -> list[int]:
    """Share `total` by weight, with largest remainders and ties in order. What a cap leaves over is shared again."""
    shares, uncapped, weight = list(caps), set(range(len(caps))), sum(weights)
    for at in sorted(uncapped, key=lambda at: caps[at] / weights[at]):
        if caps[at] * weight > total * weights[at]:
            break
        uncapped.remove(at)
        total, weight = total - caps[at], weight - weights[at]
    for at in uncapped:
        shares[at] = total * weights[at] // weight
    by_remainder = sorted(uncapped, key=lambda at: (-(total * weights[at] % weight), at))
    for at in by_remainder[: total - sum(shares[at] for at in uncapped)]:
        shares[at] += 1
    return shares


def _is_elastic(job: HpcJob) -> bool:
    return job.grows and job.shrinks


def _has_ended(job: HpcJob) -> bool:
    return not job.running and not job.waiting_units
