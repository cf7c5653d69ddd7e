"""Follows the jobs of a preemptive policy, and carries out the walk at each decision."""

from math import nan
from typing import Literal

from policies.preemptive.walk import Entry, Order, walk
from sim.api.queries import Running
from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads

OUTRANKED = Reason("outranked", "Jobs that go before it have the resources")
PREEMPTED = Reason("preempted", "Preempted for a job that goes before it")
_FINAL = ("completed", "timeout", "cancelled")


class Sharing:
    """Keeps an entry for each job that waits or runs, and tells the policy's order of every change."""

    def __init__(self, view: View, order: Order, cost: float | Literal["helios"]) -> None:
        """Begin with no job, and with the whole cluster to share out. `cost` is that of a preemption."""
        self._view = view
        self._order = order
        self._cost = cost
        self._entries: dict[Job, Entry] = {}
        self._has_gpus = any(node.gpus is not None for node in view.cluster.nodes)
        self._gpus_by_node = {number: node.gpus for number, node in enumerate(view.cluster.nodes) if node.gpus}
        self._cores, self._gpus = view.cluster.cores, sum(self._gpus_by_node.values())

    def decide(self) -> None:
        """Preempt the running jobs that the walk does not choose, and start the waiting ones that it does."""
        view = self._view
        preempted, chosen = walk(self._order.now(view), self._cores, self._gpus)
        for entry in preempted:
            # A subclass that has just started the job would start it again, and so on for ever.
            if entry.started_by_subclass != view.now:
                view.stop(entry.job, "requeue", keep_progress=True, reason=PREEMPTED)
        for entry in chosen:
            if view.fits(entry.job):
                view.start(entry.job)
                entry.started_by_subclass = nan
            elif view.keeps_reasons:
                view.explain(entry.job, view.shortage(entry.job))
        view.explain_rest(OUTRANKED)
        self._order.after_walk(view)

    def on_nodes_change(self) -> None:
        """Share out only what is in service."""
        up = self._view.up_nodes
        self._cores = self._view.count_cores(up)
        self._gpus = sum([gpus for node, gpus in self._gpus_by_node.items() if node in up])

    def on_inherit(self, job: Job) -> None:
        """Count a running job as if it had been started here."""
        running = self._view.attempt(job)
        assert running is not None
        self._note_start(self._entry_of(job), running)

    def on_queue(self, job: Job) -> None:
        """Put the job among the waiting ones."""
        entry = self._entry_of(job)
        entry.is_waiting, entry.priority = True, job.priority
        self._order.joins_queue(self._view, entry)

    def on_leave(self, job: Job) -> None:
        """Take the job from the waiting ones, and count it as running if it has started."""
        entry, running = self._entries[job], self._view.attempt(job)
        entry.is_waiting, entry.is_running = False, running is not None
        self._order.leaves_queue(self._view, entry)
        if running is not None:
            entry.cores = max(entry.cores, running.cores) if job.nodes or job.sockets else running.cores
            self._note_start(entry, running)
            entry.started_by_subclass = self._view.now

    def on_end(self, job: Job, outcome: str) -> None:
        """Add up what the attempt was given, and what the job owes."""
        entry = self._entries[job]
        seconds, entry.is_running = max(snap(self._view.now - entry.start), 0.0), False
        self._order.stops(self._view, entry, outcome == "preempted")
        entry.served, entry.cores = snap(entry.served + seconds), job.cores
        if outcome in ("preempted", "paused"):
            entry.worked += max(seconds - entry.owed, 0.0)
        # A job that was still waiting for a boot has nothing to save.
        is_charged = outcome == "preempted" and self._view.now >= entry.start
        entry.owed = snap(max(entry.owed - seconds, 0.0) + (self._cost_for(job) if is_charged else 0))
        if outcome in _FINAL:
            del self._entries[job]

    def overheads(self, job: Job) -> Overheads:
        """Return what the job owes, which its next attempt pays first."""
        entry = self._entries.get(job)
        return Overheads(before=entry.owed) if entry is not None and entry.owed else NO_OVERHEADS

    def _entry_of(self, job: Job) -> Entry:
        if job not in self._entries:
            self._entries[job] = Entry(job, job.gpus or 0 if self._has_gpus else 0)
        return self._entries[job]

    def _note_start(self, entry: Entry, running: Running) -> None:
        entry.is_running, entry.start, entry.expected_end = True, running.start, running.expected_end
        self._order.starts(self._view, entry)

    def _cost_for(self, job: Job) -> float:
        if self._cost != "helios":
            return self._cost
        units = job.gpus or job.cores
        return 7.0 if units == 1 else 30.0 if units <= 8 else 60.0
