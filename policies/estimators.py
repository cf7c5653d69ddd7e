"""The built-in sources of run time estimates."""

from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass
from math import exp, floor, inf

from sim.cluster.cluster import Node
from sim.model.estimator import Clairvoyant, Estimator, NodeAware
from sim.model.job import ASSUMED_LIMIT, ESTIMATE_PREFIX, Job, for_node


class History(Estimator):
    """The mean of the user's last two completed run times, in whole seconds and at most the limit."""

    def __init__(self) -> None:
        self._work: dict[str | None, deque[float]] = defaultdict(lambda: deque(maxlen=2))

    def estimate(self, job: Job, node: Node) -> float | None:
        recent = self._work[job.user]
        if len(recent) < 2:
            return None
        mean = sum(recent) / 2 / node.speed
        return min(floor(mean) or mean, job.limit or mean)

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        self._work[job.user].append(seconds * node.speed)
        return False


class CorrectedHistory(History):
    """EASY++'s: a job that outlives it gets the first estimate plus ever more, up to its limit."""

    _MINUTES = (1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000)

    def correct_estimate(self, job: Job, first: float, times: int) -> float | None:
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
    """A per-node table, else work over speed, times a factor refitted per package and kind of node."""

    REFIT_EVERY = 10

    def __init__(self) -> None:
        self._fits: dict[tuple[str | None, str], _Fit] = defaultdict(_Fit)

    def estimate(self, job: Job, node: Node) -> float:
        return self._unscaled(job, node) * self._fits[job.extra.get("package"), node.name].factor

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        fit = self._fits[job.extra.get("package"), node.name]
        fit.runs += 1
        fit.actual += seconds
        fit.modelled += self._unscaled(job, node)
        if fit.runs % self.REFIT_EVERY or not fit.modelled:
            return False
        fit.factor = fit.actual / fit.modelled
        return True

    @staticmethod
    def _unscaled(job: Job, node: Node) -> float:
        if (listed := for_node(job.extra, ESTIMATE_PREFIX, node)) is not None:
            return listed
        work: float = job.extra.get("work", job.limit or ASSUMED_LIMIT)
        return work / node.speed


class PartialModel(Model, NodeAware):
    """CLAVIRE's placeholder stands in for packages without a model: 1.337 s, and 1 s per letter of the node's name."""

    def __init__(self, unmodelled: Collection[str]) -> None:
        super().__init__()
        self._unmodelled = unmodelled

    def estimate(self, job: Job, node: Node) -> float:
        if job.extra.get("package") in self._unmodelled:
            return 1.337 + self.tells_apart(node)
        return super().estimate(job, node)

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        return job.extra.get("package") not in self._unmodelled and super().observe(job, node, seconds)

    def tells_apart(self, node: Node) -> int:
        return len(node.name.split(".", 1)[-1])


class Oracle(Clairvoyant):
    """The true run time."""

    def estimate(self, job: Job, node: Node) -> float:
        return self.runtime(job, node)


class Noisy(Clairvoyant):
    """The true run time times a log-normal error, which is fixed per job by the seed."""

    def __init__(self, spread: float) -> None:
        self._spread = spread
        self._errors: list[float] = []

    def estimate(self, job: Job, node: Node) -> float:
        number = int(self.draw_numbers[job.row])
        while number >= len(self._errors):
            self._errors += self.random.normal(0, self._spread, 1024).tolist()
        return self.runtime(job, node) * exp(self._errors[number])


ESTIMATORS: dict[str, type[Estimator] | None] = {
    "limit": None,
    "history": History,
    "corrected": CorrectedHistory,
    "model": Model,
    "oracle": Oracle,
    "noisy": Noisy,
}
