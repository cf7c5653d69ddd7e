"""What the engine asks of an estimator."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from numpy.random import Generator

from sim.base.declared import checked_values, options_model
from sim.cluster.cluster import Node
from sim.model.job import Job


class Estimator:
    """Predicts run times. It is asked each time a job joins the queue, once per kind of node.

    Annotated attributes with defaults are its options, as they are for a policy.
    """

    def __init__(self, /, **options: Any) -> None:
        """Validate these options, and set each as an attribute."""
        kind: type = type(self)
        checked = checked_values(options_model(kind), options) if options else {}
        for name in options:
            setattr(self, name, checked[name])

    def estimate(self, job: Job, node: Node) -> float | None:
        """Return the job's seconds on this kind of node, or None to go by its limit."""
        raise NotImplementedError

    def observe(self, job: Job, node: Node, seconds: float) -> bool:
        """Learn from a completed job. Return True to have all queued and running jobs estimated again."""
        return False

    def correct_estimate(self, job: Job, first: float, times: int) -> float | None:
        """Return a new total for a running job that has outlived its estimate `times` times, or None for none."""
        return None


class NodeAware(Estimator):
    """An estimator that goes by more than a node's hardware, packages and kind."""

    def tells_apart(self, node: Node) -> Hashable:
        """Return what else about the node it goes by."""
        raise NotImplementedError


class Clairvoyant(Estimator):
    """An estimator to which the engine reveals true run times. The result records that it did."""

    def reveal(self, runtime: Callable[[Job, Node], float], random: "Generator", draw_numbers: Sequence[int]) -> None:
        """Take the true run times and a generator. `draw_numbers` says, by row, which of its numbers is a job's."""
        self.runtime = runtime
        self.random = random
        self.draw_numbers = draw_numbers
