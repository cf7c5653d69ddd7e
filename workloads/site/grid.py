"""Reads a grid's carbon intensity or price, as a constant or as a series in the form that its operator publishes."""

import re
from collections.abc import Mapping
from datetime import datetime
from math import isfinite
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.base.dates import format_moment
from sim.base.errors import InputError
from sim.base.text import read_text
from sim.base.units import format_duration
from sim.model.columns import round_to_ticks
from sim.model.series import Series
from workloads.site.origin import Origin
from workloads.tabular.clock import Clock
from workloads.tabular.delimited import load_table, parse_delimited
from workloads.tabular.headings import Schema, normalized
from workloads.tabular.table import Table

DAY = 86_400.0

TIMES = Schema(
    "series",
    {"time": "datetime date_time timestamp date start from interval_start datetime_utc time_utc period"},
    required=("time",),
    passes_columns_on=True,
)
_WORDS = {"carbon": ("carbon", "intensity", "co2", "co\u2082"), "price": ("price", "lmp")}
"""What a heading can say, if none is just `carbon` or `price`."""
_PER_ENERGY = re.compile(r"(?:/|per)[\s_]*([kmg]?)wh", re.IGNORECASE)
_KWH = {"": 0.001, "k": 1.0, "m": 1000.0, "g": 1e6}
_MASS = re.compile(r"(?<![a-z])(g|grams?|kg|lbs?|t|tonnes?)(?:[\s_]*co[2\u2082]|(?![a-z]))", re.IGNORECASE)
_GRAMS = {"g": 1.0, "k": 1000.0, "l": 453.59237, "t": 1e6}


class GridSeries(NamedTuple):
    """Holds a series on the workload's clock, and what the user should know about how it was read."""

    name: str
    series: Series
    is_constant: bool
    findings: list[str]

    def warnings(self, first: float, last: float, origin: datetime | None) -> list[str]:
        """Return the findings, and a warning for each gap that a run from `first` to `last` has in the series."""
        times, warnings = self.series.times, list(self.findings)
        if self.is_constant:
            return warnings

        def gap(start: float, end: float, row: str) -> str:
            since, until = format_moment(origin, start), format_moment(origin, end)
            return (
                f"{self.name}: the series does not cover the {format_duration(end - start)} from {since} to {until}, "
                f"for which {row} is used; check origin, or give a longer series"
            )

        if first < times[0]:
            warnings.append(gap(first, min(times[0], last), "its first value"))
        steps = np.diff(times)
        # A tariff may have few rows, so only a series that is otherwise dense can have a hole.
        longest = max(DAY, 10 * float(np.median(steps))) if len(steps) else DAY
        holes = [at for at in np.flatnonzero(steps > longest).tolist() if first < times[at + 1] and times[at] < last]
        warnings += [gap(times[at], times[at + 1], "the value before") for at in holes[:3]]
        if last > times[-1] + DAY:
            warnings.append(gap(max(times[-1], first), last, "its last value"))
        return warnings


def as_constant(source: Any) -> float | None:
    """Return the number that a setting is, or None if it is a table or names one."""
    if isinstance(source, bool) or not isinstance(source, Real | str):
        return None
    try:
        return float(source)
    except ValueError:
        return None


def load_series(source: Any) -> Table:
    """Return the unchecked table."""
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.DatetimeIndex) and "time" not in source:
        source = source.rename_axis("time")
    if isinstance(source, str | PathLike):
        return parse_delimited(read_text(Path(source)), str(source), TIMES)
    return load_table(source, TIMES)


def read_series(name: str, source: Any, origin: Origin, last_submit: float) -> GridSeries:
    """Return `carbon` in g/kWh, or `price` for a kWh."""
    constant = as_constant(source)
    if constant is not None:
        if not isfinite(constant) or (name == "carbon" and constant < 0):
            raise InputError(f"{name}: {source!r} is not allowed; give a number{' from 0 up' * (name == 'carbon')}")
        return GridSeries(name, Series([0.0], [constant]), True, [])
    table = load_series(source)
    heading = _heading_of(name, table)
    values = table.numbers(heading) * _scale(name, heading)
    table.refuse(np.isinf(values), heading, "is not a number; correct it")
    table.refuse((values < 0) & (name == "carbon"), heading, "is below 0; give the grams of CO2 for a kWh")
    clock = Clock(origin.date, origin.zone, last_submit, "give seconds on that clock, or set origin")
    times = round_to_ticks(clock.read(table, "time"))
    table.refuse(~np.isfinite(times), "time", "is not a time; say from when the value holds")
    remedy = "is not after the row before it; sort the rows, keep one for each time, and give local times their offset"
    table.refuse(np.diff(times, prepend=-np.inf) <= 0, "time", remedy)
    is_known = ~np.isnan(values)
    if not is_known.any():
        raise InputError(f"{table.source}: no row has a value for {name}; give at least one")
    table.skip(~is_known, f"no {name}, so the value before goes on")
    findings = [f"{table.source}: {finding}" for finding in table.report.build().findings()]
    return GridSeries(name, Series(times[is_known].tolist(), values[is_known].tolist()), False, findings)


def _heading_of(name: str, table: Table) -> str:
    headings = [str(heading) for heading in table.cells.columns if heading != "time"]
    bare: Mapping[str, str] = {each: normalized(re.split(r"[(\[]", each)[0]) for each in headings}
    found = [each for each in headings if bare[each] == name]
    if not found:
        found = [each for each in headings if any(word in each.lower() for word in _WORDS[name])]
        # Electricity Maps also publishes the share of low-carbon power.
        found = [each for each in found if not re.search(r"%|percent", each, re.IGNORECASE)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{table.source}: {' and '.join(map(repr, found[:5]))} could each be {name}; name one {name}")
    raise InputError(
        f"{table.source}: no column for {name} among {', '.join(headings[:20]) or 'none'}; name one {name}"
    )


def _scale(name: str, heading: str) -> float:
    """The factor from the unit in a heading, such as kg/MWh or EUR/MWh."""
    per, mass = _PER_ENERGY.search(heading), _MASS.search(heading) if name == "carbon" else None
    return (_GRAMS[mass[1][0].lower()] if mass else 1.0) / (_KWH[per[1].lower()] if per else 1.0)
