# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""When and where a job could start on some nodes, once enough of the running jobs have ended."""

from typing import Any

from policies.slurm.machine import Machine
from policies.slurm.masks import NodeSet, Segments, bits_between, count_bits, longer, numbers, word_of
from policies.slurm.resources import Allocation, Shape

INF = float("inf")
FIRST_BATCH = 30.0
"""The seconds of the first batch of ends, and of the grid of Unix time on which it begins."""
_FREE = -1
"""The position, before that of every running job, of the cores that are free now."""


class Outlook:
    """Counts the cores that come back, and chooses nodes only once there are enough.

    A cycle asks thousands of times, so the running jobs are copied into flat arrays, as far as any search has come.
    """

    def __init__(self, machine: Machine, batch_step: float) -> None:
        """A batch of ends is `batch_step` longer than the last or, with 0, twice as long."""
        self._machine = machine
        self._batch_step = batch_step
        self.start = 0.0
        """When the allocation that `will_run` last returned could be had."""
        self._future = machine.built.copy()
        self._segments = Segments(machine.built.count)
        self._listed_at = -1
        self._listed = self._entries = 0
        self._word, self._bits, self._cores, self._owner = numbers([0]), numbers([0], "Q"), numbers([0]), numbers([0])
        """For each entry: a word of a `NodeSet`, its nodes there, their cores each, and its job's position."""
        self._first_entry, self._met = numbers([0]), numbers([0])
        """Where each listed job's entries begin, and the jobs that the present search has met."""
        self._tries = self._added = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last search needed."""
        return Outlook, (self._machine, self._batch_step)

    def free_cores_on(self, allowed: NodeSet) -> int:
        """Return the cores that are free now on these nodes."""
        if self._listed_at != self._machine.changes:
            self._list_free()
        return self._cores_on(allowed, 0, self._first_entry[0])

    def will_run(self, shape: Shape, allowed: NodeSet, now: float, by: float) -> Allocation | None:
        """Return what the job gets on these nodes once enough running jobs have ended, unless that is after `by`.

        The ends are taken in batches, and `start` becomes the last end in the batch that makes room.
        """
        if self._end_at(0, now) > by:
            return None
        missing = shape.least_cores - self.free_cores_on(allowed)
        in_time, running = self._machine.ending_by(by), len(self._machine.running)
        last_end, grid, width = -INF, INF, FIRST_BATCH
        met = self._tries = 0
        at = self._next_on(allowed, 0, in_time)
        while at < in_time:
            missing -= self._cores_on(allowed, self._first_entry[at], self._first_entry[at + 1])
            self._met[met] = at
            met += 1
            end, following = self._end_at(at, now), self._end_at(at + 1, now)
            last_end = max(last_end, end)
            if grid == INF:
                grid = end + FIRST_BATCH - (end + self._machine.epoch) % FIRST_BATCH
            # As in Slurm, the batch is closed by the very next end, even that of a job on other nodes.
            if following > grid + width:
                allocation = None if missing > 0 else self._select_after(shape, allowed, met, last_end)
                if allocation is not None or following == INF:
                    return allocation
                last_end, width = -INF, self._widened(width, following - grid)
            at = self._next_on(allowed, at + 1, in_time)
        if last_end == -INF or missing > 0 or self._next_on(allowed, in_time, running) < running:
            return None
        return self._select_after(shape, allowed, met, last_end)

    def _end_at(self, at: int, now: float) -> float:
        """A job that has outlived its limit is expected to end in a second."""
        if at == len(self._machine.running):
            return INF
        running = self._machine.running[at]
        return running.end if running.end > now else now + 1

    def _widened(self, width: float, least: float) -> float:
        if self._batch_step and width < least:
            return width - (width - least) // self._batch_step * self._batch_step
        while width < least:
            width *= 2
        return width

    def _select_after(self, shape: Shape, allowed: NodeSet, met: int, last_end: float) -> Allocation | None:
        """The first try mostly succeeds, so it leaves out the nodes that are still full. Later ones share the work."""
        machine, segments = self._machine, self._segments
        if self._tries < 2:
            segments.nodes.become(allowed if self._tries else machine.with_cores)
            if not self._tries:
                self._add_nodes_of(met, segments.nodes)
                segments.nodes.keep(allowed)
            segments.cut(machine.edges)
            self._future.become_on(machine.free, segments)
            self._added = 0
        for at in range(self._added, met):
            self._future.add_on(machine.running[self._met[at]], segments)
        self.start, self._added = last_end, met
        self._tries += 1
        return machine.selector.select(shape, self._future, segments)

    # The arrays

    def _add_nodes_of(self, met: int, nodes: NodeSet) -> None:
        for at in range(met):
            for entry in range(self._first_entry[self._met[at]], self._first_entry[self._met[at] + 1]):
                nodes.words[self._word[entry]] |= self._bits[entry]

    def _cores_on(self, allowed: NodeSet, first: int, last: int) -> int:
        cores = 0
        for entry in range(first, last):
            common = self._bits[entry] & allowed.words[self._word[entry]]
            if common:
                cores += self._cores[entry] * count_bits(common)
        return cores

    def _next_on(self, allowed: NodeSet, at: int, stop: int) -> int:
        """The position of the first job from `at` up to `stop` that has one of the nodes, or else `stop`."""
        while at < stop:
            if at == self._listed:
                self._list_next()
            listed = min(stop, self._listed)
            for entry in range(self._first_entry[at], self._first_entry[listed]):
                if self._bits[entry] & allowed.words[self._word[entry]]:
                    owner: int = self._owner[entry]
                    return owner
            at = listed
        return stop

    def _list_free(self) -> None:
        machine, segments = self._machine, self._segments
        self._listed_at, self._listed, self._entries = machine.changes, 0, 0
        while len(self._first_entry) <= len(machine.running):
            self._first_entry, self._met = longer(self._first_entry), longer(self._met)
        segments.nodes.become(machine.with_cores)
        segments.cut(machine.edges)
        for at in range(segments.count):
            self._list(_FREE, segments.first[at], segments.last[at], machine.free.cores[segments.first[at]])
        self._first_entry[0] = self._entries

    def _list_next(self) -> None:
        running = self._machine.running[self._listed]
        for part in running.parts:
            self._list(self._listed, part.first, part.last, part.cores)
        self._listed += 1
        self._first_entry[self._listed] = self._entries

    def _list(self, owner: int, first: int, last: int, cores: int) -> None:
        for word in range(word_of(first), word_of(last - 1) + 1):
            at = self._entries - 1
            if at < 0 or self._word[at] != word or self._owner[at] != owner or self._cores[at] != cores:
                at, self._entries = at + 1, at + 2
                if at == len(self._word):
                    self._word, self._bits = longer(self._word), longer(self._bits, "Q")
                    self._cores, self._owner = longer(self._cores), longer(self._owner)
                self._word[at], self._bits[at], self._cores[at], self._owner[at] = word, 0, cores, owner
            self._bits[at] |= bits_between(word, first, last)
