"""Writes a sweep's figures as people read them, and says what may mislead in them."""

from collections.abc import Sequence
from math import floor, log10

import pandas as pd

from schedlab.results.formatting import scale_of
from schedlab.sweeps.labels import BASE, describe
from schedlab.sweeps.statistics import points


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
    rows, unset = [], [axis for axis in axes if tidy[axis].isna().any()]
    for labels, figures in points(tidy, axes):
        if unset and all(pd.isna(labels[axis]) for axis in unset):
            labels[unset[0]] = f"({BASE})"
        cells = {
            metric: with_interval(metric, mean, (high - low) / 2, is_difference)
            for metric, mean, low, high in figures[["metric", value, "low", "high"]].itertuples(index=False)
        }
        rows.append(labels | {count: figures[count].max()} | cells)
    return pd.DataFrame(rows, columns=[*axes, count, *tidy["metric"].unique()])


def with_interval(metric: str, mean: float, half: float, signed: bool = False) -> str:
    """Return text such as `2.31 ± 0.42 h`, with three figures, or enough decimals to show two of the interval."""
    if pd.isna(mean):
        return "-"
    has_interval = not pd.isna(half)
    scale, unit = scale_of(metric, max(abs(mean), half if has_interval else 0))
    mean, half = mean / scale, half / scale
    if has_interval:
        decimals = min(max(1 - floor(log10(half)), 0), 6)
    else:
        decimals = 0 if float(mean).is_integer() else min(max(2 - floor(log10(abs(mean))), 0), 6)
    sign = "+" if signed and mean else ""
    text = f"{mean:{sign},.{decimals}f}"
    if has_interval:
        text += f" ± {half:,.{decimals}f}"
    return text + unit
