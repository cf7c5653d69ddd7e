"""The table of commands. Each imports what it needs, so that --help answers at once."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from schedlab.cli import figures, forecasting, inputs, running, saved, studies
from schedlab.cli.flags import Command, all_flags, grouped, reading_flags, with_flags
from schedlab.cli.options import warn
from schedlab.version import version_line

COMMANDS: dict[Command, Callable[[], list[str]] | None] = {
    running.run: all_flags,
    running.compare: all_flags,
    forecasting.forecast: forecasting.flags,
    studies.sweep: all_flags,
    studies.check: None,
    running.check_policy: None,
    running.policies: None,
    inputs.inspect: reading_flags,
    inputs.convert: reading_flags,
    saved.explain: None,
    saved.status: None,
    saved.report: None,
    figures.plot: None,
    saved.log: None,
    saved.export: None,
}
"""Each command, with the function that names the settings that it takes as flags."""


class _Command(TyperCommand):
    """Groups its flags in the help, warns of one that is given twice, and says where it was interrupted."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the arguments, and then the flags: in groups if they are many, with the common ones first."""
        records = {each: record for each in self.get_params(ctx) if (record := each.get_help_record(ctx))}
        flags = {str(each.name): record for each, record in records.items() if each.param_type_name == "option"}
        arguments = [record for each, record in records.items() if each.param_type_name == "argument"]
        for title, listed in ({"Arguments": arguments} | grouped(flags)).items():
            if listed:
                with formatter.section(title):
                    formatter.write_dl(listed)

    def invoke(self, ctx: Any) -> Any:
        """Run the command."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interruption:
            for note in getattr(interruption, "__notes__", ())[:1]:
                print(note, file=sys.stderr)
            raise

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
        if (name := command.__name__.replace("_", "-")) not in arguments:
            function = _only_listed
        elif flag_names:
            function = with_flags(command, flag_names())
        app.command(name, cls=_Command, help=command.__doc__)(function)
    return app
