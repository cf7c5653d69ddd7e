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
from sim.model.job import Job
from sim.model.reasons import Reason


class Checks:
    def __init__(self, view: View, options: PbsOptions, queues: Mapping[str | None, PbsQueue]) -> None:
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
        self.unlimited = not self.server.limits_anything and not self._memory
        """Whether no count or resource is limited, other than by the cores that are free."""
        self.boundary = inf
        """The next edge of dedicated time."""

    def early_refusal(self, job: Job) -> Reason | None:
        """The checks that come before starvation. Their answer is the same for a whole cohort."""
        if not self.unlimited and (
            refusal := self.server.count_refusal(job) or self._queues[job.queue].account.count_refusal(job)
        ):
            return refusal
        if self.boundary < inf and (job.limit is None or round(self._view.now + job.limit, 6) > self.boundary):
            return codes.CROSS_DEDICATED_BOUNDARY
        return None

    def try_to_start(self, job: Job, mode: Mode, starving: Job | None) -> Reason | None:
        """Start the job, or give the first check that it fails."""
        view, among = self._view, None
        if refusal := self.early_refusal(job):
            return refusal
        if starving and job is not starving:
            return codes.JOB_STARVING
        if job.nodes and not view.fits(job):
            return codes.NO_NODES
        if not job.nodes and mode.balances_load and not (among := self._timeshared_node(job, mode)):
            return codes.NO_AVAILABLE_NODE
        if refusal := self._resource_refusal(job):
            return refusal
        if self._pools and (asked := tokens_of(job)):
            name, count = asked
            if round(self._tokens_out[name] + count, 9) > self._pools.get(name, 0):
                return codes.TOKEN_LIMIT
        if not view.fits(job):
            return codes.NO_NODES
        view.start(job, among=among)
        if among and mode.load_balancing_rr:
            self._last_node = among[0]
        self.charge(job, +1)
        return None

    def charge(self, job: Job, sign: int) -> None:
        if not self.unlimited:
            self.server.charge(job, sign)
            self._queues[job.queue].account.charge(job, sign)
        if self._pools and (asked := tokens_of(job)):
            self._tokens_out[asked[0]] += sign * asked[1]

    def fits_no_single_node(self, job: Job) -> bool:
        """Whether load balancing could never place it."""
        parts = filter(None, (kind & self._view.eligible(job) for kind in self._view.kinds))
        return not any(
            job.cores <= min(node.cores, self._max_load)
            and (job.sockets or 0) <= (node.sockets or 1)
            and (job.memory or 0) <= (inf if node.memory is None else node.memory)
            and (job.gpus or 0) <= ((node.gpus or 0) if self._has_gpus else inf)
            for node in (self._nodes[next(iter(part))] for part in parts)
        )

    def _timeshared_node(self, job: Job, mode: Mode) -> list[int]:
        """The one to run it on, if any. A node's load is its cores that are not free."""
        view = self._view
        if job.cores > view.free_cores:
            return []
        loads = {
            number: load
            for number in view.eligible(job)
            if (free := view.free(number).cores) >= job.cores
            and (load := self._nodes[number].cores - free) + job.cores <= self._max_load
        }
        order = list(loads)
        if mode.load_balancing_rr:
            order.sort(key=lambda number: number <= self._last_node)
        if mode.load_balancing:
            order.sort(key=loads.__getitem__)
        return next(([number] for number in order if view.fits(job, among=[number])), [])

    def _resource_refusal(self, job: Job) -> Reason | None:
        view = self._view
        if self.unlimited:
            return codes.NO_CPUS if job.cores > view.free_cores else None
        memory = None
        if self._memory and job.memory:
            up = view.up_nodes
            memory = sum(len(kind & up) * each for kind, each in self._memory) - self.server.memory_assigned
        refusal = self._queues[job.queue].account.resource_refusal(job)
        return refusal or self.server.resource_refusal(job, (memory, view.free_cores, None))


def tokens_of(job: Job) -> tuple[str, float] | None:
    if (cell := job.extra.get("tokens")) is None:
        return None
    if not (asked := re.fullmatch(r"\s*([^:\s]+)\s*:\s*(\d+\.?\d*)\s*", str(cell))):
        raise InputError(f"job {job.job_id}, tokens: {cell!r} is not a request for tokens; write such as matlab:2")
    return asked[1], float(asked[2])
