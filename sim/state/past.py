"""What ran before a policy took over, for its fair share and its estimator."""

from functools import cached_property
from math import inf, log

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.model.job import Job
from sim.state.job_table import JobTable
from sim.state.records import JobRecord

_WHOSE = ("user", "group", "queue", "account", "qos")
LATEST, LATEST_OF_USER = 2000, 2
"""An estimator learns from so many of the last completed jobs, and from so many of each user's."""


class Past:
    """Sums up earlier attempts. Its jobs stand for the real ones, and are no part of the run."""

    def __init__(self, jobs: JobTable, attempts: pd.DataFrame, now: float) -> None:
        """`attempts` has `row`, `start`, `end`, `cores` and `is_completed`. One that still runs ends at `now`."""
        self._jobs = jobs
        self._attempts = attempts
        self._now = now
        self._usage: dict[float, dict[Job, float]] = {}

    def usage(self, half_life: float) -> dict[Job, float]:
        """Return the decayed core-seconds of each combination of user, group, queue, account and QOS, by a job."""
        if half_life not in self._usage:
            rows, start, end, cores = (self._attempts[name].to_numpy() for name in ("row", "start", "end", "cores"))
            seconds = end - start
            if half_life < inf:
                rate = log(2) / half_life
                seconds = np.exp(rate * (end - self._now)) * -np.expm1(-rate * seconds) / rate
            _, firsts, groups = np.unique(self._alike(rows, _WHOSE), return_index=True, return_inverse=True)
            jobs = [record.job for record in self._records(rows[firsts])]
            self._usage[half_life] = dict(zip(jobs, np.bincount(groups, seconds * cores).tolist(), strict=True))
        return dict(self._usage[half_life])

    @cached_property
    def completed(self) -> list[JobRecord]:
        """The last jobs to complete, in the order of their ends."""
        attempts = self._attempts[self._attempts["is_completed"]].sort_values("end", kind="stable")
        rows = attempts["row"].to_numpy()
        later_of_user = attempts.groupby(self._alike(rows, ("user",))).cumcount(ascending=False).to_numpy()
        return self._records(rows[(later_of_user < LATEST_OF_USER) | (np.arange(len(rows)) >= len(rows) - LATEST)])

    def _alike(self, rows: NDArray[np.int64], columns: tuple[str, ...]) -> NDArray[np.int64]:
        """A number that the rows share which agree in these columns. Each submitted job has its own."""
        table = self._jobs.table
        numbers = np.arange(len(self._jobs.records))
        named = [column for column in columns if column in table]
        numbers[: len(table)] = table.groupby(named, dropna=False).ngroup().to_numpy() if named else 0
        return numbers[rows]

    def _records(self, rows: NDArray[np.int64]) -> list[JobRecord]:
        listed = len(self._jobs.table)
        made = iter(self._jobs.factory.records(rows[rows < listed]) if (rows < listed).any() else ())
        return [next(made) if row < listed else self._jobs.records[row] for row in rows.tolist()]
