"""Gives a table our column names, and works out the columns that a mapping defines by a unit or a formula."""

import ast
import operator
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError, suggest
from workloads.tabular.headings import WITH_UNIT, Headings, Schema, normalized
from workloads.tabular.report import ReportBuilder
from workloads.tabular.stray_rows import skip_stray_rows
from workloads.tabular.table import Table

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_LONGEST_FORMULA = 200


def table_from_frame(
    frame: pd.DataFrame,
    schema: Schema,
    renames: Mapping[str, str] | None = None,
    source: str | None = None,
    *,
    is_checked: bool = False,
) -> Table:
    """Return a table of the DataFrame's rows. With `is_checked`, no row is taken for a total or a comment."""
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    source = source or f"the {schema.what}"
    table = Table(frame, np.arange(1, len(frame) + 1), source, ReportBuilder(len(frame)), "row")
    rename(table, [str(name) for name in frame.columns], schema, renames, source)
    if not is_checked:
        skip_stray_rows(table, schema, frame.index)
    return table


def rename(table: Table, headings: list[str], schema: Schema, mapping: Mapping[str, str] | None, where: str) -> None:
    """`headings` are those of the table's columns, in order."""
    Headings(schema, mapping)  # Refuses a mapping that cannot be right for any table.
    table.cells = table.cells.set_axis(range(len(headings)), axis="columns")
    positions = {normalized(heading): at for at, heading in reversed(list(enumerate(headings)))}
    renames: dict[str, str] = {}
    units, headings = {}, list(headings)
    for ours, theirs in (mapping or {}).items():
        is_heading = theirs.strip().lower() in (heading.strip().lower() for heading in headings)
        if (
            not is_heading
            and (with_unit := WITH_UNIT.fullmatch(theirs.strip()))
            and normalized(theirs) not in positions
        ):
            theirs, units[ours] = with_unit.groups()
        if is_heading or not re.search(r"[-+*/]|^[\d.\s]+$", theirs) or _is_spelling_of_one(theirs, headings):
            if normalized(theirs) not in map(normalized, renames.values()):
                renames[ours] = theirs
                continue
            cells: Any = table.cells[positions[normalized(theirs)]] if normalized(theirs) in positions else None
        else:
            cells = _Formula(table, headings, positions, f"{where}, {ours}").of(theirs)
        table.cells[len(headings)] = cells
        headings.append(renames.setdefault(ours, f"mapped {ours}"))
    names, found = Headings(schema, renames).resolve(headings, where)
    table.cells, table.units = table.cells.set_axis(names, axis="columns"), found | units
    table.mapped = set(renames)


def _is_spelling_of_one(text: str, headings: list[str]) -> bool:
    """`run-time` for `run_time`, and not the difference of two columns."""
    return bool(re.fullmatch(r"[^+*/]*", text)) and normalized(text) in map(normalized, headings)


class _Formula:
    """Columns and numbers joined by + - * and /. Dates count as seconds."""

    def __init__(self, table: Table, headings: list[str], positions: dict[str, int], where: str) -> None:
        self._table = table
        self._headings = headings
        self._positions = positions
        self._where = where

    def of(self, text: str) -> Any:
        if len(text.strip()) > _LONGEST_FORMULA:
            raise InputError(f"{self._where}: the formula is over {_LONGEST_FORMULA} characters long; shorten it")
        try:
            tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            raise self._refusal(text) from None
        with np.errstate(all="ignore"):
            return np.round(self._value(tree, text) + np.zeros(len(self._table)), 9)

    def _value(self, node: ast.expr, text: str) -> Any:
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](self._value(node.left, text), self._value(node.right, text))
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return np.float64(node.value)
        if not isinstance(node, ast.Name):
            raise self._refusal(text)
        if (at := self._positions.get(normalized(node.id))) is None:
            raise InputError(f"{self._where}: no column {node.id!r}; {suggest(node.id, self._headings)}")
        alike = [heading for heading in self._headings if normalized(heading) == normalized(node.id)]
        if len(alike) > 1:
            self._table.report.warn(f"{' and '.join(map(repr, alike))} both match {node.id!r}, and the first is used")
        self._table.used.add(self._headings[at].strip())
        column = self._table.single_column(at, self._headings[at])
        if (dates := column.dates(self._headings[at])) is None:
            return column.numbers(self._headings[at])
        return dates.map(lambda date: date.timestamp(), na_action="ignore").to_numpy(dtype=float, na_value=np.nan)

    def _refusal(self, text: str) -> InputError:
        return InputError(f"{self._where}: {text[:80]!r} is no column or formula; join columns and numbers by + - * /")
