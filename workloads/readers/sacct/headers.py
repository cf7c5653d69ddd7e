"""Finds the header of sacct's text, which says how the lines below it are cut."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from workloads.readers.sacct.fields import DATE, KNOWN, USED
from workloads.tabular.headings import normalized

LINES_ABOVE_HEADER = 50
RULE = r"^ *-+(?: -+){2,} *$"
"""The line of dashes below a header of fixed width."""

_LONGEST_HEADER = 20_000
_FEWEST_KNOWN = 3
_USUAL_DELIMITERS = ("|", ",", ";", "\t")
_KNOWN_NAME = re.compile("|".join(sorted(KNOWN.values(), key=len, reverse=True)))
_OPTION = re.compile(r"(?:^|\s)--?[A-Za-z]")
_AROUND_A_DATE = re.compile(rf"([^\w\s]{{1,10}}){DATE}\1")
_LOOKALIKES = ("ReservationId", "Reserved", "ReqCPUFreq", "ReqReservation")
"""A heading that was cut short could be one of these, which are not used."""


class Header(NamedTuple):
    """Holds the fields of an export, and either its delimiter or the places of its columns."""

    names: tuple[str, ...]
    """Known fields have sacct's own spelling. An empty name at the end stands for a closing delimiter."""
    delimiter: str = ""
    spans: tuple[tuple[int, int], ...] = ()


def find_header(text: str) -> Header | None:
    """Return the first header among the opening lines of a text, if there is one."""
    lines = [line for line in text.split("\n", 4 * LINES_ABOVE_HEADER) if line.strip()]
    for line, below in pairwise([*lines[: LINES_ABOVE_HEADER + 1], ""]):
        header = as_header(line, below)
        if header:
            return header
    return None


def as_header(line: str, below: str) -> Header | None:
    """Return the line as a header if it names three known fields. `below` is the next line, which may be dashes."""
    # A title can be the command itself, which lists the fields too.
    if len(line) > _LONGEST_HEADER or _OPTION.search(line):
        return None
    if len(below) <= _LONGEST_HEADER and re.match(RULE, below):
        header = _of_fixed_width(line, below)
    else:
        delimiter = max(_possible_delimiters(line), key=lambda each: _fit(line.split(each)))
        header = Header(tuple(map(_field, line.split(delimiter))), delimiter)
    return header if sum(name.lower() in KNOWN for name in header.names) >= _FEWEST_KNOWN else None


def listed_header(columns: Sequence[str], lines: Sequence[str]) -> Header | None:
    """Return a header of the fields that the user lists, with the delimiter that the opening lines have, if any."""
    names = tuple(_field(name.partition("%")[0]) for name in columns)
    opening = "\n".join(line[:_LONGEST_HEADER] for line in lines)
    beside_dates = [found[1] for found in _AROUND_A_DATE.finditer(opening) if found[1] != '"']
    # Empty fields on both sides of a date repeat the delimiter.
    shortest = [re.sub(r"^(.+?)\1+$", r"\1", min(beside_dates, key=len))] if beside_dates else []
    for delimiter in (*shortest, *_USUAL_DELIMITERS):
        if any(line.count(delimiter) >= len(names) // 2 for line in lines):
            return Header(names, delimiter)
    return None


def _field(heading: str) -> str:
    name = normalized(heading)
    return KNOWN.get(name, name)


def _possible_delimiters(line: str) -> list[str]:
    """Return the usual ones, and the shortest text between two known names, as --delimiter takes any text."""
    gaps = [line[left.end() : right.start()] for left, right in pairwise(_KNOWN_NAME.finditer(line))]
    return [*_USUAL_DELIMITERS, min(filter(None, gaps), key=len, default="|")]


def _fit(headings: list[str]) -> tuple[int, int]:
    """Count the known fields, and then those that have nothing left of a delimiter around them."""
    known = [heading for heading in headings if normalized(heading) in KNOWN]
    return len(known), sum(heading.strip(' "').lower() in KNOWN for heading in known)


def _of_fixed_width(line: str, rule: str) -> Header:
    spans = tuple(dashes.span() for dashes in re.finditer("-+", rule))
    return Header(tuple(_whole_name(line[start:end]) for start, end in spans), spans=spans)


def _whole_name(heading: str) -> str:
    """Return the field that a heading stands for. One that fills its column may have lost its end."""
    name = _field(heading)
    if name.lower() in KNOWN or " " in heading or len(name) < 3:
        return name
    choices = [field for field in (*KNOWN.values(), *_LOOKALIKES) if field.lower().startswith(name)]
    is_clear = len({field.removesuffix("Raw") for field in choices}) == 1 and choices[0] in USED
    return choices[0] if is_clear else name
