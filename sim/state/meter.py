"""Adds up, as the clock moves, the core-seconds that belong to no live attempt."""

from typing import TYPE_CHECKING

from sim.kernel import ranges

if TYPE_CHECKING:
    from sim.engine import Engine


class Meter:
    """Idle time is measured here, not taken as the remainder, so the ledger's balance is a real check."""

    def __init__(self, engine: "Engine") -> None:
        self._pool = engine.pool
        self._runner = engine.runner
        self._health = engine.health
        self._since = engine.agenda.now
        self._held = self._stale = self._down = self._idle = 0.0
        self._at_last_end = (0.0, 0.0, 0.0, 0.0)

    def advance(self, now: float) -> None:
        since, pool = self._since, self._pool
        if self._runner.last_end == since:
            self._at_last_end = (self._held, self._stale, self._down, self._idle)
        seconds = now - since
        self._since = now
        if self._health.dead_count or self._runner.dead:
            self._advance_with_failures(seconds)
            return
        self._idle += seconds * (pool.free_count + pool.parked_count)
        if pool.held_count:
            self._held += seconds * pool.held_count

    def _advance_with_failures(self, seconds: float) -> None:
        pool, dead, down = self._pool, self._health.dead_cores, self._health.dead_count
        stale = dead_in_attempts = dead_in_holds = 0
        for attempt in self._runner.dead:
            stale += attempt.count
            dead_in_attempts += ranges.size(ranges.intersection(attempt.cores, dead))
        for hold in pool.holds.values():
            dead_in_holds += ranges.size(ranges.intersection(hold.cores, dead))
        self._down += seconds * down
        self._stale += seconds * (stale - dead_in_attempts)
        self._held += seconds * (pool.held_count - dead_in_holds)
        self._idle += seconds * (pool.free_count + pool.parked_count - (down - dead_in_attempts - dead_in_holds))

    def totals(self) -> dict[str, float]:
        """From the first submission to the last end."""
        self.advance(self._since)
        return dict(zip(("held", "stale", "down", "idle"), self._at_last_end, strict=True))
