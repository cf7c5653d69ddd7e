"""PBS's job sorts."""

from collections.abc import Callable
from math import inf
from typing import Annotated, Literal

from sim.base.options import AnyCase
from sim.model.job import Job

SortKey = Literal[
    "shortest_job_first",
    "longest_job_first",
    "short_walltime_first",
    "large_walltime_first",
    "smallest_memory_first",
    "largest_memory_first",
    "high_priority_first",
    "low_priority_first",
    "fair_share",
]
SortBy = Annotated[Literal["no_sort", "multi_sort", SortKey], AnyCase]


def cput(job: Job) -> float | None:
    """Return the CPU time that the job asked for or, where the workload has none, its cores times its limit."""
    asked: float | None = job.extra.get("cput", job.limit and job.cores * job.limit)
    return asked


_SORTS: dict[str, tuple[Callable[[Job], float | None], int]] = {
    "shortest_job_first": (cput, 1),
    "longest_job_first": (cput, -1),
    "short_walltime_first": (lambda job: job.limit, 1),
    "large_walltime_first": (lambda job: job.limit, -1),
    "smallest_memory_first": (lambda job: job.memory, 1),
    "largest_memory_first": (lambda job: job.memory, -1),
    "high_priority_first": (lambda job: job.priority, -1),
    "low_priority_first": (lambda job: job.priority, 1),
}


def sort_value(job: Job, sort: str) -> float:
    """Return the job's value in the sort. Lower goes first, and a job that lacks the key goes last."""
    key, direction = _SORTS[sort]
    value = key(job)
    return inf if value is None else direction * value
