"""The attempts that have resources now, and when the scheduler expects these back."""

from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.releases import Releases
from sim.kernel.rooms import Claim, Claims
from sim.state.pool import Pool
from sim.state.records import Attempt


class RunningAttempts:
    """The attempts that the scheduler believes to be running."""

    __slots__ = (
        "_pool", "_releases", "_return_of", "_returns", "_shutdowns", "attempts", "claimed_count", "claims", "dead",
        "last_end", "recent", "started",
    )  # fmt: skip

    def __init__(self, pool: Pool) -> None:
        """Begin with no attempt. The pool says which cores will not come back as free."""
        self._pool = pool
        self.attempts: dict[Attempt, None] = {}
        """In the order they started."""
        self.dead: dict[Attempt, None] = {}
        """Those of them that have died without the scheduler knowing."""
        self.claims: dict[Attempt, tuple[float, Attempt | None]] = {}
        """Those of them that wait for their nodes to boot, each with since when, and its job's attempt before it."""
        self.claimed_count = 0
        self._shutdowns: dict[Claim, None] = {}
        """The cores of nodes that are shutting down, which come back as a job's do."""
        self.recent: list[Attempt] = []
        """All attempts, ended or not, that are not yet in the archive."""
        self.started = 0
        self.last_end: float | None = None
        self._releases: Releases | None = None
        """Kept up to date only once a policy has asked for it."""
        self._returns: Claims | None = None
        """The same with the particular resources, for plans by node."""
        self._return_of: dict[Attempt | Claim, Claim] = {}

    def add(self, attempt: Attempt) -> None:
        """Count an attempt as running."""
        self.started += 1
        self.recent.append(attempt)
        self._expect(attempt)

    def add_claim(self, attempt: Attempt, now: float, previous: Attempt | None) -> None:
        """Count an attempt as running, although it starts only when its nodes are on."""
        self.claims[attempt] = (now, previous)
        self.claimed_count += attempt.count
        self._expect(attempt)

    def end_claim(self, attempt: Attempt) -> tuple[float, Attempt | None]:
        """Return a claim's entry, and count it as a claim no longer."""
        self.claimed_count -= attempt.count
        return self.claims.pop(attempt)

    def note_start(self, attempt: Attempt) -> None:
        """Put an attempt whose claim has ended behind all that have started."""
        self.started += 1
        self.recent.append(attempt)
        self.attempts[attempt] = self.attempts.pop(attempt)

    def _expect(self, attempt: Attempt) -> None:
        self.attempts[attempt] = None
        if self._releases is not None:
            self._releases.change(attempt.expected_end, attempt.count)
        if self._returns is not None:
            self._add_return(self._returns, attempt)

    def remove(self, attempt: Attempt) -> None:
        """Count an attempt as ended. Call it before the pool gets the cores back."""
        if attempt not in self.claims:
            self.last_end = attempt.end
        del self.attempts[attempt]
        if attempt.died is not None:
            del self.dead[attempt]
        if self._releases is not None:
            count = ranges.size(self.returning(attempt)) if self._pool.withdrawn else attempt.count
            if count:
                self._releases.change(attempt.expected_end, -count)
        if self._returns is not None and attempt in self._return_of:
            self._returns.remove(self._return_of.pop(attempt))

    def _add_return(self, returns: Claims, attempt: Attempt) -> None:
        cores = self.returning(attempt)
        if cores:
            self._return_of[attempt] = claim = Claim(attempt.start, attempt.expected_end, cores, attempt.extras)
            returns.add(claim)

    def add_shutdown(self, shutdown: Claim) -> None:
        """Expect the cores of nodes that have begun to shut down."""
        self._shutdowns[shutdown] = None
        self._change_releases(shutdown, +1)
        if self._returns is not None:
            self._add_shutdown_return(self._returns, shutdown)

    def remove_shutdown(self, shutdown: Claim) -> None:
        """Expect them no longer."""
        del self._shutdowns[shutdown]
        self._change_releases(shutdown, -1)
        if self._returns is not None and shutdown in self._return_of:
            self._returns.remove(self._return_of.pop(shutdown))

    def _change_releases(self, shutdown: Claim, sign: int) -> None:
        if self._releases is not None and (cores := ranges.difference(shutdown.cores, self._pool.withdrawn)):
            self._releases.change(shutdown.end, sign * ranges.size(cores))

    def _add_shutdown_return(self, returns: Claims, shutdown: Claim) -> None:
        if cores := ranges.difference(shutdown.cores, self._pool.withdrawn):
            self._return_of[shutdown] = claim = Claim(shutdown.start, shutdown.end, cores)
            returns.add(claim)

    def take_ended(self) -> list[Attempt]:
        """Remove from `recent`, and return, the attempts that started before the oldest that still runs."""
        oldest = next((attempt for attempt in self.attempts if attempt not in self.claims), None)
        ended = self.recent[: self.recent.index(oldest) if oldest else None]
        del self.recent[: len(ended)]
        return ended

    def returning(self, attempt: Attempt) -> Bounds:
        """Return the attempt's cores that will be free once it ends."""
        if attempt.record.job.workflow in self._pool.holds:
            return []
        return ranges.difference(attempt.cores, self._pool.withdrawn) if self._pool.withdrawn else attempt.cores

    def expect_end(self, attempt: Attempt, time: float) -> None:
        """Move the time at which an attempt is expected to end."""
        count = 0 if self._releases is None else ranges.size(self.returning(attempt))
        if self._releases is not None and count:
            self._releases.change(attempt.expected_end, -count)
            self._releases.change(time, count)
        attempt.expected_end = time
        if self._returns is not None and attempt in self._return_of:
            self._returns.remove(self._return_of.pop(attempt))
            self._add_return(self._returns, attempt)

    def releases(self) -> Releases:
        """Return how many cores are expected back at each time."""
        if self._releases is None:
            returns, all_return = [], not (self._pool.withdrawn or self._pool.holds)
            for attempt in self.attempts:
                cores = attempt.count if all_return else ranges.size(self.returning(attempt))
                if cores:
                    returns.append((attempt.expected_end, cores))
            self._releases = Releases(returns)
            for shutdown in self._shutdowns:
                self._change_releases(shutdown, +1)
        return self._releases

    def returns(self) -> Claims:
        """Return the resources that are expected back, in order of time."""
        if self._returns is None:
            self._returns = Claims([])
            for attempt in self.attempts:
                self._add_return(self._returns, attempt)
            for shutdown in self._shutdowns:
                self._add_shutdown_return(self._returns, shutdown)
        return self._returns

    def forget_releases(self) -> None:
        """Have the releases worked out afresh, since holds, nodes or estimates have changed."""
        self._releases = self._returns = None
        self._return_of.clear()
