"""Repeats a reservation over the time that a workload can take."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from math import ceil, floor, inf
from typing import NamedTuple

import numpy as np

from sim.cluster.cluster import Cluster
from sim.model.columns import numbers
from workloads.workload import Workload

_HOUR = 3600.0
_DAY = 24 * _HOUR
_MOST_REPEATS = 200_000

PERIODS = {"HOURLY": _HOUR, "DAILY": _DAY, "WEEKDAY": _DAY, "WEEKEND": _DAY, "WEEKLY": 7 * _DAY}
"""The flags that make a reservation recur, each with the seconds between occurrences."""
_DAYS_OF_WEEK = {"WEEKDAY": range(5), "WEEKEND": range(5, 7)}


def span_of(workload: Workload, cluster: Cluster) -> tuple[float, float]:
    """Return the first submission, and a time by which all jobs should have ended.

    That leaves time for the longest job, for all the work at half the cluster's speed, and for a week more.
    If all jobs are yet to be submitted by processes, it is a year.
    """
    jobs = workload._checked
    if jobs.empty:
        return 0.0, 365 * _DAY
    submit, runtime = numbers(jobs, "submit"), numbers(jobs, "runtime")
    shares = np.fmax(numbers(jobs, "cores") / cluster.cores, numbers(jobs, "nodes") / len(cluster.nodes))
    work = float(np.fmin(shares, 1) @ runtime)
    longest = float(np.fmax(runtime, np.minimum(numbers(jobs, "walltime"), 365 * _DAY)).max())
    return float(submit.min()), float(submit.max()) + 2 * work + longest + 7 * _DAY


class Calendar(NamedTuple):
    """Holds the date of time 0, if it is known, and the span of time in which reservations are wanted."""

    origin: datetime | None
    first: float
    last: float

    def occurrences(self, start: float, end: float, flags: Collection[str]) -> list[tuple[float, float]]:
        """Return the start and end of each occurrence that is not over before the span.

        Slurm lists only a reservation's next occurrence, so it is repeated backwards in time too.
        """
        repeats = [flag for flag in PERIODS if flag in flags]
        if not repeats:
            return [(start, end)] if end > self.first else []
        if len(repeats) > 1:
            raise ValueError(f"{' and '.join(repeats)} are both given; keep one")
        period, length, days = PERIODS[repeats[0]], end - start, _DAYS_OF_WEEK.get(repeats[0])
        if length == inf or length > period:
            raise ValueError(f"it lasts too long to be repeated {repeats[0]}; give it an earlier end")
        if days and self.origin is None:
            raise ValueError(f"{repeats[0]} needs the day of the week; set origin")
        steps = range(floor((self.first - end) / period), ceil((self.last - start) / period) + 1)
        if len(steps) > _MOST_REPEATS:
            raise ValueError(f"over the limit of {_MOST_REPEATS:,} occurrences; choose a window of the workload")
        starts = self._starts(start, period, steps, days)
        return [(time, time + length) for time in starts if time + length > self.first and time < self.last]

    def _starts(self, start: float, period: float, steps: range, days: range | None) -> list[float]:
        """Return the starts on these days of the week. They keep their time of day when the clocks change."""
        if self.origin is None or period < _DAY:
            return [start + step * period for step in steps]
        zero = self.origin.astimezone(UTC)
        local = (zero + timedelta(seconds=start)).astimezone(self.origin.tzinfo)
        dates = (local + timedelta(seconds=step * period) for step in steps)
        return [(date.astimezone(UTC) - zero).total_seconds() for date in dates if not days or date.weekday() in days]
