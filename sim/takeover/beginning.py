"""The state that a run begins from: where its running jobs are, and what has run before."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sim.cluster.layout import Layout
from sim.cluster.placement import Placement
from sim.model.columns import numbers
from sim.model.rules import Rules
from sim.state.job_factory import JobFactory
from sim.state.job_table import JobTable
from sim.state.past import Past
from sim.takeover.seating import seat


class Beginning:
    """Holds what a log records of one moment. Runs of tables that begin with the same running jobs may share one."""

    def __init__(
        self, starts: Mapping[int, float], nodes: Mapping[int, list[int]], history: pd.DataFrame, now: float
    ) -> None:
        """`starts` and, where they are known, `nodes` are those of the running jobs, by row.

        `history` is a workload of all jobs that have started, with `recorded_start`, `recorded_end` and `is_completed`.
        """
        self.starts = starts
        self.now = now
        self._nodes = nodes
        self._history = history
        self._placements: dict[int, Placement] | None = None

    def __deepcopy__(self, _: object) -> "Beginning":
        """Return the beginning itself, since no run changes it."""
        return self

    def placements(self, jobs: JobTable, layout: Layout, rules: Rules) -> dict[int, Placement]:
        """Return where each running job or part is, by its row in `jobs`. One that has no room is left out."""
        if self._placements is None:
            self._layout, self._rules = layout, rules
            in_order = sorted(self.starts, key=self.starts.__getitem__)
            rows = {job: jobs.rows_of(job) for job in in_order}
            demands = {row: jobs.factory.demand(row) for parts in rows.values() for row in parts}
            nodes = {rows[job].start: each for job, each in self._nodes.items() if len(rows[job]) == 1}
            self._placements = seat(layout, demands, nodes)
        return self._placements

    def past(self) -> Past:
        """Return what has run so far. Call `placements` first."""
        return self._past

    @cached_property
    def _past(self) -> Past:
        history = self._history
        jobs = JobTable(JobFactory(history.drop(columns="is_completed"), self._layout, self._rules, 0.0))
        attempts: dict[str, Any] = {"row": np.arange(len(history)), "cores": jobs.factory.sizes}
        attempts |= {"start": numbers(history, "recorded_start"), "end": numbers(history, "recorded_end")}
        return Past(jobs, pd.DataFrame(attempts | {"is_completed": history["is_completed"].to_numpy(bool)}), self.now)
