"""Tables for the terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from policies.base import Policy, option_fields
from policies.traits import label
from schedlab.results.advice import shared_remarks
from schedlab.results.formatting import HEADLINE, as_typed, format_figure
from schedlab.results.result import Result
from sim.base.units import format_duration, format_time
from sim.cluster.cluster import Cluster
from sim.model.job import STATES
from sim.results.status import Status
from workloads.workload import Workload

if TYPE_CHECKING:
    from schedlab.sweeps.sweep import Sweep

_HEADLINE = (*HEADLINE, "makespan")
_FAILURE_FIGURES = ("availability", "node_failures", "false_alarms", "mean_detection_delay", "retries")
_MOST_ROWS = 200
_SHORT = {
    "utilization": "util.",
    "mean_bounded_slowdown": "mean\nslowdown",
    "availability": "avail.",
    "node_failures": "nodes\nfailed",
    "mean_detection_delay": "noticed\nafter",
}


def result(run: Result) -> None:
    text(f"{run.settings['policy']['name']} on {_input_line(run)}")
    hidden: tuple[str, ...] = ("jobs", "main_wait_reason", "jobs_without_limit", "oracle")
    if run.settings["policy"]["options"].get("estimator") == "limit":
        hidden += ("mean_estimate_error", "median_estimate_ratio")
    if not _had_failures(run):
        hidden += _FAILURE_FIGURES
    _figures(
        {name: value for name, value in run.summary.items() if name not in hidden and not name.startswith("recorded_")}
    )
    if "recorded_jobs" in run.summary:
        names = ("utilization", "mean_wait", "median_wait", "p95_wait")
        rows = (
            [name.replace("_", " "), *(format_figure(name, run.summary[kind + name]) for kind in ("", "recorded_"))]
            for name in names
        )
        _table(["", "simulated", "recorded"], rows)
    if len(run.waits):
        _wait_reasons(run)
    if capacity := sum(run.ledger.values()):
        rows = ([name, f"{part / capacity:.1%}", f"{part / 3600:,.1f}"] for name, part in run.ledger.items() if part)
        _table(["capacity", "share", "core-hours"], rows)
    if run.lost_work:
        _table(
            ["work lost to", "core-hours"], ([cause, f"{lost / 3600:,.1f}"] for cause, lost in run.lost_work.items())
        )


def _wait_reasons(run: Result) -> None:
    waits = run.waits.assign(code=run.waits["code"].astype("string").fillna(""))
    waited = waits.groupby(["reason", "code", "message"])["seconds"].sum().sort_values(ascending=False)
    rows = [
        [reason, code, f"{seconds / waited.sum():.1%}", format_duration(seconds), words]
        for reason, code, words, seconds in waited.reset_index().itertuples(index=False)
    ]
    heading = "code" if any(row[1] for row in rows) else ""
    _table(["waiting for", heading, "share", "in all", ""], rows, left=(0, 4))


def comparison(runs: Mapping[str, Result]) -> None:
    text(_input_line(next(iter(runs.values()))))
    summaries = {label: run.summary for label, run in runs.items()}
    first = next(iter(summaries.values()))
    recorded = (
        {"(recorded)": {name: first.get(f"recorded_{name}") for name in _HEADLINE}} if "recorded_jobs" in first else {}
    )
    _side_by_side(summaries | recorded, _HEADLINE)
    if all("completed_workflows" in summary for summary in summaries.values()):
        _side_by_side(summaries, ("completed_workflows", "mean_workflow_makespan"))
    if any(map(_had_failures, runs.values())):
        _side_by_side(summaries, ("goodput", *_FAILURE_FIGURES))
    # States that no job reached are named below the table, to keep it narrow.
    states = [state for state in STATES if any(summary[state] for summary in summaries.values())]
    _table(
        ["policy", *states, "main wait reason"],
        ([label, *(f"{run.summary[state]:,}" for state in states), _main_reason(run)] for label, run in runs.items()),
        left=(0, len(states) + 1),
    )
    if absent := [state for state in STATES if state not in states]:
        text("Under every policy: " + ", ".join(f"0 {state}" for state in absent))


def _side_by_side(summaries: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> None:
    _table(
        ["policy", *(_SHORT.get(name, name.replace("_", "\n")) for name in names)],
        ([label, *(format_figure(name, summary[name]) for name in names)] for label, summary in summaries.items()),
    )


def _had_failures(run: Result) -> bool:
    return bool(len(run.outages) or run.summary["retries"] or run.lost_work or run.ledger["overhead"])


def sweep(done: "Sweep") -> None:
    runs, seeds = len(done.table), done.table["seed"].nunique()
    heading = f"{runs:,} {'run' if runs == 1 else 'runs'}" + (
        f", {done._reused:,} from the store" if done._reused else ""
    )
    text(heading + (f"; means of {seeds:,} seeds, where ± is the 95% interval" if seeds > 1 else ""))
    if done._has_figures:
        _overview(done._overview(), len(done.axes))
        if done._against is not None and len(differences := done._overview(against=done._against)):
            text(f"\nLess {done._against}, seed by seed:")
            _overview(differences, len(done.axes))


def _overview(table: Any, axes: int) -> None:
    headings = [
        name if at < axes else _SHORT.get(name, name.replace("_", "\n")) for at, name in enumerate(table.columns)
    ]
    rows = table[:_MOST_ROWS].astype(object).where(table.notna(), "").to_numpy()
    _table(
        headings,
        ([f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
        left=range(axes),
    )
    if len(table) > _MOST_ROWS:
        text(f"and {len(table) - _MOST_ROWS:,} more; export --table means has them all")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(_printable(f"warning: {warning}"), file=sys.stderr)


def advice(runs: Mapping[str, Result]) -> None:
    """Each warning and note once, with the policy's label unless it holds for all."""
    for kind in ("warning", "note"):
        for labels, remark in shared_remarks(runs, f"{kind}s"):
            scope = f" ({', '.join(labels)})" if labels else ""
            print(_printable(f"{kind}{scope}: {remark}"), file=sys.stderr)


def policy(chosen: Policy) -> None:
    about = (type(chosen).__doc__ or "").strip().partition("\n")[0]
    text(f"{label(chosen)}: {about}")
    rows = []
    for name, field in option_fields(chosen).items():
        choices = (
            ", ".join(getattr(field.annotation, "__args__", ())) if "Literal[" in str(field.annotation)[:16] else ""
        )
        meaning = ". ".join(filter(None, [field.description, choices and f"One of: {choices}"]))
        rows.append([name, as_typed(getattr(chosen, name, None)), meaning])
    _table(["option", "default", "meaning"], rows, left=(0, 1, 2), wrap=True)
    text("")


def status(moment: Status) -> None:
    for table in (moment.nodes, moment.jobs):
        cells = (
            table.astype(object)
            .map(lambda cell: format_time(cell) if isinstance(cell, float) else str(cell))
            .mask(table.isna(), "")
        )
        # Plain padding, as rich would take minutes over the rows of a large cluster.
        rows = [list(table.columns), *([_printable(cell) for cell in row] for row in cells.to_numpy())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
        print()
    for each in moment.footer:
        line(each)


def workload(jobs: Workload, cluster: Cluster | None, figures: Mapping[str, Any], steps: list[str]) -> None:
    text(jobs.name + (f" on {_machine(cluster)}" if cluster else ""))
    _figures(figures)
    text("\ncolumns: " + ", ".join(jobs.jobs.columns))
    for remark in (*jobs.report.findings(), *jobs.report.notes, *steps):
        text(remark)


def _input_line(run: Result) -> str:
    return f"{run.settings['workload']['name']}: {len(run.jobs):,} jobs, {_machine(run.cluster)}"


def _machine(cluster: Cluster) -> str:
    return f"{len(cluster.nodes):,} nodes, {cluster.cores:,} cores"


def _main_reason(run: Result) -> str:
    if (reason := run.summary["main_wait_reason"]) is None:
        return "-"
    seconds = run.waits["seconds"]
    return f"{reason} ({seconds[run.waits['reason'] == reason].sum() / seconds.sum():.0%})"


def _figures(figures: Mapping[str, Any]) -> None:
    _table(
        ["figure", "value"],
        ([name.replace("_", " "), format_figure(name, value)] for name, value in figures.items()),
    )


def _table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,), wrap: bool = False
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if at in left else "right", no_wrap=at < len(headings) - 1)
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    # Figures are never cut to fit: a narrow terminal wraps the lines instead.
    console = Console(width=max(Console().width, 70) if wrap else 1000)
    with console.capture() as captured:
        console.print(table)
    print("\n" + "\n".join(line.rstrip() for line in captured.get().splitlines()))


def line(words: str) -> None:
    print(_printable(words))


def text(lines: str) -> None:
    print("\n".join(map(_printable, lines.split("\n"))))


def _printable(text: str) -> str:
    """Names from a trace must not reach the terminal as control codes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
