"""Durations, sizes and watts as people type them."""

import re
from math import isfinite
from numbers import Real

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_UNITS = {
    name: seconds
    for names, seconds in (
        ("ms msec", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("w wk week weeks", 7 * 86_400),
        ("y yr year years", 365 * 86_400),
    )
    for name in names.split()
}
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)[\s,]*")
_CLOCK = re.compile(r"(?:(\d+)(?:-|\s*days?,?\s*))?(\d+):([0-5]?\d):([0-5]?\d(?:\.\d+)?)")
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgtp])i?)?b?")
_WATTS = re.compile(rf"({_NUMBER})\s*([kmg])?(?:w|watts?)")
_LONGEST = 200
"""The patterns would take minutes over a page of digits."""

NO_LIMIT = frozenset({"unlimited", "infinite", "inf", "infinity", "none", "never", "partition_limit"})


def parse_duration(value: object) -> float:
    """Return the seconds in a number, a timedelta, or text such as "90", "1h30m", "2 days" or "1-12:00:00"."""
    if hasattr(value, "total_seconds"):
        return float(value.total_seconds())
    text = str(value).strip().lower()
    if (number := _number(value)) is not None:
        return number
    if len(text) > _LONGEST:
        raise ValueError(f"{text[:80]!r} is too long for a duration; write seconds, or such as 90m")
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if re.fullmatch(r"\d+:\d\d", text):
        raise ValueError(f"{value!r} could be hours or minutes; write {text}:00 or 0:{text}")
    parts = _PART.findall(text)
    if parts and not _PART.sub("", text) and all(unit in _UNITS for _, unit in parts):
        return round(sum(float(amount) * _UNITS[unit] for amount, unit in parts), 6)
    raise ValueError(f"{value!r} is not a duration; write seconds, or such as 90m, 2h, 30d or 01:30:00")


def is_time_unit(word: str) -> bool:
    """Return whether a word names a unit of time."""
    return word.lower() in _UNITS


def parse_size(value: object) -> float:
    """Return the bytes in a number or in text such as "4GB". As in batch systems, each unit is 1024 times the last."""
    if (number := _number(value)) is not None:
        return number
    text = str(value).strip().lower()
    if len(text) <= _LONGEST and (size := _SIZE.fullmatch(text)):
        return round(float(size[1]) * 1024.0 ** " kmgtp".index(size[2] or " "), 0)
    raise ValueError(f"{value!r} is not a size; write bytes, or such as 512MB or 4GB")


def parse_watts(value: object) -> float:
    """Return the watts in a number or in text such as "1.5kW"."""
    if (number := _number(value)) is not None:
        return number
    text = str(value).strip().lower()
    if len(text) <= _LONGEST and (watts := _WATTS.fullmatch(text)):
        return round(float(watts[1]) * 1000.0 ** " kmg".index(watts[2] or " "), 9)
    raise ValueError(f"{text[:80]!r} is not a power; write watts, or such as 1.5kW")


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if isfinite(number) else None


def duration_unit(seconds: float) -> tuple[str, int]:
    """Return the unit that suits a duration, and that unit's length in seconds."""
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    return next(((unit, length) for unit, length in units if abs(seconds) >= 2 * length), ("s", 1))


def format_duration(seconds: float) -> str:
    """Return a duration to three figures, for tables."""
    if seconds != seconds:
        return "-"
    unit, length = duration_unit(seconds)
    amount = seconds / length
    return f"{amount:,.0f} {unit}" if amount >= 99.95 else f"{amount:.3g} {unit}"


def format_time(time: float) -> str:
    """Return a time as messages give it: in full, with no exponent and no trailing zeros."""
    return f"{time:.6f}".rstrip("0").rstrip(".")
