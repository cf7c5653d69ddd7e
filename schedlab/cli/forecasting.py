"""The command that forecasts when the waiting jobs will start."""

import json
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import check_file, write_file
from schedlab.cli import studies, terminal
from schedlab.cli.flags import all_flags
from schedlab.cli.options import Json, Overwrite, Source
from sim.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 200
_PICTURES = ("png", "pdf", "svg")
_STARTS = {"start_p10": "at best\n(10%)", "start_p50": "likely\n(50%)", "start_p90": "at worst\n(90%)"}


def flags() -> list[str]:
    """Return the names of the settings that a forecast takes."""
    from schedlab.inputs.settings import NOT_FOR_FORECASTS

    return [name for name in dict.fromkeys(["now", *all_flags()]) if name not in NOT_FOR_FORECASTS]


def forecast(
    workload: Source,
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", metavar="POLICY", help="The one that the site runs (easy).")
    ] = None,
    samples: Annotated[str, typer.Option(metavar="N", help="How many futures to draw.")] = "100",
    submit: Annotated[
        list[str] | None,
        typer.Option(metavar="JOB", help="Try a job alone, such as user=ann,cores=8,walltime=2h. Repeat it."),
    ] = None,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Forecast at many moments of a finished log, and say how well it went.")
    ] = False,
    moments: Annotated[str | None, typer.Option(metavar="N", help="With --backtest: how many moments (100).")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write the table, as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as PNG, PDF or SVG.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Say when each waiting job is likely to start."""
    import schedlab as sl
    from workloads.tabular.export import to_csv

    _check_flags(backtest, submit, moments, plot)
    for file in filter(None, (out, plot)):
        check_file(file, overwrite)
    counts: dict[str, Any] = {"samples": samples} | ({"moments": moments} if moments else {})
    if backtest:
        table = sl.backtest(workload, policy, **counts, **settings)
    else:
        table = sl.forecast(workload, policy, submit=submit or (), **counts, **settings)
    if out:
        write_file(out, to_csv(table).encode(), overwrite)
    if plot and len(table):
        write_file(plot, _picture(table, plot.suffix[1:].lower()), overwrite)
    if as_json:
        print(json.dumps(table.attrs["summary"] if backtest else studies.records(table), indent=2))
    elif backtest:
        _show_backtest(table.attrs["summary"])
    elif len(table):
        _show_forecast(table, len(submit or ()))
    terminal.warn(table.attrs["warnings"])


def _check_flags(backtest: bool, submit: list[str] | None, moments: str | None, plot: Path | None) -> None:
    if backtest and (submit or plot):
        raise InputError(f"--{'submit' if submit else 'plot'} is for one moment; leave out --backtest")
    if moments and not backtest:
        raise InputError("--moments goes with --backtest; give that too")
    if plot and plot.suffix[1:].lower() not in _PICTURES:
        raise InputError(f"{plot}: the name does not tell the kind of picture; end it in .png, .pdf or .svg")


def _picture(table: "pd.DataFrame", kind: str) -> bytes:
    from matplotlib.figure import Figure

    from schedlab.plots import forecasts

    figure = Figure(figsize=forecasts.size_for(table), layout="constrained")
    forecasts.forecast(table, ax=figure.subplots())
    picture = BytesIO()
    figure.savefig(picture, format=kind, dpi=150)
    return picture.getvalue()


def _show_forecast(table: "pd.DataFrame", added: int) -> None:
    import pandas as pd

    from sim.base.dates import format_moment
    from sim.base.units import format_duration

    now, origin = table.attrs["now"], table.attrs["origin"]
    waiting = table[: len(table) - added].sort_values("start_p50", kind="stable")
    terminal.line(f"At {format_moment(origin, now)}, {len(waiting):,} jobs wait. The times are from then.")

    def text(value: Any) -> str:
        return "" if pd.isna(value) else str(value)

    def after(start: float) -> str:
        return "never" if pd.isna(start) else format_duration(start - now) if start > now else "now"

    sizes = [name for name in ("user", "cores", "nodes") if name in table and table[name].notna().any()]
    rows = []
    for job in pd.concat([waiting[:_MOST_ROWS], table[len(waiting) :]]).to_dict("records"):
        limit = "" if pd.isna(job.get("walltime")) else format_duration(job["walltime"])
        starts = [after(job[name]) for name in (*_STARTS, "start_by_limits")]
        date = "" if origin is None or pd.isna(job["start_p50"]) else format_moment(origin, round(job["start_p50"]))
        why = text(job["message"]) or text(job["reason"])
        rows.append([text(job["job_id"]), *(text(job[name]) for name in sizes), limit, *starts, date, why])
    headings = ["job", *sizes, "limit", *_STARTS.values(), "by\nlimits", "likely at" if origin else "", "waits for"]
    terminal.print_table(headings, rows, left=(0, len(headings) - 1))
    if len(waiting) > _MOST_ROWS:
        terminal.line(f"and {len(waiting) - _MOST_ROWS:,} more, which --out writes too")


def _show_backtest(summary: dict[str, Any]) -> None:
    from sim.base.units import format_duration

    terminal.line(f"{summary['jobs']:,} forecasts at {summary['moments']:,} moments, beside the recorded starts")
    shares = {
        "inside": "between the 10% and 90% times",
        "earlier": "before the 10% time",
        "later": "after the 90% time",
    }
    rows = [[f"started {words}", f"{summary[name] or 0:.1%}"] for name, words in shares.items()]
    rows.append(["mean error of the likely start", format_duration(summary["mean_error"])])
    rows.append(["mean error of the start by limits", format_duration(summary["mean_error_by_limits"])])
    if summary["jobs_without_forecast"]:
        rows.append(["forecast never to start", f"{summary['jobs_without_forecast']:,}"])
    terminal.print_table(["", "figure"], rows)
