"""The commands for studies of many runs."""

import json
import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import check_file, write_file
from schedlab.cli.options import (
    Against,
    Interactive,
    Interval,
    Labels,
    Overwrite,
    Policies,
    Report,
    Seeds,
    TimeLimit,
    Workers,
    labelled_policies,
    pairs_in,
    warn,
    warn_unused,
)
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


def sweep(
    study: Annotated[str, typer.Argument(metavar="STUDY | WORKLOAD", help="A TOML file with a grid, or a workload.")],
    policies: Policies = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="SETTING=A,B", help="An axis of the grid; policy.OPTION and power.NAME too. Repeat it."),
    ] = None,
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
    interactive: Interactive = False,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw --metrics (mean_wait) for a paper.")] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them as .tex or .md; changes, with --against.")
    ] = None,
    interval: Interval = None,
    labels: Labels = None,
    save_study: Annotated[Path | None, typer.Option(metavar="FILE", help="Write these flags as a study file.")] = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the table of runs, as JSON.")] = False,
    **settings: Any,
) -> None:
    """Simulate a grid of settings, times seeds."""
    from schedlab.cli import figures, show
    from schedlab.sweeps.intervals import Method
    from schedlab.sweeps.study_reader import read_study

    given = _without_none({"seeds": seeds, "against": against, "keep": keep, "time_limit": time_limit, **settings})
    grid = _grid(policies, vary)
    for file, check_it in (
        (report, check_file),
        (save_study, check_file),
        (figure, figures.check_figure),
        (table, figures.check_table),
    ):
        if file:
            check_it(file, overwrite)
    if not (report or save_study or figure or table):
        warn_unused("without --report; to repeat stored runs, choose another --out", overwrite=overwrite)
    if not (figure or table):
        warn_unused("without --figure or --table", label=labels)
        if as_json:
            warn_unused("with --json", interval=interval)
    method, renamed = Method.checked(interval or "t"), pairs_in(labels)
    chosen = read_study(study, given | ({"grid": grid} if grid else {}))
    if save_study:
        _save_study(study, given, grid, save_study, overwrite)
    if chosen.options.keep and not out:
        warn(f"{'--keep' if keep else 'keep'} has no effect without --out")
    done = _execute(chosen, out, workers, dask)
    write_report(done, report, overwrite, interactive=interactive)
    if done._has_figures and (figure or table):
        figures.write_for_paper(done, figure, table, method.kind, renamed, overwrite)
    _conclude(done, records(done.table) if as_json else None, partial(show.sweep, done, method.kind))


def _without_none(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def _grid(policies: list[str] | None, vary: list[str] | None) -> dict[str, Any]:
    """The axes that the flags give. A value that is a number becomes one, so that it is plotted as one."""
    from schedlab.sweeps.variations import as_number, parse_variations

    grid: dict[str, Any] = {name: list(map(as_number, values)) for name, values in parse_variations(vary or ()).items()}
    if policies and "policy" in grid:
        raise InputError("policy is both varied and given with -p; keep one of the two")
    return ({"policy": labelled_policies(policies)} if policies else {}) | grid


def _save_study(source: str, given: dict[str, Any], grid: dict[str, Any], file: Path, overwrite: bool) -> None:
    from schedlab.inputs.scenario import is_toml
    from schedlab.sweeps.study_file import study_text
    from schedlab.sweeps.variations import as_number

    if is_toml(source) or not is_toml(file):
        raise InputError("--save-study writes a workload and flags to a file that ends in .toml; give those")
    settings = {"workload": source} | given | ({"seeds": as_number(given["seeds"])} if "seeds" in given else {})
    write_file(file, study_text(settings, grid, file.parent).encode(errors="replace"), overwrite)


def show_comparison(done: "Sweep", with_errors: Any, as_json: bool) -> None:
    """Print a comparison over seeds, or the table of one that kept going. Exit with status 1 if a run failed."""
    from schedlab.cli import show
    from schedlab.sweeps.api import by_label

    table = by_label(done) if with_errors is None else with_errors
    rows = dict(zip(table.index, records(table), strict=True)) if as_json else None
    if with_errors is None:
        _conclude(done, rows, partial(show.sweep, done))
    else:
        _conclude(done, rows, partial(show.marked, table), bool(table["error"].notna().any()))


def records(table: Any) -> Any:
    """Return a table's rows for JSON, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _conclude(done: "Sweep", as_json: object, print_table: Callable[[], None], has_failed: bool = False) -> None:
    from schedlab.cli import terminal

    if as_json is None:
        print_table()
    else:
        print(json.dumps(as_json, indent=2))
    terminal.warn(done.warnings)
    if has_failed or (done.table["status"] != "ok").any():
        raise typer.Exit(FAILED)


def check(
    study: StudyFile,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The figures to hold it to. Without it, only relations count.")
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Write the baseline from these runs.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the findings as JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    out: Folder = None,
    workers: Workers = None,
    dask: Dask = None,
    time_limit: TimeLimit = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the findings, as JSON.")] = False,
) -> None:
    """Fail if a study's figures have got worse."""
    from schedlab.cli import terminal
    from schedlab.regression.check import Check, read_checked_study
    from schedlab.regression.reports import notable_lines

    chosen = read_checked_study(study, _without_none({"time_limit": time_limit}))
    regression = Check(chosen, study, baseline, update, junit, markdown)
    done = _execute(chosen, out, workers, dask)
    findings = regression.evaluate(done)
    verdict, passed = regression.conclude(done, findings), all(finding.passed for finding in findings)
    if as_json:
        print(
            json.dumps(
                {"passed": passed, "verdict": verdict, "findings": [each._asdict() for each in findings]}, indent=2
            )
        )
    else:
        for line in (*notable_lines(findings), verdict):
            terminal.line(line)
    terminal.warn(done.warnings)
    if not passed:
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
