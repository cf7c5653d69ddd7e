"""Which running jobs a waiting one may stop, and which of those it does."""

from operator import itemgetter

from policies.slurm.associations import Associations
from policies.slurm.machine import Machine
from policies.slurm.options import SlurmOptions
from policies.slurm.resources import Allocation, Shape
from policies.slurm.tables import Class, Partition, Qos
from sim.model.job import Job

_TRIES = 3
"""Slurm tries its candidates in this many orders."""


def preemption_ranks(options: SlurmOptions) -> dict[str, int]:
    """Return, for each QOS that can preempt, how many others it can, directly or through those. More go first."""
    ranks = {}
    for name in options.qos_limits if options.preempt == "qos" else ():
        below, unseen = set[str](), [name]
        while unseen:
            more = set(options.qos_limits.get(unseen.pop(), Qos()).preempts) - below
            below |= more
            unseen += more
        ranks[name] = len(below - {name})
    return {name: rank for name, rank in ranks.items() if rank}


class Preemption:
    """Finds the victims. It is the victim's partition or QOS that says what becomes of it."""

    def __init__(self, options: SlurmOptions, associations: Associations, machine: Machine) -> None:
        """Keep the tables."""
        self._options = options
        self._associations = associations
        self._machine = machine
        self._by_qos = options.preempt == "qos"
        self._usual: Class = Qos() if self._by_qos else Partition()
        self._running: dict[str, dict[Allocation, None]] = {}
        """The jobs that can be preempted, by their partition or QOS."""
        self._future = machine.free.copy()

    def _name_of(self, job: Job) -> str:
        return self._associations.qos_of(job) if self._by_qos else job.queue or ""

    def _class_of(self, name: str) -> Class:
        return (self._options.qos_limits if self._by_qos else self._options.partitions).get(name, self._usual)

    def _standing(self, name: str) -> int:
        """A partition's tier, or a QOS's priority."""
        found = self._class_of(name)
        return found.tier if isinstance(found, Partition) else self._options.qos.get(name, 0)

    def fate_of(self, job: Job) -> tuple[str, float]:
        """Return a job's preemption mode and its grace time."""
        found = self._class_of(self._name_of(job))
        return found.preempt_mode or self._options.preempt_mode, found.grace_time

    def add(self, allocation: Allocation) -> None:
        """Note that a job has started."""
        if self.fate_of(allocation.job)[0] != "off":
            self._running.setdefault(self._name_of(allocation.job), {})[allocation] = None

    def remove(self, allocation: Allocation) -> None:
        """Note that a job has ended."""
        self._running.get(self._name_of(allocation.job), {}).pop(allocation, None)

    def _candidates(self, job: Job, allowed: int) -> list[Allocation]:
        """The lowest standing first, then the fewest nodes, then the oldest."""
        name = self._name_of(job)
        own = self._class_of(name)
        ranked = []
        for other, allocations in self._running.items():
            standing = self._standing(other)
            if other != name and (other in own.preempts if isinstance(own, Qos) else standing < self._standing(name)):
                ranked += [
                    ((standing, each.node_count(), each.job.submit, each.job.row), each)
                    for each in allocations
                    if each.mask() & allowed
                ]
        return [allocation for _, allocation in sorted(ranked, key=itemgetter(0))]

    def plan(self, job: Job, shape: Shape, allowed: int) -> tuple[Allocation, list[Allocation]] | None:
        """Return what the job would get on these nodes and the jobs to stop for it, or None if no stops would do."""
        allowed &= shape.usable & self._machine.up
        candidates = self._candidates(job, allowed)
        found = None
        for tries in range(1, min(_TRIES, len(candidates)) + 1):
            found = self._remove_until_it_fits(shape, allowed, candidates)
            if found is None or tries == min(_TRIES, len(candidates)):
                break
            # The one that made room goes first, and then those that have most of the chosen nodes.
            chosen, removed = found[0].mask(), found[1]
            others = sorted(removed[:-1], key=lambda each: -(each.mask() & chosen).bit_count())
            candidates = [removed[-1], *others, *candidates[len(removed) :]]
        if found is None:
            return None
        return found[0], [each for each in found[1] if each.mask() & found[0].mask()]

    def _remove_until_it_fits(
        self, shape: Shape, allowed: int, candidates: list[Allocation]
    ) -> tuple[Allocation, list[Allocation]] | None:
        future, segments = self._future, self._machine.segments_of(allowed)
        future.become_on(self._machine.free, segments)
        for count, candidate in enumerate(candidates, 1):
            future.add_on(candidate, segments)
            allocation = self._machine.selector.select(shape, future, segments)
            if allocation is not None:
                return allocation, candidates[:count]
        return None
