"""The base of every policy: options declared as annotated class attributes."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, get_origin, get_type_hints

from pydantic import BeforeValidator, Field, create_model

from policies.estimators import ESTIMATORS, Noisy
from policies.orders import BY_WAIT, FIXED, ORDERS
from sim.errors import InputError, suggest
from sim.job import Job
from sim.options import AnyCase, Options, lower_case
from sim.scheduler import Estimator, Scheduler
from sim.view import View


def _known_estimator(value: object) -> object:
    if isinstance(value, Estimator) or (isinstance(value, str) and (value := lower_case(value)) in ESTIMATORS):
        return value
    raise ValueError(f"unknown estimator {value!r}; {suggest(str(value), ESTIMATORS)}")


EstimatorChoice = Annotated[
    str | Estimator,
    BeforeValidator(_known_estimator),
    Field(description=f"Where run time estimates come from: {', '.join(ESTIMATORS)}"),
]


def _known_order(value: object) -> object:
    if callable(value) or (isinstance(value, str) and (value := lower_case(value)) in ORDERS):
        return value
    raise ValueError(f"unknown order {value!r}; {suggest(str(value), ORDERS)}")


_OPTIONAL = ("order", "placement")
"""Options that a policy does without if it has something of its own by that name, or lists it in `_fixed`."""


class Policy(Scheduler):
    """Subclass it, write `decide`, and declare options as annotated attributes with defaults.

    Options are validated, and can be set by keyword or in text such as `"file.py:Mine:depth=3"`.
    Each run works on its own copy of the instance.
    """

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
    placement: Annotated[
        Literal["first_fit", "best_fit", "contiguous", "fastest"],
        AnyCase,
        Field(description="Which free cores a job gets"),
    ] = "first_fit"

    _fixed: ClassVar[tuple[str, ...]] = ()
    _chosen: Mapping[str, Any] = MappingProxyType({})
    _name: ClassVar[str | None] = None
    _files: ClassVar[tuple[str, ...]] = ()
    """The options that can be a path."""
    _native_only: ClassVar[tuple[str, ...]] = ()
    """The options that go into `native_settings` and nowhere else."""

    def __init__(self, **options: Any) -> None:
        try:
            checked = options_model(self)(**options)
        except InputError as error:
            raise InputError(f"policy {self._label()}: {error}") from None
        for name, value in checked:
            setattr(self, name, value)
        self._chosen = {name: value for name, value in checked if name in _OPTIONAL and _is_shared(type(self), name)}

    def _take_from_site(self, site: Mapping[str, Any]) -> None:
        """What the cluster's file says about scheduling, by the name of the policy that it is for."""

    def _placement_rule(self) -> str:
        return str(self._chosen.get("placement", "first_fit"))

    def _queue_order(self, start: float) -> tuple[Callable[[Job, float], Any], bool] | None:
        if (order := self._chosen.get("order", "arrival")) == "arrival":
            return None
        first = self.queue_key
        if callable(order) and _takes_the_time(order):
            return lambda job, now: (first(job), order(job, now)), True
        if callable(order):
            return lambda job, _: (first(job), order(job)), False
        if order in BY_WAIT:
            return lambda job, now: (first(job), BY_WAIT[order](job, now - job.queued_at)), True
        return lambda job, _: (first(job), FIXED[order](job, job.queued_at - start)), False

    def _options(self) -> dict[str, Any]:
        fields = options_model(self).model_fields
        return {name: getattr(self, name) for name in fields if hasattr(self, name)}

    def _warn_unless_native(self, view: View) -> None:
        for name in () if view.native else self._native_only:
            if getattr(self, name) != getattr(type(self), name):
                view.warn(f"{name} applies only in native runs; set native too")

    def _label(self) -> str:
        return vars(type(self)).get("_name") or type(self).__name__

    def _make_estimator(self) -> Estimator | None:
        if isinstance(self.estimator, Estimator):
            return self.estimator
        kind = ESTIMATORS[self.estimator]
        if kind is None:
            return None
        return Noisy(self.estimate_error) if kind is Noisy else kind()


def _is_shared(policy: type, name: str) -> bool:
    return next(owner for owner in policy.__mro__ if name in vars(owner)) is Policy and name not in getattr(
        policy, "_fixed", ()
    )


def _takes_the_time(order: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(order).parameters.values()
    except ValueError:
        return False
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) == 2


def options_model(policy: Policy) -> type[Options]:
    kind: type = type(policy)
    return _options_model(kind)


@lru_cache(maxsize=64)
def _options_model(policy: type) -> type[Options]:
    """The policy's own options first, then those that it inherits."""
    hints = get_type_hints(policy, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints[name], getattr(policy, name))
        for owner in policy.__mro__
        for name in inspect.get_annotations(owner)
        if not name.startswith("_") and hasattr(policy, name) and get_origin(hints[name]) is not ClassVar
        if owner is not Policy or name not in _OPTIONAL or _is_shared(policy, name)
    }
    return create_model(f"{policy.__name__}Options", __base__=Options, **fields)


class FunctionPolicy(Policy):
    """A function of the view, with the options that all policies share."""

    def __init__(self, function: Callable[[View], object], /, **options: Any) -> None:
        self._function = function
        super().__init__(**options)

    def decide(self, view: View) -> None:
        self._function(view)

    def _label(self) -> str:
        return getattr(self._function, "__name__", type(self._function).__name__)
