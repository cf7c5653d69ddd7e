# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""The nodes and the running jobs as Slurm sees them, and when a job could start there."""

from operator import attrgetter
from typing import Any

from policies.slurm.masks import NodeSet, Segments, mask_of
from policies.slurm.resources import Allocation, Amounts, Shape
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
        self._returns = self._changes_of_service = 0
        self._in_service: dict[int, NodeSet] = {}
        """For each mask of usable nodes, those that are in service."""
        self._with_cores = NodeSet(built.count, self.all_nodes)
        self._allowed = NodeSet(built.count)
        self._segments = Segments(built.count)
        self._edges = NodeSet(built.count)
        """The nodes that are not built like the one before, or that do not run the same."""
        self._edge_causes: dict[int, int] = {}
        kinds = list(zip(self.built.cores, self.built.memory, self.built.gpus, weights, strict=True))
        for node in range(1, built.count):
            if kinds[node] != kinds[node - 1]:
                self._count_edge(node, +1)

    def set_up_nodes(self, up: int) -> None:
        """Note which nodes are in service."""
        self.up = up
        self._returns += 1
        self._changes_of_service += 1
        self._in_service.clear()

    def in_service(self, shape: Shape) -> NodeSet:
        """Return the nodes that a job could use and that are in service. They must not be changed."""
        if shape.in_service is None or shape.in_service_at != self._changes_of_service:
            if shape.usable not in self._in_service:
                self._in_service[shape.usable] = NodeSet(self.built.count, shape.usable & self.up)
            shape.in_service, shape.in_service_at = self._in_service[shape.usable], self._changes_of_service
        return shape.in_service

    def add(self, allocation: Allocation, job: Any, end: float) -> None:
        """Note that a job has started."""
        allocation.job, allocation.end = job, end
        self._count(allocation, -1)
        self.running.insert(self._ending_by(end), allocation)

    def remove(self, allocation: Allocation) -> None:
        """Note that a job has ended."""
        at = self._ending_by(allocation.end) - 1
        while self.running[at] is not allocation:
            at -= 1
        del self.running[at]
        self._count(allocation, +1)
        self._returns += 1

    def _count(self, allocation: Allocation, sign: int) -> None:
        self.free.add(allocation, sign)
        for part in allocation.parts:
            self._count_edge(part.first, -sign)
            self._count_edge(part.last, -sign)
            self._with_cores.add(part.first, part.last)
            for node in range(part.first, part.last if sign < 0 else 0):
                if self.free.cores[node] <= 0:
                    self._with_cores.discard(node)

    def _count_edge(self, node: int, change: int) -> None:
        self._edge_causes[node] = causes = self._edge_causes.get(node, 0) + change
        if causes:
            self._edges.add(node, node + 1)
        else:
            self._edges.discard(node)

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
        """Return what the job would get now on the nodes of a mask."""
        if shape.unfit_at == self._returns:
            return None
        self.load_allowed(self._allowed, shape, allowed)
        return self.select_in(shape, self._allowed)

    def load_allowed(self, nodes: NodeSet, shape: Shape, allowed: int) -> None:
        """Make `nodes` those of a mask that the job could use and that are in service."""
        if allowed is self.all_nodes:
            nodes.become(self.in_service(shape))
        else:
            nodes.load(allowed)
            nodes.keep(self.in_service(shape))

    def select_in(self, shape: Shape, allowed: NodeSet) -> Allocation | None:
        """Return what the job would get now on these nodes. One that fits nowhere is not tried until some job ends."""
        if shape.unfit_at == self._returns:
            return None
        allocation, segments = None, self._segments
        segments.nodes.become(allowed)
        if segments.nodes.keep(self._with_cores):
            segments.cut(self._edges)
            allocation = self.selector.select(shape, self.free, segments)
        if allocation is None and not self.in_service(shape).exceeds(allowed, self._with_cores):
            shape.unfit_at = self._returns
        return allocation

    def segments_of(self, allowed: int) -> Segments:
        """Return the segments of a mask, which hold until the machine is next asked anything."""
        self._segments.nodes.load(allowed)
        self._segments.cut(self._edges)
        return self._segments

    def could_ever_fit(self, shape: Shape, allowed: int) -> bool:
        """Return whether the job would fit these nodes if they were empty."""
        return self.selector.select(shape, self.built, self.segments_of(allowed & shape.usable)) is not None

    def will_run(self, shape: Shape, allowed: NodeSet, now: float, by: float) -> Allocation | None:
        """Return what the job gets on these nodes once enough running jobs have ended, unless that is after `by`.

        The ends are taken in batches, and `start` becomes the last end in the batch that makes room.
        """
        future, segments = self._future, self._segments
        segments.nodes.become(allowed)
        segments.cut(self._edges)
        missing = shape.least_cores - future.become_on(self.free, segments)
        last_end, grid, width = -INF, INF, FIRST_BATCH
        following = self._end_at(0, now)
        for at in range(len(self.running)):
            end, following = following, self._end_at(at + 1, now)
            if end > by and last_end == -INF:
                return None
            returned = future.add_on(self.running[at], segments)
            if not returned:
                continue
            missing -= returned
            if end > by:
                return None
            last_end = max(last_end, end)
            if grid == INF:
                grid = end + FIRST_BATCH - (end + self.epoch) % FIRST_BATCH
            # As in Slurm, the batch is closed by the very next end, even that of a job on other nodes.
            if following > grid + width:
                allocation = None if missing > 0 else self._select_after(shape, last_end)
                if allocation is not None or following == INF:
                    return allocation
                last_end, width = -INF, self._widened(width, following - grid)
        return self._select_after(shape, last_end) if last_end > -INF and missing <= 0 else None

    def _end_at(self, at: int, now: float) -> float:
        """A job that has outlived its limit is expected to end in a second."""
        if at == len(self.running):
            return INF
        running = self.running[at]
        return running.end if running.end > now else now + 1

    def _select_after(self, shape: Shape, last_end: float) -> Allocation | None:
        self.start = last_end
        return self.selector.select(shape, self._future, self._segments)

    def _widened(self, width: float, least: float) -> float:
        if self._batch_step and width < least:
            return width - (width - least) // self._batch_step * self._batch_step
        while width < least:
            width *= 2
        return width
