"""The one set of settings behind flags, scenario files and Python arguments."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from schedlab.pairs import parse_pairs
from sim.errors import InputError
from sim.options import AnyCase, Options, Period, TimeLimit
from sim.rules import Rules
from workloads.text import read_text
from workloads.workload import Workload, read_workload

SCENARIO_VERSION = 1

Pairs = BeforeValidator(lambda value: parse_pairs(value) if isinstance(value, str) else value)

_POSITIONAL = ("policy", "policies", "cluster")
"""For these, None means "not given"; for other settings it can mean "no limit"."""

TABLES = ("workload", "cluster")
"""The settings that can be a path."""


class Settings(Options):
    workload: Any = "demo"
    format: str | None = None
    columns: Annotated[dict[str, str] | None, Pairs] = None
    cluster: Any = None
    policy: Any = "easy"
    seed: Annotated[int, Field(ge=0)] = 0
    overrun: Annotated[Literal["kill", "run"], AnyCase] = "kill"
    max_walltime: TimeLimit = None
    queue_max_walltime: Annotated[dict[str, Period], Pairs] = Field(default_factory=dict)
    horizon: TimeLimit = None
    stall: Period = 30 * 86_400.0

    def read_workload(self) -> Workload:
        return read_workload(self.workload, format=self.format, columns=self.columns, seed=self.seed)

    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.__dataclass_fields__})


def gather(workload: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario file's settings, if `workload` is one, overridden by those given."""
    given = {name: value for name, value in given.items() if value is not None or name not in _POSITIONAL}
    if not (isinstance(workload, str | PathLike) and Path(workload).suffix.lower() == ".toml"):
        return given if workload is None else given | {"workload": workload}
    return _read_scenario(Path(workload)) | given


def _read_scenario(path: Path) -> dict[str, Any]:
    try:
        scenario = {name.lower().replace("-", "_"): value for name, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}; correct the TOML, in which text such as 30d needs quotes") from None
    if scenario.pop("version", SCENARIO_VERSION) != SCENARIO_VERSION:
        raise InputError(f"{path}: this schedlab reads scenarios of version {SCENARIO_VERSION}; upgrade it")
    try:
        Settings(**{name: value for name, value in scenario.items() if name != "policies"})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name in TABLES:
        if isinstance(value := scenario.get(name), str) and (Path(value).suffix or (path.parent / value).is_file()):
            scenario[name] = str(path.parent / value)
    if "policy" in scenario:
        scenario["policy"] = _beside(path, scenario["policy"])
    if isinstance(scenario.get("policies"), list):
        scenario["policies"] = [_beside(path, policy) for policy in scenario["policies"]]
    return scenario


def _beside(scenario: Path, policy: Any) -> Any:
    """A policy's file is found from the scenario's folder."""
    if isinstance(policy, dict) and "name" in policy:
        return policy | {"name": _beside(scenario, policy["name"])}
    if isinstance(policy, str) and ".py" in policy:
        file, rest = policy.split(".py", 1)
        return f"{scenario.parent / file}.py{rest}"
    return policy
