"""The attempts that have resources now, and when the scheduler expects these back."""

from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.releases import Releases
from sim.kernel.rooms import Claim, Claims
from sim.state.pool import Pool
from sim.state.records import Attempt


class RunningAttempts:
    """The attempts that the scheduler believes to be running."""

    __slots__ = ("_pool", "_releases", "_return_of", "_returns", "attempts", "dead", "last_end", "recent", "started")

    def __init__(self, pool: Pool) -> None:
        """Begin with no attempt. The pool says which cores will not come back as free."""
        self._pool = pool
        self.attempts: dict[Attempt, None] = {}
        """In the order they started."""
        self.dead: dict[Attempt, None] = {}
        """Those of them that have died without the scheduler knowing."""
        self.recent: list[Attempt] = []
        """All attempts, ended or not, that are not yet in the archive."""
        self.started = 0
        self.last_end: float | None = None
        self._releases: Releases | None = None
        """Kept up to date only once a policy has asked for it."""
        self._returns: Claims | None = None
        """The same with the particular resources, for plans by node."""
        self._return_of: dict[Attempt, Claim] = {}

    def add(self, attempt: Attempt) -> None:
        """Count an attempt as running."""
        self.started += 1
        self.recent.append(attempt)
        self.attempts[attempt] = None
        if self._releases is not None:
            self._releases.change(attempt.expected_end, attempt.count)
        if self._returns is not None:
            self._add_return(self._returns, attempt)

    def remove(self, attempt: Attempt) -> None:
        """Count an attempt as ended. Call it before the pool gets the cores back."""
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

    def take_ended(self) -> list[Attempt]:
        """Remove from `recent`, and return, the attempts that started before the oldest that still runs."""
        oldest = next(iter(self.attempts), None)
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
        return self._releases

    def returns(self) -> Claims:
        """Return the resources that are expected back, in order of time."""
        if self._returns is None:
            self._returns = Claims([])
            for attempt in self.attempts:
                self._add_return(self._returns, attempt)
        return self._returns

    def forget_releases(self) -> None:
        """Have the releases worked out afresh, since holds, nodes or estimates have changed."""
        self._releases = self._returns = None
        self._return_of.clear()
