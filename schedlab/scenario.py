"""Settings from a TOML file, whose paths count from its own folder."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from schedlab.policy_loader import files_among
from schedlab.settings import TABLES, Settings
from sim.errors import InputError
from sim.pairs import parse_pairs
from sim.text import read_text
from workloads.generators import is_generated

VERSION = 1

_POSITIONAL = ("policy", "policies", "cluster")
"""For these, None means "not given"; for other settings it can mean "no limit"."""


def is_toml(source: object) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".toml"


def gather(workload: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario file's settings, if `workload` is one, overridden by those given."""
    given = {name: value for name, value in given.items() if value is not None or name not in _POSITIONAL}
    if not is_toml(workload):
        return given if workload is None else given | {"workload": workload}
    scenario = read_toml(path := Path(workload))
    if not {"grid", "cases", "seeds"}.isdisjoint(scenario):
        raise InputError(f"{path}: this is a study of many runs; use sweep")
    try:
        Settings(**{name: value for name, value in scenario.items() if name != "policies"})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return {name: beside(path, name, value) for name, value in scenario.items()} | given


def read_toml(path: Path) -> dict[str, Any]:
    try:
        content = {plain_name(name): value for name, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}; correct the TOML, in which text such as 30d needs quotes") from None
    if str(content.pop("version", VERSION)) not in (str(VERSION), f"{VERSION}.0"):
        raise InputError(f"{path}: this schedlab reads scenarios of version {VERSION}; upgrade it")
    return content


def plain_name(name: str) -> str:
    """Of a setting, which may go on with a dot and the name of one of its parts."""
    setting, dot, part = name.strip().partition(".")
    return setting.lower().replace("-", "_") + dot + part


def beside(file: Path, name: str, value: Any) -> Any:
    """A setting's value, with the paths in it found from the file's folder."""
    if name == "policies" and isinstance(value, list):
        return [_policy_beside(file, policy) for policy in value]
    if name == "policy":
        return _policy_beside(file, value)
    if name.startswith("policy.") and files_among(None, {name.removeprefix("policy."): value}):
        return file.parent / value
    if name not in TABLES or not isinstance(value, str) or (name == "workload" and is_generated(value)):
        return value
    return str(file.parent / value) if Path(value).suffix or (file.parent / value).is_file() else value


def _policy_beside(file: Path, policy: Any) -> Any:
    if isinstance(policy, dict) and "name" in policy:
        named = _policy_beside(file, policy["name"])
        options = {key: value for key, value in policy.items() if key != "name"}
        found = {key: file.parent / value for key, value in files_among(policy["name"], options).items()}
        return (named if isinstance(named, dict) else {"name": named}) | options | found
    if isinstance(policy, str) and ".py" in policy:
        path, rest = policy.split(".py", 1)
        return f"{file.parent / path}.py{rest}"
    if isinstance(policy, str):
        name, _, typed = policy.partition(":")
        if files_among(name, options := parse_pairs(typed, nested=True)):
            return _policy_beside(file, {"name": name, **options})
    return policy
