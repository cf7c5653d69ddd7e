"""Draws the arrivals to come, as stretches of the log's past from the same time of the week."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from workloads.tabular.table import Floats

DAY, WEEK = 86_400.0, 7 * 86_400.0
MOST_PERIODS = 8
"""Only so many of the last weeks are drawn from, since a site's load changes."""
_LEAST_PARTS = 4


class Arrivals:
    """Fills each coming week with an earlier one, a day at a time. A shorter log gives its days, or its quarters."""

    def __init__(self, submits: Floats, now: float) -> None:
        """`submits` are the times of all submissions so far, in order."""
        self._submits, self._now = submits, now
        span = now - float(submits[0]) if len(submits) else 0.0
        self._period = next((period for period in (WEEK, DAY) if span >= period), span / _LEAST_PARTS)
        self._periods = min(int(span / self._period + 1e-9), MOST_PERIODS) if span else 0
        self.block = min(self._period, DAY)
        """The length of one stretch, which is 0 if the log has no past."""
        self.first = int(submits.searchsorted(now - self._periods * self._period))
        """The position of the first submission that can be drawn."""

    def most_blocks(self, jobs: int) -> int:
        """Return how many stretches bring about so many jobs."""
        if not self._periods:
            return 0
        return int(jobs / max(len(self._submits) - self.first, 1) * self._periods * self._period / self.block) + 1

    def draw(self, random: Generator, blocks: int) -> tuple[NDArray[np.intp], Floats]:
        """Return the positions of the jobs that come again in so many stretches, and when. More begin the same."""
        if not (self._periods and blocks):
            return np.empty(0, np.intp), np.empty(0)
        numbers = np.arange(blocks)
        periods, places = np.divmod(numbers, round(self._period / self.block))
        back = 1 + (random.random(periods[-1] + 1) * self._periods).astype(int)
        sources = self._now - back[periods] * self._period + places * self.block
        firsts, lasts = (self._submits.searchsorted(edge, "right") for edge in (sources, sources + self.block))
        counts = lasts - firsts
        positions = np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        return positions, self._submits[positions] + np.repeat(self._now + numbers * self.block - sources, counts)
