"""Counts the watts that stand against the cap. The count is never below the true draw, now or after any boot."""

from collections.abc import Iterable

from sim.cluster.layout import Layout
from sim.cluster.nodes import Nodes, nodes_within
from sim.cluster.wattage import Wattage
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.state.power_states import PowerStates
from sim.state.records import Attempt, JobRecord


def running_share(record: JobRecord, count: int, is_moulded: bool) -> float:
    """Return the share of so many allocated cores that the job has asked for. The others are padding."""
    job = record.job
    asked = record.demand.arguments[0] or (job.processes or 0) * (job.threads or 0)
    return 1.0 if is_moulded or not asked else min(asked / count, 1.0)


def job_draw(wattage: Wattage, attempt: Attempt) -> float:
    """Return the watts by which an attempt that runs raises the draw of its nodes."""
    record, idle = attempt.record, wattage.idle.of(attempt.cores)
    if record.job.power is not None:
        return record.job.power - idle
    return (wattage.busy.of(attempt.cores) - idle) * running_share(record, attempt.count, bool(record.size))


class PowerBudget:
    """Counts each node by its state, as if alive, and each job and claim by what it adds to the idle draw."""

    def __init__(self, power: PowerStates, layout: Layout) -> None:
        """Begin with no job."""
        self._power = power
        self._wattage = power.wattage
        self._layout = layout
        self.of_jobs: dict[Attempt, float] = {}
        self._of_all_jobs = 0.0
        self._of_claims: dict[Attempt, dict[int, float]] = {}
        """What each claim adds on each node that was not on."""
        self._claimed: dict[int, float] = {}
        self._counted_at, self._of_nodes, self._of_boots = -1, 0.0, 0.0

    def add(self, attempt: Attempt) -> None:
        """Count an attempt that has got its cores."""
        terms = (attempt.record, attempt.count, bool(attempt.record.size))
        self.of_jobs[attempt] = watts = self._added_on(attempt.cores, *terms)
        self._of_all_jobs += watts
        asleep = self._nodes_of(attempt.cores, self._power.asleep)
        if asleep:
            self._of_claims[attempt] = {node: self._added_on(self._on(node, attempt.cores), *terms) for node in asleep}
            self._count_claim(self._of_claims[attempt], +1)

    def remove(self, attempt: Attempt) -> None:
        """Stop counting an attempt."""
        watts = self.of_jobs.pop(attempt)
        self._of_all_jobs = self._of_all_jobs - watts if self.of_jobs else 0.0
        if attempt in self._of_claims:
            self._count_claim(self._of_claims.pop(attempt), -1)

    def _count_claim(self, by_node: dict[int, float], sign: int) -> None:
        for node, watts in by_node.items():
            self._claimed[node] = self._claimed.get(node, 0.0) + sign * watts
        self._counted_at = -1

    def total(self) -> float:
        """Return the watts that are counted now, without `pue`."""
        power, wattage = self._power, self._wattage
        if self._counted_at != power.changes:
            self._counted_at = power.changes
            self._of_boots = sum(
                max(wattage.nodes[node].boot_power - wattage.nodes[node].idle - self._claimed.get(node, 0.0), 0.0)
                for node in self._nodes_of(power.booting)
            )
            self._of_nodes = self._of_boots + power.draws([])[0] + wattage.idle.of(power.booting)
            self._of_nodes += wattage.off.of(power.off) + sum(map(self._stopping, self._nodes_of(power.stopping)))
        return self._of_nodes + self._of_all_jobs

    def of_boots(self) -> float:
        """Return the part of `total` that goes when the boots end."""
        self.total()
        return self._of_boots

    def _stopping(self, node: int) -> float:
        return max(self._wattage.nodes[node].shutdown_power, self._wattage.nodes[node].off)

    def shutdown_rise(self, node: int) -> float:
        """Return by how much the count would rise if an idle node began to shut down."""
        draws = self._wattage.nodes[node]
        return (self._stopping(node) if draws.shutdown else draws.off) - draws.idle

    def boot_rise(self, node: int, added: float = 0.0) -> float:
        """Return by how much it would rise if a node that is off booted, beyond what a job has `added` there."""
        draws = self._wattage.nodes[node]
        return max(draws.idle, draws.boot_power - added if draws.boot else 0.0) - draws.off

    def needed(self, record: JobRecord, cores: Bounds, is_moulded: bool = False) -> float:
        """Return by how much the count would rise if the job started on these cores."""
        terms = (record, ranges.size(cores), is_moulded)
        watts = self.needed_with(self._power.off, record, cores, is_moulded)
        for node in self._nodes_of(cores, self._power.booting):
            draws, added = self._wattage.nodes[node], self._added_on(self._on(node, cores), *terms)
            watts -= min(max(draws.boot_power - draws.idle - self._claimed.get(node, 0.0), 0.0), added)
        return watts

    def needed_with(self, off: Bounds, record: JobRecord, cores: Bounds, is_moulded: bool) -> float:
        """Return the same, if just the nodes of `off` were off, and all others on."""
        terms = (record, ranges.size(cores), is_moulded)
        watts = self._added_on(cores, *terms)
        for node in self._nodes_of(cores, off):
            watts += self.boot_rise(node, self._added_on(self._on(node, cores), *terms))
        return watts

    def allows(self, record: JobRecord, cores: Bounds, is_moulded: bool, gone: Iterable[Attempt] = ()) -> bool:
        """Return whether the job may start on these cores, once the attempts in `gone` have ended."""
        freed = sum(self.of_jobs[attempt] for attempt in gone)
        return self._wattage.allows(self.total() - freed + self.needed(record, cores, is_moulded))

    def _added_on(self, cores: Bounds, record: JobRecord, count: int, is_moulded: bool) -> float:
        """What a job that has `count` cores in all adds on some of them. On no node is that below zero."""
        idle, watts = self._wattage.idle, record.job.power
        if watts is None:
            return (self._wattage.busy.of(cores) - idle.of(cores)) * running_share(record, count, is_moulded)
        parts = [cores] if idle.is_uniform else [self._on(node, cores) for node in self._nodes_of(cores)]
        return sum(max(watts * ranges.size(part) / count - idle.of(part), 0.0) for part in parts)

    def _nodes_of(self, cores: Bounds, among: Bounds | None = None) -> Nodes:
        return nodes_within(self._layout.touched_nodes(cores if among is None else ranges.intersection(cores, among)))

    def _on(self, node: int, cores: Bounds) -> Bounds:
        return ranges.clip(cores, self._layout.offsets[node], self._layout.offsets[node + 1])
