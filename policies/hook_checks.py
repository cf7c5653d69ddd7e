"""Checks a user's hooks before the run, since a slip in one would show late or never."""

import inspect
from functools import lru_cache

from policies.base import FunctionPolicy, Policy
from policies.extension import HOOKS
from policies.traits import built_in_class, label, traits_of
from sim.api.scheduler import Scheduler
from sim.base.errors import InputError, suggest

_SELDOM_CALLED = ("on_inherit", "on_action", "on_nodes_change", "on_hold_lost", "describe", "native_settings")
"""A run may never call these, so a method of the same name that takes other arguments need not stop it."""
_USUAL_SLIPS = {
    **dict.fromkeys(("on_finish", "on_finished", "on_complete", "on_completion", "on_done", "on_job_end"), "on_end"),
    **dict.fromkeys(("on_arrival", "on_arrive", "on_job_arrival"), "on_submit"),
    **dict.fromkeys(("on_start", "on_job_start"), "on_leave"),
}


def check_hooks(policy: Policy) -> list[str]:
    """Refuse a hook that cannot be called, and return a warning for each method that only looks like one."""
    kind = type(policy)
    if kind is FunctionPolicy or (traits_of(kind).name and built_in_class(kind) is kind):
        return []
    warnings = []
    for name in HOOKS:
        try:
            inspect.signature(getattr(policy, name)).bind(*_arguments(name))
        except (TypeError, ValueError):
            fault = f"{name} cannot be called as a hook; write def {name}({', '.join(['self', *_arguments(name)])})"
            if name not in _SELDOM_CALLED:
                raise InputError(f"policy {label(policy)}: {fault}") from None
            warnings.append(fault)
    for name in dir(kind):
        if name.startswith("on_") and name not in HOOKS and inspect.isfunction(getattr(kind, name)):
            known = [hook for hook in HOOKS if hook.startswith("on_")]
            remedy = f"did you mean {_USUAL_SLIPS[name]}?" if name in _USUAL_SLIPS else suggest(name, known)
            warnings.append(f"{name} is not a hook, so the engine never calls it; {remedy}")
    return warnings


@lru_cache
def _arguments(hook: str) -> list[str]:
    return list(inspect.signature(getattr(Scheduler, hook)).parameters)[1:]
