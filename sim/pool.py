"""Who has which cores, as far as the scheduler knows."""

from dataclasses import dataclass

from sim import ranges
from sim.job import Job
from sim.layout import Layout
from sim.nodes import NO_NODES, Nodes
from sim.placement import Demand, Placement, Usage, place, split_by_preference
from sim.ranges import Bounds

Owner = Job | str
"""A hold belongs to a job, or to a workflow given by its name."""


@dataclass(slots=True, eq=False)
class Hold:
    cores: Bounds
    """The held cores on which nothing runs."""
    count: int
    grants: list[tuple[float, Bounds]]
    """When each part was taken, since leases on those nodes count from then."""
    lost_nodes: Nodes = NO_NODES
    """Those that have died since, where the job has leases on them."""


class Pool:
    """Every core is free, held, parked (out of service and unallocated) or in an attempt."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.free: Bounds = layout.all_cores[:]
        self.free_count = layout.cluster.cores
        self.used: Usage = {}
        self.holds: dict[Owner, Hold] = {}
        self.held_count = 0
        self.withdrawn: Bounds = []
        """Cores out of service. Those that an attempt still has are parked when it ends."""
        self.parked: Bounds = []
        self.parked_count = 0

    def find(self, job: Job, demand: Demand, among: list[Bounds] | None = None) -> Placement | None:
        """Where the job would go: inside its workflow's hold, else in its own hold and the free cores."""
        offered = [self.free]
        if job.workflow in self.holds:
            offered = [self.holds[job.workflow].cores]
        elif own := self.holds.get(job):
            offered = split_by_preference(self.layout, demand, ranges.union(self.free, own.cores), own.cores)
        if among is not None:
            offered = [ranges.intersection(cores, part) for cores in offered for part in among]
        return place(self.layout, demand, offered, self.used)

    def beyond_hold(self, job: Job, cores: Bounds) -> Bounds | None:
        """Those of these cores that the job does not hold yet, or None if it cannot have them all."""
        source = self.holds[job.workflow].cores if job.workflow and job.workflow in self.holds else self.free
        if ranges.covers(source, cores):
            return cores
        if job in self.holds and ranges.covers(source, rest := ranges.difference(cores, self.holds[job].cores)):
            return rest
        return None

    def allocate(self, job: Job, cores: Bounds, count: int, with_hold: bool) -> None:
        """Take cores for an attempt. The job's own hold ends: as part of the attempt, or by release."""
        if job in self.holds:
            if with_hold:
                self.held_count -= self.holds.pop(job).count
            else:
                self.release(job)
        if job.workflow and job.workflow in self.holds:
            self._resize(self.holds[job.workflow], cores, -count)
        else:
            ranges.toggle(self.free, cores)
            self.free_count -= count

    def give_back(self, cores: Bounds, count: int, workflow: str | None = None) -> None:
        """Return an attempt's cores, to its workflow's hold if there is one."""
        if self.withdrawn and (gone := ranges.intersection(cores, self.withdrawn)):
            self._park(gone)
            cores, count = ranges.difference(cores, gone), count - ranges.size(gone)
        if workflow is not None and workflow in self.holds:
            self._resize(self.holds[workflow], cores, count)
        else:
            ranges.toggle(self.free, cores)
            self.free_count += count

    def hold(self, owner: Owner, cores: Bounds, now: float) -> None:
        if cores == self.free:
            count, self.free = self.free_count, []
        else:
            count = ranges.size(cores)
            ranges.toggle(self.free, cores)
        self.free_count -= count
        if hold := self.holds.get(owner):
            self._resize(hold, cores, count)
            hold.grants.append((now, cores))
        else:
            self.holds[owner] = Hold(cores[:], count, [(now, cores)])
            self.held_count += count

    def release(self, owner: Owner, cores: Bounds | None = None) -> None:
        """Shrink a hold by the given cores, or end it."""
        hold = self.holds[owner]
        if cores is None:
            cores = self.holds.pop(owner).cores[:]
        count = ranges.size(cores)
        self._resize(hold, cores, -count)
        self.give_back(cores, count)

    def withdraw(self, cores: Bounds) -> list[Owner]:
        """Take cores out of service. Returns the owners whose holds lose some."""
        ranges.toggle(self.withdrawn, cores)
        idle = ranges.intersection(self.free, cores)
        ranges.toggle(self.free, idle)
        self.free_count -= ranges.size(idle)
        self._park(idle)
        losses = {owner: ranges.intersection(hold.cores, cores) for owner, hold in self.holds.items()}
        for owner, lost in losses.items():
            self.release(owner, lost)
        return [owner for owner, lost in losses.items() if lost]

    def restore(self, cores: Bounds) -> None:
        ranges.toggle(self.withdrawn, cores)
        idle = ranges.intersection(self.parked, cores)
        ranges.toggle(self.parked, idle)
        self.parked_count -= ranges.size(idle)
        self.give_back(idle, ranges.size(idle))

    def _resize(self, hold: Hold, cores: Bounds, change: int) -> None:
        ranges.toggle(hold.cores, cores)
        hold.count += change
        self.held_count += change

    def _park(self, cores: Bounds) -> None:
        ranges.toggle(self.parked, cores)
        self.parked_count += ranges.size(cores)
