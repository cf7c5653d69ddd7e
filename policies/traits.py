"""What is known about the built-in policies. It is kept off their classes, where it would take names from users."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, TypeVar

from sim.api.scheduler import Scheduler
from sim.api.view import View

Class = TypeVar("Class", bound=type[Scheduler])


@dataclass(frozen=True)
class Traits:
    """The facts about one built-in policy, which its subclasses share."""

    name: str = ""
    fixed: tuple[str, ...] = ()
    """The shared options that it does without, since its original system settles them."""
    extended: tuple[str, ...] = ()
    """The shared options to whose values it adds its original system's, as the default."""
    ignored: tuple[str, ...] = ()
    """The settings that it cannot follow, since it takes nodes by rules of its own."""
    files: tuple[str, ...] = ()
    """The options that can be a path."""
    native_only: tuple[str, ...] = ()
    """The options that go into `native_settings` and nowhere else."""
    fixed_hooks: tuple[str, ...] = ()
    """The hooks that a subclass cannot change, since the policy orders or groups the jobs itself."""
    plans_by_estimates: bool = False
    """Whether its schedule rests on the jobs' estimates, so that a workload without limits deserves a warning."""


_TRAITS: dict[type, Traits] = {}


def built_in(name: str, **traits: Any) -> Callable[[Class], Class]:
    """Return a class decorator that records a built-in policy's name and other traits."""

    def record(policy: Class) -> Class:
        _TRAITS[policy] = Traits(name, **traits)
        return policy

    return record


def built_in_class(policy: type) -> type:
    """Return the nearest built-in policy that the class derives from, or the class itself if there is none."""
    return next((owner for owner in policy.__mro__ if owner in _TRAITS), policy)


def traits_of(policy: type) -> Traits:
    """Return the traits of the nearest built-in policy that the class derives from, or empty ones."""
    return _TRAITS.get(built_in_class(policy), Traits())


def overrides(policy: type, hook: str) -> bool:
    """Return whether the class derives from a built-in policy and replaces that policy's hook."""
    return getattr(policy, hook) is not getattr(built_in_class(policy), hook)


@singledispatch
def label(policy: Scheduler) -> str:
    """Return what results and messages call the policy. A subclass goes by its own name."""
    kind = type(policy)
    return _TRAITS[kind].name if kind in _TRAITS else kind.__name__


@singledispatch
def take_from_site(policy: Scheduler, site: Mapping[str, Any]) -> None:
    """Give the policy what the cluster's file says about scheduling. `site` is keyed by the policy that it is for."""


def warn_unless_native(policy: Scheduler, view: View) -> None:
    """Warn of each option that was set although it applies only in native runs."""
    if view.native:
        return
    for name in traits_of(type(policy)).native_only:
        if getattr(policy, name) != getattr(built_in_class(type(policy)), name):
            view.warn(f"{name} applies only in native runs; set native too")
