"""Puts the value of a dotted name, such as `policy.window`, into the setting that it is a part of."""

from collections.abc import Mapping, Sequence
from typing import Any

from policies.base import option_fields
from policies.registry import POLICIES
from schedlab.inputs.settings import Settings, several_leases, several_models, typed_power
from sim.base.errors import InputError, suggest
from sim.base.options import Options
from sim.base.pairs import MAX_DEPTH, as_table, parse_pairs
from workloads.synthetic.generators import is_generated

WITH_PARTS = ("policy", "workload", "leases", "failures", "power", "queue_max_walltime", "add_nodes")
"""The settings whose parts can be set by a dotted name."""
_EXAMPLES = {"queue_max_walltime": "short=1h,long=7d", "add_nodes": "n=6,gpu=2", "power": "idle=100,busy=300"}
"""A value of each setting that is a plain table."""


def check_name(name: str, others: Sequence[str] = ()) -> None:
    """Refuse a name that is neither a setting nor a part of one. It may be a slip for one of the `others`."""
    setting, dot, _ = name.partition(".")
    if setting not in Settings.model_fields:
        options = {option for policy in POLICIES.values() for option in option_fields(policy())}
        remedy = suggest(setting, [*Settings.model_fields, *others])
        if setting in options:
            remedy = f"it is a policy's option, so write policy.{name}"
        raise InputError(f"unknown setting {setting!r}; {remedy}")
    if name.count(".") > MAX_DEPTH:
        raise InputError(f"{name[:40]}... is nested over {MAX_DEPTH} deep; check the name")
    if dot and setting not in WITH_PARTS:
        raise InputError(f"{name}: {setting} has no parts to set; those that do are {', '.join(WITH_PARTS)}")


def merge_parts(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with each `setting.part` put into its setting."""
    whole = {name: value for name, value in settings.items() if "." not in name}
    for name, value in settings.items():
        setting, *parts = name.split(".")
        if not parts:
            continue
        if setting == "workload":
            whole[setting] = _with_generator_option(whole.get(setting), ".".join(parts), value)
        else:
            whole[setting] = _with_part(_as_table(setting, whole.get(setting)), parts, value)
    return whole


def _with_generator_option(workload: Any, option: str, value: Any) -> str:
    """Return the text of a generated workload with one option set."""
    if not isinstance(workload, str) or not is_generated(workload):
        raise InputError(
            f"workload.{option}: only generated workloads have options; set workload to bags, workflows or lublin:"
        )
    kind, _, options = workload.partition(":")
    pairs = parse_pairs(options) | {option: value}
    return f"{kind}:" + ",".join(f"{key}={each}" for key, each in pairs.items())


def _as_table(setting: str, value: Any) -> Mapping[str, Any]:
    """Return a setting's value as a table of its parts, however it was written."""
    if setting == "policy":
        if isinstance(value, Mapping):
            return value
        return {"name": "easy" if value is None else value}
    if setting == "power":
        value = value.model_dump() if isinstance(value, Options) else typed_power(value)
    if setting in _EXAMPLES:
        if not isinstance(value, str | Mapping | None):
            raise InputError(f"{setting}: it is not a table; write such as {_EXAMPLES[setting]}")
        return parse_pairs(value) if isinstance(value, str) else value or {}
    return _only_model(setting, value)


def _only_model(setting: str, value: Any) -> Mapping[str, Any]:
    """Return the options of the one model that `leases` or `failures` holds."""
    models = several_leases(value) if setting == "leases" else several_models(value)
    if len(models) > 1:
        raise InputError(f"{setting}: there are several, so a part of one cannot be set; list whole values instead")
    model: Mapping[str, Any] | Options = models[0] if models else {}
    return model.model_dump(exclude_unset=True) if isinstance(model, Options) else model


def _with_part(table: Any, parts: list[str], value: Any) -> dict[str, Any]:
    """Return a copy of the table in which the path `parts` leads to the value."""
    copy = dict(table) if isinstance(table, Mapping) else {}
    name, *deeper = parts
    copy[name] = _with_part(as_table(name, copy.get(name, {})), deeper, value) if deeper else value
    return copy
