"""When running jobs are expected to give their cores back."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from math import inf
from operator import itemgetter
from typing import Any


class Releases:
    """How many cores come back at each time, kept in time order."""

    __slots__ = ("_before", "_mark", "cores", "journal", "times", "total")

    def __init__(self, expected: Iterable[tuple[float, int]] = ()) -> None:
        """Begin with these pairs of a time and a number of cores."""
        self.times: list[float] = []
        self.cores: list[int] = []
        self.journal: list[Any] | None = None
        """If somebody has put a list here, it gets the time and the cores of each change."""
        self._mark, self._before = -inf, 0
        """The last answer of `when`, and the cores that come back before it; the next answer is seldom far off."""
        for time, cores in sorted(expected, key=itemgetter(0)):
            if self.times and self.times[-1] == time:
                self.cores[-1] += cores
            else:
                self.times.append(time)
                self.cores.append(cores)
        self.total = sum(self.cores)

    def change(self, time: float, cores: int) -> None:
        """Add to the cores that come back at a time. A negative number takes them off."""
        times = self.times
        at = bisect_left(times, time)
        if at == len(times) or times[at] != time:
            times.insert(at, time)
            self.cores.insert(at, cores)
        elif self.cores[at] == -cores:
            del times[at], self.cores[at]
        else:
            self.cores[at] += cores
        self.total += cores
        if self.journal is not None:
            self.journal += (time, cores)
        if time < self._mark:
            self._before += cores

    def when(self, wanted: int, not_before: float = -inf) -> tuple[float, int] | None:
        """Return the first time by which `wanted` cores (at least one) are back, and how many more are by then."""
        times, cores, back = self.times, self.cores, self._before
        at = bisect_left(times, self._mark)
        while back >= wanted:
            at -= 1
            back -= cores[at]
        while at < len(times) and back + cores[at] < wanted:
            back += cores[at]
            at += 1
        if at == len(times):
            return None
        self._mark, self._before = times[at], back
        if times[at] > not_before:
            return times[at], back + cores[at] - wanted
        return not_before, back + sum(cores[at : bisect_right(times, not_before)]) - wanted
