"""Provides the timer and the long traces that the benchmarks share."""

import time
from collections.abc import Callable, Mapping

import pandas as pd


def best_times(
    cases: Mapping[str, Callable[[], object]], rounds: int, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Return each case's best time. They take turns, so that a slow spell of the machine does not hit one alone."""
    best = dict.fromkeys(cases, float("inf"))
    for _ in range(rounds):
        for name, work in cases.items():
            start = clock()
            work()
            best[name] = min(best[name], clock() - start)
    return best


def repeated(jobs: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return `count` jobs from the trace played over and over, which keeps its load the same."""
    span = jobs["submit"].max() - jobs["submit"].min()
    laps = (jobs.assign(submit=jobs["submit"] + lap * span) for lap in range(-(-count // len(jobs))))
    return pd.concat(laps, ignore_index=True)[:count].assign(job_id=range(1, count + 1))
