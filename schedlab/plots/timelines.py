"""Plots utilization and queue length over time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from schedlab.plots.style import RECORDED, axes_for, legend_above, lines_for_runs
from schedlab.plots.subjects import Results, Window, first_date, first_submit, labelled, window_bounds, with_log
from schedlab.plots.time_axis import over_time
from schedlab.results.result import Result
from sim.base.units import format_duration
from sim.model.columns import numbers
from sim.results.recorded import recorded_starts

Floats = NDArray[Any]
Intervals = tuple[Floats, Floats, Floats]
"""Starts, ends and heights."""
Source = Callable[[Result], Intervals]

_BINS, _FEWEST_BINS = 100, 20
"""Several lines are told apart only if each is smoother."""
MOST_STEPS = 200


def utilization(results: Results, *, window: Window = None, recorded: bool = False, ax: Axes | None = None) -> Axes:
    """Plot the share of all cores that jobs asked for and were running on. `recorded` adds the log's line."""

    def running(result: Result) -> Intervals:
        attempts = result.attempts
        ends = np.fmin(attempts["died"].to_numpy(), attempts["end"].to_numpy())
        return attempts["start"].to_numpy(), ends, attempts["cores"].to_numpy() / result.cluster.cores

    def running_in_log(result: Result) -> Intervals:
        starts = recorded_starts(result.jobs)
        return starts, starts + numbers(result.jobs, "runtime"), numbers(result.jobs, "cores") / result._recorded_cores

    ax = _draw(results, window, ax, running, running_in_log if recorded else None, "utilization")
    ax.set_ylim(0, max(ax.dataLim.y1, 1) * 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def queue_length(results: Results, *, window: Window = None, recorded: bool = False, ax: Axes | None = None) -> Axes:
    """Plot the number of jobs that wait, for any reason. `recorded` adds the log's line."""

    def waiting(result: Result) -> Intervals:
        spells = result._history.spells
        return spells["start"].to_numpy(), spells["end"].to_numpy(), np.ones(len(spells))

    def waiting_in_log(result: Result) -> Intervals:
        return numbers(result.jobs, "submit"), recorded_starts(result.jobs), np.ones(len(result.jobs))

    ax = _draw(results, window, ax, waiting, waiting_in_log if recorded else None, "jobs waiting")
    ax.set_ylim(0, max(ax.get_ylim()[1], 1))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return ax


def _draw(results: Results, window: Window, ax: Axes | None, of: Source, of_log: Source | None, name: str) -> Axes:
    """Draw the sum of each run's intervals over time: step by step, or as means where the steps are too many."""
    runs, lines = labelled(results), []
    labels, styles = list(runs), lines_for_runs(runs)
    series = [_since_first_submit(of, run) for run in runs.values()]
    reach = 0.0
    if of_log:
        run = with_log(runs.values())
        series.append(_since_first_submit(of_log, run))
        labels.append("recorded")
        styles.append(RECORDED)
        reach = min(series[-1][1].max(), (run.settings.get("horizon") or np.inf) - first_submit(run))
    start, end = window_bounds(window, runs.values(), reach)
    times = [np.array([start, end]), *(times for intervals in series for times in intervals[:2])]
    edges = np.unique(np.concatenate(times).clip(start, end).round(6))
    if len(edges) > MOST_STEPS:
        edges = np.linspace(start, end, max(_BINS // len(series), _FEWEST_BINS) + 1)
        name += f", {format_duration(edges[1] - edges[0])} means"
    ax = axes_for(ax)
    for intervals, style in zip(series, styles, strict=True):
        means = means_between(*intervals, edges)
        lines += ax.plot(edges, np.append(means, means[-1]), drawstyle="steps-post", **style)
    over_time(ax, start, end, first_date(runs.values()))
    ax.set_ylabel(name)
    legend_above(ax, lines, labels)
    return ax


def _since_first_submit(of: Source, run: Result) -> Intervals:
    """Return the intervals that have an end, counted from the run's first submission."""
    starts, ends, heights = of(run)
    known, first = ~np.isnan(ends), first_submit(run)
    return starts[known] - first, ends[known] - first, heights[known]


def means_between(starts: Floats, ends: Floats, heights: Floats, edges: Floats) -> Floats:
    """Return the exact mean, between each two edges, of the sum of the intervals' heights."""
    times = np.concatenate([starts, ends, edges]).clip(edges[0], edges[-1])
    order = np.argsort(times, kind="stable")
    times, levels = times[order], np.concatenate([heights, -heights, np.zeros(len(edges))])[order].cumsum()
    bins = (np.searchsorted(edges, times[:-1], side="right") - 1).clip(max=len(edges) - 2)
    means: Floats = np.bincount(bins, levels[:-1] * np.diff(times), len(edges) - 1) / np.diff(edges)
    return means.clip(min=0)
