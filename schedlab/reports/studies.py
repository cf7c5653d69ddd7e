"""The report on a sweep."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import pandas as pd

from schedlab import plots
from schedlab.reports.parts import NARROW, Picture, Section, grid, picture
from schedlab.results.formatting import HEADLINE
from schedlab.sweeps.statistics import points
from schedlab.sweeps.study import describe
from schedlab.sweeps.sweep import Sweep

_MOST_ROWS = 200
_MOST_LINES = 12
_MOST_SLICES = 6


def title(sweep: Sweep) -> str:
    return f"{len(sweep.table):,} runs over {', '.join([*sweep.axes, 'seed'])}"


def sections(sweep: Sweep) -> Iterator[Section]:
    if not sweep._has_figures:
        yield Section("Headline", "Every run failed.", remarks=sweep.warnings)
    else:
        yield _table("Headline", "Means over the seeds; ± is the 95% interval.", sweep, sweep._overview())._replace(
            remarks=sweep.warnings
        )
        if sweep._against is not None and len(differences := sweep._overview(against=sweep._against)):
            yield _table("Differences", f"Less {sweep._against}, seed by seed.", sweep, differences)
        yield from _plots(sweep)
    if sweep._study is None:
        yield Section("To repeat it", "This sweep was stored without its settings; run it again to add them.")
    else:
        table = pd.DataFrame(list(sweep._study.items()), columns=["setting", "values"])
        yield Section("To repeat it", "Settings that are not listed have their defaults.", [grid(table, 2)])


def _table(heading: str, text: str, sweep: Sweep, table: pd.DataFrame) -> Section:
    rest = f" These are the first {_MOST_ROWS} of {len(table):,} rows; export has them all." * (len(table) > _MOST_ROWS)
    return Section(heading, text + rest, [grid(table[:_MOST_ROWS], len(sweep.axes))])


def _plots(sweep: Sweep) -> Iterator[Section]:
    """Against the axis with the most values; the policy, or else the next axis, gives the lines."""
    counts = {axis: sweep.table[axis].nunique(dropna=False) for axis in sweep.axes}
    if not counts:
        return
    x, *others = sorted(counts, key=lambda axis: (axis == "policy", -counts[axis]))
    others = sorted((axis for axis in others if counts[axis] > 1), key=lambda axis: axis != "policy")
    slices = [labels for labels, _ in islice(points(sweep.table, others[1:]), _MOST_SLICES + 1)]
    for at, labels in enumerate(slices[:_MOST_SLICES], 1):
        where, pictures = {axis: None if pd.isna(label) else label for axis, label in labels.items()}, list[Picture]()
        for metric in HEADLINE:
            caption, lines = metric.replace("_", " ").capitalize(), counts[others[0]] if others else 0
            if lines <= _MOST_LINES:
                size = (NARROW, 3.4 + 0.15 * lines)
                pictures.append(picture(caption, partial(plots.curves, where=where), sweep, x, metric, size=size))
            if others and (others[0] != "policy" or lines > _MOST_LINES):
                pictures.append(picture(caption, partial(plots.heat_map, where=where), sweep, x, others[0], metric))
        rest = "Further combinations are not drawn." * (at == _MOST_SLICES < len(slices))
        yield Section(f"Plots at {describe(labels)}" if describe(labels) else "Plots", rest, pictures=pictures)
