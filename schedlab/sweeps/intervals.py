"""Confidence intervals over seeds: for a mean, and for a paired difference and its share of the baseline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim.base.errors import InputError, suggest

KINDS = ("t", "log", "bootstrap")
_RESAMPLES = 9999
_MOST_DRAWS = 20_000_000

Floats = NDArray[np.float64]


class Method(NamedTuple):
    """Says how intervals are worked out."""

    kind: str = "t"
    confidence: float = 0.95

    @classmethod
    def checked(cls, interval: Any, confidence: Any = 0.95) -> "Method":
        """Return the method that a user's arguments name."""
        kind = str(interval).strip().lower()
        if kind not in KINDS:
            raise InputError(f"interval: unknown interval {interval!r}; {suggest(kind, KINDS)}")
        if not isinstance(confidence, float | np.floating) or not 0 < confidence < 1:
            raise InputError(f"confidence: {confidence!r} is not between 0 and 1; give such as 0.95")
        return cls(kind, float(confidence))


class Estimate(NamedTuple):
    """Holds a mean with its confidence interval."""

    runs: int
    mean: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan
    """The two-sided p-value, by Student's t, of the hypothesis that the mean is 0."""


def _by_student(known: Floats, confidence: float) -> Estimate:
    """If all values are the same they tell nothing of the spread, and get no interval."""
    if not len(known):
        return Estimate(0, np.nan)
    if np.ptp(known) <= 1e-12 * np.abs(known).max():
        return Estimate(len(known), float(known[0]))
    # Student's distribution, without the seconds that scipy.stats takes to import.
    from scipy.special import stdtr, stdtrit

    mean, error, freedom = float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known))), len(known) - 1
    half = error * float(stdtrit(freedom, (1 + confidence) / 2))
    return Estimate(len(known), mean, mean - half, mean + half, float(2 * stdtr(freedom, -abs(mean) / error)))


def estimate(values: Any, method: Method) -> Estimate:
    """Return the mean of the known values. Whatever the method, it is the plain mean."""
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    found = _by_student(known, method.confidence)
    if np.isnan(found.low):
        return found
    if method.kind == "bootstrap":
        low, high = _ends(known[_resamples(len(known))].mean(axis=1), method)
    elif method.kind == "log" and known.min() >= 0:
        # The logarithm of the mean has the standard error of the mean, over the mean.
        factor = np.exp((found.high - found.mean) / found.mean)
        low, high = found.mean / factor, found.mean * factor
    else:
        low, high = found.low, found.high
    return found._replace(low=float(low), high=float(high))


def paired(own: Floats, base: Floats, method: Method) -> tuple[Estimate, tuple[float, float, float]]:
    """Return the mean of `own` less `base`, and that as a share of the baseline's mean with its two ends."""
    found = estimate(own - base, method._replace(kind="t") if method.kind == "log" else method)
    scale = abs(float(base.mean())) if len(base) and base.mean() else np.nan
    low, high = found.low / scale, found.high / scale
    is_positive = not np.isnan(low) and min(own.min(), base.min()) >= 0 and own.any()
    if method.kind == "log" and is_positive:
        spread = _by_student(own / own.mean() - base / scale + 1, method.confidence)
        factor = np.exp(np.nan_to_num(spread.high - spread.mean))
        low, high = own.mean() / scale / factor - 1, own.mean() / scale * factor - 1
        found = found._replace(low=float(low * scale), high=float(high * scale))
    elif method.kind == "bootstrap" and not np.isnan(low):
        rows = _resamples(len(own))
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = (own - base)[rows].mean(axis=1) / np.abs(base[rows].mean(axis=1))
        low, high = _ends(np.nan_to_num(shares, nan=0.0, posinf=np.inf, neginf=-np.inf), method)
    return found, (found.mean / scale, float(low), float(high))


def _resamples(count: int) -> NDArray[np.int64]:
    """The same draws every time, so that a table does not change from one call to the next."""
    return np.random.default_rng(0).integers(count, size=(max(min(_RESAMPLES, _MOST_DRAWS // count), 200), count))


def _ends(resampled: Floats, method: Method) -> list[float]:
    ends: list[float] = np.quantile(
        resampled, [(1 - method.confidence) / 2, (1 + method.confidence) / 2], method="nearest"
    ).tolist()
    return ends
