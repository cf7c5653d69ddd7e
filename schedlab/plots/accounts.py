"""Plots the accounts that always balance: the reasons for waiting, the use of the cores, and the energy."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from schedlab.plots import style
from schedlab.plots.subjects import Results, Window, labelled, measured_jobs
from schedlab.results.formatting import format_figure
from sim.base.errors import InputError
from sim.base.units import format_duration

_REASONS = {"no_cores": style.CYAN, "queue_order": style.SAND, "reservation": style.TEAL, "job_starving": style.ROSE}
_FURTHER = (style.INDIGO, style.OLIVE, style.PURPLE, style.GREEN, style.WINE)
_REST = "(others)"
_LEAST_WRITTEN = 0.1


def wait_reasons(results: Results, *, window: Window = None, ax: Axes | None = None) -> Axes:
    """Plot each reason's share of all the waiting, with the mean time that a job spent in the queue."""
    seconds, headings = [], []
    for label, run in labelled(results).items():
        jobs = measured_jobs(run, window)
        waits = run.waits[run.waits["job_id"].isin(jobs["job_id"])]
        headings.append(f"{style.plain(label, 24)}\n{format_duration(jobs['queued'].mean())} a job")
        seconds.append(waits.groupby("reason")["seconds"].sum().to_dict())
    shares = _shares(pd.DataFrame(seconds, headings))
    further = [name for name in shares.max().sort_values(ascending=False).index if name not in _REASONS]
    colours = _REASONS | dict(zip(further, _FURTHER, strict=False)) | {_REST: style.PALE}
    shares[_REST] = shares[further[len(_FURTHER) :]].sum(axis="columns")
    return _bars(ax, shares, colours, "share of the time spent waiting")


def reason_colours(reasons: list[str]) -> dict[str, str]:
    """Return a colour for each reason. The usual ones have their own, and the others go by their order."""
    further = [name for name in reasons if name not in _REASONS]
    return dict.fromkeys(reasons, style.PALE) | _REASONS | dict(zip(further, _FURTHER[1:], strict=False))


def ledger(results: Results, *, ax: Axes | None = None) -> Axes:
    """Plot each class's share of all the core-seconds."""
    runs = labelled(results)
    seconds = pd.DataFrame([run.ledger for run in runs.values()], [style.plain(label, 24) for label in runs])
    return _bars(ax, _shares(seconds), style.ACCOUNTS, "share of all core-seconds")


def energy(results: Results, *, ax: Axes | None = None) -> Axes:
    """Plot each class's share of the energy, with each run's total."""
    runs = labelled(results)
    if any(run.energy is None for run in runs.values()):
        raise InputError("this plot needs runs with power; set that, as in idle=100,busy=300")
    totals = [format_figure("energy", run.summary["energy"]) for run in runs.values()]
    headings = [f"{style.plain(label, 24)}\n{total}" for label, total in zip(runs, totals, strict=True)]
    return _bars(
        ax,
        _shares(pd.DataFrame([run.energy for run in runs.values()], headings)),
        style.ACCOUNTS,
        "share of the energy",
    )


def _shares(amounts: pd.DataFrame) -> pd.DataFrame:
    return amounts.astype(float).div(amounts.sum(axis="columns").astype(float), axis="index").fillna(0.0)


def _bars(ax: Axes | None, shares: pd.DataFrame, colours: Mapping[str, str], what: str) -> Axes:
    ax = style.axes_for(ax, height=1.4 + 0.5 * len(shares))
    names, left = [name for name in colours if name in shares and shares[name].any()], np.zeros(len(shares))
    for name in names:
        parts = shares[name].to_numpy()
        bars = ax.barh(range(len(shares)), parts, 0.7, left, color=colours[name], label=name)
        is_dark = np.dot(to_rgb(colours[name]), (0.3, 0.6, 0.1)) < 0.5
        texts = [f"{part:.0%}" if part >= _LEAST_WRITTEN else "" for part in parts]
        ax.bar_label(bars, texts, label_type="center", fontsize="small", color="white" if is_dark else "black")
        left = left + parts
    ax.set_yticks(range(len(shares)), shares.index, fontsize="small")
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5), xlabel=what)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if names:
        style.legend_above(ax, [Patch(color=colours[name]) for name in names], names)
    return ax
