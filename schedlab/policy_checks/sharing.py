"""Checks from a result's tables alone that no node ever lends more cores, memory or GPUs than it has."""

from collections import Counter, defaultdict
from itertools import pairwise
from math import inf
from typing import Any

import pandas as pd

from sim.cluster.cluster import Node
from sim.cluster.layout import socket_size

Row = dict[Any, Any]
"""An attempt, with its `job`, its `core_list` and its cores `by_node`."""


def shared_core(attempts: list[Row], holds: list[Row]) -> str | None:
    """Describe a core that is in two attempts or holds at once, if there is one."""
    by_core = defaultdict(list)
    for row in (*attempts, *(hold for hold in holds if hold["start"] < hold["end"])):
        for core in row["core_list"]:
            by_core[core].append((row["start"], row["end"]))
    for core, spans in by_core.items():
        if any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans))):
            return f"core {core} has two jobs at once"
    return None


def overcommitted(attempts: list[Row], nodes: tuple[Node, ...]) -> str | None:
    """Describe a moment at which the running jobs cannot all have their memory or their GPUs, if there is one."""
    has_memory = any(node.memory is not None for node in nodes)
    has_gpus = any(node.gpus is not None for node in nodes)
    for time in sorted({attempt["start"] for attempt in attempts}):
        running = [attempt for attempt in attempts if attempt["start"] <= time < attempt["end"]]
        if has_memory and not _memory_suffices(running, nodes):
            return f"memory is over-committed at {time:g}"
        if has_gpus and not _gpus_suffice(running, nodes):
            return f"gpus are over-committed at {time:g}"
    return None


def _asked(attempt: Row, resource: str) -> int:
    job = attempt["job"]
    return int(job[resource]) // int(job.get("split_into", 1)) if pd.notna(job.get(resource)) else 0


def _memory_suffices(running: list[Row], nodes: tuple[Node, ...]) -> bool:
    """Tell whether each node has enough memory for the running jobs.

    Memory follows a job's cores, unless the nodes that the job has to itself hold all of it.
    """
    capacity = [inf if node.memory is None else node.memory for node in nodes]
    used: Counter[int] = Counter()
    for attempt in running:
        memory, by_node = _asked(attempt, "memory"), attempt["by_node"]
        if sum(capacity[node] for node, cores in by_node.items() if cores == nodes[node].cores) >= memory:
            continue
        sockets = {node: cores // socket_size(nodes[node]) for node, cores in by_node.items()}
        for node, cores in by_node.items():
            share = memory * cores // attempt["allocated"]
            if pd.notna(attempt["job"].get("sockets")):
                share = min(share, memory // max(sum(sockets.values()), 1) * sockets[node])
            used[node] += share
    return all(amount <= capacity[node] for node, amount in used.items())


def _gpus_suffice(running: list[Row], nodes: tuple[Node, ...]) -> bool:
    """Tell whether the running jobs can all have their GPUs.

    The tables do not say which node a GPU came from, so any assignment to a job's own nodes will do.
    """
    borrowers: dict[int, list[Row]] = defaultdict(list)

    def lend(attempt: Row, visited: set[int]) -> bool:
        for node in attempt["by_node"]:
            if node in visited:
                continue
            visited.add(node)
            if len(borrowers[node]) < (nodes[node].gpus or 0):
                borrowers[node].append(attempt)
                return True
            for place, other in enumerate(borrowers[node]):
                if lend(other, visited):
                    borrowers[node][place] = attempt
                    return True
        return False

    return all(lend(attempt, set()) for attempt in running for _ in range(_asked(attempt, "gpus")))
