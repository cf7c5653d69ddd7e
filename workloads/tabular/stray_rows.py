"""Finds the rows that are no entries of their table: totals, and rows that are commented out."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sim.base.errors import InputError
from workloads.tabular.headings import Schema
from workloads.tabular.table import Table

PLAIN_TOTAL = re.compile(r"(grand |sub[ -]?)?totals?:?", re.IGNORECASE)

_WORD = r"(?:(?:grand|sub)[ -]?)?(?:totals?|sums?)"
_SAYS_TOTAL = re.compile(rf"(?:^\W*|\s){_WORD}(?:\W*$|[\s:(])", re.IGNORECASE)
_HINTS_AT_TOTAL = re.compile(rf"(?:\D*[\W_])?{_WORD}(?:[\W_]\D*)?", re.IGNORECASE)
_COMMENT_SIGNS = ("#", "//", ";")
_LONGEST_LABEL = 200


class _Label(NamedTuple):
    """Holds a cell that may mark its row as a total."""

    column: str | None
    """None stands for a DataFrame's index."""
    text: str
    says_total: bool
    """Whether total or sum is a word by itself, unlike in `sum_a`."""

    @property
    def is_clear(self) -> bool:
        """Whether the text is unlikely to be a name, which `sum` in lower case could be."""
        return self.says_total and ("total" in self.text or not self.text.islower())


def skip_stray_rows(table: Table, schema: Schema, row_labels: "pd.Index[Any] | None" = None) -> None:
    """Skip and report totals and comments. `row_labels` is a DataFrame's index, which can label a total."""
    if not len(table) or table.cells.columns.empty:
        return
    comments = _comments(table, schema)
    totals = np.zeros(len(table), bool)
    if schema.key:
        totals = _totals(table, schema, row_labels, comments)
    table.skip(comments, "a comment", is_fault=False)
    table.skip(totals[~comments], "a row of totals", is_fault=False)


def _cells_with(cells: Any, *pieces: str) -> dict[int, str]:
    """Return the text cells that hold one of these pieces, by position. Most columns are quickly seen to have none."""
    if cells.dtype.kind != "O":
        return {}
    if isinstance(cells.dtype, pd.StringDtype) and not _may_hold(cells, pieces):
        return {}
    texts = [cell if isinstance(cell, str) else "" for cell in cells.tolist()]
    whole = "\n".join(texts).lower()
    if not any(piece in whole for piece in pieces):
        return {}
    wanted = re.compile("|".join(pieces), re.IGNORECASE)
    return {at: text.strip() for at, text in enumerate(texts) if wanted.search(text)}


def _may_hold(cells: "pd.Series[str]", pieces: tuple[str, ...]) -> bool:
    """Search all the cells' bytes as one text, which is several times as quick as searching each."""
    chunks = pa.table({"cells": pa.array(cells, pa.large_string())})["cells"].chunks
    whole = b"".join(chunk.buffers()[2] or b"" for chunk in chunks).lower()
    return any(piece.encode() in whole for piece in pieces)


def _linked(table: Table, schema: Schema) -> NDArray[np.bool_]:
    """Return which jobs name others or are named by them, which no stray row does."""
    linked = np.zeros(len(table), bool)
    for column in (name for name in ("after", "child_of") if name in table and name in schema.columns):
        links = table.texts(column)
        named = {name for cell in links.dropna() for name in (*re.split(r"\s*[;,|]\s*", cell), *cell.split())}
        linked |= links.notna().to_numpy() | table.texts(schema.key).isin(named).to_numpy()
    return linked


def _comments(table: Table, schema: Schema) -> NDArray[np.bool_]:
    comments = np.zeros(len(table), bool)
    for column in dict.fromkeys(name for name in (table.cells.columns[0], schema.key) if name in table):
        signed = _cells_with(table.cells[column], *_COMMENT_SIGNS)
        marked = [at for at, text in signed.items() if text.startswith(_COMMENT_SIGNS)]
        # Where every row has the sign, it is part of the names, as in #1.
        if not marked or len(marked) == len(table):
            continue
        if column in schema.columns or not schema.passes_columns_on:
            comments[marked] = True
        else:
            table.report.warn(
                f"rows that begin like {signed[marked[0]][:80]!r} are used; if they are comments, remove them"
            )
    return comments & ~_linked(table, schema) if comments.any() else comments


def _totals(
    table: Table, schema: Schema, row_labels: "pd.Index[Any] | None", comments: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return which rows are totals.

    A job or node can be named sum, so a label that leaves doubt counts only if the row's figure adds up.
    """
    labels = _labels(table, schema, row_labels)
    totals = np.zeros(len(table), bool)
    if not labels:
        return totals

    entries = ~comments
    entries[list(labels)] = False
    names = table.texts(schema.key)
    linked = _linked(table, schema)
    are_numbered = entries.any() and names[entries].str.fullmatch(r"[\d_.]+").fillna(False).all()
    adds_up = _adds_up(table, schema, entries)
    has_name = names.notna().to_numpy()
    for at, label in labels.items():
        if linked[at]:
            continue
        if label.column == schema.key:
            totals[at] = _is_total_by_name(table, label, bool(are_numbered or adds_up[at]))
        elif label.column in schema.required:
            totals[at] = label.says_total
        elif has_name[at]:
            totals[at] = label.is_clear and adds_up[at]
        else:
            totals[at] = _is_total_without_name(table, schema, at, label, adds_up[at])
    return totals


def _labels(table: Table, schema: Schema, row_labels: "pd.Index[Any] | None") -> dict[int, _Label]:
    """Return the cells that speak of a total or a sum, by row. Of several in a row, the last searched counts."""
    columns = [table.cells.columns[0], schema.key] if schema.key in table else table.cells.columns
    searched: dict[str | None, Any] = {name: table.cells[name] for name in columns}
    if row_labels is not None:
        searched[None] = row_labels
    labels = {}
    for column, cells in searched.items():
        for at, text in _cells_with(cells, "total", "sum").items():
            if len(text) > _LONGEST_LABEL:
                continue
            says_total = _SAYS_TOTAL.search(text) is not None
            if says_total or _HINTS_AT_TOTAL.fullmatch(text):
                labels[at] = _Label(column, text, says_total)
    return labels


def _is_total_by_name(table: Table, label: _Label, has_other_evidence: bool) -> bool:
    """Decide on a row whose own name is the label, and warn if such a row is kept."""
    if label.is_clear or has_other_evidence:
        return True
    if label.says_total:
        table.report.warn(f"the row named {label.text!r} is used, as it is no sum of other rows; if it is, remove it")
    return False


def _is_total_without_name(table: Table, schema: Schema, at: int, label: _Label, adds_up: bool) -> bool:
    """Decide on a labelled row that has no name. Where the table has a column of names, that settles it."""
    if schema.key in table or (label.says_total and adds_up):
        return True
    opens_last_row = label.column == table.cells.columns[0] and at == len(table) - 1
    return opens_last_row and PLAIN_TOTAL.fullmatch(label.text) is not None


def _adds_up(table: Table, schema: Schema, entries: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which rows' figure is empty, or the sum of two or more entries: all, or those since the last label."""
    column = schema.required[-1]
    try:
        figures = table.single_column(column, column).durations(column)
        counts = np.nan_to_num(table.numbers("count"), nan=1) if "count" in schema.columns else 1
    except InputError:
        return np.zeros(len(table), bool)
    adds_up: NDArray[np.bool_] = np.isnan(figures)
    block = np.append(0, np.cumsum(~entries)[:-1])
    sizes = np.bincount(block, entries)[block]
    for weights in (1, counts):
        amounts = np.where(entries & (figures > 0), figures * weights, 0)
        adds_up |= (sizes > 1) & np.isclose(figures, np.bincount(block, amounts)[block])
        adds_up |= (entries.sum() > 1) & np.isclose(figures, amounts.sum())
    return adds_up
