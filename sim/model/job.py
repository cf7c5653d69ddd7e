"""A job as a policy sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NoReturn, cast

from sim.cluster.cluster import Node

ASSUMED_LIMIT = 86_400.0
"""What estimates assume for a job that has no time limit at all."""

RUNTIME_PREFIX = "runtime_on_"
ESTIMATE_PREFIX = "estimate_on_"


@dataclass(slots=True, eq=False, repr=False)
class _Request:
    row: int
    """Its position in the workload, from 0."""
    job_id: int | str
    submit: float
    cores: int
    """The cores it needs; for a job given in nodes or sockets, the fewest that those can have."""
    nodes: int | None
    """The whole nodes it needs, or None if it may share nodes."""
    sockets: int | None
    """The whole sockets it needs, if it is given in those."""
    walltime: float | None
    limit: float | None
    """The least of its walltime and the maxima of its queue and the cluster."""
    estimate: float
    """The estimator's run time, on the slowest nodes that it may use."""
    queued_at: float
    """The time from which its place in the queue counts."""
    priority: float
    processes: int | None
    threads: int | None
    memory: int | None
    gpus: int | None
    user: str | None
    group: str | None
    queue: str | None
    workflow: str | None
    extra: Mapping[str, Any]
    """The workload's further columns; empty cells are left out."""


class Job(_Request):
    """A request for resources. Policies read it and cannot change it; it does not hold the true run time."""

    __slots__ = ()

    @property
    def node_count(self) -> int | None:
        """The exact number of nodes that its cores must be on, or None if any number will do."""
        return None if self.nodes or self.sockets else self.extra.get("node_count") or None

    @property
    def min_cores(self) -> int:
        """The fewest cores at which a policy may start it."""
        least: int = self.cores if self.nodes or self.sockets else self.extra.get("min_cores", self.cores)
        return min(least, self.cores)

    @property
    def max_cores(self) -> int:
        """The most cores at which a policy may start it."""
        most: int = self.cores if self.nodes or self.sockets else self.extra.get("max_cores", self.cores)
        return max(most, self.cores)

    @property
    def power(self) -> float | None:
        """The watts that the whole job draws, or None if it draws what its cores do."""
        watts = self.extra.get("power")
        return watts if isinstance(watts, int | float) else None

    def __setattr__(self, name: str, value: object) -> NoReturn:
        """Refuse to be changed."""
        raise AttributeError(f"a job cannot be changed; keep {name!r} in a dict of your own, keyed by job")

    def __delattr__(self, name: str) -> NoReturn:
        """Refuse to lose a field."""
        raise AttributeError(f"a job cannot be changed, so {name!r} cannot be deleted")

    def __reduce__(self) -> tuple[Any, ...]:
        """Let `copy` and `pickle` make another job that is just as read-only."""
        return make_job, _fields_of(self)

    def __deepcopy__(self, _: object) -> "Job":
        """Return another job with the same values, none of which can change."""
        return make_job(*_fields_of(self))

    def __repr__(self) -> str:
        """Give the job's id and size."""
        size = f"{self.nodes} nodes" if self.nodes else f"{self.cores} cores"
        return f"<Job {self.job_id}: {size}>"


def make_jobs(*columns: Any) -> list[Job]:
    """Make jobs from one sequence per field."""
    # Filling the fields first and freezing afterwards is five times as fast as a frozen dataclass.
    requests = list(map(_Request, *columns))
    for request in requests:
        request.__class__ = Job
    return cast(list[Job], requests)


_fields_of = attrgetter(*(field.name for field in fields(_Request)))


def make_job(*values: Any) -> Job:
    """Make one job from the values of its fields."""
    request = _Request(*values)
    request.__class__ = Job
    return cast(Job, request)


update_job = object.__setattr__
"""The engine's way to change `estimate`, `queued_at` and `priority`."""


def for_node(table: Mapping[str, Any], prefix: str, node: Node) -> float | None:
    """Return a per-node column's value, looked up by the node's name and then by its kind."""
    value: float | None = table.get(prefix + node.name.lower())
    if value is None and node.kind:
        return table.get(prefix + node.kind.lower())
    return value


Owner = Job | str
"""A hold belongs to a job, or to a workflow given by its name."""

STATES = ("completed", "timeout", "failed", "cancelled", "rejected", "unfinished")
JOB_COLUMNS = (
    *("job_id", "submit", "start", "end", "wait", "queued", "state", "reason", "message", "attempts"),
    *("cores", "bounded_slowdown", "estimate", "closed"),
)
