"""The date of time 0 on a workload's clock."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

from sim.errors import InputError
from workloads.dates import DateError, parse_dates
from workloads.workload import Workload

_WITH_ZONE = re.compile(r"(.*?)\s*\b([A-Za-z]+(?:/[A-Za-z_+-]+)+)")


def origin_of(workload: Workload, stated: object) -> datetime | None:
    """`stated` is a date, a zone such as Europe/Stockholm, or both. What it leaves out comes from the workload."""
    if isinstance(stated, datetime) and stated.tzinfo:
        return stated
    text = "" if stated is None else str(stated).strip()
    date, zone_name = named.groups() if (named := _WITH_ZONE.fullmatch(text)) else (text, "")
    zone = _zone(zone_name) if zone_name else _zone(workload.header.get("timezonestring", "")) or UTC
    if zone is None:
        raise InputError(f"origin: unknown time zone {zone_name!r}; write such as Europe/Stockholm")
    if date:
        try:
            moment: datetime = parse_dates(pd.Series([date])).iloc[0].to_pydatetime()
        except DateError as error:
            raise InputError(f"origin: {error}") from None
        if (offset := pd.Timestamp(date).tzinfo) is None:
            return moment.replace(tzinfo=zone)
        return moment.astimezone(zone if zone_name else offset)
    if workload.origin is not None:
        return workload.origin.to_pydatetime().astimezone(zone)
    if re.fullmatch(r"[1-9]\d{0,9}", start := workload.header.get("unixstarttime", "")):
        return datetime.fromtimestamp(int(start), zone)
    if zone_name:
        raise InputError(
            f"origin: {workload.name} has no dates; write the date too, as in 2024-03-31 00:00 {zone_name}"
        )
    return None


def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
