"""The commands that read saved results."""

import sys
from glob import escape, glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import as_path, check_own_file, file_errors, write_file
from schedlab.cli.options import Against, By, Interactive, Interval, Labels, Overwrite, Where, pairs_in, warn_unused
from schedlab.cli.outputs import write_report
from sim.base.errors import InputError
from sim.base.pairs import parse_names

if TYPE_CHECKING:
    from schedlab.results.result import Result
    from schedlab.sweeps.sweep import Sweep

Saved = Annotated[Path, typer.Argument(metavar="RESULT", help="A folder written by --out.")]
Page = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="The page to write (report.html).")]


def explain(result: Saved, job: Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]) -> None:
    """Tell one job's story: each wait and each attempt."""
    from schedlab.cli import terminal
    from schedlab.results.result import load

    terminal.text(load(result).explain(job))


def status(
    result: Saved,
    time: Annotated[str, typer.Argument(metavar="TIME", help="A date, or a time on the workload's clock.")],
) -> None:
    """Show the nodes and jobs at one moment."""
    from schedlab.cli import show
    from schedlab.results.result import load
    from sim.results.status import origin_in

    run = load(result)
    show.status(run.status(time), origin_in(run))


def report(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="Folders written by --out.")],
    by: By = None,
    against: Against = None,
    out: Page = None,
    interactive: Interactive = False,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file on saved results, a comparison or a sweep."""
    from schedlab.reports.page import is_report
    from schedlab.sweeps.sweep import load_sweep

    if out is None:
        out = Path("report.html")
        check_own_file(out, is_report, "name the page to write with --out")
    are_sweeps = [is_sweep(each) for each in results]
    subject = load_sweep(results[0]) if are_sweeps == [True] else load_results(results)
    write_report(subject, out, overwrite, by, against, interactive)


def has_results(name: str) -> bool:
    """Tell whether a name is that of a saved result or comparison. `demo` is always the workload."""
    return name != "demo" and bool(glob(f"{escape(name)}/result.json") or glob(f"{escape(name)}/*/result.json"))  # noqa: PTH207


def load_results(folders: list[Path]) -> "dict[str, Result]":
    """Return the results in these folders, or just inside them, by label. Runs of one policy go by their folders."""
    from schedlab.plots.subjects import labelled
    from schedlab.results.result import load
    from schedlab.results.storage import MANIFEST

    found = [
        each for folder in folders for each in sorted(file.parent for file in folder.glob(f"*/{MANIFEST}")) or [folder]
    ]
    runs = sorted(
        ((load(folder), folder) for folder in found),
        key=lambda pair: pair[0].settings.get("case", {}).get("position", 0),
    )
    labels = [run._label for run, _ in runs]
    names = [
        f"{label} ({folder.name})" if labels.count(label) > 1 else label
        for label, (_, folder) in zip(labels, runs, strict=True)
    ]
    return (
        labelled([run for run, _ in runs])
        if len(set(names)) < len(names)
        else {name: run for name, (run, _) in zip(names, runs, strict=True)}
    )


def log(result: Saved) -> None:
    """Print the log that Parallel Java would have written."""
    from schedlab.cli import terminal
    from schedlab.results.result import load

    for line in load(result).log():
        terminal.line(line)


def export(
    result: Saved,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Such as jobs, waits, by_user or summary; of a sweep, also runs, means or differences."
        ),
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="csv, markdown or latex; or the schedule as swf or evalys.")
    ] = "csv",
    against: Against = None,
    metrics: Annotated[str | None, typer.Option(metavar="A+B", help="The figures in means or differences.")] = None,
    relative: Annotated[bool, typer.Option("--relative", help="Give differences in percent.")] = False,
    across: Annotated[str | None, typer.Option(metavar="AXIS", help="Give each value of this axis a column.")] = None,
    where: Where = None,
    interval: Interval = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="The unit of all times, such as min.")] = None,
    digits: Annotated[int | None, typer.Option(metavar="N", help="The decimals of all figures.")] = None,
    labels: Labels = None,
    bold_best: Annotated[bool, typer.Option("--bold-best", help="Set the best of each column in bold.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a table of a saved result or sweep."""
    from schedlab.results.result import check_table_name, load
    from schedlab.sweeps.sweep import load_sweep
    from workloads.tabular.export import to_text

    if out is None:
        warn_unused("without --out", overwrite=overwrite)
    of_sweep = is_sweep(result)
    is_difference = against is not None and (table or "").strip().lower().startswith("by_")
    look: dict[str, Any] = {"relative": relative, "across": across, "where": pairs_in(where), "interval": interval}
    look |= {"unit": unit, "labels": pairs_in(labels), "bold_best": bold_best}
    look = {name: value for name, value in look.items() if value} | ({} if digits is None else {"digits": digits})
    if not of_sweep or (table or "").lower() not in ("means", "differences"):
        warn_unused("without --table means or differences", **dict.fromkeys(look, True))
    if not of_sweep:
        warn_unused("on a single result", against=not is_difference and against, metrics=metrics)
    if of_sweep:
        text = _sweep_table(load_sweep(result), (table or "runs").lower(), format, against, metrics, look)
    elif format.lower() in ("swf", "evalys"):
        warn_unused(f"with --format {format}, which writes the schedule", table=table)
        text = _schedule_text(load(result), format.lower())
    elif against and is_difference:
        by = check_table_name(table or "").removeprefix("by_").split("+")
        text = to_text(load(result).difference(load(against), by), format)
    else:
        name = check_table_name(table or "jobs")
        text = to_text(load(result)._table(name), format)
    if out is None:
        sys.stdout.write(text)
    else:
        write_file(out, text.encode(), overwrite)


def _schedule_text(run: "Result", format: str) -> str:
    """Return a run's schedule as `swf`, or as the CSV that `evalys` reads."""
    from schedlab.cli import terminal
    from workloads.tabular.export import to_text
    from workloads.writers.schedules import schedule_as_swf, schedule_for_evalys

    if format == "evalys":
        return to_text(schedule_for_evalys(run.jobs, run.attempts, run.settings["workload"]["name"]), "csv")
    if run.settings.get("origin"):
        terminal.warn([f"the date of time 0 and its time zone are not written; they are {run.settings['origin']}"])
    return schedule_as_swf(run.jobs, run.attempts, run.cluster)


def is_sweep(folder: Path) -> bool:
    """Tell whether the folder holds a sweep."""
    from schedlab.sweeps.store import MARKER

    with file_errors(as_path(folder), "read"):
        return (folder / MARKER).is_file()


def _sweep_table(
    done: "Sweep", name: str, format: str, against: str | None, metrics: str | None, look: dict[str, Any]
) -> str:
    from workloads.tabular.export import to_text

    if name != "differences":
        warn_unused("without --table differences", against=against)
    if name not in ("means", "differences"):
        warn_unused("without --table means or differences", metrics=metrics)
        return to_text(done.table if name == "runs" else done.tables(name), format)
    against = against or done._against
    if name == "differences" and not against:
        raise InputError("differences need a baseline; name one with --against")
    chosen = parse_names(metrics) if metrics else None
    return done.to_text(format, chosen, against=against if name == "differences" else None, **look)
