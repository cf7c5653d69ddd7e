"""Reads settings from a TOML file, and lays arguments or flags over them."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from schedlab.atomic_files import as_path
from schedlab.inputs.paths import resolve_paths
from schedlab.inputs.repeats import by_plain_name, repeated_options
from schedlab.inputs.settings import Settings
from sim.base.errors import InputError
from sim.base.pairs import MAX_DEPTH
from sim.base.text import read_text

VERSION = 1

_TOO_DEEP = f"lists or tables are nested over {MAX_DEPTH} deep; check the brackets and dots"
_SAVED = (
    ("result.json", "result", "open it with report, explain, compare or export, or with load in Python"),
    ("sweep.json", "sweep", "open it with report, plot or export, or with load_sweep in Python"),
)
_POSITIONAL = ("policy", "policies", "cluster")
"""For these, None means "not given"; for other settings it can mean "no limit"."""


def is_toml(source: object) -> bool:
    """Tell by its ending whether the source is a scenario or study file, and not a workload."""
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".toml"


class Given(dict[str, Any]):
    """Holds settings by name, with `warnings` about those that were given twice."""

    def __init__(self, settings: Mapping[str, Any], warnings: list[str]) -> None:
        """Copy the settings, and keep the list of warnings itself."""
        super().__init__(settings)
        self.warnings = warnings


def gather(workload: Any, given: Mapping[str, Any], with_cases: bool = False) -> Given:
    """Return the given settings, laid over those of a scenario file if `workload` is one."""
    settings = {name: value for name, value in given.items() if value is not None or name not in _POSITIONAL}
    check_depth(settings)
    warnings: list[str] = []
    if isinstance(workload, str | PathLike):
        _refuse_results(workload)
    if is_toml(workload):
        settings = _read_scenario(Path(workload), warnings, with_cases) | settings
    elif workload is not None:
        settings["workload"] = workload
    for name in ("workload", "policy"):
        warnings += repeated_options(name, settings.get(name))
    return Given(settings, warnings)


def _refuse_results(folder: str | PathLike[str]) -> None:
    for file, what, remedy in _SAVED:
        # The methods of Path raise on a name that is too long.
        if os.path.isfile(os.path.join(folder, file)):  # noqa: PTH113, PTH118
            raise InputError(f"{folder}: this is a saved {what}, and not a workload; {remedy}")


def _read_scenario(path: Path, warnings: list[str], with_cases: bool) -> dict[str, Any]:
    scenario = read_toml(path, warnings)
    if "grid" in scenario or "seeds" in scenario or ("cases" in scenario and not with_cases):
        raise InputError(f"{path}: this is a study of many runs; use sweep")
    try:
        Settings(**{name: value for name, value in scenario.items() if name not in ("policies", "cases")})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return {name: resolve_paths(path, name, value) for name, value in scenario.items()}


def read_toml(path: Path, warnings: list[str]) -> dict[str, Any]:
    """Return a file's settings by plain name. `warnings` gets a line for each that is given twice."""
    text = read_text(as_path(path))
    try:
        written = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: {error}; correct the TOML, in which text such as 30d needs quotes") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    check_depth(written, f"{path}: ")
    content = by_plain_name(written.items(), warnings, f"{path.name}: ")
    if str(content.pop("version", VERSION)) not in (str(VERSION), f"{VERSION}.0"):
        raise InputError(f"{path}: this schedlab reads scenarios of version {VERSION}; upgrade it")
    return content


def as_policies(policies: Any) -> Sequence[Any] | Mapping[str, Any]:
    """Return the setting `policies` as a list, or as a table of them by label."""
    if policies is None or isinstance(policies, list | tuple | Mapping):
        return policies or []
    return [policies]


def check_depth(settings: Mapping[str, Any], where: str = "") -> None:
    """Refuse lists and tables that are nested more deeply than the code that reads them can follow."""
    level: list[Any] = [settings]
    for _ in range(MAX_DEPTH):
        inner = (each for outer in level for each in (outer.values() if isinstance(outer, Mapping) else outer))
        level = list({id(each): each for each in inner if isinstance(each, dict | list | tuple)}.values())
    if level:
        raise InputError(f"{where}{_TOO_DEEP}")
