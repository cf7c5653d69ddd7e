"""Warnings about input that the user plainly meant, and that has no effect."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from schedlab.inputs.settings import Settings
from sim.cluster.cluster import Cluster
from sim.model.columns import node_names_in, numbers

_RESOURCES = {"gpus": "gpus", "memory": "memory", "node_groups": "groups", "package": "packages", "sockets": "sockets"}
"""For each column in which jobs ask for something, the field in which nodes declare it."""


def unmatched_names(jobs: pd.DataFrame, cluster: Cluster, queues: Iterable[str]) -> list[str]:
    """Return a warning for each node, group or queue that is named but does not exist."""
    warnings = []
    if named := node_names_in(jobs):
        known = {name.lower() for node in cluster.nodes for name in (node.name, node.kind) if name}
        warnings += [
            f"no node or kind is named {name!r}, so its columns are not used" for name in sorted(named - known)
        ]
    for column in (name for name in ("allowed_nodes", "excluded_nodes") if name in jobs):
        known = {name for node in cluster.nodes for name in (node.name, *node.groups)}
        listed = {name for cell in jobs[column].dropna().unique() for name in cell.split()}
        warnings += [f"no node or group is named {name!r}, which {column} lists" for name in sorted(listed - known)]
    for queue in queues:
        if "queue" not in jobs or not (jobs["queue"] == queue).any():
            warnings.append(f"no job is in the queue {queue!r}, so its maximum time is not used")
    return warnings


def undeclared_resources(jobs: pd.DataFrame, cluster: Cluster) -> list[str]:
    """Return a warning for each resource that jobs ask for and that no node declares."""
    warnings = []
    for column, field in _RESOURCES.items():
        if column not in jobs or any(getattr(node, field) not in (None, ()) for node in cluster.nodes):
            continue
        asks = jobs[column].notna().to_numpy() if field in ("groups", "packages") else numbers(jobs, column) > 0
        if count := int(asks.sum()):
            effect = "each node counts as one socket" if field == "sockets" else "that request is not used"
            warnings.append(f"{count:,} of {len(jobs):,} jobs give {column}, but no node declares {field}, so {effect}")
    return warnings


def idle_settings(
    typed: Settings, applied: Settings, jobs: pd.DataFrame, outages: bool, actions: bool, used: set[str]
) -> list[str]:
    """Return a warning for each setting that the user changed, and that can do nothing without another.

    `outages` and `actions` say whether a process brought any about. The policy has given the `used` ones an effect.
    """
    crashes = bool(applied.crash_mtbf or applied.crash_probability)
    node_failures = bool(applied.failures) or applied.outages is not None or outages
    has_actions = applied.actions is not None or actions
    goes_silent = node_failures or has_actions or bool(applied.client_mtbf)
    can_fail = crashes or goes_silent or bool(applied.start_timeout)
    retries = can_fail and applied.on_failure == "requeue"
    saves_work = applied.checkpoint_interval is not None or has_actions or "spawn_at" in jobs
    saves_work = saves_work or applied.over_max_walltime == "split"
    starts_slowly = bool(applied.startup) or "startup" in jobs
    has_limits = not np.isnan(numbers(jobs, "walltime")).all() or "workflow" in jobs
    has_maximum = bool(applied.max_walltime or applied.queue_max_walltime)
    needs = {
        "shake": (applied.replicate == "shake", "replicate is shake"),
        "replicate_window": (applied.replicate in ("windows", "samples"), "replicate is windows or samples"),
        "cluster_columns": (applied.cluster is not None, "cluster is set"),
        "outage_columns": (applied.outages is not None, "outages is set"),
        "repair": (bool(applied.mtbf), "mtbf is set"),
        "checkpoint_cost": (applied.checkpoint_interval is not None, "checkpoint_interval is set, or the policy asks"),
        "restart_cost": (saves_work, "checkpoint_interval is set, or the policy keeps the work of a job that it stops"),
        "leases": (goes_silent, "nodes or clients can fail"),
        "overrun": (has_limits, "jobs have limits"),
        "over_max_walltime": (has_maximum, "max_walltime or queue_max_walltime is set"),
        "grace": (has_limits or has_maximum, "jobs have limits"),
        "start_timeout": (starts_slowly or goes_silent, "startup is set or nodes can fail"),
        "on_failure": (can_fail, "something can fail"),
        "retry_crashes": (crashes, "jobs can crash"),
        "retries": (retries, "jobs can fail and are requeued"),
        "retry_delay": (retries, "jobs can fail and are requeued"),
        "requeue_place": (retries or has_actions, "jobs are requeued"),
    }
    fields = type(typed).model_fields
    warnings = [
        f"{name} has no effect unless {condition}"
        for name, (is_met, condition) in needs.items()
        if not is_met and name not in used and getattr(typed, name) != fields[name].default
    ]
    for model in typed.failures:
        is_changed = model.repair_sigma != type(model).model_fields["repair_sigma"].default
        if is_changed and model.repair_distribution != "lognormal":
            warnings.append("repair_sigma has no effect unless repair_distribution is lognormal")
    return warnings
