"""Jobs that wait for others: through `after`, as containers of children, or as children still to be spawned."""

from typing import TYPE_CHECKING

from sim.model import reasons
from sim.model.columns import numbers, rows_named_in
from sim.model.job import update_job
from sim.state.agenda import ARRIVAL
from sim.state.records import DONE, EXPECTED, Record

if TYPE_CHECKING:
    from sim.engine import Engine


class Dependencies:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        table = engine.table
        records = engine.roster.all() if "after" in table or "child_of" in table else []

        def linked_by(column: str) -> dict[Record, list[Record]]:
            named = rows_named_in(table, column)
            in_order = sorted(named, key=lambda row: records[row].job.submit)
            return {records[row]: [records[each] for each in named[row]] for row in in_order}

        self.parents = linked_by("after")
        self.missing = {record: len(parents) for record, parents in self.parents.items()}
        """How many things must still happen before the job can join the queue."""
        self._followers: dict[Record, list[Record]] = {}
        for record, parents in self.parents.items():
            for parent in parents:
                self._followers.setdefault(parent, []).append(record)

        self._parent_of = {child: parents[0] for child, parents in linked_by("child_of").items()}
        self.children: dict[Record, list[Record]] = {}
        for child, parent in self._parent_of.items():
            self.children.setdefault(parent, []).append(child)
        self._open_children = {parent: set(children) for parent, children in self.children.items()}
        self._containers: set[Record] = set()
        spawn_at = numbers(table, "spawn_at")
        for parent, children in self.children.items():
            if (seconds := float(spawn_at[parent.job.row])) >= 0:
                parent.after_spawn = 1 - seconds / parent.runtime if parent.runtime else 0.0
            else:
                self._containers.add(parent)
            for record in [parent] if parent in self._containers else children:
                self.missing[record] = self.missing.get(record, 0) + 1
        self.awaited = {*self._followers, *self._parent_of, *self.children}

    def existing_children(self, parent: Record) -> list[Record]:
        return self.children.get(parent, []) if parent.after_spawn is None else []

    def spawn(self, parent: Record) -> bool:
        """Returns whether there are children to wait for."""
        parent.after_spawn = None
        for child in self.children[parent]:
            self._one_less(child)
        return bool(self._open_children[parent])

    def closed(self, record: Record) -> None:
        unborn = self.children[record] if record.after_spawn is not None else []
        for follower in (*self._followers.get(record, ()), *unborn):
            if record.state == "completed" and not (unborn and self._parent_of.get(follower) is record):
                self._one_less(follower)
            else:
                self.recheck(follower)
        parent = self._parent_of.get(record)
        if parent is None or record not in self._open_children[parent]:
            return
        self._open_children[parent].remove(record)
        if self._open_children[parent]:
            return
        if parent in self._containers:
            self._one_less(parent)
        else:
            self._engine.lifecycle.unblock(parent, reasons.CHILDREN)

    def recheck(self, record: Record) -> None:
        """Fail the job if what it waits for can no longer happen."""
        self._engine.expect(self._soonest(record), ARRIVAL, self._fail_if_orphaned, record)

    def _one_less(self, record: Record) -> None:
        self.missing[record] -= 1
        if not self.missing[record]:
            update_job(record.job, "queued_at", time := self._soonest(record))
            self._engine.expect(time, ARRIVAL, self._engine.lifecycle.admit, record)

    def _soonest(self, record: Record) -> float:
        return max(self._engine.agenda.now, record.job.submit)

    def _fail_if_orphaned(self, record: Record) -> None:
        if record.stage is not EXPECTED:
            return
        spawner = self._parent_of.get(record)
        if (spawner and spawner.stage is DONE and spawner.after_spawn is not None) or any(
            parent.stage is DONE and parent.state != "completed" for parent in self.parents.get(record, ())
        ):
            self._engine.lifecycle.close(
                record, "failed", self._engine.in_its_words(record, reasons.PARENT_NOT_COMPLETED)
            )
