"""The table of commands. Each imports what it needs, so that --help answers at once."""

from typing import Annotated

import typer

import schedlab
from schedlab.cli import inputs, running, saved, studies

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedlab {schedlab.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Replay cluster workloads through scheduling policies. Start with: schedlab compare"""


for command in (
    *(running.run, running.compare, studies.sweep, studies.check, running.policies, inputs.inspect, inputs.convert),
    *(saved.explain, saved.status, saved.report, saved.log, saved.export),
):
    app.command()(command)
