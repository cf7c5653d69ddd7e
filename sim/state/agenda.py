"""The events that lie ahead, as plain data, and their order within one instant."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any

from sim.kernel.ticks import TICK, snap

END, LIMIT, HORIZON, FAILURE, REPAIR, EXPIRY, SWITCH, ACTION, ARRIVAL = range(9)
"""The phases of an instant. Users' SimPy processes wake between SWITCH and ACTION, and the decision comes last."""

Entry = tuple[int, int, Callable[[Any], object], Any]
"""An event: its phase, a serial number, a bound method, and that method's argument."""


class Agenda:
    """Holds, for each instant ahead, a heap of its events ordered by phase.

    An event is never taken back, so every action checks that it is still wanted.
    """

    __slots__ = ("_ahead", "_entries", "_times", "alarm", "due", "now")

    def __init__(self, start: float) -> None:
        """Start the clock at `start`, with nothing ahead."""
        self.now = start
        self.due: list[Entry] = []
        """What is left to do at `now`."""
        self.alarm = inf
        """When the policy wants to be woken. It is no event, since most alarms are replaced before they ring."""
        self._ahead: dict[float, list[Entry]] = {}
        self._times: list[float] = [inf]
        self._entries = 0

    def at(self, time: float, phase: int, action: Callable[[Any], object], subject: object = None) -> None:
        """Have `action(subject)` called at `time`, after the earlier phases and the events booked before it."""
        time = snap(time)
        self._entries += 1
        entry = (phase, self._entries, action, subject)
        if time == self.now:
            heappush(self.due, entry)
        elif time in self._ahead:
            heappush(self._ahead[time], entry)
        elif time < inf:
            self._ahead[time] = [entry]
            heappush(self._times, time)

    def set_alarm(self, time: float) -> None:
        """Replace the alarm by one at `time`, rounded up to a tick. An infinite time clears it."""
        rounded = snap(time)
        self.alarm = rounded if rounded >= time else snap(rounded + TICK)

    def next_event(self) -> float:
        """Return the time of the first event after `now`, or infinity."""
        return self._times[0]

    def next_time(self) -> float:
        """Return the time of the first event after `now` or of the alarm, whichever comes first."""
        first = self._times[0]
        return first if first < self.alarm else self.alarm

    def move_to(self, time: float) -> None:
        """Set the clock to a later time, before which no event lies, and make that instant's events due."""
        self.now = time
        if self._times[0] == time:
            self.due = self._ahead.pop(heappop(self._times))
