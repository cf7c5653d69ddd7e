"""The date of time 0 on a workload's clock."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

from sim.base.errors import InputError
from workloads.tabular.dates import DateError, parse_dates
from workloads.workload import Workload

_WITH_ZONE = re.compile(r"(.*?)\s*\b([A-Za-z]+(?:/[A-Za-z][\w+-]*)+)")
_LONGEST = 200


class Origin(NamedTuple):
    """The date of time 0, and what the user should know about how it was found."""

    date: datetime | None
    zone: str | None
    """The zone that the user or the workload gave, if any."""
    warnings: list[str]
    notes: list[str]


def origin_of(workload: Workload, stated: object) -> Origin:
    """`stated` is a date, a zone such as Europe/Stockholm, or both. What it leaves out comes from the workload."""
    text = "" if stated is None else str(stated).strip()[:_LONGEST]
    day, zone_name = named.groups() if (named := _WITH_ZONE.fullmatch(text)) else (text, "")
    in_header = workload.header.get("timezonestring", "")
    zone = _zone(zone_name or in_header)
    if zone_name and zone is None:
        raise InputError(f"origin: unknown time zone {zone_name!r}; write such as Europe/Stockholm")
    own = _own_origin(workload)
    warnings: list[str] = []
    notes: list[str] = []
    if isinstance(stated, datetime) and stated.tzinfo:
        date, zone = stated, stated.tzinfo
    elif day:
        date, zone = _stated_date(day, zone, bool(zone_name), warnings)
    elif own is not None:
        date = own.astimezone(zone or UTC)
    elif zone_name:
        raise InputError(
            f"origin: {workload.name} has no dates; write the date too, as in 2024-03-31 00:00 {zone_name}"
        )
    else:
        return Origin(None, None, [], [])

    has_bare_dates = workload.origin is not None and workload._zone is None
    if day and own is not None:
        is_as_written = has_bare_dates and date.replace(tzinfo=None) == own.replace(tzinfo=None)
        if date != own and not is_as_written:
            warnings.append(f"origin moves time 0 from the workload's own date, {own}, to {date}")
    elif has_bare_dates and zone not in (None, UTC) and str(zone) != "UTC":
        notes.append(
            f"the workload's dates have no offset and are taken as UTC, so time 0 is {date:%H:%M} in {zone}; "
            "if they are local, give origin the first date as well as the zone"
        )
    given = in_header or workload.header.get("timezone") or workload._zone
    if zone is None and given not in (None, "0", "UTC"):
        notes.append(f"the workload's time zone, {given}, is not used, and times of day are in UTC; set it in origin")
    if has_bare_dates and not day:
        # Other dates without an offset are taken as UTC just as these are, so they agree.
        return Origin(date, None, warnings, notes)
    return Origin(date, str(zone) if zone else workload._zone or (None if day else "UTC"), warnings, notes)


def _own_origin(workload: Workload) -> datetime | None:
    if workload.origin is not None:
        return workload.origin.to_pydatetime(warn=False)
    start = workload.header.get("unixstarttime", "")
    return datetime.fromtimestamp(int(start), UTC) if re.fullmatch(r"[1-9]\d{0,9}", start) else None


def _stated_date(
    text: str, zone: tzinfo | None, is_zone_stated: bool, warnings: list[str]
) -> tuple[datetime, tzinfo | None]:
    """The date, and its zone unless UTC had to be assumed."""
    try:
        times, offsets, remark = parse_dates(pd.Series([text]))
        moment: datetime = times.iloc[0].to_pydatetime(warn=False)
        if offsets is None:
            moment = moment.replace(tzinfo=zone or UTC)
        else:
            zone = zone if is_zone_stated else timezone(timedelta(seconds=offsets.iloc[0]))
            moment = moment.astimezone(zone)
        moment.astimezone(UTC)
    except DateError as error:
        raise InputError(f"origin: {error}") from None
    except (OverflowError, ValueError):
        raise InputError(f"origin: {text!r} is outside the calendar; check its year") from None
    if remark:
        warnings.append(f"in origin, {remark}")
    if offsets is None and moment.utcoffset() != moment.replace(fold=1).utcoffset():
        warnings.append(f"origin: the clocks change at {text!r}, which is taken as {moment}; add an offset")
    return moment, zone


def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
