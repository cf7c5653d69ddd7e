"""The base of every policy: options declared as annotated class attributes."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from pydantic import BeforeValidator, Field, create_model
from pydantic.fields import FieldInfo

from policies.estimators import ESTIMATORS
from policies.orders import ORDERS
from policies.traits import label, traits_of
from sim.api.scheduler import Scheduler
from sim.api.view import View
from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Options, lower_case
from sim.model.estimator import Estimator


def _known_estimator(value: object) -> object:
    value = lower_case(value)
    if isinstance(value, Estimator) or (isinstance(value, str) and value in ESTIMATORS):
        return value
    raise ValueError(f"unknown estimator {value!r}; {suggest(str(value), ESTIMATORS)}")


EstimatorChoice = Annotated[
    str | Estimator,
    BeforeValidator(_known_estimator),
    Field(description=f"Where run time estimates come from: {', '.join(ESTIMATORS)}"),
]


def _known_order(value: object) -> object:
    value = lower_case(value)
    if callable(value) or (isinstance(value, str) and value in ORDERS):
        return value
    raise ValueError(f"unknown order {value!r}; {suggest(str(value), ORDERS)}")


Placement = Literal["first_fit", "best_fit", "contiguous", "fastest"]

OPTIONAL: dict[str, tuple[str, ...]] = {"order": ORDERS, "placement": get_args(Placement)}
"""The shared options that a policy may do without, each with its named values, the default first."""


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
        BeforeValidator(_known_order),
        Field(description=f"Of the queue, after priority: {', '.join(ORDERS)}"),
    ] = "arrival"
    placement: Annotated[Placement, AnyCase, Field(description="Which free cores a job gets")] = "first_fit"

    def __init__(self, /, **options: Any) -> None:
        """Validate the options, and set each as an attribute."""
        for name, value in checked_options(self, options).items():
            setattr(self, name, value)
        self.__given__ = options


class FunctionPolicy(Policy):
    """A function of the view, with the options that all policies share."""

    def __init__(self, function: Callable[[View], object], /, **options: Any) -> None:
        """Keep the function, and validate the options."""
        self.function = function
        super().__init__(**options)

    def decide(self, view: View) -> None:
        """Call the function."""
        self.function(view)


@label.register
def _(policy: FunctionPolicy) -> str:
    return getattr(policy.function, "__name__", type(policy.function).__name__)


def given_options(policy: Policy) -> dict[str, Any]:
    """Return the options that the policy was made with, as they were given."""
    return getattr(policy, "__given__", {})


def checked_options(policy: Policy, options: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each of the policy's options, where these are given and the rest are at their defaults."""
    model = _model_of(policy)
    try:
        checked = model(**options)
    except InputError as error:
        raise InputError(f"policy {label(policy)}: {error}") from None
    return {field.alias or name: getattr(checked, name) for name, field in model.model_fields.items()}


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
    return _options_model(kind)


@lru_cache(maxsize=64)
def _options_model(policy: type) -> type[Options]:
    """Return a pydantic model of the policy's options: its own first, then those that it inherits."""
    fields: dict[str, Any] = {}
    for name, hint in _public_hints(policy).items():
        if hasattr(Options, name) or name.startswith("model_"):
            # Pydantic keeps such names for itself, so the field goes by an alias.
            fields[f"option_{name}"] = (Annotated[hint, Field(alias=name)], getattr(policy, name))
        else:
            fields[name] = (hint, getattr(policy, name))
    return create_model(f"{policy.__name__}Options", __base__=Options, **fields)


def _public_hints(policy: type) -> dict[str, Any]:
    """Return the type of each option. Other annotations are not evaluated, as they may name unknown types."""
    hints: dict[str, Any] = {}
    for owner in policy.__mro__:
        annotations = {
            name: annotation
            for name, annotation in inspect.get_annotations(owner).items()
            if not name.startswith("_") and hasattr(policy, name) and name not in hints
            if owner is not Policy or name not in OPTIONAL or is_shared(policy, name)
        }
        holder = type(owner.__name__, (), {"__annotations__": annotations, "__module__": owner.__module__})
        nested = {name: value for name, value in vars(owner).items() if isinstance(value, type)}
        hints |= get_type_hints(holder, localns=nested, include_extras=True)
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
