"""Makes every run end: at its horizon, by a stall, or with an error if its policy only spins."""

from math import inf

from sim.base.errors import InputError
from sim.base.units import format_time
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.kernel.ticks import TICK, snap
from sim.model import reasons
from sim.model.reasons import Reason
from sim.state.agenda import HORIZON
from sim.state.records import DONE
from sim.state.run_state import RunState

PACE_DECISIONS = 125_000
"""The decisions between two looks at the pace."""
_MOST_IDLE_DECISIONS = 100_000_000
"""What lies further ahead than this, at the policy's pace, is out of reach."""


class Ending:
    """Ends a run in which jobs are still open."""

    def __init__(self, state: RunState, lifecycle: Lifecycle, runner: Runner) -> None:
        """Put the horizon, if there is one, on the agenda."""
        self._state = state
        self._lifecycle = lifecycle
        self._runner = runner
        self._quiet: tuple[float, int] | None = None
        """Since when nothing has happened, and the activity until then."""
        self._last_pace: tuple[float, tuple[int, int]] | None = None
        horizon, start = state.rules.horizon, state.agenda.now
        if horizon is None:
            return
        if state.rules.now is not None and horizon <= state.rules.now:
            raise InputError("horizon: it is not after now; move it later")
        if horizon <= start:
            raise InputError(
                f"horizon: {format_time(horizon)} is not after the first submission, at "
                f"{format_time(start)}; give a time on the workload's own clock"
            )
        state.agenda.at(horizon, HORIZON, self.finish, reasons.HORIZON)

    def _activity(self) -> int:
        return self._state.running.started + self._state.awaited_in_all

    def watch_for_stall(self) -> None:
        """Book the stall if no event comes before it. Call it while nothing runs and nothing is awaited."""
        agenda, activity = self._state.agenda, self._activity()
        if self._quiet is None or self._quiet[1] != activity:
            self._quiet = (agenda.now, activity)
        deadline = snap(self._quiet[0] + self._state.rules.stall)
        if agenda.next_time() > deadline:
            agenda.at(deadline, HORIZON, self._stall, activity)

    def _stall(self, activity: int) -> None:
        # A process may have submitted a job since this was booked.
        if activity == self._activity() and not self._state.awaited_events:
            self.finish(reasons.STALLED)

    def watch_pace(self) -> int:
        """Refuse a policy that decides so often, and to so little effect, that the run would never end.

        Returns after how many decisions to call it again.
        """
        state = self._state
        now, progress = state.agenda.now, (self._activity(), state.open)
        last, self._last_pace = self._last_pace, (now, progress)
        if last is None or last[1] != progress:
            return PACE_DECISIONS
        pace = (now - last[0]) / PACE_DECISIONS
        if state.running.attempts or state.awaited_events:
            goal = state.agenda.next_event()
        else:
            goal = min(now + state.rules.stall, state.rules.horizon or inf)
        if pace < 1 - TICK and goal - now > pace * _MOST_IDLE_DECISIONS:
            raise state.policy_error(
                None,
                f"made {PACE_DECISIONS:,} decisions in {format_time(now - last[0])} s and started nothing, "
                "so the run would never end; wake it less often",
            )
        return PACE_DECISIONS

    def finish(self, reason: Reason) -> None:
        """Leave every open job unfinished for this reason, and end the run for good."""
        state = self._state
        for attempt in list(state.running.attempts):
            self._runner.end(attempt, "unfinished", reason)
        for record in state.jobs.remaining():
            if record.stage is not DONE:
                self._lifecycle.close(record, "unfinished", reason)
        state.open, state.is_over = 0, True
        state.agenda.due.clear()
