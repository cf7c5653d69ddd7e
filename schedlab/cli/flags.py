"""The flags that `run` and `compare` share. Each is a setting, and is validated as one."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

FLAGS: dict[str, tuple[str | None, str]] = {
    "cluster": (
        "NxC|FILE",
        "Nodes x cores, or a file of nodes. By default, what the trace's header says.",
    ),
    "format": ("NAME", "swf, csv, parquet, sacct, pbs, batsim or wfformat, if the file does not tell."),
    "columns": ("OURS=THEIRS,..", "The workload's own names for our columns; or the fields of a headerless sacct."),
    "strict": (None, "Stop at the first bad row, instead of skipping it."),
    "cluster_columns": ("OURS=THEIRS,..", "The names of our columns in a CSV of nodes."),
    "outage_columns": ("OURS=THEIRS,..", "The same for a table of outages."),
    "workflows": ("FILE", "A CSV of workflow and its minimum, maximum, limit and so on."),
    "origin": ("DATE", "The date of time 0, such as '2024-03-31 00:00 Europe/Stockholm'."),
    "seed": ("N", "The seed of everything random (0)."),
    "filter": ("CONDITIONS", "Keep only some jobs, such as 'cores<=64,queue=short+long'."),
    "window": ("FROM..TO", "Keep the jobs submitted then, counted from the first, such as 30d..60d."),
    "replicate": ("windows|weeks|shake", "Vary the trace with the seed."),
    "replicate_window": ("TIME", "The length of those windows (30d)."),
    "shake": ("TIME", "How far shaking moves an arrival at most (5m)."),
    "load": ("SHARE", "Stretch or shrink the arrivals to this offered load, such as 0.8."),
    "limit_factor": ("X", "Make each limit this many times the run time."),
    "limit_accuracy": ("SHARE", "Move each limit this far toward the run time: 0 is as it is, 1 exact."),
    "warm_up": ("TIME|N%", "Leave the first jobs out of the figures."),
    "cool_down": ("TIME|N%", "Leave the last jobs out of the figures."),
    "overrun": ("kill|run", "What happens to a job at its walltime (kill)."),
    "max_walltime": ("TIME", "The longest that any job may run."),
    "queue_max_walltime": ("QUEUE=TIME,..", "The same, by queue."),
    "grace": ("TIME", "How long past its limit a job is killed (0)."),
    "startup": ("TIME", "How long each attempt takes to start up (0)."),
    "start_timeout": ("TIME", "The longest that starting up may take."),
    "max_wait": ("TIME", "The longest that a job stays in the queue."),
    "horizon": ("TIME", "Stop at this time on the workload's clock."),
    "stall": ("TIME", "Give up after nothing has run for this long (30d)."),
    "mtbf": ("TIME", "Each node fails at random, after this long on average."),
    "repair": ("TIME", "With --mtbf: the mean time to repair (2h)."),
    "failures": ("MODEL", "A fuller model, such as mtbf=30d,repair=2h,shape=0.7,groups=rack*."),
    "outages": ("FILE", "A CSV of node, down, up and optionally kind."),
    "leases": ("RENEW/EXPIRE", "Such as 60/150. Without leases, failures are noticed at once."),
    "crash_mtbf": ("TIME", "A running job crashes after this long on average."),
    "crash_probability": ("P", "The chance that an attempt crashes."),
    "recorded_failures": (None, "Jobs fail as the trace records."),
    "client_mtbf": ("TIME", "A job's client dies after this long on average."),
    "actions": ("FILE", "A CSV of time, job_id, action and optionally priority."),
    "native": (None, "Use the leases and recovery of the policy's original system."),
    "on_failure": ("requeue|fail", "What happens to a job whose attempt fails (requeue)."),
    "retries": ("N|unlimited", "How often it is requeued (3)."),
    "retry_crashes": (None, "Whether a job that crashed by itself is requeued too (yes)."),
    "retry_delay": ("TIME", "How long after the failure is noticed (0)."),
    "requeue_place": ("old|new", "Its place in the queue (old)."),
    "checkpoint_interval": ("TIME|young|daly", "The work between checkpoints."),
    "checkpoint_cost": ("TIME", "How long a checkpoint takes (0)."),
    "restart_cost": ("TIME", "How long it takes to restart from saved work (0)."),
}

TRANSFORMS = ("filter", "window", "replicate", "replicate_window", "shake", "load", "limit_factor", "limit_accuracy")

READING = ("cluster", "cluster_columns", "format", "columns", "strict", "seed", *TRANSFORMS)

Command = Callable[..., None]


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Present a command's **settings as these flags, or as all of them."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        for name in names or FLAGS:
            metavar, text = FLAGS[name]
            flag = name.replace("_", "-")
            annotation: object = Annotated[str | None, typer.Option(f"--{flag}", metavar=metavar, help=text)]
            if metavar is None:
                annotation = Annotated[bool | None, typer.Option(f"--{flag}/--no-{flag}", help=text)]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )

        @wraps(command)
        def with_those_given(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if value is not None})

        with_those_given.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_those_given.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_those_given

    return decorate
