"""The checks that a job must pass in a cycle, in their order."""

import re
from collections import defaultdict
from collections.abc import Mapping
from math import inf

from policies.pbs import codes
from policies.pbs.limits import Account, Limits
from policies.pbs.options import PbsOptions
from policies.pbs.periods import Mode
from policies.pbs.queues import PbsQueue
from sim.api.view import View
from sim.base.errors import InputError
from sim.cluster.cluster import Node
from sim.model.job import Job
from sim.model.reasons import POWER_CAP, Reason


class Checks:
    """Checks each job that a cycle offers, starts it if it passes, and counts it against the limits."""

    def __init__(self, view: View, options: PbsOptions, queues: Mapping[str | None, PbsQueue]) -> None:
        """Make the server's account. The policy adds to `queues` as it meets new ones."""
        self._view = view
        self._queues = queues
        limits = Limits(**{name: getattr(options, name) for name in Limits.model_fields})
        self.server = Account(limits, (codes.SERVER_JOB_LIMIT, codes.SERVER_USER_LIMIT, codes.SERVER_GROUP_LIMIT))
        self._nodes = nodes = view.cluster.nodes
        self._memory = [(kind, nodes[next(iter(kind))].memory or 0) for kind in view.kinds]
        if any(node.memory is None for node in nodes):
            self._memory = []
        self._has_gpus = any(node.gpus is not None for node in nodes)
        self._pools = options.tokens
        self._tokens_out: dict[str, float] = defaultdict(float)
        self._max_load = inf if options.max_load is None else options.max_load
        self._last_node = 0
        all_limits = [limits, *options.queues.values()]
        self.unlimited = not self._memory and not any(each.limits_anything() for each in all_limits)
        """Whether no count or resource is limited, other than by the cores that are free."""
        self.keeps_accounts = not self.unlimited or bool(self._pools)
        """Whether `charge` has anything to count."""
        self.limits_counts = any(each.limits_counts() for each in all_limits)
        """Whether running jobs are counted against a limit, so that one start can change another job's code."""
        self.has_early_checks = self.limits_counts or bool(options.dedicated_time)
        """Whether `early_refusal` can refuse any job."""
        self.boundary = inf
        """The next edge of dedicated time."""

    def early_refusal(self, job: Job) -> Reason | None:
        """Return the code of the first failed check of those before starvation, which a whole cohort shares."""
        if self.limits_counts:
            refusal = self.server.count_refusal(job) or self._queues[job.queue].account.count_refusal(job)
            if refusal:
                return refusal
        if self.boundary < inf and (job.limit is None or round(self._view.now + job.limit, 6) > self.boundary):
            return codes.CROSS_DEDICATED_BOUNDARY
        return None

    def try_to_start(self, job: Job, mode: Mode, starving: Job | None) -> Reason | None:
        """Start the job, or return the code of the first check that it fails."""
        view = self._view
        refusal = self.early_refusal(job) if self.has_early_checks else None
        if refusal:
            return refusal
        if starving and job is not starving:
            return codes.JOB_STARVING
        among = None
        if job.nodes:
            if not view.fits(job):
                return self._unless_capped(job, codes.NO_NODES)
        elif (mode.load_balancing or mode.load_balancing_rr) and is_timeshared(job):
            among = self._timeshared_node(job, mode)
            if not among:
                return self._unless_capped(job, codes.NO_AVAILABLE_NODE)
        refusal = self._resource_refusal(job)
        if refusal:
            return refusal
        if not view.fits(job, among=among):
            return self._unless_capped(job, codes.NO_NODES)
        view.start(job, among=among)
        if among and mode.load_balancing_rr:
            self._last_node = among[0]
        if self.keeps_accounts:
            self.charge(job, +1)
        return None

    def _unless_capped(self, job: Job, code: Reason) -> Reason:
        """The original has no code for a power cap, so that keeps the engine's reason."""
        return POWER_CAP if self._view.manages_power and self._view.shortage(job) is POWER_CAP else code

    def charge(self, job: Job, sign: int) -> None:
        """Count the job against the limits and tokens if `sign` is 1, or take it off again if `sign` is -1."""
        if not self.unlimited:
            self.server.charge(job, sign)
            self._queues[job.queue].account.charge(job, sign)
        asked = tokens_of(job) if self._pools else None
        if asked:
            name, count = asked
            self._tokens_out[name] += sign * count

    def fits_no_single_node(self, job: Job) -> bool:
        """Return whether load balancing could never place the job."""
        eligible = self._view.eligible(job)
        for kind in self._view.kinds:
            usable = kind & eligible
            if usable and self._could_hold(self._nodes[next(iter(usable))], job):
                return False
        return True

    def _could_hold(self, node: Node, job: Job) -> bool:
        """Return whether the node, when idle, has all that the job needs within `max_load`."""
        if job.cores > min(node.cores, self._max_load) or (job.sockets or 0) > (node.sockets or 1):
            return False
        if node.memory is not None and (job.memory or 0) > node.memory:
            return False
        return not self._has_gpus or (job.gpus or 0) <= (node.gpus or 0)

    def _timeshared_node(self, job: Job, mode: Mode) -> list[int]:
        """Return a list of the one node to run the job on, or an empty one. Load is the cores that are not free."""
        view = self._view
        if job.cores > view.free_cores:
            return []
        loads = {}
        for number in view.eligible(job):
            free = view.free(number).cores
            load = self._nodes[number].cores - free
            if free >= job.cores and load + job.cores <= self._max_load:
                loads[number] = load
        order = list(loads)
        if mode.load_balancing_rr:
            order.sort(key=lambda number: number <= self._last_node)
        if mode.load_balancing:
            order.sort(key=loads.__getitem__)
        return next(([number] for number in order if view.fits(job, among=[number])), [])

    def _resource_refusal(self, job: Job) -> Reason | None:
        """Return the code of the first resource that the job is short of: the queue's, the server's, or tokens."""
        view = self._view
        if self.unlimited:
            refusal = codes.NO_CPUS if job.cores > view.free_cores else None
        else:
            memory = None
            if self._memory and job.memory:
                up = view.up_nodes
                memory = sum(len(kind & up) * each for kind, each in self._memory) - self.server.memory_assigned
            refusal = self._queues[job.queue].account.resource_refusal(job)
            refusal = refusal or self.server.resource_refusal(job, (memory, view.free_cores, None))
        if refusal or not self._pools:
            return refusal
        asked = tokens_of(job)
        if asked:
            name, count = asked
            if round(self._tokens_out[name] + count, 9) > self._pools.get(name, 0):
                return codes.TOKEN_LIMIT
        return None


def is_timeshared(job: Job) -> bool:
    """Return whether load balancing places the job, which it does unless the job asks for whole or several nodes."""
    return not job.nodes and job.node_count in (None, 1)


def tokens_of(job: Job) -> tuple[str, float] | None:
    """Return the pool and the number of tokens that the job asks for, if it asks for any."""
    cell = job.extra.get("tokens")
    if cell is None:
        return None
    asked = re.fullmatch(r"\s*([^:\s]+)\s*:\s*(\d+\.?\d*)\s*", str(cell))
    if not asked:
        raise InputError(f"job {job.job_id}, tokens: {cell!r} is not a request for tokens; write such as matlab:2")
    return asked[1], float(asked[2])
