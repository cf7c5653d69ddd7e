"""The base of every policy: options declared as annotated class attributes."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field
from pydantic.fields import FieldInfo

from policies.estimators import ESTIMATORS
from policies.orders import ORDERS
from policies.own_code import known_estimator, known_function
from policies.traits import label, traits_of
from sim.api.scheduler import Scheduler
from sim.api.view import View
from sim.base.declared import checked_values, options_model
from sim.base.errors import InputError
from sim.base.options import Options, lower_case, merged
from sim.model.estimator import Estimator

EstimatorChoice = Annotated[
    str | Estimator,
    BeforeValidator(known_estimator),
    Field(description=f"Where run time estimates come from: {', '.join(ESTIMATORS)}"),
]


Placement = Literal["first_fit", "best_fit", "contiguous", "fastest", "consolidate"]

OPTIONAL: dict[str, tuple[str, ...]] = {"order": ORDERS, "placement": get_args(Placement)}
"""The shared options that a policy may do without, each with its named values, the default first."""

_NUMBER = Annotated[int | float, Field(union_mode="left_to_right")]
_OPTION_TYPES: dict[type, Any] = {
    bool: bool,
    int: _NUMBER,
    float: float,
    str: str,
    type(None): Annotated[int | float | Any, Field(union_mode="left_to_right")],
}
"""What a function's option can be, by the type of its default."""


class Policy(Scheduler):
    """Subclass it, write `decide`, and declare options as annotated attributes with defaults.

    Options are validated, and can be set by keyword or in text such as `"file.py:Mine:depth=3"`.
    Each run works on its own copy of the instance.
    """

    # It has no private members, as every name that the manual does not list belongs to the subclass.

    estimator: EstimatorChoice = "limit"
    estimate_error: Annotated[
        float,
        Field(ge=0, le=10, description="For the noisy estimator: the spread of ln(estimate / run time)"),
    ] = 0.5

    order: Annotated[
        str | Callable[..., Any],
        BeforeValidator(partial(known_function, "order", ORDERS, None)),
        Field(description=f"Of the queue, after priority: {', '.join(ORDERS)}"),
    ] = "arrival"
    placement: Annotated[
        str | Callable[..., Any],
        BeforeValidator(partial(known_function, "placement", OPTIONAL["placement"], "asked, node, free")),
        Field(description=f"Which free cores a job gets: {', '.join(OPTIONAL['placement'])}"),
    ] = "first_fit"

    def __init__(self, /, **options: Any) -> None:
        """Validate the options, and set each as an attribute."""
        for name, value in checked_options(self, options).items():
            setattr(self, name, value)
        self.__given__ = options


class FunctionPolicy(Policy):
    """A function of the view. Its plain keyword defaults are its options, beside those that all policies share."""

    def __init__(self, function: Callable[..., object], /, **options: Any) -> None:
        """Keep the function, and validate the options."""
        self.function = function
        super().__init__(**options)
        own = {name: getattr(self, name) for name, *_ in _keywords_of(self) if name in options}
        self.__call = partial(function, **own) if own else function

    def decide(self, view: View) -> Any:
        """Call the function. What it returns is passed on only so that the engine can warn of it."""
        return self.__call(view)


@label.register
def _(policy: FunctionPolicy) -> str:
    return getattr(policy.function, "__name__", type(policy.function).__name__)


def given_options(policy: Policy) -> dict[str, Any]:
    """Return the options that the policy was made with, as they were given."""
    return getattr(policy, "__given__", {})


def checked_options(policy: Policy, options: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each of the policy's options, where these are given and the rest are at their defaults."""
    if isinstance(options.get("estimator"), Mapping):
        options = merged({"estimator": type(policy).estimator}, options)
    try:
        return checked_values(_model_of(policy), options)
    except InputError as error:
        own = set(dir(type(policy))) - set(dir(Policy))
        plain = [name for name in options if f"unknown option {name!r}" in str(error) and name in own]
        if plain and isinstance(default := getattr(policy, plain[0]), int | float | str):
            hint = f"{plain[0]}: {type(default).__name__} = {default!r}"
            raise InputError(
                f"policy {label(policy)}: {plain[0]} has no type, so it is no option; write {hint}"
            ) from None
        raise InputError(f"policy {label(policy)}: {error}") from None


def option_fields(policy: Policy) -> dict[str, FieldInfo]:
    """Return the declaration of each of the policy's options, by name."""
    return {field.alias or name: field for name, field in _model_of(policy).model_fields.items()}


def is_shared(policy: type, name: str) -> bool:
    """Return whether `order` or `placement` has its usual meaning. A class may use either name for something else."""
    return name not in traits_of(policy).fixed and is_named_value(name, getattr(policy, name))


def is_named_value(option: str, value: object) -> bool:
    """Return whether the value names one of the built-in orders, or one of the placements."""
    return isinstance(value, str) and lower_case(value) in OPTIONAL[option]


def _model_of(policy: Policy) -> type[Options]:
    kind: type = type(policy)
    if keywords := _keywords_of(policy):
        kind = _declaring(keywords)
    return options_model(kind, frozenset((Policy, name) for name in OPTIONAL if not is_shared(kind, name)))


def _keywords_of(policy: Policy) -> tuple[tuple[str, Any, Any], ...]:
    """The name, type and default of each option of a policy's function. A list or a dict is state, and no option."""
    if not isinstance(policy, FunctionPolicy):
        return ()
    found = []
    for each in list(inspect.signature(policy.function).parameters.values())[1:]:
        is_free = not (each.name.startswith("_") or each.name == "function" or hasattr(Policy, each.name))
        if is_free and type(each.default) in _OPTION_TYPES and each.kind is not each.POSITIONAL_ONLY:
            found.append((each.name, _OPTION_TYPES[type(each.default)], each.default))
    return tuple(found)


@lru_cache(maxsize=64)
def _declaring(keywords: tuple[tuple[str, Any, Any], ...]) -> type:
    """A class that declares the same options."""
    defaults = {name: default for name, _, default in keywords}
    return type(
        "FunctionPolicy", (Policy,), {"__annotations__": {name: kind for name, kind, _ in keywords}, **defaults}
    )
