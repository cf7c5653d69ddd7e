"""Prime time and dedicated time."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from math import inf
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sim.base.dates import date_at, time_at
from sim.base.options import MAX_SECONDS, Options, Words
from sim.base.units import parse_duration

DAY_MINUTES = 1440


def _prime_hours(value: Any) -> Any:
    """Return the minutes at which prime and non-prime time start, from text such as `0600 1730` or `none all`."""
    if not isinstance(value, str):
        return value
    words = value.lower().replace("-", " ").split()
    if len(words) == 2:
        prime, non_prime = words
        if prime != non_prime and {"all", "none"} & {prime, non_prime}:
            is_always_prime = prime == "all" or non_prime == "none"
            return (0, DAY_MINUTES) if is_always_prime else (0, 0)
        starts = (_minute_of_day(prime), _minute_of_day(non_prime))
        if None not in starts:
            return starts
    raise ValueError(f"{value!r} is not the two starts of prime and non-prime time; write 0600 1730, or none all")


def _minute_of_day(word: str) -> int | None:
    """Return the minute that `0600` or `6:00` stands for, or None if the word is no time of day."""
    digits = word.replace(":", "")
    if not digits.isdecimal():
        return None
    hours, minutes = divmod(int(digits), 100)
    minute = hours * 60 + minutes
    return minute if minutes < 60 and minute <= DAY_MINUTES else None


Minute = Annotated[int, Field(ge=0, le=DAY_MINUTES)]
PrimeHours = Annotated[tuple[Minute, Minute], BeforeValidator(_prime_hours)]


class Holidays(Options):
    """The holidays file: the prime hours of each kind of day, and the days of the year that have none."""

    weekday: PrimeHours = (0, DAY_MINUTES)
    saturday: PrimeHours = (0, DAY_MINUTES)
    sunday: PrimeHours = (0, DAY_MINUTES)
    days: Annotated[tuple[Annotated[int, Field(ge=1, le=366)], ...], Words] = ()
    year: int | None = None


def _moment(value: Any) -> Any:
    return value if isinstance(value, datetime) else min(parse_duration(value), MAX_SECONDS)


Moment = Annotated[float | datetime, BeforeValidator(_moment)]
Window = tuple[Moment, Moment]


def prime_time(holidays: Holidays, origin: datetime, now: float) -> tuple[bool, float]:
    """Return whether it is prime time, and the time until which that holds at least."""
    local = date_at(origin, now).replace(tzinfo=None)
    midnight = datetime.combine(local.date(), time())
    minutes = {5: holidays.saturday, 6: holidays.sunday}.get(local.weekday(), holidays.weekday)
    opens, closes = (midnight + timedelta(minutes=minute) for minute in minutes)
    is_prime = opens <= local < closes if opens <= closes else not closes <= local < opens
    edges = (
        time_at(origin, edge) for edge in (opens, closes, midnight + timedelta(days=1), midnight + timedelta(days=2))
    )
    return is_prime and local.timetuple().tm_yday not in holidays.days, min(edge for edge in edges if edge > now)


class DedicatedTime:
    """Tells where a time lies among the windows of dedicated time."""

    def __init__(self, windows: Iterable[tuple[float, float]]) -> None:
        """Sort the windows, and join those that overlap."""
        self._starts: list[float] = []
        self._ends: list[float] = []
        for start, end in sorted(windows):
            if self._ends and start < self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], end)
            else:
                self._starts.append(start)
                self._ends.append(end)

    def at(self, now: float) -> tuple[bool, float]:
        """Return whether a window is in force, and the boundary that no job may cross, or infinity after the last."""
        at = bisect_right(self._ends, now)
        if at == len(self._ends):
            return False, inf
        return (True, self._ends[at]) if now > self._starts[at] else (False, self._starts[at])
