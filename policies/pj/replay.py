"""Which rank got which node and when, worked out from a result, so that a run need not record it."""

from collections import deque
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from policies.pj.ranks import cpus_by_rank
from sim.base.errors import InputError
from sim.cluster.range_text import members
from sim.results.status import Run


class Request(NamedTuple):
    """What a job asked for, in the original's terms. `nodes` is `asked_nodes`, cut to the number of processes."""

    user: str
    asked_nodes: int
    nodes: int
    processes: int
    threads: int


class Rank(NamedTuple):
    """One process of a job: when it was assigned, to which node, and with how many CPUs."""

    time: float
    node: int
    cpus: int


@dataclass
class Tenure:
    """A job's nodes, from its first reservation until it ends or loses them."""

    job_id: Any
    nodes: list[tuple[float, int]] = field(default_factory=list)
    """The time of assignment and the number of each node, in rank order."""
    start: float | None = None
    end: float = 0.0
    ranks: list[Rank] = field(default_factory=list)


def requests(run: Run) -> dict[Any, Request]:
    """Return each job's request, by its id. A job given in cores has one process on each node."""
    largest = max(node.cores for node in run.cluster.nodes)
    taken = dict(zip(run.attempts["job_id"], (len(members(nodes)) for nodes in run.attempts["nodes"]), strict=True))
    jobs = run.jobs.reindex(columns=["job_id", "user", "cores", "nodes", "node_count", "processes", "threads"])
    # A result saved by an earlier version may have anything under this heading.
    jobs["node_count"] = pd.to_numeric(jobs["node_count"], errors="coerce")
    rows = jobs.astype(object).where(jobs.notna(), None).itertuples(index=False)
    found = {}
    for job_id, user, cores, nodes, node_count, processes, threads in rows:
        asked = nodes or taken.get(job_id) or int(node_count or 0) or -(-cores // largest)
        count = min(asked, processes or asked) if nodes else asked
        found[job_id] = Request(user or "nobody", asked, count, processes or count, threads or 0)
    return found


def tenures(run: Run, asked: dict[Any, Request]) -> list[Tenure]:
    """Return every tenure of the run with its ranks, in the order of their first assignments."""
    if run.ledger["held"] and run.holds.empty:
        raise InputError("this result was saved without its holds, so reservations cannot be shown; run it again")
    replay = _Replay(run.holds)
    for job_id, start, end, nodes in run.attempts[["job_id", "start", "end", "nodes"]].itertuples(index=False):
        replay.start(job_id, start, end, members(nodes))
    found = replay.finish()
    for tenure in found:
        _add_ranks(tenure, asked[tenure.job_id], run)
    return found


class _Replay:
    """Follows the cursor through a run. Each lap takes nodes from the cursor on, and each start moves it."""

    def __init__(self, holds: pd.DataFrame) -> None:
        self._laps: dict[tuple[Any, float], list[tuple[float, list[int]]]] = {}
        """The time and nodes of each lap that is yet to be replayed, by its job and the end of its hold."""
        for job_id, start, end, nodes in holds[["job_id", "start", "end", "nodes"]].itertuples(index=False):
            self._laps.setdefault((job_id, end), []).append((start, members(nodes)))
        self._holds = deque(self._laps)
        self._cursor = 0
        self._tenures: list[Tenure] = []

    def start(self, job_id: Any, start: float, end: float, nodes: list[int]) -> None:
        """Replay one attempt: first the holds that came to nothing before it, then its own, and then its start."""
        self._reserve_before(job_id, start)
        tenure = self._reserve(job_id, start)
        reserved = {node for _, node in tenure.nodes}
        if not reserved <= set(nodes):
            # The job lost that hold at the instant at which it started on other nodes.
            tenure = self._reserve(job_id, start)
            reserved = set()
        self._assign(tenure, start, [node for node in nodes if node not in reserved])
        tenure.start, tenure.end = start, end
        _, last_node = tenure.nodes[-1]
        self._cursor = last_node + 1

    def finish(self) -> list[Tenure]:
        """Replay the holds that no start followed, and return all tenures."""
        for job_id, end in list(self._laps):
            self._reserve(job_id, end)
        return self._tenures

    def _reserve_before(self, job_id: Any, start: float) -> None:
        """Replay the holds that began before this start, up to the one that led to it."""
        while self._holds and self._holds[0] != (job_id, start):
            hold = self._holds[0]
            if hold in self._laps:
                began, _ = min(self._laps[hold])
                if began >= start:
                    return
                self._reserve(*hold)
            self._holds.popleft()

    def _reserve(self, job_id: Any, end: float) -> Tenure:
        """Open a tenure with the nodes of the job's hold that ended at `end`, if there was one."""
        tenure = Tenure(job_id, end=end)
        self._tenures.append(tenure)
        laps = self._laps.pop((job_id, end), [])
        for time, nodes in sorted(laps, key=itemgetter(0)):
            self._assign(tenure, time, nodes)
        return tenure

    def _assign(self, tenure: Tenure, time: float, nodes: list[int]) -> None:
        """Add the nodes to the tenure, in the order in which a lap from the cursor meets them."""
        for node in sorted(nodes, key=lambda node: node < self._cursor):
            tenure.nodes.append((time, node))


def _add_ranks(tenure: Tenure, request: Request, run: Run) -> None:
    """Lay out the ranks on the tenure's nodes. A job that never started counts on all the nodes that it asked for."""
    count = len(tenure.nodes)
    if tenure.start is None:
        count = max(request.nodes, count)
    for position, (time, node) in enumerate(tenure.nodes):
        for cpus in cpus_by_rank(run.cluster.nodes[node], position, count, request.processes, request.threads):
            tenure.ranks.append(Rank(time, node, cpus))
