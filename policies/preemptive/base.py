"""What the preemptive policies share: the walk at each decision, and the cost of a preemption."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import BeforeValidator, Field

from policies.extension import BuiltIn
from policies.preemptive.walk import Entry, walk
from sim.api.view import View
from sim.base.options import Duration, lower_case
from sim.base.units import parse_duration
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads

OUTRANKED = Reason("outranked", "Jobs that go before it have the resources")
PREEMPTED = Reason("preempted", "Preempted for a job that goes before it")
_FINAL = ("completed", "timeout", "cancelled")


def _cost(value: Any) -> Any:
    return "helios" if lower_case(value) == "helios" else parse_duration(value)


class Order(Protocol):
    """Keeps all waiting and running jobs in a policy's order."""

    def now(self, view: View) -> list[Entry]:
        """Return the jobs, the first first."""

    def after_walk(self, view: View) -> None:
        """Hear that the cluster has been shared out."""

    def joins_queue(self, view: View, entry: Entry) -> None:
        """Hear of a job that has arrived or come back."""

    def leaves_queue(self, view: View, entry: Entry) -> None:
        """Hear of a job that waits no longer, whether or not it has started."""

    def starts(self, view: View, entry: Entry) -> None:
        """Hear of a job that runs."""

    def stops(self, view: View, entry: Entry, is_preempted: bool) -> None:
        """Hear of the end of an attempt."""


class Preemptive(BuiltIn):
    """Gives the cluster to the first jobs of an order that covers the running ones too."""

    __make_order: ClassVar[Any]

    preemption_cost: Annotated[
        Duration | Literal["helios"],
        BeforeValidator(_cost),
        Field(description="What each preemption adds to a job's next attempt; helios is 7, 30 or 60 s by its GPUs"),
    ] = 0.0

    def __init_subclass__(cls, ordered_by: Callable[[Any], Order] | None = None, **keywords: Any) -> None:
        """Take what makes the order of a policy. As a method, that would take a name from a user's subclass."""
        super().__init_subclass__(**keywords)
        if ordered_by is not None:
            cls.__make_order = ordered_by

    def setup(self, view: View) -> None:
        """Begin with no job, and with the whole cluster to share out."""
        self.__order = type(self).__make_order(self)
        self.__started_by_subclass: dict[Job, float] = {}
        """With the time. It has the walk's own starts only for a moment."""
        self.__entries: dict[Job, Entry] = {}
        self.__has_gpus = any(node.gpus is not None for node in view.cluster.nodes)
        self.__gpus = {number: node.gpus for number, node in enumerate(view.cluster.nodes) if node.gpus}
        self.__budget = view.cluster.cores, sum(self.__gpus.values())

    def decide(self, view: View) -> None:
        """Preempt the running jobs that the walk does not choose, and start the waiting ones that it does."""
        preempted, chosen = walk(self.__order.now(view), *self.__budget)
        for entry in preempted:
            # A subclass that has just started the job would start it again, and so on for ever.
            if self.__started_by_subclass.get(entry.job) != view.now:
                view.stop(entry.job, "requeue", keep_progress=True, reason=PREEMPTED)
        for entry in chosen:
            if view.fits(entry.job):
                view.start(entry.job)
                self.__started_by_subclass.pop(entry.job, None)
            elif view.keeps_reasons:
                view.explain(entry.job, view.shortage(entry.job))
        view.explain_rest(OUTRANKED)
        self.__order.after_walk(view)

    def on_nodes_change(self, view: View) -> None:
        """Share out only what is in service."""
        up = view.up_nodes
        self.__budget = view.count_cores(up), sum(gpus for node, gpus in self.__gpus.items() if node in up)

    def on_inherit(self, view: View, job: Job) -> None:
        """Count a running job as if it had been started here."""
        running = view.attempt(job)
        assert running is not None
        self.__note_start(view, self.__entry_of(job), running.start)

    def on_queue(self, view: View, job: Job) -> None:
        """Put the job among the waiting ones."""
        entry = self.__entry_of(job)
        entry.is_waiting, entry.priority = True, job.priority
        self.__order.joins_queue(view, entry)

    def on_leave(self, view: View, job: Job) -> None:
        """Take the job from the waiting ones, and count it as running if it has started."""
        entry, running = self.__entries[job], view.attempt(job)
        entry.is_waiting, entry.is_running = False, running is not None
        self.__order.leaves_queue(view, entry)
        if running is not None:
            entry.cores = max(entry.cores, running.cores) if job.nodes or job.sockets else running.cores
            self.__note_start(view, entry, running.start)
            self.__started_by_subclass[job] = view.now

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Add up what the attempt was given, and what the job owes."""
        entry = self.__entries[job]
        self.__started_by_subclass.pop(job, None)
        seconds, entry.is_running = snap(view.now - entry.start), False
        self.__order.stops(view, entry, outcome == "preempted")
        entry.served, entry.cores = snap(entry.served + seconds), job.cores
        if outcome in ("preempted", "paused"):
            entry.worked += max(seconds - entry.owed, 0.0)
        entry.owed = snap(max(entry.owed - seconds, 0.0) + (self.__cost(job) if outcome == "preempted" else 0))
        if outcome in _FINAL:
            del self.__entries[job]

    def attempt_overheads(self, job: Job) -> Overheads:
        """Return what the job owes, which its next attempt pays first."""
        entry = self.__entries.get(job)
        return Overheads(before=entry.owed) if entry is not None and entry.owed else NO_OVERHEADS

    def __entry_of(self, job: Job) -> Entry:
        if job not in self.__entries:
            self.__entries[job] = Entry(job, job.gpus or 0 if self.__has_gpus else 0)
        return self.__entries[job]

    def __note_start(self, view: View, entry: Entry, start: float) -> None:
        entry.is_running, entry.start = True, start
        self.__order.starts(view, entry)

    def __cost(self, job: Job) -> float:
        if self.preemption_cost != "helios":
            return self.preemption_cost
        units = job.gpus or job.cores
        return 7.0 if units == 1 else 30.0 if units <= 8 else 60.0
