"""All that a policy can read through its view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import inf
from operator import attrgetter
from typing import Literal

from numpy.random import Generator

from sim.base.random_streams import stream
from sim.cluster.cluster import Cluster
from sim.cluster.demand import Demand
from sim.cluster.nodes import Nodes, nodes_within
from sim.cluster.placement import Placement, place, suffices
from sim.cluster.preferences import Amounts
from sim.cluster.shares import Share, place_on_shares, shares_of
from sim.cluster.usage import Usage, charge, has_room
from sim.execution.estimates import Estimates
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model import reasons
from sim.model.job import Job, Owner
from sim.model.reasons import Reason
from sim.model.rules import AdvanceReservation
from sim.moulding.sizes import Sizes
from sim.planning.slot import Slot
from sim.quotas.quotas import Quotas
from sim.state.health import Maintenance
from sim.state.job_queue import Queue
from sim.state.records import DONE, EXPECTED, Attempt, JobRecord
from sim.state.reserved import Opening
from sim.state.run_state import RunState
from sim.workflows.dependencies import Dependencies
from sim.workflows.task_groups import TaskGroups, Workflow

NodeList = Iterable[int | range]
"""A `Nodes`, a range, or any collection of node numbers and ranges."""


Unit = Literal["cores", "sockets", "nodes"]


@dataclass(frozen=True, slots=True)
class Running:
    """A job that the scheduler believes to be running."""

    job: Job
    start: float
    expected_end: float
    cores: int
    nodes: Nodes


class Queries:
    """The half of the view that only reads."""

    def __init__(
        self,
        state: RunState,
        estimates: Estimates,
        groups: TaskGroups,
        dependencies: Dependencies,
        sizes: Sizes,
        quotas: Quotas,
    ) -> None:
        """Keep the state, and the parts that answer about estimates, workflows and limits."""
        self._quotas = quotas
        self._sizes = sizes
        self._state = state
        self._estimates = estimates
        self._groups = groups
        self._dependencies = dependencies
        self._agenda = state.agenda
        self._layout = layout = state.layout
        self._pool = state.pool
        self._demands = state.demands
        self._first_fit = layout.placement == "first_fit"
        self._lesser: dict[Demand, tuple[Demand, Demand]] = {}
        """For each demand that has not fitted: the same without memory and GPUs, and without GPUs."""
        self.cluster: Cluster = layout.cluster
        self.queue: Queue = state.queue
        self.kinds: tuple[Nodes, ...] = tuple(nodes_within(kind.nodes) for kind in layout.kinds)
        """The nodes, split into sets within which hardware, run times and estimates are the same."""
        self.random: Generator = stream(state.seed, "policy")
        self.native: bool = state.rules.native
        self.origin: datetime | None = state.rules.origin
        """The date of time 0 in the site's time zone, if it is known."""

    def _reseed(self) -> None:
        # The policy may have kept the generator.
        self.random.bit_generator.state = stream(self._state.seed, "policy").bit_generator.state

    def past_usage(self, half_life: float | None = None) -> dict[Job, float]:
        """Return, in `setup`, the core-seconds that were used before the policy took over, halved every `half_life`.

        Each key stands for all the jobs with its user, group, queue, account and QOS.
        """
        return {} if self._state.past is None else self._state.past().usage(half_life or inf)

    @property
    def maintenance(self) -> tuple[Maintenance, ...]:
        """The planned outages under way or ahead, in order of start."""
        return self._state.health.maintenance

    @property
    def keeps_reasons(self) -> bool:
        """Whether anybody will read why jobs wait. In the futures of a forecast, a policy may save itself the work."""
        return self._state.waits.is_read

    @property
    def only_arrivals(self) -> tuple[Job, ...]:
        """The jobs that have just joined the queue, in its order, if nothing else has happened meanwhile."""
        return self._state.only_arrivals

    @property
    def any_node_will_do(self) -> bool:
        """Whether every job that can run at all may use every node."""
        return self._demands.any_node

    @property
    def now(self) -> float:
        """The present time, in seconds on the workload's clock."""
        return self._agenda.now

    @property
    def running(self) -> list[Running]:
        """The jobs that the scheduler believes to be running, in the order they started."""
        return list(map(self._as_running, self._state.running.attempts))

    def attempt(self, job: Job) -> Running | None:
        """Return the job's entry in `running`, or None if it is not running."""
        attempt = self._state.record_of(job).running
        return self._as_running(attempt) if attempt else None

    @property
    def free_cores(self) -> int:
        """Cores that are in service, unallocated and not held."""
        return self._pool.free_count

    @property
    def only_counts_matter(self) -> bool:
        """Whether a job fits just when so many cores are free, and nothing is held, limited or set apart ahead."""
        return self._state.only_counts_matter() and not self._state.is_restricted

    def earliest_room(self, cores: int) -> tuple[float, int] | None:
        """Return `(time, spare)`, or None if fewer than `cores` cores are in service.

        `time` is the earliest at which `cores` cores are expected to be free, and `spare` is the number of other cores
        that are free at that time.
        """
        free = self._pool.free_count
        if cores <= free:
            return self._agenda.now, free - cores
        return self._state.running.releases().when(cores - free, self._agenda.now)

    @property
    def idle_nodes(self) -> Nodes:
        """Nodes all of whose cores are free."""
        layout, free = self._layout, self._pool.free
        return nodes_within(free[:] if layout.one_core_nodes else layout.whole_nodes(free))

    @property
    def up_nodes(self) -> Nodes:
        """Nodes in service, busy or not."""
        in_service = ranges.difference(self._layout.all_cores, self._pool.withdrawn)
        return nodes_within(self._layout.whole_nodes(in_service))

    @property
    def failed_nodes(self) -> Nodes:
        """Nodes out of service because the scheduler believes them dead."""
        return nodes_within(self._state.health.failed_nodes)

    def free(self, node: int) -> Amounts:
        """Return the free cores, memory and GPUs of one node."""
        cores = self._cores_of([node])
        spec, (memory, gpus) = self.cluster.nodes[node], self._pool.used.get(node, (0, 0))
        count = ranges.size(ranges.intersection(self._pool.free, cores))
        # Memory and GPUs are only to be had along with a core.
        return Amounts(
            count,
            spec.memory and (spec.memory - memory if count else 0),
            spec.gpus and (spec.gpus - gpus if count else 0),
        )

    def count_cores(self, nodes: NodeList) -> int:
        """Return how many cores these nodes have, free or not."""
        return ranges.size(self._cores_of(nodes))

    def room(
        self,
        unit: Unit = "cores",
        *,
        among: NodeList | None = None,
        held_by: Owner | None = None,
        without: Iterable[Owner] = (),
    ) -> int:
        """Return how many cores, whole sockets or whole nodes are free, or else idle in the hold of `held_by`.

        `without` counts as free what these running jobs have, and what these owners hold.
        """
        if held_by is None:
            cores = self._vacated(without)[0] if without else self._pool.free
        else:
            cores = self._pool.holds[held_by].cores if held_by in self._pool.holds else []
        if among is not None:
            cores = ranges.intersection(cores, self._cores_of(among))
        if unit == "sockets":
            return sum(1 for span in ranges.pairs(cores) for _ in self._layout.whole_sockets(*span))
        if unit not in ("cores", "nodes"):
            raise self._state.policy_error(None, f"asked for the room in {unit!r}; choose cores, sockets or nodes")
        return ranges.size(cores if unit == "cores" else self._layout.whole_nodes(cores))

    def workflow(self, name: str) -> Workflow:
        """Return a workflow's bounds, its limit and the time that it has left."""
        self._tasks_of(name)
        return self._groups.describe(name)

    def tasks(self, workflow: str) -> list[Job]:
        """Return a workflow's tasks that have been submitted and have not ended, whether or not they are ready."""
        return self._known(self._tasks_of(workflow))

    def parents(self, job: Job) -> list[Job]:
        """Return the jobs that this one names in `after` and that have not ended."""
        parents = self._dependencies.parents.get(self._state.record_of(job), [])
        return [parent.job for parent in parents if parent.stage is not DONE]

    def children(self, job: Job) -> list[Job]:
        """Return the jobs that name this one in `child_of`. A job that spawns them has none until it has."""
        return [child.job for child in self._dependencies.existing_children(self._state.record_of(job))]

    def eligible(self, job: Job) -> Nodes:
        """Return the nodes that the job may use: those with its groups, its package and its share of a node."""
        return nodes_within(self._state.record_of(job).demand.eligible)

    def estimate(self, job: Job, node: int) -> float:
        """Return the job's estimated run time on that node."""
        record = self._state.record_of(job)
        if record.stage is EXPECTED:
            self._estimates.refresh(record)
        return self._estimates.on(record, self._cores_of([node]))

    def attempts(self, job: Job) -> int:
        """Return how many times the job has been started."""
        attempt = self._state.record_of(job).attempt
        return attempt.number if attempt else 0

    def shares(self, job: Job) -> list[Share]:
        """Return the node, the cores and the GPUs of each part of what a running job has."""
        attempt = self._state.record_of(job).running
        return shares_of(self._layout, attempt.cores, attempt.extras) if attempt else []

    def over_limit(
        self, job: Job, shares: list[Share] | None = None, *, whole_nodes: NodeList | None = None
    ) -> Reason | None:
        """Return the reason of the first limit that a waiting job would pass, or None.

        With `shares` or `whole_nodes`, it is for a start just there, and the power cap counts as a limit too.
        """
        record = self._state.record_of(job)
        if record.quota is None and self._state.budget is None:
            return None
        placement = None if shares is None else self._on_shares(record, shares)
        grant = None if whole_nodes is None else self._find_whole(record, whole_nodes)
        cores = placement.cores if placement else grant and grant[2]
        if not cores:
            return None if record.quota is None else record.quota.reason
        return self._quotas.passed_on(record, cores) or self._over_cap(record, cores, False, ())

    def within_limits(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Go through these waiting jobs, leaving out each that a limit holds back when its turn comes."""
        return self._quotas.within_limits(jobs) if self._state.is_restricted else iter(jobs)

    @property
    def advance_reservations(self) -> Sequence[AdvanceReservation]:
        """The advance reservations under way or ahead, in order of start."""
        return () if self._state.reserved is None else self._state.reserved.windows

    def openings(self, job: Job) -> Iterator[Opening]:
        """Yield `(since, until, nodes)` from now on: the nodes that advance reservations leave to a start then."""
        if self._state.reserved is None:
            return iter([(self._agenda.now, inf, nodes_within([0, len(self._layout.nodes)]))])
        return self._state.reserved.openings(self._state.record_of(job), self._agenda.now)

    def held(self, owner: Owner) -> Nodes:
        """Return the nodes on which a job or a workflow holds idle cores."""
        hold = self._pool.holds.get(owner)
        return self._nodes_of(hold.cores if hold else [])

    def fits(
        self,
        job: Job,
        *,
        among: NodeList | None = None,
        whole_nodes: NodeList | None = None,
        slot: Slot | None = None,
        shares: list[Share] | None = None,
        grow: bool = False,
        without: Iterable[Owner] = (),
        cores: int | None = None,
    ) -> bool:
        """Return whether `start` would find the resources. With `without`, these jobs and holds count as gone."""
        if without and self._state.budget is not None:
            without = list(without)
        if cores is not None and cores != job.cores:
            record = self._state.record_of(job)
            found = self._find_at_size(record, cores, among, (whole_nodes, slot, shares) == (None,) * 3, grow, without)
            return found is not None and not (
                self._state.is_restricted and self._barred(record, found.cores, True, without)
            )
        if self._state.is_restricted or shares is not None:
            return self._is_allowed_to_fit(self._state.record_of(job), among, whole_nodes, slot, shares, grow, without)
        is_plain = among is whole_nodes is None and (slot is None or slot._is_only_a_time(job, self._agenda.now))
        if is_plain and self._demands.any_cores and not self._pool.holds and not without:
            return job.cores <= self._pool.free_count
        record = self._state.record_of(job)
        if without:
            return self._find_without(record, among, without) is not None
        if whole_nodes is not None:
            return bool(self._find_whole(record, whole_nodes))
        if slot is not None:
            return bool(self._find(record, among, slot, grow))
        return self._pool.fits(job, record.demand, None if among is None else self._by_preference(among), grow)

    def _is_allowed_to_fit(
        self,
        record: JobRecord,
        among: NodeList | None,
        whole_nodes: NodeList | None,
        slot: Slot | None,
        shares: list[Share] | None,
        grow: bool,
        without: Iterable[Owner],
    ) -> bool:
        """Carry out `fits` where the very cores matter, since a limit, a reservation or the cap may rule them out."""
        if record.quota is not None and record.quota.reason is not None:
            return False
        if whole_nodes is not None:
            grant = self._find_whole(record, whole_nodes)
            return grant is not None and self._barred(record, grant[2]) is None
        if without:
            placement = self._find_without(record, among, without)
        else:
            placement = self._find(record, among, slot, grow) if shares is None else self._on_shares(record, shares)
        return placement is not None and self._barred(record, placement.cores, False, without) is None

    def _barred(
        self, record: JobRecord, cores: Bounds, is_moulded: bool = False, without: Iterable[Owner] = ()
    ) -> Reason | None:
        """What keeps the job from these cores although they are free: a reservation, a limit or the power cap."""
        reserved = self._state.reserved
        if reserved is not None:
            open_cores = self._layout.cores_of(reserved.open_nodes(record, self._agenda.now))
            if not ranges.covers(open_cores, cores):
                return reasons.RESERVED
        return self._quotas.passed_on(record, cores) or self._over_cap(record, cores, is_moulded, without)

    def _over_cap(self, record: JobRecord, cores: Bounds, is_moulded: bool, without: Iterable[Owner]) -> Reason | None:
        state = self._state
        if state.budget is None:
            return None
        gone = [state.record_of(owner).running for owner in dict.fromkeys(without) if not isinstance(owner, str)]
        return None if state.budget.allows(record, cores, is_moulded, filter(None, gone)) else reasons.POWER_CAP

    def first_fitting(self, *, shortest: bool = False) -> Job | None:
        """Return the first waiting job that `fits`, or with `shortest` the first of those with the least estimate."""
        if self._pool.holds or not self.queue._is_steady or self._state.is_restricted:
            fitting = filter(self.fits, self.within_limits(self.queue))
            return min(fitting, key=attrgetter("estimate"), default=None) if shortest else next(fitting, None)
        if self._demands.any_cores:
            return self.queue.first_within(self._pool.free_count, inf, 0, shortest)
        return self.queue._demand_index(self._demand_of, shortest).first(self._pool)

    def _demand_of(self, job: Job) -> Demand:
        return self._state.record_of(job).demand

    def shortage(self, job: Job) -> Reason:
        """Return the reason why a job does not fit: what bars it, a shutdown, or the first resource it lacks."""
        if self._state.is_restricted and (bar := self._first_bar(self._state.record_of(job))):
            return bar
        if self._pool.stopping_count and self._lacks_only_stopping(job):
            return reasons.SHUTTING_DOWN
        if job.nodes:
            return reasons.NO_NODES
        if job.cores > self._pool.free_count:
            return reasons.NO_CORES
        demand = self._state.record_of(job).demand
        if demand not in self._lesser:
            is_plain = demand.usable is None and not (demand.sockets or demand.node_count)
            is_plain = is_plain and self._layout.placement != "contiguous"
            self._lesser[demand] = replace(demand, memory=0, gpus=0, any_cores=is_plain), replace(demand, gpus=0)
        only_cores, without_gpus = self._lesser[demand]
        if not self._pool.fits_free_cores(only_cores, None):
            return reasons.NO_NODES
        if demand.memory and not self._pool.fits_free_cores(without_gpus, None):
            return reasons.NO_MEMORY
        return reasons.NO_GPUS if demand.gpus else reasons.NO_CORES

    def _first_bar(self, record: JobRecord) -> Reason | None:
        if record.quota is not None and record.quota.reason is not None:
            return record.quota.reason
        placement = self._pool.find(record.job, record.demand, None, False, self._lists(None))
        return None if placement is None else self._barred(record, placement.cores)

    def _lacks_only_stopping(self, job: Job) -> bool:
        """Whether the job finds no place, but would with the nodes in service that are shutting down."""
        pool, power, demand = self._pool, self._state.power, self._state.record_of(job).demand
        if power is None or job.cores > pool.free_count + pool.stopping_count + pool.held_count:
            return False
        if demand.any_cores and not (pool.holds or pool.withdrawn):
            return job.cores > pool.free_count
        cores, used = self._vacated([owner for owner in (job, job.workflow) if owner in pool.holds])
        if place(self._layout, demand, [cores], used) is not None:
            return False
        with_those = ranges.union(cores, ranges.difference(power.stopping, pool.withdrawn))
        return place(self._layout, demand, [with_those], used) is not None

    def _takes_first_cores(self, record: JobRecord) -> bool:
        """Whether the job simply gets the first free cores."""
        return self._first_fit and record.demand.any_cores and not self._pool.holds and self._state.reserved is None

    def _lists(self, among: NodeList | None) -> list[list[Bounds]] | None:
        """The order in which nodes are taken where some can sleep, unless the policy has listed its own."""
        power = self._state.power
        return power.lists() if power is not None and power.orders_nodes() and isinstance(among, Nodes | None) else None

    def _as_running(self, attempt: Attempt) -> Running:
        nodes = self._nodes_of(attempt.cores)
        return Running(attempt.record.job, attempt.start, attempt.expected_end, attempt.count, nodes)

    def _tasks_of(self, workflow: str) -> list[JobRecord]:
        if workflow not in self._groups.tasks:
            raise self._state.policy_error(None, f"named {workflow!r}, which is no workflow of this run")
        return self._groups.tasks[workflow]

    def _known(self, records: list[JobRecord]) -> list[Job]:
        return [record.job for record in records if record.stage is not DONE and record.job.submit <= self._agenda.now]

    def _vacated(self, owners: Iterable[Owner]) -> tuple[Bounds, Usage]:
        """The free cores and the use of memory and GPUs, had these given everything back."""
        pool = self._pool
        cores, used = pool.free[:], dict(pool.used)
        for owner in dict.fromkeys(owners):
            if owner in pool.holds:
                ranges.toggle(cores, pool.holds[owner].cores)
                continue
            attempt = None if isinstance(owner, str) else self._state.record_of(owner).running
            if attempt:
                ranges.toggle(cores, attempt.cores)
                charge(used, attempt.extras, -1)
        return ranges.difference(cores, pool.withdrawn) if pool.withdrawn else cores, used

    def _find_whole(self, record: JobRecord, nodes: NodeList) -> tuple[Bounds, int, Bounds, int] | None:
        """The cores that the job would gain and their number; then the same, with those it holds."""
        new = self._pool.beyond_hold(record.job, self._cores_of(nodes))
        if new is None:
            return None
        cores, own = new, self._pool.holds.get(record.job)
        count = new_count = ranges.size(new)
        if own:
            cores, count = own.cores[:], own.count + new_count
            ranges.toggle(cores, new)
        return (new, new_count, cores, count) if suffices(self._layout, record.demand, cores, count) else None

    def _find(self, record: JobRecord, among: NodeList | None, slot: Slot | None, grow: bool) -> Placement | None:
        job, pool = record.job, self._pool
        if slot is not None and (slot.job is not job or slot.start != self._agenda.now):
            return None
        if slot is not None and slot._claim is not None:
            pinned = Placement(slot._claim.cores, slot._claim.extras)
            return pinned if slot._demand is record.demand and self._is_free(job, pinned) else None
        return pool.find(job, record.demand, self._offered(record, among), grow, self._lists(among))

    def _find_at_size(
        self,
        record: JobRecord,
        cores: int,
        among: NodeList | None,
        is_alone: bool,
        grow: bool,
        without: Iterable[Owner],
    ) -> Placement | None:
        if not is_alone:
            raise self._state.policy_error(record.job, "gave cores with whole_nodes, slot or shares; use among")
        own, record.demand = record.demand, self._sizes.demand_at(record, cores)
        try:
            return self._find_without(record, among, without) if without else self._find(record, among, None, grow)
        finally:
            record.demand = own

    def _offered(self, record: JobRecord, among: NodeList | None) -> list[Bounds] | None:
        """The sets of nodes to pick from, the best first, without those that are reserved for others."""
        offered = None if among is None else self._by_preference(among)
        if self._state.reserved is None:
            return offered
        open_nodes = self._state.reserved.open_nodes(record, self._agenda.now)
        return [open_nodes] if offered is None else [ranges.intersection(nodes, open_nodes) for nodes in offered]

    def _find_without(self, record: JobRecord, among: NodeList | None, without: Iterable[Owner]) -> Placement | None:
        cores, used = self._vacated(without)
        offered = self._offered(record, None if among is None else nodes_within(self._bounds_of(among)))
        if offered is not None:
            cores = ranges.intersection(cores, self._layout.cores_of(offered[0]))
        return place(self._layout, record.demand, [cores], used)

    def _on_shares(self, record: JobRecord, shares: list[Share]) -> Placement | None:
        try:
            found = place_on_shares(self._layout, record.demand, shares, self._pool.free)
        except (TypeError, ValueError, OverflowError):
            what = f"gave the shares {shares!r}; give a list of (node, cores, GPUs), all whole numbers"
            raise self._state.policy_error(record.job, what) from None
        if found is None or not has_room(self._layout, found[1], self._pool.used):
            return None
        return Placement(*found)

    def _is_free(self, job: Job, placement: Placement) -> bool:
        has_cores = self._pool.beyond_hold(job, placement.cores) is not None
        return has_cores and has_room(self._layout, placement.extras, self._pool.used)

    def _by_preference(self, among: NodeList) -> list[Bounds]:
        """These nodes all together for a set, and one by one for a list."""
        if isinstance(among, Nodes) or not isinstance(among, Iterable):
            return [self._bounds_of(among)]
        return [self._bounds_of([node]) for node in _flat(among)]

    def _cores_of(self, nodes: NodeList) -> Bounds:
        return self._layout.cores_of(self._bounds_of(nodes))

    def _bounds_of(self, nodes: NodeList) -> Bounds:
        try:
            bounds = (nodes if isinstance(nodes, Nodes) else Nodes(nodes))._bounds
            if not bounds or (bounds[0] >= 0 and bounds[-1] <= len(self._layout.nodes)):
                return bounds
        except TypeError:
            pass
        last = len(self._layout.nodes) - 1
        raise self._state.policy_error(
            None, f"named the nodes {nodes!r}; give a collection of numbers from 0 to {last}"
        )

    def _nodes_of(self, cores: Bounds) -> Nodes:
        return nodes_within(cores[:] if self._layout.one_core_nodes else self._layout.touched_nodes(cores))


def _flat(nodes: NodeList) -> Iterable[int]:
    """Each node once, in the order given."""
    return dict.fromkeys(node for part in nodes for node in (part if isinstance(part, range) else [part]))
