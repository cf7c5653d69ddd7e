"""What a reader of a result's figures should be told."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sim.cluster.cluster import Cluster
from sim.model.columns import node_names_in, numbers
from sim.results.metrics import is_one_of

if TYPE_CHECKING:
    from schedlab.inputs.settings import Settings

FEW_WAIT = 0.01
MUCH_TIMED_OUT = 0.05

_RESOURCES = {"gpus": "gpus", "memory": "memory", "node_groups": "groups", "package": "packages", "sockets": "sockets"}
"""For each column in which jobs ask for something, the field in which nodes declare it."""


def warnings_about(jobs: pd.DataFrame, summary: dict[str, Any], ledger: dict[str, float]) -> list[str]:
    warnings = []
    waits = jobs["wait"].to_numpy()
    waits = waits[~np.isnan(waits)]
    if len(waits) and (waits > 0).mean() < FEW_WAIT:
        warnings.append(
            f"only {(waits > 0).sum():,} of {len(waits):,} jobs waited, so policies can hardly differ; "
            "try a smaller cluster"
        )
    work = ledger["useful"] + ledger["timed_out"] + ledger["lost"]
    if ledger["timed_out"] > MUCH_TIMED_OUT * work:
        warnings.append(
            f"{ledger['timed_out'] / work:.1%} of the work timed out; set overrun to run to let jobs pass their limits"
        )
    for state in ("rejected", "unfinished"):
        if summary[state]:
            first = int(is_one_of(jobs["state"], state).argmax())
            job_id, reason, message = (jobs[name].iloc[first] for name in ("job_id", "reason", "message"))
            warnings.append(
                f"{summary[state]:,} of {len(jobs):,} jobs {state}; the first is {job_id}: {message or reason}"
            )
    return warnings


def unmatched_names(jobs: pd.DataFrame, cluster: Cluster, queues: Iterable[str]) -> list[str]:
    """A misspelt name would otherwise change the figures unnoticed."""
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
    """What jobs ask for does not constrain them unless some node declares it."""
    warnings = []
    for column, field in _RESOURCES.items():
        if column not in jobs or any(getattr(node, field) not in (None, ()) for node in cluster.nodes):
            continue
        asks = jobs[column].notna().to_numpy() if field in ("groups", "packages") else numbers(jobs, column) > 0
        if count := int(asks.sum()):
            effect = "each node counts as one socket" if field == "sockets" else "that request is not used"
            warnings.append(f"{count:,} of {len(jobs):,} jobs give {column}, but no node declares {field}, so {effect}")
    return warnings


def idle_settings(typed: "Settings", applied: "Settings", jobs: pd.DataFrame) -> list[str]:
    """A warning for each setting that the user changed, and that can do nothing without another."""
    crashes = bool(applied.crash_mtbf or applied.crash_probability)
    node_failures = bool(applied.failures) or applied.outages is not None
    has_actions = applied.actions is not None
    goes_silent = node_failures or has_actions or bool(applied.client_mtbf)
    can_fail = crashes or goes_silent or bool(applied.start_timeout)
    retries = can_fail and applied.on_failure == "requeue"
    saves_work = applied.checkpoint_interval is not None or has_actions or "spawn_at" in jobs
    starts_slowly = bool(applied.startup) or "startup" in jobs
    has_limits = not np.isnan(numbers(jobs, "walltime")).all() or "workflow" in jobs
    has_maximum = bool(applied.max_walltime or applied.queue_max_walltime)
    needs = {
        "shake": (applied.replicate == "shake", "replicate is shake"),
        "replicate_window": (applied.replicate == "windows", "replicate is windows"),
        "cluster_columns": (applied.cluster is not None, "cluster is set"),
        "outage_columns": (applied.outages is not None, "outages is set"),
        "repair": (bool(applied.mtbf), "mtbf is set"),
        "checkpoint_cost": (applied.checkpoint_interval is not None, "checkpoint_interval is set"),
        "restart_cost": (saves_work, "checkpoint_interval is set, or the policy keeps the work of a job that it stops"),
        "leases": (goes_silent, "nodes or clients can fail"),
        "overrun": (has_limits, "jobs have limits"),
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
        if not is_met and getattr(typed, name) != fields[name].default
    ]
    for model in typed.failures:
        is_changed = model.repair_sigma != type(model).model_fields["repair_sigma"].default
        if is_changed and model.repair_distribution != "lognormal":
            warnings.append("repair_sigma has no effect unless repair_distribution is lognormal")
    return warnings


def shared_remarks(runs: Mapping[str, Any], kind: str) -> Iterator[tuple[list[str], str]]:
    """Each of the runs' `warnings` or `notes` once, with the labels of those that have it, unless all do."""
    by_label = {label: getattr(run, kind) for label, run in runs.items()}
    for remark in dict.fromkeys(each for texts in by_label.values() for each in texts):
        labels = [label for label, texts in by_label.items() if remark in texts]
        yield [] if len(labels) == len(runs) else labels, remark


def notes_about(summary: dict[str, Any], idle_actions: int) -> list[str]:
    notes = []
    if summary["oracle"]:
        notes.append("the estimator read the jobs' true run times")
    elif count := summary["jobs_without_limit"]:
        notes.append(f"{count:,} of {summary['jobs']:,} jobs have no time limit; estimates take it to be 24 h")
    if idle_actions:
        notes.append(f"{idle_actions:,} of the user actions had no effect, given the state of the job at the time")
    return notes
