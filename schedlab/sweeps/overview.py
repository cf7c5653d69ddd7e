"""Writes a sweep's figures as people read them, and says what may mislead in them."""

from collections.abc import Sequence
from math import floor, isclose, log10, nan
from typing import Any

import pandas as pd

from schedlab.results.formatting import scale_of
from schedlab.sweeps.labels import BASE, describe
from schedlab.sweeps.statistics import points
from schedlab.tables.columns import Look
from schedlab.tables.layout import Printed, lay_out
from sim.model.job import STATES


def warnings_about(table: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """Return warnings about runs that failed, and about points at which the seed changed nothing."""
    done, lines = table[table["status"] == "ok"], []
    failed = len(table) - len(done)
    if failed:
        first = table[table["status"] != "ok"].iloc[0]
        where = describe({name: first[name] for name in (*axes, "seed")})
        lines.append(
            f"{failed:,} of {len(table):,} runs failed and are in no mean; the first is {where}: {first['error']}"
        )
    if table["seed"].nunique() > 1:
        point_numbers = done.groupby([*axes, "status"], dropna=False).ngroup()
        figures = done.drop(columns=["seed", "key"]).assign(point=point_numbers)
        repeated = figures["point"].value_counts() > 1
        distinct_results = figures.drop_duplicates()["point"].value_counts()[repeated.index]
        same = int((repeated & (distinct_results == 1)).sum())
        if same:
            lines.append(
                f"the seed changed nothing at {same:,} of {repeated.sum():,} points, so they have no intervals; "
                "to vary a trace, set replicate to windows, weeks or shake"
            )
    return lines


def wide(tidy: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """Return means or differences with a row per point, and a column of text per metric."""
    is_difference = "difference" in tidy
    value, count = ("difference", "pairs") if is_difference else ("mean", "runs")
    rows = []
    for labels, figures in points(_naming_the_base(tidy, axes), axes):
        cells = {
            metric: with_interval(metric, mean, low, high, is_difference)
            for metric, mean, low, high in figures[["metric", value, "low", "high"]].itertuples(index=False)
        }
        rows.append(labels | {count: figures[count].max()} | cells)
    return pd.DataFrame(rows, columns=[*axes, count, *tidy["metric"].unique()])


def _naming_the_base(tidy: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """The case that sets nothing would have no label."""
    unset = [axis for axis in axes if tidy[axis].isna().any()]
    if not unset:
        return tidy
    named = tidy[unset[0]].astype(object).mask(tidy[unset].isna().all(axis="columns"), f"({BASE})")
    return tidy.assign(**{unset[0]: named})


def for_print(
    tidy: pd.DataFrame, keys: list[str], across: str | None, against: Any, relative: bool, look: Look
) -> Printed:
    """Return means, or differences from `against`, as a table for a paper, with a line below on what they are."""
    kind = "mean" if against is None else "relative" if relative else "difference"
    of_states = "mean" if against is None else "difference"
    kinds = {metric: of_states if metric in STATES else kind for metric in tidy["metric"].unique()}
    axes = [*keys, *([across] if across else [])]
    figures = _naming_the_base(tidy, axes).assign(value=tidy[of_states])
    if relative:
        for ours, theirs in (("value", "relative"), ("low", "relative_low"), ("high", "relative_high")):
            figures[ours] = figures[ours].where(tidy["metric"].isin(STATES), tidy[theirs])
    notes = [] if against is None else [f"Change from {look.point(against)}, paired by seed."]
    counts = [rows["runs" if against is None else "pairs"].max() for _, rows in points(tidy, axes)]
    if counts and max(counts) > 1:
        seeds = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        notes.append(f"Means of {seeds} seeds{', with 95% intervals' if figures['low'].notna().any() else ''}.")
    return lay_out(figures, keys, across, kinds, look, notes)


def with_interval(metric: str, mean: float, low: float = nan, high: float = nan, signed: bool = False) -> str:
    """Return text such as `2.31 ± 0.42 h`, or with a lopsided interval `2.31 [1.95, 2.79] h`.

    It has three figures, or enough decimals to show two of the interval.
    """
    if pd.isna(mean):
        return "-"
    half = (high - low) / 2
    has_interval, is_even = not pd.isna(half), isclose(mean - low, half, rel_tol=1e-6)
    scale, unit = scale_of(metric, max(abs(mean), half if has_interval else 0))
    mean, half = mean / scale, half / scale
    if has_interval:
        decimals = min(max(1 - floor(log10(half)), 0), 6)
    else:
        decimals = 0 if float(mean).is_integer() else min(max(2 - floor(log10(abs(mean))), 0), 6)
    sign = "+" if signed and mean else ""
    text = f"{mean:{sign},.{decimals}f}"
    if has_interval and is_even:
        text += f" ± {half:,.{decimals}f}"
    elif has_interval:
        text += f" [{low / scale:{sign},.{decimals}f}, {high / scale:{sign},.{decimals}f}]"
    return text + unit
