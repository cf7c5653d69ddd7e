"""Future availability, as the scheduler expects it from the estimates of running jobs."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from sim.agenda import TICK
from sim.job import Job
from sim.nodes import Nodes
from sim.placement import Placement

if TYPE_CHECKING:
    from sim.engine import Engine


@dataclass(slots=True, eq=False)
class Slot:
    """When a job could run and, in a profile kept by node, where."""

    job: Job
    start: float
    end: float
    nodes: Nodes | None = None
    _placement: Placement | None = None


class Profile(ABC):
    """A scratch plan of the future, valid for one decision. Reserving in it binds nobody.

    A job that has outlived its estimate is expected to end at any moment. Held resources count as taken.
    """

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._now = engine.agenda.now

    @abstractmethod
    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        """The first slot of `duration` (by default the job's estimate), or None if there is none.

        `among` needs a profile kept by node. `avoiding` asks for other cores than that slot's.
        """

    @abstractmethod
    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        """Whether the job can start now and disturb no reservation."""

    @abstractmethod
    def free_cores(self, time: float) -> int:
        """The cores expected to be free and unreserved at that time."""

    def reserve(self, what: Job | Slot) -> Slot | None:
        """Book a slot, or a job's earliest one."""
        slot = what if isinstance(what, Slot) else self.earliest(what)
        if slot is not None:
            if slot.start < self._now:
                raise self._engine.illegal(slot.job, "reserved a slot that begins in the past")
            self._book(slot)
        return slot

    @abstractmethod
    def cancel(self, slot: Slot) -> None:
        """Take back a slot that was reserved in this profile."""

    def start(self, job: Job) -> None:
        """Start a job that `fits`, clear of the reservations, and book it."""
        if not self.fits(job):
            raise self._engine.illegal(job, "started it in a profile where it does not fit; ask fits() first")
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


class Releases:
    """How many cores running jobs are expected to give back at each time, kept in time order."""

    def __init__(self, expected: Iterable[tuple[float, int]]) -> None:
        self.times: list[float] = []
        self.cores: list[int] = []
        for time, cores in sorted(expected):
            self.change(time, cores)

    def change(self, time: float, cores: int) -> None:
        times = self.times
        at = bisect_left(times, time)
        if at == len(times) or times[at] != time:
            times.insert(at, time)
            self.cores.insert(at, cores)
        elif self.cores[at] + cores:
            self.cores[at] += cores
        else:
            del times[at], self.cores[at]


class CountedProfile(Profile):
    """For workloads where any cores will do: a step function of the number free."""

    def __init__(self, engine: "Engine", releases: Releases) -> None:
        super().__init__(engine)
        self._times = times = [self._now, *releases.times]
        self._free = list(accumulate([engine.pool.free_count, *releases.cores]))
        if overdue := bisect_right(times, self._now) - 1:
            del times[1 : overdue + 1], self._free[:overdue]
        self._rising = True

    def earliest(
        self,
        job: Job,
        *,
        duration: float | None = None,
        among: Nodes | None = None,
        avoiding: Slot | None = None,
    ) -> Slot | None:
        if among is not None:
            raise self._engine.illegal(job, "passed `among` to a profile of counts; use profile(by_node=True)")
        need = job.cores + (avoiding.job.cores if avoiding else 0)
        times, free = self._times, self._free
        if free[-1] < need:
            return None
        if self._rising:
            start = times[bisect_left(free, need)]
            return Slot(job, start, self._end(job, start, duration))
        start, end = 0.0, None
        for time, cores in zip(times, free):  # noqa: B905 - the keyword is slow
            if end is not None and time >= end:
                break
            if cores < need:
                end = None
            elif end is None:
                start, end = time, self._end(job, time, duration)
        assert end is not None
        return Slot(job, start, end)

    def fits(self, job: Job, *, duration: float | None = None) -> bool:
        if job.cores > self._engine.pool.free_count:
            return False
        steps = bisect_left(self._times, self._end(job, self._now, duration))
        return min(self._free[: steps or 1]) >= job.cores

    def free_cores(self, time: float) -> int:
        return self._free[max(bisect_right(self._times, time) - 1, 0)]

    def cancel(self, slot: Slot) -> None:
        self._change(slot, slot.job.cores)
        self._rising = False

    def _book(self, slot: Slot) -> None:
        self._rising = self._change(slot, -slot.job.cores) == 0 and self._rising

    def _change(self, slot: Slot, cores: int) -> int:
        """Returns the first step that it touches."""
        free, first, last = self._free, self._step_at(slot.start), self._step_at(slot.end)
        free[first:last] = [count + cores for count in free[first:last]]
        return first

    def _step_at(self, time: float) -> int:
        at = bisect_left(self._times, time)
        if at == len(self._times) or self._times[at] != time:
            self._times.insert(at, time)
            self._free.insert(at, self._free[at - 1])
        return at

    def _start(self, job: Job) -> None:
        self._engine.view.start(job)
        self._book(Slot(job, self._now, self._end(job, self._now, None)))
