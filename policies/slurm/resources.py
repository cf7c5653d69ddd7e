# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O3
"""What jobs ask for, what they have, and what is left on each node, in the terms that Slurm plans in.

A set of nodes is a mask: an integer in which bit i stands for node i.
"""

from array import array
from typing import Any

from sim.kernel.rooms import MOST, Request

COMPILED = not __file__.endswith(".py")
ALL_MEMORY = -1
"""As the memory for each node: all that the node has."""


def numbers(values: list[int]) -> Any:
    """Return the values in the form that is quickest to index: a C array, or uncompiled a list."""
    return array("q", values) if COMPILED else values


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


class Part:
    """The same cores, memory and GPUs on each of the nodes from `first` up to `last`."""

    def __init__(self, node: int, cores: int, memory: int, gpus: int) -> None:
        """Begin with one node."""
        self.first = node
        self.last = node + 1
        self.cores = cores
        self.memory = memory
        self.gpus = gpus


class Allocation:
    """What one job has or would have, in node order, and until when."""

    def __init__(self, parts: list[Part]) -> None:
        """Take parts that belong to no job yet."""
        self.parts = parts
        self.job: Any = None
        self.end = 0.0

    def mask(self) -> int:
        """Return the nodes."""
        mask = 0
        for part in self.parts:
            first, last = part.first, part.last
            mask |= _ones(last - first) << first
        return mask

    def shares(self) -> list[tuple[int, int, int]]:
        """Return each node with its cores and GPUs, as the view takes them."""
        shares = []
        for part in self.parts:
            for node in range(part.first, part.last):
                shares.append((node, part.cores, part.gpus))
        return shares


def _copy(source: Any, target: Any, count: int) -> None:
    if not COMPILED:
        target[:] = source
        return
    # Assigning a slice of a C array costs more than the copy itself.
    for at in range(count):
        target[at] = source[at]


def _ones(count: int) -> int:
    return (1 << count) - 1


def mask_of(spans: list[range]) -> int:
    """Return the mask of these ranges of nodes."""
    return sum([_ones(len(span)) << span.start for span in spans])


def spans_of(mask: int) -> list[range]:
    """Return the ranges of nodes in a mask."""
    edges, spans = mask ^ (mask << 1), []
    while edges:
        first = edges & -edges
        last = (edges ^ first) & -(edges ^ first)
        spans.append(range(first.bit_length() - 1, last.bit_length() - 1))
        edges ^= first | last
    return spans


class Amounts:
    """Cores, memory and GPUs for every node. A node whose memory has no limit has `MOST` of it."""

    def __init__(self, cores: list[int], memory: list[int], gpus: list[int]) -> None:
        """Take a list of each, in node order."""
        self.count = len(cores)
        self.largest = max(cores)
        self.cores = numbers(cores)
        self.memory = numbers([min(amount, MOST) for amount in memory])
        self.gpus = numbers(gpus)
        self.has_cores = numbers([0] * ((self.count + 7) >> 3))
        """The bytes of the mask of the nodes that have any core, by which a search skips those that are full."""
        for node in range(self.count):
            self.has_cores[node >> 3] |= (self.cores[node] > 0) << (node & 7)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        return Amounts, (list(self.cores), list(self.memory), list(self.gpus))

    def copy(self) -> "Amounts":
        """Return the same amounts, which do not follow these."""
        return Amounts(list(self.cores), list(self.memory), list(self.gpus))

    def become(self, other: "Amounts", with_extras: bool) -> None:
        """Take the cores of another, and perhaps its memory and GPUs."""
        _copy(other.cores, self.cores, self.count)
        _copy(other.has_cores, self.has_cores, (self.count + 7) >> 3)
        if with_extras:
            _copy(other.memory, self.memory, self.count)
            _copy(other.gpus, self.gpus, self.count)

    def add(self, allocation: Allocation, sign: int) -> None:
        """Add what an allocation has or, with a `sign` of -1, take it away."""
        for part in allocation.parts:
            for node in range(part.first, part.last):
                self.cores[node] += sign * part.cores
                self.memory[node] += sign * part.memory
                self.gpus[node] += sign * part.gpus
                self.has_cores[node >> 3] &= ~(1 << (node & 7))
                self.has_cores[node >> 3] |= (self.cores[node] > 0) << (node & 7)

    def add_on(self, allocation: Allocation, flags: bytes, with_extras: bool) -> int:
        """Add what an allocation has on the nodes of a mask, given as its bytes, and return those cores."""
        bits, added = flags, 0
        for part in allocation.parts:
            for byte in range(part.first >> 3, (part.last + 7) >> 3):
                if not bits[byte]:
                    continue
                for node in range(max(byte << 3, part.first), min((byte + 1) << 3, part.last)):
                    if bits[byte] >> (node & 7) & 1:
                        self.cores[node] += part.cores
                        self.has_cores[byte] |= 1 << (node & 7)
                        added += part.cores
                        if with_extras:
                            self.memory[node] += part.memory
                            self.gpus[node] += part.gpus
        return added

    def cores_on(self, flags: bytes) -> int:
        """Return the cores on the nodes of a mask, given as its bytes."""
        bits, cores = flags, 0
        for byte in range(len(flags)):
            nodes = bits[byte] & self.has_cores[byte]
            for bit in range(8 if nodes else 0):
                if nodes >> bit & 1:
                    cores += self.cores[(byte << 3) + bit]
        return cores

    def flags(self, mask: int) -> bytes:
        """Return the bytes of a mask, in which a node can be looked up at once."""
        return mask.to_bytes((self.count + 7) >> 3, "little")
