# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O3
"""Which nodes are booked when."""

from typing import Any

from policies.slurm.masks import NodeSet, longer, numbers

INF = float("inf")
_BEGINS, _ENDS = 1, 2


class Timetable:
    """The nodes that are not booked in each stretch of time, as rows of words in one array.

    Two more rows for each stretch have the nodes that are not booked in it or before, and in it or after. They answer
    most questions at once, since a job mostly begins before the first booking ends, or ends after the last begins.
    """

    def __init__(self, all_nodes: NodeSet) -> None:
        """Begin with no booking."""
        self._all_nodes = all_nodes
        self._stretches = 1
        self._times, self._rows, self._changes = numbers([-INF], "d"), numbers([0]), numbers([0])
        """For each stretch: when it begins, where its rows are, and whether some booking begins or ends then."""
        self._words = numbers(list(self._all_nodes.words) * 3, "Q")
        self._first_end, self._last_begin = INF, -INF

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last cycle needed."""
        return Timetable, (self._all_nodes,)

    def clear(self) -> None:
        """Drop every booking. Of the first stretch, they have changed only the last row."""
        self._stretches, self._first_end, self._last_begin = 1, INF, -INF
        size = self._all_nodes.size
        for word in range(size):
            self._words[2 * size + word] = self._words[word]

    def keep_unbooked(self, nodes: NodeSet, since: float, until: float) -> bool:
        """Keep the nodes that are not booked from `since` through `until`, and return whether any is."""
        if since < self._first_end:
            return self._keep_row(nodes, self._rows[self._position(until)] + nodes.size)
        first = self._position(since)
        if until >= self._last_begin:
            return self._keep_row(nodes, self._rows[first] + 2 * nodes.size)
        for at in range(first, self._stretches):
            if self._times[at] > until:
                break
            if (at == first or self._changes[at] & _BEGINS) and not self._keep_row(nodes, self._rows[at]):
                return False
        return True

    def _keep_row(self, nodes: NodeSet, row: int) -> bool:
        left = 0
        for word in range(nodes.size):
            kept = nodes.words[word] = nodes.words[word] & self._words[row + word]
            left |= kept
        return left != 0

    def next_freed(self, usable: NodeSet, since: float, until: float) -> float:
        """Return when a usable node that is booked from `since` through `until` first comes free again."""
        first = self._position(since)
        before = self._rows[first]
        for at in range(first + 1, self._stretches):
            time: float = self._times[at]
            row = self._rows[at]
            if self._changes[at] & _ENDS:
                for word in range(usable.size):
                    if self._words[row + word] & ~self._words[before + word] & usable.words[word]:
                        return time
            if time <= until:
                before = row
        return INF

    def book(self, nodes: NodeSet, first: float, last: float) -> bool:
        """Book the nodes from `first` up to `last`, unless one is booked already, and return whether that was done."""
        if self._is_any_booked(nodes, first, last):
            return False
        low, size = self._split(first), nodes.size
        high = self._split(last)
        self._changes[low] |= _BEGINS
        self._changes[high] |= _ENDS
        self._first_end, self._last_begin = min(self._first_end, last), max(self._last_begin, first)
        for word in range(size):
            if nodes.words[word]:
                self._take(word, nodes.words[word], low, high)
                self._take(size + word, nodes.words[word], low, self._stretches)
                self._take(2 * size + word, nodes.words[word], 0, high)
        return True

    def _is_any_booked(self, nodes: NodeSet, first: float, last: float) -> bool:
        low, high = self._position(first), self._position(last)
        high += self._times[high] < last
        for word in range(nodes.size):
            bits = nodes.words[word]
            for at in range(low, high if bits else low):
                if bits & ~self._words[self._rows[at] + word]:
                    return True
        return False

    def _take(self, word: int, bits: int, low: int, high: int) -> None:
        for at in range(low, high):
            self._words[self._rows[at] + word] &= ~bits

    def _position(self, time: float) -> int:
        """The stretch that holds this time."""
        low, high = 0, self._stretches
        while low < high:
            middle = (low + high) >> 1
            if self._times[middle] <= time:
                low = middle + 1
            else:
                high = middle
        return low - 1

    def _split(self, time: float) -> int:
        """Have a stretch begin at this time, and return its position."""
        at, size = self._position(time), 3 * self._all_nodes.size
        if self._times[at] == time:
            return at
        if self._stretches == len(self._times):
            self._times, self._words = longer(self._times, "d"), longer(self._words, "Q")
            self._rows, self._changes = longer(self._rows), longer(self._changes)
        for later in range(self._stretches, at + 1, -1):
            self._times[later] = self._times[later - 1]
            self._rows[later] = self._rows[later - 1]
            self._changes[later] = self._changes[later - 1]
        row, copied = self._stretches * size, self._rows[at]
        for word in range(size):
            self._words[row + word] = self._words[copied + word]
        self._times[at + 1], self._rows[at + 1], self._changes[at + 1] = time, row, 0
        self._stretches += 1
        return at + 1
