"""Plots how waits and slowdowns are spread over the jobs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.ticker import PercentFormatter

from schedlab.plots.grid import draw_grid
from schedlab.plots.style import RECORDED, axes_for, legend_above, lines_for_runs, plain
from schedlab.plots.subjects import Results, Window, labelled, measured_jobs, single_result, with_log
from schedlab.plots.time_axis import in_durations
from schedlab.results.result import Result
from sim.base.units import format_duration
from sim.results.recorded import recorded_starts

_MOST_POINTS = 1000
_LINEAR_BELOW = 10.0
_LENGTHS = {"≤ 1 min": 60, "≤ 10 min": 600, "≤ 1 h": 3600, "≤ 6 h": 21_600, "≤ 1 d": 86_400, "> 1 d": np.inf}

_Sample = tuple[str, "pd.Series[float]", dict[str, Any]]
"""A line's label, a figure for each of its jobs, and its style."""


def waits(results: Results, *, window: Window = None, recorded: bool = False, ax: Axes | None = None) -> Axes:
    """Plot the share of the started jobs that waited no longer than each time. `recorded` adds the log's line."""
    runs = labelled(results)
    samples = _samples(runs, window, "wait")
    if recorded:
        jobs = measured_jobs(with_log(runs.values()), window)
        samples.append(("recorded", recorded_starts(jobs) - jobs["submit"], RECORDED))
    ax = _cumulative(samples, ax, 0, "never started")
    most = max(ax.dataLim.x1, 60)
    ax.set_xscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.7)
    ax.set(xlim=(0, most * 1.3), xlabel="wait", ylabel="jobs that waited no longer")
    in_durations(ax.xaxis)
    ax.tick_params(axis="x", labelsize="small")
    return ax


def slowdowns(results: Results, *, window: Window = None, ax: Axes | None = None) -> Axes:
    """Plot the share of the completed and timed-out jobs with at most each bounded slowdown."""
    ax = _cumulative(_samples(labelled(results), window, "bounded_slowdown"), ax, 1, "left out")
    most = max(ax.dataLim.x1, 10)
    ax.set(xscale="log", xlim=(1, most * 1.3), xlabel="bounded slowdown", ylabel="jobs slowed no more")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    return ax


def _samples(runs: dict[str, Result], window: Window, column: str) -> list[_Sample]:
    cells = [measured_jobs(run, window)[column] for run in runs.values()]
    return list(zip(runs, cells, lines_for_runs(runs), strict=True))


def _cumulative(samples: list[_Sample], ax: Axes | None, least: float, absent: str) -> Axes:
    """Draw each sample's distribution from `least` up. The legend counts jobs without a figure as `absent`."""
    lines, labels = [], []
    ax = axes_for(ax)
    for label, cells, style in samples:
        known = np.sort(cells.dropna().to_numpy())
        at = np.linspace(0, len(known) - 1, min(len(known), _MOST_POINTS)).round().astype(int)
        values = np.unique(np.append(known[at], [least] if len(known) else []))
        shares = np.searchsorted(known, values, side="right") / max(len(known), 1)
        lines += ax.plot(values, shares, drawstyle="steps-post", **style)
        # A policy must not look better for losing jobs.
        missing = len(cells) - len(known)
        labels.append(f"{label} ({missing:,} {absent})" if missing else label)
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(alpha=0.25)
    legend_above(ax, lines, labels)
    return ax


def waits_by_size(result: Result, *, window: Window = None, beside: Results = (), ax: Axes | None = None) -> Axes:
    """Plot the mean wait of the jobs of each size and run time. The colours' scale also covers the results `beside`."""
    label, run = single_result(result)
    means = _waits_by_size(run, window)
    others = [_waits_by_size(each, window) for each in (labelled(beside).values() if beside else ())]
    cells = np.concatenate([each.to_numpy(float).ravel() for each in (means, *others)])
    ax = axes_for(ax)
    least, most = np.nanquantile(cells, [0, 1]) if len(cells) else (0, 0)
    draw_grid(ax, means, format_duration, SymLogNorm(_LINEAR_BELOW, vmin=least, vmax=max(most, least + 1)))
    ax.set(xlabel="run time", ylabel="cores")
    ax.set_title(plain(f"mean wait under {label}"), loc="left", fontsize="medium")
    return ax


def _waits_by_size(run: Result, window: Window) -> pd.DataFrame:
    jobs = measured_jobs(run, window).dropna(subset="wait")
    sizes = np.ceil(np.log2(jobs["cores"].clip(lower=1)) / 2).astype(int)
    lengths = np.searchsorted(list(_LENGTHS.values()), jobs["runtime"].to_numpy())
    means = jobs["wait"].groupby([sizes, pd.Series(lengths, jobs.index)]).mean().unstack()
    bounds = ((int(4.0 ** (power - 1)) + 1, min(4**power, run.cluster.cores)) for power in means.index)
    means.index = pd.Index([f"{low:,}-{high:,}" if low < high else f"{high:,}" for low, high in bounds])
    means.columns = pd.Index([list(_LENGTHS)[int(at)] for at in means.columns])
    return means
