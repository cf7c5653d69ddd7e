"""Makes the sections of the report on one run, or on several side by side."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from schedlab import plots
from schedlab.plots.subjects import window_bounds
from schedlab.reports import definitions
from schedlab.reports.groups import fidelity_section, gains_sections
from schedlab.reports.parts import NARROW, WIDE, Grid, Picture, Section, grid, picture
from schedlab.reports.recipe import recipe
from schedlab.results.advice import shared_remarks
from schedlab.results.counters import summaries_of
from schedlab.results.formatting import HEADLINE, energy_figures, flat_options, format_figure
from schedlab.results.gains import are_cases
from schedlab.results.result import Result
from sim.cluster.cluster import alike_nodes
from sim.model.job import STATES
from workloads.describe import describe_jobs

_MOST_ROWS = 30
MOST_SCHEDULES = 12
_MOST_OPTIONS = 100


def title(runs: Mapping[str, Result]) -> str:
    """Return a title that names the run, or counts the runs, and names their workloads."""
    names = ", ".join(dict.fromkeys(run.settings["workload"]["name"] for run in runs.values()))
    subject = next(iter(runs)) if len(runs) == 1 else f"{len(runs)} runs"
    return f"{subject} on {names}"


def sections(runs: Mapping[str, Result], by: str | Sequence[str] | None, base: str) -> Iterator[Section]:
    """Yield the report's sections in order. The other runs are set against `base`, and the log against the first."""
    label, first = next(iter(runs.items()))
    has_log = "recorded_start" in first.jobs and "recorded_jobs" in first.summary
    states = tuple(
        state for state in STATES if state == "completed" or any(run.summary[state] for run in runs.values())
    )
    yield Section(
        "Headline",
        tables=[_figures(runs, (*HEADLINE, "makespan")), _figures(runs, states)],
        remarks=_remarks(runs, "warnings"),
        definition=" ".join(definitions.FIGURES[name] for name in (*HEADLINE, "makespan")),
    )
    yield from gains_sections(runs, by, base)
    yield Section("Waits", pictures=_waits(runs, has_log))
    yield Section("The machine", pictures=_machine(runs, has_log))
    yield from _energy({label: run for label, run in runs.items() if run.energy is not None})
    if has_log:
        yield fidelity_section(label, first)
    yield Section("Each run" if len(runs) > 1 else "The schedule", pictures=_each(runs))
    yield _input(runs)
    every = pd.DataFrame(
        {
            label: {name: _written(name, value) for name, value in summary.items()}
            for label, summary in summaries_of(runs).items()
        }
    )
    table = grid(every.rename(index=lambda name: name.replace("_", " ")).reset_index(names="", allow_duplicates=True))
    yield Section("All figures", tables=[table._replace(headings=["figure", *runs])])
    yield from _site_options(first)
    versions = (", ".join(f"{name} {version}" for name, version in run.versions.items()) for run in runs.values())
    yield Section("To repeat it", f"Made with {'; '.join(dict.fromkeys(versions))}.", code=recipe(runs.values()))


def _site_options(run: Result) -> Iterator[Section]:
    """Yield a section on the policy's options that came from the cluster's files, if any did."""
    policy = run.settings["policy"]
    options = flat_options({name: policy["options"][name] for name in policy.get("before_site", ())})
    if options:
        table = pd.DataFrame(list(options.items())[:_MOST_OPTIONS], columns=["option", "value"])
        text = f"The options of {policy['name']} that the cluster's files set. Times are in seconds."
        if len(options) > _MOST_OPTIONS:
            text += f" These are the first {_MOST_OPTIONS} of {len(options):,}."
        yield Section("Settings", text, [grid(table, 2)])


def _written(name: str, value: object) -> str:
    return str(value).lower() if isinstance(value, str | bool) else format_figure(name, value)


def _figures(runs: Mapping[str, Result], names: tuple[str, ...]) -> Grid:
    rows = [[label, *(format_figure(name, run.summary[name]) for name in names)] for label, run in runs.items()]
    first = next(iter(runs.values())).summary
    if "mean_wait" in names and "recorded_jobs" in first:
        rows.append(["(recorded)", *(format_figure(name, first.get(f"recorded_{name}")) for name in names)])
    return grid(pd.DataFrame(rows, columns=["case" if are_cases(runs) else "policy", *names]))


def _remarks(runs: Mapping[str, Result], kind: str) -> list[str]:
    return [f"{', '.join(labels)}: {text}" if labels else text for labels, text in shared_remarks(runs, kind)]


def _size(runs: Mapping[str, Result]) -> tuple[float, float]:
    """Return the size in inches of a plot of lines, with room for the legend."""
    return NARROW, 3.3 + 0.15 * sum(1 + len(label) // 44 for label in runs)


def _bar_size(runs: Mapping[str, Result]) -> tuple[float, float]:
    return NARROW, 1.4 + len(runs) * (0.42 + 0.16 * (min(max(map(len, runs)), 90) // 24))


def _waits(runs: Mapping[str, Result], has_log: bool) -> list[Picture]:
    return [
        picture("How long jobs waited", partial(plots.waits, recorded=has_log), runs, size=_size(runs)),
        picture("How much they were slowed", plots.slowdowns, runs, size=_size(runs)),
        picture("The queue over time", partial(plots.queue_length, recorded=has_log), runs, size=_size(runs)),
        picture("Why jobs waited", plots.wait_reasons, runs, size=_bar_size(runs))._replace(
            definition=definitions.of_reasons(runs)
        ),
    ]


def _machine(runs: Mapping[str, Result], has_log: bool) -> list[Picture]:
    return [
        picture("Utilization over time", partial(plots.utilization, recorded=has_log), runs, size=_size(runs)),
        picture("Where the capacity went", plots.ledger, runs, size=_bar_size(runs)),
    ]


def _energy(runs: Mapping[str, Result]) -> Iterator[Section]:
    if runs:
        pictures = [picture("Where the energy went", plots.energy, runs, size=_bar_size(runs))]
        pictures += [
            picture("Power over time", plots.power, {label: runs[label]}) for label in list(runs)[:MOST_SCHEDULES]
        ]
        table = _figures(runs, tuple(energy_figures(run.summary for run in runs.values())))
        yield Section("Energy", tables=[table], pictures=pictures)


def _each(runs: Mapping[str, Result]) -> list[Picture]:
    shown = [{label: run} for label, run in runs.items()][:MOST_SCHEDULES]
    window = window_bounds(None, runs.values())
    return [
        *(_schedule(run, window) for run in shown),
        *(picture("Which jobs waited", partial(plots.waits_by_size, beside=runs), run) for run in shown),
    ]


def _schedule(run: Mapping[str, Result], window: tuple[float, float]) -> Picture:
    narrow, wide = (
        picture("What ran where", partial(plots.gantt, window=window), run, size=(width, 4)) for width in (NARROW, WIDE)
    )
    return narrow._replace(wide=wide.source)


def _input(runs: Mapping[str, Result]) -> Section:
    label, run = next(iter(runs.items()))
    figures = [
        (name.replace("_", " "), format_figure(name, value))
        for name, value in describe_jobs(run.jobs, run.cluster).items()
    ]
    nodes = alike_nodes(run.cluster)
    rest = [f"and {len(nodes) - _MOST_ROWS:,} more rows of nodes"] if len(nodes) > _MOST_ROWS else []
    return Section(
        "The input",
        f"The jobs as {label} got them, after any transforms. Skipped and changed rows are told at the top.",
        [grid(pd.DataFrame(figures, columns=["workload", ""])), grid(nodes[:_MOST_ROWS])],
        [*rest, *_remarks(runs, "notes")],
    )
