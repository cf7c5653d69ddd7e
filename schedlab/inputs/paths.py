"""Finds the files that a scenario or study names, whose paths count from its own folder."""

import os
import re
from pathlib import Path
from typing import Any

from schedlab.inputs.policy_loader import files_among
from schedlab.inputs.repeats import plain_name
from schedlab.inputs.settings import TABLES
from sim.base.pairs import parse_pairs
from sim.base.plugins import IN_FILE, IN_MODULE
from sim.model.series import SIGNALS
from workloads.site.grid import as_constant
from workloads.synthetic.generators import is_generated

_CODE_OPTIONS = ("estimator", "order", "placement")
_NO_FOLDER = re.compile(r"|demo|none|[0-9]+(x[0-9]+)?")
"""The values that keep their meaning even beside a folder of that name, such as one of results."""


def resolve_paths(file: Path | None, name: str, value: Any) -> Any:
    """Return a setting's value with the paths in it found from the folder of `file`, if there is one."""
    if file is None:
        return value
    folder = file.parent
    if name == "policies" and isinstance(value, list):
        return [_resolve_policy(folder, policy) for policy in value]
    if name == "cases" and isinstance(value, list) and all(isinstance(case, dict) for case in value):
        return [{key: resolve_paths(file, plain_name(key), each) for key, each in case.items()} for case in value]
    if name == "policy":
        return _resolve_policy(folder, value)
    if name.partition(".")[0] in ("metrics", "runtime_model") or name.removeprefix("policy.") in _CODE_OPTIONS:
        return _resolve_code(folder, value)
    if name.startswith("policy.") and files_among(None, {name.removeprefix("policy."): value}):
        return folder / value
    if name in TABLES and _names_a_file(folder, name, value):
        return str(folder / value)
    return value


def _names_a_file(folder: Path, setting: str, value: Any) -> bool:
    """Tell the name of a file or folder from such as `demo`, `4x8` or a generated workload."""
    if not isinstance(value, str) or (setting == "workload" and is_generated(value)):
        return False
    if setting in SIGNALS and as_constant(value) is not None:
        return False
    # The methods of Path raise on a name that is too long.
    if os.path.isdir(folder / value):  # noqa: PTH112
        return not _NO_FOLDER.fullmatch(value)
    return os.path.isfile(folder / value) or bool(Path(value).suffix)  # noqa: PTH113


def _resolve_code(folder: Path, value: Any) -> Any:
    """Return a value with each `file.py:name` in it found from the folder."""
    if isinstance(value, dict):
        return {key: _resolve_code(folder, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_resolve_code(folder, each) for each in value]
    return str(folder / value) if isinstance(value, str) and IN_FILE.fullmatch(value) else value


def _resolve_policy(folder: Path, policy: Any) -> Any:
    """Return the policy with its own file, and the files among its options, found from the folder."""
    if isinstance(policy, dict) and "name" in policy:
        named = _resolve_policy(folder, policy["name"])
        if not isinstance(named, dict):
            named = {"name": named}
        options = {key: value for key, value in policy.items() if key != "name"}
        options |= {key: _resolve_code(folder, options[key]) for key in _CODE_OPTIONS if key in options}
        files = {key: folder / value for key, value in files_among(policy["name"], options).items()}
        return named | options | files
    if not isinstance(policy, str):
        return policy
    policy = re.sub(r"(?<==)[^=,:]+\.py(?=:)", lambda file: str(folder / file[0]), policy)
    if re.match(r"[^:=]+\.py(:|$)", policy):
        path, rest = policy.split(".py", 1)
        return f"{folder / path}.py{rest}"
    if IN_MODULE.fullmatch(policy.partition("=")[0].rpartition(":")[0]) or IN_MODULE.fullmatch(policy):
        return policy
    name, _, typed = policy.partition(":")
    options = parse_pairs(typed, nested=True)
    if files_among(name, options):
        return _resolve_policy(folder, {"name": name, **options})
    return policy
