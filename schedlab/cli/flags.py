"""The flags that `run` and `compare` share. Each is a setting, and is validated as one."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

FLAGS = {
    "cluster": ("NxC|FILE", "Nodes x cores, or a CSV of nodes. By default, what the trace's header says."),
    "format": ("swf|csv", "The workload's format, if its name does not tell."),
    "columns": ("OURS=THEIRS,..", "The workload's own names for our columns."),
    "seed": ("N", "The seed of everything random (0)."),
    "overrun": ("kill|run", "What happens to a job at its walltime (kill)."),
    "max_walltime": ("TIME", "The longest that any job may run."),
    "queue_max_walltime": ("QUEUE=TIME,..", "The same, by queue."),
    "horizon": ("TIME", "Stop at this time on the workload's clock."),
    "stall": ("TIME", "Give up after nothing has run for this long (30d)."),
}

Command = Callable[..., None]


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Present a command's **settings as these flags, or as all of them."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        for name in names or FLAGS:
            metavar, text = FLAGS[name]
            option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            annotation = Annotated[str | None, option]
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
