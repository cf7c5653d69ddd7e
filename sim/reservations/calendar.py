"""Begins and ends the advance reservations, and keeps the jobs that name one out of the queue until it begins."""

from collections import Counter

from sim.execution.lifecycle import Lifecycle
from sim.model.reasons import OWN_RESERVATION
from sim.model.rules import AdvanceReservation
from sim.state.agenda import FAILURE, REPAIR
from sim.state.records import DONE, JobRecord
from sim.state.reserved import ReservedNodes
from sim.state.run_state import RunState


class Calendar:
    """Tells the policy when a reservation begins or ends. The view and the profile keep other jobs off its nodes."""

    def __init__(self, state: RunState, lifecycle: Lifecycle) -> None:
        """Put the reservations on the agenda. Those that are over before the first job have no effect."""
        self._state = state
        self._lifecycle = lifecycle
        self._reserved = reserved = ReservedNodes(state.rules, len(state.layout.nodes), state.hooks, state.power)
        self._members: dict[str, list[JobRecord]] = {}
        self._under_way: Counter[str] = Counter()
        now = state.agenda.now
        self._keep([window for window in reserved.windows if window.end > max(now, window.start)])
        state.is_restricted = state.reserved is not None
        for window in reserved.windows:
            state.schedule_awaited(max(window.start, now), REPAIR, self._begin, window)
            state.schedule_awaited(window.end, FAILURE, self._end, window)
        if "reservation" in state.jobs.table:
            for record in state.jobs.all():
                self._add_member(record)
        state.signals.job_added.append(self._add_member)
        state.signals.job_reopened.append(self._keep_out)

    def _keep(self, windows: list[AdvanceReservation]) -> None:
        self._reserved.windows = tuple(windows)
        self._state.reserved = self._reserved if windows else None

    def _add_member(self, record: JobRecord) -> None:
        name = self._reserved.name_of(record.job)
        if name is not None:
            self._members.setdefault(name, []).append(record)
            self._keep_out(record)

    def _keep_out(self, record: JobRecord) -> None:
        name = self._reserved.name_of(record.job)
        if name is not None and not self._under_way[name] and record.stage is not DONE:
            self._lifecycle.block(record, OWN_RESERVATION)

    def _begin(self, window: AdvanceReservation) -> None:
        self._under_way[window.name] += 1
        for record in self._open_members(window.name):
            self._lifecycle.unblock(record, OWN_RESERVATION)
        self._tell_policy()

    def _end(self, window: AdvanceReservation) -> None:
        self._under_way[window.name] -= 1
        self._keep([other for other in self._reserved.windows if other is not window])
        for record in self._open_members(window.name):
            self._keep_out(record)
        self._tell_policy()

    def _open_members(self, name: str) -> list[JobRecord]:
        return [record for record in self._members.get(name, ()) if record.stage is not DONE]

    def _tell_policy(self) -> None:
        self._state.changed = True
        if self._state.hooks.on_nodes_change is not None:
            self._state.hooks.on_nodes_change()
