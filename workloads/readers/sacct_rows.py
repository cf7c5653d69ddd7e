"""Cuts sacct's output into fields. It quotes nothing, so a field can hold the separator or a line break."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sim.base.errors import InputError
from workloads.readers.parsed_file import Rows
from workloads.tabular.headings import normalized
from workloads.tabular.report import note_on_titles

COMMAND = (
    "TZ=UTC sacct -a -X -P --array --noconvert -S START -E END "
    "-o JobID,User,Group,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,AllocTRES,State"
)
JOB_ID = re.compile(r"(?P<job>\d+(?:\+\d+)?)(?:_\d+|_\[(?P<tasks>[\d,:-]+)(?:%\d+)?\])?(?P<step>\.[\w+-]+)?")

_FREE_TEXT = ("jobname", "constraints", "submitline", "workdir", "comment", "admincomment", "systemcomment", "extra")
_PATTERNS = {
    **dict.fromkeys(["jobid", "jobidraw"], JOB_ID),
    **dict.fromkeys(
        ["submit", "start", "end", "eligible"], re.compile(r"\d{4}-\d\d-\d\dT[\d:]+|\d{9,10}|Unknown|None")
    ),
    **dict.fromkeys(["elapsed", "cputime", "totalcpu", "usercpu"], re.compile(r"[\d-]+:[\d:.]+|INVALID")),
    **dict.fromkeys(["ncpus", "alloccpus", "nnodes", "allocnodes", "elapsedraw"], re.compile(r"[\d.]+[KM]?")),
    "state": re.compile(r"[A-Z_]+\+?( by \d+)?"),
    "exitcode": re.compile(r"\d+:\d+"),
    "timelimit": re.compile(r"([\d-]+:[\d:]+|UNLIMITED|Partition_Limit|INVALID)?"),
}
_KNOWN = {*_PATTERNS, "user", "partition", "reqcpus", "reqmem", "alloctres", "qos", "account"}
_LINES_ABOVE_HEADER = 50
_MOST_LINES = 1000
_BLANK = " ,;|\t"


class Header(NamedTuple):
    """Holds the position of the header's line, its separator and its normalized names."""

    position: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str]) -> Header | None:
    """Return the first of the opening lines that names at least three of sacct's fields, if any does."""
    for at, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in "|,;\t":
            names = [normalized(name) for name in line[:100_000].split(separator)]
            if sum(name in _KNOWN for name in names) >= 3:
                return Header(at, separator, names)
    return None


def records(
    text: str, names: Sequence[str] | None, rows: Rows
) -> tuple[list[str], Iterator[tuple[int, dict[str, str]]]]:
    """Return the columns, and each record with the line on which it starts. `names` replaces a missing header."""
    lines = text.split("\n")
    header = find_header(lines)
    if header:
        _report_header(lines, header, names, rows)
    elif names:
        header = Header(-1, "|", [name.strip().lower().partition("%")[0] for name in names])
    else:
        raise InputError(
            f"{rows.source}: there is no header; list sacct's fields as columns, such as JobID,Submit,Start"
        )
    for name in sorted(_KNOWN):
        if header.names.count(name) > 1:
            rows.warnings.append(f"the field {name} is given twice, and the last is used")
    return header.names, _records(lines, header, rows)


def _report_header(lines: list[str], header: Header, names: Sequence[str] | None, rows: Rows) -> None:
    """Tell of titles above the header, and of `names` that differ from it."""
    titles = sum(bool(line.strip(_BLANK)) for line in lines[: header.position])
    if titles:
        rows.notes.append(note_on_titles(titles))
    listed = [normalized(name.partition("%")[0]) for name in names or ()]
    if listed and listed != list(filter(None, header.names)):
        rows.warnings.append("columns has no effect, as the file has a header of its own")


def _records(lines: list[str], header: Header, rows: Rows) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and the fields of each record below the header, and report the other lines."""
    # `sacct -p` ends each line with a separator, which gives an empty last name.
    columns = header.names if header.names[-1] else header.names[:-1]
    at = header.position + 1
    while at < len(lines):
        line = lines[at]
        at += 1
        number = at
        if not line.strip(_BLANK):
            continue
        fields = _split(line, header.separator)
        if _is_comment_or_header(line, fields, header):
            rows.skip(number, "a comment or a repeat of the header", is_fault=False)
            continue
        if header.separator == "|" and _stops_in_free_text(fields, columns):
            rest = _rest_of_record(lines[at : at + _MOST_LINES], len(columns) - len(fields), len(columns))
            fields = "\n".join([line, *rest]).split("|")
            at += len(rest)
        _repair_end(fields, columns, header, rows, number)
        record = _aligned(list(map(str.strip, fields)), columns)
        if record:
            yield number, record
        else:
            rows.skip(number, f"its fields cannot be matched to the {len(columns)} columns", is_fault=True)


def _split(line: str, separator: str) -> list[str]:
    """Return the line's fields. Another separator or a quoted first field means that a spreadsheet saved it as CSV."""
    is_quoted = line.startswith('"') and '"|"' in line
    if separator == "|" and not is_quoted:
        return line.split("|")
    return next(csv.reader([line[:100_000]], delimiter=separator))


def _is_comment_or_header(line: str, fields: list[str], header: Header) -> bool:
    if line.lstrip().startswith("#"):
        return True
    # The first field is tried alone, as that is quick and settles nearly every line.
    return normalized(fields[0]) == header.names[0] and list(map(normalized, fields)) == header.names


def _stops_in_free_text(fields: list[str], columns: list[str]) -> bool:
    """Return whether the line ends early in a field that can hold a line break."""
    return len(fields) < len(columns) and columns[len(fields) - 1] in _FREE_TEXT


def _repair_end(fields: list[str], columns: list[str], header: Header, rows: Rows, number: int) -> None:
    """Drop the empty field after a closing separator, or add a last field that was cut off for being empty."""
    surplus = len(fields) - len(columns)
    if surplus > 0 and not fields[-1]:
        if surplus == 1 or not header.names[-1]:
            fields.pop()
    elif surplus == -1 and columns[-1] not in _PATTERNS and _match_patterns(columns, fields):
        rows.change(number, f"it has no {columns[-1]}, which was taken as empty")
        fields.append("")


def _match_patterns(names: Sequence[str], fields: Sequence[str]) -> bool:
    return all(
        _PATTERNS[name].fullmatch(field) for name, field in zip(names, fields, strict=False) if name in _PATTERNS
    )


def _rest_of_record(lines: list[str], missing: int, width: int) -> list[str]:
    """Return the following lines that supply the `missing` fields, or none if a whole record comes first."""
    for count, line in enumerate(lines, 1):
        if line.count("|") >= width - 1:
            break
        missing -= line.count("|")
        if missing <= 0:
            return lines[:count]
    return []


def _aligned(fields: list[str], columns: list[str]) -> dict[str, str] | None:
    """Return the fields by column, or None if they cannot be matched beyond doubt.

    Surplus separators lie in free text. Each stretch of columns between free texts is taken at the one shift at which
    its fields match their patterns.
    """
    surplus = len(fields) - len(columns)
    if surplus < 0:
        return None
    if surplus == 0:
        return dict(zip(columns, fields, strict=True))
    free_texts = [at for at, name in enumerate(columns) if name in _FREE_TEXT]
    record: dict[str, str] = {}
    shift = 0
    for before, after in pairwise([-1, *free_texts, len(columns)]):
        start = before + 1
        if _KNOWN.isdisjoint(columns[start:after]):
            continue
        shifts = _matching_shifts(fields, columns, start, after, least=shift)
        if len(shifts) != 1:
            return None
        shift = shifts[0]
        record |= zip(columns[start:after], fields[start + shift :], strict=False)
    return record


def _matching_shifts(fields: list[str], columns: list[str], start: int, end: int, least: int) -> list[int]:
    """Return the shifts, from `least` up, at which the fields match `columns[start:end]`."""
    surplus = len(fields) - len(columns)
    most = min(surplus, _MOST_LINES)
    # The first stretch has no surplus before it, and the last has all of it.
    if start == 0:
        most = 0
    if end == len(columns):
        least = surplus
    names = columns[start:end]
    return [shift for shift in range(least, most + 1) if _match_patterns(names, fields[start + shift : end + shift])]
