"""Stands in for the policy until the moment that a run begins from, and starts the jobs that were running then."""

from collections.abc import Callable

from sim.execution.runner import Runner
from sim.kernel import ranges
from sim.kernel.ticks import snap
from sim.model.reasons import Reason
from sim.state.agenda import ARRIVAL
from sim.state.records import QUEUED, SET_ASIDE
from sim.state.run_state import RunState
from sim.takeover.beginning import Beginning

RECORDED = Reason("recorded", "The log has it waiting, before the run begins")


class Replay:
    """Starts each running job at its recorded time, so that its limit and its wait count from then."""

    def __init__(self, state: RunState, runner: Runner, beginning: Beginning, take_over: Callable[[], None]) -> None:
        """`take_over` puts the policy in charge."""
        self._state = state
        self._runner = runner
        self._now = beginning.now
        self._take_over = take_over
        self._placements = beginning.placements(state.jobs, state.layout, state.rules)
        starts = [(snap(beginning.starts[state.jobs.source[row]]), row) for row in self._placements]
        self._starts = sorted(starts, reverse=True)
        """Last first."""
        unseated = len(
            {job for job in beginning.starts for row in state.jobs.rows_of(job) if row not in self._placements}
        )
        if unseated:
            state.warnings.append(
                f"{unseated:,} of the {len(beginning.starts):,} running jobs do not fit the cluster beside the others, "
                "and wait instead; check that this is the log's cluster"
            )
        state.hooks.decide = self._decide
        for time in {self._now, *(time for time, _ in starts)}:
            state.schedule_awaited(time, ARRIVAL, self._ask_for_decision)
        # The run lasts until then, whatever happens to its jobs.
        state.open += 1

    def _ask_for_decision(self, _: object) -> None:
        self._state.changed = True

    def _decide(self) -> None:
        state, now = self._state, self._state.agenda.now
        while self._starts and self._starts[-1][0] <= now:
            row = self._starts.pop()[1]
            record, placement = state.jobs.records[row], self._placements[row]
            if record.stage in (QUEUED, SET_ASIDE) and state.pool.take(record.job, placement):
                self._runner.launch(record, placement.cores, ranges.size(placement.cores), placement.extras)
        state.waits.explain_rest(now, RECORDED, None)
        if now == self._now:
            state.schedule_awaited(now, ARRIVAL, self._hand_over)

    def _hand_over(self, _: object) -> None:
        self._state.open -= 1
        self._state.meter.restart(self._now)
        self._take_over()
