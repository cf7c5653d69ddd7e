"""The set of nodes that policies work with."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import index

from sim.kernel import ranges
from sim.kernel.ranges import Bounds


class Nodes:
    """An immutable set of node numbers (positions in `cluster.nodes`), kept as ranges.

    It iterates in node order, and supports `len`, `in`, `|`, `&` and `-`.
    """

    __slots__ = ("_bounds",)

    def __init__(self, members: Iterable[int | range] = ()) -> None:
        """Take node numbers and ranges of them, in any order."""
        spans = []
        for member in (members,) if type(members) is range else members:
            if type(member) is not range:
                spans.append((number := index(member), number + 1))
            elif member.step == 1:
                spans.append((member.start, member.stop))
            else:
                spans += [(each, each + 1) for each in member]
        self._bounds = ranges.merge(spans)

    @property
    def ranges(self) -> list[range]:
        """The members as ranges, in order."""
        bounds = self._bounds
        return list(map(range, bounds[::2], bounds[1::2]))

    def take(self, count: int, start: int = 0) -> tuple["Nodes", int]:
        """Return the first `count` nodes going round from node `start`, and the number after the last of them."""
        bounds = self._bounds
        at = bisect_right(bounds, start)
        lap = [start, *bounds[at:], *bounds[:at], start] if at % 2 else bounds[at:] + bounds[:at]
        try:
            taken = ranges.take_first(lap, count) if count > 0 else []
            after = taken[-1]
        except IndexError:
            raise ValueError(f"cannot take {count} of {len(self)} nodes") from None
        if after <= start:
            taken = bounds[:] if after == start and at % 2 else sorted(taken)
        return nodes_within(taken), after

    def __len__(self) -> int:
        """Return the number of nodes."""
        return ranges.size(self._bounds)

    def __bool__(self) -> bool:
        """Return whether there is any node."""
        return bool(self._bounds)

    def __iter__(self) -> Iterator[int]:
        """Yield the numbers in node order."""
        return chain.from_iterable(self.ranges)

    def __contains__(self, node: int) -> bool:
        """Return whether a node is in the set."""
        return ranges.contains(self._bounds, node)

    def __or__(self, other: "Nodes") -> "Nodes":
        """Return the nodes that are in either set."""
        return nodes_within(ranges.union(self._bounds, other._bounds))

    def __and__(self, other: "Nodes") -> "Nodes":
        """Return the nodes that are in both sets."""
        return nodes_within(ranges.intersection(self._bounds, other._bounds))

    def __sub__(self, other: "Nodes") -> "Nodes":
        """Return the nodes that are not in the other set."""
        return nodes_within(ranges.difference(self._bounds, other._bounds))

    def __eq__(self, other: object) -> bool:
        """Return whether both sets have the same nodes."""
        return isinstance(other, Nodes) and self._bounds == other._bounds

    def __hash__(self) -> int:
        """Hash the members."""
        return hash(tuple(self._bounds))

    def __str__(self) -> str:
        """Give the members as text such as `0-3 7`."""
        return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in self.ranges)

    def __repr__(self) -> str:
        """Give the members, marked as nodes."""
        return f"<Nodes {self}>"


def nodes_within(bounds: Bounds) -> Nodes:
    """Wrap bounds that nobody will change."""
    nodes = object.__new__(Nodes)
    nodes._bounds = bounds
    return nodes


NO_NODES = Nodes()
