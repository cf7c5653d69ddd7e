"""Makes a command's flags from the fields of `Settings`, which also validates their values."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any

import typer

Command = Callable[..., None]

_LISTED_FIRST = """
    cluster format columns strict node_counts cluster_columns outage_columns workflows origin seed
    filter window replicate replicate_window shake load limit_factor limit_accuracy warm_up cool_down
    overrun max_walltime queue_max_walltime over_max_walltime grace startup start_timeout max_wait horizon stall
    mtbf repair failures outages
"""
"""The order of the flags in the help. The others follow in the order of their fields."""


def all_flags() -> list[str]:
    """Return the names of the settings that have a flag, in the order of the help."""
    from schedlab.inputs.settings import Settings

    described = [name for name, field in Settings.model_fields.items() if field.description]
    return list(dict.fromkeys([*_LISTED_FIRST.split(), *described]))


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
