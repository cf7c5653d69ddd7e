"""Options typed on one line."""

from typing import Any

from sim.base.errors import InputError

MAX_DEPTH = 32
"""How deeply settings may be nested."""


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
            level = level.setdefault(part, {})
            if not isinstance(level, dict):
                break
        if not isinstance(level, dict) or name in level:
            raise InputError(f"{key} is set twice; keep one value")
        level[name] = value
    return pairs
