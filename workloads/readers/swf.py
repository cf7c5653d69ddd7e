"""Reads the Standard Workload Format of the Parallel Workloads Archive."""

import csv
import re
from contextlib import suppress
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from workloads.readers.input_file import InputFile
from workloads.readers.line_limit import count_lines
from workloads.readers.parsed_file import ParsedFile
from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import Table

FIELDS = (
    *("job number", "submit time", "wait time", "run time", "allocated processors", "mean CPU time"),
    *("used memory", "requested processors", "requested time", "requested memory", "status", "user"),
    *("group", "executable", "queue", "partition", "preceding job", "think time"),
)
_COMMENT_MARKS = ";#"
_PIECE_STATUSES = {2: -1, 3: 1, 4: 0}
"""The status of a piece of a job, and that of the whole job if the piece is its last."""
_UNUSED_FIELDS = ("mean CPU time", "used memory", "preceding job", "think time")
_ROWS_AT_ONCE = 20_000
"""While it parses, pandas takes ten times the size of the text."""
_LARGEST = 10**18
_KEYS_USED = ("maxprocs", "maxnodes", "unixstarttime", "timezonestring")
_KEYS_OF_TEXT = ("computer", "installation", "acknowledge", "information", "conversion", "copyright", "note")
"""An indented comment after one of these goes on with it."""
_HEADER_ENTRY = re.compile(r";+\s*(\w+)\s*:(?!//)\s*(.*)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)


def is_swf(file: InputFile) -> bool:
    """Return whether the first line that is no comment opens with a number for each of the format's fields."""
    lines = map(str.strip, file.opening.split("\n"))
    first = next((line for line in lines if line and line[0] not in _COMMENT_MARKS), "")
    cells = first.split()[: len(FIELDS)]
    return len(cells) == len(FIELDS) and all(map(_is_number, cells))


def _is_number(cell: str) -> bool:
    return len(cell) <= 18 and _NUMBER.fullmatch(cell) is not None


def parse_swf(file: InputFile) -> ParsedFile:
    """Return the jobs, and the header's entries by lower-case key."""
    source = file.source
    count_lines(file.text, source)
    lines = list(map(str.strip, file.text.split("\n")))
    numbers = [number for number, line in enumerate(lines, 1) if line and line[0] not in _COMMENT_MARKS]
    if not numbers:
        raise InputError(f"{source}: the file has no jobs; give a trace with one job per line")
    report = ReportBuilder(len(numbers))
    header = _header(lines[: numbers[0] - 1], report)
    raw = _fields([lines[number - 1] for number in numbers], numbers, source, report)
    table = Table(raw, np.array(numbers), source, report)
    _join_pieces(table)
    _report_unused(table.cells, report)
    table.cells = _standard_columns(table.cells)
    return ParsedFile(table, header)


def _header(comments: list[str], report: ReportBuilder) -> dict[str, str]:
    """Return the entries. One that is given several times, such as Note, has a line for each."""
    entries: dict[str, list[str]] = {}
    key = ""
    for comment in comments:
        entry = _HEADER_ENTRY.match(comment)
        value = entry[2] if entry else comment.lstrip(_COMMENT_MARKS).strip()
        if entry:
            key = entry[1].lower()
        elif not (key in _KEYS_OF_TEXT and comment[1:3].isspace()):
            key = "note"
        if entry and key in _KEYS_USED and key in entries:
            if entries[key] != [value]:
                report.warn(f"the header gives {entry[1]} twice, and the first value is used")
        elif entry or value:
            entries.setdefault(key, []).append(value)
    return {key: "\n".join(values) for key, values in entries.items()}


def _fields(rows: list[str], numbers: list[int], source: str, report: ReportBuilder) -> pd.DataFrame:
    width = len(rows[0].split())
    if width >= len(FIELDS):
        parts = (_parsed(rows[at : at + _ROWS_AT_ONCE]) for at in range(0, len(rows), _ROWS_AT_ONCE))
        try:
            raw = pd.concat(parts, ignore_index=True)
        except pd.errors.ParserError:
            raw = pd.DataFrame()
        standard = raw.iloc[:, : len(FIELDS)]
        numeric = raw.shape == (len(rows), width) and all(kind.kind in "if" for kind in standard.dtypes)
        if numeric and np.isfinite(standard).all(axis=None) and raw.iloc[:, -1].notna().all():
            if width > len(FIELDS):
                report.notes.append(f"rows have {width} fields; those after the standard {len(FIELDS)} are left out")
            return standard.set_axis(FIELDS, axis="columns")
    raise _first_fault(rows, numbers, source, max(width, len(FIELDS)))


def _parsed(rows: list[str]) -> pd.DataFrame:
    """Most traces hold only whole numbers, which numpy reads twice as fast as pandas reads any."""
    text = "\n".join(rows)
    if not text.encode().translate(None, b"0123456789- \t\n"):
        with suppress(ValueError):
            whole = np.loadtxt(rows, np.int64, comments=None, ndmin=2)
            # Older versions of numpy let a number that is too large overflow.
            if whole.min() > -_LARGEST and whole.max() < _LARGEST:
                return pd.DataFrame(whole)
    return pd.read_csv(StringIO(text), sep=r"\s+", header=None, quoting=csv.QUOTE_NONE, low_memory=False)


def _first_fault(rows: list[str], numbers: list[int], source: str, width: int) -> InputError:
    for number, row in zip(numbers, rows, strict=True):
        cells = row.split()
        if len(cells) != width:
            return InputError(
                f"{source}, line {number}: {len(cells)} fields where {width} are expected, separated by spaces; "
                "correct the line, or make it a comment with a leading ;"
            )
        for field, cell in zip(FIELDS, cells, strict=False):
            if not _is_number(cell):
                return InputError(
                    f"{source}, line {number}, {field}: {cell[:80]!r} is not a number; write -1 if it is unknown"
                )
    return InputError(f"{source}: not in the Standard Workload Format; give 18 numbers a line, separated by spaces")


def _join_pieces(table: Table) -> None:
    """Make one row of a preempted job, which has a line for each piece and often a summary line too."""
    piece = table.cells["status"].isin(_PIECE_STATUSES)
    if not piece.any():
        return
    ids = table.cells["job number"]
    table.skip((piece & ids.isin(ids[~piece])).to_numpy(), "a piece of a job that has a summary line", is_fault=False)
    cells = table.cells
    pieces = cells[cells["status"].isin(_PIECE_STATUSES)]
    later = pieces["job number"].duplicated()
    first = pieces.index[~later & pieces["job number"].duplicated(keep=False)]
    of_job = pieces["job number"]
    totals = pieces["run time"].clip(lower=0).groupby(of_job).transform("sum")
    is_known = (pieces["run time"] >= 0).groupby(of_job).transform("any")
    cells.loc[first, "run time"] = totals.where(is_known, -1)[first]
    cells.loc[pieces.index, "status"] = pieces["status"].groupby(of_job).transform("max").map(_PIECE_STATUSES)
    table.report.add(
        table.lines[first], "changed", "the run times of the job's later pieces were added", is_fault=False
    )
    table.skip(cells.index.isin(pieces.index[later]), "a piece added to the job's first line", is_fault=False)


def _report_unused(raw: pd.DataFrame, report: ReportBuilder) -> None:
    """Name the fields that have values and become no column. Only the preceding job could change a schedule."""
    unused = [field for field in _UNUSED_FIELDS if (raw[field] > 0).any()]
    allocated, requested = raw["allocated processors"], raw["requested processors"]
    differing = ((allocated > 0) & (requested > 0) & (allocated != requested)).sum()
    if differing:
        unused.append(f"allocated processors (not those requested in {differing:,} of {len(raw):,} rows)")
    if unused:
        report.notes.append(f"these fields are left out: {', '.join(unused)}")
    if "preceding job" in unused:
        preceding = raw["preceding job"]
        if ((preceding > 0) & preceding.isin(raw["job number"])).any():
            report.warn("the preceding job and the think time are not used, so each job arrives at its submit time")


def _standard_columns(raw: pd.DataFrame) -> pd.DataFrame:
    def known(field: str) -> "pd.Series[Any]":
        return raw[field].where(raw[field] >= 0)

    cores = raw["requested processors"].where(raw["requested processors"] > 0, raw["allocated processors"])
    optional = {
        "memory": known("requested memory") * 1024.0 * cores,
        "user": known("user"),
        "group": known("group"),
        "queue": known("queue"),
        "executable": known("executable").convert_dtypes(),
        "partition": known("partition").convert_dtypes(),
        "recorded_start": raw["submit time"] + known("wait time").astype(float),
        "recorded_status": known("status").convert_dtypes(),
    }
    return pd.DataFrame(
        {
            "job_id": raw["job number"],
            "submit": raw["submit time"],
            "runtime": raw["run time"],
            "cores": cores,
            "walltime": raw["requested time"],
            **{name: column for name, column in optional.items() if column.notna().any()},
        }
    )
