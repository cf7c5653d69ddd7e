"""A study: the settings that stay fixed, those that vary, and the seeds."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from schedlab.inputs.policy_loader import label_of
from schedlab.inputs.repeats import (
    by_plain_name,
    canonical_name,
    options_in,
    plain_name,
    repeated_options,
    unused_label,
)
from schedlab.inputs.scenario import as_policies, check_depth, is_toml, read_toml, resolve_paths
from schedlab.inputs.settings import Settings, several_leases, several_models
from schedlab.results.result import check_table_name
from sim.base.errors import InputError, suggest
from sim.base.options import Names, Options, TimeLimit
from sim.base.pairs import MAX_DEPTH, parse_pairs
from sim.cluster.cluster import Cluster
from workloads.synthetic.generators import is_generated
from workloads.workload import Workload

MAX_RUNS = 200_000

_WITH_PARTS = ("policy", "workload", "leases", "failures", "queue_max_walltime")


class Value(NamedTuple):
    label: Any
    """What the table shows: a number or text."""
    value: Any


class Point(NamedTuple):
    """All that a run is set to, but for its seed."""

    labels: dict[str, Any]
    settings: dict[str, Any]


def _at_most(values: Iterable[Any]) -> list[Any]:
    if not np.iterable(values):
        raise InputError(f"{values!r} is not a list; put it in brackets")
    return list(islice(values, MAX_RUNS + 1))


def _seeds(value: Any) -> Any:
    return _at_most(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


class StudyOptions(Options):
    """What a study has beside the settings of a run."""

    seeds: Annotated[
        Annotated[int, Field(ge=1)] | Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)],
        BeforeValidator(_seeds),
    ] = 1
    keep: Names = ()
    time_limit: TimeLimit = None
    against: str | None = None
    check: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    fixed: dict[str, Any]
    grid: dict[str, list[Value]]
    cases: list[dict[str, Value]]
    seeds: list[int]
    options: StudyOptions
    source: str
    """What errors open with: the file, if there is one."""
    warnings: list[str]
    """About what was given twice, or has no effect."""

    @property
    def axes(self) -> list[str]:
        return list(dict.fromkeys([*(name for case in self.cases for name in case), *self.grid]))

    def points(self) -> Iterator[Point]:
        """Each case with every combination of the grid, whose last axis changes fastest."""
        for case, *values in product(self.cases, *self.grid.values()):
            chosen: dict[str, Value] = case | dict(zip(self.grid, values, strict=True))
            labels = {name: each.label for name, each in chosen.items()}
            try:
                yield Point(labels, _assembled(self.fixed | {name: each.value for name, each in chosen.items()}))
            except InputError as error:
                raise self.error_at(labels, error) from None

    def in_words(self) -> dict[str, str]:
        """Each setting with its values, for a report."""
        values = {name: [_label(name, value)] for name, value in self.fixed.items()}
        values |= {name: [each.label for each in listed] for name, listed in self.grid.items()}
        if self.cases != [{}]:
            values["cases"] = [describe({name: each.label for name, each in case.items()}) for case in self.cases]
        return {name: "; ".join(map(str, listed)) for name, listed in (values | {"seeds": self.seeds}).items()}

    def error_at(self, labels: Mapping[str, Any], error: object) -> InputError:
        return InputError(f"{self.source}{f'at {describe(labels)}: ' if labels else ''}{error}")


def describe(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={label}" for name, label in labels.items() if not pd.isna(label))


def read_study(source: Any, given: Mapping[str, Any]) -> Study:
    """`source` is a workload or a TOML file. A setting that is `given` overrides the file's, and its axis."""
    check_depth(given)
    warnings: list[str] = []
    given = by_plain_name(given.items(), warnings)
    path = Path(source) if is_toml(source) else None
    where = f"{path}: " if path else ""
    in_file = read_toml(path, warnings) if path else {} if source is None else {"workload": source}
    if path and not in_file:
        raise InputError(f"{path}: the study is empty; give it a workload, and a grid or seeds")
    try:
        return _study(in_file, path, given, where, warnings)
    except InputError as error:
        raise InputError(f"{where}{error}") from None


def _study(in_file: dict[str, Any], path: Path | None, given: dict[str, Any], where: str, warnings: list[str]) -> Study:
    fixed: dict[str, Any] = {}
    grid: dict[str, list[Value]] = {}
    cases: list[dict[str, Value]] = []
    own: dict[str, Any] = {}
    for layer, file in ((in_file, path), (given, None)):
        layer = dict(layer)
        own |= {name: layer.pop(name) for name in StudyOptions.model_fields if name in layer}
        axes = by_plain_name(_axes(layer.pop("grid", {})), warnings, "grid: ")
        varied = {name: _values(name, values, file) for name, values in _with_policies(axes, layer).items()}
        listed = layer.pop("cases", None)
        new_cases = [] if listed is None else _cases(listed, file, warnings)
        warnings += _overridden(layer, varied, new_cases)
        fixed |= {name: resolve_paths(file, name, value) if file else value for name, value in layer.items()}
        grid = {name: values for name, values in grid.items() if name not in layer}
        grid |= varied
        cases = [{name: value for name, value in case.items() if name not in layer} for case in cases]
        cases = new_cases or cases
    for name in (*fixed, *grid, *(name for case in cases for name in case)):
        _check_name(name, varies=name not in fixed or name in grid)
    if both := next((name for case in cases for name in case if name in grid), None):
        raise InputError(f"{both} is in both the grid and the cases; keep one")

    options = StudyOptions(**own)
    count = options.seeds if isinstance(options.seeds, int) else len(options.seeds)
    if count * prod(map(len, grid.values())) * max(len(cases), 1) > MAX_RUNS:
        raise InputError(f"over the limit of {MAX_RUNS:,} runs; use fewer values or seeds, or split the study")
    if isinstance(options.seeds, list):
        if "seed" in fixed:
            warnings.append("seed has no effect beside a list of seeds; add it to the list")
        if twice := [seed for seed, times in Counter(options.seeds).items() if times > 1]:
            warnings.append(f"seeds: {twice[0]} is given twice, and runs once")
    warnings += _options_given_twice(fixed, grid, cases)
    first = Settings(seed=fixed.pop("seed", 0)).seed
    seeds = list(range(first, first + count) if isinstance(options.seeds, int) else dict.fromkeys(options.seeds))
    options = options.model_copy(update={"keep": tuple(dict.fromkeys(map(check_table_name, options.keep)))})
    distinct = {_as_shown(case): case for case in cases}
    return Study(fixed, grid, list(distinct.values()) or [{}], seeds, options, where, list(dict.fromkeys(warnings)))


def _with_policies(axes: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Take `policies` out of the layer, and return the axes with those policies ahead of the grid's own."""
    policies = as_policies(layer.pop("policies", None))
    if not policies or "policy" not in axes:
        return {"policy": policies} | axes if policies else axes
    in_grid = _labelled("policy", axes["policy"])
    both = {(label, _identity("policy", value)): value for label, value in (*_labelled("policy", policies), *in_grid)}
    joined: dict[str, Any] = {}
    for (label, _), value in both.items():
        joined[unused_label(str(label), joined, 2)] = value
    return {"policy": joined} | {name: values for name, values in axes.items() if name != "policy"}


def _overridden(fixed: dict[str, Any], grid: dict[str, list[Value]], cases: list[dict[str, Value]]) -> Iterator[str]:
    """Yield a warning for each fixed value that no run has."""
    for name in fixed:
        if canonical_name(name) in map(canonical_name, grid):
            yield f"{name} is given both alone and as an axis; only the axis counts"
        elif cases and all(canonical_name(name) in map(canonical_name, case) for case in cases):
            yield f"{name} is given both alone and in every case; only the cases count"


def _options_given_twice(
    fixed: dict[str, Any], grid: dict[str, list[Value]], cases: list[dict[str, Value]]
) -> Iterator[str]:
    """Yield a warning for each option that a policy or workload has twice, or that a dotted name replaces."""
    for case in cases or [{}]:
        values = {name: [value] for name, value in fixed.items()} | {name: [each.value] for name, each in case.items()}
        values |= {name: [each.value for each in axis] for name, axis in grid.items()}
        parts = {canonical_name(name) for name in values if "." in name}
        for setting in ("policy", "workload"):
            for value in values.get(setting, ()):
                yield from repeated_options(setting, value)
                written = {canonical_name(f"{setting}.{option}") for option, _ in options_in(setting, value)}
                for name in sorted(written & parts):
                    yield f"{name} is also set inside {setting}, where it has no effect"


def _check_name(name: str, varies: bool) -> None:
    setting, dot, _ = name.partition(".")
    if setting == "seed" and varies:
        raise InputError("seed is not an axis; list the values under seeds")
    if setting not in Settings.model_fields:
        known = [*Settings.model_fields, *StudyOptions.model_fields, "grid", "cases", "policies"]
        raise InputError(f"unknown setting {setting!r}; {suggest(setting, known)}")
    if name.count(".") > MAX_DEPTH:
        raise InputError(f"{name[:40]}... is nested over {MAX_DEPTH} deep; check the name")
    if dot and setting not in _WITH_PARTS:
        raise InputError(f"{name}: {setting} has no parts to set; those that do are {', '.join(_WITH_PARTS)}")


def _axes(grid: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `policy.window = [..]` as a table within a table."""
    if not isinstance(grid, Mapping):
        raise InputError("grid: it is not a table; give each setting that varies with a list of its values")
    for key, values in grid.items():
        name = f"{prefix}{key}"
        if isinstance(values, Mapping) and plain_name(name).partition(".")[0] in _WITH_PARTS and _holds_lists(values):
            yield from _axes(values, f"{name}.")
        else:
            yield name, values


def _holds_lists(table: Mapping[str, Any]) -> bool:
    return any(
        isinstance(each, list | range) or (isinstance(each, Mapping) and "name" not in each and _holds_lists(each))
        for each in table.values()
    )


def _labelled(name: str, values: Any) -> list[tuple[Any, Any]]:
    """Return the labels and values of a list, or of a table whose keys are the labels."""
    if isinstance(values, str | pd.DataFrame) or not isinstance(values, Iterable):
        raise InputError(f"grid: {name} is not a list; put its values in brackets, or set it outside the grid")
    if isinstance(values, Mapping):
        return list(values.items())
    return [(_label(name, each), each) for each in _at_most(values)]


def _values(name: str, values: Any, file: Path | None) -> list[Value]:
    """Return an axis, on which no two labels look alike."""
    if not (labelled := _labelled(name, values)):
        raise InputError(f"grid: {name} has no values; give some, or leave it out")
    seen: Counter[Any] = Counter()
    axis: dict[str, Value] = {}
    for label, value in labelled:
        seen[label] += 1
        if seen[label] > 1 and isinstance(value, str | Real) and value == label:
            raise InputError(f"grid: {name} has {label} twice; keep one")
        if _shown(label) in axis:
            label = unused_label(_shown(label), axis, max(seen[label], 2))
        axis[_shown(label)] = Value(label, resolve_paths(file, name, value) if file else value)
    return list(axis.values())


def _cases(cases: Any, file: Path | None, warnings: list[str]) -> list[dict[str, Value]]:
    listed = _at_most(cases) if isinstance(cases, Iterable) else [cases]
    if not listed or not all(isinstance(case, Mapping) for case in listed):
        raise InputError("cases: give a list of tables of settings, as in [[cases]]")
    numbers: dict[tuple[str, str], dict[Hashable, int]] = {}

    def value_of(name: str, value: Any) -> Value:
        label = _label(name, value)
        # Files, tables and functions that differ can have one name.
        same_name = numbers.setdefault((name, _shown(label)), {})
        number = same_name.setdefault(_identity(name, value), len(same_name) + 1)
        return Value(f"{label} #{number}" if number > 1 else label, resolve_paths(file, name, value) if file else value)

    distinct: dict[Hashable, dict[str, Value]] = {}
    for position, written in enumerate(listed, 1):
        settings = by_plain_name(written.items(), warnings, "cases: ")
        case = {name: value_of(name, value) for name, value in settings.items()}
        if distinct.setdefault(_as_shown(case), case) is not case:
            warnings.append(f"cases: number {position} repeats an earlier one, and runs once")
    return list(distinct.values())


def _identity(name: str, value: Any) -> Hashable:
    """Return what is equal only for values that are known to mean the same."""
    if isinstance(value, Mapping):
        return frozenset((key, _identity(key, each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return tuple(_identity(name, each) for each in value)
    if isinstance(value, str | PathLike):
        return str(value)
    return _shown(_label("", value)) if isinstance(value, Real | None) else id(value)


def _shown(label: Any) -> str:
    """Return a label as text that is the same for 1, 1.0 and "1", which a table does not tell apart."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _as_shown(case: Mapping[str, Value]) -> Hashable:
    return frozenset((name, _shown(each.label)) for name, each in case.items())


def _label(name: str, value: Any) -> Any:
    if name == "policy":
        return label_of(value)
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, str | Real):
        return value.item() if hasattr(value, "item") else value
    if isinstance(value, Options):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_label(key, each)}" for key, each in value.items())
    if isinstance(value, list | tuple) and len(value) < 5 and name not in ("workload", "cluster", "outages", "actions"):
        return "+".join(str(_label(name, each)) for each in value) or "none"
    if isinstance(value, Cluster):
        return f"{len(value.nodes)} nodes, {value.cores} cores"
    if isinstance(value, PathLike | Workload):
        return Path(value).name if isinstance(value, PathLike) else value.name
    return (
        "table" if isinstance(value, pd.DataFrame | list | tuple) else getattr(value, "__name__", type(value).__name__)
    )


def _assembled(settings: dict[str, Any]) -> dict[str, Any]:
    """With each `setting.part` put into its setting."""
    whole = {name: value for name, value in settings.items() if "." not in name}
    for name, value in settings.items():
        setting, *parts = name.split(".")
        if not parts:
            continue
        if setting != "workload":
            whole[setting] = _with(_as_table(setting, whole.get(setting)), parts, value)
        elif isinstance(text := whole.get(setting), str) and is_generated(text):
            kind, _, options = text.partition(":")
            pairs = parse_pairs(options) | {".".join(parts): value}
            whole[setting] = f"{kind}:" + ",".join(f"{key}={each}" for key, each in pairs.items())
        else:
            raise InputError(f"{name}: only generated workloads have options; set workload to bags or workflows")
    return whole


def _as_table(setting: str, value: Any) -> Mapping[str, Any]:
    if setting == "policy":
        return value if isinstance(value, Mapping) else {"name": "easy" if value is None else value}
    if setting == "queue_max_walltime":
        if not isinstance(value, str | Mapping | None):
            raise InputError(f"{setting}: it is not a table; write such as short=1h,long=7d")
        return parse_pairs(value) if isinstance(value, str) else value or {}
    models = (several_leases if setting == "leases" else several_models)(value) or [{}]
    if len(models) > 1:
        raise InputError(f"{setting}: there are several, so a part of one cannot be set; list whole values instead")
    table: Mapping[str, Any] = models[0].model_dump(exclude_unset=True) if isinstance(models[0], Options) else models[0]
    return table


def _with(table: Any, parts: list[str], value: Any) -> dict[str, Any]:
    own = dict(table) if isinstance(table, Mapping) else {}
    return own | {parts[0]: _with(own.get(parts[0]), parts[1:], value) if parts[1:] else value}
