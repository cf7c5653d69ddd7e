"""Groups of tasks: which are still open, and each group's time limit."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.rules import WorkflowRules
from sim.state.agenda import ARRIVAL, LIMIT
from sim.state.records import DONE, RUNNING, Record

if TYPE_CHECKING:
    from sim.engine import Engine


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


class Workflows:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._rules = engine.rules.workflows
        self.tasks: dict[str, list[Record]] = {}
        for record in engine.roster.by_submit() if "workflow" in engine.table else ():
            if record.job.workflow:
                self.tasks.setdefault(record.job.workflow, []).append(record)
        self.open = Counter({name: len(records) for name, records in self.tasks.items()})
        self.clocks = {name: _Clock() for name, rules in self._rules.items() if rules.limit is not None}

    def describe(self, name: str) -> Workflow:
        minimum, maximum, limit = self._rules.get(name, WorkflowRules())
        left = None if limit is None else max(snap(limit - self._used(name)), 0.0)
        return Workflow(name, minimum, maximum, limit, left)

    def task_closed(self, name: str) -> None:
        self.open[name] -= 1
        if not self.open[name] and name in self._engine.pool.holds:
            self._engine.pool.release(name)

    def task_reopened(self, name: str) -> None:
        if not self.open[name] and name in self.clocks:
            self.clocks[name] = _Clock()
        self.open[name] += 1

    def count_running(self, name: str | None, change: int) -> None:
        if name is None or (clock := self.clocks.get(name)) is None:
            return
        now, was_stopped = self._engine.agenda.now, not clock.running
        clock.used, clock.since = self._used(name), now
        clock.running += change
        if was_stopped and self._engine.rules.overrun == "kill":
            self._engine.agenda.at(now + self._allowed(name), LIMIT, self._expire, name)

    def _used(self, name: str) -> float:
        clock = self.clocks[name]
        return snap(clock.used + self._engine.agenda.now - clock.since) if clock.running else clock.used

    def _allowed(self, name: str) -> float:
        return max(snap((self._rules[name].limit or 0.0) + self._engine.rules.grace - self._used(name)), 0.0)

    def _expire(self, name: str) -> None:
        if self._allowed(name):
            return
        engine = self._engine
        for record in self.tasks[name]:
            if record.job.submit > engine.agenda.now:
                engine.expect(record.job.submit, ARRIVAL, self._time_out, record)
            else:
                self._time_out(record)

    def _time_out(self, record: Record) -> None:
        engine = self._engine
        reason = engine.in_its_words(record, reasons.WORKFLOW_LIMIT)
        if record.stage is RUNNING and record.attempt:
            engine.runner.stop(record.attempt, "timeout", reason)
        # A dead attempt counts as a failure, after which the job would be retried.
        if record.stage is not DONE:
            engine.lifecycle.close(record, "timeout", reason)
