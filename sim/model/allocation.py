"""What a model of run times is told of an attempt."""

from collections.abc import Callable
from dataclasses import dataclass

from sim.cluster.cluster import Cluster
from sim.cluster.nodes import Nodes
from sim.model.job import Job


@dataclass(frozen=True, slots=True)
class Allocation:
    """The resources of one attempt: how many `cores`, and on which `nodes` of the `cluster`."""

    cores: int
    nodes: Nodes
    cluster: Cluster


RuntimeModel = Callable[[Job, Allocation, float], float]
"""Returns the seconds that a job's work takes on an allocation, given what it would take otherwise."""
