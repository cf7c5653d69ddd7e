"""The job scheduler of Alan Kaminsky's Parallel Java."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from policies.base import Policy
from sim import reasons
from sim.cluster import Node
from sim.job import Job
from sim.nodes import Nodes
from sim.reasons import Reason
from sim.view import View


@dataclass(slots=True)
class _Reservation:
    """The nodes that the head of the queue has collected."""

    job: Job
    runs: list[range] = field(default_factory=list)
    """In rank order."""
    nodes: int = 0
    cores: int = 0

    def members(self) -> Iterator[int]:
        return chain.from_iterable(self.runs)


class ParallelJava(Policy):
    """Strict arrival order on whole nodes, handed out by a round-robin cursor and reserved as they come free."""

    _name = "pj"

    def setup(self, view: View) -> None:
        self._nodes = view.cluster.nodes
        self._cursor = 0
        self._reserved: _Reservation | None = None
        self._alike = len(view.kinds) == 1 and not any(node.groups for node in self._nodes)
        self._sizes = [(kind, self._nodes[next(iter(kind))].cores) for kind in view.kinds]
        self._has_memory = any(node.memory is not None for node in self._nodes)
        self._has_gpus = any(node.gpus is not None for node in self._nodes)

    def queue_key(self, job: Job) -> int:
        return 0

    def describe(self, job: Job, reason: Reason) -> str | None:
        if reason is reasons.TOO_LARGE:
            return self._refusal(job)
        if reason is reasons.WALLTIME:
            return "Job exceeded maximum running time"
        if reason is reasons.MAX_WALLTIME:
            return f"Maximum job time ({job.limit:.0f} seconds) exceeded"
        return None

    def decide(self, view: View) -> None:
        for job in view.queue:
            if self._reserved is None or self._reserved.job is not job:
                self._reserved = _Reservation(job)
            if not self._assign(view, self._reserved):
                view.explain(job, reasons.NO_NODES)
                view.explain_rest(reasons.QUEUE_ORDER)
                return

    def _assign(self, view: View, reserved: _Reservation) -> bool:
        """One lap from the cursor: start the job, or hold what the lap found."""
        if not view.free_cores:
            return False
        job, known = reserved.job, len(reserved.runs)
        plain = self._alike and not (job.memory and self._has_memory) and not (job.gpus and self._has_gpus)
        idle = view.idle_nodes if plain else view.idle_nodes & view.eligible(job)
        lap = _from_cursor(idle.ranges, self._cursor)
        if not (self._take_runs(reserved, lap) if plain else self._take_one_by_one(view, reserved, lap)):
            if len(reserved.runs) > known:
                view.hold(job, Nodes(reserved.runs[known:]))
            return False
        view.start(job, whole_nodes=Nodes(reserved.runs))
        if job.processes:
            view.annotate(job, "ranks", _ranks(job, [self._nodes[number] for number in reserved.members()]))
        self._cursor = reserved.runs[-1].stop % len(self._nodes)
        self._reserved = None
        return True

    def _take_runs(self, reserved: _Reservation, lap: list[range]) -> bool:
        """Where all nodes are alike, an admitted job can use any of them."""
        job = reserved.job
        wanted = job.nodes or -(-job.cores // self._nodes[0].cores)
        for run in lap:
            taken = run[: wanted - reserved.nodes]
            reserved.runs.append(taken)
            reserved.nodes += len(taken)
            if reserved.nodes == wanted:
                return True
        return False

    def _take_one_by_one(self, view: View, reserved: _Reservation, lap: list[range]) -> bool:
        job = reserved.job
        for number in chain.from_iterable(lap):
            node = self._nodes[number]
            if not self._is_of_use(node, reserved):
                continue
            reserved.runs.append(range(number, number + 1))
            reserved.nodes += 1
            reserved.cores += node.cores
            if reserved.nodes == job.nodes or (
                not job.nodes
                and reserved.cores >= job.cores
                and view.fits(job, whole_nodes=Nodes(reserved.runs))
            ):
                return True
        return False

    def _is_of_use(self, node: Node, reserved: _Reservation) -> bool:
        job = reserved.job
        if job.nodes:
            # As in the original, threads play no part here, although they do in admission.
            return node.cores >= _share(job.processes or job.nodes, job.nodes, reserved.nodes)
        if reserved.cores < job.cores:
            return True
        taken = [self._nodes[number] for number in reserved.members()]
        lacks_memory = sum(each.memory or 0 for each in taken) < (job.memory or 0)
        lacks_gpus = sum(each.gpus or 0 for each in taken) < (job.gpus or 0)
        return (lacks_memory and self._has_memory) or (lacks_gpus and bool(node.gpus))

    def _refusal(self, job: Job) -> str:
        count = job.nodes or -(-job.cores // max(cores for _, cores in self._sizes))
        nodes, processes = _counted(count, "node", "s"), _counted(job.processes or count, "process", "es")
        if not job.threads:
            return f"Too few resources available to assign {nodes} and {processes}"
        cpus = _counted(job.threads, "CPU", "s")
        return f"Too few resources available to assign {nodes}, {processes}, and {cpus} per process"


def _from_cursor(runs: list[range], cursor: int) -> list[range]:
    for at, run in enumerate(runs):
        if run.start >= cursor:
            return runs[at:] + runs[:at]
        if run.stop > cursor:
            return [range(cursor, run.stop), *runs[at + 1 :], *runs[:at], range(run.start, cursor)]
    return runs


def _share(total: int, parts: int, position: int) -> int:
    """An even split in which the first parts take the remainder."""
    return total // parts + (position < total % parts)


def _ranks(job: Job, nodes: list[Node]) -> str:
    assert job.processes
    ranks = []
    for position, node in enumerate(nodes):
        here = _share(job.processes, len(nodes), position)
        ranks += [f"{node.name}:{job.threads or _share(node.cores, here, rank)}" for rank in range(here)]
    return " ".join(ranks)


def _counted(count: int, noun: str, plural: str) -> str:
    return f"{count} {noun}{'' if count == 1 else plural}"
