"""The waiting tasks, and which of them a worker gets."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf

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
        self.latest: tuple[Job, Shape] | None = None
        """The last answer of `shape_of`, which is asked three times for each task that arrives."""

    def shape_of(self, task: Job) -> Shape:
        """Return the task's shape, in which resources that the cluster does not declare play no part."""
        if self.latest and self.latest[0] is task:
            return self.latest[1]
        memory = self._has_memory and task.memory
        gpus = self._has_gpus and task.gpus
        eligible = self._view.eligible(task)
        ranks = (task.threads, task.processes) if task.nodes else None
        power = task.power if self._view.manages_power else None
        key = (task.cores, task.nodes, task.sockets, task.node_count, memory, gpus, ranks, eligible, power)
        shape = self._shapes.get(key)
        if shape is None:
            needs_more = task.nodes or task.sockets or memory or gpus
            shape = self._shapes[key] = Shape(task, only_cores=not needs_more and eligible == self._all)
        self.latest = (task, shape)
        return shape

    def add(self, task: Job, shape: Shape) -> bool:
        """Add a waiting task, and return whether it is the only one of its shape."""
        if task.user not in self._stamps:
            self._last_stamp += 1
            self._stamps[task.user] = self._last_stamp
        created = self._created.setdefault(task.workflow or (task.job_id,), (task.submit, task.row))
        key = (-task.priority, task.user)
        lane = shape.lanes.get(key)
        if lane is None:
            lane = shape.lanes[key] = SortedList()
        lane.add(task, (created, task.submit, task.row))
        self._places[task] = (shape, key)
        is_new = shape not in self.waiting
        self.waiting[shape] = None
        return is_new

    def remove(self, task: Job) -> None:
        """Remove a task, and its shape from `waiting` if it was the last."""
        shape, key = self._places.pop(task)
        lane = shape.lanes[key]
        lane.remove(task)
        if not lane.front:
            del shape.lanes[key]
            if not shape.lanes:
                del self.waiting[shape]

    def fits(self, shape: Shape, worker: int) -> bool:
        """Return whether a task of the shape fits the worker now."""
        if shape.sample.cores > self._free[worker]:
            return False
        return (shape.only_cores and not self._view.manages_power) or self._view.fits(
            shape.sample, among=self._workers[worker]
        )

    def has_task_for(self, worker: int) -> bool:
        """Return whether any waiting task fits the worker now."""
        if self._free[worker]:
            for shape in self.waiting:
                if self.fits(shape, worker):
                    return True
        return False

    def take_turn(self, worker: int) -> tuple[Job, Shape] | None:
        """Return the worker's next task and its shape, by priority and then by the owner's stamp, which is renewed."""
        stamps = self._stamps
        best, best_priority, best_stamp = None, inf, 0
        for shape in self.waiting:
            if not self.fits(shape, worker):
                continue
            for (priority, user), lane in shape.lanes.items():
                if priority > best_priority or (priority == best_priority and stamps[user] > best_stamp):
                    continue
                is_tie = priority == best_priority and stamps[user] == best_stamp
                if best is None or not is_tie or lane.keys[lane.front[0]] < best[0].keys[best[0].front[0]]:
                    best, best_priority, best_stamp = (lane, shape), priority, stamps[user]
        if best is None:
            return None
        lane, shape = best
        task = lane.front[0]
        self._last_stamp += 1
        stamps[task.user] = self._last_stamp
        return task, shape
