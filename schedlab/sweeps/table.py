"""Builds a sweep's table, which has one row per run."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

_OWN_COLUMNS = ("seed", "status", "error", "key")


def make_table(
    axes: list[str], runs: Iterable[tuple[Mapping[str, Any], int, str, Mapping[str, Any] | str]]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table and the names of its axes, given each run's labels, seed, key, and summary or error.

    An axis that is named like a figure gets the ending `_setting`.
    """
    labels, seeds, keys, outcomes = zip(*runs, strict=True)
    figures = _figures([{} if isinstance(each, str) else each for each in outcomes])
    columns: dict[str, Any] = {}
    for axis in axes:
        name = f"{axis}_setting" if axis in figures else axis
        columns[name] = _axis_column([each.get(axis) for each in labels])
    errors = pd.Series([each if isinstance(each, str) else None for each in outcomes], dtype="string")
    status = errors.isna().map({True: "ok", False: "failed"}).astype("string")
    table = pd.DataFrame(columns | {"seed": seeds, "status": status}).join(figures)
    return table.assign(error=errors, key=pd.Series(keys, dtype="string")), list(columns)


def _figures(summaries: list[Mapping[str, Any]]) -> pd.DataFrame:
    """Return the summaries as a table whose columns keep their types where a run lacks a figure."""
    figures = pd.DataFrame(summaries, index=range(len(summaries)))
    figures = figures.rename(columns={name: f"{name}_figure" for name in _OWN_COLUMNS})
    for name in figures.columns:
        column = figures[name]
        if name == "main_wait_reason":
            figures[name] = column.astype("string")
        elif column.dtype != object:
            continue
        elif pd.api.types.infer_dtype(column) == "string":
            figures[name] = column.astype("string")
        else:
            figures[name] = column.astype("boolean" if name == "oracle" else float)
    return figures


def _axis_column(labels: list[Any]) -> "pd.Series[Any]":
    """Return the labels as numbers if all of them are, and otherwise as text."""
    if all(isinstance(label, Real | None) for label in labels):
        return pd.Series(labels)
    return pd.Series(labels, dtype=object).astype("string")


def figures_in(table: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """Return the names of the columns that hold the runs' figures."""
    return [name for name in table.select_dtypes("number").columns if name not in (*axes, "seed")]
