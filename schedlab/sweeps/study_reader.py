"""Makes a `Study` of a file and of the arguments or flags that override it, and checks it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

from schedlab.inputs.paths import resolve_paths
from schedlab.inputs.repeats import (
    by_plain_name,
    canonical_name,
    options_in,
    repeated_options,
)
from schedlab.inputs.scenario import check_depth, is_toml, read_toml
from schedlab.inputs.settings import Settings
from schedlab.results.result import check_table_name
from schedlab.sweeps.axes import axes_in, case_identity, read_axis, read_cases, with_policies
from schedlab.sweeps.dotted_names import check_name
from schedlab.sweeps.labels import LABEL
from schedlab.sweeps.study import MAX_RUNS, Study, StudyOptions, Value
from sim.base.errors import InputError


def read_study(source: Any, given: Mapping[str, Any]) -> Study:
    """Return the study of a workload or a TOML file. A setting that is `given` overrides the file's, and its axis."""
    check_depth(given)
    warnings: list[str] = []
    given = by_plain_name(given.items(), warnings)
    path, where, in_file = None, "", {}
    if is_toml(source):
        path = Path(source)
        where, in_file = f"{path}: ", read_toml(path, warnings)
        if not in_file:
            raise InputError(f"{path}: the study is empty; give it a workload, and a grid or seeds")
    elif source is not None:
        in_file = {"workload": source}
    draft = _Draft(warnings)
    try:
        _merge(draft, in_file, path)
        _merge(draft, given, None)
        return _study(draft, where)
    except InputError as error:
        raise InputError(f"{where}{error}") from None


@dataclass
class _Draft:
    """Holds the parts of a study that have been merged so far, and are not yet checked."""

    warnings: list[str]
    fixed: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Value]] = field(default_factory=dict)
    cases: list[dict[str, Value]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


def _merge(draft: _Draft, settings: Mapping[str, Any], file: Path | None) -> None:
    """Lay the settings over the draft. Their paths count from the folder of `file`, if they come from one."""
    fixed = dict(settings)
    for name in StudyOptions.model_fields:
        if name in fixed:
            draft.options[name] = fixed.pop(name)
    axes = by_plain_name(axes_in(fixed.pop("grid", {})), draft.warnings, "grid: ")
    axes = with_policies(axes, fixed.pop("policies", None))
    grid = {name: read_axis(name, values, file) for name, values in axes.items()}
    listed = fixed.pop("cases", None)
    cases = [] if listed is None else read_cases(listed, file, draft.warnings)
    draft.warnings += _overridden(fixed, grid, cases)

    draft.fixed |= {name: resolve_paths(file, name, value) for name, value in fixed.items()}
    draft.grid = _without(draft.grid, fixed) | grid
    draft.cases = cases or [_without(case, fixed) for case in draft.cases]


def _without(values: dict[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _study(draft: _Draft, where: str) -> Study:
    """Check the draft, and return it as a study."""
    _check_names(draft)
    options = StudyOptions(**draft.options)
    _check_size(draft, options.seeds)
    seeds = _choose_seeds(draft, options.seeds)
    draft.warnings += _options_given_twice(draft)
    kept_tables = tuple(dict.fromkeys(map(check_table_name, options.keep)))
    distinct_cases = {case_identity(case): case for case in draft.cases}
    return Study(
        fixed=draft.fixed,
        grid=draft.grid,
        cases=list(distinct_cases.values()) or [{}],
        seeds=seeds,
        options=options.model_copy(update={"keep": kept_tables}),
        source=where,
        warnings=list(dict.fromkeys(draft.warnings)),
    )


def _check_names(draft: _Draft) -> None:
    in_cases = [name for case in draft.cases for name in case if name != LABEL]
    if "name" in in_cases:
        raise InputError("cases: name is not a setting; to name a case, give it a label")
    for name in (*draft.fixed, *draft.grid, *in_cases):
        if name.partition(".")[0] == "seed" and (name not in draft.fixed or name in draft.grid):
            raise InputError("seed is not an axis; list the values under seeds")
        check_name(name, others=(*StudyOptions.model_fields, "grid", "cases", "policies"))
    for name in in_cases:
        if name in draft.grid:
            raise InputError(f"{name} is in both the grid and the cases; keep one")


def _check_size(draft: _Draft, seeds: int | list[int]) -> None:
    seed_count = seeds if isinstance(seeds, int) else len(seeds)
    point_count = prod(map(len, draft.grid.values())) * max(len(draft.cases), 1)
    if seed_count * point_count > MAX_RUNS:
        raise InputError(f"over the limit of {MAX_RUNS:,} runs; use fewer values or seeds, or split the study")


def _choose_seeds(draft: _Draft, seeds: int | list[int]) -> list[int]:
    """Return the listed seeds, or as many as `seeds` says from the setting `seed` up, which leaves the draft."""
    has_seed = "seed" in draft.fixed
    first = Settings(seed=draft.fixed.pop("seed", 0)).seed
    if isinstance(seeds, int):
        return list(range(first, first + seeds))
    if has_seed:
        draft.warnings.append("seed has no effect beside a list of seeds; add it to the list")
    repeated = [seed for seed, times in Counter(seeds).items() if times > 1]
    if repeated:
        draft.warnings.append(f"seeds: {repeated[0]} is given twice, and runs once")
    return list(dict.fromkeys(seeds))


def _overridden(fixed: dict[str, Any], grid: dict[str, list[Value]], cases: list[dict[str, Value]]) -> Iterator[str]:
    """Yield a warning for each fixed value that no run has."""
    for name in fixed:
        if canonical_name(name) in map(canonical_name, grid):
            yield f"{name} is given both alone and as an axis; only the axis counts"
        elif cases and all(canonical_name(name) in map(canonical_name, case) for case in cases):
            yield f"{name} is given both alone and in every case; only the cases count"


def _options_given_twice(draft: _Draft) -> Iterator[str]:
    """Yield a warning for each option that a policy or workload has twice, or that a dotted name replaces."""
    for case in draft.cases or [{}]:
        values = _values_in(case, draft)
        parts = {canonical_name(name) for name in values if "." in name}
        for setting in ("policy", "workload"):
            for value in values.get(setting, ()):
                yield from repeated_options(setting, value)
                written = {canonical_name(f"{setting}.{option}") for option, _ in options_in(setting, value)}
                for name in sorted(written & parts):
                    yield f"{name} is also set inside {setting}, where it has no effect"


def _values_in(case: dict[str, Value], draft: _Draft) -> dict[str, list[Any]]:
    """Return the values that each setting takes in the runs of one case."""
    values = {name: [value] for name, value in draft.fixed.items()}
    values |= {name: [each.value] for name, each in case.items()}
    values |= {name: [each.value for each in axis] for name, axis in draft.grid.items()}
    return values
