"""Writes tables as CSV, Markdown or LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from sim.base.errors import InputError, suggest
from sim.base.units import format_time

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "\N{MINUS SIGN}": "$-$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def to_csv(table: pd.DataFrame) -> str:
    """Return the table as CSV. Text that starts like a formula gets an apostrophe, so no spreadsheet runs it."""
    safe = table.copy()
    for column in table.columns:
        if not pd.api.types.is_numeric_dtype(table[column]):
            safe[column] = table[column].astype("string").str.replace(_FORMULA, r"'\1", regex=True)
    safe.columns = table.columns.str.replace(_FORMULA, r"'\1", regex=True)
    return safe.to_csv(index=False, lineterminator="\n", float_format=_in_full)


def columns_with_formulas(table: pd.DataFrame) -> list[str]:
    """Return the columns in whose heading or cells `to_csv` puts an apostrophe."""

    def has_formula(column: str) -> bool:
        cells = table[column]
        return not pd.api.types.is_numeric_dtype(cells) and bool(cells.astype("string").str.match(_FORMULA).any())

    return [column for column in table.columns if re.match(_FORMULA, column) or has_formula(column)]


def to_markdown(table: pd.DataFrame) -> str:
    """Return the table as Markdown. Columns of numbers are aligned right."""
    rule = ["--:" if right else "---" for right in _alignments(table)]
    heading, *rows = _rows(table, markdown_text)
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))


def to_latex(table: pd.DataFrame) -> str:
    """Return the table as a LaTeX tabular with the rules of booktabs."""
    heading, *rows = (" & ".join(row) + r" \\" for row in _rows(table, latex_text))
    columns = "".join("r" if right else "l" for right in _alignments(table))
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def to_text(table: pd.DataFrame, format: str) -> str:
    """Return the table in a format that `text_format` accepts."""
    name = text_format(format)
    if name == "csv":
        return to_csv(table)
    if name == "markdown":
        return to_markdown(table)
    return to_latex(table)


def text_format(name: str) -> str:
    """Return `csv`, `markdown` or `latex` for any accepted spelling of those, and refuse other names."""
    known = ("csv", "markdown", "latex")
    plain = {"md": "markdown", "tex": "latex"}.get(name.lower(), name.lower())
    if plain not in known:
        raise InputError(f"unknown table format {name!r}; {suggest(name, known)}")
    return plain


def markdown_text(text: str) -> str:
    """Escape the text for Markdown. An underscore inside a word starts no emphasis, and so stays as it is."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    """Escape the text for LaTeX."""
    return "".join(_LATEX.get(letter, letter) for letter in one_line(text))


def one_line(text: str) -> str:
    """Replace line breaks and other unprintable characters by spaces."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def listed(names: Iterable[object], most: int = 20) -> str:
    """Return users' names between commas for a message, each on one line and cut short, and at most `most` of them."""
    every = list(names)
    shown = ", ".join(one_line(str(name)[:80]) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def _rows(table: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        return escape(format_time(value) if isinstance(value, float) else str(value))

    return [list(map(cell, row)) for row in (table.columns, *table.astype(object).to_numpy())]


def _alignments(table: pd.DataFrame) -> list[bool]:
    return list(map(pd.api.types.is_numeric_dtype, table.dtypes))


def _in_full(number: Any) -> str:
    return format_time(number) if number.is_integer() else repr(float(number))
