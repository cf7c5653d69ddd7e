"""A study: the settings that stay fixed, those that vary, and the seeds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import BeforeValidator, Field

from schedlab.policy_loader import label_of
from schedlab.result import check_table_name
from schedlab.scenario import beside, is_toml, plain_name, read_toml
from schedlab.settings import Settings, several_leases, several_models
from sim.cluster import Cluster
from sim.errors import InputError, suggest
from sim.options import Names, Options, TimeLimit
from sim.pairs import parse_pairs
from workloads.generators import is_generated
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
    return list(islice(values, MAX_RUNS + 1))


def _seeds(value: Any) -> Any:
    return _at_most(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


class Conduct(Options):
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
    conduct: Conduct
    source: str
    """What errors open with: the file, if there is one."""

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
                raise self.fault(labels, error) from None

    def in_words(self) -> dict[str, str]:
        """Each setting with its values, for a report."""
        values = {name: [_label(name, value)] for name, value in self.fixed.items()}
        values |= {name: [each.label for each in listed] for name, listed in self.grid.items()}
        if self.cases != [{}]:
            values["cases"] = [describe({name: each.label for name, each in case.items()}) for case in self.cases]
        return {name: "; ".join(map(str, listed)) for name, listed in (values | {"seeds": self.seeds}).items()}

    def fault(self, labels: Mapping[str, Any], error: object) -> InputError:
        return InputError(f"{self.source}{f'at {describe(labels)}: ' if labels else ''}{error}")


def describe(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={label}" for name, label in labels.items() if not pd.isna(label))


def read_study(source: Any, given: Mapping[str, Any]) -> Study:
    """`source` is a workload or a TOML file. A setting that is `given` overrides the file's, and its axis."""
    given = {plain_name(name): value for name, value in given.items()}
    path = Path(source) if is_toml(source) else None
    where = f"{path}: " if path else ""
    in_file = read_toml(path) if path else {} if source is None else {"workload": source}
    if path and not in_file:
        raise InputError(f"{path}: the study is empty; give it a workload, and a grid or seeds")
    try:
        return _study(in_file, path, given, where)
    except InputError as error:
        raise InputError(f"{where}{error}") from None


def _study(in_file: dict[str, Any], path: Path | None, given: dict[str, Any], where: str) -> Study:
    fixed: dict[str, Any] = {}
    grid: dict[str, list[Value]] = {}
    cases: list[dict[str, Value]] = []
    own: dict[str, Any] = {}
    for layer, file in ((in_file, path), (given, None)):
        layer = dict(layer)
        own |= {name: layer.pop(name) for name in Conduct.model_fields if name in layer}
        axes, listed = _axes(layer.pop("grid", {})), layer.pop("cases", None)
        if policies := layer.pop("policies", None):
            axes = {"policy": policies if isinstance(policies, list | tuple | Mapping) else [policies]} | axes
        fixed |= {name: beside(file, name, value) if file else value for name, value in layer.items()}
        grid = {name: values for name, values in grid.items() if name not in layer}
        grid |= {name: _values(name, values, file) for name, values in axes.items()}
        cases = [{name: value for name, value in case.items() if name not in layer} for case in cases]
        cases = cases if listed is None else _cases(listed, file)
    for name in (*fixed, *grid, *(name for case in cases for name in case)):
        _check_name(name, varies=name not in fixed or name in grid)
    if both := next((name for case in cases for name in case if name in grid), None):
        raise InputError(f"{both} is in both the grid and the cases; keep one")

    conduct = Conduct(**own)
    count = conduct.seeds if isinstance(conduct.seeds, int) else len(conduct.seeds)
    if count * prod(map(len, grid.values())) * max(len(cases), 1) > MAX_RUNS:
        raise InputError(f"over the limit of {MAX_RUNS:,} runs; use fewer values or seeds, or split the study")
    first = Settings(seed=fixed.pop("seed", 0)).seed
    seeds = list(range(first, first + count) if isinstance(conduct.seeds, int) else dict.fromkeys(conduct.seeds))
    conduct = conduct.model_copy(update={"keep": tuple(dict.fromkeys(map(check_table_name, conduct.keep)))})
    distinct = {describe({name: each.label for name, each in case.items()}): case for case in cases}
    return Study(fixed, grid, list(distinct.values()) or [{}], seeds, conduct, where)


def _check_name(name: str, varies: bool) -> None:
    setting, dot, _ = name.partition(".")
    if setting == "seed" and varies:
        raise InputError("seed is not an axis; list the values under seeds")
    if setting not in Settings.model_fields:
        known = [*Settings.model_fields, *Conduct.model_fields, "grid", "cases", "policies"]
        raise InputError(f"unknown setting {setting!r}; {suggest(setting, known)}")
    if dot and setting not in _WITH_PARTS:
        raise InputError(f"{name}: {setting} has no parts to set; those that do are {', '.join(_WITH_PARTS)}")


def _axes(grid: Any, prefix: str = "") -> dict[str, Any]:
    """TOML reads `policy.window = [..]` as a table within a table."""
    if not isinstance(grid, Mapping):
        raise InputError("grid: it is not a table; give each setting that varies with a list of its values")
    axes: dict[str, Any] = {}
    for key, values in grid.items():
        name = plain_name(f"{prefix}{key}")
        is_nested = isinstance(values, Mapping) and name.partition(".")[0] in _WITH_PARTS and _holds_lists(values)
        axes |= _axes(values, f"{name}.") if is_nested else {name: values}
    return axes


def _holds_lists(table: Mapping[str, Any]) -> bool:
    return any(
        isinstance(each, list | range) or (isinstance(each, Mapping) and "name" not in each and _holds_lists(each))
        for each in table.values()
    )


def _values(name: str, values: Any, file: Path | None) -> list[Value]:
    """A list, or a table whose keys are the labels."""
    if isinstance(values, str | pd.DataFrame) or not isinstance(values, Iterable):
        raise InputError(f"grid: {name} is not a list; put its values in brackets, or set it outside the grid")
    labelled = (
        list(values.items())
        if isinstance(values, Mapping)
        else [(_label(name, each), each) for each in _at_most(values)]
    )
    if not labelled:
        raise InputError(f"grid: {name} has no values; give some, or leave it out")
    seen: Counter[Any] = Counter()
    axis = []
    for label, value in labelled:
        seen[label] += 1
        if seen[label] > 1 and isinstance(value, str | Real) and value == label:
            raise InputError(f"grid: {name} has {label} twice; keep one")
        axis.append(
            Value(f"{label} #{seen[label]}" if seen[label] > 1 else label, beside(file, name, value) if file else value)
        )
    return axis


def _cases(cases: Any, file: Path | None) -> list[dict[str, Value]]:
    listed = _at_most(cases) if isinstance(cases, Iterable) else [cases]
    if not listed or not all(isinstance(case, Mapping) for case in listed):
        raise InputError("cases: give a list of tables of settings, as in [[cases]]")
    labels: dict[tuple[str, Any], list[int]] = {}

    def value_of(name: str, value: Any) -> Value:
        label = _label(name, value)
        # Tables and functions that differ can have one name.
        if not isinstance(value, str | Real | Mapping | None):
            same_name = labels.setdefault((name, label), [])
            same_name += [id(value)] * (id(value) not in same_name)
            label = f"{label} #{at + 1}" if (at := same_name.index(id(value))) else label
        return Value(label, beside(file, name, value) if file else value)

    return [{plain_name(name): value_of(plain_name(name), value) for name, value in case.items()} for case in listed]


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
        return parse_pairs(value) if isinstance(value, str) else value or {}
    models = (several_leases if setting == "leases" else several_models)(value) or [{}]
    if len(models) > 1:
        raise InputError(f"{setting}: there are several, so a part of one cannot be set; list whole values instead")
    table: Mapping[str, Any] = models[0].model_dump(exclude_unset=True) if isinstance(models[0], Options) else models[0]
    return table


def _with(table: Any, parts: list[str], value: Any) -> dict[str, Any]:
    own = dict(table) if isinstance(table, Mapping) else {}
    return own | {parts[0]: _with(own.get(parts[0]), parts[1:], value) if parts[1:] else value}
