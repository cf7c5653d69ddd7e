"""The only place that turns a job and its cores into seconds."""

from math import inf
from numbers import Real

from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS
from sim.cluster.cluster import Node
from sim.cluster.nodes import nodes_within
from sim.kernel.ranges import Bounds, size
from sim.kernel.ticks import snap
from sim.model.allocation import Allocation
from sim.model.failure_model import failing_groups
from sim.model.job import RUNTIME_PREFIX, Job, for_node
from sim.model.timeline import NO_OVERHEADS, Overheads, Timeline, checkpoint_interval, failure_rate
from sim.state.records import JobRecord
from sim.state.run_state import RunState


def true_runtime(record: JobRecord, node: Node) -> float:
    """Return what the whole job takes at this node's pace."""
    listed = for_node(record.runtimes, RUNTIME_PREFIX, node) if record.runtimes else None
    return snap(record.runtime / node.speed) if listed is None else snap(listed)


def _are_times(overheads: Overheads) -> bool:
    return all(0 <= seconds < MAX_SECONDS for seconds in (overheads.before, overheads.after, overheads.handover))


class Durations:
    """Works out true run times, and how an attempt spends its time. Policies never see these."""

    def __init__(self, state: RunState) -> None:
        """Note what the run's nodes, rules and columns allow to be left out."""
        self._state = state
        self._rules = rules = state.rules
        self._layout = layout = state.layout
        self._failing = [(model, failing_groups(model, layout) if model.groups else None) for model in rules.failures]
        self.one_pace = all(node.speed == 1 for node in layout.kind_samples) and not layout.singled_out
        self.one_pace = self.one_pace and rules.runtime_model is None
        """Whether every job takes its `runtime`, on whichever cores."""
        has_columns = "startup" in state.jobs.table or "spawn_at" in state.jobs.table
        self.has_timelines = bool(rules.checkpoint_interval or rules.startup or has_columns)
        """Whether a first attempt may spend time on anything but work, the policy's overheads apart."""
        state.signals.job_added.append(self._on_job_added)

    def _on_job_added(self, record: JobRecord) -> None:
        self.one_pace = self.one_pace and not record.runtimes
        self.has_timelines = self.has_timelines or "startup" in record.job.extra

    def slowest(self, record: JobRecord, cores: Bounds) -> Node:
        """Return the node that sets the job's pace on these cores."""
        samples = self._layout.kind_samples
        if len(samples) == 1:
            return samples[0]
        nodes = [samples[kind] for kind in self._layout.kinds_in(cores)]
        if len(nodes) == 1 or self.one_pace:
            return nodes[0]
        return max(nodes, key=lambda node: true_runtime(record, node))

    def runtime(self, record: JobRecord, cores: Bounds) -> float:
        """Return what the whole job takes on these cores."""
        return self.modelled(record.job, cores, true_runtime(record, self.slowest(record, cores)))

    def modelled(self, job: Job, cores: Bounds, seconds: float) -> float:
        """Return what the user's model makes of a time on these cores, or the time itself if there is no model."""
        model, layout = self._rules.runtime_model, self._layout
        if model is None:
            return seconds
        found = model(job, Allocation(size(cores), nodes_within(layout.touched_nodes(cores)), layout.cluster), seconds)
        if not (isinstance(found, Real) and 0 <= float(found) <= MAX_SECONDS):
            raise InputError(f"runtime_model: it gave {found!r:.80} for job {job.job_id}; return a number of seconds")
        return snap(float(found))

    def startup(self, record: JobRecord) -> float:
        """Return the seconds that each attempt of the job takes to start up."""
        seconds: float = record.job.extra.get("startup", self._rules.startup)
        return seconds

    def timeline(self, record: JobRecord, runtime: float, cores: Bounds) -> Timeline:
        """Return how the job's next attempt would go on these cores, where the whole job takes `runtime`."""
        rules, of_policy = self._rules, self._state.hooks.overheads
        setup = self.startup(record) + (rules.restart_cost if record.remaining < 1 else 0)
        work = snap(runtime * max(record.remaining - (record.after_spawn or 0), 0.0))
        overheads = of_policy(record.job) if of_policy else NO_OVERHEADS
        if overheads is not NO_OVERHEADS and not _are_times(overheads):
            raise self._state.policy_error(record.job, f"gave {overheads}; each must be a number of seconds")
        return Timeline(setup, work, self._checkpoint_interval(cores), rules.checkpoint_cost, overheads)

    def _checkpoint_interval(self, cores: Bounds) -> float:
        rules, rate = self._rules, 0.0
        if rules.checkpoint_interval is None:
            return inf
        if isinstance(rules.checkpoint_interval, str):
            rate = failure_rate(self._failing, self._layout.touched_nodes(cores))
            rate += 1 / rules.crash_mtbf if rules.crash_mtbf else 0
        return checkpoint_interval(rules, rate)

    def undisturbed(self, record: JobRecord, runtime: float, timeline: Timeline) -> float:
        """Return how long the whole job would take as one attempt, up to its limit."""
        return self.undisturbed_within(record, runtime, timeline, record.kill_after)

    def undisturbed_within(self, record: JobRecord, runtime: float, timeline: Timeline, limit: float | None) -> float:
        """Return how long the whole job would take as one attempt, up to this limit.

        Work that earlier attempts saved counts at their pace, and the rest at that of `runtime`.
        """
        whole = timeline.with_work(self.startup(record), snap(record.kept + runtime * record.remaining))
        if limit is not None and whole.own_length > limit:
            return snap(whole.overheads.before + limit)
        return whole.length

    def time_needed(self, job: Job, node: Node) -> float:
        """Return what the job's next attempt would count against its limit on this node, for the oracle."""
        record = self._state.jobs.records[job.row]
        first_cores = [0, min(job.cores, self._layout.cluster.cores)]
        return self.timeline(record, true_runtime(record, node), first_cores).own_length
