"""The arguments and options, other than settings, that commands of several kinds share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[str, typer.Argument(metavar="[WORKLOAD]", help="A trace or log, a scenario (TOML), or a generator.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the figures, as JSON.")]
Seeds = Annotated[str | None, typer.Option(metavar="N", help="Run each with so many seeds, and give intervals.")]
Workers = Annotated[str | None, typer.Option(metavar="N", help="Processes on this machine (all cores).")]
Against = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The policy, case or value that the others are set against.")
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="GROUP", help="Figures by such as user, queue, size, week or queue+size. Repeat it."),
]
Report = Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Write a report, as one HTML file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output of the same name.")]


def warn(text: str) -> None:
    """Print a warning about the flags themselves."""
    print(f"warning: {text}", file=sys.stderr)


def warn_unused(why: str, **flags: object) -> None:
    """Warn of each of these flags that was given, as it has no effect."""
    for name, value in flags.items():
        if value:
            warn(f"--{name} has no effect {why}")
