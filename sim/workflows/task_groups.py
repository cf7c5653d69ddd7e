"""Groups of tasks: which are still open, and each group's time limit."""

from collections import Counter
from dataclasses import dataclass

from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.rules import WorkflowRules
from sim.state.agenda import ARRIVAL, LIMIT
from sim.state.records import DONE, RUNNING, Attempt, JobRecord
from sim.state.run_state import RunState


@dataclass(frozen=True, slots=True)
class Workflow:
    """What belongs to a group of tasks; None where the workload does not say."""

    name: str
    minimum: int | None
    maximum: int | None
    limit: float | None
    time_left: float | None


@dataclass(slots=True)
class _Clock:
    """Runs while any of the workflow's tasks does."""

    used: float = 0.0
    running: int = 0
    since: float = 0.0


class TaskGroups:
    """Keeps each workflow's tasks, ends its hold with the last of them, and enforces its limit."""

    def __init__(self, state: RunState, lifecycle: Lifecycle, runner: Runner) -> None:
        """Group the workload's tasks, and subscribe if there are any."""
        self._state = state
        self._lifecycle = lifecycle
        self._runner = runner
        self._rules = state.rules.workflows
        self.tasks: dict[str, list[JobRecord]] = {}
        self.open: Counter[str] = Counter()
        """How many of each workflow's tasks have no final state."""
        self._clocks = {name: _Clock() for name, rules in self._rules.items() if rules.limit is not None}
        state.signals.job_added.append(self._on_job_added)
        if self._clocks:
            state.signals.attempt_started.append(self._on_attempt_started)
            state.signals.attempt_ended.append(self._on_attempt_ended)
        if "workflow" in state.jobs.table:
            for record in state.jobs.by_submit():
                self._on_job_added(record)

    def describe(self, name: str) -> Workflow:
        """Return what belongs to a workflow, with the time that it has left."""
        minimum, maximum, limit = self._rules.get(name, WorkflowRules())
        left = None if limit is None else max(snap(limit - self._used(name)), 0.0)
        return Workflow(name, minimum, maximum, limit, left)

    def _on_job_added(self, record: JobRecord) -> None:
        name = record.job.workflow
        if not name:
            return
        if not self.tasks:
            self._state.signals.job_closed.append(self._on_job_closed)
            self._state.signals.job_reopened.append(self._on_job_reopened)
        self.tasks.setdefault(name, []).append(record)
        self.open[name] += 1
        if name in self._clocks and self._used(name) and self._state.rules.overrun == "kill":
            self._state.agenda.at(self._state.agenda.now, LIMIT, self._expire, name)

    def _on_job_closed(self, record: JobRecord) -> None:
        name = record.job.workflow
        if not name:
            return
        self.open[name] -= 1
        if not self.open[name] and name in self._state.pool.holds:
            self._state.pool.release(name)

    def _on_job_reopened(self, record: JobRecord) -> None:
        name = record.job.workflow
        if not name:
            return
        if not self.open[name] and name in self._clocks:
            self._clocks[name] = _Clock()
        self.open[name] += 1

    def _on_attempt_started(self, attempt: Attempt) -> None:
        self._count_running(attempt.record.job.workflow, +1)

    def _on_attempt_ended(self, attempt: Attempt) -> None:
        self._count_running(attempt.record.job.workflow, -1)

    def _count_running(self, name: str | None, change: int) -> None:
        if name is None or name not in self._clocks:
            return
        agenda, clock = self._state.agenda, self._clocks[name]
        was_stopped = not clock.running
        clock.used, clock.since = self._used(name), agenda.now
        clock.running += change
        if was_stopped and self._state.rules.overrun == "kill":
            agenda.at(agenda.now + self._allowed(name), LIMIT, self._expire, name)

    def _used(self, name: str) -> float:
        clock = self._clocks[name]
        return snap(clock.used + self._state.agenda.now - clock.since) if clock.running else clock.used

    def _allowed(self, name: str) -> float:
        return max(snap((self._rules[name].limit or 0.0) + self._state.rules.grace - self._used(name)), 0.0)

    def _expire(self, name: str) -> None:
        if self._allowed(name):
            return
        for record in self.tasks[name]:
            if record.job.submit > self._state.agenda.now:
                self._state.schedule_awaited(record.job.submit, ARRIVAL, self._time_out, record)
            else:
                self._time_out(record)

    def _time_out(self, record: JobRecord) -> None:
        reason = self._state.policy_reason(record, reasons.WORKFLOW_LIMIT)
        if record.stage is RUNNING and record.attempt:
            self._runner.stop(record.attempt, "timeout", reason)
        # A dead attempt counts as a failure, after which the job would be retried.
        if record.stage is not DONE:
            self._lifecycle.close(record, "timeout", reason)
