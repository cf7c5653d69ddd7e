"""The built-in queue orders. A lower score goes first."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from math import log2, log10
from typing import Any

from sim.model.choices import QueueOrder
from sim.model.job import Job

Score = Callable[[Job, float], float]
"""Scores a job, given its arrival since the first submission (`FIXED`) or its wait so far (`BY_WAIT`)."""

_TINY = 1e-6

FIXED: dict[str, Score] = {
    "shortest": lambda job, _: job.estimate,
    "longest": lambda job, _: -job.estimate,
    "smallest": lambda job, _: job.cores,
    "largest": lambda job, _: -job.cores,
    "area": lambda job, _: job.estimate * job.cores,
    "f1": lambda job, arrival: log10(max(job.estimate, 1)) * job.cores + 870 * log10(max(arrival, 1)),
}
BY_WAIT: dict[str, Score] = {
    "wfp3": lambda job, wait: -((wait / (job.estimate or _TINY)) ** 3) * job.cores,
    # The formula divides by zero for one core, which puts such jobs first.
    "unicep": lambda job, wait: -wait / ((log2(job.cores) or _TINY**2) * (job.estimate or _TINY)),
}
ORDERS = ("arrival", *FIXED, *BY_WAIT)


@dataclass(frozen=True)
class _Order:
    """Sorts by the policy's own key first, and then by a named order or a function."""

    own_key: Callable[[Job], Any]
    order: Any
    changes: bool

    def key(self, job: Job, now: float, start: float) -> Any:
        if not isinstance(self.order, str):
            score = self.order(job, now) if self.changes else self.order(job)
        elif self.changes:
            score = BY_WAIT[self.order](job, now - job.queued_at)
        else:
            score = FIXED[self.order](job, job.queued_at - start)
        return self.own_key(job), score


def queue_order(order: str | Callable[..., Any], own_key: Callable[[Job], Any]) -> QueueOrder | None:
    """Return the order that a name or a function stands for, or None for the order of arrival."""
    if order == "arrival":
        return None
    changes = _takes_the_time(order) if callable(order) else order in BY_WAIT
    return _Order(own_key, order, changes)


def _takes_the_time(order: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(order).parameters.values()
    except ValueError:
        return False
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) == 2
