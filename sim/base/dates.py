"""Between the simulation's clock and the calendar."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def date_at(origin: datetime | None, time: float) -> datetime:
    """Return the date of a time, in the origin's zone. Without an origin, times are Unix times."""
    origin = origin or _EPOCH
    return (origin.astimezone(UTC) + timedelta(seconds=time)).astimezone(origin.tzinfo)


def time_at(origin: datetime, local: datetime) -> float:
    """Return the time at which the site's clocks show this date."""
    return round(local.replace(tzinfo=origin.tzinfo).timestamp() - origin.timestamp(), 6)


def origin_text(origin: datetime) -> str:
    """Return the date of time 0 as a result stores it, with its zone's name."""
    zone = f" {origin.tzinfo.key}" if isinstance(origin.tzinfo, ZoneInfo) else ""
    return origin.isoformat() + zone


def origin_from(text: str) -> datetime:
    """Return the date that `origin_text` stored."""
    date, _, zone = text.partition(" ")
    return datetime.fromisoformat(date).astimezone(ZoneInfo(zone)) if zone else datetime.fromisoformat(date)
