"""Keeps the garbage collector out of a run, and gives a large run's freed memory back."""

import gc
from threading import RLock


class _RareCollections:
    """A run keeps nearly all it makes, and searching that for garbage would take a fifth of its time.

    The threshold is the whole interpreter's, so of runs that overlap, the first raises it and the last puts it back.
    """

    _THRESHOLD = 1_000_000

    def __init__(self) -> None:
        self._lock = RLock()
        self._runs = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._usual = gc.get_threshold()[0]
                # A threshold of 0 turns collection off, and stays.
                gc.set_threshold(self._usual and self._THRESHOLD)
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            # A threshold that the program has set meanwhile is its own.
            if not self._runs and gc.get_threshold()[0] == self._THRESHOLD:
                gc.set_threshold(self._usual)


rare_collections = _RareCollections()

_MANY_JOBS = 200_000


def release_freed_memory(jobs: int) -> None:
    """Give freed memory back to the system between the stages of a large run, so that their peaks do not add up."""
    if jobs >= _MANY_JOBS:
        import pyarrow as pa

        pa.default_memory_pool().release_unused()
        # This one is the C library's, which numpy uses too.
        pa.system_memory_pool().release_unused()
