"""Writes the tables of `compare`, `breakdown` and `difference` for a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from schedlab.results.formatting import HEADLINE, energy_figures
from schedlab.tables.columns import Look
from schedlab.tables.layout import lay_out
from sim.base.errors import InputError, suggest
from sim.model.job import STATES
from workloads.tabular.export import text_format, to_csv


def to_text(
    table: pd.DataFrame,
    format: str = "markdown",
    metrics: str | Sequence[str] | None = None,
    *,
    unit: str | Mapping[str, str] | None = None,
    digits: int | Mapping[str, int] | None = None,
    labels: Mapping[Any, str] | None = None,
    bold_best: bool = False,
) -> str:
    """Return a table from `compare`, `breakdown` or `difference` as `markdown`, `latex` or `csv`.

    `metrics` names the figures to show: by default the headline ones of a comparison, and all those of another table.
    `unit`, such as `"min"`, and `digits` hold for all of them, or are given by figure. `labels` renames headings and
    labels, and `bold_best` sets the best figure of each column in bold.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"to_text: a {type(table).__name__} is not a table; give one of sl.compare or breakdown")
    look = Look(unit, digits, labels or {}, bold_best)
    keys = [str(name) for name in table.index.names if name is not None]
    table = (table.reset_index() if keys else table).rename(columns=str)
    if not keys:
        numbers = [name for name in table.columns if pd.api.types.is_numeric_dtype(table[name])]
        first = "jobs" if "jobs" in table else next(iter(numbers), None)
        keys = list(table.columns[: None if first is None else list(table.columns).index(first)])
    shown = _chosen(table, keys, metrics)
    if text_format(str(format)) == "csv":
        ends = [f"{name}{end}" for name in shown for end in ("", "_low", "_high")]
        return to_csv(table[[*keys, *(name for name in ends if name in table)]] if metrics else table)
    if table.empty or not shown:
        raise InputError("to_text: the table has no figures; give one of sl.compare or breakdown")
    named = table[keys] if keys else pd.DataFrame({"row": range(1, len(table) + 1)}, table.index)[: len(table)]
    named = named.rename(columns=lambda key: f" {key}") if keys or len(table) > 1 else named[[]]
    look = Look(unit, digits, {f" {key}": look.name(key) for key in (*keys, "row")} | dict(look.labels), bold_best)
    parts = [
        named.assign(metric=name, value=table[name], low=table.get(f"{name}_low"), high=table.get(f"{name}_high"))
        for name in shown
    ]
    figures = pd.concat(
        [part.astype(dict.fromkeys(("value", "low", "high"), float)) for part in parts], ignore_index=True
    )
    notes = ["Means, with 95% intervals."] if figures["low"].notna().any() else []
    return lay_out(figures, list(named.columns), None, dict.fromkeys(shown, "mean"), look, notes).to_text(format)


def _chosen(table: pd.DataFrame, keys: list[str], metrics: str | Sequence[str] | None) -> list[str]:
    """The figures to show. The states always stand beside the waits, as a policy can shorten those by losing jobs."""
    known = [name for name in table.select_dtypes("number").columns if name not in keys]
    states = [state for state in STATES if state in known and table[state].any()]
    if metrics is not None:
        chosen = [metrics] if isinstance(metrics, str) else list(map(str, metrics))
        if unknown := [name for name in chosen if name not in table.columns.difference(keys)]:
            raise InputError(f"unknown metric {unknown[0]!r}; {suggest(unknown[0], known)}")
        if texts := [name for name in chosen if name not in known and table[name].notna().any()]:
            raise InputError(f"metrics: {texts[0]} is not a number; choose from {', '.join(known[:20])}")
        return list(dict.fromkeys([*chosen, *states]))
    if "makespan" in known and set(HEADLINE) <= set(table.columns):
        of_energy = energy_figures(dict(row.dropna()) for _, row in table.iterrows())
        return [*HEADLINE, *(name for name in of_energy if name != "peak_power"), *states]
    return [name for name in known if name in states or name not in STATES]
