"""Finds the date of time 0 on a workload's clock."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

from sim.base.errors import InputError
from workloads.tabular.clock import TEN_YEARS
from workloads.tabular.dates import DateError, parse_dates
from workloads.workload import Workload

_WITH_ZONE = re.compile(r"(.*?)\s*\b([A-Za-z]+(?:/[A-Za-z][\w+-]*)+)")
_LONGEST = 200


class Origin(NamedTuple):
    """Holds the date of time 0, and what the user should know about how it was found."""

    date: datetime | None
    zone: str | None
    """The zone that the user or the workload gave, if any."""
    warnings: list[str]
    notes: list[str]


def origin_of(workload: Workload, stated: object) -> Origin:
    """Return the date of time 0 and its zone.

    `stated` is a date, a zone such as Europe/Stockholm, or both. What it leaves out comes from the workload.
    """
    day, zone_name = _day_and_zone(stated)
    zone = _zone(zone_name or workload.header.get("timezonestring", ""))
    if zone_name and zone is None:
        raise InputError(f"origin: unknown time zone {zone_name!r}; write such as Europe/Stockholm")
    own = _own_origin(workload)
    warnings: list[str] = []
    if isinstance(stated, datetime) and stated.tzinfo:
        date, zone = stated, stated.tzinfo
    elif day:
        date, zone = _stated_date(day, zone, bool(zone_name), warnings)
    elif own is not None:
        return _origin_from_workload(workload, own, zone)
    elif zone_name:
        raise InputError(
            f"origin: {workload.name} has no dates; write the date too, as in 2024-03-31 00:00 {zone_name}"
        )
    else:
        return Origin(None, None, [], [])
    warnings += _warnings_on_move(workload, own, date)
    zone_used = str(zone) if zone else workload._zone
    return Origin(date, zone_used, warnings, _notes_on_unused_zone(workload, zone))


def _day_and_zone(stated: object) -> tuple[str, str]:
    """Return the text of the date and the name of the zone, either of which may be empty."""
    text = "" if stated is None else str(stated).strip()[:_LONGEST]
    named = _WITH_ZONE.fullmatch(text)
    return (named[1], named[2]) if named else (text, "")


def _origin_from_workload(workload: Workload, own: datetime, zone: tzinfo | None) -> Origin:
    """Return the workload's `own` date of time 0, as it reads in `zone`."""
    date = own.astimezone(zone or UTC)
    notes = _notes_on_unused_zone(workload, zone)
    if not _has_dates_without_zone(workload):
        zone_used = str(zone) if zone else workload._zone or "UTC"
        return Origin(date, zone_used, [], notes)
    if zone is not None and str(zone) != "UTC":
        notes.append(
            f"the workload's dates have no offset and are taken as UTC, so time 0 is {date:%H:%M} in {zone}; "
            "if they are local, give origin the first date as well as the zone"
        )
    # Other dates without an offset are taken as UTC just as these are, so they agree.
    return Origin(date, None, [], notes)


def _has_dates_without_zone(workload: Workload) -> bool:
    return workload.origin is not None and workload._zone is None


def _warnings_on_move(workload: Workload, own: datetime | None, date: datetime) -> list[str]:
    """Return a warning if the stated `date` is not the workload's `own`. Only adding a zone to it is no move."""
    if own is None or date == own:
        return []
    if _has_dates_without_zone(workload) and date.replace(tzinfo=None) == own.replace(tzinfo=None):
        return []
    return [f"origin moves time 0 from the workload's own date, {own}, to {date}"]


def _notes_on_unused_zone(workload: Workload, zone: tzinfo | None) -> list[str]:
    given = workload.header.get("timezonestring") or workload.header.get("timezone") or workload._zone
    if zone is not None or given in (None, "0", "UTC"):
        return []
    return [f"the workload's time zone, {given}, is not used, and times of day are in UTC; set it in origin"]


def _own_origin(workload: Workload) -> datetime | None:
    if workload.origin is not None:
        return workload.origin.to_pydatetime(warn=False)
    start = workload.header.get("unixstarttime", "")
    # Models write 0 for a date that they do not have. It is a real one only if the submissions are Unix times.
    has_unix_times = start == "0" and workload.jobs["submit"].min() > TEN_YEARS
    return datetime.fromtimestamp(int(start), UTC) if has_unix_times or re.fullmatch(r"[1-9]\d{0,9}", start) else None


def _stated_date(
    text: str, zone: tzinfo | None, is_zone_stated: bool, warnings: list[str]
) -> tuple[datetime, tzinfo | None]:
    """Return the date, and its zone unless UTC had to be assumed."""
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
