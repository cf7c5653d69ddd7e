"""One instant of a run: its events in the order of their phases, and then the policy's decision."""

from collections.abc import Iterator
from heapq import heappop
from math import inf
from typing import Any

from sim.execution.ending import Ending
from sim.execution.estimates import Estimates
from sim.execution.lifecycle import Lifecycle
from sim.model.job import Job
from sim.state.agenda import ACTION
from sim.state.job_queue import Queue
from sim.state.run_state import RunState


class Instants:
    """Says when the next instant is, and carries it out."""

    def __init__(self, state: RunState, lifecycle: Lifecycle, estimates: Estimates, ending: Ending) -> None:
        """Keep the state and the parts below."""
        self._state = state
        self._agenda = state.agenda
        self._lifecycle = lifecycle
        self._estimates = estimates
        self._ending = ending
        self.order_changes = False
        """Whether the queue must be sorted again before each decision."""
        self.decisions = 0
        self._look_at_pace = 1
        self.is_paused = False
        """Whether the present instant has stopped halfway, so that users' processes can act in it."""

    def next_time(self) -> float:
        """Return when the model next has something to do, or infinity if nothing keeps the run going."""
        state, agenda = self._state, self._agenda
        if not state.open:
            return agenda.now if self.is_paused else inf
        if agenda.due or state.changed or self.is_paused:
            return agenda.now
        if not state.awaited_events and not state.running.attempts:
            self._ending.watch_for_stall()
            if agenda.due:
                return agenda.now
        return agenda.next_time()

    def waits_for_processes(self) -> bool:
        """Return whether the present instant can go no further until the processes due in it have acted."""
        due = self._agenda.due
        return self.is_paused and not (due and due[0][0] < ACTION)

    def run(self, time: float, wake_ups: list[Any]) -> None:
        """Carry out the instant at `time`, or what is left of it.

        `wake_ups` is the heap of the processes' events, each of which begins with its time. While one is due now, the
        instant pauses before the users' actions.
        """
        state, agenda = self._state, self._agenda
        if time != agenda.now:
            agenda.move_to(time)
        state.announce_time()
        due = agenda.due
        while due:
            if wake_ups and wake_ups[0][0] == time and due[0][0] >= ACTION:
                break
            _, _, action, subject = heappop(due)
            action(subject)
        if wake_ups and wake_ups[0][0] == time:
            self.is_paused = True
            return
        self.is_paused = False
        if agenda.alarm == agenda.now:
            agenda.alarm = inf
            state.changed = True
        if (state.changed or state.arrived) and state.open:
            assert state.hooks.decide is not None
            self.open_decision()
            returned = state.hooks.decide()
            if returned is not None:
                self._warn_of_jobs_in(returned)
            if not state.is_left_open:
                self.close_decision()
        elif state.open:
            for subscriber in state.signals.instant_over:
                subscriber()

    def _warn_of_jobs_in(self, returned: object) -> None:
        """A first policy often returns or yields the jobs that it means to start."""
        first = returned[0] if isinstance(returned, list | tuple) and returned else returned
        if isinstance(first, Job | Iterator | Queue):
            self._state.warn_of_policy("the jobs that it returns or yields are ignored; call view.start(job)")

    def open_decision(self) -> None:
        """Put the queue in order, note whether only arrivals have happened, and allow starts.

        A new order or a corrected estimate causes no decision, so `only_arrivals` is cleared here for those.
        """
        state, queue = self._state, self._state.queue
        if state.changed or self.order_changes or self._estimates.has_corrected:
            state.only_arrivals = ()
            self._estimates.has_corrected = False
        else:
            if len(state.arrived) > 1:
                state.arrived.sort(key=queue._jobs.keys.__getitem__)
            state.only_arrivals = tuple(state.arrived)
        state.arrived.clear()
        if queue._gone:
            queue._settle()
        if self.order_changes:
            self._lifecycle.sort_again()
        state.deciding = True

    def close_decision(self) -> None:
        """End the decision. What the policy changed in it causes no other."""
        state = self._state
        state.deciding = state.changed = state.is_left_open = False
        if state.waits.fresh:
            state.waits.fresh.clear()
        for subscriber in state.signals.instant_over:
            subscriber()
        self.decisions += 1
        if self.decisions == self._look_at_pace:
            self._look_at_pace += self._ending.watch_pace()
