# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""Slurm's choice of nodes: the lowest weight, and within it the tightest run of neighbours."""

from typing import Any

from policies.slurm.resources import ALL_MEMORY, Allocation, Amounts, Part, Shape, numbers
from sim.kernel.chooser import Chooser
from sim.kernel.rooms import MOST

NO_LIMIT = MOST // 2
"""A node with more memory than this was given none."""


class Selector:
    """Chooses among the nodes that offer a job something. An offer is in cores or, for whole nodes, is 1."""

    def __init__(self, built: Amounts, weights: list[int]) -> None:
        """`built` has all that each node has."""
        self._built = built
        self._weights = numbers(weights)
        self._has_weights = len(set(weights)) > 1
        self._largest = built.largest
        self._offers = self._offered = 0
        """The number of offers, and their sum."""
        self._node, self._room, self._taken, self._gpus = [numbers([0] * built.count) for _ in range(4)]
        """For each offer: its node, its size, and the units and GPUs that are taken from it."""
        self._runs = 0
        self._run_first, self._run_last, self._run_room = [numbers([0] * built.count) for _ in range(3)]
        """For each run: its offers, and their sum, which is 0 once the run has been tried."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last choice needed."""
        return Selector, (self._built, list(self._weights))

    def select(self, shape: Shape, free: Amounts, flags: bytes) -> Allocation | None:
        """Return what the job would get on the nodes of a mask, given as its bytes, or None if it does not fit."""
        request = shape.request
        gpus = 0 if request.is_whole else request.gpus
        count = request.node_count
        if gpus and gpus % (count or 1) == 0:
            # As with --gres, each node lends as many. Without a node count, one node is tried first.
            self._gather(shape, free, flags, gpus // (count or 1))
            if self._choose(request.units, count or 1):
                for at in range(self._offers):
                    self._gpus[at] = gpus // (count or 1)
                return self._allocation(shape)
        self._gather(shape, free, flags, 0)
        if self._offered < request.units:
            return None
        if self._choose_within(shape, free, count):
            return self._allocation(shape)
        return None

    def _choose_within(self, shape: Shape, free: Amounts, count: int) -> bool:
        """A job that would be spread over more nodes than it may have is tried on just that many."""
        if not self._choose_anyhow(shape, free, count):
            return False
        if not shape.most_nodes or self._nodes_taken() <= shape.most_nodes:
            return True
        return not (count or shape.request.is_whole) and self._choose_anyhow(shape, free, shape.most_nodes)

    def _choose_anyhow(self, shape: Shape, free: Amounts, count: int) -> bool:
        """Slurm's rule is greedy, and can miss nodes that would do. The engine's own search then finds them."""
        request = shape.request
        gpus = 0 if request.is_whole else request.gpus
        if not gpus and self._choose(request.units, count):
            return True
        chooser = Chooser(request.units, gpus, count, self._largest)
        order = list(range(self._offers))
        if self._has_weights:
            order = [at for _, at in sorted([(self._weights[self._node[at]], at) for at in order])]
        for at in order:
            if chooser.offer(at, self._room[at], free.gpus[self._node[at]]):
                break
        shares = chooser.shares()
        if shares is None:
            return False
        self._take_nothing()
        for at, cores, lent in shares:
            self._taken[at], self._gpus[at] = cores, lent
        return True

    def _gather(self, shape: Shape, free: Amounts, flags: bytes, gpus: int) -> None:
        """List the offers of the nodes that have so many GPUs free."""
        bits, offers, offered = flags, 0, 0
        is_plain = not (shape.has_extras or shape.request.is_whole)
        for byte in range(len(flags)):
            nodes = bits[byte] & free.has_cores[byte]
            for node in range(byte << 3, (byte + 1) << 3 if nodes else 0):
                if nodes >> (node & 7) & 1 and (not gpus or free.gpus[node] >= gpus):
                    room = free.cores[node] if is_plain else self._offer(shape, free, node)
                    if room > 0:
                        self._node[offers], self._room[offers] = node, room
                        offers += 1
                        offered += room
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
        """Take the units from `count` offers, or from any number if that is 0. Failing that, drop the smallest."""
        least = 1
        while self._split_into_runs(least, units, count):
            if self._take_from_runs(units, count):
                return True
            least = self._smallest_from(least) + 1
        return False

    def _split_into_runs(self, least: int, units: int, count: int) -> bool:
        """Group neighbours of equal weight that offer at least so much, and return whether they could suffice."""
        runs = offers = offered = most = 0
        for at in range(self._offers):
            node, room = self._node[at], self._room[at]
            if room < least:
                continue
            joins = runs > 0 and self._run_last[runs - 1] == at and self._node[at - 1] == node - 1
            if not (joins and self._weights[node - 1] == self._weights[node]):
                self._run_first[runs], self._run_room[runs] = at, 0
                runs += 1
            self._run_last[runs - 1] = at + 1
            self._run_room[runs - 1] += room
            offers, offered, most = offers + 1, offered + room, max(most, room)
        self._runs = runs
        return offered >= units and (not count or (offers >= count and most * count >= units))

    def _smallest_from(self, least: int) -> int:
        smallest: int = self._largest
        for at in range(self._offers):
            if least <= self._room[at] < smallest:
                smallest = self._room[at]
        return smallest

    def _take_from_runs(self, units: int, count: int) -> bool:
        self._take_nothing()
        is_counted = count > 0
        while units:
            run = self._best_run(units, count)
            if run < 0:
                return False
            self._run_room[run] = 0
            first, last = self._run_first[run], self._run_last[run]
            tightest = self._tightest(first, last, units) if count <= 1 else -1
            if tightest >= 0:
                self._taken[tightest] = units
                return True
            for at in range(first, last):
                # The last node must cover the rest, and each node still to come needs a core.
                if units and not (is_counted and count == 1 and self._room[at] < units):
                    count = max(count - 1, 0)
                    self._taken[at] = min(self._room[at], units - count)
                    units -= self._taken[at]
        return True

    def _best_run(self, units: int, count: int) -> int:
        """The run of lowest weight. Among equals it is the smallest that covers the need, or else the largest."""
        best, best_weight, best_room, best_covers = -1, 0, 0, False
        for run in range(self._runs):
            room = self._run_room[run]
            if not room:
                continue
            weight = self._weights[self._node[self._run_first[run]]]
            covers = room >= units and self._run_last[run] - self._run_first[run] >= count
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

    def _take_nothing(self) -> None:
        for at in range(self._offers):
            self._taken[at] = self._gpus[at] = 0

    def _nodes_taken(self) -> int:
        count = 0
        for at in range(self._offers):
            count += self._taken[at] > 0
        return count

    def _allocation(self, shape: Shape) -> Allocation:
        parts: list[Part] = []
        for at in range(self._offers):
            if self._taken[at]:
                node = self._node[at]
                cores = self._built.cores[node] if shape.request.is_whole else self._taken[at]
                self._append(parts, shape, node, cores, self._gpus[at])
        return Allocation(parts)

    def allocation_on(self, shape: Shape, shares: list[tuple[int, int, int]]) -> Allocation:
        """Return the allocation of a job that the engine has placed."""
        parts: list[Part] = []
        for node, cores, gpus in shares:
            self._append(parts, shape, node, cores, gpus)
        return Allocation(parts)

    def _append(self, parts: list[Part], shape: Shape, node: int, cores: int, gpus: int) -> None:
        memory = self._memory_on(shape, node, min(cores, shape.request.units))
        if parts:
            part = parts[len(parts) - 1]
            if part.last == node and part.cores == cores and part.memory == memory and part.gpus == gpus:
                part.last += 1
                return
        parts.append(Part(node, cores, memory, gpus))
