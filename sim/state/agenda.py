"""The SimPy clock, and the order of events within one instant."""

from collections.abc import Callable
from heapq import heappush
from math import inf
from typing import Any

from simpy import Environment, Timeout

END, LIMIT, HORIZON, FAILURE, REPAIR, EXPIRY, ACTION, ARRIVAL, WAKE = range(9)

Entry = tuple[int, int, Callable[[Any], object], Any]


class Agenda:
    """One SimPy timeout per instant, carrying all that happens then as a heap ordered by phase.

    SimPy cannot cancel a timeout, so every action checks that it is still wanted.
    """

    def __init__(self, start: float) -> None:
        self.env = Environment(start)
        self.now = start
        self.due: list[Entry] = []
        """What is left to do at `now`."""
        self._ahead: dict[float, list[Entry]] = {}
        self._on_timeout: list[Callable[[Any], None]] = [self._open]
        self._entries = 0

    def at(self, time: float, phase: int, action: Callable[[Any], object], subject: object = None) -> None:
        if not time.is_integer():
            time = round(time, 6)
        self._entries += 1
        entry = (phase, self._entries, action, subject)
        if entries := self._ahead.get(time):
            heappush(entries, entry)
        elif time == self.now:
            heappush(self.due, entry)
        else:
            self._ahead[time] = [entry]
            # The exact time rides along as the value, as now + delay may be off in its last bit.
            Timeout(self.env, time - self.env.now, time).callbacks = self._on_timeout

    def next_time_without(self, action: Callable[[Any], object]) -> float:
        """The first time ahead at which something other than this action is due."""
        times = (time for time, entries in self._ahead.items() if any(entry[2] != action for entry in entries))
        return min(times, default=inf)

    def _open(self, timeout: Any) -> None:
        self.now = now = timeout.value
        self.due = self._ahead.pop(now)
