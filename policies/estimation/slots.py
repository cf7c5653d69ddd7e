"""Limits on the tasks that a node runs at once."""

from collections.abc import Collection, Mapping

from policies.estimation.permissions import resources_of
from sim.api.view import View
from sim.base.errors import InputError, suggest
from sim.cluster.cluster import Cluster
from sim.model.job import Job


def limits_by_node(cluster: Cluster, max_tasks: int | Mapping[str, int] | None) -> dict[int, int]:
    """Return each node's limit on tasks, where that is less than its cores and so can bind.

    In `max_tasks`, a node's own name goes before its resource, its groups and its kind.
    """
    if max_tasks is None:
        return {}
    if isinstance(max_tasks, int):
        return {number: max_tasks for number, node in enumerate(cluster.nodes) if max_tasks < node.cores}
    limits: dict[int, int] = {}
    known: set[str] = set()
    for number, node in enumerate(cluster.nodes):
        names = (node.name, *resources_of(node), *node.groups, node.kind or node.name)
        known.update(names)
        limit = next((max_tasks[name] for name in names if name in max_tasks), node.cores)
        if limit < node.cores:
            limits[number] = limit
    unknown = sorted(max_tasks.keys() - known)
    if unknown:
        remedy = suggest(unknown[0], sorted(known))
        raise InputError(f"policy estimation: max_tasks: no node, resource, group or kind {unknown[0]!r}; {remedy}")
    return limits


def free_slots(view: View, limits: Mapping[int, int], without: Collection[Job] = ()) -> dict[int, int]:
    """Return how many more tasks each node with a limit may run, not counting the jobs in `without`."""
    if not limits:
        return {}
    slots = dict(limits)
    for running in view.running:
        if running.job in without:
            continue
        for node in running.nodes:
            if node in slots:
                slots[node] -= 1
    return slots
