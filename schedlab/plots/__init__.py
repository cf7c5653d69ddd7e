"""Plots of results and sweeps. Each takes an `ax` and returns it; docs/plots.md shows them."""

from schedlab.plots.accounts import energy, ledger, wait_reasons
from schedlab.plots.distributions import slowdowns, waits, waits_by_size
from schedlab.plots.draw import power
from schedlab.plots.forecasts import forecast
from schedlab.plots.groups import fidelity, gains
from schedlab.plots.schedule import gantt
from schedlab.plots.sweeps import curves, heat_map
from schedlab.plots.timelines import queue_length, utilization

__all__ = [
    "curves",
    "energy",
    "fidelity",
    "forecast",
    "gains",
    "gantt",
    "heat_map",
    "ledger",
    "power",
    "queue_length",
    "slowdowns",
    "utilization",
    "wait_reasons",
    "waits",
    "waits_by_size",
]
