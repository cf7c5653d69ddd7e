# cython: infer_types=True, cpow=True
"""Usage, and the fair-share factors that Slurm's Fair Tree makes of it."""

from operator import attrgetter
from typing import Any

INF = float("inf")
_BY_RANK = attrgetter("rank_key")


class Branch:
    """An account, or a user in one, with its shares and its decayed usage."""

    def __init__(self, shares: float, is_user: bool) -> None:
        """Begin with no usage. Infinite shares put a user before all the others in the account."""
        self.shares = shares
        self.is_user = is_user
        self.children: list[Branch] = []
        self.usage = 0.0
        """As of the last calculation."""
        self.ended = 0.0
        """The usage of the user's jobs that have ended since."""
        self.cores = 0.0
        """Those of the user's jobs that have run since before the last calculation."""
        self.level = 0.0
        """Its part of its siblings' shares, over its part of their usage."""
        self.rank_key = (0.0, False)
        self.factor = 1.0


class FairTree:
    """Charges running jobs once a period, and ranks the users so that a better-placed account's all come first."""

    def __init__(self, period: float, half_life: float | None, charges_at_end: bool) -> None:
        """Begin with only the root."""
        self.root = Branch(1, False)
        self.users: list[Branch] = []
        self._period = period
        self._decay = max(1 - 0.693 / half_life, 0.0) if half_life else 1.0
        """What is left of usage after a second."""
        self._charges_at_end = charges_at_end
        self._as_of = -INF
        self._started: dict[Any, tuple[Branch, float, float]] = {}
        """The jobs that have started since the last calculation: their user, cores and start."""
        self._next_rank = self._rank = 0

    def remember(self, user: Branch, usage: float) -> None:
        """Add what a user has used before the first calculation."""
        user.usage += usage

    def start(self, job: Any, user: Branch, cores: float, now: float) -> None:
        """Charge the user for so many cores from now on."""
        self._started[job] = (user, cores, now)

    def end(self, job: Any, user: Branch, cores: float, now: float) -> None:
        """Stop charging for a job."""
        since = self._as_of
        if job in self._started:
            since = self._started.pop(job)[2]
        else:
            user.cores = max(user.cores - cores, 0.0)
        if self._charges_at_end:
            user.ended += self._charge(cores, now - since)

    def _charge(self, cores: float, seconds: float) -> float:
        return float(cores * seconds * self._decay**seconds)

    def advance(self, time: float, periods: int) -> None:
        """Carry out so many calculations, the last at this time. No job has started or ended since the first."""
        self._decay_over(1)
        first = time - (periods - 1) * self._period
        for user, cores, since in self._started.values():
            user.usage += self._charge(cores, first - since)
            user.cores += cores
        self._started.clear()
        if periods > 1:
            self._decay_over(periods - 1)
        self._as_of = time

    def _decay_over(self, periods: int) -> None:
        each = self._decay**self._period
        left = each**periods
        added = self._period * each * (periods if each == 1 else (1 - left) / (1 - each))
        for user in self.users:
            user.usage = (user.usage + user.ended) * left + user.cores * added
            user.ended = 0.0

    def rank(self) -> None:
        """Give every user the factor rank / users, walking the tree with the least served first."""
        self._add_up(self.root)
        self._next_rank = self._rank = len(self.users)
        self._walk(self.root.children[:], False)

    def _add_up(self, account: Branch) -> None:
        """Work out an account's usage, and the levels of all below it."""
        usage = shares = 0.0
        for child in account.children:
            if not child.is_user:
                self._add_up(child)
            usage += child.usage
            shares += child.shares if child.shares < INF else 0
        account.usage = usage
        for child in account.children:
            if not child.shares:
                child.level = 0.0
            elif not child.usage or child.shares == INF:
                child.level = INF
            else:
                child.level = (child.shares / shares) / (child.usage / usage)
            child.rank_key = (-child.level, not child.is_user)

    def _walk(self, siblings: list[Branch], is_tied: bool) -> None:
        """Equals share the higher rank. Tied accounts are merged, and a tie passes down to the first user below."""
        siblings.sort(key=_BY_RANK)
        at = 0
        while at < len(siblings):
            branch = siblings[at]
            at += 1
            if branch.is_user:
                self._rank = self._rank if is_tied else self._next_rank
                self._next_rank -= 1
                branch.factor = self._rank / len(self.users)
            else:
                below = branch.children[:]
                while at < len(siblings) and _is_level(siblings[at], branch):
                    other = siblings[at]
                    below += other.children
                    at += 1
                self._walk(below, is_tied)
            is_tied = at < len(siblings) and _is_level(siblings[at], branch)


def _is_level(one: Branch, other: Branch) -> bool:
    return one.level == other.level
