"""Reads what varies in a study, its grid and its cases, into labelled values."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from schedlab.inputs.paths import resolve_paths
from schedlab.inputs.policy_loader import labels_of
from schedlab.inputs.repeats import (
    by_plain_name,
    plain_name,
    unused_label,
)
from schedlab.inputs.scenario import as_policies
from schedlab.sweeps.dotted_names import WITH_PARTS
from schedlab.sweeps.labels import BASE, LABEL, describe, label_for, label_text, value_identity
from schedlab.sweeps.study import Value, bounded_list
from sim.base.errors import InputError


def axes_in(grid: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each axis of a grid by its dotted name, as TOML reads `policy.window = [..]` as nested tables."""
    if not isinstance(grid, Mapping):
        raise InputError("grid: it is not a table; give each setting that varies with a list of its values")
    for key, values in grid.items():
        name = f"{prefix}{key}"
        if isinstance(values, Mapping) and plain_name(name).partition(".")[0] in WITH_PARTS and _holds_lists(values):
            yield from axes_in(values, f"{name}.")
        else:
            yield name, values


def _holds_lists(table: Mapping[str, Any]) -> bool:
    return any(
        isinstance(each, list | range) or (isinstance(each, Mapping) and "name" not in each and _holds_lists(each))
        for each in table.values()
    )


def with_policies(axes: dict[str, Any], setting: Any) -> dict[str, Any]:
    """Return the axes with the policies of the setting `policies` ahead of the grid's own."""
    policies = as_policies(setting)
    if not policies:
        return axes
    if "policy" not in axes:
        return {"policy": policies} | axes
    in_grid = _labelled("policy", axes["policy"])
    distinct = {}
    for label, value in (*_labelled("policy", policies), *in_grid):
        distinct[label, value_identity("policy", value)] = value
    joined: dict[str, Any] = {}
    for (label, _), value in distinct.items():
        joined[unused_label(str(label), joined, 2)] = value
    return {"policy": joined} | {name: values for name, values in axes.items() if name != "policy"}


def _labelled(name: str, values: Any) -> list[tuple[Any, Any]]:
    """Return the labels and values of a list, or of a table whose keys are the labels."""
    if isinstance(values, str | pd.DataFrame) or not isinstance(values, Iterable):
        raise InputError(f"grid: {name} is not a list; put its values in brackets, or set it outside the grid")
    if isinstance(values, Mapping):
        return list(values.items())
    listed = bounded_list(values)
    labels = labels_of(listed) if name == "policy" else [label_for(name, each) for each in listed]
    return list(zip(labels, listed, strict=True))


def read_axis(name: str, values: Any, file: Path | None) -> list[Value]:
    """Return an axis, on which no two labels look alike."""
    labelled = _labelled(name, values)
    if not labelled:
        raise InputError(f"grid: {name} has no values; give some, or leave it out")
    seen: Counter[Any] = Counter()
    axis: dict[str, Value] = {}
    for label, value in labelled:
        seen[label] += 1
        if seen[label] > 1 and isinstance(value, str | Real) and value == label:
            raise InputError(f"grid: {name} has {label} twice; keep one")
        if label_text(label) in axis:
            label = unused_label(label_text(label), axis, max(seen[label], 2))
        axis[label_text(label)] = Value(label, resolve_paths(file, name, value))
    return list(axis.values())


def read_cases(cases: Any, file: Path | None, warnings: list[str], labelled: bool = False) -> list[dict[str, Value]]:
    """Return the distinct cases with their values labelled. `warnings` gets a line for each repeated one.

    If one case has a `label`, or they must be `labelled`, each gets one.
    """
    listed = bounded_list(cases) if isinstance(cases, Iterable) else [cases]
    if not listed or not all(isinstance(case, Mapping) for case in listed):
        raise InputError("cases: give a list of tables of settings, as in [[cases]]")
    listed = bounded_list(each for case in listed for each in _over_own_grid(case, warnings))
    numbers: dict[tuple[str, str], dict[Hashable, int]] = {}

    def value_of(name: str, value: Any) -> Value:
        label = label_for(name, value)
        # Files, tables and functions that differ can have one name.
        same_name = numbers.setdefault((name, label_text(label)), {})
        number = same_name.setdefault(value_identity(name, value), len(same_name) + 1)
        return Value(f"{label} #{number}" if number > 1 else label, resolve_paths(file, name, value))

    distinct: dict[Hashable, dict[str, Value]] = {}
    for position, written in enumerate(listed, 1):
        settings = by_plain_name(written.items(), warnings, "cases: ")
        case = {name: value_of(name, value) for name, value in settings.items()}
        if distinct.setdefault(case_identity(case), case) is not case:
            warnings.append(f"cases: number {position} repeats an earlier one, and runs once")
    found = list(distinct.values())
    return _with_labels(found) if labelled or any(LABEL in case for case in found) else found


def _over_own_grid(case: Mapping[str, Any], warnings: list[str]) -> Iterator[Mapping[str, Any]]:
    """Yield the case with each combination of its own `grid`. Its label gets their values after it."""
    axes = by_plain_name(axes_in(case.get("grid", {})), warnings, "cases: grid: ")
    for values in product(*(read_axis(name, each, None) for name, each in axes.items())):
        chosen = dict(zip(axes, values, strict=True))
        one = {name: value for name, value in case.items() if name != "grid"}
        if LABEL in one and chosen:
            one[LABEL] = f"{one[LABEL]}, {describe({name: each.label for name, each in chosen.items()})}"
        yield one | {name: each.value for name, each in chosen.items()}


def _with_labels(cases: list[dict[str, Value]]) -> list[dict[str, Value]]:
    """Give each case a label of text: its own, or else what it sets."""
    by_label: dict[str, dict[str, Value]] = {}
    for case in cases:
        if LABEL not in case:
            label = describe({name: each.label for name, each in case.items()}) or BASE
        elif isinstance(case[LABEL].value, str | Real) and str(case[LABEL].value).strip():
            label = label_text(case[LABEL].value).strip()
        else:
            raise InputError(f'cases: {case[LABEL].value!r:.80} is not a label; write such as label = "more nodes"')
        if label in by_label:
            raise InputError(f"cases: two have the label {label!r}; rename one")
        by_label[label] = case | {LABEL: Value(label, label)}
    return list(by_label.values())


def case_identity(case: Mapping[str, Value]) -> Hashable:
    """Return what is equal for cases that a sweep's table would show alike."""
    return frozenset((name, label_text(each.label)) for name, each in case.items())
