"""Lays figures out in rows and columns, and writes them as Markdown or LaTeX."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from schedlab.results.formatting import worse_way
from schedlab.tables.columns import Column, Look
from sim.model.job import STATES
from workloads.tabular.export import latex_text, markdown_text, text_format

_RIVALS = ("policy", "case")
"""The best is sought among the rows that differ only in these."""


class Cell(NamedTuple):
    """Holds one cell's text."""

    text: str
    is_bold: bool = False


class Printed(NamedTuple):
    """Holds a table as text. Its first `keys` columns name the rows."""

    keys: int
    groups: list[tuple[str, int]]
    """A heading above the columns of figures, for each so many of them."""
    headings: list[str]
    rows: list[list[Cell]]
    notes: list[str]

    def to_text(self, format: str) -> str:
        """Return the table as `latex`, with the rules of booktabs, or as `markdown`."""
        return self._latex() if text_format(format) == "latex" else self._markdown()

    def _markdown(self) -> str:
        above = [""] * self.keys + [f"{group}: " for group, count in self.groups for _ in range(count)]
        headings = [markdown_text((above[at] if self.groups else "") + each) for at, each in enumerate(self.headings)]
        rule = ["---" if at < self.keys else "--:" for at in range(len(headings))]
        rows = [
            [f"**{markdown_text(text)}**" if bold else markdown_text(text) for text, bold in row] for row in self.rows
        ]
        table = "".join(f"| {' | '.join(row)} |\n" for row in (headings, rule, *rows))
        return table + (f"\n{markdown_text(' '.join(self.notes))}\n" if self.notes else "")

    def _latex(self) -> str:
        width = len(self.headings)
        lines = [rf"\begin{{tabular}}{{@{{}}{'l' * self.keys}{'r' * (width - self.keys)}@{{}}}}", r"\toprule"]
        if self.groups:
            spans = [rf"\multicolumn{{{count}}}{{c}}{{{latex_text(group)}}}" for group, count in self.groups]
            rules, last = "", self.keys
            for _, count in self.groups:
                rules, last = rules + rf"\cmidrule(l){{{last + 1}-{last + count}}}", last + count
            lines += [" & ".join([""] * self.keys + spans) + r" \\", rules]
        lines += [" & ".join(map(_stacked, self.headings, range(-self.keys, width))) + r" \\", r"\midrule"]
        for row in self.rows:
            cells = (rf"{{\bfseries\boldmath {latex_text(text)}}}" if bold else latex_text(text) for text, bold in row)
            lines.append(" & ".join(cells) + r" \\")
        lines.append(r"\bottomrule")
        lines += [
            rf"\multicolumn{{{width}}}{{@{{}}l@{{}}}}{{\footnotesize {latex_text(note)}}} \\" for note in self.notes
        ]
        return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _stacked(heading: str, place: int) -> str:
    """A long heading of figures goes on two lines, as it would otherwise set the width of its column."""
    spaces = [at for at, letter in enumerate(heading) if letter == " "]
    if place < 0 or len(heading) <= 16 or not spaces:
        return latex_text(heading)
    middle = min(spaces, key=lambda at: abs(2 * at - len(heading)))
    return rf"\shortstack[r]{{{latex_text(heading[:middle])}\\{latex_text(heading[middle + 1 :])}}}"


def lay_out(
    figures: pd.DataFrame,
    keys: Sequence[str],
    across: str | None,
    kinds: Mapping[str, str],
    look: Look,
    notes: list[str],
) -> Printed:
    """Return the table of `figures`, which has the `keys`, any `across`, `metric`, `value`, `low` and `high`.

    `kinds` has the metrics in order, each with its kind of `Column`.
    """
    figures = figures.assign(
        row=figures.groupby(list(keys), sort=False, dropna=False).ngroup() if keys else 0,
        group=figures[across].map(partial(_heading, across, look)) if across else "",
    )
    figures = figures.assign(is_best=_is_best(figures, keys) if look.bold_best else False)
    look.check_names(list(kinds))
    alike = _states_alike(figures, kinds)
    columns = {
        metric: Column(metric, figures[figures["metric"] == metric], kind, look)
        for metric, kind in kinds.items()
        if metric not in alike
    }
    groups = list(figures["group"].unique())
    cells = {
        (row, metric, group): Cell(columns[metric].text(value, low, high), is_best)
        for row, metric, group, value, low, high, is_best in figures[
            ["row", "metric", "group", "value", "low", "high", "is_best"]
        ].itertuples(index=False)
        if metric in columns
    }
    rows = [
        [Cell(look.label(label)) for label in labels]
        + [cells.get((row, metric, group), Cell("-")) for metric in columns for group in groups]
        for row, *labels in figures.drop_duplicates("row")[["row", *keys]].itertuples(index=False)
    ]
    headings = [column.heading for column in columns.values()]
    return Printed(
        len(keys),
        [(heading, len(groups)) for heading in headings] if across else [],
        [*map(look.name, keys), *(groups * len(headings) if across else headings)],
        rows,
        [*notes, *_notes_on_states(figures, alike, kinds)],
    )


def _heading(axis: str, look: Look, label: Any) -> str:
    """A bare number would not say what it is a value of."""
    text = look.label(label)
    return f"{look.name(axis)} {text}" if text[:1].isdigit() and axis not in (*_RIVALS, "workload") else text


def _is_best(figures: pd.DataFrame, keys: Sequence[str]) -> "pd.Series[bool]":
    signs = figures["metric"].map(
        lambda metric: {"higher": 1.0, "lower": -1.0}.get(worse_way(metric) or "", float("nan"))
    )
    others = [key for key in keys if key not in _RIVALS] if set(keys) & set(_RIVALS) else []
    costs = (figures["value"] * signs).mask(figures["metric"].isin(STATES))
    rivals = costs.groupby([figures[name] for name in (*others, "metric", "group")], dropna=False)
    return (costs == rivals.transform("min")) & (rivals.transform("max") > costs)


def _states_alike(figures: pd.DataFrame, kinds: Mapping[str, str]) -> list[str]:
    """The states whose counts are equal all the way down. They need no column, unless there is no other."""
    most = figures.groupby(["metric", "group"])["value"].nunique(dropna=False).groupby("metric").max()
    alike = [metric for metric in kinds if metric in (*STATES, "jobs") and most.get(metric, 1) == 1]
    return alike if len(alike) < len(kinds) else []


def _notes_on_states(figures: pd.DataFrame, alike: list[str], kinds: Mapping[str, str]) -> list[str]:
    firsts = figures[figures["metric"].isin(alike)].drop_duplicates(["metric", "group"])
    counts: dict[Any, list[str]] = {}
    for metric, group, value in firsts[["metric", "group", "value"]].dropna().itertuples(index=False):
        if value:
            sign = "" if kinds[metric] == "mean" else "+"
            counts.setdefault(group, []).append(f"{value:{sign},.{1 if value % 1 else 0}f} {metric}")
    if len(counts) > 1 and len({tuple(each) for each in counts.values()}) == 1:
        counts = {"": next(iter(counts.values()))}
    if alike and not counts and "mean" not in kinds.values():
        return ["As many jobs end in each state."] if set(alike) >= set(kinds) & set(STATES) else []
    return [f"In every row{f' of {group}' if group else ''}: {', '.join(each)}." for group, each in counts.items()]
