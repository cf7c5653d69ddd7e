"""Puts listed and random outages on the agenda."""

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from numpy.random import Generator

from sim.base.errors import InputError
from sim.base.random_streams import stream
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model.failure_model import Failures, failing_groups, time_to_failure, time_to_repair
from sim.model.rules import Outage
from sim.state.agenda import FAILURE, REPAIR

if TYPE_CHECKING:
    from sim.engine import Engine

MAX_RANDOM_FAILURES = 5_000_000


class _Source(NamedTuple):
    """A node or group that fails as one. Its own stream makes its failures the same under every policy."""

    model: Failures
    nodes: Bounds
    random: Generator


class Outages:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._health = engine.health
        self._drawn = 0
        now, layout = engine.agenda.now, engine.layout
        for outage in engine.rules.outages:
            if outage.up > now or outage.down == now:
                self._agenda.at(max(outage.down, now), FAILURE, self._health.begin, outage)
                if outage.up < inf:
                    engine.expect(outage.up, REPAIR, self._health.finish, outage)

        self._groups = [failing_groups(model, layout) if model.groups else None for model in engine.rules.failures]
        self._check_count()
        for number, (model, groups) in enumerate(zip(engine.rules.failures, self._groups, strict=True)):
            for unit, nodes in enumerate(groups or ([node, node + 1] for node in range(len(layout.nodes)))):
                source = _Source(model, nodes, stream(engine.seed, "group" if groups else "node", number, unit))
                self._agenda.at(now + time_to_failure(model, source.random, first=True), FAILURE, self._fail, source)

    def rate(self, nodes: Bounds) -> float:
        """Random failures per second that would kill a job on these nodes."""
        total = 0.0
        for model, groups in zip(self._engine.rules.failures, self._groups, strict=True):
            if model.kind == "failure":
                touched = sum(bool(ranges.intersection(group, nodes)) for group in groups) if groups else None
                total += (ranges.size(nodes) if touched is None else touched) / model.mtbf
        return total

    def _check_count(self) -> None:
        engine = self._engine
        span = min(float((engine.table["submit"] + engine.table["runtime"]).max()), engine.rules.horizon or inf)
        expected = sum(
            len(groups or engine.layout.nodes) * (span - engine.agenda.now) / (model.mtbf + model.repair)
            for model, groups in zip(engine.rules.failures, self._groups, strict=True)
        )
        if expected > MAX_RANDOM_FAILURES:
            raise _too_many()

    def _fail(self, source: _Source) -> None:
        self._drawn += 1
        if self._drawn > MAX_RANDOM_FAILURES:
            raise _too_many()
        now = self._agenda.now
        outage = Outage(now, now + time_to_repair(source.model, source.random), source.model.kind, source.nodes)
        self._health.begin(outage)
        self._agenda.at(outage.up, REPAIR, self._repair, (source, outage))

    def _repair(self, failure: tuple[_Source, Outage]) -> None:
        source, outage = failure
        self._health.finish(outage)
        self._agenda.at(self._agenda.now + time_to_failure(source.model, source.random), FAILURE, self._fail, source)


def _too_many() -> InputError:
    return InputError(
        f"failures: this run would have over {MAX_RANDOM_FAILURES:,} of them; raise mtbf (a bare number is seconds)"
    )
