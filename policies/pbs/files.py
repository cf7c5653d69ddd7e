"""The four files of the scheduler's `sched_priv` folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from policies.pbs.calendars import Holidays
from policies.pbs.fair_share import Share, fault_in_tree
from policies.pbs.periods import PeriodOptions
from sim.base.errors import InputError, suggest
from sim.base.text import read_text
from sim.base.units import parse_duration

_PERIODS = {"all": ("prime", "non_prime"), "prime": ("prime",), "non_prime": ("non_prime",)}
_GLOBAL = ("max_starve", "half_life", "unknown_shares", "dedicated_prefix", "ignore_queue")
_MODELLED = {*PeriodOptions.model_fields, "key", *_GLOBAL} - {"keys"}
_DAYS = ("weekday", "saturday", "sunday")
_SETTING = re.compile(r"([A-Za-z_]\w*)(?:\s*[:=]\s*|\s+)(\S.*)")
_DATE = r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\s+(\d\d?):(\d\d)"


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each line that is no comment."""
    # Site files carry names of holidays and comments in any old encoding.
    for number, line in enumerate(read_text(path, errors="replace").split("\n"), 1):
        text = line.partition("#")[0].strip()
        if text and not text.startswith("*"):
            yield f"{path}, line {number}", text


@contextmanager
def _at(where: str) -> Iterator[None]:
    """Turn a `ValueError` into an `InputError` that names the place."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def read_sched_config(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the options that the file sets, and a warning for each setting that is not used as written."""
    options: dict[str, Any] = {}
    periods: dict[str, dict[str, Any]] = {"prime": {}, "non_prime": {}}
    unused = []
    for where, text in _lines(path):
        name, value, period = _split_setting(where, text)
        if name not in _MODELLED:
            unused.append(f"{where}: {name} is not modelled, and is left out")
        elif period not in _PERIODS:
            raise InputError(f"{where}, {name}: unknown period {period!r}; {suggest(period, _PERIODS)}")
        elif name in _GLOBAL:
            with _at(f"{where}, {name}"):
                options[name] = _global_value(name, value, options)
            if period != "all":
                unused.append(f"{where}: {name} holds at all times, not only in {period} time")
        else:
            with _at(where):
                for each in _PERIODS[period]:
                    periods[each] |= _period_value(name, value, periods[each])
    for period, chosen in periods.items():
        if chosen.get("sort_by") != "multi_sort" and chosen.pop("keys", None):
            unused.append(f"{path}: the keys are left out in {period} time, as sort_by is not multi_sort")
    return options | _period_options(periods), unused


def _split_setting(where: str, text: str) -> tuple[str, str, str]:
    """Return the name, the value and the period on a line of sched_config."""
    setting = _SETTING.fullmatch(text)
    if not setting:
        raise InputError(f"{where}: {text[:80]!r} is not a setting; write name: value, or open the line with #")
    value, *rest = setting[2].split()
    period = " ".join(rest).lower().replace("-", "_")
    return setting[1].lower(), value, period or "all"


def _period_value(name: str, value: str, earlier: dict[str, Any]) -> dict[str, Any]:
    """Return the checked option that a line sets for a period. Each `key` adds to the keys before it."""
    given = {"keys": (*earlier.get("keys", ()), value)} if name == "key" else {name: value}
    return PeriodOptions(**given).model_dump(exclude_none=True)


def _period_options(periods: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return the values on which both periods agree as plain options, and the rest under `prime` and `non_prime`."""
    shared = {name: value for name, value in periods["prime"].items() if periods["non_prime"].get(name) == value}
    options = dict(shared)
    for period, chosen in periods.items():
        options[period] = {name: value for name, value in chosen.items() if name not in shared}
    return options


def _global_value(name: str, value: str, earlier: dict[str, Any]) -> Any:
    """Return the value of a setting that holds at all times. Each `ignore_queue` adds to those before it."""
    if name == "ignore_queue":
        return (*earlier.get(name, ()), value)
    if name == "unknown_shares" and not re.fullmatch(r"[0-9]{1,9}", value):
        raise ValueError(f"{value!r} is not a number of shares; give a whole number")
    if name not in ("max_starve", "half_life"):
        return value
    if re.fullmatch(r"[0-9]{1,9}(:[0-9]{1,9}){0,2}", value):
        return sum(int(part) * 60**power for power, part in enumerate(reversed(value.split(":"))))
    return parse_duration(value)


def read_holidays(path: Path) -> Holidays | None:
    """Return the file's calendar, or None if it has no YEAR line, as it is then always prime time."""
    fields: dict[str, Any] = {"days": ()}
    for where, text in _lines(path):
        word, *rest = text.lower().split()
        if word in _DAYS:
            given: dict[str, Any] = {word: " ".join(rest[:2])}
        elif word == "year":
            given = {word: "".join(rest[:1])}
        elif word.isdecimal():
            given = {"days": (*fields["days"], word)}
        elif word.startswith("holidayfile_version"):
            continue
        else:
            remedy = "open it with YEAR, weekday, saturday, sunday, a day of the year, or * for a comment"
            raise InputError(f"{where}: {text[:80]!r} is no line of a holidays file; {remedy}")
        with _at(where):
            fields |= Holidays(**given).model_dump(exclude_unset=True)
    return Holidays(**fields) if fields.get("year") else None


def read_dedicated_time(path: Path) -> list[tuple[datetime, datetime]]:
    """Return the start and the end of each window in the file."""
    windows = []
    for where, text in _lines(path):
        found = re.fullmatch(rf"{_DATE}\s+{_DATE}", text)
        if not found or "." in text:
            raise InputError(f"{where}: {text[:80]!r} is not a window; write MM/DD/YYYY HH:MM MM/DD/YYYY HH:MM")
        try:
            start, end = _date(*found.groups()[:5]), _date(*found.groups()[5:])
        except ValueError as error:
            raise InputError(f"{where}: {error}; write dates as MM/DD/YYYY HH:MM") from None
        if end <= start:
            raise InputError(f"{where}: the window does not end after it starts; correct its end")
        windows.append((start, end))
    return windows


def _date(month: str, day: str, year: str, hour: str, minute: str) -> datetime:
    full_year = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
    return datetime(full_year, int(month), int(day), int(hour), int(minute))


def read_resource_group(path: Path) -> list[Share]:
    """Return the entries of the file's tree of shares, once the tree is found sound."""
    lines, entries = list(_lines(path)), []
    for where, text in lines:
        words = text.split()
        if len(words) != 4:
            raise InputError(f"{where}: {len(words)} fields where 4 are expected; write name id parent shares")
        with _at(where):
            entries.append(Share(name=words[0], parent=words[2], shares=words[3]))
    fault = fault_in_tree(entries)
    if fault:
        raise InputError(f"{lines[fault[0]][0]}: {fault[1]}")
    return entries
