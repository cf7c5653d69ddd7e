"""A limit that a policy puts on a group of jobs."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, get_args

from sim.model.reasons import Reason

Resource = Literal["jobs", "cores", "nodes", "gpus", "memory", "submitted"]
RESOURCES = get_args(Resource)


class Limit(NamedTuple):
    """The running jobs of `group` may have at most so much of a resource, and a job that would pass it must wait.

    A node counts once, however many of those jobs are on it. `submitted` counts the waiting jobs too, and a job that
    would pass it is rejected.
    """

    group: Hashable
    resource: Resource
    most: float
    reason: Reason
