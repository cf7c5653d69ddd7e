"""The one set of settings behind flags, scenario files and Python arguments."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sim.base.errors import InputError
from sim.base.options import (
    AnyCase,
    CountLimit,
    Duration,
    Period,
    TimeLimit,
    is_percentage,
    lower_case,
    none_if_unlimited,
)
from sim.base.pairs import parse_pairs
from sim.base.units import parse_duration
from sim.kernel.ticks import TICK
from sim.model.failure_model import Failures
from sim.model.leases import Leases
from sim.model.rules import Rules
from workloads.transforms.steps import Transforms
from workloads.workload import Workload, read_workload

Pairs = BeforeValidator(lambda value: parse_pairs(value) if isinstance(value, str) else value)

TABLES = ("workload", "workflows", "cluster", "outages", "actions")
"""The settings that can be a path."""


def several_models(value: Any) -> Any:
    """One model or a list of them; as text, `a=1,b=2` for each, joined by semicolons."""
    if value is None or (isinstance(value, str) and value.strip().lower() == "none"):
        return ()
    each = value.split(";") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    return [parse_pairs(one) if isinstance(one, str) else one for one in each]


def several_leases(value: Any) -> Any:
    """`60/150` is short for `renew=60,expire=150`."""
    if isinstance(value, str):
        value = re.sub(r"(^|;)([^;,=/]+)/([^;,=/]+)", r"\1renew=\2,expire=\3", value)
    return several_models(value)


def _interval(value: Any) -> Any:
    if (word := lower_case(value)) in ("young", "daly"):
        return word
    if none_if_unlimited(value) is None:
        return None
    if (seconds := parse_duration(value)) < TICK:
        raise ValueError(f"{value!r} is not above 0; give a duration, young or daly")
    return seconds


def _columns(value: Any) -> Any:
    """A mapping, or the list of sacct's fields."""
    if not isinstance(value, str):
        return value
    return parse_pairs(value) if "=" in value or "," not in value else value.split(",")


def _trim(value: Any) -> Any:
    if not is_percentage(value):
        return parse_duration(value)
    if (percent := float(value[:-1])) >= 100:
        raise ValueError(f"{value!r} is all of the jobs; give less")
    return f"{percent:g}%" if percent else 0.0


Trim = Annotated[Duration | str, BeforeValidator(_trim)]


class Settings(Transforms):
    workload: Any = "demo"
    format: str | None = None
    columns: Annotated[dict[str, str] | tuple[str, ...] | None, BeforeValidator(_columns)] = None
    strict: bool = False
    workflows: Any = None
    origin: str | datetime | date | None = None
    cluster: Any = None
    cluster_columns: Annotated[dict[str, str] | None, Pairs] = None
    policy: Any = "easy"
    seed: Annotated[int, Field(ge=0)] = 0

    warm_up: Trim = 0.0
    cool_down: Trim = 0.0

    overrun: Annotated[Literal["kill", "run"], AnyCase] = "kill"
    max_walltime: TimeLimit = None
    queue_max_walltime: Annotated[dict[str, Period], Pairs] = Field(default_factory=dict)
    grace: Duration = 0.0
    startup: Duration = 0.0
    start_timeout: TimeLimit = None
    max_wait: TimeLimit = None
    horizon: TimeLimit = None
    stall: Period = 30 * 86_400.0

    outages: Any = None
    outage_columns: Annotated[dict[str, str] | None, Pairs] = None
    failures: Annotated[tuple[Failures, ...], BeforeValidator(several_models)] = ()
    mtbf: TimeLimit = None
    repair: Duration | None = None
    leases: Annotated[tuple[Leases, ...], BeforeValidator(several_leases)] = ()
    crash_mtbf: TimeLimit = None
    crash_probability: Annotated[float, Field(ge=0, le=1)] = 0.0
    recorded_failures: bool = False
    client_mtbf: TimeLimit = None
    actions: Any = None

    native: bool = False
    on_failure: Annotated[Literal["requeue", "fail"], AnyCase] = "requeue"
    retries: CountLimit = 3
    retry_crashes: bool = True
    retry_delay: Duration = 0.0
    requeue_place: Annotated[Literal["old", "new"], AnyCase] = "old"
    checkpoint_interval: Annotated[float | Literal["young", "daly"] | None, BeforeValidator(_interval)] = None
    checkpoint_cost: Duration = 0.0
    restart_cost: Duration = 0.0

    def read_workload(self) -> Workload:
        return read_workload(
            self.workload,
            format=self.format,
            columns=self.columns,
            strict=self.strict,
            seed=self.seed,
            workflows=self.workflows,
        )

    def resolved(self, native: Mapping[str, Any]) -> "Settings":
        """With shorthands spelled out, and the policy's native settings wherever the user gave none."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        if self.repair is not None and "mtbf" not in given:
            raise InputError("repair: it goes with mtbf; set that too, or give repair inside failures")
        if self.mtbf:
            model = Failures(mtbf=self.mtbf) if self.repair is None else Failures(mtbf=self.mtbf, repair=self.repair)
            given["failures"] = (model, *self.failures)
        settings = Settings(**dict(native) | given)
        settings._check_checkpoints()
        return settings

    def _check_checkpoints(self) -> None:
        if (
            self.checkpoint_cost
            and self.checkpoint_interval is None
            and "checkpoint_interval" not in self.model_fields_set
        ):
            raise InputError("checkpoint_cost: there are no checkpoints; set checkpoint_interval too")
        if not isinstance(rule := self.checkpoint_interval, str):
            return
        if not self.checkpoint_cost:
            raise InputError(f"checkpoint_interval: {rule} is worked out from the cost; set checkpoint_cost above 0")
        if not self.failures and not self.crash_mtbf:
            raise InputError(f"checkpoint_interval: {rule} needs a failure rate; set mtbf, or give a duration")

    def rules(self, **read: Any) -> Rules:
        """`read` has what was made of the settings that name a table or a date."""
        return Rules(**{name: getattr(self, name) for name in Rules.__dataclass_fields__.keys() - read.keys()}, **read)
