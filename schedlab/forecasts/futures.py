"""Runs the futures of one moment, each until the jobs that are asked about have started."""

from copy import deepcopy
from dataclasses import replace
from math import ceil, inf
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from policies.choices import choices_of
from schedlab.forecasts.arrivals import Arrivals
from schedlab.forecasts.run_times import RunTimes
from schedlab.inputs.prepare import PreparedRun
from schedlab.inputs.submission import with_submitted
from sim.base.random_streams import stream
from sim.engine import Engine, layout_for
from sim.forks.starts import FirstStarts
from sim.model.columns import numbers
from sim.model.reasons import Reason
from sim.model.rules import Rules
from workloads.schema.recorded import PREFIX
from workloads.tabular.table import Floats
from workloads.transforms.moment import is_open

MOST_ARRIVALS = 200_000
_REACH = 4
"""Jobs arrive for so many times as long as the waiting ones would take by their limits, so that none starves."""
_LEAST_BLOCKS = 8
_OF_ONE_JOB = ("after", "child_of", "spawn_at", "not_before", "workflow", "reservation")
"""These tie a job to its own time or to other jobs, and so do not come again with it."""


class Futures:
    """Holds what all futures of a moment share: the state, the cluster, and what is drawn from."""

    def __init__(self, prepared: PreparedRun) -> None:
        """`prepared` is a run that begins at `now`, of a log that has nothing later."""
        assert prepared._beginning is not None
        self._prepared, self._beginning = prepared, prepared._beginning
        self.now = now = self._beginning.now
        self.jobs = jobs = prepared.workload._checked
        self.waiting = np.flatnonzero(np.isnan(numbers(jobs, "recorded_start")))
        """The rows of `jobs` that wait."""
        log = prepared.log._checked
        self.ended = log[~is_open(log)].sort_values("recorded_end", kind="stable")
        so_far = np.nan_to_num(now - numbers(jobs, "recorded_start"))
        self._run_times = RunTimes(self.ended, jobs, so_far, numbers(jobs, "runtime"))
        order = numbers(log, "submit").argsort(kind="stable")
        self._arrivals = Arrivals(numbers(log, "submit")[order], now)
        again = order[self._arrivals.first :]
        self._again = _as_new_jobs(log.take(again))
        self._open_row = pd.Index(jobs["job_id"]).get_indexer(pd.Index(log["job_id"]))[again]
        """For each job that may come again: its row in `jobs`, or -1 if it has ended."""
        self._layout = layout_for(jobs, prepared._site.cluster, choices_of(prepared.policy))
        self._rules = _as_far_as_known(prepared.rules(), now)
        self.warnings: list[str] = []

    def ask(self, added: dict[str, Any] | None) -> "Question":
        """Return the question of when the waiting jobs start or, if one is `added` now, when that does."""
        jobs = self.jobs.drop(columns=[name for name in self.jobs.columns if name.startswith(PREFIX)])
        if added is None:
            return Question(self, jobs, self.waiting)
        return Question(self, with_submitted(jobs, [added]), np.array([len(jobs)]))

    def _engine(self, jobs: pd.DataFrame, rules: Rules, seed: int) -> Engine:
        policy = deepcopy(self._prepared.policy)
        return Engine(jobs, self._layout, policy, choices_of(policy), rules, seed, self._beginning)


class Question:
    """When some jobs start: if every job uses its limit, and in each drawn future."""

    def __init__(self, futures: Futures, jobs: pd.DataFrame, rows: NDArray[np.intp]) -> None:
        """Run the future in which every job uses its whole limit, nobody submits and nothing fails."""
        self._futures, self._rows, self._count = futures, rows, len(jobs)
        self.jobs = jobs.take(rows)
        certain = replace(futures._rules, failures=(), crash_mtbf=None, crash_probability=0.0, client_mtbf=None)
        engine = futures._engine(jobs, certain, futures._prepared.seed)
        starts = FirstStarts(engine, rows)
        self.reasons: list[Reason | None] = starts.reasons()
        starts.run(inf)
        self.by_limits: Floats = starts.times
        futures.warnings += [*futures._prepared.warnings(engine), *engine.state.warnings]

        self._table = _joined(jobs, futures._again)
        self._runtime = numbers(self._table, "runtime")
        self._submit = numbers(jobs, "submit")
        arrivals = futures._arrivals
        wait = self.by_limits[np.isfinite(self.by_limits)].max(initial=futures.now) - futures.now
        needed = ceil(wait / arrivals.block) if arrivals.block else 0
        self._most_blocks = min(_REACH * needed + _LEAST_BLOCKS, arrivals.most_blocks(MOST_ARRIVALS))
        self._blocks = min(max(needed, 2), self._most_blocks)

    def sample(self, number: int) -> Floats:
        """Return the starts in one future, with infinity for a job that never starts."""
        futures = self._futures
        while True:
            jobs, seed = self._draw(number)
            starts = FirstStarts(futures._engine(jobs, futures._rules, seed), self._rows)
            is_last = self._blocks == self._most_blocks
            if starts.run(inf if is_last else futures.now + self._blocks * futures._arrivals.block) or is_last:
                return starts.times
            # The arrivals ran out first. The longer future begins just as this one did.
            self._blocks = min(self._blocks * 3, self._most_blocks)

    def _draw(self, number: int) -> tuple[pd.DataFrame, int]:
        futures = self._futures
        random = stream(futures._prepared.seed, "future", number)
        seed, drawn = int(random.integers(2**63)), futures._run_times.draw(random)
        positions, submit = futures._arrivals.draw(random, self._blocks)
        positions -= futures._arrivals.first
        rows = np.concatenate([np.arange(self._count), self._count + positions])
        runtime, open_rows = self._runtime[rows], futures._open_row[positions]
        runtime[: len(drawn)] = drawn
        runtime[self._count :][open_rows >= 0] = drawn[open_rows[open_rows >= 0]]
        jobs = self._table.take(rows).reset_index(drop=True)
        jobs["submit"], jobs["runtime"] = np.concatenate([self._submit, submit]), runtime
        return jobs, seed


def _as_new_jobs(jobs: pd.DataFrame) -> pd.DataFrame:
    dropped = [name for name in jobs.columns if name.startswith(PREFIX) or name in _OF_ONE_JOB]
    return jobs.drop(columns=dropped).assign(job_id="(to come)")


def _joined(jobs: pd.DataFrame, again: pd.DataFrame) -> pd.DataFrame:
    jobs = jobs.astype({"job_id": object})
    return pd.concat([jobs, again.astype({"job_id": object})], ignore_index=True) if len(again) else jobs


def _as_far_as_known(rules: Rules, now: float) -> Rules:
    """Planned outages are known beforehand. Failures are not, although one under way is taken to end as listed."""
    known = [each for each in rules.outages if each.down <= now or each.kind in ("maintenance", "drain")]
    return replace(rules, outages=tuple(known))
