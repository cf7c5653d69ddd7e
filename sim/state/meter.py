"""Adds up, as the clock moves, the core-seconds that belong to no live attempt."""

from sim.kernel import ranges
from sim.state.health import Health
from sim.state.pool import Pool
from sim.state.running import RunningAttempts


class Meter:
    """Measures idle time itself, and does not take it as the remainder, so the ledger's balance is a real check."""

    def __init__(self, pool: Pool, running: RunningAttempts, health: Health, start: float) -> None:
        """Begin to measure at `start`."""
        self._pool = pool
        self._running = running
        self._health = health
        self.restart(start)

    def restart(self, now: float) -> None:
        """Forget what was measured, since the ledger begins with the first submission."""
        self._since = now
        self._held = self._stale = self._down = self._idle = 0.0
        self._at_last_end = (0.0, 0.0, 0.0, 0.0)

    def advance(self, now: float) -> None:
        """Add the stretch that ends now to the classes that the cores were in during it."""
        since, pool = self._since, self._pool
        if self._running.last_end == since:
            self._at_last_end = (self._held, self._stale, self._down, self._idle)
        seconds = now - since
        self._since = now
        if self._running.claims:
            self._held += seconds * self._running.claimed_count
        if pool.stopping_count:
            self._idle += seconds * pool.stopping_count
        if self._health.dead_count or self._running.dead:
            self._advance_with_failures(seconds)
            return
        self._idle += seconds * (pool.free_count + pool.parked_count)
        if pool.held_count:
            self._held += seconds * pool.held_count

    def _advance_with_failures(self, seconds: float) -> None:
        pool, dead, down = self._pool, self._health.dead_cores, self._health.dead_count
        stale = dead_in_attempts = dead_in_holds = 0
        for attempt in self._running.dead:
            stale += attempt.count
            dead_in_attempts += ranges.size(ranges.intersection(attempt.cores, dead))
        for hold in pool.holds.values():
            dead_in_holds += ranges.size(ranges.intersection(hold.cores, dead))
        for attempt in self._running.claims:
            dead_in_holds += ranges.size(ranges.intersection(attempt.cores, dead))
        self._down += seconds * down
        self._stale += seconds * (stale - dead_in_attempts)
        self._held += seconds * (pool.held_count - dead_in_holds)
        self._idle += seconds * (pool.free_count + pool.parked_count - (down - dead_in_attempts - dead_in_holds))

    def totals(self) -> dict[str, float]:
        """Return the core-seconds of each class, from the first submission to the last end."""
        self.advance(self._since)
        return dict(zip(("held", "stale", "down", "idle"), self._at_last_end, strict=True))
