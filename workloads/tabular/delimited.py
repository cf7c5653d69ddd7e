"""Reads CSV and its relatives: finds the header and the separator, and keeps each row's line number."""

import csv
from array import array
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from io import StringIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.text import read_text
from workloads.tabular.headings import Headings, Schema
from workloads.tabular.mapping import rename, table_from_frame
from workloads.tabular.report import ReportBuilder, note_on_titles
from workloads.tabular.stray_rows import PLAIN_TOTAL, skip_stray_rows
from workloads.tabular.table import Table

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 50
_MAX_COLUMNS = 1000
_MAX_PADDING = 10_000_000
"""Fields that short rows leave out take memory that the size of the file does not show."""

_LETTERS_AT_ONCE = 2**20

Row = tuple[str, ...]


def load_table(source: Any, schema: Schema, renames: Mapping[str, str] | None = None) -> Table:
    """Return a table from a path, a DataFrame or a list of dicts, or a copy of a table that was loaded before."""
    if isinstance(source, Table):
        return deepcopy(source)
    if isinstance(source, str | PathLike):
        return parse_delimited(read_text(Path(source)), str(source), schema, renames)
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        source = frame_of(source, f"the {schema.what}") if source else pd.DataFrame(columns=list(schema.required))
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"the {schema.what} is a {type(source).__name__}; give a path or a DataFrame")
    return table_from_frame(source, schema, renames)


def frame_of(rows: Sequence[Mapping[Any, Any]], source: str) -> pd.DataFrame:
    """Return a DataFrame of rows that are given as mappings."""
    try:
        return pd.DataFrame([dict(row) for row in rows])
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{source}: a value cannot be read ({str(error)[:100]}); give plain numbers and text"
        ) from None


def parse_delimited(text: str, source: str, schema: Schema, renames: Mapping[str, str] | None = None) -> Table:
    """Return the text as a table with the schema's column names, without its titles, comments and totals."""
    if not text.strip():
        raise InputError(f"{source}: the file is empty; a {schema.what} needs a header and rows")
    above, separator = find_header(list(islice(_lines(text), _LINES_ABOVE_HEADER)), Headings(schema, renames))
    stream = _lines(text)
    titles = sum(bool(line.strip(_SEPARATORS + "\n")) for line in islice(stream, above))
    lines, rows = _records(stream, separator, above, source)
    header = rows.pop(0) if rows else ()
    del lines[:1]
    _check_size(len(rows), len(header), len(text), source)

    report = ReportBuilder(len(rows))
    if titles:
        report.notes.append(note_on_titles(titles))
    lines, rows = _data_rows(lines, rows, header, source, report, schema)
    cells = pd.DataFrame(np.array(rows, object).reshape(len(rows), len(header)), dtype=object, copy=False)
    del rows
    used = [at for at, heading in enumerate(header) if heading or (cells[at] != "").any()]
    table = Table(cells[used], np.array(lines, dtype=np.int64), source, report)
    table.from_spreadsheet = True
    table.points_may_group = separator == ";"
    names = [header[at] or f"column_{at + 1}" for at in used]
    rename(table, names, schema, renames, f"{source}, line {above + 1}")
    skip_stray_rows(table, schema)
    return table


def _check_size(rows: int, columns: int, characters: int, source: str) -> None:
    if columns > _MAX_COLUMNS:
        raise InputError(f"{source}: over the limit of {_MAX_COLUMNS:,} columns; remove some")
    if rows * columns > characters + _MAX_PADDING:
        raise InputError(f"{source}: its rows lack over {_MAX_PADDING:,} of the header's fields; shorten the header")


def find_header(lines: list[str], headings: Headings) -> tuple[int, str]:
    """Return the position of the first line, and the separator, that give the most known headings."""

    def score(choice: tuple[int, str]) -> tuple[int, bool]:
        at, separator = choice
        line = lines[at][:100_000].replace('"', "")
        fields = line.split(None if separator == " " else separator)
        known = headings.recognised(fields)
        # A title can hold some of our words too, so spaces count only between words that are mostly ours.
        if separator == " " and 2 * known <= len(fields):
            known = 0
        return known, bool(line.strip())

    choices = [(at, separator) for separator in _SEPARATORS for at in range(len(lines))]
    return max(choices, key=score)


def _lines(text: str) -> Iterator[str]:
    """Yield the lines with their ends. A `StringIO` of the whole text would take four bytes for each letter."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _LETTERS_AT_ONCE) + 1 or len(text)
        yield from StringIO(text[start:end])
        start = end


def _records(stream: Iterator[str], separator: str, above: int, source: str) -> tuple["array[int]", list[Row]]:
    """Return the lines on which the rows that are not empty start, and those rows."""
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    # Equal cells share one string, which halves the memory that a large file takes.
    shared = lru_cache(100_000)(str.strip)
    lines, rows, line = array("q"), [], above + 1
    try:
        for cells in reader:
            row = tuple(map(shared, cells))
            if any(row):
                lines.append(line)
                rows.append(row)
            broken = [cell for cell in row if "\n" in cell] if above + reader.line_num > line else []
            if broken and any(cell.count(separator) >= len(rows[0]) - 1 > 0 for cell in broken):
                raise csv.Error("a quoted field runs over other rows")
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}; look for a quote that is not closed") from None
    return lines, rows


def _data_rows(
    all_lines: Sequence[int], all_rows: list[Row], header: Row, source: str, report: ReportBuilder, schema: Schema
) -> tuple["array[int]", list[Row]]:
    """Return the lines and the rows that hold data, padded to the header's width, and report the other rows."""
    lines, rows, width = array("q"), [], len(header)
    for line, row in zip(all_lines, all_rows, strict=True):
        first = row[0].lower()
        if (first.startswith("#") and not any(row[1:2])) or first.startswith("# "):
            report.add([line], "skipped", "a comment", is_fault=False)
        elif row == header:
            report.add([line], "skipped", "a repeat of the header", is_fault=False)
        elif line == all_lines[-1] and PLAIN_TOTAL.fullmatch(first) and (not schema.key or any(row[width:])):
            report.add([line], "skipped", "a row of totals", is_fault=False)
        elif any(row[width:]):
            raise InputError(
                f"{source}, line {line}: {len(row)} fields, but the header has {width}; "
                "quote any value that holds the separator"
            )
        else:
            if any(header[len(row) :]):
                report.add([line], "changed", "fewer fields than the header, so the last were taken as empty")
            lines.append(line)
            rows.append(row[:width] + ("",) * (width - len(row)))
    return lines, rows
