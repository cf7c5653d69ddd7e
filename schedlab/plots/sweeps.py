"""Plots a sweep's figures against one setting, or two."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from schedlab.plots.grid import draw_grid, slant_if_crowded
from schedlab.plots.style import axes_for, legend_above, lines_for, plain
from schedlab.plots.time_axis import in_human_units
from schedlab.results.formatting import format_figure, is_duration, is_share
from schedlab.sweeps.labels import describe
from schedlab.sweeps.statistics import matching, points
from schedlab.sweeps.sweep import Sweep
from sim.base.errors import InputError, suggest

MOST_CURVES = 24

_MARKERS = "osD^vP"
_POINTS_PER_INCH = 72

Where = Mapping[str, Any] | None


def curves(sweep: Sweep, x: str, metric: str = "mean_wait", *, where: Where = None, ax: Axes | None = None) -> Axes:
    """Plot the mean over the seeds, with its 95% interval, and a line for each combination of the other axes."""
    means, others = _means(sweep, metric, where, x)
    lines = list(points(means, others))
    if len(lines) > MOST_CURVES:
        raise InputError(f"that is {len(lines):,} lines, over {MOST_CURVES}; fix {' or '.join(others)} with where=")
    ax = axes_for(ax)
    categories = _categories(means[x])
    labels = [labels for labels, _ in lines]
    styles = _line_styles(sweep, means, x, labels)
    handles = []
    for at, ((_, rows), style) in enumerate(zip(lines, styles, strict=True)):
        # A few points aside, so that one interval does not hide another.
        shift = (at - (len(lines) - 1) / 2) * min(3, 15 / len(lines))
        handles.append(_draw_line(ax, rows, x, categories, style | _markers(x, at), shift))
    _label_x_axis(ax, x, categories)
    _label_y_axis(ax, metric, means)
    if others:
        legend_above(ax, handles, [describe(each).removeprefix("policy=").removeprefix("case=") for each in labels])
    return ax


def _categories(labels: "pd.Series[Any]") -> list[str] | None:
    """Return the distinct labels of an axis as text, or None if they are all numbers."""
    if pd.api.types.is_numeric_dtype(labels) and labels.notna().all():
        return None
    return list(dict.fromkeys(map(_text, labels)))


def _line_styles(sweep: Sweep, means: pd.DataFrame, x: str, labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return a style for each line's labels: that of its policy, or else a colour from a scale."""
    varying = labels[0]
    if "policy" in varying:
        return lines_for(_policy_name(each["policy"]) for each in labels)
    if varying or x == "policy":
        return [{"color": colour} for colour in colormaps["viridis"](np.linspace(0, 0.8, len(labels)))]
    fixed = means["policy"].iloc[0] if "policy" in means else (sweep._study or {}).get("policy", "easy")
    return lines_for([_policy_name(fixed)])


def _markers(x: str, line_number: int) -> dict[str, Any]:
    """Return a line's markers. Policies and cases have no order, so no line joins them and the markers differ."""
    if x in ("policy", "case"):
        return {"linestyle": "none", "marker": _MARKERS[line_number % len(_MARKERS)]}
    return {"marker": "o"}


def _draw_line(
    ax: Axes, rows: pd.DataFrame, x: str, categories: list[str] | None, style: dict[str, Any], shift: float
) -> Artist:
    """Draw one line with its intervals, `shift` points to the right, and return its handle for the legend."""
    across: ArrayLike
    if categories is None:
        rows = rows.sort_values(x)
        across = rows[x].to_numpy(dtype=float)
    else:
        across = [categories.index(_text(label)) for label in rows[x]]
    errors = np.array([rows["mean"] - rows["low"], rows["high"] - rows["mean"]], dtype=float)
    drawn = ax.errorbar(across, rows["mean"], errors, markersize=4, capsize=1.5, elinewidth=1, **style)
    for part in drawn.get_children():
        part.set_transform(ax.transData + ScaledTranslation(shift / _POINTS_PER_INCH, 0, ax.figure.dpi_scale_trans))
    return drawn.lines[0]


def _label_x_axis(ax: Axes, x: str, categories: list[str] | None) -> None:
    if categories is not None:
        ax.set_xticks(range(len(categories)), [plain(category, 22) for category in categories])
        ax.set_xlim(-0.4, len(categories) - 0.6)
        slant_if_crowded(ax)
    ax.set_xlabel(plain(x))


def _label_y_axis(ax: Axes, metric: str, means: pd.DataFrame) -> None:
    label = plain(metric.replace("_", " "))
    if means["low"].count():
        label += "\nwith 95% intervals"
    ax.set_ylabel(label)
    if is_duration(metric):
        in_human_units(ax.yaxis)
    elif is_share(metric):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if (means["mean"].dropna() >= 0).all() and ax.get_ylim()[0] < 0:
        ax.set_ylim(bottom=0)
    ax.grid(axis="y", alpha=0.25)


def heat_map(
    sweep: Sweep, x: str, y: str, metric: str = "mean_wait", *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """Plot the mean over the seeds, for each pair of values of two axes. `where` fixes any further axes."""
    means, others = _means(sweep, metric, where, x, y)
    if others or x == y:
        remedy = f"fix it with where={{{others[0]!r}: ...}}" if others else "name another"
        raise InputError(f"a heat map has two axes, and {others[0] if others else x} is one too many; {remedy}")
    rows, columns = (means[axis].map(_text) for axis in (y, x))
    table = (
        means["mean"].groupby([rows, columns]).first().unstack().reindex(index=rows.unique(), columns=columns.unique())
    )
    ax = axes_for(ax)
    draw_grid(ax, table, lambda value: format_figure(metric, value), Normalize())
    ax.set(xlabel=plain(x), ylabel=plain(y))
    title = metric.replace("_", " ")
    if where:
        title += f", {describe(where)}"
    ax.set_title(plain(title), loc="left", fontsize="medium")
    return ax


def _means(sweep: Sweep, metric: str, where: Where, *along: str) -> tuple[pd.DataFrame, list[str]]:
    """Check a plot's arguments. Return the means at `where`, and the axes beside `along` that still vary there."""
    if not isinstance(sweep, Sweep):
        raise InputError("this plot needs what sl.sweep or sl.load_sweep returns; give that")
    if unknown := [str(axis) for axis in along if not isinstance(axis, str) or axis not in sweep.axes]:
        raise InputError(f"{unknown[0]} does not vary in this sweep; {suggest(unknown[0], sweep.axes)}")
    if not isinstance(metric, str):
        raise InputError(f"metric: {metric!r:.80} is not the name of a figure; give one, such as mean_wait")
    if not isinstance(where, Mapping | None):
        raise InputError(f"where: {where!r:.80} is not a dict; give labels by axis, such as {{'load': 0.8}}")
    means = sweep.means(metric)
    means = means[matching(means, sweep.axes, where or {})]
    return means, [axis for axis in sweep.axes if axis not in along and means[axis].nunique(dropna=False) > 1]


def _text(label: Any) -> str:
    if pd.isna(label):
        return "-"
    return f"{label:.12g}" if isinstance(label, float) else str(label)


def _policy_name(label: object) -> str:
    """Return the name in a label such as `pbs:strict_fifo=true` or `mine.py:greedy`."""
    return str(label).rpartition(".py:")[2].partition(":")[0]
