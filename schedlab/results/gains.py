"""Says who gains and who loses in each of several runs against one base, as tables of text and as warnings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schedlab.results.advice import FAR_FROM_LOG
from schedlab.results.formatting import format_change, format_figure, group_labels
from schedlab.results.result import Result
from sim.base.errors import InputError, suggest
from sim.results.groups import group_names

Runs = Mapping[str, Result]

FATES = ("wait less", "wait more", "lose jobs")


class TextTable(NamedTuple):
    """Holds a table as text, with the sentence that says how to read it."""

    caption: str
    headings: list[str]
    rows: list[list[str]]


def are_cases(runs: Runs) -> bool:
    """Tell whether these are several cases of a what-if, rather than policies."""
    return len(runs) > 1 and all("case" in run.settings for run in runs.values())


def base_label(runs: Runs, against: str | None) -> str:
    """Return the label of the run that `against` names, by itself or by its value, or else that of the first."""
    if against is None:
        return next(iter(runs))
    by_value = [label for label in runs if label.partition("=")[2] == against]
    if against not in runs and len(by_value) != 1:
        raise InputError(f"against: no run has the label {against!r}; {suggest(str(against), runs)}")
    return against if against in runs else by_value[0]


def groupings(by: str | Sequence[str] | None) -> list[list[str]]:
    """Return the groupings that a command or a report is asked for. In each, `+` joins names, as in `queue+size`."""
    names = [] if by is None else group_names(by)
    return [each.split("+") for name in names for each in name.split(",")]


def differences(runs: Runs, base: str, by: Sequence[str] | None) -> dict[str, pd.DataFrame]:
    """Return each other run's `difference` from the base, unless it has other jobs."""
    if by is not None:
        runs[base]._groups(by)
    tables = {}
    for label, run in runs.items():
        with suppress(InputError):
            if label != base:
                tables[label] = run.difference(runs[base], by)
    return tables


def advise_on_cases(runs: Runs, cases: int) -> None:
    """Adapt the warnings of a what-if's runs. Each policy has `cases` runs in a row, and the first is its base.

    Only a base is meant to match the log, and a setting has its use if any case uses it.
    """
    unused = set.intersection(*({each for each in run.warnings if " has no effect " in each} for run in runs.values()))
    labels = list(runs)
    for position, run in enumerate(runs.values()):
        run.warnings[:] = [each for each in run.warnings if " has no effect unless " not in each or each in unused]
        if position % cases:
            base = labels[position - position % cases]
            run.warnings[:] = [each for each in run.warnings if not each.startswith(FAR_FROM_LOG)]
            run.warnings.extend(_warnings_about_losses(run, runs[base], base))
            if _drops_site(run, runs[base]):
                run.warnings.append(
                    f"its cluster lacks the policy's options that the files of {base} set, so more than the nodes "
                    "differ; vary add_nodes to change only those"
                )


def _drops_site(run: Result, base: Result) -> bool:
    own, other = run.settings["policy"], base.settings["policy"]
    lacks_options = "before_site" in other and "before_site" not in own
    return lacks_options and own["name"] == other["name"] and run.cluster != base.cluster


def _warnings_about_losses(run: Result, base: Result, label: str) -> list[str]:
    try:
        whole = run.difference(base).to_dict("records")[0]
    except InputError:
        return [f"its jobs are not those of {label}, so they are not compared one by one"]
    if not whole["lost"]:
        return []
    text = f"{whole['lost']:,} of the jobs that complete in {label} do not complete here"
    if whole["core_hours_change"] < 0:
        share = -whole["core_hours_change"] / whole["base_core_hours"]
        text += f", and {share:.1%} less work is run, which can by itself shorten the waits"
    return [text]


def overall_table(runs: Runs, base: str) -> TextTable:
    """Return a row for each other run, with the jobs that it loses and its times over the jobs that can be compared."""
    rows = []
    for label, table in differences(runs, base, None).items():
        whole = table.to_dict("records")[0]
        counts = [f"{whole[name]:,}" for name in ("lost", "gained", "compared")]
        times = [format_figure("mean_wait", whole[name]) for name in ("base_mean_queued", "mean_queued")]
        rows.append([label, *counts, *times, format_change(whole["mean_queued_change"])])
    caption = (
        f"Job by job against {base}. A job is lost if it completes only there, and gained if it completes only here. "
        "The mean time in the queue is of the jobs that end alike in both."
    )
    return TextTable(caption, ["", "lost", "gained", "compared", "queued before", "queued after", "change"], rows)


def gains_table(runs: Runs, base: str, by: Sequence[str], most: int) -> TextTable:
    """Return a row for each group and a column for each other run. Of too many groups, the `most` affected stay."""
    own = runs[base].difference(runs[base], by)
    table = pd.DataFrame(
        {
            "jobs": own["jobs"].map("{:,}".format),
            "core-hours": own["core_hours"].map(lambda hours: format_figure("core_hours", hours)),
            "queued": own["mean_queued"].map(lambda seconds: format_figure("mean_wait", seconds)),
        }
    ).set_axis(pd.Index(group_labels(own)))
    changes = differences(runs, base, by)
    columns, ranks = [table], []
    for change in changes.values():
        names = pd.Index(group_labels(change))
        columns.append(pd.DataFrame(list(map(change_text, change.to_dict("records"))), names))
        ranks.append(ranks_of(change).set_axis(names))
    table = pd.concat(columns, axis="columns").fillna("-")
    caption = (
        f"By {' and '.join(by)}: the jobs under {base} with their mean time in the queue, "
        "and its change for those that end alike in both runs."
    )
    if len(table) > most and ranks:
        caption += f" These are the {most} most affected of {len(table):,}."
        best_ranks = pd.concat(ranks, axis="columns").min(axis="columns")
        table = table[table.index.isin(best_ranks.nsmallest(most).index)]
    headings = [", ".join(by), "jobs", "core-hours", "queued", *changes]
    rows = table[:most].reset_index().to_numpy().tolist()
    counts = [fates_of(change).value_counts() for change in changes.values()]
    rows += [[f"(how many {fate})", "", "", "", *(f"{each.get(fate, 0):,}" for each in counts)] for fate in FATES]
    return TextTable(caption, headings, rows)


def change_text(group: Mapping[Any, Any]) -> str:
    """Return a row of a `difference` as text such as `-2.5 h, 3 lost`."""
    parts = [format_change(group["mean_queued_change"])] if group["compared"] else []
    parts += [f"{group[name]:,} {name}" for name in ("lost", "gained") if group[name]]
    return ", ".join(parts) or "-"


def fates_of(difference: pd.DataFrame) -> "pd.Series[str]":
    """Return one of `FATES` for each group, or an empty text if nothing changes for it. Losing jobs goes first."""
    less, more, loses = FATES
    change = difference["mean_queued_change"].round(3)
    return pd.Series(np.select([difference["lost"] > 0, change > 0, change < 0], [loses, more, less], ""), change.index)


def ranks_of(difference: pd.DataFrame) -> "pd.Series[float]":
    """Rank each group among those of its fate, so that many who gain cannot crowd out a few who lose.

    The order is by the jobs lost, or else by the change in all the group's waiting. Unaffected groups come last.
    """
    fates = fates_of(difference)
    waiting = difference["mean_queued_change"].abs() * difference["compared"]
    effects = waiting.mask(difference["lost"] > 0, difference["lost"])
    return effects.groupby(fates).rank(method="first", ascending=False).mask(fates == "", np.inf)


def breakdown_table(run: Result, by: Sequence[str], most: int) -> TextTable:
    """Return one run's main figures for each group. Of too many groups, those with the most core-hours stay."""
    table = run.breakdown(by)
    caption = f"By {' and '.join(by)}."
    if len(table) > most:
        caption += f" These are the {most} of {len(table):,} with the most core-hours."
        table = table.nlargest(most, "core_hours").sort_index()
    shown = ("jobs", "completed", "core_hours", "mean_wait", "recorded_mean_wait", "p95_wait", "recorded_p95_wait")
    names = [name for name in shown if name in table]
    rows = [
        [label, *(format_figure(name, group[name]) for name in names)]
        for label, group in zip(group_labels(table), table.to_dict("records"), strict=True)
    ]
    return TextTable(caption, [", ".join(by), *(name.replace("_", " ") for name in names)], rows)
