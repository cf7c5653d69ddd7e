"""Starting, growing and shrinking jobs. A workflow's idle units are a hold."""

from collections.abc import Sequence

from policies.hpc_pack.jobs import HpcJob
from sim.api.queries import Unit
from sim.api.view import View
from sim.base.sorted_list import SortedList
from sim.cluster.nodes import NO_NODES, Nodes
from sim.kernel.releases import Releases
from sim.kernel.ticks import snap
from sim.model.job import Job, Owner


class Allocation:
    """Keeps track of which jobs wait and which run, and gives them their resources in either mode."""

    def __init__(self, view: View) -> None:
        """Start with no job."""
        self._view = view
        self.all_nodes = Nodes(range(len(view.cluster.nodes)))
        self.jobs: dict[Job | str, HpcJob] = {}
        """The jobs, by the name of their workflow or else by their one task."""
        self.in_engine_order = True
        """Whether every job has kept the place that its priority and submission gave it, as in the engine's queue."""
        self.wanting: SortedList[HpcJob] = SortedList()
        """The jobs with waiting tasks, running or not, in queue order."""
        self.started: dict[HpcJob, None] = {}
        """The running jobs, in the order in which they started."""
        self.unsettled: dict[HpcJob, None] = {}
        """Running workflows that may have idle units."""
        self.all_in_cores = True
        """Whether every task so far has been given in cores, on any number of nodes."""
        self.all_in_service = True
        self.has_workflows = False
        self.deadlines = Releases()
        """The cores that the running single-task jobs give back at their limits."""
        self._groups: dict[str, Nodes] = {}
        self._totals: dict[tuple[Unit, Nodes], int] = {}

    def runs_anywhere(self, job: HpcJob, task: Job) -> bool:
        """Return whether the task is known to be free to use every node."""
        return self._view.any_node_will_do and not (job.pool or task.extra.get("single_group"))

    def pools(self, job: HpcJob, task: Job, afresh: bool = False) -> list[Nodes]:
        """Return the sets of nodes that the job could run in, best first. `afresh` ignores where it has started."""
        if not afresh and self.runs_anywhere(job, task):
            return [self.all_nodes]
        eligible = self._view.eligible(task)
        if job.pool and not afresh:
            return [eligible & job.pool]
        groups = task.extra.get("single_group") and task.extra.get("allowed_nodes")
        if not groups:
            return [eligible]
        return [eligible & self._group(name) for name in groups.split()]

    def _group(self, name: str) -> Nodes:
        if name not in self._groups:
            nodes = enumerate(self._view.cluster.nodes)
            self._groups[name] = Nodes(number for number, node in nodes if name in (node.name, *node.groups))
        return self._groups[name]

    def total(self, unit: Unit, nodes: Nodes) -> int:
        """Return the units of these nodes, free or not."""
        if unit != "sockets":
            return len(nodes) if unit == "nodes" else self._view.count_cores(nodes)
        if (unit, nodes) not in self._totals:
            self._totals[unit, nodes] = sum(self._view.cluster.nodes[node].sockets or 1 for node in nodes)
        return self._totals[unit, nodes]

    def has_room(self, job: HpcJob, units: int, pool: Nodes, without: Sequence[Owner] = ()) -> bool:
        """Return whether `units` are free in the pool and the next task fits, were the owners in `without` gone."""
        view = self._view
        among = None if pool == self.all_nodes else pool
        if job.name and view.room(job.unit, among=among, without=without) < units:
            return False
        return view.fits(job.next_task, among=among, grow=True, without=without)

    def start(self, job: HpcJob, most: float, blocked: Nodes = NO_NODES) -> bool:
        """Start a queued job with at least its minimum, if that is free, and return whether it started."""
        view, task = self._view, job.next_task
        if task.cores > view.free_cores:
            return False
        if (
            not job.name
            and view.only_counts_matter
            and (blocked is NO_NODES or not blocked)
            and self.runs_anywhere(job, task)
        ):
            self._admit(job, None)
            self._launch(job, task, self.all_nodes, grow=False)
            return True
        pools = self.pools(job, task)
        least = job.to_start
        for pool in pools:
            among = pool - blocked if blocked else pool
            if self.has_room(job, least, among):
                break
        else:
            return False
        self._admit(job, pool if len(pools) > 1 else None)
        if not job.name:
            self._launch(job, task, among, grow=False)
            return True
        view.hold(job.name, NO_NODES)
        self.fill(job, max(most, least), blocked)
        lacking = least - job.units
        if lacking > 0:
            self._hold_idle(job.name, job.unit, lacking, among)
            self.unsettled[job] = None
        return True

    def inherit(self, job: HpcJob, task: Job) -> None:
        """Count a task that began before HPC Pack took over."""
        running = self._view.attempt(task)
        assert running is not None
        if job not in self.started:
            self._admit(job, None, 0 if job.name else self._view.now - running.start)
            if job.name:
                self._view.hold(job.name, NO_NODES)
                self.has_workflows = True
        job.running[task] = None
        job.units += job.need(task)

    def _admit(self, job: HpcJob, pool: Nodes | None, used: float = 0) -> None:
        """Count the job as running, and note when its limit ends, of which it has `used` so much."""
        limit = self.limit(job) if job.name else job.sample.limit
        if self._view.manages_power and job.waiting_units:
            used -= self._view.boot_time(job.next_task)
        job.deadline = None if limit is None else snap(self._view.now + limit - used)
        job.pool = pool
        self.started[job] = None
        if job.deadline is not None and not job.name:
            self.deadlines.change(job.deadline, job.sample.cores)

    def limit(self, job: HpcJob) -> float | None:
        """Return the seconds for which the job may still run, or None if it has no limit."""
        return self._view.workflow(job.name).time_left if job.name else job.sample.limit

    def _hold_idle(self, name: str, unit: Unit, count: int, among: Nodes) -> None:
        """Add up to `count` free units among these nodes to the workflow's hold."""
        view = self._view
        count = min(count, view.room(unit, among=among))
        if not count:
            return
        if unit == "nodes":
            view.hold(name, (view.idle_nodes & among).take(count)[0])
        elif unit == "sockets":
            view.hold(name, among, sockets=count)
        else:
            view.hold(name, among, cores=count)

    def fill(self, job: HpcJob, most: float, blocked: Nodes = NO_NODES, grow: bool = True) -> None:
        """Start waiting tasks in order, until they use `most` units or the next does not fit."""
        allowed = job.pool or self.all_nodes
        among = allowed - blocked if blocked else allowed
        while job.waiting_units:
            task = job.next_task
            if job.units + job.need(task) > most:
                return
            if not self._view.fits(task, among=None if among is self.all_nodes else among, grow=grow):
                return
            self._launch(job, task, among, grow)

    def _launch(self, job: HpcJob, task: Job, among: Nodes, grow: bool) -> None:
        # This comes first, as `on_leave` tells by it that the start is not a subclass's.
        job.running[task] = None
        anywhere = among is self.all_nodes or among == self.all_nodes
        self._view.start(task, among=None if anywhere else among, grow=grow)
        job.units += job.need(task)

    def settle(self, job: HpcJob, most: float, evicted: bool) -> None:
        """Start a running workflow's tasks on its own idle units, and give back the rest."""
        view = self._view
        assert job.name
        if not evicted and view.held(job.name):
            self.fill(job, most, grow=False)
        # Even a job that may not shrink lets go when nothing runs, as it may wait for a job that needs its units.
        if not job.running:
            self.dissolve(job)
        elif evicted or job.shrinks:
            idle = view.held(job.name)
            if idle:
                view.release(job.name, idle)

    def dissolve(self, job: HpcJob) -> None:
        """Take all resources from the job. If it has tasks left, it counts as queued again."""
        if job.name:
            self._view.release(job.name)
        elif job.deadline is not None and job in self.started:
            self.deadlines.change(job.deadline, -job.sample.cores)
        self.started.pop(job, None)
        self.unsettled.pop(job, None)
        job.pool = None
