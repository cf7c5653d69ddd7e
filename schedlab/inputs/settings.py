"""The one set of settings behind flags, scenario files and Python arguments.

A command's `--help` imports this module, so whatever needs pandas or numpy is imported late.
"""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, WrapValidator

from schedlab.inputs.metrics import named_metrics
from sim.base.errors import InputError
from sim.base.options import (
    AnyCase,
    CountLimit,
    Duration,
    OrDate,
    Period,
    TimeLimit,
    is_percentage,
    job_count,
    lower_case,
    none_if_unlimited,
)
from sim.base.pairs import parse_pairs
from sim.base.plugins import checked_function, load
from sim.base.units import parse_duration
from sim.cluster.power import Power
from sim.kernel.ticks import TICK
from sim.model.failure_model import Failures
from sim.model.leases import Leases
from sim.model.rules import Rules
from workloads.transforms.options import Transforms

if TYPE_CHECKING:
    from sim.cluster.cluster import Cluster
    from workloads.workload import Workload

Pairs = BeforeValidator(lambda value: parse_pairs(value) if isinstance(value, str) else value)

LAST = "last"
"""As `now`, the last moment in the log."""

NOT_FOR_FORECASTS = (
    *("window", "replicate", "replicate_window", "shake", "load", "limit_factor", "limit_accuracy"),
    *("warm_up", "cool_down", "horizon", "actions", "recorded_failures"),
)
"""These settings go by what happens after `now`, or change what has happened before."""

TABLES = ("workload", "workflows", "cluster", "outages", "reservations", "actions", "carbon", "price")
"""The settings that can be a path."""

CODE = ("policy", "metrics", "runtime_model")
"""The settings that can hold a user's code."""


def several_models(value: Any) -> Any:
    """Return one model, or several, as a list. As text, each is `a=1,b=2`, and semicolons join them."""
    if value is None or (isinstance(value, str) and value.strip().lower() == "none"):
        return ()
    if isinstance(value, str):
        value = value.split(";")
    elif not isinstance(value, list | tuple):
        value = [value]
    return [parse_pairs(model) if isinstance(model, str) else model for model in value]


def several_leases(value: Any) -> Any:
    """Return one lease, or several, as a list. `60/150` is short for `renew=60,expire=150`."""
    if isinstance(value, str):
        value = re.sub(r"(^|;)([^;,=/]+)/([^;,=/]+)", r"\1renew=\2,expire=\3", value)
    return several_models(value)


def _interval(value: Any) -> Any:
    """Return a checkpoint interval as seconds, as the name of a formula, or as None for no checkpoints."""
    word = lower_case(value)
    if word in ("young", "daly"):
        return word
    if none_if_unlimited(value) is None:
        return None
    seconds = parse_duration(value)
    if seconds < TICK:
        raise ValueError(f"{value!r} is not above 0; give a duration, young or daly")
    return seconds


def _columns(value: Any) -> Any:
    """Return typed columns as a mapping, or as the list of sacct's fields."""
    if not isinstance(value, str):
        return value
    return parse_pairs(value) if "=" in value or "," not in value else value.split(",")


def _node_changes(value: Any) -> Any:
    """Return typed changes to the cluster as a mapping. A number alone is for all its nodes."""
    if value is None or lower_case(value) == "none":
        return {}
    if isinstance(value, str) and "=" in value:
        return parse_pairs(value)
    return value if isinstance(value, Mapping) else {"all": value}


def _trim(value: Any) -> Any:
    """Return a warm-up or cool-down as seconds, or as a number or a percentage of the jobs."""
    if (count := job_count(value)) is not None:
        return f"{count}jobs" if count else 0.0
    if not is_percentage(value):
        return parse_duration(value)
    percent = float(value[:-1])
    if percent >= 100:
        raise ValueError(f"{value!r} is all of the jobs; give less")
    return f"{percent:g}%" if percent else 0.0


def typed_power(value: Any) -> Any:
    """Return the typed draws as a mapping. The word `nodes` stands for only those that the nodes have themselves."""
    if lower_case(value) in ("none", "nodes"):
        return None if lower_case(value) == "none" else {}
    return parse_pairs(value) if isinstance(value, str) else value


def _runtime_model(value: Any) -> Any:
    if value is None or lower_case(value) == "none":
        return None
    return checked_function(load(value, "runtime_models"), "job, allocation, runtime")


Trim = Annotated[Duration | str, BeforeValidator(_trim)]
_OrLast = WrapValidator(
    lambda value, validate: LAST if lower_case(value) == LAST else validate(none_if_unlimited(value))
)


class Settings(Transforms):
    """Holds and validates the settings of one run.

    A field with a `description` is also a flag, with that text as its help. Its `title` stands for the value in the
    help. A `bool` becomes a switch.
    """

    workload: Any = "demo"
    format: str | None = Field(
        default=None,
        title="NAME",
        description="The kind of file, such as swf, csv, sacct or pbs, if the file does not tell.",
    )
    columns: Annotated[dict[str, str] | tuple[str, ...] | None, BeforeValidator(_columns)] = Field(
        default=None,
        title="OURS=THEIRS,..",
        description="The workload's own names for our columns; or the fields of a headerless sacct.",
    )
    strict: bool = Field(default=False, description="Stop at the first bad row, instead of skipping it.")
    node_counts: Annotated[Literal["allocated", "requested", "ignore"] | None, AnyCase] = Field(
        default=None,
        title="allocated|requested|ignore",
        description="Which of a log's jobs keep their number of nodes (allocated).",
    )
    workflows: Any = Field(
        default=None, title="FILE", description="A CSV of workflow and its minimum, maximum, limit and so on."
    )
    origin: str | datetime | date | None = Field(
        default=None, title="DATE", description="The date of time 0, such as '2024-03-31 00:00 Europe/Stockholm'."
    )
    cluster: Any = Field(
        default=None,
        title="NxC|FILE",
        description="Nodes x cores, a file of nodes or a site's folder. By default, what the trace's header says.",
    )
    cluster_columns: Annotated[dict[str, str] | None, Pairs] = Field(
        default=None, title="OURS=THEIRS,..", description="The names of our columns in a CSV of nodes."
    )
    add_nodes: Annotated[dict[str, int], BeforeValidator(_node_changes)] = Field(
        default_factory=dict,
        title="KIND=N,..",
        description="More nodes like a node, a partition or those of a name, such as gpu=4; fewer if negative.",
    )
    reservations: Any = Field(
        default=None, title="FILE", description="A CSV of name, nodes, start and end, or scontrol's listing."
    )
    policy: Any = "easy"
    seed: Annotated[int, Field(ge=0)] = Field(default=0, title="N", description="The seed of everything random (0).")

    now: Annotated[SerializeAsAny[Duration | None], OrDate, _OrLast] = Field(
        default=None, title="TIME|DATE|last", description="Begin from the state that the log records at this time."
    )
    warm_up: Trim = Field(default=0.0, title="TIME|N%|Njobs", description="Leave the first jobs out of the figures.")
    cool_down: Trim = Field(default=0.0, title="TIME|N%|Njobs", description="Leave the last jobs out of the figures.")
    slowdown_bound: Period = Field(
        default=10.0, title="TIME", description="The least run time that a slowdown is divided by (10s)."
    )
    metrics: Annotated[dict[str, Any], BeforeValidator(named_metrics)] = Field(
        default_factory=dict,
        title="NAME=MODULE:FUNCTION,..",
        description="Further figures to show: your functions of the result, or keys of the summary.",
    )

    runtime_model: Annotated[Any, BeforeValidator(_runtime_model)] = Field(
        default=None, title="MODULE:FUNCTION", description="Gives an attempt's length from its job and allocation."
    )
    overrun: Annotated[Literal["kill", "run"], AnyCase] = Field(
        default="kill", title="kill|run", description="What happens to a job at its walltime (kill)."
    )
    max_walltime: TimeLimit = Field(default=None, title="TIME", description="The longest that any job may run.")
    queue_max_walltime: Annotated[dict[str, Period], Pairs] = Field(
        default_factory=dict, title="QUEUE=TIME,..", description="The same, by queue."
    )
    over_max_walltime: Annotated[Literal["kill", "reject", "split"], AnyCase] = Field(
        default="kill", title="kill|reject|split", description="What happens to a job that passes those maxima (kill)."
    )
    grace: Duration = Field(default=0.0, title="TIME", description="How long past its limit a job is killed (0).")
    startup: Duration = Field(default=0.0, title="TIME", description="How long each attempt takes to start up (0).")
    start_timeout: TimeLimit = Field(default=None, title="TIME", description="The longest that starting up may take.")
    max_wait: TimeLimit = Field(default=None, title="TIME", description="The longest that a job stays in the queue.")
    horizon: Annotated[SerializeAsAny[TimeLimit], OrDate] = Field(
        default=None, title="TIME|DATE", description="Stop at this time on the workload's clock."
    )
    stall: Period = Field(
        default=30 * 86_400.0, title="TIME", description="Give up after nothing has run for this long (30d)."
    )

    outages: Any = Field(default=None, title="FILE", description="A CSV of node, down, up and optionally kind.")
    outage_columns: Annotated[dict[str, str] | None, Pairs] = Field(
        default=None, title="OURS=THEIRS,..", description="The same for a table of outages."
    )
    failures: Annotated[tuple[Failures, ...], BeforeValidator(several_models)] = Field(
        default=(), title="MODEL", description="A fuller model, such as mtbf=30d,repair=2h,shape=0.7,groups=rack*."
    )
    mtbf: TimeLimit = Field(
        default=None, title="TIME", description="Each node fails at random, after this long on average."
    )
    repair: Duration | None = Field(
        default=None, title="TIME", description="With --mtbf: the mean time to repair (2h)."
    )
    leases: Annotated[tuple[Leases, ...], BeforeValidator(several_leases)] = Field(
        default=(), title="RENEW/EXPIRE", description="Such as 60/150. Without leases, failures are noticed at once."
    )
    crash_mtbf: TimeLimit = Field(
        default=None, title="TIME", description="A running job crashes after this long on average."
    )
    crash_probability: Annotated[float, Field(ge=0, le=1)] = Field(
        default=0.0, title="P", description="The chance that an attempt crashes."
    )
    recorded_failures: bool = Field(default=False, description="Jobs fail as the trace records.")
    client_mtbf: TimeLimit = Field(
        default=None, title="TIME", description="A job's client dies after this long on average."
    )
    actions: Any = Field(
        default=None, title="FILE", description="A CSV of time, job_id, action and optionally priority."
    )

    native: bool = Field(default=False, description="Use the leases and recovery of the policy's original system.")
    on_failure: Annotated[Literal["requeue", "fail"], AnyCase] = Field(
        default="requeue", title="requeue|fail", description="What happens to a job whose attempt fails (requeue)."
    )
    retries: CountLimit = Field(default=3, title="N|unlimited", description="How often it is requeued (3).")
    retry_crashes: bool = Field(default=True, description="Whether a job that crashed by itself is requeued too (yes).")
    retry_delay: Duration = Field(default=0.0, title="TIME", description="How long after the failure is noticed (0).")
    requeue_place: Annotated[Literal["old", "new"], AnyCase] = Field(
        default="old", title="old|new", description="Its place in the queue (old)."
    )
    checkpoint_interval: Annotated[float | Literal["young", "daly"] | None, BeforeValidator(_interval)] = Field(
        default=None, title="TIME|young|daly", description="The work between checkpoints."
    )
    checkpoint_cost: Duration = Field(default=0.0, title="TIME", description="How long a checkpoint takes (0).")
    restart_cost: Duration = Field(
        default=0.0, title="TIME", description="How long it takes to restart from saved work (0)."
    )

    power: Annotated[Power | None, BeforeValidator(typed_power)] = Field(
        default=None,
        title="NAME=VALUE,..",
        description="Count energy, with each node's watts and sleep, such as idle=100,busy=300,sleep_after=20m.",
    )
    carbon: Any = Field(default=None, title="N|FILE", description="The grid's g/kWh, or a CSV of time and carbon.")
    price: Any = Field(default=None, title="N|FILE", description="The price of a kWh, or a CSV of time and price.")

    def read_workload(self) -> "Workload":
        """Read or generate the workload, before any transform."""
        from workloads.workload import read_log

        return read_log(
            self.workload,
            format=self.format,
            columns=self.columns,
            strict=self.strict,
            seed=self.seed,
            workflows=self.workflows,
            node_counts=self.node_counts,
            with_open_jobs=self.now is not None,
        )

    def without_dates(self, workload: "Workload") -> "Settings":
        """Return the settings with the dates among their moments turned into this workload's seconds."""
        from schedlab.inputs.moments import dates_in_seconds

        return self.model_copy(update=dates_in_seconds(self, workload))

    def transformed(self, workload: "Workload", cluster: "Cluster | None", seed: int) -> "tuple[Workload, list[str]]":
        """Return the workload after the transforms, and a note on each step that left jobs out."""
        from workloads.transforms.steps import apply_transforms

        return apply_transforms(self.without_dates(workload), workload, cluster, seed)

    def resolved(self, native: Mapping[str, Any]) -> "Settings":
        """Return the settings with shorthands spelled out, and with `native` values wherever the user gave none."""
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
        rule = self.checkpoint_interval
        if not isinstance(rule, str):
            return
        if not self.checkpoint_cost:
            raise InputError(f"checkpoint_interval: {rule} is worked out from the cost; set checkpoint_cost above 0")
        if not self.failures and not self.crash_mtbf:
            raise InputError(f"checkpoint_interval: {rule} needs a failure rate; set mtbf, or give a duration")

    def rules(self, **read: Any) -> Rules:
        """Return the engine's rules. `read` gives what was read for the settings that name a table or a date."""
        unchanged = {name: getattr(self, name) for name in Rules.__dataclass_fields__ if name not in read}
        return Rules(**unchanged, **read)
