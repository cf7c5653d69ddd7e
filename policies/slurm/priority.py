"""The multifactor priority: a weighted sum of factors from 0 to 1."""

from bisect import bisect_left
from math import log

from policies.slurm.options import Partition, SlurmOptions
from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.model.job import Job

_USUAL = Partition()


class Priorities:
    """Keeps the waiting jobs in order of priority, and each user's usage for fair share."""

    def __init__(self, view: View, options: SlurmOptions) -> None:
        """Start with no waiting job and no usage."""
        self._options = options
        self._nodes, self._cores = len(view.cluster.nodes), view.cluster.cores
        self._most_factor = max((each.factor for each in options.partitions.values()), default=1) or 1
        self._most_qos = max(options.qos.values(), default=1) or 1
        self._accounts: dict[str | None, tuple[float, int, float]] = dict.fromkeys(options.shares, (0.0, 0, view.now))
        """Each user's decayed core-seconds and running cores, as of a time."""
        self._fair_share: dict[str | None, float] = {}
        self._as_of = view.now
        self._fixed: dict[Job, tuple[int, float, float]] = {}
        self.waiting: SortedList[Job] = SortedList()
        self.change_with_time = bool(options.weight_age or options.weight_fairshare)

    def count_cores(self, user: str | None, now: float, cores: int) -> None:
        """Add `cores`, which is negative at a job's end, to those that the user is charged for from now on."""
        if self._options.weight_fairshare:
            self._accounts[user] = (self._usage(user, now), self._accounts.get(user, (0, 0))[1] + cores, now)

    def _usage(self, user: str | None, now: float) -> float:
        """Return the user's decayed core-seconds as of `now`."""
        usage, cores, since = self._accounts.get(user, (0.0, 0, now))
        half_life = self._options.half_life
        if not half_life:
            return usage + cores * (now - since)
        kept: float = 0.5 ** ((now - since) / half_life)
        return usage * kept + cores * (1 - kept) * half_life / log(2)

    def recalculate(self, now: float) -> None:
        """Work out all priorities as of `now`, and sort the waiting jobs again.

        Fair share is Fair Tree with one level: users are ranked by usage over shares, and equals share the higher rank.
        """
        self._as_of = now
        if self._options.weight_fairshare:
            shares = self._options.shares
            served = {user: round(self._usage(user, now) / shares.get(user or "", 1), 6) for user in self._accounts}
            ranked = sorted(served.values())
            self._fair_share = {user: 1 - bisect_left(ranked, each) / len(ranked) for user, each in served.items()}
        self.waiting.sort_again(self._rank)

    def add(self, job: Job, now: float) -> None:
        """Add a waiting job, and keep the part of its priority that does not change with time."""
        options, partition = self._options, self._options.partitions.get(job.queue or "", _USUAL)
        size = ((job.nodes or job.node_count or 1) / self._nodes + job.cores / self._cores) / 2
        fixed = options.weight_size * (1 - size if options.favor_small else size) + job.priority
        fixed += options.weight_partition * partition.factor / self._most_factor
        fixed += options.weight_qos * options.qos.get(str(job.extra.get("qos")), 0) / self._most_qos
        self._fixed[job] = (partition.tier, fixed, max(job.queued_at, job.extra.get("not_before", 0)))
        self._accounts.setdefault(job.user, (0.0, 0, now))
        self.waiting.add(job, self._rank(job))

    def remove(self, job: Job) -> None:
        """Forget a job that no longer waits."""
        del self._fixed[job]
        self.waiting.remove(job)

    def _rank(self, job: Job) -> tuple[int, int, float, float, int]:
        """Return the job's sort key, in which lower goes first. Priorities are whole numbers, as in Slurm."""
        options = self._options
        tier, priority, eligible = self._fixed[job]
        if options.weight_age and options.max_age:
            priority += options.weight_age * min(max(self._as_of - eligible, 0) / options.max_age, 1)
        priority += options.weight_fairshare * self._fair_share.get(job.user, 1)
        return -tier, -int(priority + 1e-9), job.queued_at, job.submit, job.row
