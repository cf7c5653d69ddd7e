"""Plots waits group by group: against the log, and against another run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from schedlab.plots import style
from schedlab.plots.subjects import single_result, with_log
from schedlab.plots.time_axis import in_human_units
from schedlab.results.formatting import group_labels
from schedlab.results.gains import FATES, change_text, fates_of, ranks_of
from schedlab.results.result import Result
from sim.base.units import format_duration
from sim.results.groups import PERIODS, group_names

MOST_GROUPS = 20
_MOST_PERIODS = 120

By = str | Sequence[str]


def fidelity(result: Result, by: By = "size", *, ax: Axes | None = None) -> Axes:
    """Plot the simulated mean wait beside the recorded one, for the same jobs of each group.

    Of more than 20 groups it shows those with the most jobs, but it shows every day, week or month.
    """
    label, run = single_result(result)
    table, names = with_log([run]).breakdown(by), group_names(by)
    table = table[table["recorded_jobs"] > 0]
    styles = {label: style.lines_for([run._policy_name])[0]["color"], "recorded": style.RECORDED["color"]}
    if len(table) > MOST_GROUPS and len(names) == 1 and names[0] in PERIODS:
        ax = _over_periods(style.axes_for(ax), table, list(styles.values()), names[0])
    else:
        shown = table.nlargest(MOST_GROUPS, "recorded_jobs").sort_index()
        ax = style.axes_for(ax, height=1.4 + 0.36 * len(shown))
        has_room = ax.yaxis.get_tick_space() >= 0.85 * len(shown)
        for column, colour, shift in zip(("replayed", "recorded"), styles.values(), (-0.2, 0.2), strict=True):
            waits = shown[f"{column}_mean_wait"]
            bars = ax.barh(np.arange(len(shown)) + shift, waits, 0.4, color=colour, label=column)
            if has_room:
                ax.bar_label(bars, list(map(format_duration, waits)), padding=2, fontsize="x-small")
        _name_groups(ax, shown, shown["recorded_jobs"], names, len(table))
        ax.set(xlim=(0, max(ax.dataLim.x1, 1) * 1.18), xlabel="mean wait")
    style.legend_above(ax, [Patch(color=colour) for colour in styles.values()], list(styles))
    return ax


def _over_periods(ax: Axes, table: pd.DataFrame, colours: list[str], period: str) -> Axes:
    marker = "." if len(table) <= _MOST_PERIODS else ""
    for column, colour in zip(("replayed", "recorded"), colours, strict=True):
        ax.plot(table[f"{column}_mean_wait"].to_numpy(), color=colour, marker=marker, linewidth=1.2, label=column)
    places, labels = np.linspace(0, len(table) - 1, 4).round().astype(int), group_labels(table)
    ax.set_xticks(places, [style.plain(labels[place]) for place in places], fontsize="small")
    ax.set(xlabel=f"{period} of submission", ylabel="mean wait", ylim=(0, None))
    in_human_units(ax.yaxis)
    return ax


def gains(result: Result, base: Result, by: By = "user", *, ax: Axes | None = None) -> Axes:
    """Plot the change from `base` in each group's mean time in the queue, and count the jobs that it loses.

    Of more than 20 groups it shows those that gain most and those that lose most.
    """
    label, run = single_result(result)
    table = run.difference(single_result(base)[1], by)
    shown = table.loc[ranks_of(table).nsmallest(MOST_GROUPS).index].sort_index()
    changes = shown["mean_queued_change"].fillna(0.0).to_numpy()
    kinds = dict(zip(FATES, (style.BLUE, style.ORANGE, style.WINE), strict=True))
    ax = style.axes_for(ax, height=1.5 + 0.22 * len(shown))
    ax.barh(range(len(shown)), changes, 0.7, color=[kinds.get(fate, style.GREY) for fate in fates_of(shown)])
    ax.axvline(0, color=style.DARK, linewidth=0.8)
    # The figures stand in a column of their own, as beside the bars they would run off either edge.
    for row, group in enumerate(shown.to_dict("records")):
        colour = style.WINE if group["lost"] else style.DARK
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, change_text(group), transform=place, va="center", fontsize="small", color=colour)
    _name_groups(ax, shown, shown["jobs"], group_names(by), len(table))
    margin = max(np.ptp([0, *changes]), 1) * 0.04
    ax.set(xlim=(min(0, *changes) - margin, max(0, *changes) + margin), xlabel="change in the mean time in the queue")
    style.legend_above(ax, [Patch(color=colour) for colour in kinds.values()], list(kinds), title=label)
    return ax


def _name_groups(ax: Axes, shown: pd.DataFrame, jobs: "pd.Series[int]", names: list[str], groups: int) -> None:
    """Name each row with its number of jobs, and give the other axis units of time."""
    labels = [f"{style.plain(label, 24)} ({count:,})" for label, count in zip(group_labels(shown), jobs, strict=True)]
    ax.set_yticks(range(len(shown)), labels, fontsize="small")
    part = f", {len(shown)} of {groups:,}" if len(shown) < groups else ""
    ax.set(ylim=(len(shown) - 0.4, -0.6), ylabel=style.plain(f"{', '.join(names)} (jobs){part}"))
    in_human_units(ax.xaxis)
    ax.tick_params(axis="x", labelsize="small")
