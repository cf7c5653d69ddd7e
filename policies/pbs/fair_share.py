"""The tree of shares, and each user's decaying usage."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import heapify, heappop, heapreplace
from typing import Annotated

from pydantic import Field

from sim.base.options import Options
from sim.model.job import Job

ROOT, UNKNOWN = "root", "unknown"


class Share(Options):
    """One entry of the tree: a user or a group, with its shares among its parent's children."""

    name: str
    parent: str = ROOT
    shares: Annotated[int, Field(ge=0)]


def fault_in_tree(entries: Iterable[Share]) -> tuple[int, str] | None:
    """Return the position of the first bad entry and what is wrong with it, or None if the tree is sound."""
    known = {ROOT, UNKNOWN}
    for at, entry in enumerate(entries):
        if entry.name in known:
            return at, f"{entry.name!r} is there already; keep one entry"
        if entry.parent not in known:
            return at, f"the parent {entry.parent!r} is not defined above {entry.name!r}; list parents first"
        known.add(entry.name)
    return None


@dataclass(slots=True)
class _Usage:
    seconds: float
    since: float
    cores: int = 0
    """The cores that have been in use since then."""


class FairShare:
    """Ranks users by their fraction of the machine over their usage."""

    def __init__(self, entries: Iterable[Share], unknown_shares: int, half_life: float, start: float) -> None:
        """Build the tree. Usage is halved at each multiple of `half_life` after `start`."""
        tree = [(UNKNOWN, ROOT, unknown_shares), *((entry.name, entry.parent, entry.shares) for entry in entries)]
        self._entries: dict[str | None, tuple[str, int]] = {name: (parent, shares) for name, parent, shares in tree}
        self._totals: Counter[str] = Counter()
        for parent, shares in self._entries.values():
            self._totals[parent] += shares
        self._half_life = half_life
        self._start = start
        self._usage: dict[str | None, _Usage] = {}
        self._fractions: dict[str | None, float] = {ROOT: 1.0}
        self.provisional: dict[str | None, float] = {}
        """The CPU time asked for by the jobs started in this cycle."""

    def meet(self, user: str | None) -> bool:
        """Add an unlisted user to the tree, and return whether it was new, which lowers the other unlisted ones."""
        if user in self._entries or user == ROOT:
            return False
        self._entries[user] = (UNKNOWN, 1)
        self._totals[UNKNOWN] += 1
        self._fractions = {ROOT: 1.0}
        return True

    def fraction(self, name: str | None) -> float:
        """Return the fraction of the machine that the tree gives to the user or group."""
        lineage = []
        entry = name
        while entry not in self._fractions:
            lineage.append(entry)
            entry = self._entries[entry][0]
        for entry in reversed(lineage):
            parent, shares = self._entries[entry]
            self._fractions[entry] = shares and shares / self._totals[parent] * self._fractions[parent]
        return self._fractions[name]

    def remember(self, user: str | None, now: float, seconds: float) -> None:
        """Add to a user's usage what was used before the scheduler took over."""
        self.meet(user)
        self._up_to(user, now).seconds += seconds

    def count_cores(self, user: str | None, now: float, cores: int) -> None:
        """Add `cores`, which is negative at a job's end, to those that the user is charged for from now on."""
        self._up_to(user, now).cores += cores

    def offers(self, jobs: Iterable[Job], now: float) -> Iterator[Job]:
        """Yield the jobs so that the next is always the first of the user with the highest fraction over usage."""
        lists: dict[str | None, deque[tuple[int, Job]]] = {}
        for at, job in enumerate(jobs):
            lists.setdefault(job.user, deque()).append((at, job))

        def rank(user: str | None) -> tuple[float, int, str | None]:
            usage = self._up_to(user, now).seconds + self.provisional.get(user, 0)
            # Rounded, so that equal ratios tie whatever their float error.
            return -float(f"{self.fraction(user) / usage:.12e}"), lists[user][0][0], user

        heap = list(map(rank, lists))
        heapify(heap)
        while heap:
            # Ranks only fall within a cycle, so the top is right once it is up to date.
            user = heap[0][2]
            if not lists[user]:
                heappop(heap)
                continue
            fresh = rank(user)
            if fresh != heap[0]:
                heapreplace(heap, fresh)
            else:
                yield lists[user].popleft()[1]

    def _up_to(self, user: str | None, now: float) -> _Usage:
        """Return the user's usage as of `now`. It is halved on time, whether or not a cycle falls there."""
        usage = self._usage.get(user) or self._usage.setdefault(user, _Usage(1.0, now))
        if usage.since == now:
            return usage
        done, due = (int((time - self._start) // self._half_life) for time in (usage.since, now))
        for number in range(done + 1, due + 1):
            halving, before = self._start + number * self._half_life, usage.seconds
            usage.seconds = max((before + usage.cores * (halving - usage.since)) // 2, 1)
            usage.since = halving
            if usage.seconds == before and number > done + 1:
                usage.since = self._start + due * self._half_life
                break
        usage.seconds += usage.cores * (now - usage.since)
        usage.since = now
        return usage
