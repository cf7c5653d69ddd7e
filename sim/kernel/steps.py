# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True, nonecheck=False
# distutils: extra_compile_args = -O2
"""The free cores over time as a step function, with the searches and whole passes that planning makes on it."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import inf
from typing import Any

from sim.kernel.ticks import nearest_tick

COMPILED = not __file__.endswith(".py")
"""Compiled loops over C arrays are fastest. Uncompiled, lists and the built-in functions on them are."""
INF = inf
_NEVER_SOUGHT = -inf


def end_of(start: float, length: float) -> float:
    """Return when a slot ends, on a whole microsecond. Even one of no length has its cores for an instant."""
    end = start + (length if length else 1e-6)
    return end if end // 1.0 == end else nearest_tick(end)


def _numbers(kind: str, count: int) -> Any:
    return array(kind, bytes(8 * count)) if COMPILED else [0] * count


class Steps:
    """`free[i]` cores are free from `times[i]` until the next time. The first time is now, and the last step lasts."""

    def __init__(self, now: float, free: int, times: list[float], cores: list[int]) -> None:
        """Begin with the cores that are free now, and those that come back at some times, which are in order."""
        overdue = bisect_left(times, end_of(now, 0.0))
        self.size = len(times) - overdue + 1
        self.times = _numbers("d", self.size + 32)
        self.free = _numbers("q", self.size + 32)
        self.times[0] = now
        free += sum(cores[:overdue])
        if COMPILED:
            self._fill(free, times, cores, overdue - 1)
        else:
            self.times[1 : self.size] = times[overdue:]
            self.free[: self.size] = accumulate(cores[overdue:], initial=free)
        self._not_before: dict[tuple[int, float], float] = {}
        """By cores and length: what earlier searches have ruled out, which holds until cores are given back."""

    def _fill(self, free: int, times: list[float], cores: list[int], offset: int) -> None:
        self.free[0] = free
        for at in range(1, self.size):
            rise = cores[offset + at]
            free += rise
            self.times[at], self.free[at] = times[offset + at], free

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be copied, which C arrays would not."""
        times = [self.times[at] for at in range(1, self.size)]
        rises = [self.free[at] - self.free[at - 1] for at in range(1, self.size)]
        return Steps, (self.times[0], self.free[0], times, rises)

    # Looking

    def index(self, time: float, low: int, high: int) -> int:
        """Return the first step from `low` on that begins at `time` or later, or else `high`."""
        if not COMPILED:
            return bisect_left(self.times, time, low, high)
        while low < high:
            middle = (low + high) >> 1
            if self.times[middle] < time:
                low = middle + 1
            else:
                high = middle
        return low

    def step_at(self, time: float) -> int:
        """Return the step that holds at a time, or the first for a time that has passed."""
        at = self.index(time, 0, self.size)
        return at if at == 0 or (at < self.size and self.times[at] == time) else at - 1

    def free_at(self, time: float) -> int:
        """Return the cores that are free at a time."""
        free: int = self.free[self.step_at(time)]
        return free

    def least(self, low: int, high: int) -> int:
        """Return the fewest cores that are free in these steps, of which there must be one."""
        least: int = self.free[low] if COMPILED else min(self.free[low:high])
        for at in range(low + 1, high if COMPILED else 0):
            if self.free[at] < least:
                least = self.free[at]
        return least

    def fits(self, cores: int, length: float) -> bool:
        """Return whether so many cores are free from now on for so long."""
        return self.least(0, self.index(end_of(self.times[0], length), 1, self.size)) >= cores

    def first(self, cores: int, length: float, at: int, stop: int, before: int) -> int:
        """Return the first step from `at` up to `stop` with `cores` free for so long, or a step that is not below it.

        The steps from `before` on count as free. Each stretch is checked from its end, so that a full profile is
        crossed in strides of the length.
        """
        clear = at
        while at < stop:
            if COMPILED and self.free[at] < cores:
                at += 1
                clear = max(clear, at)
                continue
            last = step = self.index(end_of(self.times[at], length), at + 1, before)
            while step > clear and self.free[step - 1] >= cores:
                step -= 1
            if step == clear:
                return at
            at, clear = step, last
        return at

    def earliest(self, cores: int, length: float, by: float) -> float:
        """Return the first time, up to `by`, from which so many cores are free for so long; or else infinity."""
        shape = (cores, length)
        bound = self._not_before.get(shape, _NEVER_SOUGHT)
        if bound > by:
            return INF
        stop = self.size if by == INF else self.step_at(by) + 1
        at = self.first(cores, length, self.index(bound, 0, self.size), stop, self.size)
        start: float = self.times[at] if at < self.size else INF
        self._not_before[shape] = start
        return start if at < stop and start <= by else INF

    def earliest_later(self, cores: int, length: float) -> float:
        """Return the first such time that is not now, or else infinity."""
        at = self.first(cores, length, 1, self.size, self.size)
        start: float = self.times[at] if at < self.size else INF
        return start

    # Changing

    def change(self, start: float, end: float, cores: int) -> None:
        """Add to the cores that are free from `start`, or from now if that is later, until `end`."""
        if start < self.times[0]:
            start = self.times[0]
        if end <= start:
            return
        first = self._split(start)
        last = self._split(end)
        for step in range(first, last):
            self.free[step] += cores
        if self.free[last] == self.free[last - 1]:
            self._delete(last, last + 1)
        if first and self.free[first] == self.free[first - 1]:
            self._delete(first, first + 1)
        if cores > 0 and self._not_before:
            self._not_before.clear()

    def forget_before(self, now: float) -> None:
        """Move the beginning to a later time."""
        past = self.step_at(now)
        if past:
            self._delete(0, past)
        self.times[0] = now

    def _split(self, time: float) -> int:
        """Returns the step that begins at this time, which is made if there is none."""
        at = self.index(time, 0, self.size)
        if at < self.size and self.times[at] == time:
            return at
        if self.size == len(self.times):
            self._grow()
        if COMPILED:
            for step in range(self.size, at, -1):
                self.times[step] = self.times[step - 1]
            # The compiler makes one move of each loop.
            for step in range(self.size, at, -1):
                self.free[step] = self.free[step - 1]
        else:
            self.times[at + 1 : self.size + 1] = self.times[at : self.size]
            self.free[at + 1 : self.size + 1] = self.free[at : self.size]
        self.times[at] = time
        self.free[at] = self.free[at - 1]
        self.size += 1
        return at

    def _delete(self, low: int, high: int) -> None:
        gone = high - low
        self.size -= gone
        if COMPILED:
            for step in range(low, self.size):
                self.times[step] = self.times[step + gone]
            for step in range(low, self.size):
                self.free[step] = self.free[step + gone]
        else:
            self.times[low : self.size] = self.times[high : self.size + gone]
            self.free[low : self.size] = self.free[high : self.size + gone]

    def _grow(self) -> None:
        times, free = self.times, self.free
        self.times, self.free = _numbers("d", 2 * self.size), _numbers("q", 2 * self.size)
        for step in range(self.size):
            self.times[step] = times[step]
            self.free[step] = free[step]

    def move_up(self, cores: int, length: float, start: float, at: int, is_overbooked: bool) -> float:
        """Move a booking to its earliest start from the step `at` on, and return that start.

        From its own start on a booking leaves room for itself, so only the steps before that are searched.
        """
        own = self.index(start, 0, self.size)
        at = self.first(cores, length, at, own, own)
        if at >= own:
            return start
        new: float = self.times[at]
        end = end_of(start, length)
        if is_overbooked and self.least(self.step_at(start), self.size) < 0:
            self.change(start, end, cores)
            new = min(self.earliest(cores, length, start), start)
            self.change(new, end_of(new, length), -cores)
            return new
        new_end = end_of(new, length)
        self.change(new, min(new_end, start), -cores)
        self.change(max(new_end, start), end, cores)
        return new

    # Whole passes

    def backfill(self, jobs: Sequence[Any], idle: int, by: float) -> list[Any]:
        """Return the jobs that can start now on `idle` cores, if each other that can start by `by` is booked.

        Bookings only ever take room away, so they are put off until a later job fits without them.
        """
        now = self.times[0]
        started = []
        unbooked: list[Alike] = []
        booked = 0
        too_long: dict[int, float] = {}
        """By cores, the least length that has not fitted."""
        last: Alike | None = None
        for job in jobs:
            cores, length = job.cores, job.estimate
            if last is not None and last.cores == cores and last.length == length:
                # The one before it did not fit either.
                last.count += 1
                continue
            known = too_long.get(cores, inf) if cores <= idle else -INF
            fits = length < known and self.fits(cores, length)
            while fits and booked < len(unbooked):
                alike = unbooked[booked]
                if self._book_some(alike, by) < end_of(now, length):
                    fits = self.fits(cores, length)
                if not alike.count:
                    booked += 1
            if fits:
                self.change(now, end_of(now, length), -cores)
                started.append(job)
                idle -= cores
                last = None
                if not idle:
                    break
            else:
                if length < known:
                    too_long[cores] = length
                last = Alike(cores, length)
                unbooked.append(last)
        return started

    def _book_some(self, alike: "Alike", by: float) -> float:
        """Book as many of these jobs as can have their earliest start, and return that."""
        start = self.earliest(alike.cores, alike.length, by)
        if start == INF:
            alike.count = 0
            return INF
        end, count = end_of(start, alike.length), 1
        if alike.count > 1:
            at = self.index(start, 0, self.size)
            count = min(alike.count, self.least(at, self.index(end, at + 1, self.size)) // alike.cores)
        self.change(start, end, -count * alike.cores)
        alike.count -= count
        return start


class Alike:
    """Jobs in a row that need the same cores for the same time."""

    def __init__(self, cores: int, length: float) -> None:
        """Begin with one job."""
        self.cores = cores
        self.length = length
        self.count = 1
