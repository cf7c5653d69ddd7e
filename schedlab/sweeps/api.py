"""The function `sweep`, and what `compare` makes of a sweep over several seeds."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pandas as pd

from schedlab.sweeps.execute import execute_study
from schedlab.sweeps.labels import CASE
from schedlab.sweeps.study_reader import read_study
from schedlab.sweeps.sweep import Sweep
from schedlab.sweeps.table import figures_in
from schedlab.warning import ResultWarning


def sweep(
    workload: Any = None,
    policy: Any = None,
    cluster: Any = None,
    *,
    grid: Mapping[str, Any] | None = None,
    cases: Iterable[Mapping[str, Any]] | None = None,
    seeds: int | Iterable[int] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    dask: Any = None,
    progress: bool = True,
    **settings: Any,
) -> Sweep:
    """Simulate every case with every combination of the grid, for each seed.

    `workload` is as for `run`, or the path of a study file. `grid` maps settings, or parts such as
    `"policy.window"`, to their values. `seeds` is a count or a list. Runs are stored in `out`, and not repeated.
    `workers` is all cores by default; `dask` is a `Client` or a scheduler's address. `keep` names the tables to keep
    of each run, and `time_limit` bounds a run's wall-clock time. The other settings are those of `run`.
    """
    named = {"policy": policy, "cluster": cluster, "grid": grid, "cases": cases, "seeds": seeds}
    study = read_study(workload, {name: value for name, value in named.items() if value is not None} | settings)
    return issue_warnings(execute_study(study, out, workers, dask, progress))


def issue_warnings(done: Sweep) -> Sweep:
    """Issue a sweep's warnings as from the user's call, and return the sweep."""
    for warning in done.warnings:
        warnings.warn(warning, ResultWarning, stacklevel=3)
    return done


def by_label(done: Sweep) -> pd.DataFrame:
    """Return a row per policy or case with every figure's mean, and the ends of the headline figures' intervals."""
    finished = done.table[done.table["status"] == "ok"]
    means = done.means(figures_in(done.table, done.axes))
    table = pd.DataFrame(index=pd.Index(_labels(done, done.table).unique(), name=done.axes[0]))
    table["runs"] = _labels(done, finished).value_counts().reindex(table.index, fill_value=0)
    with_intervals = done._metrics(None)
    for metric, rows in means.set_index(_labels(done, means)).groupby("metric", sort=False):
        table[metric] = rows["mean"]
        if metric in with_intervals:
            table[f"{metric!s}_low"] = rows["low"]
            table[f"{metric!s}_high"] = rows["high"]
    return table


def first_errors(done: Sweep) -> "pd.Series[str]":
    """Return the first error of each row of `by_label` that has one."""
    return done.table["error"].groupby(_labels(done, done.table)).first()


def _labels(done: Sweep, rows: pd.DataFrame) -> "pd.Series[Any]":
    return rows["policy"].astype(str) + ", " + rows[CASE] if len(done.axes) > 1 else rows[done.axes[0]]
