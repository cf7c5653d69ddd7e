"""Reads the arguments that say what a plot shows: labelled results, and a window of time."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from schedlab.inputs.moments import Moment, window_in_seconds
from schedlab.inputs.repeats import unused_label
from schedlab.results.result import Result
from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS
from sim.results.status import date_in, origin_in
from workloads.transforms.options import Transforms

Results = Result | Iterable[Result] | Mapping[str, Result]
Window = str | tuple[Moment, Moment] | None


def labelled(results: Any) -> dict[str, Result]:
    """Return one result, or a list or dict of them, by labels that all differ."""
    if isinstance(results, Mapping):
        pairs = [(str(label), result) for label, result in results.items()]
    else:
        pairs = [("", result) for result in (results if np.iterable(results) else [results])]
    if not pairs or not all(isinstance(result, Result) for _, result in pairs):
        raise InputError("this needs results of sl.run or sl.load; give one, or a list or dict of them")
    named: dict[str, Result] = {}
    for label, result in pairs:
        named[unused_label(label or result._label, named, len(named) + 1)] = result
    return named


def single_result(results: Any) -> tuple[str, Result]:
    """Return the label and the result for a plot that can show only one."""
    named = labelled(results)
    if len(named) > 1:
        raise InputError("this plot is of one result; draw each in an ax of its own")
    return next(iter(named.items()))


def first_submit(result: Result) -> float:
    """Return the time of the first submission, from which every plot counts."""
    return float(result.jobs["submit"].min())


def first_date(results: Iterable[Result]) -> datetime | None:
    """Return the date of the first submission, if it is known and the same in all the results."""
    dates = {date_in(each, first_submit(each)) if origin_in(each) else None for each in results}
    return dates.pop() if len(dates) == 1 else None


def with_log(results: Iterable[Result]) -> Result:
    """Return the first result whose log says when its jobs started."""
    for result in results:
        if "recorded_jobs" in result.summary and "recorded_start" in result.jobs:
            return result
    raise InputError("recorded: the workload does not say when its jobs started; give a log with recorded_start")


def _in_seconds(window: Window, result: Result) -> tuple[float, float]:
    ends = Transforms(window=window).window or (0.0, MAX_SECONDS)
    return window_in_seconds(ends, origin_in(result), first_submit(result))


def window_bounds(window: Window, results: Iterable[Result], reach: float = 0.0) -> tuple[float, float]:
    """Return a window's ends in seconds from the first submission. An open end is the longest run's, or `reach`."""
    results = list(results)
    start, end = _in_seconds(window, results[0])
    if end == MAX_SECONDS:
        lengths = (each.summary["makespan"] or each.jobs["closed"].max() - first_submit(each) for each in results)
        end = max(*lengths, reach) or 1.0
    if end <= start:
        raise InputError(f"window: {window!r} holds no time of the run; give such as 2d..3d, from the first submission")
    return start, end


def measured_jobs(result: Result, window: Window) -> pd.DataFrame:
    """Return the jobs that the summary counts, and that were submitted in the window."""
    start, end = _in_seconds(window, result)
    since = result.jobs["submit"] - first_submit(result)
    return result.jobs[result._measured & since.between(start, end, inclusive="left")]
