"""Turns the cluster and the jobs into the terms that Slurm plans in, with its defaults and its limits."""

from datetime import UTC
from math import inf
from typing import Any

from policies.slurm.associations import Associations
from policies.slurm.limits import LimitBook, has_limits, never_passes
from policies.slurm.machine import Machine
from policies.slurm.masks import mask_of
from policies.slurm.options import SlurmOptions
from policies.slurm.resources import ALL_MEMORY, Amounts, Shape
from sim.api.view import View
from sim.cluster.cluster import Node
from sim.cluster.nodes import Nodes
from sim.kernel.rooms import MOST, Request
from sim.model.job import Job
from sim.model.limits import Limit
from sim.model.reasons import TOO_LARGE, Reason

NO_SUCH_NODES = Reason(TOO_LARGE.name, "Requested node configuration is not available")


def make_machine(view: View, options: SlurmOptions) -> Machine:
    """Return the idle cluster, with its nodes' weights and its clock's place in Unix time."""
    nodes, origin = view.cluster.nodes, view.origin
    memory = [MOST if node.memory is None else node.memory for node in nodes]
    built = Amounts([node.cores for node in nodes], memory, [node.gpus or 0 for node in nodes])
    weights = [1] * len(nodes)
    if options.node_weights:
        weights = [_weight_of(node, options.node_weights) for node in nodes]
        unknown = set(options.node_weights).difference(*((node.name, *node.groups) for node in nodes))
        if unknown:
            view.warn(f"node_weights names no node or group in {', '.join(sorted(unknown)[:10])}")
    epoch = 0.0 if origin is None else origin.replace(tzinfo=origin.tzinfo or UTC).timestamp()
    return Machine(built, weights, epoch)


def _weight_of(node: Node, weights: dict[str, int]) -> int:
    return next((weights[name] for name in (node.name, *node.groups) if name in weights), 1)


class Requests:
    """Gives each job its shape, its length and its limits."""

    def __init__(self, view: View, options: SlurmOptions, associations: Associations, machine: Machine) -> None:
        """Have the engine apply the limits, if there are any."""
        self._view = view
        self._options = options
        self._machine = machine
        self._has_memory = any(node.memory is not None for node in view.cluster.nodes)
        self._has_gpus = any(node.gpus is not None for node in view.cluster.nodes)
        self._shapes: dict[tuple[Any, ...], Shape] = {}
        self._partition_nodes: dict[str | None, int] = {}
        self._book = LimitBook(options, associations) if has_limits(options) else None
        self._bounds_nodes = has_limits(options, ["max_job_nodes"])
        self._has_default_memory = self._has_memory and any(map(self._default_memory, [None, *options.partitions]))
        if self._book or self._has_default_memory:
            view.set_limits(self._limits_of)

    def shape_of(self, job: Job) -> Shape:
        """Return what a job needs."""
        eligible = None if self._view.any_node_will_do else self._view.eligible(job)
        memory = job.memory or 0 if self._has_memory else 0
        node_memory = 0
        if self._has_default_memory and job.memory is None:
            per_core, node_memory = self._default_memory(job.queue) or (0, 0)
            memory = per_core * job.cores
        gpus = job.gpus or 0 if self._has_gpus else 0
        most_nodes = self._limit_on_each(job, "max_job_nodes") if self._bounds_nodes else inf
        key = (job.cores, memory, gpus, job.node_count or 0, job.nodes or 0, eligible, node_memory, most_nodes)
        shape = self._shapes.get(key)
        if shape is None:
            usable = self._machine.all_nodes if eligible is None else mask_of(eligible.ranges)
            shape = Shape(Request(*key[:5]), usable, node_memory, 0 if most_nodes == inf else int(most_nodes))
            self._shapes[key] = shape
        return shape

    def _default_memory(self, queue: str | None) -> tuple[int, int] | None:
        """The memory for each core and for each node of a job that asks for none. The partition's goes first."""
        for source in (self._options.partitions.get(queue or ""), self._options):
            if source is not None and source.default_memory_per_core:
                return source.default_memory_per_core, 0
            if source is not None and source.default_memory_per_node:
                return 0, ALL_MEMORY if source.default_memory_per_node == "all" else source.default_memory_per_node
        return None

    def given_time(self, job: Job) -> float:
        """Return the time limit that a job which asks for none gets from its QOS or account, or else infinity."""
        return self._limit_on_each(job, "max_walltime") if self._book and job.walltime is None else inf

    def _limit_on_each(self, job: Job, option: str) -> float:
        assert self._book is not None
        return self._book.terms_of(job).on_each.get(option, (inf,))[0]

    def partition_nodes(self, job: Job) -> int:
        """Return the nodes of the job's partition: the group of that name, and any others that the job may use."""
        if job.queue not in self._partition_nodes:
            members = Nodes(at for at, node in enumerate(self._view.cluster.nodes) if job.queue in node.groups)
            self._partition_nodes[job.queue] = mask_of(members.ranges)
        return self._partition_nodes[job.queue]

    def _could_ever_fit(self, shape: Shape) -> bool:
        return self._machine.could_ever_fit(shape, self._machine.all_nodes)

    def _limits_of(self, job: Job) -> tuple[Limit, ...]:
        """A job that could never start is refused by a bound of 0 on submissions, or kept waiting by one on jobs."""
        terms = None if self._book is None else self._book.terms_of(job)
        reason = None if terms is None else never_passes(job, terms)
        has_defaults = self._has_default_memory and job.memory is None
        if not reason and (self._bounds_nodes or has_defaults) and not self._could_ever_fit(self.shape_of(job)):
            shape = self.shape_of(job)
            unbounded = Shape(shape.request, shape.usable, shape.node_memory, 0)
            if terms is None or not self._could_ever_fit(unbounded):
                return (Limit("never", "submitted", 0, NO_SUCH_NODES),)
            reason = terms.on_each["max_job_nodes"][1]
        if terms is None:
            return ()
        if reason is None:
            return terms.counted
        return (Limit("never", "submitted" if terms.denies else "jobs", 0, reason), *terms.counted)
