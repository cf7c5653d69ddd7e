"""An HPC Pack job: a workflow, or a row that has none. Its tasks are what the engine calls jobs."""

from math import inf

from sim.api.queries import Unit
from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.cluster.nodes import Nodes
from sim.model.job import Job


def _unit_of(task: Job) -> Unit:
    if task.nodes:
        return "nodes"
    return "sockets" if task.sockets else "cores"


class HpcJob:
    """A job's bounds, its place in the queue, and its waiting and running tasks."""

    __slots__ = (
        "_waiting", "can_preempt", "deadline", "grows", "maximum", "minimum", "name", "next_task", "pool", "priority",
        "requeued_at", "requeues", "running", "sample", "shrinks", "since", "unit", "units", "waiting_units",
    )  # fmt: skip

    def __init__(self, view: View, task: Job, grows: bool, shrinks: bool) -> None:
        """Make the job that `task` belongs to. `grows` and `shrinks` say what the cluster's settings allow."""
        self.name = task.workflow
        self.sample = task
        self.next_task = task
        """The first of the waiting tasks, while there are any."""
        self.unit = _unit_of(task)
        self.priority = task.priority
        self.since = (task.submit, task.submit, task.row)
        """The time from which its place counts, and then its submission and row for ties."""
        self.minimum = task.nodes or task.sockets or task.cores
        self.maximum: float = self.minimum
        self.grows, self.shrinks = grows, shrinks
        self.can_preempt: bool = task.extra.get("can_preempt", True)
        self._waiting: SortedList[Job] | None = None
        """The waiting tasks of a workflow. A job of one task needs no list."""
        if self.name:
            self._waiting = SortedList()
            self._read_workflow(view, self.name, [task, *view.tasks(self.name)])
        self.waiting_units = 0
        """The units that the waiting tasks need, which is 0 only if none waits."""
        self.running: dict[Job, None] = {}
        """The running tasks, in the order in which they started."""
        self.units = 0
        """The units that the running tasks use."""
        self.pool: Nodes | None = None
        """The one group that it has started in, if it must keep to one."""
        self.deadline: float | None = None
        self.requeues = 0
        self.requeued_at: float | None = None

    def _read_workflow(self, view: View, name: str, tasks: list[Job]) -> None:
        """Take the job's unit, bounds, priority and switches from its workflow and the tasks known so far."""
        if any(_unit_of(task) != self.unit for task in tasks):
            self.unit = "cores"
        bounds = view.workflow(name)
        self.maximum = bounds.maximum or inf
        needs = [need for need in map(self.need, tasks) if need <= self.maximum]
        self.minimum = bounds.minimum or max(needs, default=1)
        for task in tasks:
            self.priority = max(self.priority, task.priority)
            self.since = min(self.since, (task.submit, task.submit, task.row))
            if not task.extra.get("can_grow", True):
                self.grows = False
            if not task.extra.get("can_shrink", True):
                self.shrinks = False
            if not task.extra.get("can_preempt", True):
                self.can_preempt = False

    def add(self, task: Job) -> None:
        """Add a waiting task."""
        if self._waiting is None:
            self.waiting_units = self.minimum
            return
        self._waiting.add(task, (task.submit, task.row))
        self.waiting_units += self.need(task)
        self.next_task = self._waiting.front[0]

    def remove(self, task: Job) -> None:
        """Remove a task that no longer waits."""
        if self._waiting is None:
            self.waiting_units = 0
            return
        self._waiting.remove(task)
        self.waiting_units -= self.need(task)
        if self._waiting.front:
            self.next_task = self._waiting.front[0]

    def need(self, task: Job) -> int:
        """Return the task's size in the job's unit."""
        return task.cores if self.unit == "cores" else getattr(task, self.unit) or 1

    @property
    def key(self) -> tuple[float, tuple[float, float, int]]:
        """The key that sorts the queue: the highest priority first, and then the oldest job."""
        return -self.priority, self.since

    @property
    def to_start(self) -> int:
        """The units that it needs to leave the queue."""
        return max(self.minimum, self.need(self.next_task))

    def usable(self, units: float) -> int:
        """Return how many of `units` further units the job's next tasks would fill."""
        if units >= self.waiting_units:
            return self.waiting_units
        total = 0
        for task in self._waiting.in_place() if self._waiting else ():
            need = self.need(task)
            if total + need > units:
                break
            total += need
        return total
