"""A grid's carbon intensity or price over time."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.kernel.ticks import snap

SIGNALS = ("carbon", "price")
_TIE = 1e-9
"""Means that differ by this share count as equal."""


class Series:
    """Values that each hold until the next time. The first also holds before, and the last after. It never changes."""

    def __init__(self, times: list[float], values: list[float]) -> None:
        """The times must increase."""
        self.times = times
        self.values = values
        areas = (value * (end - start) for (start, end), value in zip(pairwise(times), values, strict=False))
        self._before = list(accumulate(areas, initial=0.0))

    def __deepcopy__(self, _: object) -> "Series":
        """Return itself."""
        return self

    def mean(self, start: float, end: float) -> float:
        """Return the mean from `start` until `end`, or the value at `start` if the two are equal."""
        times, values = self.times, self.values
        first, last = max(bisect_right(times, start) - 1, 0), max(bisect_left(times, end) - 1, 0)
        if last <= first:
            return values[first]
        # The two ends are added apart, as a difference of long sums would blur a short stretch.
        area = values[first] * (times[first + 1] - start) + values[last] * (end - times[last])
        return (area + (self._before[last] - self._before[first + 1])) / (end - start)

    def lowest(self, earliest: float, latest: float, length: float) -> float:
        """Return the first start between these two from which the mean over `length` is least."""
        starts = {earliest, latest, *self._times_within(earliest, latest)}
        starts.update(snap(end - length) for end in self._times_within(earliest + length, latest + length))
        means = [(start, self.mean(start, start + length)) for start in sorted(starts) if earliest <= start <= latest]
        least = min(mean for _, mean in means)
        return next(start for start, mean in means if mean <= least + _TIE * abs(least))

    def _times_within(self, start: float, end: float) -> list[float]:
        return self.times[bisect_right(self.times, start) : bisect_left(self.times, end)]

    def weigh(self, times: NDArray[Any], watts: NDArray[Any]) -> float:
        """Return the sum of value x joules, for a draw of `watts[i]` from `times[i]` until the next of `times`."""
        own = np.array(self._times_within(times[0], times[-1]))
        edges = np.union1d(times, own) if len(own) else times
        rows = np.maximum(np.searchsorted(self.times, edges[:-1], side="right") - 1, 0)
        draws = watts[np.searchsorted(times, edges[:-1], side="right") - 1]
        return float(np.sum(np.array(self.values)[rows] * draws * np.diff(edges)))
