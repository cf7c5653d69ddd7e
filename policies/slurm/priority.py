# cython: infer_types=True
"""The multifactor priority: a weighted sum of factors from 0 to 1."""

from policies.slurm.associations import Associations
from policies.slurm.fair_tree import Branch, FairTree
from policies.slurm.options import SlurmOptions
from policies.slurm.preemption import preemption_ranks
from policies.slurm.tables import Partition
from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.kernel.ticks import ticks
from sim.model.job import Job

_USUAL = Partition()


class Priorities:
    """Keeps the waiting jobs in Slurm's order, and charges the running ones for fair share."""

    def __init__(self, view: View, options: SlurmOptions) -> None:
        """Start with no waiting job and no usage."""
        self._options = options
        self._nodes, self._cores = len(view.cluster.nodes), view.cluster.cores
        self._most_factor = max((each.factor for each in options.partitions.values()), default=1) or 1
        self._most_qos = max(options.qos.values(), default=1) or 1
        self._preemption_ranks = preemption_ranks(options)
        self._reservations = {reservation.name for reservation in view.advance_reservations}
        self.tree = FairTree(options.calc_period, options.half_life, options.charge_at_end)
        self.associations = Associations(view, options, self.tree)
        self._period = ticks(options.calc_period)
        self._calculated = ticks(view.now) // self._period
        """The number of the last calculation, counted from time 0."""
        self._as_of = view.now
        self._is_sorted = False
        self._parts: dict[Job, tuple[tuple[int, bool, int], float, float, Branch | None]] = {}
        """For each waiting job: what goes before priority, the fixed part of that, when it began to age, its user."""
        self._charged: dict[Job, tuple[Branch, float]] = {}
        self._waiting: SortedList[Job] = SortedList()
        self.change_with_time = bool(options.weight_age or options.weight_fairshare)
        if options.weight_fairshare:
            for job, seconds in view.past_usage(options.half_life).items():
                self.tree.remember(self.associations.member_of(job).branch, seconds * self._usage_factor(job))

    def catch_up(self, now: float) -> bool:
        """Do the calculations that have come due, before any later event counts. Returns whether one is due now."""
        if not self.change_with_time:
            return False
        number, since = divmod(ticks(now), self._period)
        if number > self._calculated:
            self._as_of = number * self._period / 1e6
            if self._options.weight_fairshare:
                self.tree.advance(self._as_of, number - self._calculated)
            self._calculated, self._is_sorted = number, False
        return not since

    def next_calculation(self) -> int:
        """Return its time, in ticks."""
        return (self._calculated + 1) * self._period

    def waiting(self) -> SortedList[Job]:
        """Return the waiting jobs in order. They are sorted only when somebody looks."""
        if not self._is_sorted:
            self._is_sorted = True
            self.tree.rank()
            self._waiting.sort_again(self._rank)
        return self._waiting

    def add(self, job: Job, eligible: float) -> None:
        """Add a waiting job whose age counts from `eligible`, and keep what does not change with time."""
        options, partition = self._options, self._options.partitions.get(job.queue or "", _USUAL)
        fixed = job.priority + options.weight_partition * partition.factor / self._most_factor
        if options.weight_size:
            size = ((job.nodes or job.node_count or 1) / self._nodes + job.cores / self._cores) / 2
            fixed += options.weight_size * (1 - size if options.favor_small else size)
        preempts = 0
        if options.weight_qos or self._preemption_ranks:
            qos = self.associations.qos_of(job)
            fixed += options.weight_qos * options.qos.get(qos, 0) / self._most_qos
            preempts = self._preemption_ranks.get(qos, 0)
        has_reservation = bool(self._reservations) and str(job.extra.get("reservation")) in self._reservations
        user = self.associations.member_of(job).branch if options.weight_fairshare else None
        self._parts[job] = ((-preempts, not has_reservation, -partition.tier), fixed, eligible, user)
        self._waiting.add(job, self._rank(job))

    def remove(self, job: Job) -> None:
        """Forget a job that no longer waits."""
        if self._parts.pop(job, None):
            self._waiting.remove(job)

    def charge(self, job: Job, now: float) -> None:
        """Charge a job's user from now on."""
        if self._options.weight_fairshare:
            user, cores = self.associations.member_of(job).branch, job.cores * self._usage_factor(job)
            self._charged[job] = (user, cores)
            self.tree.start(job, user, cores, now)

    def _usage_factor(self, job: Job) -> float:
        qos = self._options.qos_limits.get(self.associations.qos_of(job))
        return qos.usage_factor if qos else 1

    def stop_charging(self, job: Job, now: float) -> None:
        """Stop charging for a job that has ended."""
        if job in self._charged:
            user, cores = self._charged.pop(job)
            self.tree.end(job, user, cores, now)

    def priority(self, job: Job) -> int:
        """Return a waiting job's priority, which is a whole number, as in Slurm."""
        options = self._options
        _, priority, eligible, user = self._parts[job]
        if options.weight_age and options.max_age:
            priority += options.weight_age * min(max(self._as_of - eligible, 0) / options.max_age, 1)
        if user is not None:
            priority += options.weight_fairshare * user.factor
        return int(priority + 1e-9)

    def _rank(self, job: Job) -> tuple[tuple[int, bool, int], int, float, float, int]:
        """Return the job's sort key, in which lower goes first."""
        return self._parts[job][0], -self.priority(job), job.queued_at, job.submit, job.row
