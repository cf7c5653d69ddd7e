"""What a user's SimPy process can do to a run: submit jobs, act on them, and fail or repair nodes."""

from collections.abc import Generator, Iterable
from math import inf
from numbers import Integral
from typing import Any

from simpy import Event, Process
from simpy.events import ProcessGenerator

from sim.api.actions import Actions
from sim.api.environment import Environment
from sim.api.job_events import JobEvents
from sim.base.errors import InputError, suggest
from sim.cluster.nodes import Nodes, nodes_within
from sim.execution.arrivals import Arrivals
from sim.failures.sources import OutageSources
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX, Job
from sim.model.rules import Outage, PlannedAction
from sim.state.records import DONE, JobRecord
from sim.state.run_state import RunState
from sim.state.splitting import Splitter, parts_of
from sim.workflows.dependencies import Dependencies

MAX_SUBMITTED = 5_000_000
"""So that a loop which submits without end is stopped before the memory runs out."""


class Processes:
    """Checks each command of a process and puts it on the agenda, so that the same instant's decision sees it."""

    def __init__(
        self,
        state: RunState,
        env: Environment,
        arrivals: Arrivals,
        dependencies: Dependencies,
        outages: OutageSources,
        actions: Actions,
        splitter: Splitter | None,
    ) -> None:
        """`splitter` is the policy's, if it splits jobs."""
        self._state = state
        self._env = env
        self._arrivals = arrivals
        self._dependencies = dependencies
        self._outages = outages
        self._actions = actions
        self.splitter = splitter
        self._events = JobEvents(state, env)
        self.submitted: list[dict[str, Any]] = []
        """The cells of the jobs that were submitted, in order."""
        self.outages: list[Outage] = []
        self._rows: dict[str, int] | None = None
        """The row in the workload of each job's id, once somebody has asked."""
        self._next_id = 1
        self._too_late: set[int] = set()
        self.alive = 0
        """How many of the processes from `start` have not returned."""

    def __getstate__(self) -> dict[str, Any]:
        """Leave the index of ids out of a copy, which makes its own when it needs one."""
        return vars(self) | {"_rows": None}

    def start(self, generator: ProcessGenerator) -> Process:
        """Start a process, for which the run lasts until it returns."""
        if not isinstance(generator, Generator):
            raise InputError(f"process: {generator!r} is no generator; call the function, which must have a yield")
        self._env._catch_up()
        process = self._env.process(generator)
        if not self._state.is_over:
            self._state.open += 1
            self.alive += 1
            process.callbacks.append(self._on_return)
        return process

    def _on_return(self, _: Event) -> None:
        self.alive -= 1
        if not self._state.is_over:
            self._state.open -= 1

    # Jobs

    def submit(self, given: dict[str, Any]) -> Job:
        """Add a job from its checked cells, and return it, or its first part if the policy splits it."""
        self._env._catch_up()
        state = self._state
        cells = self._completed(given)
        parents = [record for name in cells.get("after", "").split(";") if name for record in self._records(name)]
        whole = state.jobs.records_for([cells])[0]
        count = self.splitter.count(whole) if self.splitter else 1
        if not state.jobs.records:
            state.announce_time()
            state.meter.restart(state.agenda.now)
        self._ids()[str(cells["job_id"])] = job = state.jobs.job_count
        self.submitted.append(cells)
        records = [whole] if count == 1 else state.jobs.records_for(parts_of(cells, count))
        state.jobs.add(records)
        for record in records:
            if state.is_over:
                self._leave_unfinished(job, record)
            else:
                self._dependencies.add(record, parents)
                self._arrivals.add(record)
        return records[0].job

    def _completed(self, given: dict[str, Any]) -> dict[str, Any]:
        """The cells with the job's id and submit time, once what only the run can tell has been checked."""
        if len(self.submitted) >= MAX_SUBMITTED:
            raise InputError(f"submit: over {MAX_SUBMITTED:,} jobs have been submitted; end the loop, or set horizon")
        for column in given:
            self._check_node_column(column)
        ids = self._ids()
        if str(given.get("job_id")) in ids:
            raise InputError(f"submit: job_id {given['job_id']!r} is already used; give another, or leave it out")
        while str(self._next_id) in ids:
            self._next_id += 1
        return {"job_id": self._next_id, "submit": self._state.agenda.now} | given

    def _check_node_column(self, column: str) -> None:
        layout = self._state.layout
        prefix = next((each for each in (RUNTIME_PREFIX, ESTIMATE_PREFIX) if column.startswith(each)), None)
        name = column.removeprefix(prefix or "")
        kinds = [kind.sample.kind.lower() for kind in layout.kinds if kind.sample.kind] if prefix else []
        if prefix and name not in layout.singled_out and name not in kinds:
            raise InputError(f"submit: {column} names no kind of node; {suggest(name, kinds)}")

    def _leave_unfinished(self, job: int, record: JobRecord) -> None:
        """A job that is submitted as the run ends is unfinished. Nobody is woken, or a loop would never end."""
        record.stage, record.closed = DONE, self._state.agenda.now
        record.reason = reasons.HORIZON if record.closed == self._state.rules.horizon else reasons.STALLED
        self._too_late.add(job)

    def when_started(self, job: object) -> Event:
        """Return the event of a job's first start."""
        self._env._join()
        row = self._row_of(job)
        return self._env.event() if row in self._too_late else self._events.when_started(row)

    def when_ended(self, job: object) -> Event:
        """Return the event of a job's end."""
        self._env._join()
        row = self._row_of(job)
        return self._env.event() if row in self._too_late else self._events.when_ended(row)

    def user_action(self, job: object, name: str, priority: float | None, message: str | None) -> None:
        """Have a job's user ask for something in this instant."""
        self._env._catch_up()
        row, now = self._row_of(job), self._state.agenda.now
        jobs = self._state.jobs
        first = jobs.record(jobs.rows_of(row).start)
        if first and first.job.submit > now:
            raise InputError(f"user_action: job {first.job.job_id} has not been submitted yet; wait until it has")
        if not self._state.is_over:
            self._actions.plan(PlannedAction(now, row, name, priority, message))

    def _ids(self) -> dict[str, int]:
        if self._rows is None:
            ids = self._state.jobs.workload["job_id"]
            every_id = [*ids.tolist(), *(cells["job_id"] for cells in self.submitted)]
            self._rows = {str(job_id): row for row, job_id in enumerate(every_id)}
            self._next_id = int(ids.max()) + 1 if len(ids) and ids.dtype.kind == "i" else 1
        return self._rows

    def _row_of(self, job: object) -> int:
        job_id = job.job_id if isinstance(job, Job) else job
        if str(job_id) not in self._ids():
            raise InputError(f"this run has no job {job_id!r}; give a job that submit returned, or a job_id")
        return self._ids()[str(job_id)]

    def _records(self, job_id: str) -> list[JobRecord]:
        jobs = self._state.jobs
        return list(filter(None, map(jobs.record, jobs.rows_of(self._row_of(job_id)))))

    # Nodes

    def fail_nodes(self, nodes: object, duration: float | None, kind: str) -> None:
        """Begin an outage in this instant. Without a duration it lasts until the nodes are repaired."""
        self._env._catch_up()
        now = self._state.agenda.now
        outage = Outage(now, inf if duration is None else snap(now + duration), kind, self._bounds(nodes))
        if outage.nodes and not self._state.is_over:
            self.outages.append(outage)
            self._outages.command(outage)

    def repair_nodes(self, nodes: object) -> None:
        """End, in this instant, the outages that `fail_nodes` began on these nodes."""
        self._env._catch_up()
        bounds = self._bounds(nodes)
        if not self._state.is_over:
            self._outages.repair(bounds)

    def _bounds(self, nodes: object) -> Bounds:
        """The nodes that one or several numbers, names or groups stand for."""
        layout, chosen = self._state.layout, Nodes()
        for node in nodes if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]:
            if isinstance(node, Integral) and 0 <= int(node) < len(layout.nodes):
                chosen |= Nodes([int(node)])
            elif isinstance(node, str) and (named := layout.named([node])):
                chosen |= nodes_within(named)
            else:
                last = len(layout.nodes) - 1
                raise InputError(f"there is no node {node!r}; give a name, a group, or a number from 0 to {last}")
        return chosen._bounds
