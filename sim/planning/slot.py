"""A job's place in a plan."""

from collections.abc import Callable
from typing import Any

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.nodes import Nodes, nodes_within
from sim.kernel.promises import Booking
from sim.kernel.rooms import Claim
from sim.model.job import Job


class Slot(Booking):
    """When a job could run and, in a profile kept by node, where."""

    def __init__(self, job: Job, start: float, end: float) -> None:
        """Make a slot that has no nodes yet. Get one from a profile."""
        self.job = job
        self.start = start
        self.end = end
        self._claim: Claim | None = None
        """The resources that it is pinned to."""
        self._demand: Demand | None = None
        """What those were found for. They serve no job that asks for something else."""
        self._layout: Layout | None = None
        self._is_movable = False
        """Whether its nodes are the profile's own choice, which nobody has asked for."""
        self._pin: Callable[[Slot], None] | None = None
        """Gives the slot its nodes, where it has none yet."""

    @property
    def nodes(self) -> Nodes | None:
        """The nodes that it is pinned to, or None where only counts of cores matter."""
        if self._claim is None and self._pin is not None:
            self._pin(self)
        if self._claim is None or self._layout is None:
            return None
        return nodes_within(self._layout.touched_nodes(self._claim.cores))

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the profile behind in a copy, and with it the whole run."""
        return Slot, (self.job, self.start, self.end), (self._claim, self._demand, self._layout, self._is_movable)

    def __setstate__(self, pinned: tuple[Claim | None, Demand | None, Layout | None, bool]) -> None:
        """Take over the nodes of the original."""
        self._claim, self._demand, self._layout, self._is_movable = pinned

    def __repr__(self) -> str:
        """Give the job and the times."""
        return f"<Slot of job {self.job.job_id} from {self.start} to {self.end}>"

    def _is_only_a_time(self, job: Job, now: float) -> bool:
        """Whether it lets the job start now, on whichever cores are free."""
        return self.job is job and self.start == now and self._claim is None
