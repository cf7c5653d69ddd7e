"""Jobs that crash by themselves, and clients that die."""

from functools import lru_cache
from math import log1p
from typing import TYPE_CHECKING

from sim.base.errors import InputError
from sim.base.random_streams import stream
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.leases import held_by, noticed_at
from sim.state.agenda import ARRIVAL, EXPIRY, FAILURE
from sim.state.records import DONE, Attempt, Record

if TYPE_CHECKING:
    from sim.engine import Engine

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
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._rules = rules = engine.rules
        self._client_leases = held_by(rules.leases, "client")
        self._dead_clients: set[Record] = set()
        if rules.recorded_failures:
            self._mark_recorded_failures()
        if rules.client_mtbf:
            lives = stream(engine.seed, "client").exponential(rules.client_mtbf, len(engine.workload))
            for record in engine.roster.by_submit():
                life = float(lives[engine.draw_numbers[record.job.row]])
                self._agenda.at(record.job.submit, ARRIVAL, self._plan_client_death, (record, life))

    def _mark_recorded_failures(self) -> None:
        table = self._engine.table
        if "recorded_status" in table:
            failed = table["recorded_status"].astype("string").isin(["0", "0.0"])
        elif "recorded_state" in table:
            failed = table["recorded_state"].astype("string").str.lower().isin(["failed"])
        else:
            raise InputError("recorded_failures: the workload records no outcomes; add a state column, or leave it out")
        for record, fails in zip(self._engine.roster.all(), failed.tolist(), strict=True):
            record.fails_at_end = fails

    def attempt_started(self, attempt: Attempt, length: float) -> None:
        rules, record = self._rules, attempt.record
        if record in self._dead_clients:
            self._engine.runner.kill(attempt, reasons.CLIENT_LOST)
        if not rules.crash_mtbf and not rules.crash_probability:
            return
        engine, row = self._engine, record.job.row
        block, at = divmod(int(engine.draw_numbers[row]), _BLOCK)
        part = row - int(engine.source.searchsorted(engine.source[row]))
        whether, where, when = _draws(engine.seed, attempt.number, block, part)[at]
        after = [where * length] if whether < rules.crash_probability else []
        after += [-rules.crash_mtbf * log1p(-when)] if rules.crash_mtbf else []
        if after and snap(min(after)) < length:
            self._agenda.at(attempt.start + min(after), FAILURE, self._crash, attempt)

    def _crash(self, attempt: Attempt) -> None:
        if attempt.end is None and attempt.died is None:
            self._engine.runner.fail(attempt, reasons.CRASH)

    def _plan_client_death(self, planned: tuple[Record, float]) -> None:
        self._agenda.at(self._agenda.now + planned[1], FAILURE, self.kill_client, planned[0])

    def kill_client(self, record: Record) -> bool:
        """The job keeps its place or its nodes until the client's lease lapses."""
        if record.stage is DONE or record in self._dead_clients:
            return False
        self._dead_clients.add(record)
        if record.attempt and record.attempt.end is None:
            self._engine.runner.kill(record.attempt, reasons.CLIENT_LOST)
        time = noticed_at(self._client_leases, record.job.submit, record.job.submit, self._agenda.now)
        self._engine.expect(time, EXPIRY, self._client_expires, record)
        return True

    def replace_client(self, record: Record) -> None:
        self._dead_clients.discard(record)

    def _client_expires(self, record: Record) -> None:
        if record.stage is not DONE and record in self._dead_clients:
            self._engine.runner.cancel(record, self._engine.in_its_words(record, reasons.CLIENT_LOST))
