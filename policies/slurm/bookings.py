# cython: infer_types=True, boundscheck=False, wraparound=False
"""The bookings of one backfill cycle. Each takes whole nodes, whatever its job asked for."""

from collections.abc import Iterator
from typing import Any

from policies.slurm.machine import Machine
from policies.slurm.masks import NodeSet
from policies.slurm.resources import Allocation, Shape
from sim.kernel.ticks import nearest_tick

INF = float("inf")

Openings = Iterator[tuple[float, int]]
"""From now on, the nodes that advance reservations leave to a start before each time."""


class Bookings:
    """Keeps the booked nodes for each stretch of time, and finds each job its booking as Slurm does."""

    def __init__(self, machine: Machine, window: float, resolution: float) -> None:
        """Both ends of a booking are rounded down to the resolution."""
        self._machine = machine
        self._window = window
        self._resolution = resolution
        self._now = self._first = 0.0
        self._times: list[float] = [-INF]
        self._all_nodes = NodeSet(machine.built.count, machine.all_nodes)
        self._unbooked = [NodeSet(machine.built.count)]
        """The nodes that are not booked from each time until the next."""
        self._spare: list[NodeSet] = []
        self._allowed = NodeSet(machine.built.count)
        self._taken = NodeSet(machine.built.count)
        """The nodes of the last booking, which begins at `_first`."""
        self._left_out: set[tuple[Shape, float]] = set()
        """The shapes and lengths that have found no booking since the last change."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out of a copy what only the last cycle needed."""
        return Bookings, (self._machine, self._window, self._resolution)

    def begin(self, now: float) -> None:
        """Begin a cycle, with no booking."""
        self._now = now
        while len(self._times) > 1:
            self._times.pop()
            self._spare.append(self._unbooked.pop())
        always = self._unbooked[0]
        always.become(self._all_nodes)
        self.note_change()

    def keep_unbooked(self, nodes: NodeSet, since: float, length: float) -> bool:
        """Keep the nodes that are not booked from `since` through the end of so long a job. Returns whether any is."""
        until = nearest_tick(since + length)
        for at in range(self._position(since), len(self._times)):
            time = self._times[at]
            if time > until:
                break
            if not nodes.keep(self._unbooked[at]):
                return False
        return True

    def drop_last_booked(self, nodes: NodeSet, length: float) -> bool:
        """Drop the nodes that the last booking denies to so long a job that starts now. Returns whether any were."""
        return self._first <= nearest_tick(self._now + length) and nodes.drop(self._taken)

    def note_change(self) -> None:
        """Note that a job has started or been booked, which changes what later searches find."""
        if self._left_out:
            self._left_out.clear()

    def book(self, shape: Shape, length: float, openings: Openings | None) -> None:
        """Book the nodes for a job that cannot start now, unless it could not start within the window."""
        self._first = INF
        if self._left_out and (shape, length) in self._left_out:
            return
        machine, allowed, since = self._machine, self._allowed, self._now
        until, open_nodes = (INF, machine.all_nodes) if openings is None else (since, 0)
        while since <= self._now + self._window:
            while openings is not None and until <= since:
                until, open_nodes = next(openings)
            machine.load_allowed(allowed, shape, open_nodes)
            later = min(self._next_freed(machine.in_service(shape), since, length), until)
            since = self._try(shape, length, since, later) if self.keep_unbooked(allowed, since, length) else later
        if self._first == INF and openings is None:
            self._left_out.add((shape, length))

    def _try(self, shape: Shape, length: float, since: float, later: float) -> float:
        """Book the job on the allowed nodes if it starts by `later`. Returns when to try again, or infinity."""
        machine, start = self._machine, since
        allocation = machine.select_in(shape, self._allowed) if since > self._now else None
        if allocation is None:
            allocation = machine.will_run(shape, self._allowed, self._now, later)
            start = max(since, machine.start)
        if allocation is None:
            return later
        if start > self._now + self._window:
            return INF
        first = self._rounded(start)
        last = max(self._rounded(start + length), nearest_tick(first + self._resolution))
        if not self._add(allocation, first, last):
            return start if start > since else nearest_tick(since + self._resolution)
        return INF

    def _add(self, allocation: Allocation, first: float, last: float) -> bool:
        """Book an allocation's nodes, unless one is booked already, and return whether that was done."""
        self._taken.clear()
        for part in allocation.parts:
            self._taken.add(part.first, part.last)
        for at in range(self._position(first), len(self._times)):
            time = self._times[at]
            if time >= last:
                break
            if self._taken.exceeds(self._unbooked[at], self._taken):
                return False
        low = self._split(first)
        for at in range(low, self._split(last)):
            unbooked = self._unbooked[at]
            unbooked.drop(self._taken)
        self._first = first
        self.note_change()
        return True

    def _next_freed(self, usable: NodeSet, since: float, length: float) -> float:
        """When a usable node that is booked during so long a job first comes free again."""
        until, first = nearest_tick(since + length), self._position(since)
        left = self._unbooked[first]
        for at in range(first + 1, len(self._times)):
            time, unbooked = self._times[at], self._unbooked[at]
            if unbooked.exceeds(left, usable):
                return time
            if time <= until:
                left = unbooked
            elif not usable.exceeds(left, usable):
                break
        return INF

    def _rounded(self, time: float) -> float:
        return nearest_tick(time - nearest_tick(time + self._machine.epoch) % self._resolution)

    def _position(self, time: float) -> int:
        """The stretch that holds this time."""
        low, high = 0, len(self._times)
        while low < high:
            middle = (low + high) >> 1
            begin = self._times[middle]
            if begin <= time:
                low = middle + 1
            else:
                high = middle
        return low - 1

    def _split(self, time: float) -> int:
        """Have a stretch begin at this time, and return its position."""
        at = self._position(time)
        if self._times[at] != time:
            unbooked = self._spare.pop() if self._spare else NodeSet(self._machine.built.count)
            unbooked.become(self._unbooked[at])
            at += 1
            self._times.insert(at, time)
            self._unbooked.insert(at, unbooked)
        return at
