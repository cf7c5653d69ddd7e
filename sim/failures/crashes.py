"""Jobs that crash by themselves."""

from functools import lru_cache
from math import inf, log1p

from sim.base.errors import InputError
from sim.base.random_streams import stream
from sim.execution.runner import Runner
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.state.agenda import FAILURE
from sim.state.records import Attempt
from sim.state.run_state import RunState

_BLOCK = 64


@lru_cache(maxsize=256)
def _draws(seed: int, attempt: int, block: int, part: int) -> list[list[float]]:
    """Three numbers for each of a block of jobs, so that every policy meets the same crashes.

    The first part of a split job meets what the whole job would have, and the others have streams of their own.
    """
    member = (attempt, block, part) if part else (attempt, block)
    numbers: list[list[float]] = stream(seed, "crash", *member).random((_BLOCK, 3)).tolist()
    return numbers


class Crashes:
    """Lets attempts crash at random, and jobs fail where their log says that they did."""

    def __init__(self, state: RunState, runner: Runner) -> None:
        """Subscribe to the starts of attempts, if the rules let them crash."""
        self._state = state
        self._runner = runner
        if state.rules.recorded_failures:
            self._mark_recorded_failures()
        if state.rules.crash_mtbf or state.rules.crash_probability:
            state.signals.attempt_started.append(self._on_attempt_started)

    def _mark_recorded_failures(self) -> None:
        table = self._state.jobs.table
        if "recorded_status" in table:
            failed = table["recorded_status"].astype("string").isin(["0", "0.0"])
        elif "recorded_state" in table:
            failed = table["recorded_state"].astype("string").str.lower().isin(["failed"])
        else:
            raise InputError("recorded_failures: the workload records no outcomes; add a state column, or leave it out")
        for record, fails in zip(self._state.jobs.all(), failed.tolist(), strict=True):
            record.fails_at_end = fails

    def _on_attempt_started(self, attempt: Attempt) -> None:
        rules, jobs, row = self._state.rules, self._state.jobs, attempt.record.job.row
        block, at = divmod(jobs.draw_numbers[row], _BLOCK)
        part = row - jobs.rows_of(jobs.source[row]).start
        whether, where, when = _draws(self._state.seed, attempt.number, block, part)[at]
        after = where * attempt.length if whether < rules.crash_probability else inf
        if rules.crash_mtbf:
            after = min(after, -rules.crash_mtbf * log1p(-when))
        if snap(after) < attempt.length and (rules.now is None or attempt.start + after >= rules.now):
            self._state.agenda.at(attempt.start + after, FAILURE, self._crash, attempt)

    def _crash(self, attempt: Attempt) -> None:
        if attempt.end is None and attempt.died is None:
            self._runner.fail(attempt, reasons.CRASH)
