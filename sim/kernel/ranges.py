# distutils: extra_compile_args = -O2
"""Sets of integers as sorted bounds: [0, 4, 7, 8] is {0, 1, 2, 3, 7}.

Cost follows the number of ranges, never the number of members. Adjacent ranges are always merged.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

Bounds = list[int]
COMPILED = not __file__.endswith(".py")
_FEW = 4


def count_up_to(numbers: list[int], limit: int, low: int) -> int:
    """Return what `bisect_right` does. Compiled, this is quicker, as it compares C integers."""
    high = len(numbers)
    while low < high:
        middle = (low + high) >> 1
        number = numbers[middle]
        if number <= limit:
            low = middle + 1
        else:
            high = middle
    return low


def pairs(bounds: Bounds) -> Iterator[tuple[int, int]]:
    """Yield the low and the high end of each range."""
    edges = iter(bounds)
    return zip(edges, edges)  # noqa: B905 - one iterator, and the keyword is slow


def size(bounds: Bounds) -> int:
    """Return the number of members."""
    if len(bounds) == 2:
        return bounds[1] - bounds[0]
    if not COMPILED:
        return sum(bounds[1::2]) - sum(bounds[::2])
    total = 0
    for at in range(0, len(bounds), 2):
        low, high = bounds[at], bounds[at + 1]
        total += high - low
    return total


def contains(bounds: Bounds, member: int) -> bool:
    """Return whether a number is a member."""
    return bisect_right(bounds, member) % 2 == 1


def covers(bounds: Bounds, part: Bounds) -> bool:
    """Return whether every member of `part` is a member of `bounds`."""
    if part == bounds:
        return True
    end = 0
    for at in range(0, len(part), 2):
        end = count_up_to(bounds, part[at], end) if COMPILED else bisect_right(bounds, part[at])
        if not end % 2 or bounds[end] < part[at + 1]:
            return False
    return True


def merge(spans: Iterable[tuple[int, int]]) -> Bounds:
    """Return the union of half-open spans that are given in any order."""
    bounds: Bounds = []
    for low, high in sorted(spans):
        if bounds and low <= bounds[-1]:
            if high > bounds[-1]:
                bounds[-1] = high
        elif low < high:
            bounds += (low, high)
    return bounds


def toggle(bounds: Bounds, other: Bounds) -> None:
    """Add a disjoint set, or remove a subset, in place."""
    if not bounds:
        bounds += other
        return
    for edge in other:
        at = count_up_to(bounds, edge, 0) if COMPILED else bisect_right(bounds, edge)
        before, number = bounds[at - 1] if at else -1, edge
        if at and before == number:
            del bounds[at - 1]
        else:
            bounds.insert(at, edge)


def take_first(bounds: Bounds, count: int) -> Bounds:
    """Remove and return the `count` lowest members, which must exist."""
    at = 0
    while (length := bounds[at + 1] - bounds[at]) < count:
        count -= length
        at += 2
    taken = bounds[: at + 2]
    if length == count:
        del bounds[: at + 2]
    else:
        taken[-1] = bounds[at] = bounds[at] + count
        del bounds[:at]
    return taken


def clip(bounds: Bounds, low: int, high: int) -> Bounds:
    """Return the members from `low` up to `high`."""
    inside: Bounds = []
    _add_clipped(inside, bounds, low, high, 0)
    return inside


def _add_clipped(found: Bounds, bounds: Bounds, low: int, high: int, at: int) -> int:
    """Append the members from `low` up to `high`, and return their last position. None lies before `at`."""
    at = count_up_to(bounds, low, at) if COMPILED else bisect_right(bounds, low, at)
    if at % 2:
        found.append(low)
    if COMPILED:
        end = high
        while at < len(bounds):
            edge = bounds[at]
            if edge >= end:
                break
            found.append(bounds[at])
            at += 1
    else:
        last = bisect_left(bounds, high, at)
        found += bounds[at:last]
        at = last
    if at % 2:
        found.append(high)
    return at


def intersection(one: Bounds, other: Bounds) -> Bounds:
    """Return the members of both sets."""
    if len(one) > len(other):
        one, other = other, one
    common: Bounds = []
    passed = 0
    for at in range(0, len(one), 2):
        passed = _add_clipped(common, other, one[at], one[at + 1], passed)
    return common


def difference(one: Bounds, other: Bounds) -> Bounds:
    """Return the members of `one` that are not in `other`."""
    common = intersection(one, other)
    if not COMPILED or len(common) <= _FEW:
        rest = one[:]
        toggle(rest, common)
        return rest
    # Both are in order, and an edge that they share is no edge of the rest.
    rest, at = [], 0
    for item in one:
        edge, shared = item, False
        while at < len(common) and not shared:
            inner = common[at]
            if inner > edge:
                break
            shared = inner == edge
            if not shared:
                rest.append(common[at])
            at += 1
        if not shared:
            rest.append(item)
    return rest


def union(one: Bounds, other: Bounds) -> Bounds:
    """Return the members of either set."""
    both = difference(one, other)
    toggle(both, other)
    return both


def replaced(whole: Bounds, within: Bounds, members: Bounds) -> Bounds:
    """Return `whole`, with what it has of `within` replaced by `members`."""
    return union(difference(whole, within), members)


def touched(offsets: list[int], bounds: Bounds) -> Bounds:
    """Return the positions of the blocks that have any of these numbers. `offsets` has where each block begins."""
    blocks: Bounds = []
    for at in range(0, len(bounds), 2):
        first, last = count_up_to(offsets, bounds[at], 0) - 1, count_up_to(offsets, bounds[at + 1] - 1, 0)
        if blocks and blocks[-1] >= first:
            blocks[-1] = last
        else:
            blocks += (first, last)
    return blocks
