"""Timed user actions."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from sim.model import reasons
from sim.model.action import Action
from sim.model.rules import PlannedAction
from sim.state.agenda import ACTION
from sim.state.records import DONE, RUNNING, Record

if TYPE_CHECKING:
    from sim.engine import Engine


_REOPENABLE = ("failed", "timeout", "cancelled")


class Actions:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._records = engine.roster.all() if engine.rules.actions else []
        self._reopens = engine.scheduler.requeues_ended_jobs()
        self._effects: Counter[int] = Counter()
        """For each planned action, the jobs that it reached, less those on which it had no effect."""
        for number, planned in enumerate(engine.rules.actions):
            engine.expect(planned.time, ACTION, self._happen, number)
            # The run must last until then, although every job may have ended.
            engine.lifecycle.open += self._may_reopen(planned.name)

    @property
    def without_effect(self) -> int:
        return sum(self._effects[number] <= 0 for number in range(len(self._engine.rules.actions)))

    def _may_reopen(self, name: str) -> bool:
        return self._reopens and name == "requeue"

    def _targets(self, planned: PlannedAction) -> list[Record]:
        engine = self._engine
        if isinstance(planned.target, str):
            return [task for task in engine.workflows.tasks[planned.target] if task.job.submit <= planned.time]
        first, last = np.searchsorted(engine.source, [planned.target, planned.target + 1])
        return self._records[first:last]

    def _happen(self, number: int) -> None:
        engine, planned = self._engine, self._engine.rules.actions[number]
        _, target, name, priority, message = planned
        engine.lifecycle.open -= self._may_reopen(name)
        for record in self._targets(planned):
            if name == "disconnect":
                # The scheduler is not told of this one.
                self._effects[number] += engine.crashes.kill_client(record)
            elif record.stage is not DONE or (self._may_reopen(name) and record.state in _REOPENABLE):
                self._effects[number] += 1
                engine.changed = True
                action = Action(record.job, name, priority, message, isinstance(target, str), number)
                engine.scheduler.on_action(engine.view, action)

    def apply(self, action: Action) -> None:
        engine, record = self._engine, self._engine.record_of(action.job)
        lifecycle, name = engine.lifecycle, action.name
        attempt = record.attempt if record.stage is RUNNING else None
        block = reasons.HELD if name in ("hold", "release") else reasons.PAUSED
        if record.stage is DONE and self._may_reopen(name) and record.state in _REOPENABLE:
            lifecycle.reopen(record)
        elif record.stage is DONE:
            self._effects[action._number] -= 1
        elif name == "stop" and attempt:
            engine.runner.stop(attempt, "complete", reasons.USER_STOP)
        elif name in ("cancel", "force_cancel", "stop"):
            reason = engine.in_its_words(record, reasons.USER_CANCEL)
            engine.runner.cancel(record, reason._replace(message=action.message or reason.message))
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
            self._effects[action._number] -= 1
