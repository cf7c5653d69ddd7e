# cython: infer_types=True
"""The main pass, which keeps to the order of the queue, and the backfill cycle."""

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import Any

from policies.extension import is_extended
from policies.slurm.bookings import Bookings, Openings
from policies.slurm.limits import ON_NODES, has_limits
from policies.slurm.masks import NodeSet, mask_of, spans_of
from policies.slurm.options import SlurmOptions
from policies.slurm.preemption import Preemption
from policies.slurm.priority import Priorities
from policies.slurm.requests import Requests, make_machine
from policies.slurm.resources import Allocation, Shape
from sim.api.view import View
from sim.cluster.nodes import Nodes
from sim.kernel.ticks import TICK, snap
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason

PRIORITY = Reason(reasons.QUEUE_ORDER.name, "Priority")
RESERVED = Reason(reasons.RESERVED.name, "ReqNodeNotAvail, May be reserved for other job")
MAINTENANCE = Reason(reasons.RESERVED.name, "ReqNodeNotAvail, Reserved for maintenance")
NODES_DOWN = Reason(reasons.NO_NODES.name, "ReqNodeNotAvail")
PREEMPTED = Reason(reasons.STOPPED.name, "Preempted")
WALL_LIMIT = Reason(reasons.MAX_WALLTIME.name, "The job ran past the maximum time of its QOS or account")
_RESOURCES = {
    reason: Reason(reason.name, "Resources")
    for reason in (reasons.NO_CORES, reasons.NO_MEMORY, reasons.NO_GPUS, reasons.NO_NODES)
}
_MANY_NODES = 32
_OF_ASSOCIATIONS = ("AssocGrpCpuLimit", "AssocGrpMemLimit", "AssocGrpNodeLimit", "AssocGrpGRES")


class Passes:
    """Starts and preempts jobs, and keeps the machine in step with the engine."""

    def __init__(self, view: View, options: SlurmOptions, priorities: Priorities) -> None:
        """Begin with no job."""
        self._view = view
        self._options = options
        self._priorities = priorities
        self._machine = machine = make_machine(view, options)
        self._requests = Requests(view, options, priorities.associations, machine)
        self._preemption = None if options.preempt == "none" else Preemption(options, priorities.associations, machine)
        self._bookings = Bookings(machine, options.bf_window, options.bf_resolution, options.bf_window_linear)
        self._allowed = NodeSet(machine.built.count)
        self._shapes: dict[Job, Shape] = {}
        """For each waiting job."""
        self._allocations: dict[Job, Allocation] = {}
        self._starting: Job | None = None
        self._within_limits: Any = None
        self._chooses_nodes = options.placement == "slurm"
        self._has_limits = has_limits(options)
        self._has_reservations = bool(view.advance_reservations)
        self._sees_all = not (is_extended(options) or has_limits(options, ON_NODES) or view.manages_power)
        """Whether nothing that the machine does not show, such as a hold or a limit on nodes, can rule a start out."""
        self._ends_move = options.estimator != "limit"
        self.preempted: set[Job] = set()
        """The jobs that have been told to stop, until they have."""

    # Following the engine

    def on_queue(self, job: Job) -> None:
        """Work out what a waiting job needs."""
        self._shapes[job] = self._requests.shape_of(job)

    def on_leave(self, job: Job) -> None:
        """Forget a job that no longer waits, and note where it is if a subclass has started it."""
        shape = self._shapes.pop(job)
        if job is not self._starting and (shares := self._view.shares(job)):
            self._note_start(job, self._machine.selector.allocation_on(shape, shares), self._start_of(job))

    def inherit(self, job: Job) -> None:
        """Note a job that began before Slurm took over."""
        running = self._view.attempt(job)
        assert running is not None
        allocation = self._machine.selector.allocation_on(self._requests.shape_of(job), self._view.shares(job))
        self._note_start(job, allocation, running.start)

    def on_end(self, job: Job) -> None:
        """Take back what a job had."""
        allocation = self._allocations.pop(job)
        self._machine.remove(allocation)
        self._priorities.stop_charging(job, self._view.now)
        if self._preemption is not None:
            self._preemption.remove(allocation)

    def on_nodes_change(self) -> None:
        """Note which nodes are in service, and whether any reservation is left."""
        self._machine.set_up_nodes(mask_of(self._view.up_nodes.ranges))
        self._has_reservations = bool(self._view.advance_reservations)

    def _note_start(self, job: Job, allocation: Allocation, start: float) -> None:
        view, now, given = self._view, self._view.now, self._given_time(job)
        self._machine.add(allocation, job, snap(start + min(job.estimate, given)))
        self._allocations[job] = allocation
        self._priorities.charge(job, now)
        if self._preemption is not None:
            self._preemption.add(allocation)
        if given < (job.limit or inf):
            view.stop(job, "timeout", at=max(start + given, now + TICK), reason=WALL_LIMIT)

    def is_waiting(self, job: Job) -> bool:
        """Return whether a job is in the queue."""
        return job in self._shapes

    def could_start_any(self) -> bool:
        """Return False if no pass could start a job, for want of jobs within their limits or of cores."""
        free = self._view.free_cores
        if self._has_limits and not self._any_within_limits():
            return False
        if self._has_limits and self._within_limits.cores <= free:
            return True
        if self._preemption is not None or not free:
            return self._preemption is not None and bool(self._shapes)
        return self._view.queue.first_within(free) is not None

    def _any_within_limits(self) -> bool:
        """The job that was found last time is tried first, since many jobs may be held back before it."""
        view = self._view
        if self._within_limits not in self._shapes or view.over_limit(self._within_limits) is not None:
            self._within_limits = next(view.within_limits(view.queue), None)
        return self._within_limits is not None

    # Starting

    def _try(self, job: Job, shape: Shape, allowed: int) -> bool:
        """Start a job on some of these nodes, if it fits there or can make room, and return whether it has started."""
        allocation = self._select(shape, allowed)
        if allocation is None and self._preemption is not None:
            allocation = self._preempt_for(job, shape, allowed)
        return allocation is not None and self._start(job, shape, allocation, allowed)

    def _select(self, shape: Shape, allowed: int) -> Allocation | None:
        """As in Slurm, nodes that are off are taken only if the others do not suffice."""
        if not self._view.manages_power:
            return self._machine.select(shape, allowed)
        view, machine = self._view, self._machine
        usable = allowed & ~mask_of(view.stopping_nodes.ranges)
        return machine.select(shape, usable & ~mask_of(view.off_nodes.ranges)) or machine.select(shape, usable)

    def _start(self, job: Job, shape: Shape, allocation: Allocation, allowed: int) -> bool:
        """The engine chooses the cores where Slurm's rule does not apply: for sockets, or by another `placement`."""
        view, self._starting = self._view, job
        is_sure = self._chooses_nodes and self._sees_all and not (job.sockets or job.nodes)
        shares = None if is_sure and self._fills_many_nodes(job, shape, allocation) else allocation.shares()
        if shares is None:
            view.start(job, whole_nodes=Nodes(allocation.spans()))
        elif is_sure or (self._chooses_nodes and view.fits(job, shares=shares)):
            view.start(job, shares=shares)
        else:
            among = Nodes(spans_of(allowed & self._machine.all_nodes))
            if not view.fits(job, among=among):
                self._starting = None
                return False
            view.start(job, among=among)
            allocation = self._machine.selector.allocation_on(shape, view.shares(job))
        self._starting = None
        self._note_start(job, allocation, self._start_of(job))
        return True

    def _fills_many_nodes(self, job: Job, shape: Shape, allocation: Allocation) -> bool:
        """Such a job is quicker to start on ranges of nodes than with a share for each."""
        nodes = allocation.node_count()
        return nodes >= _MANY_NODES and not shape.has_extras and nodes * self._machine.built.largest == job.cores

    def _start_of(self, job: Job) -> float:
        """When a job that has just left the queue starts, which is later if its nodes must boot."""
        running = self._view.attempt(job) if self._view.manages_power else None
        return self._view.now if running is None else running.start

    def _preempt_for(self, job: Job, shape: Shape, allowed: int) -> Allocation | None:
        """Stop the job's victims, and return its allocation if they are gone at once."""
        assert self._preemption is not None
        view, plan = self._view, self._preemption.plan(job, shape, allowed)
        if plan is None:
            return None
        allocation, victims = plan
        for victim in victims:
            if victim.job not in self.preempted:
                mode, grace = self._preemption.fate_of(victim.job)
                self.preempted.add(victim.job)
                is_requeued = mode == "requeue" and victim.job.extra.get("rerunnable", True)
                view.stop(victim.job, "requeue" if is_requeued else "cancel", at=view.now + grace, reason=PREEMPTED)
        is_gone = self._allocations.keys().isdisjoint([victim.job for victim in victims])
        return allocation if is_gone else None

    def _open_nodes(self, job: Job) -> int:
        """The nodes that advance reservations leave to a job that starts now."""
        if not self._has_reservations:
            return self._machine.all_nodes
        return mask_of(next(self._view.openings(job))[2].ranges)

    # The main pass

    def in_order(self, depth: int) -> bool:
        """Try so many jobs, and return whether any lacks room. One that does closes its partition and its nodes."""
        view, machine = self._view, self._machine
        unclosed = machine.all_nodes
        closed_queues: set[str | None] = set()
        for job in islice(self._main_candidates(), depth):
            if job.queue in closed_queues:
                continue
            shape, open_nodes = self._shapes[job], self._open_nodes(job)
            limit = view.over_limit(job)
            if limit is None and self._try(job, shape, _common(open_nodes, unclosed)):
                continue
            if self._closes_partition(job, shape, open_nodes, unclosed, limit):
                closed_queues.add(job.queue)
                if shape.usable is machine.all_nodes:
                    break
                unclosed &= ~(shape.usable | self._requests.partition_nodes(job))
                if not unclosed:
                    break
        view.explain_rest(PRIORITY)
        return bool(closed_queues)

    def _main_candidates(self) -> Iterator[Job]:
        if self._options.assoc_limit_stop:
            return iter(self._priorities.waiting())
        # The queue is not sorted for a pass that would try no job.
        if self._has_limits and not self._any_within_limits():
            return iter(())
        return self._view.within_limits(self._priorities.waiting())

    def _closes_partition(self, job: Job, shape: Shape, open_nodes: int, unclosed: int, limit: Reason | None) -> bool:
        """Say why a job has not started, and return whether those behind it must wait for it."""
        view, machine = self._view, self._machine
        if limit is not None:
            return limit.message in _OF_ASSOCIATIONS
        available = _common(open_nodes, machine.up)
        if available != machine.all_nodes and not machine.could_ever_fit(shape, available):
            view.explain(job, self._why_unavailable(shape))
            return False
        allocation = self._select(shape, _common(open_nodes, unclosed))
        limit = None if allocation is None else view.over_limit(job, allocation.shares())
        if limit is not None:
            view.explain(job, limit)
            return False
        if _common(shape.usable, unclosed) == shape.usable:
            shortage = view.shortage(job)
            view.explain(job, _RESOURCES.get(shortage, shortage))
        return True

    def _why_unavailable(self, shape: Shape) -> Reason:
        machine = self._machine
        if not machine.could_ever_fit(shape, machine.up):
            return NODES_DOWN
        first = self._view.advance_reservations[0]
        return MAINTENANCE if first.is_maintenance and first.nodes == [0, machine.built.count] else RESERVED

    # The backfill cycle

    def backfill(self) -> None:
        """Start each job that keeps off the nodes which are booked for those before it.

        Bookings only take nodes away, so they are put off until a later job would fit without them.
        """
        view, bookings, allowed = self._view, self._bookings, self._allowed
        unbooked: list[Job] = []
        booked, free, now, may_boot = 0, view.free_cores, view.now, view.manages_power
        bookings.begin(now)
        self._update_ends()
        for job in self._candidates():
            if job.cores > free and self._preemption is None:
                unbooked.append(job)
                continue
            shape, length = self._shapes[job], self._length(job) + (view.boot_time(job) if may_boot else 0)
            self._machine.load_allowed(allowed, shape, self._open_nodes(job))
            fits = bookings.keep_unbooked(allowed, now, length) and self._could_have(job, shape, allowed)
            while fits and booked < len(unbooked):
                self._book(unbooked[booked])
                booked += 1
                fits = not bookings.drop_last_booked(allowed, length) or self._could_have(job, shape, allowed)
            if fits and self._try(job, shape, allowed.mask()):
                free = view.free_cores
                bookings.note_change()
                if not self.could_start_any():
                    return
            else:
                unbooked.append(job)

    def _could_have(self, job: Job, shape: Shape, allowed: NodeSet) -> bool:
        if self._machine.select_in(shape, allowed) is not None:
            return True
        return self._preemption is not None and self._preemption.plan(job, shape, allowed.mask()) is not None

    def _book(self, job: Job) -> None:
        openings = self._openings(job) if self._has_reservations else None
        self._bookings.book(self._shapes[job], self._length(job), openings)

    def _openings(self, job: Job) -> Openings:
        for _, until, nodes in self._view.openings(job):
            yield until, mask_of(nodes.ranges)

    def _length(self, job: Job) -> float:
        estimate: float = job.estimate
        return min(estimate, self._given_time(job))

    def _given_time(self, job: Job) -> float:
        return self._requests.given_time(job) if self._has_limits else inf

    def _update_ends(self) -> None:
        """Follow an estimator, which may tell nodes apart and may change its mind about running jobs."""
        if self._ends_move:
            for running in self._view.running:
                given_end = running.start + self._given_time(running.job)
                self._allocations[running.job].end = min(running.expected_end, given_end)
            self._machine.sort_again()

    def _candidates(self) -> Iterator[Job]:
        """The jobs that one cycle tries, within `bf_max_job_test` and `bf_max_job_user`."""
        jobs, options = self._view.within_limits(self._priorities.waiting()), self._options
        return islice(
            _per_user(jobs, options.bf_max_job_user) if options.bf_max_job_user else jobs, options.bf_max_job_test
        )


def _common(nodes: int, others: int) -> int:
    """Both are mostly the machine's own mask of all nodes, for which it has a shortcut."""
    return nodes if nodes is others else nodes & others


def _per_user(jobs: Iterator[Job], most: int) -> Iterator[Job]:
    """Yield the first so many jobs of each user."""
    seen: dict[str | None, int] = {}
    for job in jobs:
        seen[job.user] = seen.get(job.user, 0) + 1
        if seen[job.user] <= most:
            yield job
