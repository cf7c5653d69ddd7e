"""Turns what a user gives as an estimator, an order or a placement into what a policy keeps."""

from collections.abc import Collection, Mapping
from copy import copy
from typing import Any, cast

from policies.estimators import ESTIMATORS
from sim.base.declared import checked_values, declared_names, options_model
from sim.base.errors import InputError, suggest
from sim.base.options import lower_case
from sim.base.plugins import checked_function, entry_points, find
from sim.model.estimator import Estimator


def _named(value: Any, kind: str, built_in: Collection[str]) -> Any:
    """Return a built-in name in its plain spelling, the code that any other text names, or the value itself."""
    if not isinstance(value, str):
        return value
    if lower_case(value) in built_in:
        return lower_case(value)
    found = find(value.strip(), f"{kind}s")
    if found is None:
        plain = str(lower_case(value))
        raise ValueError(f"unknown {kind} {plain!r}; {suggest(plain, [*built_in, *entry_points(f'{kind}s')])}")
    return found


def known_function(kind: str, built_in: Collection[str], arguments: str | None, value: Any) -> Any:
    """Return a built-in name, or a function of these arguments."""
    found = _named(value, kind, built_in)
    if not isinstance(found, str) and not callable(found):
        raise ValueError(f"unknown {kind} {found!r}; {suggest(str(found), built_in)}")
    return found if isinstance(found, str) or arguments is None else checked_function(found, arguments)


def known_estimator(value: Any) -> str | Estimator:
    """Return a built-in name or an estimator, given either, a class, or a table of one's `name` and options."""
    options = dict(value) if isinstance(value, Mapping) else {"name": value}
    found = _named(options.pop("name", "limit"), "estimator", ESTIMATORS)
    if isinstance(found, str) and options:
        raise ValueError(f"the estimator {found} has no options; leave out {min(options)}")
    if isinstance(found, type) and issubclass(found, Estimator):
        return _made(found, options)
    if isinstance(found, Estimator) and options:
        found = copy(found)
        Estimator.__init__(found, **options)
    if isinstance(found, str | Estimator):
        return found
    raise ValueError(f"unknown estimator {found!r}; {suggest(str(found), ESTIMATORS)}")


def _made(kind: type, options: dict[str, Any]) -> Estimator:
    """A class with an `__init__` of its own gets the options that it declares in their types too."""
    declared = {name: options[name] for name in declared_names(kind) if name in options}
    checked = checked_values(options_model(kind), declared) if declared else {}
    try:
        return cast(Estimator, kind(**options | {name: checked[name] for name in declared}))
    except TypeError as error:
        raise InputError(
            f"{kind.__name__} cannot be made with {', '.join(options) or 'no options'} ({error})"
        ) from None


def described_estimator(estimator: Estimator) -> str | dict[str, Any]:
    """Return an estimator's name or, if it has options that are not at their defaults, a table with those."""
    kind = type(estimator)
    values = {name: getattr(estimator, name) for name in declared_names(kind)}
    plain = {name: value for name, value in values.items() if isinstance(value, str | int | float | tuple | None)}
    changed = {name: value for name, value in plain.items() if value != getattr(kind, name)}
    return {"name": kind.__name__, **changed} if changed else kind.__name__
