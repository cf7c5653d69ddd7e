"""What the built-in policies need so that users can subclass them."""

from typing import Any

from policies.base import Policy, option_fields
from policies.traits import built_in_class, label, overrides, traits_of
from sim.api.scheduler import Scheduler
from sim.api.view import View
from sim.base.errors import PolicyError
from sim.base.units import format_time
from sim.model.job import Job

HOOKS = tuple(name for name in vars(Scheduler) if not name.startswith("_"))


class BuiltIn(Policy):
    """The base of the built-in policies. Their members are name-mangled, so that other names are the subclass's."""

    def __init__(self, /, **options: Any) -> None:
        """Validate the given options, and with them the defaults that a subclass has changed."""
        super().__init__(**changed_defaults(self) | options)

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Arrange a clear error for a subclass whose own `setup` does not call the built-in one."""
        super().__init_subclass__(**keywords)
        # Only such classes get a __getattr__, since it slows every access to an attribute.
        if overrides(cls, "setup") and not hasattr(cls, "__getattr__"):
            cls.__getattr__ = _missing_attribute  # type: ignore[attr-defined]


def _missing_attribute(policy: Policy, name: str) -> Any:
    """Raise a `PolicyError` if `name` is part of the state that the built-in `setup` makes, or else the usual error."""
    prefixes = tuple(f"_{owner.__name__}__" for owner in built_in_class(type(policy)).__mro__)
    if name.startswith(prefixes):
        raise PolicyError(f"policy {label(policy)}: its setup does not call super().setup(view); add that call")
    return object.__getattribute__(policy, name)


def without_run(policy: Policy) -> Policy:
    """Take from a policy what a built-in one has kept of a run, which `setup` makes anew, and return it."""
    if isinstance(policy, BuiltIn):
        prefixes = tuple(f"_{owner.__name__}__" for owner in built_in_class(type(policy)).__mro__)
        for name in [name for name in vars(policy) if name.startswith(prefixes) and traits_of(type(policy)).name]:
            delattr(policy, name)
    return policy


def changed_defaults(policy: Policy) -> dict[str, Any]:
    """Return the options of the built-in policy to which the policy's own class gives another default."""
    own_class = type(policy)
    built_in = built_in_class(own_class)
    changed = {}
    for name in option_fields(policy):
        # The options that all policies share are checked when the run begins.
        if hasattr(built_in, name) and not hasattr(Policy, name):
            default = getattr(own_class, name)
            if default is not getattr(built_in, name):
                changed[name] = default
    return changed


def is_extended(policy: Policy) -> bool:
    """Return whether a subclass overrides any hook, and so may give commands that the built-in code does not see."""
    return any(overrides(type(policy), hook) for hook in HOOKS)


def start_error(policy: Policy, view: View, job: Job) -> PolicyError:
    """Return the error for a subclass that has started a job, under a policy that must place every job itself."""
    return PolicyError(
        f"policy {label(policy)}, job {job.job_id}, time {format_time(view.now)}: started it, although "
        f"{traits_of(type(policy)).name} must place every job itself; leave the starts to super().decide(view)"
    )
