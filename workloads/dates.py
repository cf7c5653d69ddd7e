"""Dates in a column, in any one spelling that leaves no doubt."""

import re
from typing import Any

import pandas as pd

_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-](?:\d{4}|\d{2})\b"
_YEAR_FIRST = r"^\d{4}[./-]\d\d?[./-]\d|^\d{8}T\d"
_MONTH_NAMED = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:.*\b\d{4}\b|-\d\d\b)"
_DATE = re.compile(f"{_DAY_AND_MONTH}|{_YEAR_FIRST}|{_MONTH_NAMED}")
_ZONED = r"\d:\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_NAMED_ZONE = r"\d:\d\d.*\b(?!UTC|GMT)[A-Z]{2,4}T\b"
_REMEDY = "write dates as 2024-03-31 14:05:00"


class DateError(ValueError):
    def __init__(self, texts: "pd.Series[str]", bad: "pd.Series[bool]", what: str) -> None:
        self.position = int(bad.index[int(bad.argmax())])
        super().__init__(f"{texts[self.position][:80]!r} {what}; {_REMEDY}")


def looks_like_date(text: str) -> bool:
    return _DATE.search(text) is not None


def parse_dates(texts: "pd.Series[str]") -> "pd.Series[Any]":
    """UTC times. Dates without an offset are taken as they stand, with no clock changes."""
    texts = texts.astype(object)
    zoned = texts.str.contains(_ZONED)
    for bad, what in (
        (~texts.map(looks_like_date).astype(bool), "is not a date like the first in its column"),
        (
            texts.str.contains(_NAMED_ZONE),
            "names a time zone, which is ambiguous; give an offset such as +01:00, or",
        ),
        (zoned != zoned.iloc[0], "differs from the first date in having a UTC offset or not"),
    ):
        if bad.any():
            raise DateError(texts, bad, what)
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if dates.isna().any():
        others = texts[dates.isna()]
        spelled = pd.to_datetime(others, format="mixed", dayfirst=_day_first(others), utc=True, errors="coerce")
        dates = pd.concat([dates.dropna().dt.as_unit("us"), spelled.dt.as_unit("us")]).sort_index()
    if dates.isna().any():
        raise DateError(texts, dates.isna(), "is not a date")
    return dates


def _day_first(texts: "pd.Series[str]") -> bool:
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (len(parts) and (parts[1] == ".").all()):
        if (second > 12).any():
            raise DateError(texts, second > 12, "has the month first, while other dates have the day first")
        return True
    if (first != second).any() and not (second > 12).any():
        raise DateError(texts, first != second, "could have the day or the month first")
    return False
