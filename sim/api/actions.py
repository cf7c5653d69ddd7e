"""Timed user actions: how they reach the policy, and what each does."""

from collections import Counter

from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.failures.clients import Clients
from sim.model import reasons
from sim.model.action import Action
from sim.model.rules import PlannedAction
from sim.state.agenda import ACTION
from sim.state.records import DONE, JobRecord
from sim.state.run_state import RunState
from sim.workflows.task_groups import TaskGroups

_REOPENABLE = ("failed", "timeout", "cancelled")


class Actions:
    """Hands each user action to the policy at its time, and carries it out when the policy applies it."""

    def __init__(
        self, state: RunState, lifecycle: Lifecycle, runner: Runner, groups: TaskGroups, clients: Clients
    ) -> None:
        """Schedule the listed actions."""
        self._state = state
        self._lifecycle = lifecycle
        self._runner = runner
        self._groups = groups
        self._clients = clients
        self._reopens = False
        self._requeues_ahead = 0
        self.planned: list[PlannedAction] = []
        self._effects: Counter[int] = Counter()
        """For each planned action, the jobs that it reached, less those on which it had no effect."""
        for planned in state.rules.actions:
            self.plan(planned)

    def plan(self, planned: PlannedAction) -> None:
        """Put an action on the agenda."""
        self._state.schedule_awaited(planned.time, ACTION, self._happen, len(self.planned))
        self.planned.append(planned)
        # The run must last until a requeue, although every job may have ended.
        self._state.open += self._may_reopen(planned.name)
        self._requeues_ahead += planned.name == "requeue"

    def allow_reopening(self, reopens: bool) -> None:
        """With `reopens`, a requeue brings back a job that has ended."""
        if not self._state.is_over:
            self._state.open += (reopens - self._reopens) * self._requeues_ahead
        self._reopens = reopens

    @property
    def without_effect(self) -> int:
        """How many of the planned actions changed nothing."""
        return sum(self._effects[number] <= 0 for number in range(len(self.planned)))

    def _may_reopen(self, name: str) -> bool:
        return self._reopens and name == "requeue"

    def _is_reopened(self, record: JobRecord, name: str) -> bool:
        return record.stage is DONE and self._may_reopen(name) and record.state in _REOPENABLE

    def _targets(self, planned: PlannedAction) -> list[JobRecord]:
        if isinstance(planned.target, str):
            return [task for task in self._groups.tasks[planned.target] if task.job.submit <= planned.time]
        jobs = self._state.jobs
        return list(filter(None, map(jobs.record, jobs.rows_of(planned.target))))

    def _happen(self, number: int) -> None:
        state, planned = self._state, self.planned[number]
        _, target, name, priority, message = planned
        state.open -= self._may_reopen(name)
        self._requeues_ahead -= name == "requeue"
        for record in self._targets(planned):
            if name == "disconnect":
                # The scheduler is not told of this one.
                self._effects[number] += self._clients.kill(record)
            elif record.stage is not DONE or self._is_reopened(record, name):
                self._effects[number] += 1
                state.changed = True
                action = Action(record.job, name, priority, message, isinstance(target, str), number)
                (state.hooks.on_action or self.apply)(action)

    def apply(self, action: Action) -> None:
        """Do what the user asked, as far as the job's stage allows."""
        record = self._state.record_of(action.job)
        if self._is_reopened(record, action.name):
            self._lifecycle.reopen(record)
        elif record.stage is DONE or action.name not in _METHODS or not _METHODS[action.name](self, record, action):
            self._effects[action._number] -= 1

    # Each of these returns whether it had an effect.

    def _cancel(self, record: JobRecord, action: Action) -> bool:
        reason = self._state.policy_reason(record, reasons.USER_CANCEL)
        self._runner.cancel(record, reason._replace(message=action.message or reason.message))
        return True

    def _stop(self, record: JobRecord, action: Action) -> bool:
        if record.running is None:
            return self._cancel(record, action)
        self._runner.stop(record.running, "complete", reasons.USER_STOP)
        return True

    def _priority(self, record: JobRecord, action: Action) -> bool:
        if action.priority is None:
            return False
        self._lifecycle.change_priority(record, action.priority)
        return True

    def _requeue(self, record: JobRecord, _: Action) -> bool:
        if record.running is None:
            return False
        new_place = self._state.rules.requeue_place == "new"
        self._runner.stop(record.running, "requeue", reasons.USER_REQUEUE, new_place=new_place)
        return True

    def _pause(self, record: JobRecord, action: Action) -> bool:
        if record.running is None:
            return self._block(record, action)
        self._runner.stop(record.running, "pause", reasons.PAUSED, keep_progress=True)
        return True

    def _block(self, record: JobRecord, action: Action) -> bool:
        block = reasons.HELD if action.name == "hold" else reasons.PAUSED
        if block in record.blocks:
            return False
        self._lifecycle.block(record, block)
        return True

    def _unblock(self, record: JobRecord, action: Action) -> bool:
        block = reasons.HELD if action.name == "release" else reasons.PAUSED
        if block not in record.blocks:
            return False
        self._lifecycle.unblock(record, block)
        return True


_METHODS = {
    "cancel": Actions._cancel,
    "force_cancel": Actions._cancel,
    "stop": Actions._stop,
    "priority": Actions._priority,
    "requeue": Actions._requeue,
    "pause": Actions._pause,
    "hold": Actions._block,
    "release": Actions._unblock,
    "resume": Actions._unblock,
}
