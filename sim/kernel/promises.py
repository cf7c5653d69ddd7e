# cython: infer_types=True, boundscheck=False, wraparound=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""Bookings that are kept in a step function from one decision to the next, and moved up in one pass."""

from sim.kernel.steps import Steps, end_of

INF = float("inf")


class Shape:
    """Bookings with the same cores and length, and what the present pass has ruled out for them."""

    def __init__(self, cores: int, length: float) -> None:
        """Begin with nothing ruled out."""
        self.cores = cores
        self.length = length
        self.in_pass = 0
        self.own_start = 0.0
        """The start that the last booking of this shape had before it was looked at."""
        self.bound = 0.0
        """The start that it then got."""
        self.gaps_seen = 0


class Booking:
    """A stretch of time that is promised to something."""

    def __init__(self, start: float, end: float) -> None:
        """It has a shape only while it is among some `Promises`."""
        self.start = start
        self.end = end
        self._shape: Shape | None = None


class Promises:
    """Bookings in an order, with the step function that has all of them in it."""

    def __init__(self, steps: Steps) -> None:
        """Begin with no booking."""
        self.steps = steps
        self.bookings: list[Booking] = []
        self._shapes: dict[tuple[int, float], Shape] = {}
        self._passes = 0
        self._first, self._at_first = INF, 0
        """The earliest start, and how many bookings have it. If none has, it is to be worked out anew."""

    def add(self, booking: Booking, cores: int, length: float, position: int) -> None:
        """Book so many cores for a stretch, at this position in the order."""
        shape = self._shapes.get((cores, length))
        if shape is None:
            shape = self._shapes[cores, length] = Shape(cores, length)
        booking._shape = shape
        if self._at_first:
            self._note_start(booking.start)
        self.bookings.insert(position, booking)
        self.steps.change(booking.start, booking.end, -cores)

    def remove(self, booking: Booking) -> None:
        """Take a booking back."""
        assert booking._shape is not None
        at = 0
        while self.bookings[at] is not booking:
            at += 1
        del self.bookings[at]
        if self._at_first and booking.start == self._first:
            self._at_first -= 1
        self.steps.change(booking.start, booking.end, booking._shape.cores)

    def first_start(self) -> float:
        """Return the earliest start of any booking, or infinity."""
        if not self._at_first:
            self._first = INF
            for booking in self.bookings:
                self._note_start(booking.start)
        return self._first

    def _note_start(self, start: float) -> None:
        if start < self._first:
            self._first, self._at_first = start, 1
        elif start == self._first:
            self._at_first += 1

    def starting_at(self, time: float) -> list[Booking]:
        """Return the bookings that start at this time, in order."""
        found = []
        for booking in self.bookings:
            if booking.start == time:
                found.append(booking)
                if time == self._first and len(found) == self._at_first:
                    break
        return found

    def compress(self) -> None:
        """Lift each booking in turn and put it back at its earliest start, while the others stay.

        A search begins where the last one for the same shape ended, or earlier by as much as has been freed since.
        """
        steps = self.steps
        is_overbooked = steps.least(0, steps.size) < 0
        self._passes += 1
        gaps: list[float] = []
        """Where the cores begin that each move has freed."""
        for booking in self.bookings:
            shape, start = booking._shape, booking.start
            assert shape is not None
            bound = -INF
            if shape.in_pass == self._passes and not is_overbooked:
                if shape.bound == start == shape.own_start and shape.gaps_seen == len(gaps):
                    continue
                bound = _bound(shape, start, gaps)
            new = steps.move_up(shape.cores, shape.length, start, steps.index(bound, 0, steps.size), is_overbooked)
            shape.in_pass, shape.own_start, shape.bound, shape.gaps_seen = self._passes, start, new, len(gaps)
            if new < start:
                booking.start, booking.end = new, end_of(new, shape.length)
                gaps.append(max(booking.end, start))
                if self._at_first:
                    self._note_start(new)


def _bound(shape: Shape, start: float, gaps: list[float]) -> float:
    """No booking of this shape that starts at `start` can move to before the time returned."""
    bound, reach = shape.bound, shape.length + 1e-5
    if start < shape.own_start:
        bound = min(bound, start - reach)
    for at in range(shape.gaps_seen, len(gaps)):
        gap = gaps[at]
        bound = min(bound, gap - reach)
    return bound
