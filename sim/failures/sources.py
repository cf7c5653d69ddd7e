"""Where outages come from: a list, a random model, or a user's process."""

from math import inf
from operator import attrgetter
from typing import NamedTuple

from numpy.random import Generator

from sim.base.errors import InputError
from sim.base.random_streams import stream
from sim.cluster.nodes import nodes_within
from sim.failures.detector import Detector
from sim.failures.outages import Outages
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model.failure_model import Failures, failing_groups, time_left_to_failure, time_to_failure, time_to_repair
from sim.model.rules import Outage
from sim.state.agenda import FAILURE, REPAIR
from sim.state.health import Maintenance
from sim.state.run_state import RunState

MAX_RANDOM_FAILURES = 5_000_000


class _Unit(NamedTuple):
    """A node or group that fails as one. Its own stream makes its failures the same under every policy."""

    key: tuple[int, int]
    model: Failures
    nodes: Bounds
    random: Generator


class OutageSources:
    """Puts the beginnings and ends of outages on the agenda."""

    def __init__(self, state: RunState, outages: Outages, detector: Detector) -> None:
        """Schedule the listed outages, and the first random failure of each node or group."""
        self._state = state
        self._agenda = state.agenda
        self._outages = outages
        self._detector = detector
        self._drawn = 0
        self._commanded: dict[int, Outage] = {}
        """The outages that processes have begun, by number, each with the nodes that it still keeps down."""
        self._commands = 0
        self._start = state.agenda.now if state.rules.now is None else state.rules.now
        self._units: dict[tuple[int, int], _Unit] = {}
        """By the numbers of the model and of the member."""
        self._up_since: dict[tuple[int, int], float | None] = {}
        """For each unit that is up: its last repair, or None if it has not failed yet."""
        if state.rules.outages or state.rules.failures:
            detector.subscribe()
            self._schedule_listed()
            self._schedule_random()

    def _schedule_listed(self) -> None:
        now = self._start
        for outage in self._state.rules.outages:
            if outage.up > now or outage.down == now:
                self._agenda.at(max(outage.down, now), FAILURE, self._outages.begin, outage)
                if outage.up < inf:
                    self._state.schedule_awaited(outage.up, REPAIR, self._outages.finish, outage)

    # Random failures

    def _schedule_random(self) -> None:
        state, now, models = self._state, self._start, self._state.rules.failures
        units = [self._units_of(model) for model in models]
        table = state.jobs.table
        last_end = float((table["submit"] + table["runtime"]).max()) if len(table) else now
        span = min(last_end, state.rules.horizon or inf) - now
        expected = sum(
            len(each) * span / (model.mtbf + model.repair) for model, each in zip(models, units, strict=True)
        )
        if expected > MAX_RANDOM_FAILURES:
            raise _too_many()
        for number, model in enumerate(models):
            for member, nodes in enumerate(units[number]):
                unit = self._make_unit((number, member), model, nodes)
                self._up_since[unit.key] = None
                self._agenda.at(now + time_to_failure(model, unit.random, first=True), FAILURE, self._fail, unit)
        state.signals.reseeded.append(self._draw_again)

    def _make_unit(self, key: tuple[int, int], model: Failures, nodes: Bounds) -> _Unit:
        random = stream(self._state.seed, "group" if model.groups else "node", *key)
        unit = self._units[key] = _Unit(key, model, nodes, random)
        return unit

    def _draw_again(self) -> None:
        """Draw the next failures from the new seed, given how long each unit has been up. Repairs under way stand."""
        now = self._agenda.now
        for key, model, nodes, _ in list(self._units.values()):
            unit = self._make_unit(key, model, nodes)
            if key in self._up_since:
                since = self._up_since[key]
                age = now - (self._start if since is None else since)
                self._agenda.at(
                    now + time_left_to_failure(model, unit.random, age, since is None), FAILURE, self._fail, unit
                )

    def _units_of(self, model: Failures) -> list[Bounds]:
        layout = self._state.layout
        return failing_groups(model, layout) if model.groups else [[at, at + 1] for at in range(len(layout.nodes))]

    def _fail(self, unit: _Unit) -> None:
        if self._units[unit.key] is not unit:
            return
        del self._up_since[unit.key]
        self._drawn += 1
        if self._drawn > MAX_RANDOM_FAILURES:
            raise _too_many()
        now = self._agenda.now
        outage = Outage(now, now + time_to_repair(unit.model, unit.random), unit.model.kind, unit.nodes)
        self._outages.begin(outage)
        self._agenda.at(outage.up, REPAIR, self._repair, (unit, outage))

    def _repair(self, failure: tuple[_Unit, Outage]) -> None:
        unit, outage = self._units[failure[0].key], failure[1]
        self._up_since[unit.key] = self._agenda.now
        self._outages.finish(outage)
        self._agenda.at(self._agenda.now + time_to_failure(unit.model, unit.random), FAILURE, self._fail, unit)

    # Commands of processes

    def command(self, outage: Outage) -> None:
        """Begin an outage in this instant, and end it at its own time unless its nodes are repaired sooner."""
        self._detector.subscribe()
        self._commands += 1
        self._agenda.at(outage.down, FAILURE, self._begin_commanded, (self._commands, outage))
        if outage.up < inf:
            self._state.schedule_awaited(outage.up, REPAIR, self._end_commanded, (self._commands, outage.nodes))

    def repair(self, nodes: Bounds) -> None:
        """End, in this instant, what `command` began on these nodes."""
        self._state.schedule_awaited(self._agenda.now, REPAIR, self._end_all_commanded, nodes)

    def _begin_commanded(self, command: tuple[int, Outage]) -> None:
        number, outage = command
        self._commanded[number] = outage
        self._replace_window(None, outage)
        self._outages.begin(outage)

    def _end_all_commanded(self, nodes: Bounds) -> None:
        for number in list(self._commanded):
            self._end_commanded((number, nodes))

    def _end_commanded(self, command: tuple[int, Bounds]) -> None:
        number, nodes = command
        outage = self._commanded.get(number)
        ended = ranges.intersection(outage.nodes, nodes) if outage else []
        if outage is None or not ended:
            return
        rest = self._commanded[number] = outage._replace(nodes=ranges.difference(outage.nodes, ended))
        if not rest.nodes:
            del self._commanded[number]
        self._replace_window(outage, rest)
        self._outages.finish(outage._replace(nodes=ended))

    def _replace_window(self, old: Outage | None, new: Outage) -> None:
        """Maintenance that a process begins is planned around from then on."""
        if new.kind != "maintenance":
            return
        windows = list(self._state.health.maintenance)
        if old and _window(old) in windows:
            windows.remove(_window(old))
        if new.nodes:
            windows.append(_window(new))
        self._state.health.maintenance = tuple(sorted(windows, key=attrgetter("start")))


def _window(outage: Outage) -> Maintenance:
    return Maintenance(outage.down, outage.up, nodes_within(outage.nodes))


def _too_many() -> InputError:
    return InputError(
        f"failures: this run would have over {MAX_RANDOM_FAILURES:,} of them; raise mtbf (a bare number is seconds)"
    )
