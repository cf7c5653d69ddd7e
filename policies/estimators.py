"""The built-in sources of run time estimates."""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from math import exp, floor, inf
from typing import Any

from numpy.random import Generator

from sim.cluster.cluster import Node
from sim.model.estimator import Clairvoyant, Estimator, NodeAware
from sim.model.job import ASSUMED_LIMIT, ESTIMATE_PREFIX, Job, for_node

_REMEMBERED = 20_000


class History(Estimator):
    """Estimates the mean of the user's last two completed run times, in whole seconds and at most the limit."""

    def __init__(self, /, **options: Any) -> None:
        """Start with no history for any user."""
        super().__init__(**options)
        self._work: dict[str | None, deque[float]] = defaultdict(partial(deque, maxlen=2))

    def estimate(self, job: Job, node: Node) -> float | None:
        """Return the user's mean at the node's speed, or None until two of the user's jobs have completed."""
        recent = self._work[job.user]
        if len(recent) < 2:
            return None
        mean = sum(recent) / 2 / node.speed
        return min(floor(mean) or mean, job.limit or mean)

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        """Remember the run time, scaled to speed 1. Estimates that were already made stay as they are."""
        self._work[job.user].append(seconds * node.speed)
        return False


class CorrectedHistory(History):
    """Estimates as `History` does, and raises the estimate of a job that outlives it, as EASY++ does."""

    _MINUTES = (1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000)

    def correct_estimate(self, job: Job, first: float, times: int) -> float | None:
        """Return the first estimate plus an increment that grows with each correction, up to the limit."""
        if times > len(self._MINUTES):
            return job.limit
        return min(first + 60 * self._MINUTES[times - 1], job.limit or inf)


@dataclass(slots=True)
class _Fit:
    factor: float = 1.0
    runs: int = 0
    actual: float = 0.0
    modelled: float = 0.0


class Model(Estimator):
    """Estimates by a per-node table or by work over speed, times a factor fitted per package and kind of node."""

    REFIT_EVERY = 10

    def __init__(self, /, **options: Any) -> None:
        """Start with a factor of 1 for every package and kind of node."""
        super().__init__(**options)
        self._fits: dict[tuple[str | None, str], _Fit] = defaultdict(_Fit)
        self._recent: dict[tuple[Job, str], tuple[float, _Fit]] = {}
        """By job and node, since each refit asks again about all the jobs that run."""

    def estimate(self, job: Job, node: Node) -> float:
        """Return the modelled run time, multiplied by the fitted factor."""
        seconds, fit = self._recent.get((job, node.name)) or self._look_up(job, node)
        return seconds * fit.factor

    def _look_up(self, job: Job, node: Node) -> tuple[float, _Fit]:
        if len(self._recent) >= _REMEMBERED:
            self._recent.clear()
        found = self._unscaled(job, node), self._fits[job.extra.get("package"), node.name]
        self._recent[job, node.name] = found
        return found

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        """Record the run, and return whether it caused a refit, which every `REFIT_EVERY` runs do."""
        modelled, fit = self._recent.get((job, node.name)) or self._look_up(job, node)
        del self._recent[job, node.name]
        fit.runs += 1
        fit.actual += seconds
        fit.modelled += modelled
        if fit.runs % self.REFIT_EVERY or not fit.modelled:
            return False
        fit.factor = fit.actual / fit.modelled
        return True

    @staticmethod
    def _unscaled(job: Job, node: Node) -> float:
        listed = for_node(job.extra, ESTIMATE_PREFIX, node)
        if listed is not None:
            return listed
        work: float = job.extra.get("work", job.limit or ASSUMED_LIMIT)
        return work / node.speed


class PartialModel(Model, NodeAware):
    """Estimates as `Model` does, but gives CLAVIRE's placeholder for packages that have no model."""

    def __init__(self, unmodelled: Collection[str]) -> None:
        """Keep the names of the packages that have no model."""
        super().__init__()
        self._unmodelled = unmodelled

    def estimate(self, job: Job, node: Node) -> float:
        """Return the model's estimate, or the placeholder: 1.337 s, and 1 s per letter of the node's name."""
        if job.extra.get("package") in self._unmodelled:
            return 1.337 + self.tells_apart(node)
        return super().estimate(job, node)

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        """Learn from the run only if its package has a model."""
        return job.extra.get("package") not in self._unmodelled and super().observe(job, node, seconds)

    def tells_apart(self, node: Node) -> int:
        """Return the length of the node's name without its resource, since the placeholder depends on it."""
        return len(node.name.split(".", 1)[-1])


class Oracle(Clairvoyant):
    """Estimates every run time exactly."""

    def estimate(self, job: Job, node: Node) -> float:
        """Return the true run time on the node."""
        return self.runtime(job, node)


class Noisy(Clairvoyant):
    """Estimates the true run time times a log-normal error, which the seed fixes for each job."""

    def __init__(self, spread: float) -> None:
        """Keep `spread`, the standard deviation of the error's logarithm."""
        self._spread = spread

    def reveal(self, runtime: Callable[[Job, Node], float], random: Generator, draw_numbers: Sequence[int]) -> None:
        """Take the true run times, and draw all errors from this generator."""
        super().reveal(runtime, random, draw_numbers)
        self._errors = array("d")

    def estimate(self, job: Job, node: Node) -> float:
        """Return the true run time times the job's error. Errors are drawn in blocks, as they are needed."""
        number = int(self.draw_numbers[job.row])
        while number >= len(self._errors):
            self._errors.extend(self.random.normal(0, self._spread, 1024))
        return self.runtime(job, node) * exp(self._errors[number])


ESTIMATORS: dict[str, type[Estimator] | None] = {
    "limit": None,
    "history": History,
    "corrected": CorrectedHistory,
    "model": Model,
    "oracle": Oracle,
    "noisy": Noisy,
}
