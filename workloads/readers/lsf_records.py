"""Walks through the records of LSF's `lsb.acct`, whose fields shift with the lengths of its lists."""

import csv
import re
from collections import Counter
from math import nan
from typing import NamedTuple

RECORD_START = r'[ \t]*"[A-Z][A-Z_0-9]*" +"[0-9][0-9.]*" +[0-9]+ '

DONE = 64
_EXITED = 32
_AFTERMATH = 0x180
"""The bits of a status that tell how a job's post-execution command ended."""
_NO_HOSTS = frozenset({"", "0", "-1"})
"""A list of hosts that has one of these is longer than it should be."""

_DIALECT = csv.reader((), delimiter=" ", skipinitialspace=True, strict=True).dialect
_WHOLE_FIELDS = re.compile(r'(?: *+(?:"(?:[^"]++|"")*+"|[^ "]++) )*+')
_LONGEST_NUMBER = 15

_ASKED_HOSTS = 22
"""The position of the first list. All the fields before it have fixed places."""
_STATUS_TO_MAIL_USER = 23
_MAIL_USER_TO_EXTENSIONS = 30
_LIMIT_TO_RUN_TIME = 13


class Record(NamedTuple):
    """Holds the fields of a JOB_FINISH record that a replay needs. Older versions stop before the later ones."""

    end: int
    number: int
    options: int
    submit: int
    begin: int
    start: int
    user: str
    queue: str
    request: str
    cores: int
    nodes: int
    is_remote: bool
    status: int
    project: str = ""
    wait_status: float = nan
    task: int = 0
    termination: float = nan
    limit: float = nan
    time_running: float = nan


def parse_record(text: str) -> tuple[Record | None, bool]:
    """Return the record, and whether it has no damage. There is no record if the damage comes before the status."""
    fields, is_sound = _fields(text)
    values: list[object] = []
    try:
        status_at = _add_first_fields(fields, values)
    except (ValueError, IndexError):
        return None, False
    try:
        _add_later_fields(fields, status_at + _STATUS_TO_MAIL_USER, values)
    except (ValueError, IndexError):
        is_sound = False
    return Record(*values), is_sound  # type: ignore[arg-type]


def _fields(text: str) -> tuple[list[str], bool]:
    """Return the fields up to any quote that is out of place, and whether there is no such quote."""
    try:
        return next(csv.reader((text.strip(),), _DIALECT)), True
    except csv.Error:
        sound_part = _WHOLE_FIELDS.match(text.strip()[: csv.field_size_limit()])
        return next(csv.reader((sound_part[0].rstrip() if sound_part else "",), _DIALECT), []), False


def _add_first_fields(fields: list[str], values: list[object]) -> int:
    """Add the values that every version writes, and return the position of the status."""
    end, number, _, options, asked, submit, begin, _, start = map(_integer, fields[2:11])
    hosts_at = _after_list(fields, _ASKED_HOSTS)
    status_at = _after_list(fields, hosts_at)
    status = _integer(fields[status_at])
    cores, hosts = _allocation(fields[hosts_at + 1 : status_at])
    if status & ~_AFTERMATH not in (DONE, _EXITED) or not hosts.isdisjoint(_NO_HOSTS):
        raise ValueError("the fields are shifted")
    is_remote = "@" in "".join(hosts)
    values += (
        end,
        number,
        options,
        submit,
        begin,
        start,
        *fields[11:14],
        cores or asked,
        len(hosts),
        is_remote,
        status,
    )
    return status_at


def _allocation(entries: list[str]) -> tuple[int, set[str]]:
    """Return the cores and the hosts in a list with an entry for each core, or with entries such as `16*a`."""
    if "*" not in "".join(entries):
        return len(entries), set(entries)
    cores, hosts = 0, set()
    for entry, repeats in Counter(entries).items():
        count, star, host = entry.rpartition("*")
        cores += repeats * (_integer(count) if star else 1)
        hosts.add(host)
    if abs(cores) >= 10**_LONGEST_NUMBER:
        raise ValueError("too many cores")
    return cores, hosts


def _add_later_fields(fields: list[str], mail_user_at: int, values: list[object]) -> None:
    """Add as many of the later values as the record has. A number counts only if a field follows, as it may be cut."""
    later = fields[mail_user_at : mail_user_at + _MAIL_USER_TO_EXTENSIONS + 2]
    if len(later) <= 7:
        return
    _, project, wait_status, most_processors, _, _, task = later[:7]
    _integer(most_processors)  # It is text if the fields are shifted.
    values += (project, _integer(wait_status), _integer(task))
    if len(later) <= 16:
        return
    values.append(_integer(later[15]))
    if len(later) <= _MAIL_USER_TO_EXTENSIONS + 1:
        return
    usage_at = _after_list(fields, mail_user_at + _MAIL_USER_TO_EXTENSIONS, width=2)
    if len(fields) > usage_at + 2:
        values += _limit_and_time_running(fields, usage_at)


def _limit_and_time_running(fields: list[str], usage_at: int) -> tuple[float, float]:
    """Read on after the usage of each host: five fields and, in most versions, a list of pairs."""
    hosts = _count(fields, usage_at)
    try:
        position = usage_at + 1
        for _ in range(hosts):
            position = _after_list(fields, position + 5, width=2)
        return _from_limit(fields[position : position + _LIMIT_TO_RUN_TIME + 2])
    except (ValueError, IndexError):
        position = usage_at + 1 + 5 * hosts
        return _from_limit(fields[position : position + _LIMIT_TO_RUN_TIME + 2])


def _from_limit(fields: list[str]) -> tuple[float, float]:
    """Return the limit and the time running, and refuse fields whose kinds show that they are not the right ones."""
    if not fields:
        return nan, nan
    limit, _, _ = map(_integer, fields[:3])
    if len(fields) > 3 and fields[3].lstrip("-").isdecimal():
        raise ValueError("a number in place of the resource request")
    has_run_time = len(fields) > _LIMIT_TO_RUN_TIME + 1 and fields[_LIMIT_TO_RUN_TIME].isdecimal()
    return limit, _integer(fields[_LIMIT_TO_RUN_TIME]) if has_run_time else nan


def _after_list(fields: list[str], count_at: int, width: int = 1) -> int:
    """Return the position after a list that opens with its length, and has `width` fields in each entry."""
    return count_at + 1 + width * _count(fields, count_at)


def _count(fields: list[str], position: int) -> int:
    count = int(fields[position])
    if not 0 <= count < len(fields) - position:
        raise ValueError("not the length of a list")
    return count


def _integer(text: str) -> int:
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("too long for a number")
    return int(text)
