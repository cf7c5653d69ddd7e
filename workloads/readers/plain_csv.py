"""Reads a large CSV of jobs by column, if it is as plain as a program writes one.

Titles, empty lines, comments and rows of other lengths are left to `parse_delimited`, which gives the same jobs.
"""

import csv
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workloads.readers.line_limit import count_lines
from workloads.readers.log_table import as_arrow, as_column
from workloads.schema.columns import JOBS
from workloads.tabular.delimited import find_header
from workloads.tabular.headings import Headings
from workloads.tabular.mapping import rename
from workloads.tabular.report import ReportBuilder
from workloads.tabular.stray_rows import PLAIN_TOTAL, skip_stray_rows
from workloads.tabular.table import Table

_LEAST_TEXT = 500_000
_MOST_COLUMNS = 200
_FIGURES = (
    "submit",
    "runtime",
    "walltime",
    "cores",
    "nodes",
    "memory",
    "gpus",
    "priority",
    "not_before",
    "cput",
    "work",
)
_LIKE_A_NUMBER = r"(?i)^[-+]?([0-9.]+(e[-+]?[0-9]+)?|inf|infinity)$"
_DECIMAL = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?$"


def parse_plain_csv(text: str, source: str, renames: Mapping[str, str] | None) -> Table | None:
    """Return the jobs, or None if the file is small or needs a look at each row."""
    if len(text) < _LEAST_TEXT:
        return None
    rows = count_lines(text, source) - 1
    opening = text[:200_000].split("\n", 50)[:50]
    above, separator = find_header(opening, Headings(JOBS, renames))
    if above or separator == " " or len(opening[0]) > 100_000 or not _has_plain_quotes(text, separator):
        return None
    header = [heading.strip() for heading in next(csv.reader(opening[:1], delimiter=separator))]
    if not all(header) or not 1 < len(header) <= _MOST_COLUMNS or opening[0].count('"') % 2:
        return None
    columns = _columns(text, separator, len(header))
    if columns is None or not rows or len(columns[0]) != rows or _has_stray_rows(columns[0], header[0]):
        return None
    cells = pd.DataFrame(dict(enumerate(map(_whole_numbers_or_text, columns))), copy=False)
    table = Table(cells, np.arange(2, rows + 2), source, ReportBuilder(rows))
    table.from_spreadsheet, table.points_may_group = True, separator == ";"
    rename(table, header, JOBS, renames, f"{source}, line 1")
    skip_stray_rows(table, JOBS)
    for name in table.cells.columns:
        table.cells[name] = _typed(table, name)
    return table


def _has_plain_quotes(text: str, separator: str) -> bool:
    """Return whether no quote is left open or may follow a space, which Arrow and Python read differently."""
    if '"' not in text:
        return True
    return text.count('"') % 2 == 0 and f"{separator} " not in text and "\n " not in text and text[0] != " "


def _columns(text: str, separator: str, width: int) -> list[Any] | None:
    """Return the text of each column, or None if the rows differ in length."""
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(use_threads=False, skip_rows=1, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _has_stray_rows(first: Any, heading: str) -> bool:
    """Return whether a cell of the first column could make its row empty, a comment, a total or the header again."""
    if pc.all(pc.ascii_is_decimal(first)).as_py() and not heading.isdecimal():
        return False
    first = pc.utf8_trim_whitespace(first)
    is_stray = pc.or_(pc.starts_with(first, "#"), pc.is_in(first, pa.array(["", heading], pa.large_string())))
    return bool(pc.any(is_stray).as_py()) or PLAIN_TOTAL.fullmatch(first[-1].as_py()) is not None


def _whole_numbers_or_text(texts: Any) -> "pd.Series[Any]":
    """Return integers if every filled cell is one as Python writes it, so that no name such as 007 is changed."""
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        texts = pc.utf8_trim_whitespace(texts)
        if pc.min(pc.binary_length(texts)).as_py() == 0:
            texts = pc.if_else(pc.equal(texts, ""), None, texts)
        if not _are_all(texts, r"^([0-9]+|-1)$"):
            return as_column(texts)
    from_zero = pc.filter(texts, pc.starts_with(texts, "0"))
    if pc.max(pc.binary_length(texts)).as_py() > 15 or pc.any(pc.not_equal(from_zero, "0")).as_py():
        return as_column(texts)
    whole = pc.cast(texts, pa.int64())
    values = np.array(whole.fill_null(0) if whole.null_count else whole)
    return pd.Series(pd.arrays.IntegerArray(values, np.array(whole.is_null().combine_chunks())), copy=False)


def _typed(table: Table, name: str) -> "pd.Series[Any]":
    """Return the column in the type in which the checks read it fastest, and as they would read its text."""
    cells = table.cells[name]
    if name == "job_id" and cells.dtype == "Int64" and not cells.hasnans and cells.min() >= 0:
        return cells.astype(np.int64)
    is_further = name not in JOBS.columns
    if not isinstance(cells.dtype, pd.StringDtype) or not (is_further or name in _FIGURES):
        return cells
    texts = as_arrow(cells)
    if name in _FIGURES:
        is_decimal = not table.points_may_group and _are_all(texts, _DECIMAL)
        return pd.Series(np.array(pc.cast(texts, pa.float64()))) if is_decimal else cells
    # The checks find out whether a further column holds numbers, but only if it comes as objects.
    has_numbers = pc.any(pc.match_substring_regex(pc.unique(texts), _LIKE_A_NUMBER)).as_py() is not False
    return cells.fillna("").astype(object) if has_numbers else cells


def _are_all(texts: Any, pattern: str) -> bool:
    """Return whether every filled cell matches. Most columns that do not are known by their first cells."""
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (texts[:1000], texts))
