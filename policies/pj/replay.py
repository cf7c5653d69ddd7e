"""Which rank got which node and when, worked out from a result, so that a run need not record it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from policies.pj.ranks import cpus_by_rank
from sim.base.errors import InputError
from sim.cluster.range_text import members
from sim.results.status import Run


class Request(NamedTuple):
    user: str
    asked_nodes: int
    nodes: int
    processes: int
    threads: int


class Rank(NamedTuple):
    time: float
    node: int
    cpus: int


@dataclass
class Tenure:
    """A job's nodes, from its first reservation until it ends or loses them."""

    job_id: Any
    nodes: list[tuple[float, int]] = field(default_factory=list)
    """In rank order, with when each was assigned."""
    start: float | None = None
    end: float = 0.0
    ranks: list[Rank] = field(default_factory=list)


def requests(run: Run) -> dict[Any, Request]:
    """A job given in cores has one process on each node."""
    largest = max(node.cores for node in run.cluster.nodes)
    taken = dict(zip(run.attempts["job_id"], (len(members(nodes)) for nodes in run.attempts["nodes"]), strict=True))
    jobs = run.jobs.reindex(columns=["job_id", "user", "cores", "nodes", "processes", "threads"]).astype(object)
    found = {}
    for job_id, user, cores, nodes, processes, threads in jobs.where(jobs.notna(), None).itertuples(index=False):
        asked = nodes or taken.get(job_id) or -(-cores // largest)
        count = min(asked, processes or asked) if nodes else asked
        found[job_id] = Request(user or "nobody", asked, count, processes or count, threads or 0)
    return found


def tenures(run: Run, asked: dict[Any, Request]) -> list[Tenure]:
    """In the order of their first assignment. Each lap takes nodes from the cursor on, and each start moves it."""
    if run.ledger["held"] and run.holds.empty:
        raise InputError("this result was saved without its holds, so reservations cannot be shown; run it again")
    laps: dict[tuple[Any, float], list[tuple[float, list[int]]]] = {}
    for job_id, start, end, nodes in run.holds[["job_id", "start", "end", "nodes"]].itertuples(index=False):
        laps.setdefault((job_id, end), []).append((start, members(nodes)))
    waiting, cursor, found = deque(laps), 0, []

    def assign(tenure: Tenure, time: float, nodes: list[int]) -> None:
        tenure.nodes += [(time, node) for node in sorted(nodes, key=lambda node: node < cursor)]

    def reserve(job_id: Any, end: float) -> Tenure:
        found.append(tenure := Tenure(job_id, end=end))
        for time, nodes in sorted(laps.pop((job_id, end), []), key=lambda lap: lap[0]):
            assign(tenure, time, nodes)
        return tenure

    for job_id, start, end, text in run.attempts[["job_id", "start", "end", "nodes"]].itertuples(index=False):
        while (
            waiting and (waiting[0] not in laps or min(laps[waiting[0]])[0] < start) and waiting[0] != (job_id, start)
        ):
            if (key := waiting.popleft()) in laps:
                reserve(*key)
        nodes, tenure = members(text), reserve(job_id, start)
        if not {node for _, node in tenure.nodes} <= set(nodes):
            tenure = reserve(job_id, start)
        reserved = {node for _, node in tenure.nodes}
        assign(tenure, start, [node for node in nodes if node not in reserved])
        tenure.start, tenure.end, cursor = start, end, tenure.nodes[-1][1] + 1
    for key in list(laps):
        reserve(*key)
    for tenure in found:
        request = asked[tenure.job_id]
        count = len(tenure.nodes) if pd.notna(tenure.start) else max(request.nodes, len(tenure.nodes))
        for position, (time, node) in enumerate(tenure.nodes):
            cpus = cpus_by_rank(run.cluster.nodes[node], position, count, request.processes, request.threads)
            tenure.ranks += [Rank(time, node, each) for each in cpus]
    return found
