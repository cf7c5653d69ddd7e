"""Timed user actions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sim import reasons
from sim.agenda import ACTION
from sim.job import Job
from sim.records import DONE, RUNNING
from sim.rules import PlannedAction

if TYPE_CHECKING:
    from sim.engine import Engine


@dataclass(frozen=True, slots=True)
class Action:
    """What a user asks of a job: cancel, hold, release, requeue, priority, pause or resume."""

    job: Job
    name: str
    priority: float | None = None


class Actions:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.without_effect = 0
        for planned in engine.rules.actions:
            engine.expect(planned.time, ACTION, self._happen, planned)

    @property
    def too_late(self) -> int:
        """Those that lay beyond the end of the run."""
        return sum(planned.time > self._engine.agenda.now for planned in self._engine.rules.actions)

    def _happen(self, planned: PlannedAction) -> None:
        engine, record = self._engine, self._engine.records[planned.row]
        if planned.name == "disconnect":
            # The scheduler is not told of this one.
            self.without_effect += not engine.crashes.kill_client(record)
        elif record.stage is DONE:
            self.without_effect += 1
        else:
            engine.changed = True
            engine.scheduler.on_action(engine.view, Action(record.job, planned.name, planned.priority))

    def apply(self, action: Action) -> None:
        engine, record = self._engine, self._engine.record_of(action.job)
        lifecycle, name = engine.lifecycle, action.name
        attempt = record.attempt if record.stage is RUNNING else None
        block = reasons.HELD if name in ("hold", "release") else reasons.PAUSED
        if record.stage is DONE:
            self.without_effect += 1
        elif name == "cancel":
            engine.runner.cancel(record, engine.in_its_words(record, reasons.USER_CANCEL))
        elif name == "priority" and action.priority is not None:
            lifecycle.change_priority(record, action.priority)
        elif name == "requeue" and attempt:
            engine.runner.stop(attempt, "requeue", reasons.USER_REQUEUE, new_place=engine.rules.requeue_place == "new")
        elif name == "pause" and attempt:
            engine.runner.stop(attempt, "pause", reasons.PAUSED, keep_progress=True)
        elif name in ("hold", "pause") and block not in record.blocks:
            lifecycle.block(record, block)
        elif name in ("release", "resume") and block in record.blocks:
            lifecycle.unblock(record, block)
        else:
            self.without_effect += 1
