"""Plots when the waiting jobs are likely to start."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from schedlab.plots import style
from schedlab.plots.time_axis import in_human_units
from sim.base.dates import format_moment
from sim.base.errors import InputError

_MOST_NAMED = 40


def size_for(table: pd.DataFrame) -> tuple[float, float]:
    """Return the width and the height, in inches, that suit a forecast."""
    return 6.0, 1.5 + 0.17 * min(max(len(table), 4), _MOST_NAMED)


def forecast(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each job's likely start with its interval from 10% to 90%, beside its start by limits."""
    if not isinstance(table, pd.DataFrame) or "start_p50" not in table or "now" not in table.attrs or table.empty:
        raise InputError("forecast: there is nothing to draw; give a table from sl.forecast that has a job")
    ax = style.axes_for(ax, *size_for(table))
    now, places, is_named = table.attrs["now"], np.arange(len(table)), len(table) <= _MOST_NAMED
    jobs = table.sort_values(["start_p50", "start_p90"], kind="stable")
    early, likely, late, by_limits = (jobs[f"start_{name}"] - now for name in ("p10", "p50", "p90", "by_limits"))
    right = 1.04 * max(np.nanmax([early, likely, late, by_limits], initial=0), 1)
    size = 5 if is_named else 1.5
    # An interval without an end runs off the edge.
    bars = ax.barh(places, late.fillna(right) - early, 0.55 if is_named else 1, early, color=style.CYAN)
    (dots,) = ax.plot(likely, places, "o", color=style.INDIGO, markersize=size, clip_on=False)
    (marks,) = ax.plot(by_limits, places, "x", color=style.VERMILION, markersize=size, clip_on=False)
    if is_named:
        ax.set_yticks(places, [style.plain(name, 24) for name in jobs["job_id"]], fontsize="small")
    ax.set(xlim=(0, right), ylim=(len(jobs) - 0.4, -0.6), ylabel="job" if is_named else "jobs, the soonest first")
    ax.set_xlabel(f"time to its start, from {format_moment(table.attrs['origin'], now)}")
    in_human_units(ax.xaxis)
    style.legend_above(ax, [dots, bars[0], marks], ["likely start", "10% to 90%", "if all use their limits"])
    return ax
