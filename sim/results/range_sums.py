"""Many sums over stretches of one long series, each with a threshold of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sums_from(levels: Array, weights: Array, first: Array, last: Array, least: Array) -> Array:
    """Return, for each question, the sum of `weights[first:last]` where `levels` is at least `least`.

    A pass for each threshold would be quadratic. This is a wavelet matrix: a pass for each bit of the thresholds'
    ranks moves the entries with that bit set to the back, and each stretch along with the entries that still tie.
    """
    thresholds, ranks = np.unique(least, return_inverse=True)
    levels, ranks, sums = np.searchsorted(thresholds, levels, side="right"), ranks + 1, np.zeros(len(least))
    for bit in reversed(range(len(thresholds).bit_length())):
        is_high, asks_high = (levels >> bit) & 1 == 1, (ranks >> bit) & 1 == 1
        highs, above = _running(is_high), _running(weights * is_high)
        sums += np.where(asks_high, 0, above[last] - above[first])
        lows = len(levels) - highs[-1]
        first, last = (np.where(asks_high, lows + highs[end], end - highs[end]) for end in (first, last))
        order = np.argsort(is_high, kind="stable")
        levels, weights = levels[order], weights[order]
    tied = _running(weights)
    total: Array = sums + tied[last] - tied[first]
    return total


def _running(values: Array) -> Array:
    sums = np.zeros(len(values) + 1, np.result_type(values, np.intp))
    np.cumsum(values, out=sums[1:])
    return sums
