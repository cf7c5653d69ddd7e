# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False, cdivision=True
# distutils: extra_compile_args = -O2
"""Slurm's choice of nodes: the lowest weight, and within it the tightest run of neighbours."""

from typing import Any

from policies.slurm.masks import Segments, numbers
from policies.slurm.resources import ALL_MEMORY, Allocation, Amounts, Part, Shape
from sim.kernel.chooser import Chooser
from sim.kernel.rooms import MOST

NO_LIMIT = MOST // 2
"""A node with more memory than this was given none."""


class Selector:
    """Chooses among the segments that offer a job something. A node's room is in cores or, for whole nodes, is 1."""

    def __init__(self, built: Amounts, weights: list[int]) -> None:
        """`built` has all that each node has."""
        self._built = built
        self._weights = numbers(weights)
        self._has_weights = len(set(weights)) > 1
        self._largest = built.largest
        self._offers = self._offered = 0
        """The number of offers, and the room of all their nodes."""
        self._first, self._nodes, self._room = [numbers([0] * built.count) for _ in range(3)]
        """For each offer: its first node, its number of nodes, and the room of each."""
        self._filled, self._some, self._single = [numbers([0] * built.count) for _ in range(3)]
        """What is taken from each offer: all the room of so many nodes, some of the next, and 1 from so many more."""
        self._runs = 0
        self._run_first, self._run_last, self._run_nodes, self._run_room = [
            numbers([0] * built.count) for _ in range(4)
        ]
        """For each run: its offers, their nodes, and their room, which is 0 once the run has been tried."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last choice needed."""
        return Selector, (self._built, list(self._weights))

    def select(self, shape: Shape, free: Amounts, segments: Segments) -> Allocation | None:
        """Return what the job would get on these segments, or None if it does not fit."""
        request = shape.request
        gpus = 0 if request.is_whole else request.gpus
        count = request.node_count
        if gpus and gpus % (count or 1) == 0:
            # As with --gres, each node lends as many. Without a node count, one node is tried first.
            self._gather(shape, free, segments, gpus // (count or 1))
            if self._choose(request.units, count or 1):
                return self._allocation(shape, gpus // (count or 1))
        self._gather(shape, free, segments, 0)
        if self._offered < request.units:
            return None
        allocation = self._choose_anyhow(shape, free, count)
        if allocation is None or not shape.most_nodes or allocation.node_count() <= shape.most_nodes:
            return allocation
        # A job that would be spread over more nodes than it may have is tried on just that many.
        return None if count or request.is_whole else self._choose_anyhow(shape, free, shape.most_nodes)

    def _choose_anyhow(self, shape: Shape, free: Amounts, count: int) -> Allocation | None:
        """Slurm's rule is greedy, and can miss nodes that would do. The engine's own search then finds them."""
        request = shape.request
        gpus = 0 if request.is_whole else request.gpus
        if not gpus and self._choose(request.units, count):
            return self._allocation(shape, 0)
        chooser = Chooser(request.units, gpus, count, self._largest)
        self._offer_by_weight(chooser, free)
        shares = chooser.shares()
        if shares is None:
            return None
        parts: list[Part] = []
        for node, units, lent in sorted(shares):
            self._append(parts, shape, node, 1, self._cores_of(shape, node, units), lent)
        return Allocation(parts)

    def _offer_by_weight(self, chooser: Chooser, free: Amounts) -> None:
        order = list(range(self._offers))
        if self._has_weights:
            order = [at for _, at in sorted([(self._weights[self._first[at]], at) for at in order])]
        for at in order:
            first = self._first[at]
            for node in range(first, first + self._nodes[at]):
                if chooser.offer(node, self._room[at], free.gpus[first]):
                    return

    def _gather(self, shape: Shape, free: Amounts, segments: Segments, gpus: int) -> None:
        """List the offers of the segments whose nodes have so many GPUs free."""
        offers = offered = 0
        is_plain = not (shape.has_extras or shape.request.is_whole)
        for at in range(segments.count):
            node = segments.first[at]
            if not gpus or free.gpus[node] >= gpus:
                room = free.cores[node] if is_plain else self._offer(shape, free, node)
                if room > 0:
                    self._first[offers], self._nodes[offers], self._room[offers] = node, segments.last[at] - node, room
                    offered += room * self._nodes[offers]
                    offers += 1
        self._offers, self._offered = offers, offered

    def _offer(self, shape: Shape, free: Amounts, node: int) -> int:
        """A node offers its free cores, cut to what its free memory allows."""
        request, memory = shape.request, free.memory[node]
        cores: int = free.cores[node]
        if request.is_whole:
            return 1 if cores == self._built.cores[node] else 0
        if shape.node_memory:
            return cores if memory >= self._memory_on(shape, node, cores) else 0
        if request.memory and memory < request.memory:
            return min(cores, request.share(max(memory, 0), request.memory, request.units))
        return cores

    def _memory_on(self, shape: Shape, node: int, cores: int) -> int:
        request, built = shape.request, self._built.memory[node]
        if request.is_whole or built > NO_LIMIT or not shape.has_extras:
            return 0
        if shape.node_memory:
            return built if shape.node_memory == ALL_MEMORY else shape.node_memory
        return request.share(request.memory, request.units, cores)

    def _choose(self, units: int, count: int) -> bool:
        """Take the units from `count` nodes, or from any number if that is 0. Failing that, drop the smallest."""
        least = 1
        while self._split_into_runs(least, units, count):
            if self._take_from_runs(units, count):
                return True
            least = self._smallest_from(least) + 1
        return False

    def _split_into_runs(self, least: int, units: int, count: int) -> bool:
        """Group neighbours of equal weight that offer at least so much, and return whether they could suffice."""
        runs = nodes = offered = most = 0
        for at in range(self._offers):
            node, room = self._first[at], self._room[at]
            if room < least:
                continue
            joins = runs > 0 and self._run_last[runs - 1] == at and self._first[at - 1] + self._nodes[at - 1] == node
            if not (joins and self._weights[node - 1] == self._weights[node]):
                self._run_first[runs], self._run_nodes[runs], self._run_room[runs] = at, 0, 0
                runs += 1
            self._run_last[runs - 1] = at + 1
            self._run_nodes[runs - 1] += self._nodes[at]
            self._run_room[runs - 1] += room * self._nodes[at]
            nodes, offered, most = nodes + self._nodes[at], offered + room * self._nodes[at], max(most, room)
        self._runs = runs
        return offered >= units and (not count or (nodes >= count and most * count >= units))

    def _smallest_from(self, least: int) -> int:
        smallest: int = self._largest
        for at in range(self._offers):
            if least <= self._room[at] < smallest:
                smallest = self._room[at]
        return smallest

    def _take_from_runs(self, units: int, count: int) -> bool:
        for at in range(self._offers):
            self._filled[at] = self._some[at] = self._single[at] = 0
        while units:
            run = self._best_run(units, count)
            if run < 0:
                return False
            self._run_room[run] = 0
            first, last = self._run_first[run], self._run_last[run]
            tightest = self._tightest(first, last, units) if count <= 1 else -1
            if tightest >= 0:
                self._some[tightest] = units
                return True
            for at in range(first, last):
                if count:
                    count -= self._take_counted(at, units, count)
                elif units:
                    self._filled[at] = min(self._nodes[at], units // self._room[at])
                    self._some[at] = units % self._room[at] if self._filled[at] < self._nodes[at] else 0
                units -= self._filled[at] * self._room[at] + self._some[at] + self._single[at]
        return True

    def _take_counted(self, at: int, units: int, count: int) -> int:
        """Return the nodes taken from an offer. Each node still to come needs a core, and the last covers the rest."""
        room, nodes, spare = self._room[at], self._nodes[at], units - count
        filled = min(nodes, count - 1, spare // (room - 1) if room > 1 else count)
        self._filled[at] = filled
        spare -= filled * (room - 1)
        if filled == nodes or spare >= room:
            return filled
        self._some[at], self._single[at] = spare + 1, min(nodes, count) - filled - 1
        return min(nodes, count)

    def _best_run(self, units: int, count: int) -> int:
        """The run of lowest weight. Among equals it is the smallest that covers the need, or else the largest."""
        best, best_weight, best_room, best_covers = -1, 0, 0, False
        for run in range(self._runs):
            room = self._run_room[run]
            if not room:
                continue
            weight = self._weights[self._first[self._run_first[run]]]
            covers = room >= units and self._run_nodes[run] >= count
            if best < 0 or weight != best_weight:
                is_better = best < 0 or weight < best_weight
            elif covers != best_covers:
                is_better = covers
            else:
                is_better = room < best_room if covers else room > best_room
            if is_better:
                best, best_weight, best_room, best_covers = run, weight, room, covers
        return best

    def _tightest(self, first: int, last: int, units: int) -> int:
        tightest = -1
        for at in range(first, last):
            if self._room[at] >= units and (tightest < 0 or self._room[at] < self._room[tightest]):
                tightest = at
        return tightest

    def _allocation(self, shape: Shape, gpus: int) -> Allocation:
        parts: list[Part] = []
        for at in range(self._offers):
            node, filled = self._first[at], self._filled[at]
            if filled:
                self._append(parts, shape, node, filled, self._cores_of(shape, node, self._room[at]), gpus)
            if self._some[at]:
                self._append(parts, shape, node + filled, 1, self._cores_of(shape, node, self._some[at]), gpus)
            if self._single[at]:
                self._append(parts, shape, node + filled + 1, self._single[at], self._cores_of(shape, node, 1), gpus)
        return Allocation(parts)

    def _cores_of(self, shape: Shape, node: int, units: int) -> int:
        cores: int = self._built.cores[node] if shape.request.is_whole else units
        return cores

    def allocation_on(self, shape: Shape, shares: list[tuple[int, int, int]]) -> Allocation:
        """Return the allocation of a job that the engine has placed."""
        parts: list[Part] = []
        for node, cores, gpus in shares:
            self._append(parts, shape, node, 1, cores, gpus)
        return Allocation(parts)

    def _append(self, parts: list[Part], shape: Shape, first: int, nodes: int, cores: int, gpus: int) -> None:
        memory = self._memory_on(shape, first, min(cores, shape.request.units))
        if parts:
            part = parts[len(parts) - 1]
            if part.last == first and part.cores == cores and part.memory == memory and part.gpus == gpus:
                part.last += nodes
                return
        part = Part()
        part.first, part.last, part.cores, part.memory, part.gpus = first, first + nodes, cores, memory, gpus
        parts.append(part)
