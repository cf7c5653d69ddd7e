"""An HPC Pack job: a workflow, or a row that has none. Its tasks are what the engine calls jobs."""

from math import inf

from sim.api.queries import Unit
from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.cluster.nodes import Nodes
from sim.model.job import Job


def _unit_of(task: Job) -> Unit:
    return "nodes" if task.nodes else "sockets" if task.sockets else "cores"


class HpcJob:
    __slots__ = (
        "can_preempt", "deadline", "grows", "maximum", "minimum", "name", "pool", "priority", "requeued_at", "requeues",
        "running", "sample", "shrinks", "since", "unit", "units", "waiting", "waiting_units",
    )  # fmt: skip

    def __init__(self, view: View, task: Job, grows: bool, shrinks: bool) -> None:
        self.name = task.workflow
        self.sample = task
        self.unit = _unit_of(task)
        self.priority = task.priority
        self.since = (task.submit, task.submit, task.row)
        """The time from which its place counts, and then its submission and row for ties."""
        self.minimum = self.need(task)
        self.maximum: float = self.minimum
        self.grows, self.shrinks = grows, shrinks
        self.can_preempt: bool = task.extra.get("can_preempt", True)
        if self.name:
            self._take_in(view, self.name, [task, *view.tasks(self.name)])
        self.waiting: SortedList[Job] = SortedList()
        self.waiting_units = 0
        self.running: dict[Job, None] = {}
        """In the order they started."""
        self.units = 0
        """Those in use by running tasks."""
        self.pool: Nodes | None = None
        """The one group that it has started in, if it must keep to one."""
        self.deadline: float | None = None
        self.requeues = 0
        self.requeued_at: float | None = None

    def _take_in(self, view: View, name: str, tasks: list[Job]) -> None:
        if any(_unit_of(task) != self.unit for task in tasks):
            self.unit = "cores"
        bounds = view.workflow(name)
        self.maximum = bounds.maximum or inf
        needs = [need for need in map(self.need, tasks) if need <= self.maximum]
        self.minimum = bounds.minimum or max(needs, default=1)
        self.priority = max(task.priority for task in tasks)
        self.since = min((task.submit, task.submit, task.row) for task in tasks)
        self.grows = self.grows and all(task.extra.get("can_grow", True) for task in tasks)
        self.shrinks = self.shrinks and all(task.extra.get("can_shrink", True) for task in tasks)
        self.can_preempt = all(task.extra.get("can_preempt", True) for task in tasks)

    def need(self, task: Job) -> int:
        return task.cores if self.unit == "cores" else getattr(task, self.unit) or 1

    @property
    def key(self) -> tuple[float, tuple[float, float, int]]:
        return -self.priority, self.since

    @property
    def next_task(self) -> Job:
        return self.waiting.front[0]

    @property
    def to_start(self) -> int:
        """The units that it needs to leave the queue."""
        return max(self.minimum, self.need(self.next_task))

    def usable(self, units: float) -> int:
        """How many of so many more units its next tasks would fill."""
        if units >= self.waiting_units:
            return self.waiting_units
        total = 0
        for task in self.waiting.in_place():
            if total + (need := self.need(task)) > units:
                break
            total += need
        return total
