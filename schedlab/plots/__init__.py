"""Plots of results and sweeps. Each draws in the `ax` that it is given, or in a new figure, and returns the `ax`."""

from schedlab.plots.accounts import energy, ledger, wait_reasons
from schedlab.plots.distributions import slowdowns, waits, waits_by_size
from schedlab.plots.draw import power
from schedlab.plots.forecasts import forecast
from schedlab.plots.groups import fidelity, gains
from schedlab.plots.moments import moment
from schedlab.plots.schedule import gantt
from schedlab.plots.style import paper
from schedlab.plots.sweeps import curves, differences, heat_map, panels, trade_off
from schedlab.plots.timelines import queue_length, utilization

__all__ = [
    "curves",
    "differences",
    "energy",
    "fidelity",
    "forecast",
    "gains",
    "gantt",
    "heat_map",
    "ledger",
    "moment",
    "panels",
    "paper",
    "power",
    "queue_length",
    "slowdowns",
    "trade_off",
    "utilization",
    "wait_reasons",
    "waits",
    "waits_by_size",
]
