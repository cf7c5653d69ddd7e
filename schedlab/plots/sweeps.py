"""Plots a sweep's figures against one setting, or two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from schedlab.plots import style
from schedlab.plots.grid import draw_grid
from schedlab.plots.lines import Labels, Lines, label_axis
from schedlab.results.formatting import format_figure, in_words
from schedlab.sweeps.labels import describe
from schedlab.sweeps.statistics import points, rows_where
from schedlab.sweeps.sweep import Baseline, Sweep
from schedlab.tables.columns import Look
from sim.base.errors import InputError, suggest

MOST_PANELS = 36

Where = Mapping[str, Any] | None


def curves(
    sweep: Sweep,
    x: str,
    metric: str = "mean_wait",
    *,
    where: Where = None,
    log: bool = False,
    interval: str = "t",
    labels: Labels = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean over the seeds, with its 95% interval, and a line for each combination of the other axes.

    `where` fixes further axes, `log` makes the axis of the figure logarithmic, and `labels` renames any label or name.
    """
    means, others = _means(sweep, metric, where, interval, x)
    lines = Lines(sweep, means, x, others, labels)
    ax = style.axes_for(ax)
    lines.legend(ax, lines.draw(ax, means))
    label_axis(ax.yaxis, metric, lines.name(metric) + _with_intervals(means), log)
    return ax


def panels(
    sweep: Sweep,
    x: str,
    metrics: str | Sequence[str] = "mean_wait",
    *,
    by: str | None = None,
    where: Where = None,
    log: bool | Sequence[str] = False,
    interval: str = "t",
    labels: Labels = None,
) -> Figure:
    """Return a figure of `curves` with one legend: a row for each metric, and a column for each value of `by`.

    The panels of a row share their scale. `log` may list the metrics whose axes are logarithmic.
    """
    chosen = [metrics] if isinstance(metrics, str) else list(metrics)
    if not chosen or by == x:
        raise InputError("panels need a metric, and for by another axis than x; give those")
    along = (x,) if by is None else (x, by)
    tables = [_means(sweep, metric, where, interval, *along) for metric in chosen]
    lines = Lines(sweep, tables[0][0], x, tables[0][1], labels)
    columns = [each for each, _ in points(tables[0][0], along[1:])]
    if len(columns) * len(chosen) > MOST_PANELS:
        raise InputError(f"that is {len(columns) * len(chosen):,} panels, over {MOST_PANELS}; show fewer")
    figure = style.figure_for(
        1.2 + 2.8 * len(columns), 0.9 + 2.3 * len(chosen), 0.62 / len(columns) * len(chosen) + 0.16
    )
    grid = figure.subplots(len(chosen), len(columns), sharex=True, sharey="row", squeeze=False)
    handles: dict[int, Artist] = {}
    for metric, (means, _), row in zip(chosen, tables, grid, strict=True):
        for (column, rows), ax in zip(points(means, along[1:]), row, strict=True):
            handles |= lines.draw(style.axes_for(ax), rows)
            if by is not None and ax in grid[0]:
                ax.set_title(style.plain(lines.describe(column), 30), fontsize="medium")
        is_log = log is True or (not isinstance(log, bool) and metric in log)
        for ax in row:
            label_axis(ax.yaxis, metric, lines.name(metric), is_log)
            ax.label_outer()
    lines.legend(figure, handles)
    return figure


def differences(
    sweep: Sweep,
    against: Baseline,
    metric: str = "mean_wait",
    *,
    x: str | None = None,
    relative: bool = False,
    where: Where = None,
    interval: str = "t",
    labels: Labels = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the paired differences from a baseline, with their 95% intervals, or with `relative` their shares of it.

    `x` is by default the first axis of numbers that varies, or else the policy.
    """
    _check(sweep, metric, *([] if x is None else [x]))
    table = rows_where(sweep.differences(against, metric, interval=interval), sweep.axes, where)
    if table.empty:
        raise InputError("there is only the baseline, and so no difference to plot; vary something else too")
    ends = ("relative", "relative_low", "relative_high") if relative else ("difference", "low", "high")
    table = table[sweep.axes].assign(
        **{name: table[end] for name, end in zip(("mean", "low", "high"), ends, strict=True)}
    )
    varying = _varying(table, sweep.axes)
    numbers = [axis for axis in varying if pd.api.types.is_numeric_dtype(table[axis])]
    x = x or [*numbers, *sorted(varying or sweep.axes, key=lambda axis: axis != "policy")][0]
    others = [axis for axis in sweep.axes if axis != x and (axis in varying or axis == "policy")]
    lines = Lines(sweep, table, x, others, labels)
    ax = style.axes_for(ax)
    ax.axhline(0, color=style.DARK, linewidth=0.8)
    lines.legend(ax, lines.draw(ax, table))
    base = lines.label(against) if isinstance(against, str) else lines.describe(against)
    name = f"{lines.name(metric)}\n{'relative to' if relative else 'less that of'} {base}"
    label_axis(ax.yaxis, "utilization" if relative else metric, name, False)
    return ax


def trade_off(
    sweep: Sweep,
    x: str = "mean_wait",
    y: str = "energy",
    *,
    along: str | None = None,
    where: Where = None,
    interval: str = "t",
    labels: Labels = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot one figure against another, such as energy or carbon against wait, with a point for each of the sweep's.

    A line joins the points that differ only in `along`, by default the last axis, and each is marked with that value.
    """
    across, varying = _means(sweep, x, where, interval, *([] if along is None else [along]))
    along = along or next(reversed(varying), None)
    if along is None:
        raise InputError("nothing varies in this sweep, so there is no trade-off to plot; give it a grid")
    means = _means(sweep, y, where, interval, along)[0].assign(
        **{f"x_{end}": across[end] for end in ("mean", "low", "high")}
    )
    lines = Lines(sweep, means, along, [axis for axis in varying if axis != along], labels)
    ax = style.axes_for(ax)
    lines.legend(ax, lines.draw_against(ax, means))
    label_axis(ax.xaxis, x, f"{lines.name(x)}, for each {(labels or {}).get(along, along)}", False)
    label_axis(ax.yaxis, y, lines.name(y) + _with_intervals(means), False)
    return ax


def heat_map(
    sweep: Sweep, x: str, y: str, metric: str = "mean_wait", *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """Plot the mean over the seeds, for each pair of values of two axes. `where` fixes any further axes."""
    means, others = _means(sweep, metric, where, "t", x, y)
    if others or x == y:
        remedy = f"fix it with where={{{others[0]!r}: ...}}" if others else "name another"
        raise InputError(f"a heat map has two axes, and {others[0] if others else x} is one too many; {remedy}")
    rows, columns = (means[axis].map(Look().label) for axis in (y, x))
    table = (
        means["mean"].groupby([rows, columns]).first().unstack().reindex(index=rows.unique(), columns=columns.unique())
    )
    ax = style.axes_for(ax)
    draw_grid(ax, table, lambda value: format_figure(metric, value), Normalize())
    ax.set(xlabel=style.plain(x), ylabel=style.plain(y))
    title = in_words(metric) + (f", {describe(where)}" if where else "")
    ax.set_title(style.plain(title), loc="left", fontsize="medium")
    return ax


def spans_tenfold(sweep: Sweep, metric: str, where: Where = None) -> bool:
    """Tell whether a figure's means are all above 0, and differ so much that they call for a logarithmic axis."""
    means = _means(sweep, metric, where, "t")[0]["mean"].dropna()
    return bool(len(means) and means.min() > 0 and means.max() >= 10 * means.min())


def _with_intervals(means: pd.DataFrame) -> str:
    return "\nwith 95% intervals" if np.any(means["low"].notna()) else ""


def _check(sweep: Sweep, metric: str, *along: str) -> None:
    if not isinstance(sweep, Sweep):
        raise InputError("this plot needs what sl.sweep or sl.load_sweep returns; give that")
    if unknown := [str(axis) for axis in along if not isinstance(axis, str) or axis not in sweep.axes]:
        raise InputError(f"{unknown[0]} does not vary in this sweep; {suggest(unknown[0], sweep.axes)}")
    if not isinstance(metric, str):
        raise InputError(f"metric: {metric!r:.80} is not the name of a figure; give one, such as mean_wait")


def _means(sweep: Sweep, metric: str, where: Where, interval: str, *along: str) -> tuple[pd.DataFrame, list[str]]:
    """Check a plot's arguments. Return the means at `where`, and the axes beside `along` that still vary there."""
    _check(sweep, metric, *along)
    means = rows_where(sweep.means(metric, interval=interval), sweep.axes, where)
    return means, [axis for axis in _varying(means, sweep.axes) if axis not in along]


def _varying(table: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    return [axis for axis in axes if table[axis].nunique(dropna=False) > 1]
