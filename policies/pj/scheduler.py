"""Admission and the assignment pass."""

from itertools import chain
from typing import Annotated, Any

from pydantic import Field

from policies.extension import BuiltIn, is_extended
from policies.pj.ranks import counted, cpus_by_rank
from policies.spread import first_nodes_for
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


@built_in("pj", ignored=("reservations",), fixed=("order", "placement"))
class ParallelJava(BuiltIn):
    """Strict arrival order on whole nodes, handed out by a round-robin cursor and reserved as they come free."""

    ignore_failures: Annotated[bool, Field(description="Hand out nodes known to be dead, as the original does")] = False
    wait_for_repairs: Annotated[
        bool, Field(description="Keep a job that only failed nodes stop from fitting, instead of rejecting it")
    ] = False

    def setup(self, view: View) -> None:
        """Put the cursor on the first node, with no job at the head."""
        self.__is_extended = is_extended(self)
        self.__nodes = view.cluster.nodes
        self.__all_nodes = Nodes(range(len(self.__nodes)))
        self.__cursor = 0
        self.__head: Job | None = None
        self.__head_is_plain = False
        """Whether any nodes will do for the head, so that they can be counted and need not be visited."""
        self.__head_cores = 0
        """The cores that such a head must gather."""
        self.__explained = False
        self.__reserved: list[int] = []
        """The head's nodes in rank order."""
        self.__reserved_cores = 0
        self.__lacks_power = False
        """Whether the head holds all the nodes that it needs, and waits for watts."""
        self.__failed: Nodes | None = None
        self.__rank_order: dict[Job, list[int]] = {}
        """Each job's nodes in rank order. They are kept only in native runs, whose messages name a rank."""
        self.__native = view.native
        self.__samples = {kind: self.__nodes[next(iter(kind))] for kind in view.kinds}
        samples = list(self.__samples.values())
        # A subclass may start jobs on parts of nodes, and then the free cores are no measure of the idle nodes.
        can_count = len(samples) == 1 and not view.native and not self.__is_extended
        self.__node_size = samples[0].cores if can_count else 0
        self.__has_memory = any(node.memory is not None for node in samples)
        self.__extras = self.__has_memory or any(node.gpus is not None for node in samples)

    def native_settings(self) -> dict[str, Any]:
        """Return the original's leases, and have a job fail when one expires."""
        return {"leases": Leases(renew=60, expire=150, on=("attempt", "client")), "on_failure": "fail"}

    def avoids_failed_nodes(self) -> bool:
        """Return false with `ignore_failures`, since the original hands out nodes that it knows to be dead."""
        return not self.ignore_failures

    def queue_key(self, job: Job) -> int:
        """Return the same key for every job, since the original has no priorities."""
        return 0

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """Return the original's message for an end that the engine brought about."""
        if reason is reasons.TOO_LARGE:
            return self.__refusal(job)
        if reason is reasons.MAX_WALLTIME:
            return f"Maximum job time ({job.limit:.0f} seconds) exceeded"
        order = self.__rank_order.get(job, [])
        if node is not None and node in order:
            count = job.nodes or len(order)
            rank = sum(share(job.processes or count, count, position) for position in range(order.index(node)))
            return f"Job backend process failed (lease expired), node {self.__nodes[node].name}, rank {rank}"
        return _MESSAGES.get(reason)

    def on_nodes_change(self, view: View) -> None:
        """Note the failed nodes, which admission leaves out unless `wait_for_repairs` is set."""
        self.__failed = None if self.wait_for_repairs else view.failed_nodes or None

    def on_inherit(self, view: View, job: Job) -> None:
        """Stop counting idle nodes by the free cores if another policy has left a job on part of a node."""
        running = view.attempt(job)
        if running and running.cores < view.count_cores(running.nodes):
            self.__node_size = 0

    def on_submit(self, view: View, job: Job) -> None:
        """Reject a job that does not fit without the failed nodes."""
        if self.__failed:
            self.__refuse_if_short(view, job, self.__failed)

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
        """Have the head gather its nodes again from the start."""
        self.__make_head(view, None)

    def on_action(self, view: View, action: Action) -> None:
        """Apply the action, and have the next decision explain the waits again."""
        view.apply(action)
        self.__explained = False

    def decide(self, view: View) -> None:
        """Start jobs in order, until one finds too few idle nodes. That one holds the nodes that it found."""
        if self.__is_extended:
            self.__refresh_head(view)
        if view.manages_power:
            self.__explained = False
        if self.__explained and view.only_arrivals and not view.free_cores:
            return
        for job in view.queue:
            # A job that the engine requeued has no counterpart in the original, and waits for the repair.
            if self.__failed and not view.attempts(job) and self.__refuse_if_short(view, job, self.__failed):
                continue
            if job is not self.__head:
                self.__make_head(view, job)
            free = view.free_cores
            if (free or self.__lacks_power) and self.__assign(view, job, free):
                self.__head, self.__explained = None, False
                continue
            if not self.__explained:
                view.explain(job, reasons.POWER_CAP if self.__lacks_power else reasons.NO_NODES)
                view.explain_rest(reasons.QUEUE_ORDER)
                self.__explained = True
            return

    def __refresh_head(self, view: View) -> None:
        """Forget what a subclass's commands may have made untrue: the head's reason, and its reserved nodes."""
        self.__explained = False
        if self.__head and (self.__reserved or self.__lacks_power) and not view.held(self.__head):
            self.__make_head(view, None)

    def __make_head(self, view: View, job: Job | None) -> None:
        """Release the old head's nodes, and choose once how the new head gets its own."""
        if self.__head:
            view.release(self.__head)
        self.__head = job
        self.__explained = False
        self.__reserved = []
        self.__reserved_cores = 0
        self.__lacks_power = False
        if job is None:
            return
        if self.__native:
            self.__rank_order[job] = self.__reserved
        needs_extras = self.__extras and (job.memory or job.gpus)
        if self.__node_size and not job.processes and not needs_extras:
            self.__head_is_plain = view.any_node_will_do or view.eligible(job) == self.__all_nodes
            self.__head_cores = (job.node_count or 0) * self.__node_size or job.cores
        else:
            self.__head_is_plain = False

    def __refuse_if_short(self, view: View, job: Job, failed: Nodes) -> bool:
        """Reject the job if it does not fit without the failed nodes, and return whether it was rejected."""
        left = view.eligible(job) - failed
        if job.nodes:
            need = share(job.processes or job.nodes, job.nodes, 0) * (job.threads or 1)
            short = sum(len(kind & left) for kind, node in self.__samples.items() if node.cores >= need) < job.nodes
        elif job.node_count:
            short = not first_nodes_for(view, job, left)
        else:
            short = view.count_cores(left) < job.cores
        if short:
            view.reject(job, Reason("too_few_nodes", self.__refusal(job)))
        return short

    def __assign(self, view: View, job: Job, free: int) -> bool:
        """Visit the idle nodes once from the cursor, and return whether the job started. If not, it holds them."""
        if self.__lacks_power:
            return self.__start_on(view, job, self.__reserved)
        if not self.__head_is_plain:
            return self.__assign_exactly(view, job) if job.node_count else self.__assign_node_by_node(view, job)
        missing = self.__head_cores - self.__reserved_cores
        if free < missing:
            view.hold(job, view.idle_nodes)
            self.__reserved_cores += free
            return False
        count = -(-missing // self.__node_size)
        nodes, self.__cursor = view.idle_nodes.take(count, self.__cursor)
        return self.__start_on(view, job, nodes)

    def __assign_node_by_node(self, view: View, job: Job) -> bool:
        """Do as `__assign` does, for a job that needs particular nodes or the order of its ranks."""
        idle, known = view.idle_nodes & view.eligible(job), len(self.__reserved)
        passed = Nodes(range(self.__cursor))
        for number in chain(idle - passed, idle & passed):
            node = self.__nodes[number]
            if not self.__is_of_use(node, job):
                continue
            self.__reserved.append(number)
            self.__reserved_cores += node.cores
            enough = len(self.__reserved) == job.nodes if job.nodes else self.__reserved_cores >= job.cores
            if enough and (view.fits(job, whole_nodes=self.__reserved) or _is_capped(view, job, self.__reserved)):
                return self.__start_on(view, job, self.__reserved)
        if len(self.__reserved) > known:
            view.hold(job, self.__reserved[known:])
        return False

    def __assign_exactly(self, view: View, job: Job) -> bool:
        """Do as `__assign` does, for a job with a `node_count` that not all nodes would serve equally."""
        eligible, passed = view.eligible(job), Nodes(range(self.__cursor))
        idle = view.idle_nodes & eligible
        at_hand = [*self.__reserved, *(idle - passed), *(idle & passed)]
        others = eligible - Nodes(at_hand)
        chosen = first_nodes_for(view, job, at_hand)
        can_start = bool(chosen)
        if not can_start:
            # It reserves only nodes that the busy ones can make up to enough.
            chosen = [node for node in first_nodes_for(view, job, chain(at_hand, others)) if node not in others]
        if chosen[: len(self.__reserved)] != self.__reserved:
            self.__make_head(view, job)
        new = chosen[len(self.__reserved) :]
        self.__reserved += new
        if can_start:
            return self.__start_on(view, job, self.__reserved)
        if new:
            view.hold(job, new)
        return False

    def __start_on(self, view: View, job: Job, nodes: Nodes | list[int]) -> bool:
        """Start the head on these nodes and those that it holds, or hold them all while it lacks the watts."""
        self.__lacks_power = _is_capped(view, job, nodes)
        if self.__lacks_power:
            view.hold(job, Nodes(nodes) - view.held(job))
            return False
        view.start(job, whole_nodes=nodes)
        if self.__reserved:
            self.__cursor = self.__reserved[-1] + 1
        if job.processes:
            view.annotate(job, "ranks", _ranks(job, [self.__nodes[each] for each in self.__reserved]))
        return True

    def __is_of_use(self, node: Node, job: Job) -> bool:
        """Return whether the node gives the head something that its reserved nodes still lack."""
        if job.nodes:
            # As in the original, threads play no part here, although they do in admission.
            return node.cores >= share(job.processes or job.nodes, job.nodes, len(self.__reserved))
        if self.__reserved_cores < job.cores:
            return True
        missing_memory, missing_gpus = job.memory or 0, job.gpus or 0
        for number in self.__reserved:
            missing_memory -= self.__nodes[number].memory or 0
            missing_gpus -= self.__nodes[number].gpus or 0
        if missing_memory > 0 and self.__has_memory:
            return True
        return missing_gpus > 0 and bool(node.gpus)

    def __refusal(self, job: Job) -> str:
        """Return the original's message for a job that the cluster cannot hold."""
        count = job.nodes or job.node_count or -(-job.cores // max(node.cores for node in self.__samples.values()))
        nodes, processes = counted(count, "node"), counted(job.processes or count, "process", "es")
        if not job.threads:
            return f"Too few resources available to assign {nodes} and {processes}"
        cpus = counted(job.threads, "CPU")
        return f"Too few resources available to assign {nodes}, {processes}, and {cpus} per process"


def _is_capped(view: View, job: Job, nodes: Nodes | list[int]) -> bool:
    return view.manages_power and view.over_limit(job, whole_nodes=nodes) is reasons.POWER_CAP


def _ranks(job: Job, nodes: list[Node]) -> str:
    """Return the job's cell in the column `ranks`, with `node:cpus` for each rank."""
    assert job.processes
    return " ".join(
        f"{node.name}:{cpus}"
        for position, node in enumerate(nodes)
        for cpus in cpus_by_rank(node, position, len(nodes), job.processes, job.threads)
    )
