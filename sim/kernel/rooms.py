# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True, nonecheck=False
# distutils: extra_compile_args = -O2
"""What is free on each node, as bit masks of cores with memory and GPUs, and the search for room there and ahead.

Each node has as many 64-bit words as its cores need, so a node may have any number of cores.
"""

from array import array
from bisect import bisect_right
from typing import Any

from sim.kernel.chooser import Chooser, Offer
from sim.kernel.ranges import Bounds, count_up_to, merge
from sim.kernel.steps import end_of

COMPILED = not __file__.endswith(".py")
INF = float("inf")
ALL = 0xFFFF_FFFF_FFFF_FFFF
MOST = 2**62
"""Amounts of memory stay below this, so that they fit a C integer."""

Extras = tuple[tuple[int, int, int], ...]
"""(node, memory, GPUs) for what a job takes on shared nodes. Whole nodes need no such account."""


def _numbers(kind: str, values: list[int]) -> Any:
    return array(kind, values) if COMPILED else values


def _ones(mask: int) -> int:
    """The number of bits that are set. Compiled, they are added up in ever wider fields."""
    if not COMPILED:
        return _count_bits(mask)
    mask -= (mask >> 1) & (ALL // 3)
    mask = (mask & (ALL // 5)) + ((mask >> 2) & (ALL // 5))
    mask = (mask + (mask >> 4)) & (ALL // 17)
    return (mask * (ALL // 255)) >> 56


_count_bits = int.bit_count


class Machine:
    """The nodes as they are built."""

    def __init__(self, offsets: list[int], memory: list[int | None], gpus: list[int]) -> None:
        """Node i has the cores from `offsets[i]` up to the next. One whose memory is None has no limit."""
        self._built = (offsets, memory, gpus)
        self.offsets = offsets
        self.nodes = len(gpus)
        sizes = [offsets[node + 1] - offsets[node] for node in range(self.nodes)]
        first_words = [0]
        for size in sizes:
            first_words.append(first_words[len(first_words) - 1] + (size + 63) // 64)
        self.largest = max(sizes)
        self.sizes = _numbers("q", sizes)
        self.first_word = _numbers("q", first_words)
        self.has_limit = _numbers("q", [amount is not None for amount in memory])
        amounts = [min(amount or 0, MOST) for amount in memory]
        self.empty = _numbers("Q", [0] * first_words[self.nodes]), _numbers("q", amounts), _numbers("q", gpus)
        """The columns of `Rooms` with no core free, and no memory or GPU in use."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        return Machine, self._built

    def parts(self, cores: Bounds, extras: Extras) -> "list[Part]":
        """Return these resources, cut up by word. A node's memory and GPUs go with one of its words."""
        parts: list[Part] = []
        by_node: dict[int, Part] = {}
        part: Part | None = None
        node = 0
        for at in range(0, len(cores), 2):
            low, high = cores[at], cores[at + 1]
            node = (count_up_to(self.offsets, low, node) if COMPILED else bisect_right(self.offsets, low)) - 1
            offset = self.offsets[node]
            while low < high:
                if low == offset + self.sizes[node]:
                    offset, node = low, node + 1
                word, bit = self.first_word[node] + ((low - offset) >> 6), (low - offset) & 63
                count = min(high - low, 64 - bit, offset + self.sizes[node] - low)
                if part is None or part.word != word:
                    part = Part(node, word)
                    parts.append(part)
                    if extras:
                        by_node[node] = part
                part.mask |= (ALL >> (64 - count)) << bit
                low += count
        for node, memory, gpus in extras:
            # What is taken on a node that has left service never comes back.
            part = by_node.get(node)
            if part is not None:
                part.memory += memory if self.has_limit[node] else 0
                part.gpus += gpus
        return parts


class Part:
    """Some cores of one word of a node, with memory and GPUs of that node."""

    def __init__(self, node: int, word: int) -> None:
        """Begin with nothing."""
        self.node = node
        self.word = word
        self.mask = 0
        self.memory = 0
        self.gpus = 0
        self.start = 0.0
        self.end = 0.0


class Claim:
    """Resources that a running job, a slot or maintenance has for a stretch of time. It never changes."""

    def __init__(self, start: float, end: float, cores: Bounds, extras: Extras = ()) -> None:
        """Keep the resources as they are given, until a search needs them cut up."""
        self.start = start
        self.end = end
        self.cores = cores
        self.extras = extras
        self._parts: list[Part] | None = None

    def parts(self, machine: Machine) -> list[Part]:
        """Return the claim's parts."""
        if self._parts is None:
            self._parts = machine.parts(self.cores, self.extras)
            for part in self._parts:
                part.start, part.end = self.start, self.end
        return self._parts


class Claims:
    """Claims in the order of their ends."""

    def __init__(self, in_order: list[Claim]) -> None:
        """Take claims that are in order already."""
        self.in_order = in_order

    def ending_by(self, time: float) -> int:
        """Return how many of the claims end at or before a time."""
        if not COMPILED:
            return bisect_right(self.in_order, time, key=_end)
        low, high = 0, len(self.in_order)
        while low < high:
            middle = (low + high) >> 1
            claim = self.in_order[middle]
            if claim.end <= time:
                low = middle + 1
            else:
                high = middle
        return low

    def next_end(self, time: float) -> float:
        """Return the first end after a time, or infinity."""
        return _end_at(self.in_order, self.ending_by(time))

    def add(self, claim: Claim) -> None:
        """Put a claim in its place."""
        self.in_order.insert(self.ending_by(claim.end), claim)

    def remove(self, claim: Claim) -> bool:
        """Take a claim out, and return whether it was there."""
        for at in range(self.ending_by(claim.end) - 1, -1, -1):
            if self.in_order[at] is claim:
                del self.in_order[at]
                return True
        return False


def _end(claim: Claim) -> float:
    return claim.end


class Rooms:
    """The free cores, memory and GPUs of every node at one time."""

    def __init__(self, machine: Machine, words: Any, memory: Any, gpus: Any) -> None:
        """Begin with copies of these columns."""
        self.machine = machine
        self.words = words[:]
        self.memory = memory[:]
        self.gpus = gpus[:]

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        columns = _numbers("Q", list(self.words)), _numbers("q", list(self.memory)), _numbers("q", list(self.gpus))
        return Rooms, (self.machine, *columns)

    def copy(self) -> "Rooms":
        """Return rooms with the same state, which do not follow these."""
        other = Rooms(self.machine, *self.machine.empty)
        other.become(self)
        return other

    def become(self, other: "Rooms") -> None:
        """Take the state of other rooms of the same machine."""
        self.words[:] = other.words
        self.memory[:] = other.memory
        self.gpus[:] = other.gpus

    def toggle(self, cores: Bounds) -> None:
        """Make these cores busy if they are free, and free if they are not."""
        for part in self.machine.parts(cores, ()):
            self.words[part.word] ^= part.mask

    def charge(self, extras: Extras, sign: int) -> None:
        """Take memory and GPUs or, with a `sign` of -1, give them back."""
        for node, memory, gpus in extras:
            if self.machine.has_limit[node]:
                self.memory[node] -= sign * memory
            self.gpus[node] -= sign * gpus


class Request:
    """What is searched for: cores with memory and GPUs, perhaps on exactly `node_count` nodes; or whole nodes."""

    def __init__(self, cores: int, memory: int, gpus: int, node_count: int, whole_nodes: int) -> None:
        """Zero means that something is not asked for."""
        self.units = whole_nodes or cores
        self.memory = memory
        self.gpus = gpus
        self.node_count = node_count
        self.is_whole = whole_nodes > 0
        self.is_plain = not (memory or gpus or node_count or whole_nodes)
        self.is_vast = memory * cores >= MOST
        """Whether its products need Python's integers."""

    def share(self, amount: int, of: int, to: int) -> int:
        """Return `amount * to // of`, where neither product exceeds the request's memory times its cores."""
        return _vast_share(amount, of, to) if self.is_vast else amount * to // of


def _vast_share(amount: int, of: int, to: int) -> int:
    return amount * to // of


class Outlook:
    """The rooms at one time, what running jobs will give back after it, and what is booked."""

    def __init__(self, now: float, rooms: Rooms, returns: Claims, booked: Claims) -> None:
        """The rooms are its own. `booked` is its owner's, who reports each change."""
        self.now = now
        self.rooms = rooms
        self.returns = returns
        self.booked = booked
        self.by_node: list[list[Part] | None] = [None] * self.rooms.machine.nodes
        for claim in self.booked.in_order:
            self.add(claim)

    def add(self, claim: Claim) -> None:
        """Note a booking on its nodes."""
        for part in claim.parts(self.rooms.machine):
            parts = self.by_node[part.node]
            if parts is None:
                self.by_node[part.node] = [part]
            else:
                parts.append(part)

    def remove(self, claim: Claim) -> None:
        """Take a booking off its nodes."""
        for part in claim.parts(self.rooms.machine):
            parts = self.by_node[part.node]
            assert parts is not None
            at = len(parts) - 1
            while parts[at] is not part:
                at -= 1
            del parts[at]


class Finder:
    """Looks for room in the present rooms, or in an outlook. It keeps the answer of its last search."""

    def __init__(self, present: Rooms) -> None:
        """`present` is kept up to date by its owner."""
        self.present = present
        self._machine = machine = present.machine
        self._future = Rooms(machine, *machine.empty)
        self._seen = Rooms(machine, *machine.empty)
        """For each node, as it was last looked at: its available cores, its room as `memory`, and its GPUs."""
        self._cores_from = self._extras_from = present
        self._by_node: list[list[Part] | None] | None = None
        self._request = Request(1, 0, 0, 0, 0)
        self._start = self._end = 0.0
        self._room = self._gpus = 0
        self._shares: list[Offer] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last search needed."""
        return Finder, (self.present,)

    def _look(self, node: int) -> int:
        """Returns the units that the request could have on a node, and notes them with the node's GPUs."""
        machine, seen, request = self._machine, self._seen, self._request
        first, last = machine.first_word[node], machine.first_word[node + 1]
        memory, gpus = self._extras_from.memory[node], self._extras_from.gpus[node]
        for word in range(first, last):
            seen.words[word] = self._cores_from.words[word]
        parts = None if self._by_node is None else self._by_node[node]
        if parts is not None:
            for part in parts:
                if part.start < self._end and self._start < part.end:
                    seen.words[part.word] &= ~part.mask
                    memory = max(memory - part.memory, 0)
                    gpus -= part.gpus
        room = 0
        for word in range(first, last):
            room += _ones(seen.words[word])
        if request.is_whole:
            room = 1 if room == machine.sizes[node] else 0
        elif room and memory < request.memory and machine.has_limit[node]:
            room = min(room, request.share(memory, request.memory, request.units))
        # All the bookings that a slot overlaps are added up, which can come to more GPUs than the node has.
        gpus = gpus if room and gpus > 0 else 0
        self._room += room - seen.memory[node]
        self._gpus += gpus - seen.gpus[node]
        seen.memory[node], seen.gpus[node] = room, gpus
        return room

    def _is_full(self, node: int) -> bool:
        """Most nodes of a busy cluster are, and this tells without a closer look."""
        first = self._machine.first_word[node]
        return bool(self._machine.first_word[node + 1] == first + 1 and not self._cores_from.words[first])

    def fits_now(self, request: Request, allowed: Bounds, outlook: Outlook | None, end: float) -> bool:
        """Return whether the request fits the allowed nodes now, and until `end` beside an outlook's bookings."""
        self._request, self._cores_from = request, self.present
        self._extras_from, self._by_node = self.present, None
        if outlook is not None:
            self._extras_from, self._by_node, self._start, self._end = outlook.rooms, outlook.by_node, outlook.now, end
        self._shares = None
        if not self._has_enough(allowed):
            return False
        chooser = Chooser(request.units, request.gpus, request.node_count, self._machine.largest)
        for at in range(0, len(allowed), 2):
            for node in range(allowed[at], allowed[at + 1]):
                if not self._is_full(node) and self._look(node) and self._offer(chooser, node):
                    self._shares = chooser.shares()
                    return True
        self._shares = chooser.shares()
        return self._shares is not None

    def _has_enough(self, allowed: Bounds) -> bool:
        """Most searches in a long queue fail on the totals, which are far quicker to add up than to choose."""
        units, gpus = self._request.units, self._request.gpus
        for at in range(0, len(allowed), 2):
            for node in range(allowed[at], allowed[at + 1]):
                if not self._is_full(node):
                    units -= self._look(node)
                    gpus -= self._seen.gpus[node]
                    if units <= 0 and gpus <= 0:
                        return True
        return False

    def _offer(self, chooser: Chooser, node: int) -> bool:
        return chooser.offer(node, self._seen.memory[node], self._seen.gpus[node])

    def earliest(
        self, request: Request, allowed: Bounds, outlook: Outlook, length: float, since: float, by: float
    ) -> float:
        """Return the first time from `since` through `by` at which the request fits the outlook, or infinity.

        It sweeps the ends in time order and looks again only at the nodes that each touches. A choice is tried only
        when the running totals allow one.
        """
        returns, booked = outlook.returns.in_order, outlook.booked.in_order
        self._request, self._by_node = request, outlook.by_node
        self._cores_from = self._extras_from = self._future
        self._future.become(outlook.rooms)
        returned, ended = outlook.returns.ending_by(since), outlook.booked.ending_by(since)
        for at in range(returned):
            self._give_back(returns[at], False)
        self._start, self._end = since, end_of(since, length)
        self._look_at_all(allowed)
        # Unless something is overdue, the present has been tried by `fits_now`.
        if (returned or since > outlook.now) and self._choose(allowed):
            return since
        while True:
            start = min(_end_at(returns, returned), _end_at(booked, ended))
            if start > by or start == INF:
                return INF
            self._start, self._end = start, end_of(start, length)
            while _end_at(returns, returned) == start:
                self._give_back(returns[returned], True)
                returned += 1
            while _end_at(booked, ended) == start:
                self._look_again(booked[ended])
                ended += 1
            if self._choose(allowed):
                return start

    def _look_at_all(self, allowed: Bounds) -> None:
        """A node that is not allowed gets a room of -1, by which it is passed over."""
        seen = self._seen
        for node in range(self._machine.nodes):
            seen.memory[node] = -1
        self._room = self._gpus = 0
        for at in range(0, len(allowed), 2):
            for node in range(allowed[at], allowed[at + 1]):
                seen.memory[node] = seen.gpus[node] = 0
                if not self._is_full(node):
                    self._look(node)

    def _give_back(self, claim: Claim, looks: bool) -> None:
        future = self._future
        for part in claim.parts(self._machine):
            future.words[part.word] |= part.mask
            future.memory[part.node] += part.memory
            future.gpus[part.node] += part.gpus
        if looks:
            self._look_again(claim)

    def _look_again(self, claim: Claim) -> None:
        for part in claim.parts(self._machine):
            if self._seen.memory[part.node] >= 0:
                self._look(part.node)

    def _may_suffice(self) -> bool:
        return self._room >= self._request.units and self._gpus >= self._request.gpus

    def _choose(self, allowed: Bounds) -> bool:
        """A slot that has to wait takes nodes that are busy until then, leaving those that are free now for others."""
        if not self._may_suffice():
            return False
        request, seen = self._request, self._seen
        chooser = Chooser(request.units, request.gpus, request.node_count, self._machine.largest)
        for wants_busy in range(1, -1, -1):
            for at in range(0, len(allowed), 2):
                for node in range(allowed[at], allowed[at + 1]):
                    # Later bookings may have come into the slot's way since the node was last looked at.
                    if not seen.memory[node] or (wants_busy and not self._look(node)):
                        continue
                    if self._has_busy_cores(node) == wants_busy and self._offer(chooser, node) and not request.is_plain:
                        self._shares = chooser.shares()
                        return True
            if not self._may_suffice():
                return False
        self._shares = chooser.shares()
        return self._shares is not None

    def _has_busy_cores(self, node: int) -> bool:
        for word in range(self._machine.first_word[node], self._machine.first_word[node + 1]):
            if self._seen.words[word] & ~self.present.words[word]:
                return True
        return False

    def placement(self) -> tuple[Bounds, Extras]:
        """Return the cores, memory and GPUs for the request that has just been found to fit."""
        request = self._request
        spans: list[tuple[int, int]] = []
        extras = []
        if request.is_plain and self._cores_from is not self.present:
            self._take_busy_cores_first(spans)
            return merge(spans), ()
        assert self._shares is not None
        for node, cores, gpus in self._shares:
            self._take(node, self._machine.sizes[node] if request.is_whole else cores, ALL, ALL, spans)
            if not (request.is_whole or request.is_plain):
                extras.append((node, request.share(request.memory, request.units, cores), gpus))
        return merge(spans), tuple(extras)

    def _take_busy_cores_first(self, spans: list[tuple[int, int]]) -> None:
        missing = self._request.units
        for of_free in range(2):
            for node in range(self._machine.nodes):
                if missing and self._seen.memory[node] > 0:
                    missing -= self._take(node, missing, ALL if of_free else 0, 0 if of_free else ALL, spans)

    def _take(self, node: int, most: int, of_free: int, of_busy: int, spans: list[tuple[int, int]]) -> int:
        """Append the first available cores of a node that are free now, busy now, or either; and return how many."""
        first, taken = self._machine.first_word[node], 0
        for word in range(first, self._machine.first_word[node + 1]):
            free = self.present.words[word]
            mask = self._seen.words[word] & ((free & of_free) | (~free & of_busy))
            while mask and taken < most:
                bit = _ones(mask ^ (mask - 1)) - 1
                rest = mask >> bit
                count = min(_ones(rest & ~(rest + 1)), most - taken)
                low = self._machine.offsets[node] + 64 * (word - first) + bit
                spans.append((low, low + count))
                mask ^= (ALL >> (64 - count)) << bit
                taken += count
        return taken


def _end_at(claims: list[Claim], at: int) -> float:
    if at == len(claims):
        return INF
    claim = claims[at]
    return claim.end
