"""The SimPy clock, and the order of events within one instant."""

from collections.abc import Callable
from heapq import heappush
from typing import Any

from simpy import Environment, Event, Timeout

TICK = 1e-6
"""The clock counts whole microseconds, so that 0.1 + 0.2 and 0.3 are one instant."""

END, LIMIT, HORIZON, FAILURE, REPAIR, EXPIRY, ACTION, ARRIVAL, WAKE = range(9)

Entry = tuple[int, int, Callable[[Any], None], Any]


def snap(time: float) -> float:
    return round(time, 6) if time % 1 else time


def show(time: float) -> str:
    """A time as messages give it: in full, with no exponent or trailing zeros."""
    return f"{time:.6f}".rstrip("0").rstrip(".")


class Agenda:
    """One SimPy timeout per instant, carrying all that happens then as a heap ordered by phase.

    SimPy cannot cancel a timeout, so every action checks that it is still wanted.
    """

    def __init__(self, start: float) -> None:
        self.env = Environment(start)
        self.now = start
        self.due: list[Entry] = []
        """What is left to do at `now`."""
        self._instants = {start: self.due}
        self._entries = 0

    def at(self, time: float, phase: int, action: Callable[[Any], None], subject: object = None) -> None:
        if time % 1:
            time = round(time, 6)
        self._entries += 1
        entry = (phase, self._entries, action, subject)
        if time in self._instants:
            heappush(self._instants[time], entry)
        else:
            self._instants[time] = [entry]
            # The exact time rides along as the value, as now + delay may be off in its last bit.
            Timeout(self.env, time - self.env.now, time).callbacks.append(self._open)

    def _open(self, timeout: Event) -> None:
        del self._instants[self.now]
        time: Any = timeout.value
        self.now = time
        self.due = self._instants[time]
