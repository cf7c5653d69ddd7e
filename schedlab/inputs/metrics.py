"""Reads the setting `metrics`, which names further figures: the summary's own, or a user's functions of the result."""

from collections.abc import Iterable, Mapping
from typing import Any

from sim.base.pairs import parse_names
from sim.base.plugins import checked_function, find, load, name_of


def named_metrics(value: Any) -> dict[str, Any]:
    """Return each figure's function by its name, or None for a key of the summary that is only to be shown."""
    if isinstance(value, str):
        value = parse_names(value)
    if not isinstance(value, Mapping):
        items = value if isinstance(value, Iterable) else [] if value is None else [value]
        value = dict(map(_named, items))
    for name in value:
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"{name!r:.80} is no name for a figure; use letters, digits and underscores")
    return {name: each and checked_function(load(each, "metrics"), "result") for name, each in value.items()}


def _named(item: Any) -> tuple[str, Any]:
    """An item without a name goes by its function's."""
    if not isinstance(item, str):
        return name_of(item), item
    name, has_name, code = item.partition("=")
    return (name, code) if has_name else (item.rpartition(":")[2], find(item, "metrics"))
