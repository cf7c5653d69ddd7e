"""The waiting tasks, and which of them a worker gets."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.cluster.nodes import Nodes
from sim.model.job import Job


@dataclass(slots=True, eq=False)
class Shape:
    """A group of tasks that fit the same workers."""

    sample: Job
    only_cores: bool
    """Whether any worker with enough free cores will do."""
    lanes: dict[tuple[float, str | None], SortedList[Job]] = field(default_factory=dict)
    """The waiting tasks, by their negated priority and their owner."""


class Backlog:
    """Keeps the waiting tasks by shape, so that a heartbeat looks at each shape and not at each task."""

    def __init__(self, view: View, workers: list[Nodes], free_cores: list[int]) -> None:
        """Start with no task. The server keeps `free_cores`, which has an entry for each worker, up to date."""
        self._view = view
        self._workers = workers
        self._free = free_cores
        nodes = view.cluster.nodes
        self._all = Nodes(range(len(nodes)))
        self._has_memory = any(node.memory is not None for node in nodes)
        self._has_gpus = any(node.gpus is not None for node in nodes)
        self._shapes: dict[Hashable, Shape] = {}
        self.waiting: dict[Shape, None] = {}
        self._places: dict[Job, tuple[Shape, tuple[float, str | None]]] = {}
        self._stamps: dict[str | None, int] = {}
        self._last_stamp = 0
        """Stamps are counted and are not times, so that those of one instant have an order too."""
        self._created: dict[Hashable, tuple[float, int]] = {}

    def shape_of(self, task: Job) -> Shape:
        """Return the task's shape, in which resources that the cluster does not declare play no part."""
        memory = self._has_memory and task.memory
        gpus = self._has_gpus and task.gpus
        eligible = self._view.eligible(task)
        ranks = (task.threads, task.processes) if task.nodes else None
        key = (task.cores, task.nodes, task.sockets, task.node_count, memory, gpus, ranks, eligible)
        shape = self._shapes.get(key)
        if shape is None:
            needs_more = task.nodes or task.sockets or memory or gpus
            shape = self._shapes[key] = Shape(task, only_cores=not needs_more and eligible == self._all)
        return shape

    def add(self, task: Job, shape: Shape) -> bool:
        """Add a waiting task, and return whether it is the only one of its shape."""
        if task.user not in self._stamps:
            self._last_stamp += 1
            self._stamps[task.user] = self._last_stamp
        created = self._created.setdefault(task.workflow or (task.job_id,), (task.submit, task.row))
        key = (-task.priority, task.user)
        if key not in shape.lanes:
            shape.lanes[key] = SortedList()
        shape.lanes[key].add(task, (created, task.submit, task.row))
        self._places[task] = (shape, key)
        is_new = shape not in self.waiting
        self.waiting[shape] = None
        return is_new

    def remove(self, task: Job) -> None:
        """Remove a task, and its shape from `waiting` if it was the last."""
        shape, key = self._places.pop(task)
        shape.lanes[key].remove(task)
        if not shape.lanes[key].front:
            del shape.lanes[key]
            if not shape.lanes:
                del self.waiting[shape]

    def fits(self, shape: Shape, worker: int) -> bool:
        """Return whether a task of the shape fits the worker now."""
        if shape.sample.cores > self._free[worker]:
            return False
        return shape.only_cores or self._view.fits(shape.sample, among=self._workers[worker])

    def has_task_for(self, worker: int) -> bool:
        """Return whether any waiting task fits the worker now."""
        return any(self.fits(shape, worker) for shape in self.waiting)

    def take_turn(self, worker: int) -> Job | None:
        """Return the worker's next task, chosen by priority and then by its owner's stamp, and renew that stamp."""
        best, stamps = None, self._stamps
        for shape in self.waiting:
            if self.fits(shape, worker):
                priority, stamp, lane = min([(key[0], stamps[key[1]], lane) for key, lane in shape.lanes.items()])
                task = lane.front[0]
                rank = (priority, stamp, lane.keys[task], task)
                if best is None or rank < best:
                    best = rank
        if best is None:
            return None
        task = best[-1]
        self._last_stamp += 1
        stamps[task.user] = self._last_stamp
        return task
