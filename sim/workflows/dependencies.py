"""Jobs that wait for others: through `after`, as containers of children, or as children still to be spawned."""

from sim.execution.lifecycle import Lifecycle
from sim.model import reasons
from sim.model.columns import numbers, rows_named_in
from sim.model.job import update_job
from sim.state.agenda import ARRIVAL
from sim.state.records import DONE, EXPECTED, JobRecord
from sim.state.run_state import RunState


class Dependencies:
    """Counts down what each job still waits for, and lets it arrive or fails it."""

    def __init__(self, state: RunState, lifecycle: Lifecycle) -> None:
        """Read the links of the workload, and subscribe if there are any."""
        self._state = state
        self._lifecycle = lifecycle
        self.parents: dict[JobRecord, list[JobRecord]] = {}
        """The jobs that each names in `after`."""
        self._followers: dict[JobRecord, list[JobRecord]] = {}
        self._parent_of: dict[JobRecord, JobRecord] = {}
        """The job that each names in `child_of`."""
        self._children: dict[JobRecord, list[JobRecord]] = {}
        self._open_children: dict[JobRecord, set[JobRecord]] = {}
        self._containers: set[JobRecord] = set()
        for record, parents in self._linked_by("after").items():
            self.add(record, parents)
        for child, parents in self._linked_by("child_of").items():
            self._parent_of[child] = parents[0]
            self._children.setdefault(parents[0], []).append(child)
        if self._children:
            self._link_children()

    def _linked_by(self, column: str) -> dict[JobRecord, list[JobRecord]]:
        named = rows_named_in(self._state.jobs.table, column)
        records = self._state.jobs.all() if named else []
        in_order = sorted(named, key=lambda row: records[row].job.submit)
        return {records[row]: [records[each] for each in named[row]] for row in in_order}

    def _link_children(self) -> None:
        self._subscribe()
        spawn_at = numbers(self._state.jobs.table, "spawn_at")
        for parent, children in self._children.items():
            self._open_children[parent] = set(children)
            seconds = float(spawn_at[parent.job.row])
            if seconds >= 0:
                parent.after_spawn = 1 - seconds / parent.runtime if parent.runtime else 0.0
                waiting = children
            else:
                self._containers.add(parent)
                waiting = [parent]
            for record in waiting:
                record.missing = (record.missing or 0) + 1

    def _subscribe(self) -> None:
        signals = self._state.signals
        if self._on_job_closed not in signals.job_closed:
            signals.job_closed.append(self._on_job_closed)
            signals.job_reopened.append(self._on_job_reopened)
            signals.spawn_reached.append(self._on_spawn_reached)

    def add(self, record: JobRecord, parents: list[JobRecord]) -> None:
        """Have a job that has not arrived wait until these others have completed."""
        awaited = [parent for parent in parents if parent.state != "completed"]
        if not awaited:
            return
        self._subscribe()
        self.parents[record], record.missing = awaited, len(awaited)
        for parent in awaited:
            self._followers.setdefault(parent, []).append(record)
        if any(parent.stage is DONE for parent in awaited):
            self._recheck(record)

    def existing_children(self, parent: JobRecord) -> list[JobRecord]:
        """Return a job's children. One that spawns them has none until it has."""
        return self._children.get(parent, []) if parent.after_spawn is None else []

    def _on_spawn_reached(self, parent: JobRecord) -> None:
        for child in self._children[parent]:
            self._one_less(child)
        if self._open_children[parent]:
            self._lifecycle.block(parent, reasons.CHILDREN)

    def _on_job_closed(self, record: JobRecord) -> None:
        unborn = self._children[record] if record.after_spawn is not None else []
        for follower in (*self._followers.get(record, ()), *unborn):
            is_unborn = bool(unborn) and self._parent_of.get(follower) is record
            if record.state == "completed" and not is_unborn:
                self._one_less(follower)
            else:
                self._recheck(follower)
        if record in self._parent_of:
            self._child_closed(self._parent_of[record], record)

    def _child_closed(self, parent: JobRecord, child: JobRecord) -> None:
        still_open = self._open_children[parent]
        if child not in still_open:
            return
        still_open.remove(child)
        if still_open:
            return
        if parent in self._containers:
            self._one_less(parent)
        else:
            self._lifecycle.unblock(parent, reasons.CHILDREN)

    def _on_job_reopened(self, record: JobRecord) -> None:
        if record.missing:
            self._recheck(record)

    def _recheck(self, record: JobRecord) -> None:
        """Fail the job if what it waits for can no longer happen."""
        self._state.schedule_awaited(self._soonest(record), ARRIVAL, self._fail_if_orphaned, record)

    def _one_less(self, record: JobRecord) -> None:
        record.missing = (record.missing or 0) - 1
        if not record.missing:
            time = self._soonest(record)
            update_job(record.job, "queued_at", time)
            self._state.schedule_awaited(time, ARRIVAL, self._lifecycle.admit, record)

    def _soonest(self, record: JobRecord) -> float:
        return max(self._state.agenda.now, record.job.submit)

    def _fail_if_orphaned(self, record: JobRecord) -> None:
        if record.stage is not EXPECTED:
            return
        spawner = self._parent_of.get(record)
        is_never_spawned = spawner is not None and spawner.stage is DONE and spawner.after_spawn is not None
        ended = (parent for parent in self.parents.get(record, ()) if parent.stage is DONE)
        if is_never_spawned or any(parent.state != "completed" for parent in ended):
            self._lifecycle.close(record, "failed", self._state.policy_reason(record, reasons.PARENT_NOT_COMPLETED))
