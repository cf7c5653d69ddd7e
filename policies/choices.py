"""Turns the options that all policies share into what the engine takes: an estimator, an order and a placement."""

from functools import singledispatch
from typing import Any

from policies.base import OPTIONAL, Policy, checked_options, given_options, is_named_value, is_shared, option_fields
from policies.estimators import ESTIMATORS, Noisy
from policies.hook_checks import check_hooks
from policies.orders import queue_order
from policies.traits import label, overrides, traits_of
from sim.base.errors import InputError, suggest
from sim.base.options import lower_case
from sim.model.choices import Choices
from sim.model.estimator import Estimator


def choices_of(policy: Policy) -> Choices:
    """Return the policy's choices as its attributes now stand, with a warning for each that has no effect."""
    estimator = make_estimator(policy)
    warnings = [text for name in OPTIONAL if (text := _why_unused(policy, name))]
    warnings += check_hooks(policy)
    if policy.estimate_error != Policy.estimate_error and not isinstance(estimator, Noisy):
        warnings.append("estimate_error applies only to the noisy estimator; set estimator=noisy too")
    traits = traits_of(type(policy))
    for hook in traits.fixed_hooks:
        if overrides(type(policy), hook):
            warnings.append(f"{hook} is overridden, but {traits.name} goes by its own; leave it out")
    order = queue_order(_applied(policy, "order"), policy.queue_key)
    follows_reservations = "reservations" not in traits.ignored
    return Choices(
        label(policy), estimator, _applied(policy, "placement"), order, tuple(warnings), follows_reservations
    )


def options_of(policy: Policy) -> dict[str, Any]:
    """Return the value that each of the policy's options has in a run."""
    options = {name: getattr(policy, name) for name in option_fields(policy) if hasattr(policy, name)}
    return options | {name: _applied(policy, name) for name in OPTIONAL if is_shared(type(policy), name)}


def make_estimator(policy: Policy) -> Estimator | None:
    """Return the policy's estimator, or None where estimates are the jobs' limits."""
    chosen: object = policy.estimator
    if isinstance(chosen, Estimator):
        return chosen
    if isinstance(chosen, type) and issubclass(chosen, Estimator):
        policy.estimator = made = chosen()
        return made
    name = str(lower_case(chosen))
    if name not in ESTIMATORS:
        raise InputError(f"policy {label(policy)}: unknown estimator {chosen!r}; {suggest(name, ESTIMATORS)}")
    if name == "noisy":
        return Noisy(checked_options(policy, {"estimate_error": policy.estimate_error})["estimate_error"])
    return named_estimator(policy, name)


@singledispatch
def named_estimator(policy: Policy, name: str) -> Estimator | None:
    """Return a fresh built-in estimator. A policy may register its own variant of one."""
    kind = ESTIMATORS[name]
    return kind() if kind else None


def _applied(policy: Policy, name: str) -> Any:
    """Return the `order` or `placement` that the engine is to use.

    A function counts only if it was given as an option, since an attribute may be the policy's own helper.
    """
    default = OPTIONAL[name][0]
    if not is_shared(type(policy), name):
        return _chosen_among_own(policy, name) or default
    for value in (getattr(policy, name), given_options(policy).get(name), getattr(type(policy), name)):
        if is_named_value(name, value):
            return lower_case(value)
        given = given_options(policy).get(name)
        if callable(value) and (value is given or (isinstance(given, str) and not is_named_value(name, given))):
            return value
    return default


def _chosen_among_own(policy: Policy, name: str) -> str | None:
    """Return the shared value that a built-in policy is set to, where it adds a default of its own to those."""
    value = getattr(policy, name)
    return str(lower_case(value)) if name in traits_of(type(policy)).extended and is_named_value(name, value) else None


def _why_unused(policy: Policy, name: str) -> str | None:
    """Return a warning if the policy sets `order` or `placement` to a value that the engine does not use."""
    value, kind = getattr(policy, name), type(policy)
    if is_shared(kind, name):
        if callable(value) and value is not _applied(policy, name):
            return f"the function set as {name} is not used by the engine; give it as an option, as in {name}=..."
    elif name in option_fields(policy):
        return None
    if not isinstance(value, str) or lower_case(value) == _applied(policy, name):
        return None
    if name in traits_of(kind).fixed:
        return f"{name} {value!r} is not used, as {traits_of(kind).name} has its own; leave it out"
    return f"{name} {value!r} is not used by the engine; {suggest(value, OPTIONAL[name])}"
