# cython: infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False, nonecheck=False
# distutils: extra_compile_args = -O2
"""The nodes and the running jobs as Slurm sees them, and where a job could start now."""

from operator import attrgetter
from typing import Any

from policies.slurm.masks import NodeSet, Segments, mask_of
from policies.slurm.resources import Allocation, Amounts, Shape
from policies.slurm.selection import Selector


class Machine:
    """Follows the starts and ends, since Slurm also counts memory that a job gets only by default."""

    def __init__(self, built: Amounts, weights: list[int], epoch: float) -> None:
        """`epoch` is the Unix time of time 0."""
        self.built = built
        self.free = built.copy()
        self.selector = Selector(built, weights)
        self.all_nodes = self.up = mask_of([range(built.count)])
        self.running: list[Allocation] = []
        """In order of their expected ends."""
        self.epoch = epoch
        self.changes = 0
        """How often the running jobs or their order have changed."""
        self._returns = self._changes_of_service = 0
        self._in_service: dict[int, NodeSet] = {}
        """For each mask of usable nodes, those that are in service."""
        self.with_cores = NodeSet(built.count, self.all_nodes)
        self._allowed = NodeSet(built.count)
        self._segments = Segments(built.count)
        self.edges = NodeSet(built.count)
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
        self.running.insert(self.ending_by(end), allocation)

    def remove(self, allocation: Allocation) -> None:
        """Note that a job has ended."""
        at = self.ending_by(allocation.end) - 1
        while self.running[at] is not allocation:
            at -= 1
        del self.running[at]
        self._count(allocation, +1)
        self._returns += 1

    def _count(self, allocation: Allocation, sign: int) -> None:
        self.changes += 1
        self.free.add(allocation, sign)
        for part in allocation.parts:
            self._count_edge(part.first, -sign)
            self._count_edge(part.last, -sign)
            self.with_cores.add(part.first, part.last)
            for node in range(part.first, part.last if sign < 0 else 0):
                if self.free.cores[node] <= 0:
                    self.with_cores.discard(node)

    def _count_edge(self, node: int, change: int) -> None:
        self._edge_causes[node] = causes = self._edge_causes.get(node, 0) + change
        if causes:
            self.edges.add(node, node + 1)
        else:
            self.edges.discard(node)

    def sort_again(self) -> None:
        """Put the running jobs in order again, after their expected ends have changed."""
        self.running.sort(key=attrgetter("end"))
        self.changes += 1

    def ending_by(self, time: float) -> int:
        """Return how many of the running jobs are expected to end by this time."""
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
        if segments.nodes.keep(self.with_cores):
            segments.cut(self.edges)
            allocation = self.selector.select(shape, self.free, segments)
        if allocation is None and not self.in_service(shape).exceeds(allowed, self.with_cores):
            shape.unfit_at = self._returns
        return allocation

    def segments_of(self, allowed: int) -> Segments:
        """Return the segments of a mask, which hold until the machine is next asked anything."""
        self._segments.nodes.load(allowed)
        self._segments.cut(self.edges)
        return self._segments

    def could_ever_fit(self, shape: Shape, allowed: int) -> bool:
        """Return whether the job would fit these nodes if they were empty."""
        return self.selector.select(shape, self.built, self.segments_of(allowed & shape.usable)) is not None
