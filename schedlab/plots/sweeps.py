"""A sweep's figures against one setting, or two."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

from schedlab.plots.grid import draw_grid, slant_if_crowded
from schedlab.plots.style import axes_for, legend_above, lines_for, plain
from schedlab.plots.time_axis import in_human_units
from schedlab.results.formatting import format_figure, is_duration, is_share
from schedlab.sweeps.statistics import matching, points
from schedlab.sweeps.study import describe
from schedlab.sweeps.sweep import Sweep
from sim.base.errors import InputError, suggest

MOST_CURVES = 24

Where = Mapping[str, Any] | None


def curves(sweep: Sweep, x: str, metric: str = "mean_wait", *, where: Where = None, ax: Axes | None = None) -> Axes:
    """The mean over the seeds, with its 95% interval, and a line for each combination of the other axes."""
    means, others = _means(sweep, metric, where, x)
    lines = list(points(means, others))
    if len(lines) > MOST_CURVES:
        raise InputError(f"that is {len(lines):,} lines, over {MOST_CURVES}; fix {' or '.join(others)} with where=")
    ax, values = axes_for(ax), list(dict.fromkeys(map(_text, means[x])))
    is_number = pd.api.types.is_numeric_dtype(means[x]) and means[x].notna().all()
    if "policy" in others:
        styles = lines_for(_policy_name(labels["policy"]) for labels, _ in lines)
    elif others or x == "policy":
        styles = [{"color": colour} for colour in colormaps["viridis"](np.linspace(0, 0.8, len(lines)))]
    else:
        fixed = means["policy"].iloc[0] if "policy" in means else (sweep._study or {}).get("policy", "easy")
        styles = lines_for([_policy_name(fixed)])
    handles = []
    for at, ((_, rows), style) in enumerate(zip(lines, styles, strict=True)):
        rows = rows.sort_values(x) if is_number else rows
        across = rows[x].to_numpy(dtype=float) if is_number else [values.index(_text(each)) for each in rows[x]]
        errors = np.array([rows["mean"] - rows["low"], rows["high"] - rows["mean"]], dtype=float)
        style |= {"linestyle": "none", "marker": "osD^vP"[at % 6]} if x == "policy" else {"marker": "o"}
        drawn = ax.errorbar(across, rows["mean"], errors, markersize=4, capsize=1.5, elinewidth=1, **style)
        handles.append(drawn[0])
        # A few points aside, so that one interval does not hide another.
        inches = (at - (len(lines) - 1) / 2) * min(3, 15 / len(lines)) / 72
        for part in drawn.get_children():
            part.set_transform(ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans))
    if not is_number:
        ax.set_xticks(range(len(values)), [plain(value, 22) for value in values])
        ax.set_xlim(-0.4, len(values) - 0.6)
        slant_if_crowded(ax)
    ax.set(
        xlabel=plain(x), ylabel=plain(metric.replace("_", " ")) + "\nwith 95% intervals" * bool(means["low"].count())
    )
    if is_duration(metric):
        in_human_units(ax.yaxis)
    elif is_share(metric):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if (means["mean"].dropna() >= 0).all() and ax.get_ylim()[0] < 0:
        ax.set_ylim(bottom=0)
    ax.grid(axis="y", alpha=0.25)
    if others:
        legend_above(ax, handles, [describe(labels).removeprefix("policy=") for labels, _ in lines])
    return ax


def heat_map(
    sweep: Sweep, x: str, y: str, metric: str = "mean_wait", *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """The mean over the seeds, for each pair of values of two axes. `where` fixes any further axes."""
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
    ax.set_title(
        plain(", ".join([metric.replace("_", " "), *[describe(where or {})] * bool(where)])),
        loc="left",
        fontsize="medium",
    )
    return ax


def _means(sweep: Sweep, metric: str, where: Where, *along: str) -> tuple[pd.DataFrame, list[str]]:
    """With the other axes that still vary."""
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
    return "-" if pd.isna(label) else f"{label:.12g}" if isinstance(label, float) else str(label)


def _policy_name(label: object) -> str:
    """Of such as `pbs:strict_fifo=true` or `mine.py:greedy`."""
    return str(label).rpartition(".py:")[2].partition(":")[0]
