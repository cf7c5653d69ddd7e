"""The records that are in memory: made shortly before their jobs arrive, and dropped some time after they complete."""

from array import array
from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd

from sim.cluster.demand import Demand
from sim.model.job import Job
from sim.state.job_factory import JobFactory, Rows
from sim.state.records import DONE, EXPECTED, Attempt, JobRecord
from sim.state.splitting import parts_table

BATCH = 8192
"""Enough to share out the cost of each call to numpy, and few enough to take little memory."""


class JobTable:
    """Has a row for each job, or for each part where the policy splits jobs. Submitted jobs add rows at the end."""

    def __init__(self, factory: JobFactory) -> None:
        """Begin with a row for each job of the factory's workload, and no record yet."""
        self.workload = self.table = factory.table
        """The jobs as the user gave them, and as the engine sees them. The two differ where jobs are split."""
        self.first_submit = float(factory.submit.min()) if len(factory.submit) else 0.0
        in_order = np.arange(len(self.table))
        self.source = _growable(in_order)
        """For each row, the row of its job in `workload`."""
        self.draw_numbers = _growable(in_order if factory.rules.draws_by_row else np.argsort(factory.by_submit))
        """For each row, which random numbers are its job's: the job's place in order of submission."""
        self.narrowed: dict[int, Demand] = {}
        """By row, where a policy has restricted a job."""
        self.made_early: set[int] = set()
        """The rows whose records somebody has asked for before their arrival."""
        self.is_shared = False
        """Whether a fork may have the same records of ended jobs."""
        self._use(factory)

    def _use(self, factory: JobFactory) -> None:
        self.factory = factory
        self.records: list[Any] = [None] * len(factory.submit)
        """By row. It is None before a record is made and after it is dropped."""
        self.keeps_all = False
        self._is_made = np.zeros(len(self.records), bool)
        self._arrived = 0

    def split(self, counts: Rows) -> None:
        """Give each job so many rows, before the run begins."""
        if counts.max(initial=1) > 1:
            self.table = parts_table(self.workload, counts)
            self.source = _growable(np.repeat(self.source, counts))
            self.draw_numbers = _growable(np.repeat(self.draw_numbers, counts))
            self._use(self.factory.for_table(self.table))

    def records_for(self, parts: list[dict[str, Any]]) -> list[JobRecord]:
        """Make records for the next rows, from the cells of each part of a submitted job."""
        return [self.factory.record_from(len(self.records) + at, cells) for at, cells in enumerate(parts)]

    def add(self, parts: list[JobRecord]) -> None:
        """Add a submitted job, given the records of its parts."""
        job_count = self.job_count
        self.records += parts
        self.source.extend([job_count] * len(parts))
        self.draw_numbers.extend([job_count] * len(parts))

    def complete(self, workload: pd.DataFrame) -> None:
        """Take the workload that has the submitted jobs too, once the run has ended."""
        self.remaining()
        counts = np.bincount(self.source)
        self.workload = workload
        self.table = parts_table(workload, counts) if counts.max() > 1 else workload
        self.factory = self.factory.for_table(self.table)
        self._is_made = np.ones(len(self.records), bool)

    @property
    def job_count(self) -> int:
        """How many jobs there are so far, however they are split."""
        return self.source[-1] + 1 if self.source else 0

    def rows_of(self, job: int) -> range:
        """Return the rows of the job that has this row in `workload`."""
        return range(bisect_left(self.source, job), bisect_left(self.source, job + 1))

    def record(self, row: int) -> JobRecord | None:
        """Return a row's record, even ahead of its arrival. None means that the job completed long ago."""
        if row < len(self._is_made):
            self._make(np.array([row]))
        record: JobRecord | None = self.records[row]
        if record is not None and record.stage is EXPECTED:
            self.made_early.add(row)
        return record

    def all(self) -> list[JobRecord]:
        """Return every record by row, before the run begins. None is dropped from then on."""
        if not self.keeps_all:
            self._make(np.arange(len(self._is_made)))
            self.keeps_all = True
        return self.records

    def by_submit(self) -> list[JobRecord]:
        """Return the same as `all`, in order of submission."""
        return list(map(self.all().__getitem__, self.factory.by_submit.tolist()))

    def next_batch(self) -> list[JobRecord]:
        """Return the records of the workload's next jobs in order of submission, or none after the last."""
        rows = self.factory.by_submit[self._arrived : self._arrived + BATCH]
        self._arrived += len(rows)
        self._make(rows)
        return list(map(self.records.__getitem__, rows.tolist()))

    def put_back(self, rows: list[int]) -> None:
        """Undo the end of the last batch, in a fork, which makes records of its own when it needs them."""
        self._arrived -= len(rows)
        self._is_made[rows] = False
        for row in rows:
            self.records[row] = None

    def restore(self, record: JobRecord) -> None:
        """Put a fork's copy of a record in the place of the original."""
        self.records[record.job.row] = record
        if record.job.row < len(self._is_made):
            self._is_made[record.job.row] = True

    def remaining(self) -> list[JobRecord]:
        """Return all records that have not been dropped, those of the workload in order of submission."""
        order = self.factory.by_submit
        self._make(order)
        return [*filter(None, map(self.records.__getitem__, order.tolist())), *self.records[len(order) :]]

    def can_drop(self, ended: list[Attempt]) -> list[JobRecord]:
        """Return the records that these attempts have completed, and for which `placeholder` can answer."""
        if self.keeps_all:
            return []
        from_workload = len(self._is_made)
        records = [attempt.record for attempt in ended if attempt.number == 1 and attempt.record.attempt is attempt]
        return [
            record
            for record in records
            if record.state == "completed" and not record.estimates and record.job.row < from_workload
        ]

    def drop(self, rows: Rows) -> None:
        """Forget the records of these rows, which are in the archive."""
        records = self.records
        for row in rows.tolist():
            # Without the cycle both are freed at once; the garbage collector would take five times as long.
            if not self.is_shared:
                records[row].attempt = None
            records[row] = None

    def placeholder(self, job: object) -> JobRecord | None:
        """Return a record in the place of one that was dropped, since a policy may still ask about its job."""
        if not isinstance(job, Job) or job.row >= len(self._is_made) or not self._is_made[job.row]:
            return None
        if job.submit != self.factory.submit[job.row]:
            return None
        demand = self.narrowed.get(job.row) or self.factory.demand(job.row)
        record = JobRecord(job, demand, 0.0, {}, None, DONE, "completed")
        record.attempt = Attempt(record, 1, 0.0, 0.0, 0.0, [], 0, (), 0.0, 0.0, end=0.0)
        return record

    def _make(self, rows: Rows) -> None:
        rows = rows[~self._is_made[rows]]
        if len(rows):
            self._is_made[rows] = True
            for row, record in zip(rows.tolist(), self.factory.records(rows), strict=True):
                self.records[row] = record


def _growable(numbers: Rows) -> "array[int]":
    return array("i", numbers.astype(np.intc).tobytes())
