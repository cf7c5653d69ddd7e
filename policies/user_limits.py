"""The limits on each user that the baselines and `slurm` share."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from pydantic import Field

from policies.extension import BuiltIn
from sim.api.view import View
from sim.base.options import CountLimit
from sim.model.job import Job
from sim.model.limits import Limit, Resource
from sim.model.reasons import Reason

_OPTIONS: dict[str, tuple[Resource, str]] = {
    "max_user_run": ("jobs", "Its user is running as many jobs as a user may"),
    "max_user_cores": ("cores", "Its user would have more cores than a user may"),
    "max_user_gpus": ("gpus", "Its user would have more GPUs than a user may"),
}


class UserLimits(BuiltIn):
    """Options that limit what one user's running jobs may have. A job that they hold back blocks no other."""

    max_user_run: Annotated[CountLimit, Field(description="The most jobs that one user may run at once")] = None
    max_user_cores: Annotated[CountLimit, Field(description="The most cores that those jobs may have")] = None
    max_user_gpus: Annotated[CountLimit, Field(description="The most GPUs that they may have")] = None


def apply_user_limits(policy: UserLimits, view: View, messages: Mapping[str, str] | None = None) -> None:
    """Have the engine hold every job to those of the options that are set. `messages` has, by option, other words."""
    limits = []
    for option, (resource, message) in _OPTIONS.items():
        most = getattr(policy, option)
        if most is not None:
            limits.append(Limit(None, resource, most, Reason("user_limit", (messages or {}).get(option, message))))
    if limits:
        view.set_limits(partial(_for_user, view, limits))


def _for_user(view: View, limits: list[Limit], job: Job) -> list[Limit]:
    if job.user is None:
        view.warn("some jobs have no user, and count as one user's under the limits")
    if not job.gpus:
        limits = [limit for limit in limits if limit.resource != "gpus"]
    return [Limit(("user", job.user), *limit[1:]) for limit in limits]
