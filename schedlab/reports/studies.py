"""Makes the sections of the report on a sweep."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd

from schedlab import plots
from schedlab.plots.sweeps import spans_tenfold
from schedlab.reports.definitions import FIGURES
from schedlab.reports.parts import NARROW, Picture, Section, grid, picture
from schedlab.sweeps.labels import describe
from schedlab.sweeps.statistics import points
from schedlab.sweeps.sweep import Sweep

_MOST_ROWS = 200
_MOST_LINES = 12
_MOST_SLICES = 6


def title(sweep: Sweep) -> str:
    """Return a title that counts the runs and names the axes."""
    return f"{len(sweep.table):,} runs over {', '.join([*sweep.axes, 'seed'])}"


def sections(sweep: Sweep, against: str | None) -> Iterator[Section]:
    """Yield the report's sections in order, with the differences from `against` if there is one."""
    if not sweep._has_figures:
        yield Section("Headline", "Every run failed.", remarks=sweep.warnings)
    else:
        headline = _table("Headline", "Means over the seeds; ± is the 95% interval.", sweep, sweep._overview())
        yield headline._replace(remarks=sweep.warnings)
        if against is not None:
            differences = sweep._overview(against=against)
            if len(differences):
                yield _table("Differences", f"Less {against}, seed by seed.", sweep, differences)
        yield from _plots(sweep)
    if sweep._study is None:
        yield Section("To repeat it", "This sweep was stored without its settings; run it again to add them.")
    else:
        table = pd.DataFrame(list(sweep._study.items()), columns=["setting", "values"])
        yield Section("To repeat it", "Settings that are not listed have their defaults.", [grid(table, 2)])


def _table(heading: str, text: str, sweep: Sweep, table: pd.DataFrame) -> Section:
    if len(table) > _MOST_ROWS:
        text += f" These are the first {_MOST_ROWS} of {len(table):,} rows; export has them all."
    return Section(heading, text, [grid(table[:_MOST_ROWS], len(sweep.axes))])


def _plots(sweep: Sweep) -> Iterator[Section]:
    """Yield plots against the axis with the most values. The policy, or else the next axis, gives the lines."""
    counts = {axis: sweep.table[axis].nunique(dropna=False) for axis in sweep.axes}
    if not counts:
        return
    x, *others = sorted(counts, key=lambda axis: (axis == "policy", -counts[axis]))
    others = sorted((axis for axis in others if counts[axis] > 1), key=lambda axis: axis != "policy")
    line_axis = others[0] if others else None
    slices = [labels for labels, _ in islice(points(sweep.table, others[1:]), _MOST_SLICES + 1)]
    for number, labels in enumerate(slices[:_MOST_SLICES], 1):
        title = f"Plots at {describe(labels)}" if describe(labels) else "Plots"
        is_cut_here = number == _MOST_SLICES < len(slices)
        text = "Further combinations are not drawn." if is_cut_here else ""
        yield Section(title, text, pictures=_pictures(sweep, x, line_axis, labels))


def _pictures(sweep: Sweep, x: str, line_axis: str | None, labels: dict[str, Any]) -> list[Picture]:
    """Return curves, a heat map or both of each headline figure, with the further axes fixed at `labels`."""
    where = {axis: None if pd.isna(label) else label for axis, label in labels.items()}
    lines = 0 if line_axis is None else sweep.table[line_axis].nunique(dropna=False)
    pictures: list[Picture] = []
    for metric in sweep._metrics(None):
        caption, drawn = metric.replace("_", " ").capitalize(), len(pictures)
        if lines <= _MOST_LINES:
            size = (NARROW, 3.4 + 0.15 * lines)
            log = spans_tenfold(sweep, metric, where)
            curves = partial(plots.curves, where=where, log=log, interval="log" if log else "t")
            pictures.append(picture(caption, curves, sweep, x, metric, size=size))
        if line_axis is not None and (line_axis != "policy" or lines > _MOST_LINES):
            pictures.append(picture(caption, partial(plots.heat_map, where=where), sweep, x, line_axis, metric))
        pictures[drawn:] = [each._replace(definition=FIGURES.get(metric, "")) for each in pictures[drawn:]]
    for metric in ("energy", "carbon") if lines <= _MOST_LINES else ():
        if metric in sweep._metrics(None):
            trade_off = partial(plots.trade_off, along=x, where=where)
            pictures.append(picture(f"{metric.capitalize()} against wait", trade_off, sweep, "mean_wait", metric))
    return pictures
