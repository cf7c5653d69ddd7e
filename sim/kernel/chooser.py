# cython: infer_types=True, boundscheck=False, wraparound=False
"""Chooses how many cores and GPUs a request takes on each of the nodes that it is offered."""

Offer = tuple[int, int, int]
"""A node, a number of cores on it, and a number of GPUs."""


class Chooser:
    """Is offered nodes, the best first, each with the cores that the request could have there and its free GPUs."""

    def __init__(self, cores: int, gpus: int, node_count: int, largest: int) -> None:
        """`node_count` is 0 if any number of nodes will do. No node has more cores than `largest`."""
        self._cores = cores
        self._gpus = gpus
        self._node_count = node_count
        self._least = max(cores - (node_count - 1) * largest, 1) if node_count else 1
        """A node with less room is of no use."""
        self._offers: list[Offer] = []
        self._best: list[Offer] = []
        """With a node count: the best so many offers, in their order."""
        self._cores_found = 0
        self._gpus_found = 0
        self._gpu_nodes = 0

    def offer(self, node: int, room: int, gpus: int) -> bool:
        """Consider a node, and return whether no further one is needed."""
        if room < self._least:
            return False
        if self._node_count:
            return self._offer_for_count(node, min(room, self._cores), min(gpus, self._gpus))
        gpus = gpus if self._gpus else 0
        if self._cores_found < self._cores or gpus:
            self._offers.append((node, room, gpus))
            self._cores_found += room
        if gpus and self._gpu_nodes < self._cores:
            self._gpus_found += gpus
            self._gpu_nodes += 1
        return self._is_met()

    def _is_met(self) -> bool:
        return self._cores_found >= self._cores and self._gpus_found >= self._gpus

    def _offer_for_count(self, node: int, room: int, gpus: int) -> bool:
        """The first nodes are taken, and the weakest of them gives way to each better one until they suffice."""
        best = self._best
        if self._gpus:
            self._offers.append((node, room, gpus))
        if len(best) == self._node_count:
            weakest = 0
            for at in range(1, len(best)):
                if not _is_better(best[at], best[weakest][1], best[weakest][2]):
                    weakest = at
            if not _is_better((node, room, gpus), best[weakest][1], best[weakest][2]):
                return False
            _, lost_cores, lost_gpus = best.pop(weakest)
            self._cores_found -= lost_cores
            self._gpus_found -= lost_gpus
        best.append((node, room, gpus))
        self._cores_found += room
        self._gpus_found += gpus
        return len(best) == self._node_count and self._is_met()

    def shares(self) -> list[Offer] | None:
        """Return the cores and GPUs to take on each node, or None if the offers do not suffice."""
        if self._node_count:
            if len(self._best) < self._node_count:
                return None
            chosen = self._best if self._is_met() else _roomiest(self._offers, self._node_count, self._gpus)
            return self._fill(_with_gpus(chosen, self._gpus), []) if chosen else None
        if self._cores_found < self._cores:
            return None
        if not self._gpus:
            return self._fill([], self._offers)
        lenders = self._lenders()
        if lenders is None:
            return None
        first = [(node, room, lenders[node]) for node, room, _ in self._offers if node in lenders]
        return self._fill(first, [offer for offer in self._offers if offer[0] not in lenders])

    def _lenders(self) -> dict[int, int] | None:
        """GPUs by node. Each lender needs a core, so if the first are too many, those with most GPUs are taken."""
        offers = self._offers if self._gpus_found >= self._gpus else sorted(self._offers, key=_most_gpus_first)
        lenders: dict[int, int] = {}
        missing = self._gpus
        for node, _, gpus in offers:
            if missing and gpus and len(lenders) < self._cores:
                lenders[node] = min(missing, gpus)
                missing -= lenders[node]
        return None if missing else lenders

    def _fill(self, required: list[Offer], optional: list[Offer]) -> list[Offer] | None:
        """Each required node gets a core, and the other cores fill the nodes in their order."""
        missing = self._cores - len(required)
        shares = []
        for node, room, gpus in required:
            more = min(room - 1, missing)
            shares.append((node, more + 1, gpus))
            missing -= more
        for node, room, _ in optional:
            if not missing:
                break
            more = min(room, missing)
            shares.append((node, more, 0))
            missing -= more
        return None if missing else shares


def _is_better(offer: Offer, room: int, gpus: int) -> bool:
    return offer[2] > gpus or (offer[2] == gpus and offer[1] > room)


def _most_gpus_first(offer: Offer) -> int:
    return -offer[2]


def _with_gpus(offers: list[Offer], missing: int) -> list[Offer]:
    """The offers, each with the GPUs that are taken there."""
    taken = []
    for node, room, gpus in offers:
        taken.append((node, room, min(gpus, missing)))
        missing -= min(gpus, missing)
    return taken


def _roomiest(offers: list[Offer], count: int, gpus: int) -> list[Offer]:
    """The `count` offers with most cores among all that have enough GPUs together, or none."""
    if sum(sorted([offer[2] for offer in offers], reverse=True)[:count]) < gpus or not gpus:
        return []
    # For so many nodes with so many GPUs: their most cores, and the positions of those nodes.
    table: dict[tuple[int, int], tuple[int, tuple[int, ...]]] = {(0, 0): (0, ())}
    for position in _undominated(offers, count):
        _, room, free_gpus = offers[position]
        for (nodes, found), (cores, positions) in list(table.items()):
            key = (nodes + 1, min(found + free_gpus, gpus))
            if nodes < count and (key not in table or table[key][0] < cores + room):
                table[key] = (cores + room, (*positions, position))
    return [offers[position] for position in table.get((count, gpus), (0, ()))[1]]


def _undominated(offers: list[Offer], count: int) -> list[int]:
    """Of the offers with equally many GPUs, only the `count` roomiest can be needed. Returns their positions."""
    by_gpus: dict[int, list[tuple[int, int]]] = {}
    for position, (_, room, gpus) in enumerate(offers):
        by_gpus.setdefault(gpus, []).append((-room, position))
    return sorted([position for alike in by_gpus.values() for _, position in sorted(alike)[:count]])
