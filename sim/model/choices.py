"""What the options that all policies share come to."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from sim.model.estimator import Estimator
from sim.model.job import Job


class QueueOrder(Protocol):
    """An order of the queue that takes the place of `queue_key`."""

    @property
    def changes(self) -> bool:
        """Whether keys change as jobs wait."""

    def key(self, job: Job, now: float, start: float) -> Any:
        """Return what the job is sorted by. `start` is the time of the first submission."""


class Choices(NamedTuple):
    """What a policy's shared options come to."""

    label: str
    estimator: Estimator | None
    placement: str | Callable[..., Any]
    order: QueueOrder | None
    warnings: tuple[str, ...]
    follows_reservations: bool = True
