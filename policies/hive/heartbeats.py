"""When each worker beats, by arithmetic. Times here are whole microseconds."""

from bisect import bisect_left, insort


class Heartbeats:
    """Only the beats of workers that are listened to are ever looked at."""

    def __init__(self, intervals: list[int], first_beats: list[int]) -> None:
        self._intervals = intervals
        self._phases = [first % interval for first, interval in zip(first_beats, intervals, strict=True)]
        self._rings: dict[int, list[tuple[int, int]]] = {interval: [] for interval in intervals}
        """For each interval, the (phase, worker) of those listened to, sorted."""
        self.listened_to: set[int] = set()

    def listen(self, worker: int) -> None:
        if worker not in self.listened_to:
            self.listened_to.add(worker)
            insort(self._rings[self._intervals[worker]], (self._phases[worker], worker))

    def ignore(self, worker: int) -> None:
        if worker in self.listened_to:
            self.listened_to.remove(worker)
            ring = self._rings[self._intervals[worker]]
            del ring[bisect_left(ring, (self._phases[worker], worker))]

    def restart(self, worker: int, now: int) -> None:
        """The worker has just beaten. It is not listened to until asked again."""
        self.ignore(worker)
        self._phases[worker] = now % self._intervals[worker]

    def first(self, earliest: int) -> tuple[int, int] | None:
        """The time and worker of the next beat that is listened to."""
        best = None
        for interval, ring in self._rings.items():
            if ring:
                phase, worker = ring[bisect_left(ring, (earliest % interval, -1)) % len(ring)]
                beat = (earliest + (phase - earliest) % interval, worker)
                best = beat if best is None or beat < best else best
        return best

    def at(self, now: int) -> list[int]:
        """Those listened to that beat just then."""
        workers = []
        for interval, ring in self._rings.items():
            phase = now % interval
            workers += [
                worker for _, worker in ring[bisect_left(ring, (phase, -1)) : bisect_left(ring, (phase + 1, -1))]
            ]
        return workers
