"""Writes the figures of one metric in one unit and with one precision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import floor, isclose, isinf, log10
from typing import Any

import numpy as np
import pandas as pd

from schedlab.results.formatting import UNITS, in_words, is_duration, is_share, scale_of
from sim.base.errors import InputError, suggest
from sim.base.units import is_time_unit, parse_duration

MINUS = "\N{MINUS SIGN}"
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Look:
    """Holds the user's wishes for a table. `unit` and `digits` are for all figures, or mappings by figure."""

    unit: str | Mapping[str, str] | None = None
    digits: int | Mapping[str, int] | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    bold_best: bool = False

    def __post_init__(self) -> None:
        """Refuse a wish that cannot be meant."""
        if not isinstance(self.labels, Mapping):
            raise InputError(f"labels: {self.labels!r:.80} is not a dict; give such as {{'easy': 'EASY'}}")
        for digits in self.digits.values() if isinstance(self.digits, Mapping) else [self.digits]:
            if digits is not None and not (isinstance(digits, int) and 0 <= digits <= _MOST_DIGITS):
                raise InputError(f"digits: {digits!r:.80} is not allowed; give a whole number from 0 to {_MOST_DIGITS}")
        known = ["s", "min", "h", "d", *(unit for units in UNITS.values() for unit in units)]
        for unit in self.unit.values() if isinstance(self.unit, Mapping) else [self.unit]:
            if unit is not None and not (isinstance(unit, str) and (unit in known or is_time_unit(unit))):
                raise InputError(f"unit: unknown unit {unit!r:.80}; {suggest(str(unit), known)}")

    def check_names(self, metrics: list[str]) -> None:
        """Refuse a unit or a precision for a figure that the table does not have."""
        for wish, by_figure in (("unit", self.unit), ("digits", self.digits)):
            for name in by_figure if isinstance(by_figure, Mapping) else ():
                if name not in metrics:
                    raise InputError(f"{wish}: the table has no {name!r:.80}; {suggest(str(name), metrics)}")

    def name(self, name: str) -> str:
        """Return the heading for an axis or a figure."""
        words = in_words(name)
        return str(self.labels.get(name, words[:1].upper() + words[1:]))

    def label(self, label: Any) -> str:
        """Return the text for a policy or any other value of an axis."""
        if pd.isna(label):
            return "-"
        text = f"{label:.12g}" if isinstance(label, float) else str(label)
        return str(self.labels.get(label, self.labels.get(text, text)))

    def point(self, labels: str | Mapping[str, Any]) -> str:
        """Return the text for a label, or for labels by axis."""
        if isinstance(labels, str):
            return self.label(labels)
        return ", ".join(f"{axis}={self.label(label)}" for axis, label in labels.items())


class Column:
    """Writes the figures of one metric. `kind` is `mean`, `difference`, or `relative` for a share of the baseline."""

    def __init__(self, metric: str, figures: pd.DataFrame, kind: str, look: Look) -> None:
        """Choose the unit that suits the middle `value`, and the decimals that it and its interval call for."""
        sizes, halves = _sizes(figures["value"]), _sizes((figures["high"] - figures["low"]) / 2)
        self._is_signed = kind != "mean"
        self._scale, unit = _unit(metric, float(np.median(sizes)) if len(sizes) else 0.0, kind, look)
        self.heading = look.name(metric) + (f" ({unit})" if unit else "")
        digits = look.digits.get(metric) if isinstance(look.digits, Mapping) else look.digits
        self._digits = _digits(sizes / self._scale, halves / self._scale) if digits is None else digits

    def text(self, value: float, low: float = np.nan, high: float = np.nan) -> str:
        """Return a figure, with half its interval after ±, or with both ends if it is not in the middle."""
        if pd.isna(value):
            return "-"
        text = self._number(value, self._is_signed)
        if pd.isna(low) or pd.isna(high):
            return text
        if isclose(value - low, high - value, rel_tol=1e-6):
            return f"{text} ± {self._number(high - value, False)}"
        return f"{text} [{self._number(low, self._is_signed)}, {self._number(high, self._is_signed)}]"

    def _number(self, value: float, is_signed: bool) -> str:
        rounded = value if isinf(value) else round(value / self._scale, self._digits) + 0.0
        return f"{rounded:{'+' if is_signed and rounded else ''},.{self._digits}f}".replace("-", MINUS)


def _unit(metric: str, size: float, kind: str, look: Look) -> tuple[float, str]:
    if kind == "relative":
        return 0.01, "%"
    if is_share(metric):
        return 0.01, "points" if kind == "difference" else "%"
    wanted = look.unit.get(metric) if isinstance(look.unit, Mapping) else look.unit
    if wanted is not None and is_duration(metric) and is_time_unit(wanted):
        return parse_duration(f"1{wanted}"), wanted
    if wanted is not None and wanted in UNITS.get(metric, {}):
        return UNITS[metric][wanted], wanted
    if wanted is not None and isinstance(look.unit, Mapping):
        raise InputError(f"unit: {metric} cannot be given in {wanted}; leave it out")
    scale, unit = scale_of(metric, size)
    return scale, unit.strip()


def _sizes(values: "pd.Series[float]") -> Any:
    sizes = np.abs(values.dropna().to_numpy(float))
    return sizes[(sizes > 0) & np.isfinite(sizes)]


def _digits(sizes: Any, halves: Any) -> int:
    """Enough to show two digits of the least figure, and one of the narrowest interval."""
    for_intervals = -floor(log10(halves.min())) if len(halves) else 0
    is_whole = not len(sizes) or not (len(halves) or (sizes % 1).any())
    for_figures = 0 if is_whole else max(1 - floor(log10(sizes.min())), int(sizes.max() < 100))
    return min(max(for_figures, for_intervals, 0), 4)
