# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""The nodes and the running jobs as Slurm sees them, and when a job could start there."""

from operator import attrgetter
from typing import Any

from policies.slurm.resources import Allocation, Amounts, Shape, mask_of
from policies.slurm.selection import Selector

INF = float("inf")
FIRST_BATCH = 30.0
"""The seconds of the first batch of ends, and of the grid of Unix time on which it begins."""


class Machine:
    """Follows the starts and ends, since Slurm also counts memory that a job gets only by default."""

    def __init__(self, built: Amounts, weights: list[int], epoch: float, batch_step: float) -> None:
        """`epoch` is the Unix time of time 0. A batch of ends is `batch_step` longer than the last, or with 0 twice."""
        self.built = built
        self.free = built.copy()
        self.selector = Selector(built, weights)
        self.all_nodes = self.up = mask_of([range(built.count)])
        self.running: list[Allocation] = []
        """In order of their expected ends."""
        self.epoch = epoch
        self.start = 0.0
        """When the allocation that `will_run` last returned could be had."""
        self._future = built.copy()
        self._batch_step = batch_step
        self._returns = 0

    def set_up_nodes(self, up: int) -> None:
        """Note which nodes are in service."""
        self.up = up
        self._returns += 1

    def add(self, allocation: Allocation, job: Any, end: float) -> None:
        """Note that a job has started."""
        allocation.job, allocation.end = job, end
        self.free.add(allocation, -1)
        self.running.insert(self._ending_by(end), allocation)

    def remove(self, allocation: Allocation) -> None:
        """Note that a job has ended."""
        at = self._ending_by(allocation.end) - 1
        while self.running[at] is not allocation:
            at -= 1
        del self.running[at]
        self.free.add(allocation, +1)
        self._returns += 1

    def sort_again(self) -> None:
        """Put the running jobs in order again, after their expected ends have changed."""
        self.running.sort(key=attrgetter("end"))

    def _ending_by(self, time: float) -> int:
        low, high = 0, len(self.running)
        while low < high:
            middle = (low + high) >> 1
            allocation = self.running[middle]
            if allocation.end <= time:
                low = middle + 1
            else:
                high = middle
        return low

    def select(self, shape: Shape, allowed: int) -> Allocation | None:
        """Return what the job would get now on these nodes. One that fits nowhere is not tried until some job ends."""
        if shape.unfit_at == self._returns:
            return None
        nodes = shape.usable & self.up
        allowed &= nodes
        allocation = self.selector.select(shape, self.free, self.free.flags(allowed)) if allowed else None
        if allocation is None and allowed == nodes:
            shape.unfit_at = self._returns
        return allocation

    def could_ever_fit(self, shape: Shape, allowed: int) -> bool:
        """Return whether the job would fit these nodes if they were empty."""
        return self.selector.select(shape, self.built, self.built.flags(allowed & shape.usable)) is not None

    def could_suffice(self, shape: Shape, allowed: int) -> bool:
        """Return False if these nodes are plainly too few for the job, which is quick to tell."""
        if not allowed:
            return False
        request = shape.request
        count = allowed.bit_count()
        return bool(
            count >= request.node_count and count * (1 if request.is_whole else self.built.largest) >= request.units
        )

    def will_run(self, shape: Shape, allowed: int, now: float, by: float) -> Allocation | None:
        """Return what the job gets on these nodes once enough running jobs have ended, unless that is after `by`.

        The ends are taken in batches, and `start` becomes the last end in the batch that makes room.
        """
        future, flags = self._future, self.free.flags(allowed)
        future.become(self.free, shape.has_extras)
        missing = shape.least_cores - future.cores_on(flags)
        last_end, grid, width = -INF, INF, FIRST_BATCH
        for at in range(len(self.running)):
            end = self._end_at(at, now)
            if end > by and last_end == -INF:
                return None
            returned = future.add_on(self.running[at], flags, shape.has_extras)
            if not returned:
                continue
            missing -= returned
            if end > by:
                return None
            last_end = max(last_end, end)
            if grid == INF:
                grid = end + FIRST_BATCH - (end + self.epoch) % FIRST_BATCH
            # As in Slurm, the batch is closed by the very next end, even that of a job on other nodes.
            following = self._end_at(at + 1, now)
            if following > grid + width:
                allocation = None if missing > 0 else self._select_after(shape, flags, last_end)
                if allocation is not None or following == INF:
                    return allocation
                last_end, width = -INF, self._widened(width, following - grid)
        return self._select_after(shape, flags, last_end) if last_end > -INF and missing <= 0 else None

    def _end_at(self, at: int, now: float) -> float:
        """A job that has outlived its limit is expected to end in a second."""
        if at == len(self.running):
            return INF
        running = self.running[at]
        return running.end if running.end > now else now + 1

    def _select_after(self, shape: Shape, flags: bytes, last_end: float) -> Allocation | None:
        self.start = last_end
        return self.selector.select(shape, self._future, flags)

    def _widened(self, width: float, least: float) -> float:
        if self._batch_step and width < least:
            return width - (width - least) // self._batch_step * self._batch_step
        while width < least:
            width *= 2
        return width
