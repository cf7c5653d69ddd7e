# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False, cdivision=True
# distutils: extra_compile_args = -O3
"""Sets of nodes. A mask is an integer in which bit i stands for node i, and a `NodeSet` changes in place."""

from array import array
from typing import Any

COMPILED = not __file__.endswith(".py")
SHIFT = 6 if COMPILED else 40
"""A word has 2 to this power bits. Uncompiled, one of Python's integers is quicker than a loop over many."""
_BIT_BY_REMAINDER = bytes([{pow(2, bit, 67): bit for bit in range(64)}.get(remainder, 0) for remainder in range(67)])
"""No two of a word's bits leave the same remainder of 67."""


def numbers(values: list[Any], kind: str = "q") -> Any:
    """Return the values in the form that is quickest to index: a C array, or uncompiled a list."""
    return array(kind, values) if COMPILED else values


def longer(values: Any, kind: str = "q") -> Any:
    """Return what `numbers` has made, with room for as much again."""
    return numbers(list(values) * 2, kind)


def _ones(count: int) -> int:
    """A length would be shifted as a C integer, and overflow. An argument is one of Python's."""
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


def word_of(node: int) -> int:
    """Return the position of the word that has the node's bit."""
    return node >> SHIFT


def count_bits(word: int) -> int:
    """Return the number of nodes in a word."""
    if not COMPILED:
        return word.bit_count()
    # The bits are added up in twos, fours and eights, and then all the bytes at once.
    ones = 0x0101010101010101
    word -= word >> 1 & ones * 0x55
    word = (word & ones * 0x33) + (word >> 2 & ones * 0x33)
    return ((word + (word >> 4)) & ones * 0x0F) * ones >> 56


def _lowest_bit(word: int) -> int:
    alone = word ^ (word & (word - 1))
    if COMPILED:
        return _BIT_BY_REMAINDER[alone % 67]
    return alone.bit_length() - 1


def bits_between(at: int, first: int, last: int) -> int:
    """Return the bits of the word at this position that stand for the nodes from `first` up to `last`."""
    low, high, two = max(first - (at << SHIFT), 0), min(last, (at + 1) << SHIFT) - (at << SHIFT), 2
    return ((two << (high - low - 1)) - 1) << low


class NodeSet:
    """Some of `count` nodes. A backfill cycle combines thousands of these, and so makes no new one for each result."""

    def __init__(self, count: int, mask: int = 0) -> None:
        """Begin with the nodes of a mask."""
        self.count = count
        self.size = (count >> SHIFT) + 1
        self.words = numbers([0] * self.size, "Q")
        self.load(mask)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        return NodeSet, (self.count, self.mask())

    def load(self, mask: int) -> None:
        """Become the nodes of a mask."""
        if self.size == 1:
            self.words[0] = mask
            return
        packed = mask.to_bytes(self.size * 8, "little")
        octets = packed
        for at in range(self.size):
            word = 0
            for place in range(7, -1, -1):
                word = word << 8 | octets[at * 8 + place]
            self.words[at] = word

    def mask(self) -> int:
        """Return the mask of the nodes."""
        if self.size == 1:
            return int(self.words[0])
        packed = bytearray(self.size * 8)
        octets = packed
        for at in range(self.size * 8):
            octets[at] = self.words[at >> 3] >> (at & 7) * 8 & 255
        return int.from_bytes(packed, "little")

    def become(self, other: "NodeSet") -> None:
        """Become the nodes of another."""
        for at in range(self.size):
            self.words[at] = other.words[at]

    def clear(self) -> None:
        """Become empty."""
        for at in range(self.size):
            self.words[at] = 0

    def add(self, first: int, last: int) -> None:
        """Add the nodes from `first` up to `last`."""
        for at in range(first >> SHIFT, ((last - 1) >> SHIFT) + 1):
            self.words[at] |= bits_between(at, first, last)

    def discard(self, node: int) -> None:
        """Take one node out."""
        self.words[node >> SHIFT] &= ~bits_between(node >> SHIFT, node, node + 1)

    def keep(self, other: "NodeSet") -> bool:
        """Keep the nodes that another has too, and return whether any is left."""
        left = 0
        for at in range(self.size):
            word = self.words[at] & other.words[at]
            self.words[at] = word
            left |= word
        return left != 0

    def drop(self, other: "NodeSet") -> bool:
        """Take out the nodes that another has, and return whether there were any."""
        dropped = 0
        for at in range(self.size):
            word = self.words[at] & other.words[at]
            self.words[at] ^= word
            dropped |= word
        return dropped != 0

    def exceeds(self, other: "NodeSet", among: "NodeSet") -> bool:
        """Return whether it has a node of `among` that the other lacks."""
        for at in range(self.size):  # noqa: SIM110
            if self.words[at] & among.words[at] & ~other.words[at]:
                return True
        return False

    def first_between(self, first: int, last: int) -> int:
        """Return its lowest node from `first` up to `last`, or -1."""
        for at in range(first >> SHIFT, ((last - 1) >> SHIFT) + 1):
            word = self.words[at] & bits_between(at, first, last)
            if word:
                return (at << SHIFT) + _lowest_bit(word)
        return -1


class Segments:
    """A set of nodes, cut into runs of neighbours so alike that the first of each can stand for the others."""

    def __init__(self, count: int) -> None:
        """Begin with none of so many nodes."""
        self.nodes = NodeSet(count)
        self.count = 0
        self.first, self.last, self.beginning_at = [numbers([0] * count) for _ in range(3)]
        """The bounds of each segment, and for a node at which one begins, its position."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last search needed."""
        return Segments, (self.nodes.count,)

    def cut(self, edges: NodeSet) -> None:
        """Cut `nodes` at its gaps, and before each node of `edges`."""
        count, carry, is_open = 0, 0, False
        for at in range(self.nodes.size):
            word = self.nodes.words[at]
            if not word | carry:
                continue
            bounds = (word ^ (word << 1 | carry)) | (word & edges.words[at])
            carry = word >> ((1 << SHIFT) - 1)
            while bounds:
                bit = _lowest_bit(bounds)
                bounds &= bounds - 1
                node = (at << SHIFT) + bit
                if is_open:
                    self.last[count - 1] = node
                is_open = word >> bit & 1
                if is_open:
                    self.first[count], self.beginning_at[node] = node, count
                    count += 1
        self.count = count
