"""Admission and the assignment pass."""

from itertools import chain
from typing import Annotated, Any

from pydantic import Field

from policies.base import Policy
from policies.pj.ranks import counted, cpus_by_rank
from policies.traits import built_in
from sim.api.view import View
from sim.cluster.cluster import Node
from sim.cluster.nodes import Nodes
from sim.cluster.placement import share
from sim.model import reasons
from sim.model.action import Action
from sim.model.job import Job
from sim.model.leases import Leases
from sim.model.reasons import Reason

_MESSAGES = {
    reasons.WALLTIME: "Job exceeded maximum running time",
    reasons.CLIENT_LOST: "Job frontend lease expired",
    reasons.USER_CANCEL: "User canceled job",
}


@built_in("pj", fixed=("order", "placement"))
class ParallelJava(Policy):
    """Strict arrival order on whole nodes, handed out by a round-robin cursor and reserved as they come free."""

    ignore_failures: Annotated[bool, Field(description="Hand out nodes known to be dead, as the original does")] = False
    wait_for_repairs: Annotated[
        bool, Field(description="Keep a job that only failed nodes stop from fitting, instead of rejecting it")
    ] = False

    def setup(self, view: View) -> None:
        self._nodes = view.cluster.nodes
        self._cursor = 0
        self._head: Job | None = None
        self._explained = False
        self._reserved: list[int] = []
        """The head's nodes in rank order."""
        self._reserved_cores = 0
        self._failed: Nodes | None = None
        self._rank_order: dict[Job, list[int]] = {}
        """Kept only in native runs, whose messages name a rank."""
        self._native = view.native
        self._samples = {kind: self._nodes[next(iter(kind))] for kind in view.kinds}
        samples = list(self._samples.values())
        alike = len(samples) == 1 and view.any_node_will_do
        self._node_size = samples[0].cores if alike and not view.native else 0
        self._has_memory = any(node.memory is not None for node in samples)
        self._extras = self._has_memory or any(node.gpus is not None for node in samples)

    def native_settings(self) -> dict[str, Any]:
        return {"leases": Leases(renew=60, expire=150, on=("attempt", "client")), "on_failure": "fail"}

    def avoids_failed_nodes(self) -> bool:
        return not self.ignore_failures

    def queue_key(self, job: Job) -> int:
        return 0

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        if reason is reasons.TOO_LARGE:
            return self._refusal(job)
        if reason is reasons.MAX_WALLTIME:
            return f"Maximum job time ({job.limit:.0f} seconds) exceeded"
        if node is not None and node in (order := self._rank_order.get(job, [])):
            count = job.nodes or len(order)
            rank = sum(share(job.processes or count, count, position) for position in range(order.index(node)))
            return f"Job backend process failed (lease expired), node {self._nodes[node].name}, rank {rank}"
        return _MESSAGES.get(reason)

    def on_nodes_change(self, view: View) -> None:
        self._failed = None if self.wait_for_repairs else view.failed_nodes or None

    def on_submit(self, view: View, job: Job) -> None:
        if self._failed:
            self._refuse_if_short(view, job, self._failed)

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
        self._make_head(view, None)

    def on_action(self, view: View, action: Action) -> None:
        view.apply(action)
        self._explained = False

    def decide(self, view: View) -> None:
        if self._explained and self._head and view.only_arrivals and not view.free_cores:
            return
        for job in view.queue:
            # A job that the engine requeued has no counterpart in the original, and waits for the repair.
            if self._failed and not view.attempts(job) and self._refuse_if_short(view, job, self._failed):
                continue
            if job is not self._head:
                self._make_head(view, job)
            if (free := view.free_cores) and self._assign(view, job, free):
                self._head = None
                continue
            if not self._explained:
                view.explain(job, reasons.NO_NODES)
                view.explain_rest(reasons.QUEUE_ORDER)
                self._explained = True
            return

    def _make_head(self, view: View, job: Job | None) -> None:
        if self._head:
            view.release(self._head)
        self._head, self._explained, self._reserved, self._reserved_cores = job, False, [], 0
        if job and self._native:
            self._rank_order[job] = self._reserved

    def _refuse_if_short(self, view: View, job: Job, failed: Nodes) -> bool:
        """Admission again, without the failed nodes. The engine has done it for the healthy cluster."""
        left = view.eligible(job) - failed
        if job.nodes:
            need = share(job.processes or job.nodes, job.nodes, 0) * (job.threads or 1)
            short = sum(len(kind & left) for kind, node in self._samples.items() if node.cores >= need) < job.nodes
        else:
            short = view.count_cores(left) < job.cores
        if short:
            view.reject(job, Reason("too_few_nodes", self._refusal(job)))
        return short

    def _assign(self, view: View, job: Job, free: int) -> bool:
        """Visit the idle nodes once from the cursor: start the job, or hold what was found."""
        if job.processes or not self._node_size or (self._extras and (job.memory or job.gpus)):
            return self._assign_node_by_node(view, job)
        missing = job.cores - self._reserved_cores
        if free < missing:
            view.hold(job, view.idle_nodes)
            self._reserved_cores += free
            return False
        nodes, self._cursor = view.idle_nodes.take(-(-missing // self._node_size), self._cursor)
        view.start(job, whole_nodes=nodes)
        return True

    def _assign_node_by_node(self, view: View, job: Job) -> bool:
        """For ranks, which need the order of the visits, and for nodes that differ."""
        idle, known = view.idle_nodes & view.eligible(job), len(self._reserved)
        passed = Nodes(range(self._cursor))
        for number in chain(idle - passed, idle & passed):
            node = self._nodes[number]
            if not self._is_of_use(node, job):
                continue
            self._reserved.append(number)
            self._reserved_cores += node.cores
            enough = len(self._reserved) == job.nodes if job.nodes else self._reserved_cores >= job.cores
            if enough and view.fits(job, whole_nodes=self._reserved):
                view.start(job, whole_nodes=self._reserved)
                self._cursor = number + 1
                if job.processes:
                    view.annotate(job, "ranks", _ranks(job, [self._nodes[each] for each in self._reserved]))
                return True
        if len(self._reserved) > known:
            view.hold(job, self._reserved[known:])
        return False

    def _is_of_use(self, node: Node, job: Job) -> bool:
        if job.nodes:
            # As in the original, threads play no part here, although they do in admission.
            return node.cores >= share(job.processes or job.nodes, job.nodes, len(self._reserved))
        if self._reserved_cores < job.cores:
            return True
        taken = [self._nodes[number] for number in self._reserved]
        lacks_memory = sum(each.memory or 0 for each in taken) < (job.memory or 0)
        lacks_gpus = sum(each.gpus or 0 for each in taken) < (job.gpus or 0)
        return (lacks_memory and self._has_memory) or (lacks_gpus and bool(node.gpus))

    def _refusal(self, job: Job) -> str:
        count = job.nodes or -(-job.cores // max(node.cores for node in self._samples.values()))
        nodes, processes = counted(count, "node"), counted(job.processes or count, "process", "es")
        if not job.threads:
            return f"Too few resources available to assign {nodes} and {processes}"
        cpus = counted(job.threads, "CPU")
        return f"Too few resources available to assign {nodes}, {processes}, and {cpus} per process"


def _ranks(job: Job, nodes: list[Node]) -> str:
    assert job.processes
    return " ".join(
        f"{node.name}:{cpus}"
        for position, node in enumerate(nodes)
        for cpus in cpus_by_rank(node, position, len(nodes), job.processes, job.threads)
    )
