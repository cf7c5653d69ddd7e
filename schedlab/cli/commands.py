"""The table of commands. Each imports what it needs, so that --help answers at once."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from schedlab.cli import inputs, running, saved, studies
from schedlab.cli.options import warn
from schedlab.version import VERSION

COMMANDS: tuple[Callable[..., None], ...] = (
    *(running.run, running.compare, studies.sweep, studies.check, running.policies, inputs.inspect, inputs.convert),
    *(saved.explain, saved.status, saved.report, saved.log, saved.export),
)


class _Command(TyperCommand):
    """A command that tells of a flag that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse as usual, after a pass of the same parser that counts the flags."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and not flag.multiple:
                warn(f"{'/'.join([*flag.opts, *flag.secondary_opts])} is given {times} times; only the last counts")
        return super().parse_args(ctx, args)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedlab {VERSION}")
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
        function = command if command.__name__ in arguments else _only_listed
        app.command(command.__name__, cls=_Command, help=command.__doc__)(function)
    return app
