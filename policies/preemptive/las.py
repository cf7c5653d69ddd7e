"""Least attained service, in levels, as in Tiresias."""

from heapq import heappop, heappush
from itertools import pairwise
from math import ceil, inf
from numbers import Real
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from policies.preemptive.base import Preemptive
from policies.preemptive.walk import Entry, running_first
from policies.traits import built_in
from sim.api.view import View
from sim.base.options import Period, Words
from sim.kernel.ticks import snap


def _rising(thresholds: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(thresholds)):
        raise ValueError("they must rise; write such as 3250+7200")
    return thresholds


class _Levels:
    def __init__(self, policy: "Las") -> None:
        """Begin with empty levels."""
        self._thresholds = policy.thresholds
        self._levels: dict[tuple[float, int], list[Entry]] = {}
        """By minus the priority, and the level."""
        self._places: dict[Entry, tuple[float, int]] = {}
        self._moves: list[tuple[float, float, int, int, Entry]] = []
        """A heap of when each running job moves, with its place in the order of arrival."""
        self._numbers: dict[Entry, int] = {}
        """That of the move which each running job has on the heap. Any other of its moves is out of date."""
        self._count = 0

    def now(self, view: View) -> list[Entry]:
        """Move the jobs that have had their service, and return all jobs level by level."""
        while self._next_move() <= view.now:
            entry = heappop(self._moves)[-1]
            self._take_out(entry)
            entry.level += 1
            self._put_in(entry)
            self._plan_move(entry)
        levels, order = self._levels, list[Entry]()
        for place in sorted(levels):
            order += levels[place]
        return order

    def after_walk(self, view: View) -> None:
        """Put the running jobs first in each level, and wake for the next move."""
        levels = self._levels
        for place, entries in levels.items():
            levels[place] = running_first(entries)
        view.wake_at(self._next_move())

    def joins_queue(self, view: View, entry: Entry) -> None:
        """Put the job at the end of its level, unless it has a place there."""
        # One that was stopped from outside may have had its service at that very moment.
        while entry.served >= self._time_to_move(entry):
            entry.level += 1
        if self._places.get(entry) != (-entry.priority, entry.level):
            self._take_out(entry)
            self._put_in(entry)

    def leaves_queue(self, view: View, entry: Entry) -> None:
        """Forget a job that has left without starting."""
        if not entry.is_running:
            self._take_out(entry)

    def starts(self, view: View, entry: Entry) -> None:
        """Plan when the job moves down."""
        if entry not in self._places:
            self._put_in(entry)
        self._plan_move(entry)

    def stops(self, view: View, entry: Entry, is_preempted: bool) -> None:
        """Call off its move. Only a preempted job keeps its place."""
        self._numbers.pop(entry, None)
        if not is_preempted:
            self._take_out(entry)

    def _put_in(self, entry: Entry) -> None:
        self._places[entry] = place = (-entry.priority, entry.level)
        self._levels.setdefault(place, []).append(entry)

    def _take_out(self, entry: Entry) -> None:
        if entry in self._places:
            place = self._places.pop(entry)
            self._levels[place].remove(entry)
            if not self._levels[place]:
                del self._levels[place]

    def _time_to_move(self, entry: Entry) -> float:
        """The seconds, over all its attempts, after which a job leaves its level."""
        if entry.level == len(self._thresholds):
            return inf
        return ceil(self._thresholds[entry.level] / (entry.gpus or entry.job.cores))

    def _plan_move(self, entry: Entry) -> None:
        self._count += 1
        self._numbers[entry] = self._count
        if entry.level < len(self._thresholds):
            time = snap(entry.start + self._time_to_move(entry) - entry.served)
            heappush(self._moves, (time, entry.job.submit, entry.job.row, self._count, entry))

    def _next_move(self) -> float:
        moves = self._moves
        while moves and self._numbers.get(moves[0][-1]) != moves[0][-2]:
            heappop(moves)
        return moves[0][0] if moves else inf


@built_in("las", fixed=("order",), fixed_hooks=("queue_key",))
class Las(Preemptive, ordered_by=_Levels):
    """Runs the jobs that have had the fewest GPU-seconds, level by level. It needs no estimates."""

    thresholds: Annotated[
        tuple[Period, ...],
        Words,
        BeforeValidator(lambda value: [value] if isinstance(value, Real) else value),
        AfterValidator(_rising),
        Field(max_length=1000, description="The GPU-seconds after which a job moves down a level, joined by +"),
    ] = (3250.0, 7200.0)
