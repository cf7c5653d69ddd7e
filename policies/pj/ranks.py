"""How a job's processes are laid out on its nodes."""

from sim.cluster.cluster import Node
from sim.cluster.placement import share


def cpus_by_rank(node: Node, position: int, nodes: int, processes: int, threads: int | None) -> list[int]:
    """Return the CPUs of each rank on the job's node at `position`, which is counted from 0."""
    here = share(processes, nodes, position)
    return [threads or share(node.cores, here, rank) for rank in range(here)]


def counted(count: int, noun: str, plural: str = "s") -> str:
    """Return the count and the noun, in the plural unless the count is 1."""
    return f"{count} {noun}{'' if count == 1 else plural}"
