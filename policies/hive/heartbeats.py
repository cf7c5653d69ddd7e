"""When each worker beats, by arithmetic. Times here are whole microseconds."""

from bisect import bisect_left, insort


class Heartbeats:
    """Finds the beats of the workers that are listened to. Those of the others cost nothing."""

    def __init__(self, intervals: list[int], first_beats: list[int]) -> None:
        """Take each worker's interval and first beat, and listen to none."""
        self._intervals = intervals
        self._phases = [first % interval for first, interval in zip(first_beats, intervals, strict=True)]
        self._rings: dict[int, list[tuple[int, int]]] = {interval: [] for interval in intervals}
        """For each interval, the (phase, worker) of those listened to, sorted."""
        self.listened_to: set[int] = set()

    def listen(self, worker: int) -> None:
        """Include the worker's beats in `first` and `at`."""
        if worker not in self.listened_to:
            self.listened_to.add(worker)
            insort(self._rings[self._intervals[worker]], (self._phases[worker], worker))

    def ignore(self, worker: int) -> None:
        """Leave the worker's beats out of `first` and `at`."""
        if worker in self.listened_to:
            self.listened_to.remove(worker)
            ring = self._rings[self._intervals[worker]]
            del ring[bisect_left(ring, (self._phases[worker], worker))]

    def restart(self, worker: int, now: int) -> None:
        """Count the worker's interval from `now`, and ignore the worker until `listen` is called again."""
        if worker in self.listened_to:
            self.ignore(worker)
        self._phases[worker] = now % self._intervals[worker]

    def first(self, earliest: int) -> tuple[int, int] | None:
        """Return the time and worker of the first beat, from `earliest` on, that is listened to."""
        best = None
        for interval, ring in self._rings.items():
            if ring:
                phase, worker = ring[bisect_left(ring, (earliest % interval, -1)) % len(ring)]
                beat = (earliest + (phase - earliest) % interval, worker)
                if best is None or beat < best:
                    best = beat
        return best

    def at(self, now: int) -> list[int]:
        """Return the workers that are listened to and beat at `now`."""
        workers = []
        for interval, ring in self._rings.items():
            phase = now % interval
            place = bisect_left(ring, (phase, -1))
            while place < len(ring) and ring[place][0] == phase:
                workers.append(ring[place][1])
                place += 1
        return workers
