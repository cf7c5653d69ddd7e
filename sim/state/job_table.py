"""The records that are in memory: made shortly before their jobs arrive, and dropped some time after they end."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sim.cluster.demand import Demand
from sim.model.job import Job
from sim.state.job_factory import Intake, Rows
from sim.state.records import DONE, Attempt, Record

BATCH = 2048
"""Enough to share out the cost of each call to numpy, and few enough to stay in the processor's cache."""


class Roster:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.records: list[Any] = [None] * len(intake.submit)
        """By row; None before a record is made and after it is dropped."""
        self.narrowed: dict[int, Demand] = {}
        """By row, where a policy has restricted a job."""
        self._keeps_all = False
        self._is_made = np.zeros(len(self.records), bool)
        self._is_dropped = self._is_made.copy()

    def all(self) -> list[Record]:
        """For whatever needs records ahead of their arrival. None is dropped from then on."""
        if not self._keeps_all:
            self._make(np.arange(len(self.records)))
            self._keeps_all = True
        return self.records

    def by_submit(self) -> list[Record]:
        """As `all`, in order of submission."""
        return list(map(self.all().__getitem__, self.intake.by_submit.tolist()))

    def by_arrival(self) -> Iterator[list[Record]]:
        order = self.intake.by_submit
        for first in range(0, len(order), BATCH):
            self._make(rows := order[first : first + BATCH])
            yield list(map(self.records.__getitem__, rows.tolist()))

    def remaining(self) -> list[Record]:
        """All that have not been dropped, in order of submission."""
        self._make(order := self.intake.by_submit)
        return list(map(self.records.__getitem__, order[~self._is_dropped[order]].tolist()))

    def can_drop(self, ended: list[Attempt]) -> list[Record]:
        """The records that these attempts have finished with, and for which `stand_in` can answer."""
        if self._keeps_all:
            return []
        return [
            record
            for attempt in ended
            if (record := attempt.record).stage is DONE and record.attempt is attempt
            if attempt.number == 1 and not record.estimates
        ]

    def drop(self, rows: Rows) -> None:
        self._is_dropped[rows] = True
        records = self.records
        for row in rows.tolist():
            # Without the cycle both are freed at once; the garbage collector would take five times as long.
            records[row].attempt = records[row] = None

    def stand_in(self, job: object) -> Record | None:
        """For a dropped record, whose job a policy may still ask about."""
        if not isinstance(job, Job) or job.row >= len(self.records) or not self._is_dropped[job.row]:
            return None
        record = Record(job, self.narrowed.get(job.row) or self.intake.demand(job.row), 0.0, {}, None, DONE)
        record.attempt = Attempt(record, 1, 0.0, 0.0, 0.0, [], 0, (), 0.0, end=0.0)
        return record if job.submit == self.intake.submit[job.row] else None

    def _make(self, rows: Rows) -> None:
        if len(rows := rows[~self._is_made[rows]]):
            self._is_made[rows] = True
            for row, record in zip(rows.tolist(), self.intake.records(rows), strict=True):
                self.records[row] = record
