"""Prints results, sweeps, workloads and policies as tables."""

import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from textwrap import fill
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from policies.base import FunctionPolicy, Policy, option_fields
from policies.traits import label
from schedlab.cli.terminal import line, print_table, printable, text
from schedlab.results import gains
from schedlab.results.advice import shared_remarks
from schedlab.results.formatting import HEADLINE, as_typed, energy_figures, format_figure
from schedlab.results.result import Result
from sim.base.dates import format_moment
from sim.base.units import format_duration, format_time
from sim.cluster.cluster import Cluster
from sim.model.job import STATES
from sim.results.status import Status
from workloads.workload import Workload

if TYPE_CHECKING:
    from schedlab.sweeps.sweep import Sweep

_HEADLINE = (*HEADLINE, "makespan")
_FAILURE_FIGURES = ("availability", "node_failures", "false_alarms", "mean_detection_delay", "retries")
_WHERE_DECLARED = ("gpu_utilization", "memory_utilization", "max_user_slowdown", "carbon", "cost")
_MOST_ROWS = 200
_MOST_GROUPS = 40
_SHORT = {
    "utilization": "util.",
    "mean_bounded_slowdown": "mean\nslowdown",
    "availability": "avail.",
    "node_failures": "nodes\nfailed",
    "mean_detection_delay": "noticed\nafter",
}


def result(run: Result) -> None:
    """Print one run's figures, why its jobs waited, and where its capacity went."""
    text(f"{run.settings['policy']['name']} on {_input_line(run)}")
    _figures(_telling_figures(run))
    if "recorded_jobs" in run.summary:
        _simulated_and_recorded(run.summary)
    if len(run.waits):
        _wait_reasons(run)
    _capacity(run)
    if run.energy and (total := sum(run.energy.values())):
        rows = [
            [name, f"{part / total:.1%}", format_figure("energy", part)] for name, part in run.energy.items() if part
        ]
        print_table(["energy", "share", "in all"], rows)


def _telling_figures(run: Result) -> dict[str, Any]:
    """Return the summary without the figures that are shown elsewhere, or that say nothing of this run."""
    hidden = {"jobs", "main_wait_reason", "jobs_without_limit", "oracle"}
    if run.settings["policy"]["options"].get("estimator") == "limit":
        hidden.update(("mean_estimate_error", "median_estimate_ratio"))
    if not _had_failures(run):
        hidden.update(_FAILURE_FIGURES)
    hidden.update(name for name in run.summary if name.startswith("recorded_"))
    hidden.update(name for name in _WHERE_DECLARED if run.summary.get(name) is None)
    return {name: value for name, value in run.summary.items() if name not in hidden}


def _simulated_and_recorded(summary: Mapping[str, Any]) -> None:
    rows = []
    for name in ("utilization", "mean_wait", "median_wait", "p95_wait"):
        simulated, recorded = summary[name], summary[f"recorded_{name}"]
        rows.append([name.replace("_", " "), format_figure(name, simulated), format_figure(name, recorded)])
    print_table(["", "simulated", "recorded"], rows)


def _capacity(run: Result) -> None:
    capacity = sum(run.ledger.values())
    if capacity:
        rows = [[name, f"{part / capacity:.1%}", f"{part / 3600:,.1f}"] for name, part in run.ledger.items() if part]
        print_table(["capacity", "share", "core-hours"], rows)
    if run.lost_work:
        rows = [[cause, f"{lost / 3600:,.1f}"] for cause, lost in run.lost_work.items()]
        print_table(["work lost to", "core-hours"], rows)


def _wait_reasons(run: Result) -> None:
    waits = run.waits.assign(code=run.waits["code"].astype("string").fillna(""))
    waited = waits.groupby(["reason", "code", "message"])["seconds"].sum().sort_values(ascending=False)
    rows = [
        [reason, code, f"{seconds / waited.sum():.1%}", format_duration(seconds), words]
        for reason, code, words, seconds in waited.reset_index().itertuples(index=False)
    ]
    heading = "code" if any(row[1] for row in rows) else ""
    print_table(["waiting for", heading, "share", "in all", ""], rows, left=(0, 4))


def comparison(runs: Mapping[str, Result]) -> None:
    """Print the figures of several runs with a row for each, and then the states that their jobs ended in."""
    first = next(iter(runs.values()))
    text(_input_line(first))
    summaries = {label: run.summary for label, run in runs.items()}
    kind = "case" if gains.are_cases(runs) else "policy"
    recorded = {}
    if "recorded_jobs" in first.summary:
        recorded["(recorded)"] = {name: first.summary.get(f"recorded_{name}") for name in _HEADLINE}
    _side_by_side(kind, summaries | recorded, _HEADLINE)
    further = [name for run in runs.values() for name in run.settings.get("metrics", ())]
    if any(summary.get("gpu_utilization") for summary in summaries.values()):
        further = ["gpu_utilization", "mean_turnaround", *further]
    if further:
        _side_by_side(kind, summaries, list(dict.fromkeys(further)))
    if of_energy := energy_figures(summaries.values()):
        _side_by_side(kind, summaries, of_energy)
    if all("completed_workflows" in summary for summary in summaries.values()):
        _side_by_side(kind, summaries, ("completed_workflows", "mean_workflow_makespan"))
    if any(map(_had_failures, runs.values())):
        _side_by_side(kind, summaries, ("goodput", *_FAILURE_FIGURES))
    _states(kind, runs)


def groups(runs: Mapping[str, Result], base: str, by: list[str] | None) -> None:
    """Print the figures of each grouping: those of the only run, or the changes from the base in the others."""
    if len(runs) == 1:
        tables = [gains.breakdown_table(runs[base], names, _MOST_GROUPS) for names in gains.groupings(by)]
    else:
        tables = [gains.overall_table(runs, base)] if by or gains.are_cases(runs) else []
        tables += [gains.gains_table(runs, base, names, _MOST_GROUPS) for names in gains.groupings(by)]
    for table in tables:
        text("\n" + fill(table.caption, 100))
        print_table([printable(heading) for heading in table.headings], table.rows)


def _states(kind: str, runs: Mapping[str, Result]) -> None:
    """Print the count in each state. Those that no job reached are named below the table, to keep it narrow."""
    states = [state for state in STATES if any(run.summary[state] for run in runs.values())]
    rows = []
    for name, run in runs.items():
        counts = [f"{run.summary[state]:,}" for state in states]
        rows.append([name, *counts, _main_reason(run)])
    print_table([kind, *states, "main wait reason"], rows, left=(0, len(states) + 1))
    absent = [f"0 {state}" for state in STATES if state not in states]
    if absent:
        text(f"Under every {kind}: " + ", ".join(absent))


def _side_by_side(kind: str, summaries: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> None:
    print_table(
        [kind, *(_SHORT.get(name, name.replace("_", "\n")) for name in names)],
        ([label, *(format_figure(name, summary.get(name)) for name in names)] for label, summary in summaries.items()),
    )


def _had_failures(run: Result) -> bool:
    return bool(len(run.outages) or run.summary["retries"] or run.lost_work or run.ledger["overhead"])


def sweep(done: "Sweep", interval: str = "t") -> None:
    """Print a sweep's means, and its differences from the baseline if it has one."""
    runs, seeds = len(done.table), done.table["seed"].nunique()
    heading = f"{runs:,} {'run' if runs == 1 else 'runs'}"
    if done._reused:
        heading += f", {done._reused:,} from the store"
    if seeds > 1:
        note = "where ± is the 95% interval" if interval == "t" else f"with 95% {interval} intervals"
        heading += f"; means of {seeds:,} seeds, {note}"
    text(heading)
    if not done._has_figures:
        return
    _overview(done._overview(interval=interval), len(done.axes))
    if done._against is not None:
        differences = done._overview(against=done._against, interval=interval)
        if len(differences):
            text(f"\nLess {done._against}, seed by seed:")
            _overview(differences, len(done.axes))


def _overview(table: Any, axes: int) -> None:
    headings = [
        name if at < axes else _SHORT.get(name, name.replace("_", "\n")) for at, name in enumerate(table.columns)
    ]
    rows = table[:_MOST_ROWS].astype(object).where(table.notna(), "").to_numpy()
    print_table(
        headings,
        ([f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
        left=range(axes),
    )
    if len(table) > _MOST_ROWS:
        text(f"and {len(table) - _MOST_ROWS:,} more; export --table means has them all")


def advice(runs: Mapping[str, Result]) -> None:
    """Print each warning and note once, with the policy's label unless it holds for all runs."""
    for kind in ("warning", "note"):
        for labels, remark in shared_remarks(runs, f"{kind}s"):
            scope = f" ({', '.join(labels)})" if labels else ""
            print(printable(f"{kind}{scope}: {remark}"), file=sys.stderr)


def marked(table: Any) -> None:
    """Print a comparison that kept going: a row for every policy, and then why those failed that did."""
    rows = table.astype(object).where(table.notna(), None).to_dict("index")
    states = [state for state in STATES if state in table and table[state].any()]
    _side_by_side(str(table.index.name), rows, (*HEADLINE, *states))
    for name, error in table["error"].dropna().items():
        line(f"FAILED  {name}: {error}")


def policy_list(policies: Sequence[Policy]) -> None:
    """Print a line for each policy."""
    width = max(len(label(each)) for each in policies)
    for each in policies:
        line(f"{label(each):{width}}  {_about(each)}")
    text("\nTheir options follow. For those of one alone, give its name.\n")


def _about(chosen: Policy) -> str:
    described = chosen.function if isinstance(chosen, FunctionPolicy) else type(chosen)
    return (described.__doc__ or "").strip().partition("\n")[0]


def policy(chosen: Policy) -> None:
    """Print what a policy does, and its options with their values and meanings."""
    text(f"{label(chosen)}: {_about(chosen)}")
    print_table(["option", "default", "meaning"], option_rows(chosen), left=(0, 1, 2), wrap=True)
    text("")


def option_rows(chosen: Policy) -> list[list[str]]:
    """Return the name, value and meaning of each of a policy's options."""
    rows = []
    for name, field in option_fields(chosen).items():
        sentences = [field.description] if field.description else []
        if get_origin(field.annotation) is Literal:
            sentences.append(f"One of: {', '.join(get_args(field.annotation))}")
        rows.append([name, as_typed(getattr(chosen, name, None)), ". ".join(sentences)])
    return rows


def status(moment: Status, origin: datetime | None) -> None:
    """Print the tables of nodes and jobs at one moment. With an origin, times are dates."""
    jobs = moment.jobs
    if "since" in jobs and jobs["since"].dtype == float:
        jobs = jobs.assign(since=[format_moment(origin, time) for time in jobs["since"]])
    for table in (moment.nodes, jobs):
        cells = (
            table.astype(object)
            .map(lambda cell: format_time(cell) if isinstance(cell, float) else str(cell))
            .mask(table.isna(), "")
        )
        # Plain padding, as rich would take minutes over the rows of a large cluster.
        rows = [list(table.columns), *([printable(cell) for cell in row] for row in cells.to_numpy())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
        print()
    for each in moment.footer:
        line(each)


def workload(jobs: Workload, cluster: Cluster | None, figures: Mapping[str, Any], steps: list[str]) -> None:
    """Print a workload's figures and columns, and what reading and transforming it skipped or changed."""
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
    print_table(
        ["figure", "value"],
        ([name.replace("_", " "), format_figure(name, value)] for name, value in figures.items()),
    )
