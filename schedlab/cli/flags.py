"""Makes a command's flags from the fields of `Settings`, which also validates their values."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer

Command = Callable[..., None]

_Record = TypeVar("_Record")

GROUPS = {
    "Common": "policy policies cluster vary seed seeds against out report as_json help",
    "Input": "format columns strict node_counts workflows origin now cluster_columns add_nodes reservations",
    "Transforms": "filter window replicate replicate_window shake load limit_factor limit_accuracy",
    "Limits and run times": """
        overrun max_walltime queue_max_walltime over_max_walltime grace startup start_timeout max_wait horizon stall
        runtime_model
    """,
    "Failures": """
        mtbf repair failures outages outage_columns leases crash_mtbf crash_probability recorded_failures client_mtbf
        actions native on_failure retries retry_crashes retry_delay requeue_place checkpoint_interval checkpoint_cost
        restart_cost
    """,
    "Energy": "power carbon price",
    "Running many": "workers dask keep keep_going time_limit save_study",
    "Output": "metrics by warm_up cool_down slowdown_bound interactive figure table interval labels overwrite",
}
"""The flags of each group in the help, in order. A command's own that are not listed count as common."""
_FEW_FLAGS = 20


def grouped(flags: Mapping[str, _Record]) -> dict[str, list[_Record]]:
    """Return the help's entries for these flags by the titles of their groups."""
    if len(flags) <= _FEW_FLAGS:
        return {"Options": list(flags.values())}
    groups = {title: names.split() for title, names in GROUPS.items()}
    groups["Common"][-1:-1] = [name for name in flags if not any(name in names for names in groups.values())]
    return {title: [flags[name] for name in names if name in flags] for title, names in groups.items()}


def all_flags() -> list[str]:
    """Return the names of the settings that have a flag."""
    from schedlab.inputs.settings import Settings

    return [name for name, field in Settings.model_fields.items() if field.description]


def reading_flags() -> list[str]:
    """Return the names of the settings that matter to a command that only reads a workload."""
    from workloads.transforms.options import Transforms

    names = ["cluster", "cluster_columns", "format", "columns", "strict", "node_counts", "seed"]
    return [*names, *Transforms.model_fields]


def with_flags(command: Command, names: Iterable[str]) -> Command:
    """Return the command with a flag for each of these settings in the place of its `**settings`."""
    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    parameters += map(_parameter, names)

    @wraps(command)
    def with_those_given(**arguments: Any) -> None:
        command(**{name: value for name, value in arguments.items() if value is not None})

    with_those_given.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_those_given.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_those_given


def _parameter(name: str) -> inspect.Parameter:
    """Return the parameter from which Typer makes a setting's flag. It is None if the flag is not given."""
    from schedlab.inputs.settings import Settings

    field = Settings.model_fields[name]
    flag = name.replace("_", "-")
    annotation: object
    if field.annotation is bool:
        annotation = Annotated[bool | None, typer.Option(f"--{flag}/--no-{flag}", help=field.description)]
    else:
        annotation = Annotated[str | None, typer.Option(f"--{flag}", metavar=field.title, help=field.description)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
