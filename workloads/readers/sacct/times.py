"""Reads the moments, run times and limits of sacct's records."""

import re
from math import nan

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sim.base.errors import InputError
from sim.base.units import parse_duration
from workloads.readers.log_table import as_column, as_mask, plain_numbers
from workloads.readers.sacct.fields import MOMENTS, is_one_of, matches, texts
from workloads.tabular.cells import parse_cell
from workloads.tabular.clock import UNIX_EPOCH
from workloads.tabular.dates import standard_dates
from workloads.tabular.report import place_of
from workloads.tabular.table import Floats, Mask, Table

_NO_TIME = r"(?i)^(unknown|none|0|)$"
_OURS = dict(zip(MOMENTS, ("submit", "not_before", "recorded_start", "recorded_end"), strict=True))
_CLOCK = re.compile(r"(?:(?:(\d{1,9})-)?(\d{1,9}):)?([0-5]?\d):([0-5]\d(?:\.\d{1,9})?)", re.ASCII)
_CUT_LIMIT = re.compile(r"((?:\d+-)?\d\d:\d\d)(?::0?)?\+")
_RELATIVE = r"^(Ystday |Tomorr |[A-Z][a-z]{2} |\d\d? [A-Z][a-z]{2} )?\d\d:\d\d(:\d\d)?$|^\d\d? [A-Z][a-z]{2} \d{4}$"
_CLOCK_CHANGES = (1800, 3600)


def times_of(records: Table) -> tuple[dict[str, Floats], pd.Timestamp]:
    """Return our columns of times, and the date of time 0."""
    times, origin, is_local = _moments(records)
    submit, start, end = times["submit"], times["recorded_start"], times["recorded_end"]
    elapsed = _either(records.each("Elapsed", _duration), records.each("ElapsedRaw", _seconds))
    on_the_clock = end - start - np.nan_to_num(records.each("Suspended", _duration))
    if is_local:
        _warn_of_clock_change(records, start - submit, on_the_clock, elapsed)
    is_invalid = is_one_of(texts(records, "Timelimit"), "INVALID")
    records.report.add(records.lines[is_invalid], "changed", "an INVALID limit read as no limit")
    times["runtime"] = _either(elapsed, on_the_clock)
    times["walltime"] = _either(records.each("Timelimit", _limit), records.each("TimelimitRaw", _limit_in_minutes))
    times["not_before"] = np.where(times["not_before"] > submit, times["not_before"], nan)
    return times, origin


def has_no_time(records: Table, name: str) -> Mask:
    """Return in which records a field of `MOMENTS` is given, and says that there is no such time."""
    values = texts(records, name)
    if name not in records:
        return np.zeros(len(records), bool)
    is_short = as_mask(pc.less(pc.binary_length(values), len("1709542800")))
    is_short[is_short] = matches(values.filter(is_short), _NO_TIME)
    return is_short


def _either(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def _seconds(text: str) -> float:
    return nan if text.upper() == "INVALID" else parse_cell(text, parse_duration, 1.0)


def _duration(text: str) -> float:
    """Return the seconds in `[[days-]hours:]minutes:seconds`."""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = clock.groups("0")
        return int(days) * 86_400 + int(hours) * 3600 + int(minutes) * 60 + float(seconds)
    if re.fullmatch(r"\d*[.,]\d+", text[:100]):
        raise ValueError(f"{text[:80]!r} is no duration; a spreadsheet may have changed it, so export it again")
    return _seconds(f"0:{text}" if text.count(":") == 1 else text)


def _limit(text: str) -> float:
    """Return a limit in seconds, or NaN for none. Limits are whole minutes, so one may have lost its seconds."""
    if text.endswith("+"):
        if cut := _CUT_LIMIT.fullmatch(text):
            return _duration(f"{cut[1]}:00")
        if text[0].isalpha():
            return nan
        raise ValueError(f"{text[:80]!r} was cut short; export with -P")
    seconds = _duration(text)
    return nan if seconds == np.inf else seconds


def _limit_in_minutes(text: str) -> float:
    # The text form leaves a limit of 0 empty.
    return (float(text) * 60 or nan) if text.isdecimal() else _limit(text)


def _moments(records: Table) -> tuple[dict[str, Floats], pd.Timestamp, bool]:
    """Return the moments in seconds, the date of time 0, and whether they were dates without an offset.

    Dates count from the first submission, and Unix times from 1970.
    """
    standard = {ours: _standard_dates(records, name) for name, ours in _OURS.items()}
    times = {ours: seconds for ours, seconds in standard.items() if seconds is not None}
    if len(times) == len(standard) and not np.isnan(times["submit"]).all():
        first = np.nanmin(times["submit"])
        records.zones["submit"] = None
        origin = pd.Timestamp(int(first), unit="s", tz="UTC").as_unit("us")
        return {ours: seconds - first for ours, seconds in times.items()}, origin, True
    return _other_moments(records)


def _standard_dates(records: Table, name: str) -> Floats | None:
    """Return a field as seconds since 1970 if its dates are as sacct prints them."""
    if name not in records:
        return np.full(len(records), nan)
    values, is_unknown = texts(records, name), has_no_time(records, name)
    return standard_dates(pc.if_else(is_unknown, None, values) if is_unknown.any() else values)


def _other_moments(records: Table) -> tuple[dict[str, Floats], pd.Timestamp, bool]:
    """Do as `_moments` does for Unix times, and for dates that SLURM_TIME_FORMAT or a spreadsheet has respelled."""
    cells = {ours: as_column(texts(records, name)) for name, ours in _OURS.items()}
    table = records.with_cells(pd.DataFrame(cells))
    _refuse_relative_times(table)
    unix_times = {column: _plain_unix_times(table, column) for column in cells}
    submits = None if unix_times["submit"] is not None else table.dates("submit")
    origin = UNIX_EPOCH if submits is None else submits.min()
    records.zones["submit"] = "UTC" if submits is None else table.zones["submit"]
    times: dict[str, Floats] = {}
    for column, numbers in unix_times.items():
        dates = submits if column == "submit" else None
        if numbers is None and column != "submit":
            dates = table.dates(column, None if submits is None else origin)
        if dates is None:
            times[column] = _since(origin, table, column, table.numbers(column) if numbers is None else numbers)
        else:
            times[column] = np.array((dates - origin).dt.total_seconds(), dtype=np.float64)
        is_mixed = (dates is None) != (submits is None)
        if is_mixed and (times[column] > 0).any():
            table.report.warn(f"submit and {column} mix dates with Unix times, so the dates are taken as UTC")
    return times, origin, records.zones["submit"] is None


def _refuse_relative_times(table: Table) -> None:
    is_relative = matches(texts(table, "submit"), _RELATIVE)
    if is_relative.any():
        at = int(is_relative.argmax())
        raise InputError(
            f"{table.where(at)}, submit: {table.cells['submit'][at]!r} lacks part of its date or time; "
            "unset SLURM_TIME_FORMAT, and export again"
        )


def _plain_unix_times(table: Table, column: str) -> Floats | None:
    """Return the column if it has only plain numbers and no dates, which is quick to tell and to read."""
    values = texts(table, column)
    if matches(values[:100], ":").any() or matches(values, r"[^0-9]").sum() > matches(values, "^(Unknown|None)$").sum():
        return None
    return plain_numbers(values)


def _since(origin: pd.Timestamp, table: Table, column: str, unix_times: Floats) -> Floats:
    remedy = "is no date or Unix time; a spreadsheet may have changed it, so export it again"
    table.refuse((unix_times > 0) & (unix_times < 1e6), column, remedy)
    return np.where((unix_times > 0) & np.isfinite(unix_times), unix_times - origin.timestamp(), nan)


def _warn_of_clock_change(records: Table, wait: Floats, on_the_clock: Floats, elapsed: Floats) -> None:
    """Warn if the dates of a job are out by just what a change to or from summer time would make them."""
    goes_back = ((wait < 0) & (wait >= -3600)) | ((on_the_clock < 0) & (on_the_clock >= -3600))
    is_out = goes_back | np.isin(np.abs(on_the_clock - elapsed), _CLOCK_CHANGES)
    if is_out.any():
        place = place_of(records.lines[is_out][0], records.report.files)
        records.report.warn(
            f"the dates of {is_out.sum():,} of {len(records):,} jobs (first at {place}) suggest a clock change, "
            "which puts the times after it out by an hour; export with TZ=UTC"
        )
