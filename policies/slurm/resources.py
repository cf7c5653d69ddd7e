# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O3
"""What jobs ask for, what they have, and what is left on each node, in the terms that Slurm plans in."""

from typing import TYPE_CHECKING, Any

from policies.slurm.masks import NodeSet, Segments, mask_of, numbers
from sim.kernel.rooms import MOST, Request

ALL_MEMORY = -1
"""As the memory for each node: all that the node has."""


class Shape:
    """What a job needs, apart from time. Jobs that need the same share one."""

    def __init__(self, request: Request, usable: int, node_memory: int, most_nodes: int) -> None:
        """`node_memory` is for each node, in the place of the request's. Zero means that something is not asked for."""
        self.request = request
        self.usable = usable
        self.node_memory = node_memory
        self.most_nodes = most_nodes
        self.has_extras = bool(self.request.memory or self.request.gpus or node_memory)
        self.least_cores = self.request.units
        self.unfit_at = -1
        """How often resources had come back when it was last found not to fit."""
        self.in_service: NodeSet | None = None
        self.in_service_at = -1
        """Its usable nodes that were in service after so many changes to those."""


class Part:
    """The same cores, memory and GPUs on each of the nodes from `first` up to `last`."""

    # Its maker fills these in, since the arguments of a constructor would be Python's integers.
    __slots__ = ("cores", "first", "gpus", "last", "memory")
    if TYPE_CHECKING:
        first: int
        last: int
        cores: int
        memory: int
        gpus: int


class Allocation:
    """What one job has or would have, in node order, and until when."""

    def __init__(self, parts: list[Part]) -> None:
        """Take parts that belong to no job yet."""
        self.parts = parts
        self.job: Any = None
        self.end = 0.0

    def spans(self) -> list[range]:
        """Return the nodes, as ranges."""
        return [range(part.first, part.last) for part in self.parts]

    def mask(self) -> int:
        """Return the nodes, as a mask."""
        return mask_of(self.spans())

    def node_count(self) -> int:
        """Return the number of nodes."""
        count = 0
        for part in self.parts:
            count += part.last - part.first
        return count

    def shares(self) -> list[tuple[int, int, int]]:
        """Return each node with its cores and GPUs, as the view takes them."""
        shares = []
        for part in self.parts:
            for node in range(part.first, part.last):
                shares.append((node, part.cores, part.gpus))
        return shares


class Amounts:
    """Cores, memory and GPUs for every node. A node whose memory has no limit has `MOST` of it."""

    def __init__(self, cores: list[int], memory: list[int], gpus: list[int]) -> None:
        """Take a list of each, in node order."""
        self.count = len(cores)
        self.largest = max(cores)
        self.cores = numbers(cores)
        self.memory = numbers([min(amount, MOST) for amount in memory])
        self.gpus = numbers(gpus)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        return Amounts, (list(self.cores), list(self.memory), list(self.gpus))

    def copy(self) -> "Amounts":
        """Return the same amounts, which do not follow these."""
        return Amounts(list(self.cores), list(self.memory), list(self.gpus))

    def add(self, allocation: Allocation, sign: int) -> None:
        """Add what an allocation has or, with a `sign` of -1, take it away."""
        for part in allocation.parts:
            for node in range(part.first, part.last):
                self._add_at(node, part, sign)

    def _add_at(self, node: int, part: Part, sign: int) -> None:
        self.cores[node] += sign * part.cores
        self.memory[node] += sign * part.memory
        self.gpus[node] += sign * part.gpus

    def become_on(self, other: "Amounts", segments: Segments) -> int:
        """Take the amounts of another for the first node of each segment, and return the cores of all the segments."""
        cores = 0
        for at in range(segments.count):
            node = segments.first[at]
            self.cores[node] = other.cores[node]
            self.memory[node] = other.memory[node]
            self.gpus[node] = other.gpus[node]
            cores += other.cores[node] * (segments.last[at] - node)
        return cores

    def add_on(self, allocation: Allocation, segments: Segments) -> int:
        """Add what a running job has to the first node of each segment, and return its cores in all the segments."""
        cores = 0
        for part in allocation.parts:
            node = segments.nodes.first_between(part.first, part.last)
            at = segments.beginning_at[node] if node >= 0 else segments.count
            while at < segments.count and segments.first[at] < part.last:
                self._add_at(segments.first[at], part, 1)
                cores += part.cores * (segments.last[at] - segments.first[at])
                at += 1
        return cores
