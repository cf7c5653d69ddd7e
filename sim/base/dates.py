"""Between the simulation's clock and the calendar."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from sim.base.units import format_time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DATE = re.compile(
    r"^\d{1,4}[./-]\d\d?[./-]\d|^\d{8}T\d|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE
)


def is_date(moment: object) -> bool:
    """Tell whether a moment is meant as a date, valid or not, rather than as a time on the clock."""
    return isinstance(moment, date) or (isinstance(moment, str) and _DATE.search(moment.strip()) is not None)


def date_at(origin: datetime | None, time: float) -> datetime:
    """Return the date of a time, in the origin's zone. Without an origin, times are Unix times."""
    origin = origin or _EPOCH
    return (origin.astimezone(UTC) + timedelta(seconds=time)).astimezone(origin.tzinfo)


def format_moment(origin: datetime | None, time: float) -> str:
    """Return a time as a date if there is an origin, and otherwise as seconds."""
    if origin is None:
        return format_time(time)
    return f"{date_at(origin, time):%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")


def time_at(origin: datetime, local: datetime) -> float:
    """Return the time at which the site's clocks show this date."""
    return round(local.replace(tzinfo=origin.tzinfo).timestamp() - origin.timestamp(), 6)


def origin_text(origin: datetime) -> str:
    """Return the date of time 0 as a result stores it, with its zone's name."""
    zone = f" {origin.tzinfo.key}" if isinstance(origin.tzinfo, ZoneInfo) else ""
    return origin.isoformat() + zone


def origin_from(text: str) -> datetime:
    """Return the date that `origin_text` stored."""
    written, _, zone = text.partition(" ")
    origin = datetime.fromisoformat(written)
    return origin.astimezone(ZoneInfo(zone)) if zone else origin
