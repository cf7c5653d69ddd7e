"""The SimPy environment of a run, in which the model's instants and users' processes share one clock."""

from heapq import heappush
from math import inf
from typing import Any

import simpy
from simpy.core import EmptySchedule, SimTime
from simpy.events import NORMAL, Event, EventPriority

from sim.api.stepper import Stepper
from sim.base.errors import InputError
from sim.execution.instants import Instants
from sim.kernel.ticks import snap
from sim.state.run_state import RunState


class Environment(simpy.Environment):
    """A SimPy environment in seconds on the workload's clock. Running it runs the simulation.

    Each instant of the model is one SimPy event. It is booked only when its turn has come, so what lies ahead stays
    plain data on the agenda. The environment has no more events once the run has ended.
    """

    def __init__(self, state: RunState, instants: Instants) -> None:
        """Start at the run's present time, with no process."""
        self.__setstate__((state, instants, state.agenda.now, -inf))

    def __getstate__(self) -> tuple[RunState, Instants, float, float]:
        """Leave users' processes behind in a copy, since generators cannot be copied."""
        return self._state, self._instants, self._now, self._reached

    def __setstate__(self, copied: tuple[RunState, Instants, float, float]) -> None:
        """Start with no process. The parts may not be whole yet, so nothing is read from them."""
        state, instants, now, reached = copied
        super().__init__(now)
        self._state = state
        self._instants = instants
        self._stepper = Stepper(self, instants, self._move_to)
        self._reached = reached
        """The time through which the run was last asked to go, if the clock is not there yet."""
        self._is_joined = False

    def schedule(self, event: Event, priority: EventPriority = NORMAL, delay: SimTime = 0) -> None:
        """Schedule an event as SimPy does, but at a whole microsecond, so that it can meet the model's."""
        heappush(self._queue, (snap(float(self._now + delay)), priority, next(self._eid), event))

    def peek(self) -> float:
        """Return the time of the next event, or infinity once the run has ended."""
        model = self._instants.next_time()
        return self._queue[0][0] if self._stepper.processes_go_first(model) else model

    def step(self) -> None:
        """Process the next event, which is a process's or an instant of the model."""
        if not self._stepper.step(inf):
            raise EmptySchedule

    def run(self, until: SimTime | Event | None = None) -> Any:
        """Run until the simulation ends, until an event has happened, or until just before a time."""
        if until is None or isinstance(until, Event):
            return super().run(until)
        time = snap(float(until))
        if time <= self._now:
            raise ValueError(f"until ({until}) must be greater than the current simulation time")
        while self.peek() < time:
            self.step()
        self._reach(time)
        return None

    def _advance(self, until: float, decisions: int) -> bool:
        """Run through `until`, or for so many decisions (0 for any number), and return whether it stopped at one."""
        if self.active_process is not None:
            raise InputError("the simulation is running already; in a process, yield env.timeout(...) to let time pass")
        if self._stepper.advance(until, decisions):
            return True
        self._reach(until)
        return False

    def _move_to(self, time: float) -> None:
        if time > self._now:
            self._now = time
            self._state.agenda.move_to(time)

    def _reach(self, time: float) -> None:
        """Until a user has asked for the environment, `view.now` stays at the last instant that was simulated."""
        if time == inf or self._state.is_over:
            return
        self._reached = max(self._reached, time)
        if self._is_joined and self._state.open:
            self._move_to(self._reached)

    def _join(self) -> None:
        self._is_joined = True
        if self._state.open and self._now < self._reached < self._instants.next_time():
            self._move_to(self._reached)

    def _catch_up(self) -> None:
        """Before a command, bring a run whose jobs have all ended to the time that it was asked to reach."""
        self._join()
        state, time = self._state, self._reached
        if time <= self._now or state.is_over:
            return
        self._reached = -inf
        state.open += 1
        state.awaited_events += 1
        self._stepper.advance(time, 0)
        state.awaited_events -= 1
        if not state.is_over:
            state.open -= 1
            self._move_to(time)
