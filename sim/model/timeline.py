"""How an attempt spends its time, worked out by arithmetic and not by an event per checkpoint."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, inf, sqrt

from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import TICK, snap
from sim.model.failure_model import Failures
from sim.model.rules import Rules


@dataclass(frozen=True, slots=True, kw_only=True)
class Overheads:
    """Seconds that a policy's system adds to an attempt. They do not count against the job's limit."""

    before: float = 0.0
    after: float = 0.0
    handover: float = 0.0
    """From freeing its resources until a completed job counts as such, or a paused one can go on."""

    def __deepcopy__(self, _: object) -> "Overheads":
        """Return the overheads themselves, since the engine compares them with `NO_OVERHEADS` by identity."""
        return self


NO_OVERHEADS = Overheads()


class Timeline:
    """Set-up, then stretches of work with a checkpoint after each but the last. It never changes."""

    __slots__ = ("checkpoints", "cost", "interval", "length", "overheads", "own_length", "setup", "work")

    def __init__(
        self, setup: float, work: float, interval: float = inf, cost: float = 0.0, overheads: Overheads = NO_OVERHEADS
    ) -> None:
        """`cost` is that of one checkpoint, and `interval` the work between two."""
        self.setup, self.work, self.interval, self.cost, self.overheads = setup, work, interval, cost, overheads
        self.checkpoints = 0 if interval == inf else max(ceil((work - TICK / 2) / interval) - 1, 0)
        """How many the attempt makes if it runs to its end."""
        self.own_length = snap(setup + work + self.checkpoints * cost)
        """The seconds that count against the job's limit."""
        self.length = snap(overheads.before + self.own_length + overheads.after)
        """The seconds for which the attempt has its resources."""

    def with_work(self, setup: float, work: float) -> "Timeline":
        """Return the timeline of other work, with the same checkpoints and overheads."""
        return Timeline(setup, work, self.interval, self.cost, self.overheads)

    def progress(self, elapsed: float) -> tuple[float, float]:
        """Return the seconds of work done after `elapsed`, and how many of them finished checkpoints hold."""
        running = max(elapsed - self.overheads.before - self.setup, 0.0)
        done = min(floor((running + TICK / 2) / (self.interval + self.cost)), self.checkpoints)
        saved = done * self.interval if done else 0.0
        since = max(running - saved - done * self.cost, 0.0)
        return snap(min(saved + min(since, self.interval), self.work)), snap(saved)


def failure_rate(sources: Iterable[tuple[Failures, list[Bounds] | None]], nodes: Bounds) -> float:
    """Return the random failures per second that would kill a job on these nodes.

    Each source is a model with the groups that fail as one, or with None if each node fails by itself.
    """
    total = 0.0
    for model, groups in sources:
        if model.kind == "failure":
            touched = sum(bool(ranges.intersection(group, nodes)) for group in groups) if groups else ranges.size(nodes)
            total += touched / model.mtbf
    return total


def checkpoint_interval(rules: Rules, rate: float) -> float:
    """Return the work between checkpoints, for an attempt that fails `rate` times a second."""
    if isinstance(rules.checkpoint_interval, float):
        return rules.checkpoint_interval
    if rules.checkpoint_interval is None or not rate:
        return inf
    mtbf, cost = 1 / rate, rules.checkpoint_cost
    young = sqrt(2 * cost * mtbf)
    if rules.checkpoint_interval == "young":
        return max(snap(young), TICK)
    # Daly's higher-order estimate (Future Generation Computer Systems 22, 2006).
    ratio = cost / (2 * mtbf)
    return max(snap(young * (1 + sqrt(ratio) / 3 + ratio / 9) - cost if ratio < 1 else mtbf), TICK)
