"""The scheduler's view: all that a policy can read, and every command that it can give."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Literal

from numpy.random import Generator

from sim import ranges, reasons
from sim.actions import Action
from sim.agenda import LIMIT, show
from sim.chance import stream
from sim.cluster import Cluster
from sim.health import Maintenance
from sim.job import Job
from sim.job_queue import Queue
from sim.node_profile import NodeProfile
from sim.nodes import Nodes, nodes_within
from sim.placement import Placement, charge, has_room, place, suffices
from sim.pool import Owner
from sim.profile import CountedProfile, Profile, Slot
from sim.ranges import Bounds
from sim.reasons import Reason
from sim.records import DONE, QUEUED, RUNNING, SET_ASIDE, Attempt, Record
from sim.runner import STOPS

if TYPE_CHECKING:
    from sim.engine import Engine


NodeList = Iterable[int | range]
"""A `Nodes`, a range, or any collection of node numbers and ranges."""


@dataclass(frozen=True, slots=True)
class Running:
    """A job that the scheduler believes to be running."""

    job: Job
    start: float
    expected_end: float
    cores: int
    nodes: Nodes


@dataclass(frozen=True, slots=True)
class Free:
    """Free resources. `memory` and `gpus` are None where they are not declared."""

    cores: int
    memory: int | None
    gpus: int | None


class View:
    """What the scheduler knows. Commands act at once, and an illegal one raises `PolicyError`."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._agenda = engine.agenda
        self._layout = layout = engine.layout
        self._pool = engine.pool
        self._log = engine.wait_log
        self.cluster: Cluster = layout.cluster
        self.queue: Queue = engine.queue
        self.maintenance: tuple[Maintenance, ...] = engine.health.maintenance
        """The planned outages under way or ahead, in order of start."""
        self.only_arrivals: tuple[Job, ...] = ()
        """The jobs that have just joined the queue, if that is all that has happened since the last decision."""
        self.kinds: tuple[Nodes, ...] = tuple(nodes_within(kind.nodes) for kind in layout.kinds)
        """The nodes, split into sets within which hardware, run times and estimates are the same."""
        self.random: Generator = stream(engine.seed, "policy")
        self.native: bool = engine.rules.native
        demands = engine.lifecycle.feasible
        self._any_cores = all(demand.any_cores for demand in demands)
        self._countable = self._any_cores or (
            layout.equal_sizes and all(demand.nodes and demand.usable is None for demand in demands)
        )

    # Reading

    @property
    def now(self) -> float:
        return self._agenda.now

    @property
    def running(self) -> list[Running]:
        """In the order they started."""
        return [
            Running(each.record.job, each.start, each.expected_end, each.count, self._nodes_of(each.cores))
            for each in self._engine.runner.running
        ]

    @property
    def free_cores(self) -> int:
        """Cores that are in service, unallocated and not held."""
        return self._pool.free_count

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
        return nodes_within(self._engine.health.failed_nodes)

    def free(self, node: int) -> Free:
        cores = self._cores_of([node])
        spec, (memory, gpus) = self.cluster.nodes[node], self._pool.used.get(node, (0, 0))
        count = ranges.size(ranges.intersection(self._pool.free, cores))
        # Memory and GPUs are only to be had along with a core.
        return Free(
            count,
            spec.memory and (spec.memory - memory if count else 0),
            spec.gpus and (spec.gpus - gpus if count else 0),
        )

    def count_cores(self, nodes: NodeList) -> int:
        """All the cores of these nodes, free or not."""
        return ranges.size(self._cores_of(nodes))

    def eligible(self, job: Job) -> Nodes:
        """The nodes with the job's groups and package and, if it takes whole nodes, their share of it."""
        return nodes_within(self._engine.record_of(job).demand.eligible)

    def estimate(self, job: Job, node: int) -> float:
        """The job's estimated run time on that node."""
        return self._engine.estimates.on(self._engine.record_of(job), self._cores_of([node]))

    def attempts(self, job: Job) -> int:
        """How many times the job has been started."""
        attempt = self._engine.record_of(job).attempt
        return attempt.number if attempt else 0

    def held(self, owner: Owner) -> Nodes:
        """The nodes on which a job or workflow holds idle cores."""
        hold = self._pool.holds.get(owner)
        return self._nodes_of(hold.cores if hold else [])

    def fits(
        self,
        job: Job,
        *,
        among: NodeList | None = None,
        whole_nodes: NodeList | None = None,
        slot: Slot | None = None,
    ) -> bool:
        """Whether `start` would find the resources."""
        if self._any_cores and among is whole_nodes is None is slot and not self._pool.holds:
            return job.cores <= self._pool.free_count
        record = self._engine.record_of(job)
        return bool(self._find(record, among, slot) if whole_nodes is None else self._find_whole(record, whole_nodes))

    def shortage(self, job: Job) -> Reason:
        """What a job that does not fit is short of."""
        if job.nodes:
            return reasons.NO_NODES
        if job.cores > self._pool.free_count:
            return reasons.NO_CORES
        demand = self._engine.record_of(job).demand
        for reason, part in (
            (reasons.NO_NODES, replace(demand, memory=0, gpus=0)),
            (reasons.NO_MEMORY, replace(demand, gpus=0)),
        ):
            if not place(self._layout, part, [self._pool.free], self._pool.used):
                return reason
        return reasons.NO_GPUS if demand.gpus else reasons.NO_CORES

    def profile(self, *, by_node: bool = False) -> Profile:
        """A fresh plan of the future. It counts cores where that is exact, unless `by_node` is set."""
        if by_node or not self._countable or self._pool.holds or self.maintenance:
            return NodeProfile(self._engine)
        return CountedProfile(self._engine, self._engine.runner.expected_releases())

    # Commands

    def start(
        self,
        job: Job,
        *,
        among: NodeList | None = None,
        whole_nodes: NodeList | None = None,
        slot: Slot | None = None,
    ) -> None:
        """Start a queued job by first fit in node order, or as one of the keywords says.

        `among` lists the nodes to pick from, best first. `whole_nodes` gives it all of those, and
        whatever it holds. `slot` is a profile's slot that begins now.
        """
        engine, pool = self._engine, self._pool
        record = engine.record_of(job)
        if record.stage is not QUEUED:
            raise engine.illegal(job, f"started it while it is {record.stage}")
        if not engine.deciding:
            raise engine.illegal(job, "started it outside a decision; only decide() may start jobs")
        simple = record.demand.any_cores and among is whole_nodes is None is slot and not pool.holds
        if simple and job.cores <= pool.free_count:
            pool.free_count -= job.cores
            engine.runner.launch(record, ranges.take_first(pool.free, job.cores), job.cores)
            return
        if (among is not None) + (whole_nodes is not None) + (slot is not None) > 1:
            raise engine.illegal(job, "gave more than one of among, whole_nodes and slot")
        hold = pool.holds.get(job)
        if whole_nodes is not None:
            if grant := self._find_whole(record, whole_nodes):
                new, new_count, cores, count = grant
                pool.allocate(job, new, new_count, with_hold=True)
                engine.runner.launch(record, cores, count, (), hold)
                return
        elif placement := self._find(record, among, slot):
            count = ranges.size(placement.cores)
            pool.allocate(job, placement.cores, count, with_hold=False)
            charge(pool.used, placement.extras, +1)
            engine.runner.launch(record, placement.cores, count, placement.extras, hold)
            return
        raise engine.illegal(job, "started it on resources that are busy or too few; ask view.fits() first")

    def reject(self, job: Job, reason: Reason | str = reasons.REFUSED) -> None:
        """End a job that is not running as `rejected`."""
        record = self._engine.record_of(job)
        if record.stage in (RUNNING, DONE):
            raise self._engine.illegal(job, f"rejected it while it is {record.stage}")
        self._engine.lifecycle.close(record, "rejected", _as_reason(reason))

    def stop(
        self,
        job: Job,
        then: Literal["requeue", "pause", "cancel", "fail", "timeout"] = "requeue",
        *,
        at: float | None = None,
        keep_progress: bool | None = None,
        reason: Reason | str = reasons.STOPPED,
    ) -> None:
        """Stop a running job, now or `at` a later time if it still runs then; or end a waiting one.

        By default only a pause keeps the work done since the last checkpoint.
        """
        engine, record = self._engine, self._engine.record_of(job)
        if then not in STOPS:
            raise engine.illegal(job, f"stopped it with then={then!r}; choose from {', '.join(STOPS)}")
        reason, keep = _as_reason(reason), then == "pause" if keep_progress is None else keep_progress
        if record.stage in (QUEUED, SET_ASIDE) and at is None and then not in ("requeue", "pause"):
            engine.lifecycle.close(record, STOPS[then], reason)
            return
        if record.stage is not RUNNING or record.attempt is None:
            raise engine.illegal(job, f"stopped it while it is {record.stage}")

        def stop(attempt: Attempt) -> None:
            if attempt.end is None:
                engine.runner.stop(attempt, then, reason, keep)

        if at is None or at == self.now:
            stop(record.attempt)
        else:
            self._agenda.at(self._later(job, at), LIMIT, stop, record.attempt)

    def resume(self, job: Job) -> None:
        """Return a paused job to its old place in the queue."""
        record = self._engine.record_of(job)
        if reasons.PAUSED not in record.blocks:
            raise self._engine.illegal(job, "resumed it although it is not paused")
        self._engine.lifecycle.unblock(record, reasons.PAUSED)

    def apply(self, action: Action) -> None:
        """Do what a user asked, which `on_action` may have put off."""
        self._engine.actions.apply(action)

    def restart_renewals(self, node: int) -> None:
        """Have the node renew its lease now and count its interval from now. A silent node does not hear."""
        self._cores_of([node])
        self._engine.detector.restart_renewals(node)

    def hold(self, owner: Owner, nodes: NodeList, *, cores: int | None = None) -> None:
        """Add these idle nodes, or so many of their free cores, to the hold of a queued job or a workflow.

        A job's hold ends when it leaves the queue. A workflow's tasks start only inside its hold, and
        their cores go back to it.
        """
        engine, job = self._engine, None if isinstance(owner, str) else owner
        if isinstance(owner, str):
            if not engine.lifecycle.has_open_tasks(owner):
                raise engine.illegal(None, f"held resources for workflow {owner!r}, which has no open task")
            engine.runner.releases = None
        elif (stage := engine.record_of(owner).stage) is not QUEUED:
            raise engine.illegal(job, f"held resources for it while it is {stage}")
        wanted = self._cores_of(nodes)
        free = wanted if wanted == self._pool.free else ranges.intersection(wanted, self._pool.free)
        if free != wanted if cores is None else not 0 < cores <= ranges.size(free):
            raise engine.illegal(job, f"held resources for {owner!r} that are not free")
        self._pool.hold(owner, free if cores is None else ranges.take_first(free, cores), self._agenda.now)
        if job and engine.health.silent_cores:
            engine.detector.hold_granted(engine.records[job.row], self._pool.holds[job])

    def release(self, owner: Owner, nodes: NodeList | None = None, *, cores: int | None = None) -> None:
        """End a hold, or only give back its idle cores on these nodes, or so many of them."""
        if (hold := self._pool.holds.get(owner)) is None:
            return
        self._engine.runner.releases = None
        if nodes is None and cores is None:
            self._pool.release(owner)
            return
        idle = hold.cores[:] if nodes is None else ranges.intersection(hold.cores, self._cores_of(nodes))
        if cores is not None and not 0 < cores <= ranges.size(idle):
            job = None if isinstance(owner, str) else owner
            raise self._engine.illegal(job, f"released {cores} cores that {owner!r} does not hold idle")
        self._pool.release(owner, idle if cores is None else ranges.take_first(idle, cores))

    def wake_at(self, time: float | None) -> None:
        """Ask for a decision at a later time. There is one alarm: this replaces it, and None clears it."""
        self._engine.set_alarm(None if time is None or time == inf else self._later(None, time))

    def explain(self, job: Job, reason: Reason | str) -> None:
        """Say why a queued job waits. The reason holds until it is changed."""
        log = self._log
        if job not in log.own or log.own[job][0] is not reason:
            record = self._engine.record_of(job)
            if record.stage is not QUEUED:
                raise self._engine.illegal(job, f"explained its wait while it is {record.stage}")
            log.explain(job, record.cohort, self._agenda.now, _as_reason(reason))
        log.fresh.add(job)

    def explain_rest(self, reason: Reason | str, *, like: Job | None = None) -> None:
        """Give one reason to every job not explained in this decision, or to those in the cohort of `like`."""
        log = self._log
        if reason is not log.shared or len(log.own) > len(log.fresh):
            cohort = None if like is None else self._engine.record_of(like).cohort
            log.explain_rest(self._agenda.now, _as_reason(reason), cohort)

    def annotate(self, job: Job, column: str, value: object) -> None:
        """Set the job's cell in a column of the policy's own in `result.jobs`."""
        self._engine.notes.setdefault(column, {})[self._engine.record_of(job).job.row] = value

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a figure of the policy's own in `result.summary`."""
        self._engine.counters[name] = self._engine.counters.get(name, 0) + amount

    # Checks

    def _find_whole(self, record: Record, nodes: NodeList) -> tuple[Bounds, int, Bounds, int] | None:
        """The cores that the job would gain and their number; then the same, with those it holds."""
        if (new := self._pool.beyond_hold(record.job, self._cores_of(nodes))) is None:
            return None
        cores, count = new, (new_count := ranges.size(new))
        if own := self._pool.holds.get(record.job):
            cores, count = own.cores[:], own.count + new_count
            ranges.toggle(cores, new)
        return (new, new_count, cores, count) if suffices(self._layout, record.demand, cores, count) else None

    def _find(self, record: Record, among: NodeList | None, slot: Slot | None) -> Placement | None:
        job, pool = record.job, self._pool
        if slot is not None and (slot.job is not job or slot.start != self._agenda.now):
            return None
        if slot is not None and (pinned := slot._placement):
            is_free = pool.beyond_hold(job, pinned.cores) is not None
            return pinned if is_free and has_room(self._layout, pinned.extras, pool.used) else None
        if among is None:
            return pool.find(job, record.demand)
        in_node_order = isinstance(among, Nodes) or not isinstance(among, Iterable)
        parts: list[NodeList] = [among] if in_node_order else [[node] for node in _flat(among)]
        return pool.find(job, record.demand, [self._cores_of(part) for part in parts])

    def _cores_of(self, nodes: NodeList) -> Bounds:
        try:
            bounds = (nodes if isinstance(nodes, Nodes) else Nodes(nodes))._bounds
            if not bounds or (bounds[0] >= 0 and bounds[-1] <= len(self._layout.nodes)):
                return bounds[:] if self._layout.one_core_nodes else self._layout.cores_of(bounds)
        except TypeError:
            pass
        last = len(self._layout.nodes) - 1
        raise self._engine.illegal(None, f"named the nodes {nodes!r}; give a collection of numbers from 0 to {last}")

    def _nodes_of(self, cores: Bounds) -> Nodes:
        return nodes_within(self._layout.touched_nodes(cores))

    def _later(self, job: Job | None, time: float) -> float:
        if not self._agenda.now < time < inf:
            raise self._engine.illegal(job, f"named the time {show(time)}, which does not lie ahead")
        return float(time)


def _as_reason(reason: Reason | str) -> Reason:
    return reason if isinstance(reason, Reason) else Reason(str(reason))


def _flat(nodes: NodeList) -> Iterable[int]:
    """Each node once, in the order given."""
    return dict.fromkeys(node for part in nodes for node in (part if isinstance(part, range) else [part]))
