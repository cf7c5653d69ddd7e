"""Reads a column of dates, in any one spelling that leaves no doubt."""

import re
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?i:{'|'.join(_MONTHS)})"
_DAY_AND_MONTH = r"^\d{1,2}[./-]\d{1,2}[./-](?:\d{4}|\d{2})(?!\d)"
_YEAR_FIRST = r"^\d{4}[./-]\d\d?[./-]\d|^\d{8}T\d"
_MONTH_NAMED = rf"{_MONTH}(?:.*\b\d{{4}}\b|-\d\d\b)"
_DATE = re.compile(f"{_DAY_AND_MONTH}|{_YEAR_FIRST}|{_MONTH_NAMED}")
_PLAIN = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_ZONE = re.compile(
    r"(?:(?P<clock>(?:\d:\d\d|T\d{2,6})(?:[.,]\d+)?(?:\s*[AP]M)?)\s*|\s(?=\(?(?:UTC|GMT)))"
    r"\(?(?:(?:UTC|GMT|Z)?\s*(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?|UTC|GMT|Z)\)?"
    r"(?:\s*\([A-Z ]+\))?(?P<year>\s+\d{4})?$",
    re.IGNORECASE,
)
_THREE_PARTS = re.compile(rf"(\d{{4}}|\d\d?)([./-])(\d\d?|{_MONTH})[./-](\d{{4}}|\d\d?)(?!\d)\.?(.*)")
_TIME_OF_DAY = re.compile(
    r"[\s,T_:-]*(?:at\s+)?(\d\d?(?:[:h]\d\d?(?::\d\d?(?:[.,]\d+)?)?)?(?:\s*[AP]\.?M\.?)?|\d{4}|\d{6})?", re.IGNORECASE
)
_DATE_WORD = rf"{_MONTH}|mon|tue|wed|thu|fri|sat|sun|(?:[ap]\.?m|m|t|h|st|nd|rd|th|at|of)(?![a-z])"
_LEFT_OVER = re.compile(rf"\+|\d:\d\d\s*-(?!\d{{4}}$)|(?<![a-z])(?!{_DATE_WORD})[a-z]", re.IGNORECASE)
"""A sign or a word that pandas might take for a zone, or pass over."""
_NAMED_ZONE = re.compile(r"\d:\d\d.*\b(?:(?!UTC|GMT)[A-Z]{2,4}T\b|[A-Z]\w+/[A-Z])")
_ORDERS = {"day": (2, 1, 0), "month": (2, 0, 1), "year": (0, 1, 2)}
"""For what comes first, where the year, the month and the day stand."""
_MOST_OF_A_YEAR = 300
_LONGEST = 100
_STANDARD_WIDTH = len("2024-03-31T14:05:00")
_REMEDY = "write dates as 2024-03-31 14:05:00"


class DateError(ValueError):
    """Raised for a cell that is no date, or could be several."""

    def __init__(self, texts: "pd.Series[str]", position: int, what: str) -> None:
        """Quote the cell at `position` before `what`, and keep the position so that a caller can name its line."""
        self.position = position
        super().__init__(f"{texts[position][:80]!r} {what}; {_REMEDY}")


class Dates(NamedTuple):
    """Holds a column of dates, and what was assumed in reading it."""

    times: "pd.Series[Any]"
    """The times in UTC. Dates without an offset are taken as they stand, with no clock changes."""
    offsets: "pd.Series[float] | None"
    """Seconds ahead of UTC, if the dates say so."""
    remark: str | None


class _Parts(NamedTuple):
    """Holds the three numbers of a date in the order in which they were written."""

    numbers: tuple[str, str, str]
    is_day_first_by_custom: bool
    names_month: bool


_Readings = dict[str, dict[_Parts, date]]
"""For each order in `_ORDERS` that is still possible, the day that each spelling stands for."""


def looks_like_date(text: str) -> bool:
    """Return whether the text is meant as a date, valid or not."""
    return len(text) <= _LONGEST and _DATE.search(text) is not None


def standard_dates(texts: Any) -> NDArray[np.float64] | None:
    """Return Arrow's texts as seconds since 1970 if all that are not missing are like 2024-03-31 14:05:00.

    Arrow reads those at once, with a space or a T.
    """
    if pc.any(pc.not_equal(pc.binary_length(texts), _STANDARD_WIDTH)).as_py():
        return None
    try:
        seconds = np.array(texts.cast(pa.timestamp("s")).cast(pa.int64()), dtype=np.float64)
    except pa.ArrowInvalid:
        return None
    return None if ((seconds < 0) | (seconds > 2**32)).any() else seconds


def parse_dates(texts: "pd.Series[str]", near: pd.Timestamp | None = None) -> Dates:
    """Read dates that are all spelled alike. A date that they lie `near` helps to find a year of two digits."""
    seconds = standard_dates(pa.array(texts, pa.large_string()))
    if seconds is not None:
        moments = (seconds.astype(np.int64) * 1_000_000).view("datetime64[us]")
        return Dates(pd.Series(moments, texts.index).dt.tz_localize("UTC"), None, None)
    if isinstance(texts.dtype, pd.StringDtype) and texts.str.fullmatch(_PLAIN.pattern).all():
        times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        if not times.hasnans:
            return Dates(times, None, None)
    texts = texts.astype(object)
    positions = texts.index.tolist()
    local, offsets, unordered = _split_dates(texts)
    if 0 < len(offsets) < len(texts):
        first_has_offset = positions[0] in offsets
        odd = next(position for position in positions if (position in offsets) != first_has_offset)
        raise DateError(texts, odd, "differs from the first date in having a UTC offset or not")

    first_places: dict[_Parts, int] = {}
    for at, (parts, _) in unordered.items():
        first_places.setdefault(parts, positions[at])
    days, remark = _days(texts, first_places, near)
    for at, (parts, time) in unordered.items():
        local[at] = f"{days[parts]} {time}".strip()
    times = _times(pd.Series(local, index=texts.index, dtype=object))
    if times.isna().any():
        raise DateError(texts, positions[int(times.isna().argmax())], "is not a date")
    if not offsets:
        return Dates(times, None, remark)
    ahead = pd.Series(offsets, dtype="int64")
    return Dates(times - ahead.astype("timedelta64[s]"), ahead.astype(float), remark)


def _split_dates(texts: "pd.Series[str]") -> tuple[list[str], dict[int, int], dict[int, tuple[_Parts, str]]]:
    """Return `(local, offsets, unordered)`.

    `local` has the texts without their zones, and `offsets` has those zones by the index of `texts`. `unordered` has,
    by place in `local`, the parts and time of each date whose order of day, month and year is yet to be found.
    """
    local = texts.tolist()
    offsets: dict[int, int] = {}
    unordered: dict[int, tuple[_Parts, str]] = {}
    positions = texts.index.tolist()
    for at, text in enumerate(local):
        if _PLAIN.fullmatch(text):
            continue
        try:
            local[at], offset = _without_zone(text)
            parts_and_time = None if _PLAIN.fullmatch(local[at]) else _parts_and_time(local[at])
        except ValueError as error:
            raise DateError(texts, positions[at], str(error)) from None
        if offset is not None:
            offsets[positions[at]] = offset
        if parts_and_time:
            unordered[at] = parts_and_time
    return local, offsets, unordered


def _without_zone(text: str) -> tuple[str, int | None]:
    """Return the text without its zone, and the zone's offset in seconds.

    The offset is read here, because pandas gives the one in UTC+01:00 the opposite sign.
    """
    if not looks_like_date(text):
        raise ValueError("is not a date like the first in its column")
    text, offset = text.replace("\u2212", "-"), None
    if zone := _ZONE.search(text):
        minutes = 60 * int(zone["hours"] or 0) + int(zone["minutes"] or 0)
        offset = minutes * (-60 if zone["sign"] == "-" else 60)
        text = text[: zone.start()] + (zone["clock"] or "") + (zone["year"] or "")
    if _PLAIN.fullmatch(text):
        return text, offset
    if _NAMED_ZONE.search(text):
        raise ValueError("names a time zone, which is ambiguous; give an offset such as +01:00, or")
    if _LEFT_OVER.search(text):
        raise ValueError("is not a date")
    return text, offset


def _parts_and_time(text: str) -> tuple[_Parts, str] | None:
    if not (found := _THREE_PARTS.fullmatch(text)):
        return None
    first, separator, second, third, rest = found.groups()
    with_colons = re.sub(r"(?<![\d:])(\d\d?)([.-])(\d\d)\2(\d\d)$", r"\1:\3:\4", rest)
    if not (time := _TIME_OF_DAY.fullmatch(with_colons)):
        raise ValueError("has no clear time of day")
    if names_month := second.isalpha():
        second = str(_MONTHS.index(second.lower()) + 1)
    return _Parts((first, second, third), names_month or separator == ".", names_month), time[1] or ""


def _day(parts: _Parts, order: str) -> date | None:
    """Return the date that the numbers make in this order, if any. Four digits at the front are always the year."""
    if len(parts.numbers[0]) == 4:
        order = "year"
    elif parts.names_month and order == "month":
        return None
    year, month, day = (parts.numbers[at] for at in _ORDERS[order])
    century = {4: 0, 2: 1900 if int(year) >= 69 else 2000}.get(len(year))
    try:
        return None if century is None else date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _days(
    texts: "pd.Series[str]", places: dict[_Parts, int], near: pd.Timestamp | None
) -> tuple[dict[_Parts, date], str | None]:
    """Return the day that each spelling in `places` stands for, and a remark if another reading was possible."""
    readings = _possible_readings(texts, places)
    by_custom = "day" in readings and all(parts.is_day_first_by_custom for parts in places)
    if by_custom:
        readings.pop("month", None)

    remark = None
    doubtful = _first_difference(readings, places)
    if doubtful and "year" in readings:
        # The times within a log of one day lie as far apart whichever day it is.
        is_one_day = len(places) == 1 and len(texts) > 1 and near is None
        readings = _settle_year(readings, near, prefers_year_last=by_custom or is_one_day)
        if not readings:
            raise DateError(texts, places[doubtful], "could have the year first or last")
        day = next(iter(readings.values()))[doubtful]
        remark = f"years have two digits, and {texts[places[doubtful]]!r} is taken to be on {day}"
        doubtful = _first_difference(readings, places)
    if doubtful:
        raise DateError(texts, places[doubtful], "could have the day or the month first")
    return next(iter(readings.values())), remark


def _possible_readings(texts: "pd.Series[str]", places: dict[_Parts, int]) -> _Readings:
    """Return the days under each order that makes a date of every spelling."""
    readings: _Readings = {order: {} for order in _ORDERS}
    for parts, place in places.items():
        days = {order: _day(parts, order) for order in _ORDERS}
        if not any(days.values()):
            raise DateError(texts, place, "is not a date")
        for order in list(readings):
            day = days[order]
            if day is None:
                del readings[order]
            else:
                readings[order][parts] = day
        if not readings:
            raise DateError(texts, place, "has its day, month and year in another order than the dates before it")
    return readings


def _first_difference(readings: _Readings, places: dict[_Parts, int]) -> _Parts | None:
    """Return the first spelling on whose day the readings disagree."""
    for parts in places:
        days = {reading[parts] for reading in readings.values()}
        if len(days) > 1:
            return parts
    return None


def _settle_year(readings: _Readings, near: pd.Timestamp | None, prefers_year_last: bool) -> _Readings:
    """Return the readings with the year first, or those with the year last, or none if either could be meant.

    A day that is taken for the year scatters neighbouring dates over years, so a much shorter span decides.
    """

    def span(reading: dict[_Parts, date]) -> int:
        days = list(reading.values())
        if near:
            days.append(near.date())
        return (max(days) - min(days)).days

    year_last = {order: reading for order, reading in readings.items() if order != "year"}
    span_if_first = span(readings["year"])
    span_if_last = min(map(span, year_last.values()))
    if span_if_last >= 2 * span_if_first + _MOST_OF_A_YEAR:
        return {"year": readings["year"]}
    if span_if_first >= 2 * span_if_last + _MOST_OF_A_YEAR or prefers_year_last:
        return year_last
    return {}


def _times(local: "pd.Series[str]") -> "pd.Series[Any]":
    times = pd.to_datetime(local, format="ISO8601", utc=True, errors="coerce")
    # Left to guess, pandas would swap the month and the day of 2024-13-01.
    others = local[times.isna()]
    others = others[~others.map(_PLAIN.fullmatch).astype(bool)]
    if others.empty:
        return times
    spelled = pd.to_datetime(others, format="mixed", utc=True, errors="coerce")
    return pd.concat([times.dropna().dt.as_unit("us"), spelled.dt.as_unit("us")]).reindex(local.index)
