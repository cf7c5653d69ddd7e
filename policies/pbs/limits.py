"""The limits of the server and of each queue, and what running jobs count against them."""

from collections import Counter
from typing import Annotated, Literal

from policies.pbs import codes
from sim.base.options import AnyCase, CountLimit, Options, Size
from sim.model.job import Job
from sim.model.reasons import Reason


class Resources(Options):
    """Amounts of memory, cores and nodes, under PBS's names. None sets no limit."""

    mem: Size | None = None
    ncpus: CountLimit = None
    nodect: CountLimit = None


class Limits(Options):
    """The limits that both the server and a queue can have."""

    max_running: CountLimit = None
    max_user_run: CountLimit = None
    max_group_run: CountLimit = None
    resources_available: Resources = Resources()
    resources_max: Resources = Resources()

    def limits_counts(self) -> bool:
        """Return whether any number of running jobs is limited."""
        return (self.max_running, self.max_user_run, self.max_group_run) != (None, None, None)

    def limits_anything(self) -> bool:
        """Return whether any number of running jobs or any resource is limited."""
        amounts = (*self.resources_available, *self.resources_max)
        return self.limits_counts() or any(amount is not None for _, amount in amounts)


class QueueOptions(Limits):
    """The limits and other attributes of one queue."""

    priority: int = 0
    started: bool = True
    type: Annotated[Literal["execution", "route"], AnyCase] = "execution"


_SHORTAGES = (codes.NO_MEMORY, codes.NO_CPUS, codes.NO_NODECT)


def _request(job: Job) -> tuple[int, int, int]:
    return job.memory or 0, job.cores, job.nodes or job.node_count or 0


class Account:
    """Counts usage against one set of limits. The options are copied out, as a cycle reads them for every job."""

    def __init__(self, limits: Limits, refusals: tuple[Reason, Reason, Reason]) -> None:
        """Start with no usage. `refusals` are the codes for the limits on all jobs, on a user's and on a group's."""
        self._counts = (limits.max_running, limits.max_user_run, limits.max_group_run)
        self._refusals = refusals
        self._available = tuple(amount for _, amount in limits.resources_available)
        self._per_job = tuple(amount for _, amount in limits.resources_max)
        self.limits_people = self._counts[1:] != (None, None)
        self._running: Counter[tuple[int, str | None]] = Counter()
        self._assigned = [0, 0, 0]

    def charge(self, job: Job, sign: int) -> None:
        """Count the job as running if `sign` is 1, or take it off again if `sign` is -1."""
        for key in enumerate((None, job.user, job.group)):
            self._running[key] += sign
        for resource, amount in enumerate(_request(job)):
            self._assigned[resource] += sign * amount

    def count_refusal(self, job: Job) -> Reason | None:
        """Return the code of the first limit on running jobs that has been reached for the job, if any."""
        for which, who in enumerate((None, job.user, job.group)):
            limit = self._counts[which]
            if limit is not None and self._running[which, who] >= limit:
                return self._refusals[which]
        return None

    def resource_refusal(self, job: Job, default_room: tuple[int | None, ...] = (None,) * 3) -> Reason | None:
        """Return the code of the first resource of which the job asks too much, if any.

        Where `resources_available` does not set a resource, `resources_max` and `default_room` bound it.
        """
        for resource, amount in enumerate(_request(job)):
            available, cap = self._available[resource], self._per_job[resource]
            if available is not None:
                rooms: tuple[int | None, ...] = (available - self._assigned[resource],)
            else:
                rooms = (cap, default_room[resource])
            if amount and any(room is not None and amount > room for room in rooms):
                return _SHORTAGES[resource]
        return None

    @property
    def memory_assigned(self) -> int:
        """The memory that the running jobs asked for."""
        return self._assigned[0]
