"""Makes the labelled cases of a comparison: one base, and a case for each value that is set beside it."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import Any

from schedlab.inputs.repeats import plain_name
from schedlab.sweeps.axes import axes_in, read_axis, read_cases
from schedlab.sweeps.labels import BASE, LABEL
from sim.base.errors import InputError

_OPTION = re.compile(r"[\w.-]+\s*=")
_WITHOUT_DEFAULT = ("workload", "cluster")
"""A study of these needs no base of its own, so their first value serves unless one is given."""

Cases = dict[str, dict[str, Any]]
"""The settings that each case changes, by its label. The first is the base."""


def parse_variations(texts: Iterable[str]) -> dict[str, list[str]]:
    """Return the values by setting, of texts such as `max_walltime=2d,1d`. A value with commas is in double quotes."""
    variations: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = " ".join(text.splitlines()).partition("=")
        values = [value.strip() for value in next(csv.reader([listed], skipinitialspace=True)) if value.strip()]
        if not name.strip() or not values:
            raise InputError(f"--vary: {text!r} is not a setting with values; write such as max_walltime=2d,1d")
        name = plain_name(name)
        variations.setdefault(name, []).extend(_whole_policies(values) if name == "policy" else values)
    return variations


def as_number(text: str) -> int | float | str:
    """Return a typed value as a number, if it is written as Python would write one."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?(0|[1-9]\d{0,14})?\.\d{1,15}", text) else text


def _whole_policies(pieces: list[str]) -> list[str]:
    """Join again each policy that was cut at the commas between its options."""
    policies: list[str] = []
    for piece in pieces:
        if policies and _OPTION.match(piece):
            policies[-1] += f",{piece}"
        else:
            policies.append(piece)
    return policies


def comparison_cases(vary: Any, cases: Any, fixed: dict[str, Any], warnings: list[str]) -> Cases:
    """Return the listed cases, or else an empty base, and then a case for each value in `vary`.

    `fixed` gets the first value of a varied workload or cluster that it lacks.
    """
    found: Cases = {BASE: {}}
    if cases is not None:
        listed = read_cases(cases, None, warnings, labelled=True)
        found = {case.pop(LABEL).label: {name: each.value for name, each in case.items()} for case in listed}
    if vary is not None and not isinstance(vary, Mapping):
        raise InputError('vary: it is not a table; give such as {"max_walltime": ["2d", "1d"]}')
    base = next(iter(found.values()))
    for written, values in axes_in(vary or {}):
        name = plain_name(written)
        try:
            axis = read_axis(name, values, None)
        except InputError as error:
            raise InputError(f"vary: {str(error).removeprefix('grid: ')}") from None
        if name in _WITHOUT_DEFAULT and name not in base:
            fixed.setdefault(name, axis[0].value)
        for label, value in axis:
            label = str(label) if isinstance(values, Mapping) else f"{name}={label}"
            if label in found:
                raise InputError(f"vary: two cases have the label {label!r}; rename one")
            found[label] = base | {name: value}
    return found
