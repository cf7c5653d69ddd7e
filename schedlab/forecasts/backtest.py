"""Sets forecasts at many moments of a finished log beside the starts that it records."""

import warnings
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from schedlab.forecasts.forecast import Log, findings_of
from schedlab.garbage import rare_collections
from schedlab.warning import ResultWarning
from sim.base.errors import InputError
from sim.base.options import Options
from sim.model.columns import numbers
from workloads.transforms.moment import stages_at

_FROM, _TO = 0.1, 0.98
"""The moments lie evenly between the submissions at these shares of the log, so that each has a past."""


class _Options(Options):
    moments: Annotated[int, Field(ge=1, le=100_000)]


def backtest(
    workload: Any = None,
    policy: Any = None,
    cluster: Any = None,
    *,
    moments: int = 100,
    samples: int = 100,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Return the forecasts at so many moments of a log, with a row for each moment and job that the log has starting.

    The columns are those of `forecast`, with `now` and `recorded_start`. `attrs["summary"]` says how good they were.
    """
    from tqdm import tqdm

    if settings.get("now") is not None:
        raise InputError("now: a backtest chooses its own moments; leave it out")
    log = Log(workload, settings | {"policy": policy, "cluster": cluster}, samples)
    jobs = log.workload.jobs
    first, last = np.quantile(numbers(jobs, "submit"), [_FROM, _TO])
    times = np.unique(np.linspace(first, last, _Options(moments=moments).moments).round()).tolist()
    recorded = pd.Series(stages_at(jobs, last).start, jobs["job_id"].astype(str))
    tables, findings, quiet = [], list[str](), None if progress else True
    for now in tqdm(times, desc="backtest", unit=" moments", delay=1, leave=False, disable=quiet):
        if stages_at(jobs, now).is_waiting.any():
            with rare_collections:
                futures = log.futures(now)
                table = log.table(futures.ask(None), lambda: None)
            tables.append(table.assign(now=now, recorded_start=table["job_id"].astype(str).map(recorded)))
            findings = findings or findings_of(futures)
    if not tables:
        raise InputError(f"backtest: no job waits at any of the {len(times):,} moments; try more of them")
    table = pd.concat(tables, ignore_index=True).dropna(subset="recorded_start", ignore_index=True)
    table.attrs |= {"summary": _summary(table, len(times)), "warnings": findings}
    for finding in findings:
        warnings.warn(finding, ResultWarning, stacklevel=2)
    return table


def _summary(table: pd.DataFrame, moments: int) -> dict[str, Any]:
    """A start that is missing lies beyond any time. The errors are over the jobs that have both forecasts."""
    start = table["recorded_start"]
    is_earlier, is_later = start < table["start_p10"].fillna(np.inf), start > table["start_p90"]
    compared = table.dropna(subset=["start_p50", "start_by_limits"])
    errors = compared[["start_p50", "start_by_limits"]].sub(compared["recorded_start"], axis="index").abs().mean()
    figures = {
        "inside": (~is_earlier & ~is_later).mean(),
        "earlier": is_earlier.mean(),
        "later": is_later.mean(),
        "mean_error": errors["start_p50"],
        "mean_error_by_limits": errors["start_by_limits"],
    }
    counts = {"moments": moments, "jobs": len(table), "jobs_without_forecast": len(table) - len(compared)}
    return counts | {name: None if np.isnan(value) else float(value) for name, value in figures.items()}
