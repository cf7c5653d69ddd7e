"""The machine as it is built: an ordered list of nodes."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import KW_ONLY, asdict, dataclass, field, fields, replace
from itertools import accumulate, groupby, repeat
from math import inf
from numbers import Integral, Real
from typing import TYPE_CHECKING

from sim.base.errors import InputError
from sim.cluster.power import Power

if TYPE_CHECKING:
    import pandas as pd

MAX_NODES = 1_000_000
MAX_NODE_CORES = 100_000_000


@dataclass(frozen=True, slots=True)
class Node:
    """One machine. `memory` is in bytes; `kind` names it in per-kind run times and estimates.

    `power` has those of its draws and switching times that differ from the run's.
    """

    name: str
    cores: int
    _: KW_ONLY
    sockets: int | None = None
    memory: int | None = None
    gpus: int | None = None
    speed: float = 1.0
    groups: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    kind: str | None = None
    power: Power | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        """Refuse a node that cannot exist, and turn its lists of names into tuples."""
        self._check_counts()
        if self.cores > MAX_NODE_CORES:
            raise InputError(f"node {self.name}: {self.cores:,} cores; the limit is {MAX_NODE_CORES:,}")
        if not (isinstance(self.speed, float | Real) and 0 < self.speed < inf):
            raise InputError(f"node {self.name}: speed is {self.speed}; give a number above 0")
        if self.sockets and self.cores % self.sockets:
            raise InputError(f"node {self.name}: {self.sockets} sockets must divide its {self.cores} cores")
        if not isinstance(self.power, Power | None):
            raise InputError(f"node {self.name}: power is {self.power!r:.80}; give such as Power(idle=100, busy=300)")
        for kind in ("groups", "packages"):
            names = getattr(self, kind)
            if not isinstance(names, tuple):
                object.__setattr__(self, kind, (names,) if isinstance(names, str) else tuple(names))

    def __deepcopy__(self, _: object) -> "Node":
        """Return the node itself, since it never changes."""
        return self

    def _check_counts(self) -> None:
        for count, least in (("cores", 1), ("sockets", 1), ("memory", 0), ("gpus", 0)):
            value = getattr(self, count)
            if value is None and count != "cores":
                continue
            if not isinstance(value, int | Integral) or value < least:
                raise InputError(f"node {self.name}: {count} is {value}; give a whole number from {least} up")


class Cluster:
    """An ordered list of nodes. A resource that no node declares does not constrain jobs."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        """Take the nodes in order. Each needs a name of its own."""
        self.nodes = tuple(nodes)
        _check_size(len(self.nodes))
        names = [node.name for node in self.nodes]
        if len(set(names)) < len(names):
            raise InputError(f"two nodes are named {Counter(names).most_common(1)[0][0]!r}; give each its own name")
        # Cores are numbered through the cluster: node i owns _offsets[i] up to _offsets[i + 1].
        self._offsets = list(accumulate((int(node.cores) for node in self.nodes), initial=0))
        self.cores = self._offsets[-1]
        # Worked out once, since a run on tens of thousands of nodes would feel each further pass over them.
        memory = [node.memory for node in self.nodes]
        self._memory = None if None in memory else sum(filter(None, memory))
        """None if any node declares no memory, and so has no bound on it."""
        self._gpus = sum([node.gpus for node in self.nodes if node.gpus])
        self._pace = sum([node.cores * node.speed for node in self.nodes])
        """The seconds of work at speed 1 that all cores do in a second."""
        self._has_own_power = any(node.power for node in self.nodes)

    @classmethod
    def uniform(cls, nodes: int, cores: int = 1) -> "Cluster":
        """Return a cluster of `nodes` equal nodes, named n0, n1 and so on."""
        _check_size(nodes)
        return cls(_copies(Node("n0", cores), [f"n{number}" for number in range(nodes)]))

    def __eq__(self, other: object) -> bool:
        """Return whether both clusters have the same nodes in the same order."""
        return isinstance(other, Cluster) and self.nodes == other.nodes

    def __hash__(self) -> int:
        """Hash the nodes."""
        return hash(self.nodes)

    def __repr__(self) -> str:
        """Give the numbers of nodes and cores."""
        return f"<Cluster of {len(self.nodes):,} nodes and {self.cores:,} cores>"

    def _repr_html_(self) -> str:
        from sim.base.html import as_html

        return as_html(f"{len(self.nodes):,} nodes, {self.cores:,} cores", alike_nodes(self))


def _copies(node: Node, names: list[str]) -> list[Node]:
    """Filling in one field at a time, with no checks, is several times as fast as making each node."""
    copies = list(map(object.__new__, repeat(Node, len(names))))
    for each in fields(Node):
        values = names if each.name == "name" else repeat(getattr(node, each.name))
        deque(map(getattr(Node, each.name).__set__, copies, values), maxlen=0)
    return copies


def _check_size(nodes: int) -> None:
    if not 1 <= nodes <= MAX_NODES:
        raise InputError(f"a cluster needs from 1 to {MAX_NODES:,} nodes, not {nodes:,}")


def alike_nodes(cluster: Cluster) -> "pd.DataFrame":
    """Return a table with a row for each run of nodes that differ only in name."""
    import pandas as pd

    rows = []
    for alike, group in groupby(cluster.nodes, lambda node: replace(node, name="")):
        names = [node.name for node in group]
        row = {"nodes": names[0] + f"..{names[-1]}" * (len(names) > 1), "count": len(names)} | asdict(alike)
        del row["power"]
        own = {} if alike.power is None else alike.power._given()
        row |= {name: "none" if value is None else f"{value:g}" for name, value in own.items()}
        row |= {"memory": alike.memory and f"{alike.memory / 2**30:.6g} GB"}
        rows.append({name: (" ".join(cell) if isinstance(cell, tuple) else cell) or None for name, cell in row.items()})
    return pd.DataFrame(rows).dropna(axis="columns", how="all")
