"""Plots the cluster's draw over time."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from schedlab.plots import style
from schedlab.plots.subjects import Window, first_date, first_submit, single_result, window_bounds
from schedlab.plots.time_axis import over_time
from schedlab.plots.timelines import MOST_STEPS, means_between
from schedlab.plots.unit_axis import in_units
from schedlab.results.result import Result
from sim.base.errors import InputError
from sim.base.units import format_duration

_PARTS = {"jobs": "useful", **{name: name for name in ("idle", "booting", "shutting_down", "off", "facility")}}
"""Each column of the draw, with the class whose colour it has."""
_BINS = 300


def power(result: Result, *, window: Window = None, ax: Axes | None = None) -> Axes:
    """Plot the watts that the cluster draws, by what draws them, with the cap if it has one."""
    label, run = single_result(result)
    if run.power is None:
        raise InputError("this plot needs a run with power; set that, as in idle=100,busy=300")
    start, end = window_bounds(window, [run])
    times, name = run.power["time"].to_numpy() - first_submit(run), "power"
    edges = np.unique(np.append(times, [start, end]).clip(start, end))
    if len(edges) > MOST_STEPS:
        edges = np.linspace(start, end, _BINS + 1)
        name += f", {format_duration(edges[1] - edges[0])} means"
    ax = style.axes_for(ax, 7, 3.6)
    entries: dict[str, Artist] = {}
    below = np.zeros(len(edges) - 1)
    for part, account in _PARTS.items():
        watts = means_between(times[:-1], times[1:], run.power[part].to_numpy()[:-1], edges)
        if watts.round(6).any():
            entries[part] = ax.stairs(below + watts, edges, baseline=below, fill=True, color=style.ACCOUNTS[account])
            below = below + watts
    cap = run.settings["power"].get("cap")
    if cap is not None:
        entries["cap"] = ax.axhline(cap, color=style.DARK, linestyle="dashed", linewidth=1)
    over_time(ax, start, end, first_date([run]))
    ax.set(ylabel=name, ylim=(0, 1.05 * max(below.max(), cap or 0) or 1))
    in_units(ax.yaxis, "peak_power")
    if entries:
        style.legend_above(ax, list(entries.values()), list(entries), title=label)
    return ax
