"""Leaves the warm-up and the cool-down out of a run's figures."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.base.errors import InputError
from sim.base.options import job_count
from sim.cluster.cluster import Cluster
from sim.model.columns import numbers
from sim.results.metrics import job_figures, useful_work

Trim = float | str
"""Seconds, or some of the jobs, such as "5%" or "100jobs"."""


class Span(NamedTuple):
    """Jobs submitted from `start` through `end` are measured."""

    start: float
    end: float | None
    """None for the end of the run."""

    def covers(self, submit: "pd.Series[float]") -> "pd.Series[bool]":
        """Return which of these submit times are measured."""
        return submit.between(self.start, np.inf if self.end is None else self.end)

    def end_given(self, ends: NDArray[np.float64]) -> float:
        """Return the span's own end, or else the last of these."""
        return float(np.max(ends, initial=self.start)) if self.end is None else self.end

    def seconds_inside(self, starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return how much of each of these stretches lies within the span."""
        inside: NDArray[np.float64] = np.minimum(ends, self.end_given(ends)) - np.maximum(starts, self.start)
        return inside.clip(min=0)


def simulated_part(span: Span, horizon: float | None) -> Span:
    """Return the span without the time after the horizon, which is not idle but unknown."""
    if horizon is None or span.end is None:
        return span
    return Span(span.start, max(min(span.end, horizon), span.start))


def measured_span(submit: NDArray[np.float64], warm_up: Trim, cool_down: Trim) -> Span | None:
    """Return the span that the warm-up and the cool-down leave, or None if there are neither."""
    if not warm_up and not cool_down:
        return None
    times = np.sort(submit)

    def edge(trim: Trim, ordered: NDArray[np.float64], sign: int) -> float:
        if (count := job_count(trim)) is not None:
            return float(ordered[count]) if count < len(times) else sign * np.inf
        if isinstance(trim, str):
            return float(ordered[int(round(len(times) * float(trim[:-1]) / 100, 9))])
        return round(float(ordered[0]) + sign * trim, 6)

    span = Span(edge(warm_up, times, +1), edge(cool_down, times[::-1], -1) if cool_down else None)
    if not span.covers(pd.Series(times)).any():
        raise InputError("warm_up and cool_down leave no job to measure; shorten them")
    return span


def trimmed_figures(
    span: Span, jobs: pd.DataFrame, attempts: pd.DataFrame, waits: pd.DataFrame, cores: int
) -> dict[str, Any]:
    """Return the figures of the span. The counts of states are not among them, so no lost job is hidden."""
    measured = jobs[span.covers(jobs["submit"])]
    start, alive_until = _lives(attempts)
    end = span.end_given(attempts["end"].to_numpy())
    inside = span.seconds_inside(start, alive_until)
    share_inside = np.divide(inside, alive_until - start, out=np.zeros(len(start)), where=alive_until > start)
    capacity = cores * (end - span.start)
    return job_figures(measured, waits[waits["job_id"].isin(measured["job_id"])]) | {
        "utilization": float(attempts["cores"].to_numpy() @ inside / capacity) if capacity else None,
        "goodput": float(useful_work(jobs, attempts) @ share_inside / capacity) if capacity else None,
        "measured_jobs": len(measured),
        "measured_from": span.start,
        "measured_to": end,
    }


def resource_utilizations(span: Span, table: pd.DataFrame, attempts: pd.DataFrame, cluster: Cluster) -> dict[str, Any]:
    """Return the shares of the GPUs and of the memory that running jobs had asked for. `table` has their rows."""
    figures: dict[str, Any] = {"gpu_utilization": None, "memory_utilization": None}
    length = span.end_given(attempts["end"].to_numpy()) - span.start
    for name, column, total in zip(list(figures), ("gpus", "memory"), (cluster._gpus, cluster._memory), strict=True):
        if total and length:
            inside = span.seconds_inside(*_lives(attempts))
            asked = np.nan_to_num(numbers(table, column))[attempts["row"].to_numpy()]
            figures[name] = float(asked @ inside / (total * length))
    return figures


def _lives(attempts: pd.DataFrame) -> tuple[NDArray[Any], NDArray[Any]]:
    """When each attempt started, and when it died or else ended."""
    return attempts["start"].to_numpy(), attempts["died"].fillna(attempts["end"]).to_numpy()
