"""Works out a column that a mapping defines by a formula, such as `end - start`."""

import ast
import operator
from typing import Any

import numpy as np

from sim.base.errors import InputError, suggest
from workloads.tabular.headings import normalized
from workloads.tabular.table import Table

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_LONGEST_FORMULA = 200


class Formula:
    """Evaluates a table's columns and numbers joined by + - * and /. Dates count as seconds."""

    def __init__(self, table: Table, headings: list[str], positions: dict[str, int], where: str) -> None:
        """Keep the table, and the `positions` of its columns by normalized heading. Errors begin with `where`."""
        self._table = table
        self._headings = headings
        self._positions = positions
        self._where = where

    def evaluate(self, text: str) -> Any:
        """Return the formula's value in each row. The text is parsed and never run as Python."""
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
        return self._column(node.id)

    def _column(self, name: str) -> Any:
        at = self._positions.get(normalized(name))
        if at is None:
            raise InputError(f"{self._where}: no column {name!r}; {suggest(name, self._headings)}")
        alike = [heading for heading in self._headings if normalized(heading) == normalized(name)]
        if len(alike) > 1:
            self._table.report.warn(f"{' and '.join(map(repr, alike))} both match {name!r}, and the first is used")
        heading = self._headings[at]
        self._table.used.add(heading.strip())
        column = self._table.single_column(at, heading)
        dates = column.dates(heading)
        if dates is None:
            return column.numbers(heading)
        return dates.map(lambda date: date.timestamp(), na_action="ignore").to_numpy(dtype=float, na_value=np.nan)

    def _refusal(self, text: str) -> InputError:
        return InputError(f"{self._where}: {text[:80]!r} is no column or formula; join columns and numbers by + - * /")
