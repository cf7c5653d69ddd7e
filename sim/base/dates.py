"""Between the simulation's clock and the calendar."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def date_at(origin: datetime | None, time: float) -> datetime:
    """In the origin's zone, with its clock changes. Without an origin, times are Unix times."""
    origin = origin or _EPOCH
    return (origin.astimezone(UTC) + timedelta(seconds=time)).astimezone(origin.tzinfo)


def time_at(origin: datetime, local: datetime) -> float:
    """The time at which the site's clocks show this date."""
    return round(local.replace(tzinfo=origin.tzinfo).timestamp() - origin.timestamp(), 6)


def origin_text(origin: datetime) -> str:
    zone = f" {origin.tzinfo.key}" if isinstance(origin.tzinfo, ZoneInfo) else ""
    return origin.isoformat() + zone


def origin_from(text: str) -> datetime:
    date, _, zone = text.partition(" ")
    return datetime.fromisoformat(date).astimezone(ZoneInfo(zone)) if zone else datetime.fromisoformat(date)
