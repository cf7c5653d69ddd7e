"""Future availability, as the scheduler expects it from the estimates of running jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes
from sim.cluster.placement import Placement
from sim.kernel.ticks import TICK
from sim.model.job import Job
from sim.state.run_state import RunState


@dataclass(slots=True, eq=False)
class Slot:
    """When a job could run and, in a profile kept by node, where."""

    job: Job
    start: float
    end: float
    _nodes: Nodes | None = field(default=None, repr=False)
    _placement: Placement | None = field(default=None, repr=False)
    _demand: Demand | None = field(default=None, repr=False)
    """What the placement was found for. It serves no job that asks for something else."""
    _is_movable: bool = field(default=False, repr=False)
    """Whether its nodes are the profile's own choice, which nobody has asked for."""
    _pin: Callable[["Slot"], None] | None = field(default=None, repr=False)
    """Gives the slot its nodes, where it has none yet."""

    @property
    def nodes(self) -> Nodes | None:
        """The nodes that it is pinned to, or None where only counts of cores matter."""
        if self._nodes is None and self._pin:
            self._pin(self)
        return self._nodes

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the profile behind in a copy, and with it the whole run."""
        return Slot, (self.job, self.start, self.end, self._nodes, self._placement, self._demand, self._is_movable)

    def _unpin(self) -> None:
        """Let go of nodes that were the profile's own choice."""
        if self._is_movable:
            self._nodes = self._placement = None

    def _is_only_a_time(self, job: Job, now: float) -> bool:
        """Whether it lets the job start now, on whichever cores are free."""
        return self.job is job and self.start == now and self._placement is None


Start = Callable[..., None]
"""`View.start`."""


class Profile(ABC):
    """A scratch plan of the future, valid for one decision. Reserving in it binds nobody.

    A job that has outlived its estimate is expected to end at any moment. Held resources count as taken.
    """

    def __init__(self, state: RunState, start: Start) -> None:
        """Begin at the present time. `start` is the command by which the profile starts jobs."""
        self._state = state
        self._start_job = start
        self._now = state.agenda.now

    @abstractmethod
    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        """Return the first slot of `duration` (by default the job's estimate), or None if there is none.

        `among` needs a profile kept by node. `avoiding` asks for other cores than that slot's.
        """

    @abstractmethod
    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Return whether the job can start now and disturb no reservation."""

    @abstractmethod
    def free_cores(self, time: float) -> int:
        """Return the cores that are expected to be free and unreserved at that time."""

    def reserve(self, what: Job | Slot, *, by: float = inf) -> Slot | None:
        """Book a slot, or a job's earliest one, unless it begins later than `by`."""
        slot = what if isinstance(what, Slot) else self.earliest(what)
        if slot is None or slot.start > by:
            return None
        if slot.start < self._now:
            raise self._state.policy_error(slot.job, "reserved a slot that begins in the past")
        self._book(slot)
        return slot

    def reserve_all(self, slots: Iterable[Slot]) -> None:
        """Book many slots, in less time than one by one."""
        for slot in slots:
            self.reserve(slot)

    def move_up(self, slot: Slot) -> Slot:
        """Exchange a booked slot for its job's earliest, if that is earlier. Gives the one that is now booked."""
        self.cancel(slot)
        if (new := self.earliest(slot.job)) and new.start < slot.start:
            slot = new
        self._book(slot)
        return slot

    @abstractmethod
    def cancel(self, slot: Slot) -> None:
        """Take back a slot that was reserved in this profile."""

    def start(self, job: Job) -> None:
        """Start a job that `fits`, clear of the reservations, and book it."""
        if not self.fits(job):
            raise self._state.policy_error(job, "started it in a profile where it does not fit; ask fits() first")
        self._start(job)

    @abstractmethod
    def _book(self, slot: Slot) -> None: ...

    @abstractmethod
    def _start(self, job: Job) -> None: ...

    @staticmethod
    def _end(job: Job, start: float, duration: float | None) -> float:
        # Even a job of no length needs its cores for an instant.
        end = start + ((job.estimate if duration is None else duration) or TICK)
        return end if end.is_integer() else round(end, 6)
