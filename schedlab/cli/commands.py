"""The table of commands. Each imports what it needs, so that --help answers at once."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from schedlab.cli import forecasting, inputs, running, saved, studies
from schedlab.cli.flags import Command, all_flags, reading_flags, with_flags
from schedlab.cli.options import warn
from schedlab.version import version_line

COMMANDS: dict[Command, Callable[[], list[str]] | None] = {
    running.run: all_flags,
    running.compare: all_flags,
    forecasting.forecast: forecasting.flags,
    studies.sweep: all_flags,
    studies.check: None,
    running.policies: None,
    inputs.inspect: reading_flags,
    inputs.convert: reading_flags,
    saved.explain: None,
    saved.status: None,
    saved.report: None,
    saved.log: None,
    saved.export: None,
}
"""Each command, with the function that names the settings that it takes as flags."""


class _Command(TyperCommand):
    """Warns of a flag that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse as usual, after a pass of the same parser that counts the flags."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and not flag.multiple:
                warn(f"{'/'.join([*flag.opts, *flag.secondary_opts])} is given {times} times; only the last counts")
        return super().parse_args(ctx, args)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version_line())
        raise typer.Exit


def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Replay cluster workloads through scheduling policies. Start with: schedlab compare"""


def _only_listed() -> None:
    """Stand in for each command that was not asked for, as its flags are slow to build."""


def make_app(arguments: Sequence[str]) -> typer.Typer:
    """Return the application, in which only the commands that `arguments` names have their flags."""
    app = typer.Typer(callback=_about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    for command, flag_names in COMMANDS.items():
        function = command
        if command.__name__ not in arguments:
            function = _only_listed
        elif flag_names:
            function = with_flags(command, flag_names())
        app.command(command.__name__, cls=_Command, help=command.__doc__)(function)
    return app
