# cython: infer_types=True, boundscheck=False, wraparound=False
"""The bookings of one backfill cycle. Each takes whole nodes, whatever its job asked for."""

from collections.abc import Iterator

from policies.slurm.machine import Machine
from policies.slurm.masks import NodeSet
from policies.slurm.outlook import Outlook
from policies.slurm.resources import Shape
from policies.slurm.timetable import Timetable
from sim.kernel.ticks import nearest_tick

INF = float("inf")

Openings = Iterator[tuple[float, int]]
"""From now on, the nodes that advance reservations leave to a start before each time."""


class Bookings:
    """Finds each job its booking as Slurm does."""

    def __init__(self, machine: Machine, window: float, resolution: float, batch_step: float) -> None:
        """Both ends of a booking are rounded down to the resolution."""
        self._machine = machine
        self._window = window
        self._resolution = resolution
        self._now = self._first = 0.0
        self._timetable = Timetable(NodeSet(machine.built.count, machine.all_nodes))
        self._outlook = Outlook(machine, batch_step)
        self._allowed = NodeSet(machine.built.count)
        self._taken = NodeSet(machine.built.count)
        """The nodes of the last booking, which begins at `_first`."""
        self._left_out: set[tuple[Shape, float]] = set()
        """The shapes and lengths that have found no booking since the last change."""

    def begin(self, now: float) -> None:
        """Begin a cycle, with no booking."""
        self._now = now
        self._timetable.clear()
        self.note_change()

    def keep_unbooked(self, nodes: NodeSet, since: float, length: float) -> bool:
        """Keep the nodes that are not booked from `since` through the end of so long a job. Returns whether any is."""
        return self._timetable.keep_unbooked(nodes, since, nearest_tick(since + length))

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
        machine, timetable, allowed, since = self._machine, self._timetable, self._allowed, self._now
        until, open_nodes = (INF, machine.all_nodes) if openings is None else (since, 0)
        while since <= self._now + self._window:
            while openings is not None and until <= since:
                until, open_nodes = next(openings)
            machine.load_allowed(allowed, shape, open_nodes)
            end = nearest_tick(since + length)
            later = min(timetable.next_freed(machine.in_service(shape), since, end), until)
            since = self._try(shape, length, since, later) if timetable.keep_unbooked(allowed, since, end) else later
        if self._first == INF and openings is None:
            self._left_out.add((shape, length))

    def _try(self, shape: Shape, length: float, since: float, later: float) -> float:
        """Book the job on the allowed nodes if it starts by `later`. Returns when to try again, or infinity."""
        outlook, allowed, start, allocation = self._outlook, self._allowed, since, None
        if since > self._now and outlook.free_cores_on(allowed) >= shape.least_cores:
            allocation = self._machine.select_in(shape, allowed)
        if allocation is None:
            allocation = outlook.will_run(shape, allowed, self._now, later)
            start = max(since, outlook.start)
        if allocation is None:
            return later
        if start > self._now + self._window:
            return INF
        first = self._rounded(start)
        last = max(self._rounded(start + length), nearest_tick(first + self._resolution))
        self._taken.clear()
        for part in allocation.parts:
            self._taken.add(part.first, part.last)
        if not self._timetable.book(self._taken, first, last):
            return start if start > since else nearest_tick(since + self._resolution)
        self._first = first
        self.note_change()
        return INF

    def _rounded(self, time: float) -> float:
        return nearest_tick(time - nearest_tick(time + self._machine.epoch) % self._resolution)
