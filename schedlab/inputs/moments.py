"""Reads a moment that is given as a time on the workload's clock, or as a date."""

from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

import pandas as pd

from sim.base.dates import date_at, is_date, time_at
from sim.base.errors import InputError
from sim.base.units import parse_duration
from workloads.schema.recorded import is_moment
from workloads.site.origin import origin_of
from workloads.tabular.dates import DateError, parse_dates
from workloads.transforms.moment import last_moment
from workloads.transforms.options import CONDITION

if TYPE_CHECKING:
    from workloads.workload import Workload

Moment = float | str | date


def seconds_at(name: str, moment: Any, origin: datetime | None) -> float:
    """Return a moment on the workload's clock. A date without an offset is in the origin's zone.

    `name` is what errors call the moment.
    """
    if not is_date(moment):
        try:
            return parse_duration(moment)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"{name}: {error}") from None
    text = str(moment).strip()
    if origin is None:
        raise InputError(f"{name}: {text!r} is a date, but the workload has none; set origin, or give such as 2d")
    try:
        times, offsets, _ = parse_dates(pd.Series([text]), near=pd.Timestamp(origin))
        found: datetime = times.iloc[0].to_pydatetime(warn=False)
        return time_at(origin, found) if offsets is None else (found - origin) / timedelta(seconds=1)
    except DateError as error:
        raise InputError(f"{name}: {error}") from None
    except (OverflowError, ValueError):
        raise InputError(f"{name}: {text!r} is outside the calendar; check its year") from None


def window_in_seconds(window: tuple[Any, Any], origin: datetime | None, first: float) -> tuple[Any, Any]:
    """Return a window's ends as seconds from the `first` submission, which dates are not counted from."""
    start, end = (seconds_at("window", each, origin) - first if is_date(each) else each for each in window)
    if is_date(window[1]) and end <= 0:
        raise InputError(
            f"window: it ends before the first submission, at {date_at(origin, first):%Y-%m-%d %H:%M}; move it later"
        )
    return max(round(start, 6), 0.0) if is_date(window[0]) else start, round(end, 6) if is_date(window[1]) else end


def dates_in_seconds(settings: Any, workload: "Workload") -> dict[str, Any]:
    """Return those of the settings that hold a date, with seconds in its place."""
    conditions = [found.groups() for found in map(CONDITION.fullmatch, settings.filter) if found]
    is_dated = [_holds_moments(column) and is_date(value) for column, _, value in conditions]
    has_dated_window = any(map(is_date, settings.window or ()))
    if not (any(is_dated) or has_dated_window or is_date(settings.horizon) or isinstance(settings.now, str)):
        return {}
    origin = origin_of(workload, settings.origin).date
    first = float(workload.jobs["submit"].min()) if len(workload.jobs) else 0.0
    changed: dict[str, Any] = {}
    if any(is_dated):
        changed["filter"] = tuple(
            f"{column}{sign}{seconds_at('filter', value, origin) if dated else value}"
            for (column, sign, value), dated in zip(conditions, is_dated, strict=True)
        )
    if isinstance(settings.now, str):
        changed["now"] = (
            seconds_at("now", settings.now, origin) if is_date(settings.now) else last_moment(workload.jobs)
        )
    if has_dated_window:
        changed["window"] = window_in_seconds(settings.window, origin, first)
    if is_date(settings.horizon):
        changed["horizon"] = seconds_at("horizon", settings.horizon, origin)
        if changed["horizon"] <= first:
            raise InputError(
                f"horizon: it is not after the first submission, at {date_at(origin, first):%Y-%m-%d %H:%M}; "
                "move it later"
            )
    return changed


def _holds_moments(column: str) -> bool:
    return column.lower() in ("submit", "not_before") or is_moment(column.lower())
