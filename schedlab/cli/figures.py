"""The command that draws a saved result or sweep, and the figure and table that a sweep can write for a paper."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import check_file, write_file
from schedlab.cli.options import Against, Interval, Labels, Overwrite, Where, pairs_in
from schedlab.cli.saved import is_sweep, load_results
from sim.base.errors import InputError, suggest
from sim.base.pairs import parse_names

if TYPE_CHECKING:
    from schedlab.sweeps.sweep import Sweep

_KINDS = "gantt, waits, wait_reasons, utilization, moment, power and others; of a sweep, curves, panels or differences"
_FORMATS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
"""Each without the date, so that the same figure is the same bytes."""
_TABLE_FORMATS = {".tex": "latex", ".md": "markdown", ".csv": "csv"}


def _option(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about)


def plot(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A folder written by --out.")],
    kind: Annotated[str, typer.Argument(metavar="PLOT", help=f"{_KINDS}.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="A file that ends in .pdf, .svg or .png.")],
    x: Annotated[str | None, _option("AXIS", "What runs across; for trade_off, a figure.")] = None,
    y: Annotated[str | None, _option("AXIS", "For heat_map, the second axis; for trade_off, a figure.")] = None,
    metric: Annotated[str | None, _option("A+B", "The figure (mean_wait); panels takes several.")] = None,
    by: Annotated[str | None, _option("NAME", "The axis that gets panels, or a grouping of jobs.")] = None,
    against: Against = None,
    where: Where = None,
    interval: Interval = None,
    labels: Labels = None,
    log: Annotated[bool, typer.Option("--log", help="Make the figure's axis logarithmic.")] = False,
    relative: Annotated[bool, typer.Option("--relative", help="Give differences in percent.")] = False,
    color: Annotated[str | None, _option("COLUMN", "Colour a Gantt chart's jobs, such as by user or wait.")] = None,
    window: Annotated[str | None, _option("FROM..TO", "Show only this part, such as 2d..3d.")] = None,
    time: Annotated[str | None, _option("TIME", "The time or date for moment.")] = None,
    paper: Annotated[str | None, _option("column|page", "Size it for a paper.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a saved result, comparison or sweep."""
    from schedlab import plots
    from schedlab.sweeps.sweep import load_sweep

    name = kind.strip().lower().replace("-", "_")
    known = [each for each in plots.__all__ if each not in ("paper", "forecast", "gains")]
    if name not in known:
        raise InputError(f"unknown plot {kind!r}; {suggest(name, known)}")
    check_figure(out, overwrite)
    subject: Any = load_sweep(result) if is_sweep(result) else load_results([result])
    metrics = parse_names(metric) if metric and name == "panels" else None
    given: dict[str, Any] = {"x": x, "y": y, "by": by, "color": color}
    given |= {"metrics": metrics} if metrics else {"metric": metric}
    given |= {"against": against or (getattr(subject, "_against", None) if name == "differences" else None)}
    given |= {"where": pairs_in(where), "interval": interval, "labels": pairs_in(labels), "log": log}
    given |= {"relative": relative, "window": window, "time": time}
    arguments = {flag: value for flag, value in given.items() if value}
    function = getattr(plots, name)
    parameters = list(inspect.signature(function).parameters.values())[1:]
    for flag in arguments.keys() - {each.name for each in parameters}:
        raise InputError(f"--{flag} does not apply to {name}; leave it out")
    for each in parameters:
        if each.default is each.empty and each.name not in arguments:
            raise InputError(f"{name} needs --{each.name}; give that")
    _write_figure(lambda: function(subject, **arguments), out, paper, overwrite)


def check_figure(file: Path, overwrite: bool) -> None:
    """Refuse a file that a figure cannot be written to."""
    if file.suffix.lower().removeprefix(".") not in _FORMATS:
        raise InputError(f"{file}: the ending does not name a format; end it in .pdf, .svg or .png")
    check_file(file, overwrite)


def check_table(file: Path, overwrite: bool) -> None:
    """Refuse a file that a table cannot be written to."""
    if file.suffix.lower() not in _TABLE_FORMATS:
        raise InputError(f"{file}: the ending does not name a format; end it in .tex, .md or .csv")
    check_file(file, overwrite)


def _write_figure(draw: Callable[[], Any], file: Path, paper: str | None, overwrite: bool) -> None:
    from matplotlib import pyplot, rc_context

    from schedlab import plots

    format, buffer = file.suffix.lower().removeprefix("."), BytesIO()
    with (
        nullcontext() if paper is None else plots.paper(paper),
        rc_context({"svg.hashsalt": "schedlab", "pdf.fonttype": 42}),
    ):
        figure = draw().figure
        figure.savefig(buffer, format=format, dpi=200, metadata=_FORMATS[format])
    pyplot.close(figure)
    write_file(file, buffer.getvalue(), overwrite)


def write_for_paper(
    done: "Sweep", figure: Path | None, table: Path | None, interval: str, labels: dict[str, str], overwrite: bool
) -> None:
    """Write a sweep's main figure at the width of a column, and its table, of changes if it has a baseline."""
    from schedlab import plots
    from schedlab.plots.sweeps import spans_tenfold

    metrics = done._shown or ["mean_wait"]
    # The last axis that is not the policy runs across, and the one before it gets panels.
    axes = sorted(done.axes, key=lambda axis: (axis != "policy", axis not in ("workload", "case")))
    if figure and not axes:
        raise InputError("--figure needs something that varies; give --vary, or several policies")
    if figure:
        by = axes[-2] if len(axes) > 1 and axes[-2] != "policy" else None
        log = [metric for metric in metrics if spans_tenfold(done, metric)]
        options: dict[str, Any] = {"by": by, "log": log, "interval": interval, "labels": labels}
        _write_figure(
            lambda: plots.panels(done, axes[-1], metrics, **options), figure, "page" if by else "column", overwrite
        )
    if table:
        against = done._against
        text = done.to_text(
            _TABLE_FORMATS[table.suffix.lower()],
            metrics,
            against=against,
            relative=against is not None,
            interval=interval,
            labels=labels,
        )
        write_file(table, text.encode(), overwrite)
