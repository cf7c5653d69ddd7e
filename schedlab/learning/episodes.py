"""Makes the runs of a learning environment, each of some rows of one workload, and adds up their cost."""

from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field

from policies.picking.policy import PickJob
from policies.traits import built_in
from schedlab.inputs.prepare import PreparedRun
from schedlab.simulation import Simulation
from sim.api.view import View
from sim.base.errors import InputError
from sim.base.options import Options
from sim.model.columns import numbers
from sim.model.job import Job


@built_in("pick-job", fixed=("order",), fixed_hooks=("queue_key",))
class Metered(PickJob):
    """Keeps a running total of what the jobs' time in the queue has cost. The agent never sees the weights."""

    def weigh(self, weights: list[float]) -> None:
        """Begin the total, given what a second in the queue costs for each row."""
        self._weights = weights
        self._rate = self._cost = self._since = 0.0

    def on_queue(self, view: View, job: Job) -> None:
        """Charge for the job from now on."""
        self.cost_until(view.now)
        self._rate += self._weights[job.row]
        super().on_queue(view, job)

    def on_leave(self, view: View, job: Job) -> None:
        """Stop charging for the job."""
        self.cost_until(view.now)
        self._rate = self._rate - self._weights[job.row] if view.queue else 0.0
        super().on_leave(view, job)

    def cost_until(self, now: float) -> float:
        """Return the total so far."""
        self._cost += self._rate * (now - self._since)
        self._since = now
        return self._cost


class _Options(Options):
    jobs: Annotated[int, Field(ge=1)]


class Episodes:
    """Reads the inputs once, and begins a run of any stretch of rows."""

    def __init__(self, workload: Any, settings: Mapping[str, Any], jobs: Any, rows: Any) -> None:
        """An episode has so many `jobs`, all within `rows`."""
        if settings.get("now") is not None:
            raise InputError("now: an episode begins on an empty cluster; leave it out")
        self._prepared = PreparedRun(workload, settings)
        self.seed = self._prepared.seed
        self._jobs = _Options(jobs=jobs).jobs
        start, stop = _ends(rows, len(self._prepared.as_read.jobs))
        if stop - start < self._jobs:
            raise InputError(f"jobs: an episode of {self._jobs:,} does not fit in {stop - start:,} rows; give fewer")
        self.firsts = range(start, stop - self._jobs + 1)
        """The rows at which an episode can begin."""

    def begin(self, first: Any, seed: int, reward: object) -> tuple[Simulation, Metered]:
        """Return the run of the rows from `first` on, and its policy."""
        if not isinstance(first, Integral) or int(first) not in self.firsts:
            raise InputError(f"first: {first!r} is not allowed; give a row from {self.firsts[0]} to {self.firsts[-1]}")
        prepared = self._prepared.of_rows(int(first), self._jobs, seed)
        runtime = numbers(prepared.workload.jobs, "runtime")
        weights = np.full(len(runtime), 0.0 if callable(reward) else 1 / len(runtime))
        if reward == "bounded_slowdown":
            weights /= np.maximum(runtime, prepared._applied.slowdown_bound)
        policy = cast(Metered, prepared.policy)
        policy.weigh(weights.tolist())
        return Simulation._of(prepared), policy


def _ends(rows: Any, count: int) -> tuple[int, int]:
    if rows is None:
        return 0, count
    ends = (rows.start, rows.stop) if isinstance(rows, range) and rows.step == 1 else rows
    is_pair = isinstance(ends, tuple | list) and len(ends) == 2 and all(isinstance(end, Integral) for end in ends)
    if not (is_pair and 0 <= ends[0] < ends[1] <= count):
        raise InputError(f"rows: {rows!r} is not allowed; give a range within the workload's, range(0, {count})")
    return int(ends[0]), int(ends[1])
