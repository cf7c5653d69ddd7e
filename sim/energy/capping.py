"""Keeps the count of watts in step with the attempts, and rejects the jobs that the cap would never let start."""

from functools import reduce
from typing import Any

from sim.cluster.placement import place_in_order
from sim.execution.lifecycle import Lifecycle
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model import reasons
from sim.state.power_budget import PowerBudget
from sim.state.power_states import PowerStates
from sim.state.records import EXPECTED, JobRecord
from sim.state.run_state import RunState


class Capping:
    """Gives the run its budget, which the view and the profiles then go by."""

    def __init__(self, state: RunState, power: PowerStates, lifecycle: Lifecycle) -> None:
        """Subscribe. Do so before nodes are woken for an attempt, since its count depends on which were not on."""
        self._state = state
        self._lifecycle = lifecycle
        self._wattage = wattage = power.wattage
        self._budget = state.budget = PowerBudget(power, state.layout)
        state.is_restricted = True
        self._sleepers: Bounds = reduce(ranges.union, [cores for _, cores in wattage.sleeps], [])
        self._others = ranges.difference(state.layout.all_cores, self._sleepers)
        self._at_rest = wattage.off.of(self._sleepers) + wattage.idle.of(self._others)
        self._could_start: dict[tuple[Any, ...], bool] = {}
        state.signals.attempt_placed.append(self._budget.add)
        state.signals.attempt_released.append(self._budget.remove)
        state.signals.job_submitted.append(self._on_job_submitted)

    def _on_job_submitted(self, record: JobRecord) -> None:
        state, job = self._state, record.job
        if record.stage is not EXPECTED or record.demand not in state.demands.feasible:
            return
        key = (record.demand, job.power, job.processes, job.threads)
        if key not in self._could_start:
            self._could_start[key] = self._fits_at_rest(record)
        if not self._could_start[key]:
            self._lifecycle.close(record, "rejected", state.policy_reason(record, reasons.OVER_POWER_CAP))

    def _fits_at_rest(self, record: JobRecord) -> bool:
        """Whether the job could start on the empty cluster, with every node off that can sleep."""
        layout, lists = self._state.layout, [[self._others], [self._sleepers, self._others]]
        placement = place_in_order(layout, record.demand, [layout.all_cores], {}, lists)
        assert placement is not None
        return self._wattage.allows(
            self._at_rest + self._budget.needed_with(self._sleepers, record, placement.cores, False)
        )
