"""Reads the number in one cell, however its locale writes decimals and thousands."""

import re
from collections.abc import Callable

import numpy as np

from sim.base.units import NO_LIMIT

EMPTY = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"})
_SPACED = re.compile(r"-?\d{1,3}([ '\u00a0\u202f\u2019]\d{3})+([.,]\d+)?")
_COMMA_GROUPS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_GROUPS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_ONE_GROUP = r"-?[1-9]\d{0,2}[.,]\d{3}"


def refuse_word(cell: object) -> float:
    """Raise the error for a word in a column that takes only numbers."""
    raise ValueError(f"{str(cell)[:80]!r} is not a number; correct it or leave the cell empty")


def parse_switch(cell: object) -> float:
    """Return 1 or 0 for a word such as yes or no. Any other word gives 2, which is then refused like that number."""
    word = str(cell).strip().lower()
    if word in ("true", "yes", "y", "t", "on"):
        return 1
    if word in ("false", "no", "n", "f", "off"):
        return 0
    return 2


def doubtful_point(texts: list[str], locale_may_group: bool) -> str | None:
    """Return a cell such as 1.500, if no point in the column is plainly decimal and one could group thousands."""
    pointed = [text for text in texts if "." in text and re.fullmatch(r"-?\d*\.\d+", text)]
    if not pointed or not all(re.fullmatch(_ONE_GROUP, text) for text in pointed):
        return None
    return pointed[0] if locale_may_group or any(re.search(r",\d+$", text) for text in texts) else None


def ambiguity_message(text: str) -> str:
    """Return the message for a number such as 1,500, with a clear spelling of each meaning."""
    return f"{text!r} could be a fraction or thousands; write {re.sub('[.,]', '', text)} or {text.replace(',', '.')}0"


def parse_cell(cell: object, parse: Callable[[object], float], scale: float) -> float:
    """Return the cell's number times `scale`, NaN if it is empty, or infinity for a word such as UNLIMITED.

    Any other text goes to `parse`, and is not scaled, since it has its own unit.
    """
    text = str(cell).strip().replace("\u2212", "-")
    try:
        return float(text) * scale
    except ValueError:
        pass
    if text.lower() in EMPTY:
        return np.nan
    if text.lower() in NO_LIMIT:
        return np.inf
    if re.fullmatch(_ONE_GROUP, text):
        raise ValueError(ambiguity_message(text))
    if _COMMA_GROUPS.fullmatch(text):
        return float(text.replace(",", "")) * scale
    if _SPACED.fullmatch(text) or _POINT_GROUPS.fullmatch(text) or re.fullmatch(r"-?\d*,\d+([eE][-+]?\d+)?", text):
        digits = text.replace(".", "") if _POINT_GROUPS.fullmatch(text) else text
        return float(re.sub(r"[^-+\deE.]", "", digits.replace(",", "."))) * scale
    return parse(cell)
