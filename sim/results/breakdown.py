"""A run's figures by user, queue or size of job."""

from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError, suggest
from sim.model.job import STATES


def breakdown(jobs: pd.DataFrame, measured: "pd.Series[bool]", by: str) -> pd.DataFrame:
    """Return a row of figures for each value of a column, an empty cell included.

    The counts are of all jobs, and the waits of those that are `measured`.
    """
    if by != "size" and by not in jobs:
        raise InputError(f"breakdown: the jobs have no column {by!r}; {suggest(by, ['size', *jobs.columns])}")
    keys = (_sizes(jobs["cores"]) if by == "size" else jobs[by]).rename(by)

    def grouped(column: "pd.Series[Any]") -> Any:
        return column.groupby(keys, dropna=False, observed=True)

    waits = grouped(jobs["wait"].where(measured))
    figures: dict[str, Any] = {
        "jobs": waits.size(),
        **{state: grouped(jobs["state"] == state).sum() for state in STATES},
        "mean_wait": waits.mean(),
        "p95_wait": waits.quantile(0.95),
        "max_wait": waits.max(),
        "mean_bounded_slowdown": grouped(jobs["bounded_slowdown"].where(measured)).mean(),
    }
    table = pd.DataFrame({name: column.to_numpy() for name, column in figures.items()})
    table.insert(
        0, f"{by}_" if by in table else by, waits.size().index.astype("string" if by == "size" else keys.dtype)
    )
    return table


def _sizes(cores: "pd.Series[int]") -> "pd.Series[str]":
    """1, 2, 3-4, 5-8 and so on."""
    classes = np.ceil(np.log2(cores.to_numpy().clip(min=1))).astype(int)
    names = [f"{2 ** (power - 1) + 1}-{2**power}" if power > 1 else str(2**power) for power in range(classes.max() + 1)]
    return pd.Series(pd.Categorical.from_codes(classes, pd.Index(names), ordered=True), index=cores.index)
