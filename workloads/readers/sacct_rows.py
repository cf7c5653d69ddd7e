"""Cuts sacct's output into fields. It quotes nothing, so a field can hold the separator or a line break."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sim.base.errors import InputError
from workloads.readers.parsed_file import Rows
from workloads.tabular.headings import normalized

COMMAND = (
    "TZ=UTC sacct -a -X -P --array --noconvert -S START -E END "
    "-o JobID,User,Group,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,AllocTRES,State"
)
JOB_ID = re.compile(r"(\d+(?:\+\d+)?)(?:_(\d+)|_\[([\d,:-]+)(?:%\d+)?\])?(\.[\w+-]+)?")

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


def find_header(lines: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """Its position, its separator and its names in lower case."""
    for at, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in "|,;\t":
            names = [normalized(name) for name in line[:100_000].split(separator)]
            if sum(name in _KNOWN for name in names) >= 3:
                return at, separator, names
    return None


def records(
    text: str, names: Sequence[str] | None, rows: Rows
) -> tuple[list[str], Iterator[tuple[int, dict[str, str]]]]:
    """The columns, and each record with the line on which it starts."""
    lines = text.split("\n")
    if header := find_header(lines):
        at, separator, columns = header
        if titles := sum(bool(line.strip(" ,;|\t")) for line in lines[:at]):
            rows.notes.append(f"{titles} {'line' if titles == 1 else 'lines'} above the header left out")
        if names and [normalized(name.partition("%")[0]) for name in names] != list(filter(None, columns)):
            rows.warnings.append("columns has no effect, as the file has a header of its own")
    elif names:
        at, separator, columns = -1, "|", [name.strip().lower().partition("%")[0] for name in names]
    else:
        raise InputError(
            f"{rows.source}: there is no header; list sacct's fields as columns, such as JobID,Submit,Start"
        )
    for name in sorted(name for name in _KNOWN if columns.count(name) > 1):
        rows.warnings.append(f"the field {name} is given twice, and the last is used")
    return columns, _records(lines, at + 1, separator, columns, rows)


def _records(
    lines: list[str], at: int, separator: str, columns: list[str], rows: Rows
) -> Iterator[tuple[int, dict[str, str]]]:
    width = len(columns) - (columns[-1] == "")
    while at < len(lines):
        line, at = lines[at], at + 1
        number = at
        if not line.strip(" ,;|\t"):
            continue
        # Other separators, and a quoted first field, are a spreadsheet's.
        is_plain = separator == "|" and not (line.startswith('"') and '"|"' in line)
        fields = line.split("|") if is_plain else next(csv.reader([line[:100_000]], delimiter=separator))
        if line.lstrip().startswith("#") or (
            normalized(fields[0]) == columns[0] and list(map(normalized, fields)) == columns
        ):
            rows.skip(number, "a comment or a repeat of the header", is_fault=False)
            continue
        if len(fields) < width and columns[len(fields) - 1] in _FREE_TEXT and separator == "|":
            rest = _rest_of_record(lines[at : at + _MOST_LINES], width - len(fields), width)
            fields, at = "\n".join([line, *rest]).split("|"), at + len(rest)
        if len(fields) > width and not fields[-1] and (width < len(columns) or len(fields) == width + 1):
            fields.pop()
        if len(fields) == width - 1 and columns[width - 1] not in _PATTERNS and _match_patterns(columns, fields):
            rows.change(number, f"it has no {columns[width - 1]}, which was taken as empty")
            fields.append("")
        if record := _aligned([each.strip() for each in fields], columns[:width]):
            yield number, record
        else:
            rows.skip(number, f"its fields cannot be matched to the {width} columns", is_fault=True)


def _match_patterns(names: Sequence[str], fields: Sequence[str]) -> bool:
    return all(
        _PATTERNS[name].fullmatch(field) for name, field in zip(names, fields, strict=False) if name in _PATTERNS
    )


def _rest_of_record(lines: list[str], missing: int, width: int) -> list[str]:
    """The following lines that make it whole; none if a whole record comes first."""
    for count, line in enumerate(lines, 1):
        if line.count("|") >= width - 1:
            break
        if (missing := missing - line.count("|")) <= 0:
            return lines[:count]
    return []


def _aligned(fields: list[str], columns: list[str]) -> dict[str, str] | None:
    """Surplus separators lie in free text. Each stretch of columns between is taken where its fields look right."""
    if (surplus := len(fields) - len(columns)) <= 0:
        return None if surplus else dict(zip(columns, fields, strict=True))
    edges = [-1, *(at for at, name in enumerate(columns) if name in _FREE_TEXT), len(columns)]
    record: dict[str, str] = {}
    least = 0
    for before, after in pairwise(edges):
        names = columns[before + 1 : after]
        if _KNOWN.isdisjoint(names):
            continue
        shifts = [
            shift
            for shift in range(least, min(surplus, _MOST_LINES) + 1)
            if (before >= 0 or shift == 0) and (after < len(columns) or shift == surplus)
            if _match_patterns(names, fields[before + 1 + shift : after + shift])
        ]
        if len(shifts) != 1:
            return None
        least = shifts[0]
        record |= zip(names, fields[before + 1 + least :], strict=False)
    return record
