"""The statistics of random node failures."""

from fnmatch import fnmatchcase
from math import gamma, log
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Duration, Options, Period, Words
from sim.kernel.ranges import Bounds

# The command line reads `Failures` for its help, which should not wait for numpy.
if TYPE_CHECKING:
    from numpy.random import Generator

    from sim.cluster.layout import Layout


class Failures(Options):
    """Each node is up for `mtbf` on average and then down for `repair` on average, independently.

    Up times are Weibull with this `shape` (1 is exponential). With `groups`, each node group whose name
    matches one of these patterns fails as a whole instead.
    """

    mtbf: Period
    repair: Duration = 7200.0
    shape: Annotated[float, Field(ge=0.1, le=100)] = 1.0
    repair_distribution: Annotated[Literal["exponential", "fixed", "lognormal"], AnyCase] = "exponential"
    repair_sigma: Annotated[float, Field(gt=0, le=5)] = 1.0
    groups: Annotated[tuple[str, ...], Words] = ()
    kind: Annotated[Literal["failure", "partition"], AnyCase] = "failure"


def failing_groups(model: Failures, layout: "Layout") -> list[Bounds]:
    """Return the nodes of each group that the model names."""
    known = list(dict.fromkeys(group for node in layout.nodes for group in node.groups))
    for pattern in model.groups:
        if not any(fnmatchcase(group, pattern) for group in known):
            raise InputError(f"failures: the cluster has no node group {pattern!r}; {suggest(pattern, known)}")

    def members(group: str) -> Bounds:
        return layout.select(lambda node: group in node.groups)

    return [members(group) for group in known if any(fnmatchcase(group, pattern) for pattern in model.groups)]


def time_to_failure(model: Failures, random: "Generator", first: bool = False) -> float:
    """Draw an up time. The `first` is what is left of one already under way, so the rate is steady from the start."""
    scale = model.mtbf / gamma(1 + 1 / model.shape)
    return float(scale * random.standard_gamma(1 / model.shape if first else 1) ** (1 / model.shape))


def time_left_to_failure(model: Failures, random: "Generator", age: float, first: bool) -> float:
    """Draw what is left of an up time that has lasted for `age` already."""
    from scipy.special import gammaincc, gammainccinv

    scale, order = model.mtbf / gamma(1 + 1 / model.shape), 1 / model.shape if first else 1
    beyond = (1 - random.random()) * gammaincc(order, (age / scale) ** model.shape)
    return max(float(scale * gammainccinv(order, beyond) ** (1 / model.shape)) - age, 0.0)


def time_to_repair(model: Failures, random: "Generator") -> float:
    """Draw a down time from the model's distribution, whose mean is `repair`."""
    if model.repair_distribution == "fixed" or not model.repair:
        return model.repair
    if model.repair_distribution == "exponential":
        return random.exponential(model.repair)
    return random.lognormal(log(model.repair) - model.repair_sigma**2 / 2, model.repair_sigma)
