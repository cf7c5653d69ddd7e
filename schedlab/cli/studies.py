"""The commands for studies of many runs."""

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import check_file
from schedlab.cli.options import Against, Overwrite, Report, Seeds, Workers, warn, warn_unused
from schedlab.cli.outputs import write_report
from sim.base.errors import InputError

if TYPE_CHECKING:
    from schedlab.sweeps.study import Study
    from schedlab.sweeps.sweep import Sweep

FAILED = 1

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY", help="A TOML file: a scenario with a grid, cases or seeds.")
]
Folder = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Store the runs here, and reuse them.")]
Dask = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
TimeLimit = Annotated[str | None, typer.Option(metavar="TIME", help="The wall-clock time that one run may take.")]


def sweep(
    study: StudyFile,
    out: Folder = None,
    workers: Workers = None,
    dask: Dask = None,
    seeds: Seeds = None,
    against: Against = None,
    keep: Annotated[
        str | None, typer.Option(metavar="TABLES", help="Keep these of each run, such as jobs+by_user.")
    ] = None,
    time_limit: TimeLimit = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the table of runs, as JSON.")] = False,
    **settings: Any,
) -> None:
    """Simulate a grid of settings, times seeds."""
    given = {"seeds": seeds, "against": against, "keep": keep, "time_limit": time_limit, **settings}
    if report:
        check_file(report, overwrite)
    else:
        warn_unused("without --report; to repeat stored runs, choose another --out", overwrite=overwrite)
    chosen = _read(study, given)
    if chosen.options.keep and not out:
        warn(f"{'--keep' if keep else 'keep'} has no effect without --out")
    done = _execute(chosen, out, workers, dask)
    _show(done, records(done.table) if as_json else None, report, overwrite)


def show_comparison(done: "Sweep", as_json: bool, report: Path | None, overwrite: bool) -> None:
    """Print a comparison over seeds, and write its report. Exit with status 1 if a run failed."""
    from schedlab.sweeps.api import by_label

    table = by_label(done)
    _show(done, dict(zip(table.index, records(table), strict=True)) if as_json else None, report, overwrite)


def records(table: Any) -> Any:
    """Return a table's rows for JSON, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _show(done: "Sweep", as_json: object, report: Path | None, overwrite: bool) -> None:
    from schedlab.cli import show, terminal

    write_report(done, report, overwrite)
    if as_json is None:
        show.sweep(done)
    else:
        print(json.dumps(as_json, indent=2))
    terminal.warn(done.warnings)
    if (done.table["status"] != "ok").any():
        raise typer.Exit(FAILED)


def check(
    study: StudyFile,
    baseline: Annotated[Path, typer.Option(metavar="FILE", help="The figures to hold the study to, as JSON.")],
    update: Annotated[bool, typer.Option("--update", help="Write the baseline from these runs.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the findings as JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    out: Folder = None,
    workers: Workers = None,
    dask: Dask = None,
    time_limit: TimeLimit = None,
) -> None:
    """Fail if a study's figures have got worse."""
    from schedlab.cli import terminal
    from schedlab.regression.check import Check
    from schedlab.regression.reports import notable_lines

    chosen = _read(study, {"time_limit": time_limit})
    regression = Check(chosen, study, baseline, update, junit, markdown)
    done = _execute(chosen, out, workers, dask)
    findings = regression.evaluate(done)
    for line in notable_lines(findings):
        terminal.line(line)
    terminal.line(regression.conclude(done, findings))
    terminal.warn(done.warnings)
    if not all(finding.passed for finding in findings):
        raise typer.Exit(FAILED)


def _execute(study: "Study", out: Path | None, workers: str | None, dask: str | None) -> "Sweep":
    from schedlab.sweeps.execute import execute_study

    # Dask logs tracebacks for what we report in one line.
    disabled = logging.root.manager.disable
    if dask:
        logging.disable(max(logging.ERROR, disabled))
    try:
        return execute_study(study, out, workers, dask, progress=True)
    except KeyboardInterrupt:
        print(
            "stopped; " + ("the same command does what is missing" if out else "use --out to keep runs"),
            file=sys.stderr,
        )
        raise
    finally:
        if dask:
            logging.disable(disabled)


def _read(path: Path, given: dict[str, Any]) -> "Study":
    from schedlab.inputs.scenario import is_toml
    from schedlab.sweeps.study_reader import read_study

    if not is_toml(path):
        raise InputError(f"{path}: not a study; give a file that ends in .toml")
    return read_study(path, {name: value for name, value in given.items() if value is not None})
