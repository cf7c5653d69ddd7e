"""The commands that read a workload without running it."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from schedlab.cli.options import Json, Overwrite, Source


def inspect(workload: Source = "demo", as_json: Json = False, **settings: Any) -> None:
    """Describe a workload, and the rows skipped or changed."""
    from schedlab.cli import show, terminal
    from schedlab.conversion import read_transformed
    from workloads.describe import describe

    reading = read_transformed(workload, settings)
    terminal.warn(reading.warnings)
    figures = describe(reading.workload, reading.cluster)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        show.workload(reading.workload, reading.cluster, figures, reading.steps)


def convert(
    workload: Source,
    out: Annotated[Path, typer.Argument(metavar="FILE", help="Ending in .swf, .csv, .parquet, or .json for Batsim.")],
    anonymize: Annotated[
        bool, typer.Option("--anonymize", help="Replace users, groups, accounts, job names and other text.")
    ] = False,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --anonymize, write each name and its alias here, as CSV.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a workload in another format, or without its names."""
    from schedlab.cli import terminal
    from schedlab.conversion import write_converted

    terminal.warn(write_converted(workload, out, anonymize, key, overwrite, settings))
