# cython: infer_types=True, boundscheck=False, wraparound=False
"""The bookings of one backfill cycle. Each takes whole nodes, whatever its job asked for."""

from collections.abc import Iterator

from policies.slurm.machine import Machine
from policies.slurm.resources import Shape
from sim.kernel.ticks import nearest_tick

INF = float("inf")

Openings = Iterator[tuple[float, int]]
"""From now on, the nodes that advance reservations leave to a start before each time."""


class Bookings:
    """Keeps the booked nodes for each stretch of time, and finds each job its booking as Slurm does."""

    def __init__(self, machine: Machine, now: float, window: float, resolution: float) -> None:
        """Begin with no booking. Both ends of one are rounded down to the resolution."""
        self._machine = machine
        self._now = now
        self._horizon = now + window
        self._resolution = resolution
        self._times: list[float] = [-INF]
        self._masks = [machine.all_nodes]
        """The nodes that are not booked from each time until the next."""
        self._changes = 0
        self._left_out: set[tuple[Shape, float]] = set()
        """The shapes and lengths that have found no booking since the last change."""

    def unbooked(self, nodes: int, since: float, length: float) -> int:
        """Return those of the nodes that are not booked from `since` up to and including the end of so long a job."""
        until = nearest_tick(since + length)
        for at in range(self._position(since), len(self._times)):
            time = self._times[at]
            if time > until or not nodes:
                break
            nodes &= self._masks[at]
        return nodes

    def note_change(self) -> None:
        """Note that a job has started or been booked, which changes what later searches find."""
        self._changes += 1
        if self._left_out:
            self._left_out.clear()

    def book(self, shape: Shape, length: float, openings: Openings | None) -> None:
        """Book the nodes for a job that cannot start now, unless it could not start within the window."""
        if self._left_out and (shape, length) in self._left_out:
            return
        changes = self._changes
        since, usable = self._now, shape.usable & self._machine.up
        until, open_nodes = (INF, usable) if openings is None else (since, 0)
        while since <= self._horizon:
            while openings is not None and until <= since:
                until, open_nodes = next(openings)
                open_nodes &= usable
            allowed = self.unbooked(open_nodes, since, length)
            since = self._try(shape, length, allowed, since, min(self._next_freed(usable, since, length), until))
        if changes == self._changes and openings is None:
            self._left_out.add((shape, length))

    def _try(self, shape: Shape, length: float, allowed: int, since: float, later: float) -> float:
        """Book the job on some of these nodes if it starts by `later`. Returns when to try again, or infinity."""
        machine, start = self._machine, since
        if not machine.could_suffice(shape, allowed):
            return later
        allocation = machine.select(shape, allowed) if since > self._now else None
        if allocation is None:
            allocation = machine.will_run(shape, allowed, self._now, later)
            start = max(since, machine.start)
        if allocation is None:
            return later
        if start > self._horizon:
            return INF
        mask, first = allocation.mask(), self._rounded(start)
        last = max(self._rounded(start + length), nearest_tick(first + self._resolution))
        if self._overlaps(mask, first, last):
            return start if start > since else nearest_tick(since + self._resolution)
        self._add(mask, first, last)
        return INF

    def _add(self, mask: int, first: float, last: float) -> None:
        low = self._split(first)
        high = self._split(last)
        others = self._machine.all_nodes ^ mask
        for at in range(low, high):
            self._masks[at] &= others
        self.note_change()

    def _next_freed(self, usable: int, since: float, length: float) -> float:
        """When a usable node that is booked during so long a job first comes free again."""
        until, first = nearest_tick(since + length), self._position(since)
        left = usable & self._masks[first]
        for at in range(first + 1, len(self._times)):
            time, unbooked = self._times[at], usable & self._masks[at]
            if unbooked & left != unbooked:
                return time
            if time <= until:
                left = unbooked
            elif left == usable:
                break
        return INF

    def _overlaps(self, mask: int, first: float, last: float) -> bool:
        for at in range(self._position(first), len(self._times)):
            time = self._times[at]
            if time >= last:
                break
            if self._masks[at] & mask != mask:
                return True
        return False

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
            at += 1
            self._times.insert(at, time)
            self._masks.insert(at, self._masks[at - 1])
        return at
