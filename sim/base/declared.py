"""Options that a class declares as annotated attributes with defaults."""

import inspect
from collections.abc import Container
from functools import lru_cache
from typing import Annotated, Any, ClassVar, get_origin, get_type_hints

from pydantic import Field, create_model

from sim.base.options import Options


@lru_cache(maxsize=64)
def options_model(kind: type, left_out: frozenset[tuple[type, str]] = frozenset()) -> type[Options]:
    """Return a model of a class's options: its own first, then those that it inherits, but for those `left_out`."""
    fields: dict[str, Any] = {}
    for name, hint in _public_hints(kind, left_out).items():
        if hasattr(Options, name) or name.startswith("model_"):
            # Pydantic keeps such names for itself, so the field goes by an alias.
            fields[f"option_{name}"] = (Annotated[hint, Field(alias=name)], getattr(kind, name))
        else:
            fields[name] = (hint, getattr(kind, name))
    return create_model(f"{kind.__name__}Options", __base__=Options, **fields)


def checked_values(model: type[Options], options: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each option, where these are given and the rest are at their defaults."""
    checked = model(**options)
    return {field.alias or name: getattr(checked, name) for name, field in model.model_fields.items()}


def declared_names(kind: type) -> list[str]:
    """Return the names of a class's options, without evaluating their types."""
    names = (name for owner in kind.__mro__ for name in inspect.get_annotations(owner))
    return list(dict.fromkeys(name for name in names if not name.startswith("_") and hasattr(kind, name)))


def _public_hints(kind: type, left_out: Container[tuple[type, str]]) -> dict[str, Any]:
    """Return the type of each option. Other annotations are not evaluated, as they may name unknown types."""
    hints: dict[str, Any] = {}
    for owner in kind.__mro__:
        annotations = {
            name: annotation
            for name, annotation in inspect.get_annotations(owner).items()
            if not name.startswith("_") and hasattr(kind, name) and name not in hints and (owner, name) not in left_out
        }
        holder = type(owner.__name__, (), {"__annotations__": annotations, "__module__": owner.__module__})
        nested = {name: value for name, value in vars(owner).items() if isinstance(value, type)}
        hints |= get_type_hints(holder, localns=nested, include_extras=True)
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
