"""The waiting tasks, and which of them a worker gets."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import count

from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.cluster.nodes import Nodes
from sim.model.job import Job


@dataclass(slots=True, eq=False)
class Shape:
    """Tasks that fit the same workers."""

    sample: Job
    only_cores: bool
    """Whether any worker with enough free cores will do."""
    lanes: dict[tuple[float, str | None], SortedList[Job]] = field(default_factory=dict)
    """By priority, negated, and owner."""


class Backlog:
    def __init__(self, view: View, workers: list[Nodes], free_cores: list[int]) -> None:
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
        self._clock = count()
        """Stamps only need an order, and this one also tells those of one instant apart."""
        self._created: dict[Hashable, tuple[float, int]] = {}

    def shape_of(self, task: Job) -> Shape:
        memory, gpus = self._has_memory and task.memory, self._has_gpus and task.gpus
        key = (
            task.cores,
            task.nodes,
            task.sockets,
            memory,
            gpus,
            task.nodes and task.threads,
            task.nodes and task.processes,
            eligible := self._view.eligible(task),
        )
        if (shape := self._shapes.get(key)) is None:
            shape = self._shapes[key] = Shape(
                task, not (task.nodes or task.sockets or memory or gpus) and eligible == self._all
            )
        return shape

    def add(self, task: Job, shape: Shape) -> bool:
        """Returns whether no task of its shape was waiting."""
        if task.user not in self._stamps:
            self._stamps[task.user] = next(self._clock)
        created = self._created.setdefault(task.workflow or (task.job_id,), (task.submit, task.row))
        if (key := (-task.priority, task.user)) not in shape.lanes:
            shape.lanes[key] = SortedList()
        shape.lanes[key].add(task, (created, task.submit, task.row))
        self._places[task] = (shape, key)
        is_new = shape not in self.waiting
        self.waiting[shape] = None
        return is_new

    def remove(self, task: Job) -> None:
        shape, key = self._places.pop(task)
        shape.lanes[key].remove(task)
        if not shape.lanes[key].front:
            del shape.lanes[key]
            if not shape.lanes:
                del self.waiting[shape]

    def fits(self, shape: Shape, worker: int) -> bool:
        if shape.sample.cores > self._free[worker]:
            return False
        return shape.only_cores or self._view.fits(shape.sample, among=self._workers[worker])

    def has_task_for(self, worker: int) -> bool:
        return any(self.fits(shape, worker) for shape in self.waiting)

    def take_turn(self, worker: int) -> Job | None:
        """The worker's task, by priority and then by its owner's stamp, which is renewed."""
        best, stamps = None, self._stamps
        for shape in self.waiting:
            if self.fits(shape, worker):
                priority, stamp, lane = min([(key[0], stamps[key[1]], lane) for key, lane in shape.lanes.items()])
                rank = (priority, stamp, lane.keys[task := lane.front[0]], task)
                best = rank if best is None or rank < best else best
        if best is None:
            return None
        stamps[best[3].user] = next(self._clock)
        return best[3]
