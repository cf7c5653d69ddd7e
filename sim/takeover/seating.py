"""Finds room for the jobs that a log has running, on their own nodes where it names them."""

from collections.abc import Iterable, Mapping

import numpy as np

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.nodes import Nodes
from sim.cluster.placement import Placement, place
from sim.cluster.shares import place_on_shares
from sim.cluster.usage import Usage, charge, has_room
from sim.kernel import ranges

Shares = dict[int, dict[int, int]]
"""By job, and then by node."""


def seat(layout: Layout, demands: Mapping[int, Demand], nodes: Mapping[int, list[int]]) -> dict[int, Placement]:
    """Return a placement for as many of these jobs as possible. They are in the order of their starts."""
    known = {row: each for row, each in nodes.items() if not demands[row].nodes and len(each) <= demands[row].cores}
    cores = _share_out({row: demands[row].cores for row in known}, known, [node.cores for node in layout.nodes], 1)
    gpus = _share_out({row: demands[row].gpus for row in known}, known, [node.gpus or 0 for node in layout.nodes], 0)
    others = [row for row in demands if row not in nodes]
    seated = _Seats(layout, demands, nodes, cores, gpus).fill([*nodes, *others])
    if len(seated) == len(demands):
        return seated
    # The jobs that have since ended decided where these went. Without them, the most awkward have to go first.
    others.sort(key=lambda row: _awkwardness(demands[row]), reverse=True)
    return max(seated, _Seats(layout, demands, nodes, cores, gpus).fill([*nodes, *others]), key=len)


def _awkwardness(demand: Demand) -> tuple[int, ...]:
    per_node = demand.cores // demand.node_count if demand.node_count else 0
    return -ranges.size(demand.usable_nodes), demand.gpus, demand.nodes, per_node, demand.memory // demand.cores


class _Seats:
    """The cores, memory and GPUs that are left as jobs are placed."""

    def __init__(
        self, layout: Layout, demands: Mapping[int, Demand], nodes: Mapping[int, list[int]], cores: Shares, gpus: Shares
    ) -> None:
        self._layout, self._demands, self._nodes, self._cores, self._gpus = layout, demands, nodes, cores, gpus
        self._free = layout.all_cores[:]
        self._used: Usage = {}

    def fill(self, rows: Iterable[int]) -> dict[int, Placement]:
        seated = {}
        for row in rows:
            found = self._on_shares(row) or self._among_its_nodes(row)
            found = found or place(self._layout, self._demands[row], [self._free], self._used)
            if found:
                ranges.toggle(self._free, found.cores)
                charge(self._used, found.extras, +1)
                seated[row] = found
        return seated

    def _on_shares(self, row: int) -> Placement | None:
        if row not in self._cores:
            return None
        shares = [(node, cores, self._gpus[row][node]) for node, cores in self._cores[row].items()]
        found = place_on_shares(self._layout, self._demands[row], shares, self._free)
        return Placement(*found) if found and has_room(self._layout, found[1], self._used) else None

    def _among_its_nodes(self, row: int) -> Placement | None:
        if row not in self._nodes:
            return None
        own = ranges.intersection(self._free, self._layout.cores_of(Nodes(self._nodes[row])._bounds))
        return place(self._layout, self._demands[row], [own], self._used)


def _share_out(needs: Mapping[int, int], nodes: Mapping[int, list[int]], room: list[int], least: int) -> Shares:
    """A log names a job's nodes, but not how much it has on each. A maximum flow finds amounts that all nodes hold."""
    shares = {row: dict.fromkeys(nodes[row], least) for row in needs}
    left = np.array(room)
    for row, need in needs.items():
        if len(nodes[row]) == 1:
            shares[row][nodes[row][0]] = need
        left[nodes[row]] -= list(shares[row].values())
    rest = {row: needs[row] - sum(shares[row].values()) for row in needs}
    spread = [row for row in needs if rest[row]]
    if not spread:
        return shares
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    # The vertices are the nodes, then the jobs, the source and the sink.
    source, sink = len(room) + len(spread), len(room) + len(spread) + 1
    pairs = [(at, row, node) for at, row in enumerate(spread, len(room)) for node in nodes[row]]
    edges = [(at, node, rest[row]) for at, row, node in pairs]
    edges += [(source, at, rest[row]) for at, row in enumerate(spread, len(room))]
    edges += [(node, sink, amount) for node, amount in enumerate(left.tolist()) if amount > 0]
    tails, heads, amounts = np.array(edges, np.int32).T
    flow = maximum_flow(csr_array((amounts, (tails, heads)), shape=(sink + 1, sink + 1)), source, sink).flow
    flows = flow[tails[: len(pairs)], heads[: len(pairs)]].tolist()
    for (_, row, node), amount in zip(pairs, flows, strict=True):
        shares[row][node] += amount
    return shares
