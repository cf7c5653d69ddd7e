"""Finds what a user gave twice, so that neither value is dropped in silence."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from sim.base.errors import InputError
from sim.base.pairs import parse_pairs
from workloads.synthetic.generators import is_generated

_ANY_SPELLING = ("policy", "workload")
"""The settings whose options may be spelt in several ways, as settings may."""


def plain_name(name: object) -> str:
    """Return the usual spelling of a setting, which may go on with a dot and the name of one of its parts."""
    setting, dot, part = str(name).strip().partition(".")
    return setting.lower().replace("-", "_") + dot + part


def canonical_name(name: object) -> str:
    """Return what all spellings of a setting, or of one of its parts, have in common."""
    setting, dot, part = plain_name(name).partition(".")
    return setting + dot + (plain_name(part) if setting in _ANY_SPELLING else part)


def by_plain_name(pairs: Iterable[tuple[Any, Any]], warnings: list[str], where: str = "") -> dict[str, Any]:
    """Return the values by plain name. Of two for one name the last counts, and `warnings` gets a line on it."""
    latest: dict[str, tuple[Any, Any]] = {}
    for name, value in pairs:
        if earlier := latest.get(canonical_name(name)):
            spellings = "" if earlier[0] == name else f", as {earlier[0]} and {name}"
            warnings.append(f"{where}{canonical_name(name)} is given twice{spellings}; only the last counts")
        latest[canonical_name(name)] = (name, value)
    return {plain_name(name): value for name, value in latest.values()}


def options_in(setting: str, value: Any) -> list[tuple[str, Any]]:
    """Return the options that are written in a policy or a generated workload, with dots in nested names."""
    if setting == "policy" and isinstance(value, Mapping):
        own = {name: each for name, each in value.items() if name != "name"}
        return options_in(setting, value.get("name")) + _flat(own)
    if not isinstance(value, str) or not (setting == "policy" or (setting == "workload" and is_generated(value))):
        return []
    # The options begin after the last colon that comes before any equals sign.
    after_name = value[value.partition("=")[0].rfind(":") + 1 :] if "=" in value else ""
    try:
        return list(parse_pairs(after_name).items())
    except InputError:
        # What reads the options says what is wrong with them.
        return []


def _flat(table: Mapping[Any, Any], prefix: str = "") -> list[tuple[str, Any]]:
    pairs = []
    for name, value in table.items():
        pairs += _flat(value, f"{prefix}{name}.") if isinstance(value, Mapping) else [(f"{prefix}{name}", value)]
    return pairs


def repeated_options(setting: str, value: Any) -> list[str]:
    """Return a warning for each option that a policy or a generated workload has twice."""
    warnings: list[str] = []
    by_plain_name(options_in(setting, value), warnings, f"{setting}: ")
    return warnings


def unused_label(label: str, taken: Container[str], number: int) -> str:
    """Return the label, with this number or a later one after it if it is taken."""
    candidate = label
    while candidate in taken:
        candidate, number = f"{label} #{number}", number + 1
    return candidate
