"""Options typed on one line."""

from collections.abc import Mapping
from typing import Any

from sim.base.errors import InputError

MAX_DEPTH = 32
"""How deeply settings may be nested."""
NAMED = ("estimator",)
"""The options that name something with options of its own. As a table, such a one has that under `name`."""


def as_table(option: str, value: Any) -> Any:
    """Return the value of an option in `NAMED` as a table, and that of any other as it is."""
    return {"name": value} if option in NAMED and not isinstance(value, Mapping) else value


def parse_names(text: str) -> list[str]:
    """`a+b` or `a,b` as a list."""
    return [name.strip() for name in text.replace(",", "+").split("+") if name.strip()]


def parse_pairs(text: str, nested: bool = False) -> dict[str, Any]:
    """`a=1,b=2` as a dict; if `nested`, `a.b=1` gives a dict within a dict."""
    pairs: dict[str, Any] = {}
    for pair in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise InputError(f"{pair.strip()!r} is not name=value; write options as a=1,b=2")
        *outer, name = key.split(".") if nested else [key]
        if len(outer) >= MAX_DEPTH:
            raise InputError(f"{key[:40]}... is nested over {MAX_DEPTH} deep; check the option's name")
        level = pairs
        for part in outer:
            level[part] = as_table(part, level.get(part, {}))
            level = level[part]
            if not isinstance(level, dict):
                break
        if isinstance(level, dict) and name in NAMED and isinstance(level.get(name), dict):
            level, name = level[name], "name"
        if not isinstance(level, dict) or name in level:
            raise InputError(f"{key} is set twice; keep one value")
        level[name] = value
    return pairs
