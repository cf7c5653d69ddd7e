"""The table of commands. Each imports what it needs, so that --help answers at once."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import schedlab
from schedlab.cli import inputs, running, saved, studies

COMMANDS: tuple[Callable[..., None], ...] = (
    *(running.run, running.compare, studies.sweep, studies.check, running.policies, inputs.inspect, inputs.convert),
    *(saved.explain, saved.status, saved.report, saved.log, saved.export),
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedlab {schedlab.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Replay cluster workloads through scheduling policies. Start with: schedlab compare"""


def _only_listed() -> None:
    """Stands in for each command that was not asked for, as its flags are slow to build."""


def make_app(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(callback=_about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    for command in COMMANDS:
        app.command(command.__name__, help=command.__doc__)(command if command.__name__ in arguments else _only_listed)
    return app
