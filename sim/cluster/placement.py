"""The placement of one request on a set of cores."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sim.cluster.consolidation import consolidate
from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.preferences import by_score, fastest_first, fullest_first
from sim.cluster.usage import Usage, charge, has_room
from sim.kernel import ranges
from sim.kernel.chooser import Chooser
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras

Span = tuple[int, int]


class Placement(NamedTuple):
    """The cores of one attempt, with the memory and GPUs that it takes on nodes that it shares."""

    cores: Bounds
    extras: Extras = ()


def is_feasible(layout: Layout, demand: Demand) -> bool:
    """Return whether the demand fits the empty, healthy cluster."""
    if demand not in layout.feasible:
        layout.feasible[demand] = place(layout, demand, [layout.all_cores], {}) is not None
    return layout.feasible[demand]


def place_in_order(
    layout: Layout, demand: Demand, offered: list[Bounds], used: Usage, lists: list[list[Bounds]]
) -> Placement | None:
    """Fit the demand within the first of these lists of cores that holds it, in its order and not node order."""
    for parts in lists:
        within = reduce(ranges.union, parts)
        found = place(layout, demand, [ranges.intersection(cores, within) for cores in offered], used, parts)
        if found is not None:
            return found
    # GPUs are shared out greedily, so another order of nodes can fail where node order does not.
    return place(layout, demand, offered, used)


def _in_order(offered: Iterable[Bounds], order: list[Bounds] | None) -> Iterable[Bounds]:
    return offered if order is None else (ranges.intersection(cores, part) for cores in offered for part in order)


def place(
    layout: Layout, demand: Demand, offered: Iterable[Bounds], used: Usage, order: list[Bounds] | None = None
) -> Placement | None:
    """Fit the demand on disjoint sets of free cores, offered in order of preference. `order` settles the ties."""
    usable = demand.usable
    if usable is not None:
        offered = (ranges.intersection(cores, usable) for cores in offered)
    if layout.placement == "first_fit":
        return _first_fit(layout, demand, _in_order(offered, order), used)
    offered = list(offered)
    if layout.placement == "contiguous":
        return _place_contiguously(layout, demand, offered, used)
    if layout.placement == "consolidate" and demand.gpus and not (demand.sockets or demand.node_count):
        found = consolidate(layout, demand, reduce(ranges.union, offered, []), used)
        return None if found is None else Placement(*found)
    preferred = [part for cores in offered for part in _preferred(layout, demand, cores, used)]
    # GPUs are shared out greedily, so another order of nodes can fail where node order does not.
    return _first_fit(layout, demand, _in_order(preferred, order), used) or _first_fit(layout, demand, offered, used)


def _place_contiguously(layout: Layout, demand: Demand, offered: list[Bounds], used: Usage) -> Placement | None:
    """The cores form one stretch. Those of a job with a node count cannot always, so there its nodes do."""
    for low, high in ranges.pairs(ranges.merge(span for cores in offered for span in ranges.pairs(cores))):
        found = _first_fit(layout, demand, [[low, high]], used) if high - low >= demand.cores else None
        if found and len(layout.touched_nodes(found.cores) if demand.node_count else found.cores) == 2:
            return found
    return None


def _preferred(layout: Layout, demand: Demand, cores: Bounds, used: Usage) -> list[Bounds]:
    if callable(layout.placement):
        return by_score(layout, layout.placement, demand, cores, used)
    if layout.placement == "fastest":
        return fastest_first(layout, cores)
    # Best fit: the nodes that have cores enough for the whole job go before those that do not.
    by_room = sorted(fullest_first(layout, cores), key=lambda each: each[0] < demand.cores)
    return [part for _, part in by_room]


def _first_fit(layout: Layout, demand: Demand, offered: Iterable[Bounds], used: Usage) -> Placement | None:
    spans = (span for cores in offered for span in ranges.pairs(cores))
    if demand.nodes:
        return _place_whole_nodes(layout, demand.nodes, spans)
    if demand.sockets:
        return _place_sockets(layout, demand, spans, used)
    if demand.is_by_room:
        return _place_by_room(layout, demand, spans, used)
    taken = _take(spans, demand.cores)
    return None if taken is None else Placement(taken)


def split_by_preference(layout: Layout, demand: Demand, cores: Bounds, preferred: Bounds) -> list[Bounds]:
    """Offer the preferred cores first. Demands that are fitted node by node need each node in one piece."""
    if demand.nodes or demand.sockets or demand.is_by_room:
        preferred = layout.cores_of(layout.touched_nodes(preferred))
    return [ranges.intersection(cores, preferred), ranges.difference(cores, preferred)]


def suffices(layout: Layout, demand: Demand, cores: Bounds, count: int) -> bool:
    """Return whether the whole nodes among these `count` cores can run the demand."""
    if demand.any_cores:
        return count >= demand.cores
    nodes = layout.whole_nodes(cores)
    if demand.usable is not None and not ranges.covers(layout.cores_of(demand.eligible), cores):
        return False
    if demand.nodes:
        return ranges.size(nodes) >= demand.nodes
    if count < demand.cores or (demand.node_count and ranges.size(layout.touched_nodes(cores)) != demand.node_count):
        return False
    return not (demand.memory or demand.gpus) or _have_extras(layout, demand, nodes)


def _have_extras(layout: Layout, demand: Demand, nodes: Bounds) -> bool:
    chosen = [node for low, high in ranges.pairs(nodes) for node in layout.nodes[low:high]]
    memory = sum(demand.memory if node.memory is None else node.memory for node in chosen)
    return memory >= demand.memory and sum(node.gpus or 0 for node in chosen) >= demand.gpus


def _take(spans: Iterable[Span], count: int) -> Bounds | None:
    taken = []
    for low, high in spans:
        if high - low >= count:
            taken.append((low, low + count))
            return ranges.merge(taken)
        taken.append((low, high))
        count -= high - low
    return None


def _place_whole_nodes(layout: Layout, count: int, spans: Iterable[Span]) -> Placement | None:
    idle = (run for span in spans for run in ranges.pairs(layout.whole_nodes(list(span))))
    nodes = _take(idle, count)
    return None if nodes is None else Placement(layout.cores_of(nodes))


def _place_sockets(layout: Layout, demand: Demand, spans: Iterable[Span], used: Usage) -> Placement | None:
    """Each socket comes with an even share of the job's memory and GPUs."""
    taken: list[Span] = []
    extras: Extras = ()
    used = dict(used)
    for node, low, high in (socket for span in spans for socket in layout.whole_sockets(*span)):
        if demand.memory or demand.gpus:
            memory, gpus = (share(total, demand.sockets, len(taken)) for total in (demand.memory, demand.gpus))
            if not has_room(layout, extra := ((node, memory, gpus),), used):
                continue
            charge(used, extra, +1)
            extras += extra
        taken.append((low, high))
        if len(taken) == demand.sockets:
            return Placement(ranges.merge(taken), extras)
    return None


def share(total: int, parts: int, position: int) -> int:
    """Return one part of an even split, in which the first parts take the remainder."""
    return total // parts + (position < total % parts)


def _spans_by_node(layout: Layout, spans: Iterable[Span]) -> Iterator[tuple[int, list[Span]]]:
    offsets = layout.offsets
    cut_at_nodes = (
        (number, (max(low, offsets[number]), min(high, offsets[number + 1])))
        for low, high in spans
        for number in range(bisect_right(offsets, low) - 1, bisect_left(offsets, high))
    )
    for number, group in groupby(cut_at_nodes, itemgetter(0)):
        yield number, [span for _, span in group]


def _place_by_room(layout: Layout, demand: Demand, spans: Iterable[Span], used: Usage) -> Placement | None:
    """A node's room is its free cores that come with their share of the job's memory."""
    chooser = Chooser(demand.cores, demand.gpus, demand.node_count, layout.largest)
    offered: dict[int, list[Span]] = {}
    for number, pieces in _spans_by_node(layout, spans):
        node, (memory, gpus) = layout.nodes[number], used.get(number, (0, 0))
        offered[number], room = pieces, sum(high - low for low, high in pieces)
        if demand.memory and node.memory is not None:
            room = min(room, max(node.memory - memory, 0) * demand.cores // demand.memory)
        # A plan adds up all the bookings that a slot overlaps, which can come to more than the node has.
        if chooser.offer(number, room, max((node.gpus or 0) - gpus, 0)):
            break
    shares = chooser.shares()
    if shares is None:
        return None
    taken = [span for number, cores, _ in shares for span in ranges.pairs(_take(offered[number], cores) or [])]
    extras = [(number, demand.memory * cores // demand.cores, gpus) for number, cores, gpus in shares]
    return Placement(ranges.merge(taken), tuple(extras))
