"""Reads values as Slurm writes them. Each function raises a `ValueError` that says what to write instead."""

import re
from math import ceil

MEBIBYTE = 2**20
NO_LIMIT = ("infinite", "unlimited", "-1")

_SUFFIXES = "KMGTP"
_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)([KMGTP]?)", re.IGNORECASE)


def whole(text: str) -> int:
    """Return a whole number, which may end in K for 1,024."""
    found = re.fullmatch(r"([0-9]{1,12})(?:\.0+)?([kK]?)", text)
    if not found:
        raise ValueError(f"{text[:80]!r} is not a whole number; correct it")
    return int(found[1]) * (1024 if found[2] else 1)


def amount(text: str, unit: int = 1) -> int:
    """Return an amount such as `1.50K` or `64G`. A number without a letter counts in `unit`."""
    found = _AMOUNT.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:80]!r} is not an amount; write such as 16 or 64G")
    if found[2]:
        unit = 1024 ** (_SUFFIXES.index(found[2].upper()) + 1)
    return round(float(found[1]) * unit)


def seconds(text: str) -> float:
    """Return the seconds in minutes, MM:SS, HH:MM:SS or days-HH[:MM[:SS]]."""
    found = re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,6}){0,2})", text)
    if not found:
        raise ValueError(f"{text[:80]!r} is not a time; write such as 90, 12:00:00 or 7-0")
    parts = list(map(int, found[2].split(":")))
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return float(int(found[1] or 0) * 86_400 + sum(part * unit for part, unit in zip(parts, units, strict=False)))


def time_limit(text: str) -> float | None:
    """Return a limit in seconds, rounded up to a whole minute as Slurm does, or None for no limit."""
    if text.lower() in NO_LIMIT:
        return None
    return 60.0 * ceil(seconds(text) / 60) or None


def switch(text: str) -> bool:
    """Return whether the text is one of Slurm's words for yes."""
    word = text.lower()
    if word not in ("yes", "up", "true", "1", "no", "down", "false", "0"):
        raise ValueError(f"{text[:80]!r} is not a switch; write YES or NO")
    return word in ("yes", "up", "true", "1")


def words(text: str) -> list[str]:
    """Return the items of a list with commas."""
    return [word.strip() for word in text.split(",") if word.strip()]
