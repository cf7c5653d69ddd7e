"""Finds the rows that are no entries of their table: totals, and rows that are commented out."""

import re
from typing import Any

import numpy as np
import pandas as pd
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


def skip_stray_rows(table: Table, schema: Schema, row_labels: "pd.Index[Any] | None" = None) -> None:
    """Skip and report them. `row_labels` is a DataFrame's index, in which pandas' users label a total."""
    if not len(table) or table.cells.columns.empty:
        return
    comments = _comments(table, schema)
    totals = np.zeros(len(table), bool)
    if schema.key:
        totals = _totals(table, schema, row_labels, comments)
    table.skip(comments, "a comment", is_fault=False)
    table.skip(totals[~comments], "a row of totals", is_fault=False)


def _cells_with(cells: Any, *pieces: str) -> dict[int, str]:
    """The text cells that hold one of these pieces, by position. Most columns have none, which is quick to see."""
    if cells.dtype.kind != "O":
        return {}
    texts = [cell if isinstance(cell, str) else "" for cell in cells.tolist()]
    whole = "\n".join(texts).lower()
    if not any(piece in whole for piece in pieces):
        return {}
    wanted = re.compile("|".join(pieces), re.IGNORECASE)
    return {at: text.strip() for at, text in enumerate(texts) if wanted.search(text)}


def _linked(table: Table, schema: Schema) -> NDArray[np.bool_]:
    """The jobs that name others or are named by them, which no stray row does."""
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
    """A job or node can be named sum, so a label that leaves doubt counts only if the row's figure adds up."""
    first = table.cells.columns[0]
    places = {name: table.cells[name] for name in ([first, schema.key] if schema.key in table else table.cells.columns)}
    labels: dict[int, tuple[str | None, str]] = {}
    for place, cells in (*places.items(), *([] if row_labels is None else [(None, row_labels)])):
        for at, text in _cells_with(cells, "total", "sum").items():
            if len(text) <= _LONGEST_LABEL and (_SAYS_TOTAL.search(text) or _HINTS_AT_TOTAL.fullmatch(text)):
                labels[at] = place, text
    totals = np.zeros(len(table), bool)
    if not labels:
        return totals

    entries = ~comments
    entries[list(labels)] = False
    names, linked = table.texts(schema.key), _linked(table, schema)
    are_numbered = entries.any() and names[entries].str.fullmatch(r"[\d_.]+").fillna(False).all()
    adds_up, has_name = _adds_up(table, schema, entries), names.notna().to_numpy()
    for at, (place, text) in labels.items():
        if linked[at]:
            continue
        is_plain, says_total = bool(PLAIN_TOTAL.fullmatch(text)), bool(_SAYS_TOTAL.search(text))
        is_label = says_total and ("total" in text or not text.islower())
        if place == schema.key:
            totals[at] = is_label or are_numbered or adds_up[at]
            if says_total and not totals[at]:
                table.report.warn(f"the row named {text!r} is used, as it is no sum of other rows; if it is, remove it")
        elif place in schema.required:
            totals[at] = says_total
        elif has_name[at]:
            totals[at] = is_label and adds_up[at]
        else:
            is_last = is_plain and place == first and at == len(table) - 1
            totals[at] = is_last or schema.key in table or (says_total and adds_up[at])
    return totals


def _adds_up(table: Table, schema: Schema, entries: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows whose figure is empty, or is the sum of two or more entries: all, or those since the last label."""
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
