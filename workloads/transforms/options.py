"""The options that change a workload before it is replayed.

`steps.apply_transforms` applies them. They are apart from it so that the command line can list them without pandas.
A field's `description` is the help of its flag, and its `title` stands for the value there.
"""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from sim.base.options import MAX_SECONDS, AnyCase, Duration, Options, OrDate, OrJobs, Period, Share, none_if_unlimited

CONDITION = re.compile(r"\s*(\w+)\s*(<=|>=|!=|==|=|<|>)\s*(\S.*?)\s*")
_Optional = BeforeValidator(none_if_unlimited)
_End = Annotated[SerializeAsAny[Duration], OrDate, OrJobs]


def _ends(value: Any) -> Any:
    """Return the two ends of a window that is written as `FROM..TO`, of which either may be left out."""
    if not isinstance(value, str):
        return value
    ends = value.split("..")
    if len(ends) != 2:
        raise ValueError(f"{value!r} is not a window; write FROM..TO, such as 30d..60d")
    return ends[0].strip() or 0, ends[1].strip() or MAX_SECONDS


def _conditions(value: Any) -> Any:
    """Return a filter as a list of conditions, and refuse any that is badly written."""
    conditions = value or []
    if isinstance(value, str):
        conditions = [part for part in value.split(",") if part.strip()]
    if isinstance(conditions, list | tuple):
        for condition in conditions:
            if not CONDITION.fullmatch(str(condition)):
                raise ValueError(f"{condition!r} is not a condition; write such as cores<=64,runtime>10m,queue=a+b")
    return conditions


class Transforms(Options):
    """They apply in this order."""

    filter: Annotated[tuple[str, ...], BeforeValidator(_conditions), _Optional] = Field(
        default=(), title="CONDITIONS", description="Keep only some jobs, such as 'cores<=64,queue=short+long'."
    )
    window: Annotated[tuple[_End, _End] | None, BeforeValidator(_ends), _Optional] = Field(
        default=None,
        title="FROM..TO",
        description="Keep the jobs submitted then: between two dates, or such as 30d..60d or ..1000jobs.",
    )
    replicate: Annotated[Literal["windows", "samples", "weeks", "shake"] | None, AnyCase, _Optional] = Field(
        default=None, title="windows|samples|weeks|shake", description="Vary the trace with the seed."
    )
    replicate_window: Annotated[SerializeAsAny[Period], OrJobs] = Field(
        default=30 * 86_400.0, title="TIME|Njobs", description="The length of those windows or samples (30d)."
    )
    shake: Period = Field(default=300.0, title="TIME", description="How far shaking moves an arrival at most (5m).")
    load: Annotated[Annotated[Share, Field(ge=0.001, le=10)] | None, _Optional] = Field(
        default=None, title="SHARE", description="Stretch or shrink the arrivals to this offered load, such as 0.8."
    )
    limit_factor: Annotated[Annotated[float, Field(gt=0, le=1e6)] | None, _Optional] = Field(
        default=None, title="X", description="Make each limit this many times the run time."
    )
    limit_accuracy: Annotated[Annotated[Share, Field(ge=0, le=1)] | None, _Optional] = Field(
        default=None, title="SHARE", description="Move each limit this far toward the run time: 0 is as it is, 1 exact."
    )

    def moving_jobs(self) -> list[str]:
        """Return the settings that change when a job is submitted, but not when its user acts on it."""
        settings = []
        if self.replicate == "shake":
            settings.append("replicate=shake")
        if self.load:
            settings.append("load")
        return settings
