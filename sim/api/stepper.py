"""Hands SimPy its next event, which is a process's or an instant of the model."""

from collections.abc import Callable
from heapq import heappush
from math import inf
from typing import Any

import simpy
from simpy.events import Event, EventPriority

from sim.execution.instants import Instants

_BEFORE_ALL = EventPriority(-1)
_STEP = simpy.Environment.step


class Stepper:
    """The loop of a run. It is apart from the environment because a subclass of SimPy's cannot be a compiled class."""

    def __init__(self, env: simpy.Environment, instants: Instants, move_to: Callable[[float], None]) -> None:
        """`move_to` sets both clocks to the time of a process's event."""
        self._env = env
        self._events = env._queue
        self._instants = instants
        self._move_to = move_to
        self._instant = Event(env)
        self._instant._ok, self._instant._value = True, None
        self._on_instant: list[Callable[[Any], None]] = [self._run_instant]

    def advance(self, until: float, decisions: int) -> bool:
        """Run through `until`, or for so many decisions (0 for any number), and return whether it stopped at one.

        It also stops in a decision that the policy leaves open, and closes that when it is next called.
        """
        instants, state = self._instants, self._instants._state
        if state.is_left_open:
            instants.close_decision()
        last = instants.decisions + decisions if decisions else None
        while self.step(until):
            if state.is_left_open or (last is not None and instants.decisions == last):
                return True
        return False

    def step(self, until: float) -> bool:
        """Process the next event unless it lies after `until`, and return whether there was one."""
        time = self._instants.next_time()
        if self._events and self.processes_go_first(time):
            time = self._events[0][0]
            if time > until:
                return False
            self._move_to(time)
        elif time > until or time == inf:
            return False
        else:
            self._instant.callbacks = self._on_instant
            heappush(self._events, (time, _BEFORE_ALL, 0, self._instant))
        _STEP(self._env)
        return True

    def processes_go_first(self, model: float) -> bool:
        """Return whether a process's event comes before the model's next instant, which is at `model`."""
        if not self._events:
            return False
        first = self._events[0][0]
        if model == inf:
            return first == self._env._now
        return first < model or (first == model and self._instants.waits_for_processes())

    def _run_instant(self, _: Event) -> None:
        self._instants.run(self._env._now, self._events)
