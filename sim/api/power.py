"""What a policy can read and do about power, carbon and price."""

from math import inf
from typing import Any, Literal

from sim.api.queries import NodeList, Queries
from sim.cluster.nodes import Nodes, nodes_within
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.series import SIGNALS, Series
from sim.state.power_budget import job_draw
from sim.state.power_states import PowerStates

PowerState = Literal["on", "shutting_down", "off", "booting"]


class PowerControls(Queries):
    """The part of the view for runs with `power`. Without that setting, every node is on and there is no cap."""

    _switching: Any

    @property
    def manages_power(self) -> bool:
        """Whether a cap applies or nodes can be asleep, so that cores may be neither running nor to be had at once."""
        return self._state.power is not None and (self._state.budget is not None or self._switching.is_in_use)

    @property
    def power(self) -> float:
        """The watts that the cluster draws now, with `pue`, as far as the scheduler knows which nodes are dead."""
        state, power = self._state, self._power_states("read power")
        watts = sum(power.draws(self._layout.cores_of(state.health.failed_nodes)))
        for attempt in state.running.attempts:
            watts += 0.0 if attempt in state.running.claims else job_draw(power.wattage, attempt)
        return round(watts * power.wattage.pue, 6)

    @property
    def power_left(self) -> float:
        """The watts by which starts may still raise the draw under the cap, with `pue`. It is infinite without one."""
        power, budget = self._state.power, self._state.budget
        if power is None or budget is None:
            return inf
        return max(round(power.wattage.cap - power.wattage.pue * budget.total(), 6), 0.0)

    def power_state(self, node: int) -> PowerState:
        """Return whether a node is `on`, `shutting_down`, `off` or `booting`."""
        core, power = self._cores_of([node])[0], self._state.power
        if power is not None and ranges.contains(power.asleep, core):
            return "off" if ranges.contains(power.off, core) else "booting"
        return "shutting_down" if power is not None and ranges.contains(power.stopping, core) else "on"

    @property
    def off_nodes(self) -> Nodes:
        """The nodes that are off. They count as free, and a start on them boots them."""
        return self._nodes_of([] if self._state.power is None else self._state.power.off)

    @property
    def stopping_nodes(self) -> Nodes:
        """The nodes that are shutting down. They count as taken until they are off."""
        return self._nodes_of([] if self._state.power is None else self._state.power.stopping)

    def boot_time(self, job: Job, *, among: NodeList | None = None) -> float:
        """Return how long the job would wait for its nodes to boot if it were started now, or 0 if it does not fit."""
        power, pool = self._state.power, self._pool
        if power is None or not power.asleep:
            return 0.0
        record = self._state.record_of(job)
        if among is None and self._takes_first_cores(record):
            return power.boot_time(job.cores) if job.cores <= pool.free_count else 0.0
        placement = self._find(record, among, None, True)
        return 0.0 if placement is None else snap(power.ready_at(placement.cores) - self._agenda.now)

    def switch_off(self, nodes: NodeList) -> None:
        """Begin to shut down nodes that are on and idle."""
        power, cores = self._power_states("switched nodes off"), self._cores_of(nodes)
        self._refuse("off", ranges.difference(cores, power.unused(cores)), "is not both on and idle")
        self._check_cap("off", cores)
        self._state.announce_time()
        self._switching.shut_down(cores)

    def switch_on(self, nodes: NodeList) -> None:
        """Begin to boot nodes that are off."""
        power, cores = self._power_states("switched nodes on"), self._cores_of(nodes)
        self._refuse("on", ranges.difference(cores, power.off), "is not off")
        self._check_cap("on", cores)
        self._state.announce_time()
        self._switching.boot(cores)

    def _refuse(self, way: str, cores: Bounds, fault: str) -> None:
        if cores:
            name = self.cluster.nodes[self._layout.touched_nodes(cores)[0]].name
            raise self._state.policy_error(None, f"switched {way} node {name}, which {fault}; ask view.power_state()")

    def _check_cap(self, way: str, cores: Bounds) -> None:
        power, budget = self._state.power, self._state.budget
        if power is None or budget is None:
            return
        rise_of = budget.shutdown_rise if way == "off" else budget.boot_rise
        rise = sum(map(rise_of, nodes_within(self._layout.touched_nodes(cores))))
        if rise > 0 and not power.wattage.allows(budget.total() + rise):
            raise self._state.policy_error(None, f"switched nodes {way} in spite of power_cap; ask view.power_left")

    def _power_states(self, what: str) -> PowerStates:
        if self._state.power is None:
            raise self._state.policy_error(None, f"{what} in a run without power; set that, as in idle=100,busy=300")
        return self._state.power

    # The grid

    @property
    def signals(self) -> tuple[str, ...]:
        """Those of `carbon` and `price` that the run has."""
        return tuple([name for name in SIGNALS if getattr(self._state.rules, name) is not None])

    def carbon(self, start: float | None = None, end: float | None = None) -> float:
        """Return the grid's mean g/kWh from `start` until `end`, or at `start`, or now. It is a perfect forecast."""
        return self._mean("carbon", start, end)

    def price(self, start: float | None = None, end: float | None = None) -> float:
        """Return the same for the price of a kWh."""
        return self._mean("price", start, end)

    def best_start(self, signal: str, length: float, latest: float) -> float:
        """Return the first time from now to `latest` from which `carbon` or `price` has its least mean for so long."""
        if not (0 <= length < inf and self._agenda.now <= latest < inf):
            raise self._state.policy_error(None, f"asked for {length!r} s from by {latest!r}; give times ahead")
        return self._series(signal).lowest(self._agenda.now, snap(latest), length)

    def _mean(self, signal: str, start: float | None, end: float | None) -> float:
        start = self._agenda.now if start is None else start
        end = start if end is None else end
        if not -inf < start <= end < inf:
            raise self._state.policy_error(None, f"asked for {signal} from {start!r} to {end!r}; give times in order")
        return self._series(signal).mean(start, end)

    def _series(self, signal: str) -> Series:
        if signal not in self.signals:
            raise self._state.policy_error(None, f"asked for {signal!r}, which the run lacks; set carbon or price")
        series: Series = getattr(self._state.rules, signal)
        return series
