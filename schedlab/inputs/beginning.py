"""Turns a log into the jobs and the state of a run that begins at `now`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from schedlab.inputs.settings import Settings
from sim.base.errors import InputError
from sim.cluster.cluster import Cluster
from sim.model.columns import maximum_times, numbers
from sim.model.job import ASSUMED_LIMIT
from sim.takeover.beginning import Beginning
from workloads.schema.recorded import NODES, OPEN
from workloads.site.host_lists import hosts
from workloads.tabular.table import Floats
from workloads.transforms.moment import Stages, is_open, stages_at
from workloads.transforms.selection import Batch
from workloads.workload import Workload

UNKNOWN_RUN_TIMES = "had not ended in the log, and run for as long as their limits allow"
_LEAST_LEFT = 3600.0
"""A job without a limit that has outlived the assumed one gets so much more."""


def begin_at(settings: Settings, log: Workload, cluster: Cluster) -> tuple[Workload, Beginning, list[str]]:
    """Return the jobs that had not ended at `now`, the state then, and the warnings about it."""
    now = settings.now
    assert now is not None
    for name in ("replicate", "load", "warm_up", "cool_down"):
        if getattr(settings, name):
            raise InputError(f"{name}: it does not go with now, which takes the log's own times; leave one out")
    stages = stages_at(log.jobs, now)
    never_starts = is_open(log.jobs) & np.isnan(stages.start) & ~np.isnan(stages.end)
    limit = numbers(log.jobs, "walltime") if settings.overrun == "kill" else np.inf
    is_overdue = stages.is_running & (stages.start + limit + settings.grace <= now)
    kept = (stages.is_running | stages.is_waiting | stages.is_to_come) & ~never_starts & ~is_overdue
    batch = Batch(log.jobs, log.workflows)
    batch = batch.keep(kept, "now") if kept.any() else Batch(log.jobs[:0], log.workflows[:0])
    jobs, is_running = batch.jobs, stages.is_running[kept]
    so_far = np.where(is_running, now - stages.start[kept], 0.0)
    runtime = np.where(is_open(jobs), longest_run_times(jobs, so_far, settings), jobs["runtime"])
    changed: dict[str, Any] = {"runtime": runtime}
    changed |= {name: jobs[name].mask(is_running) for name in ("after", "not_before") if name in jobs}
    nodes, strangers = _recorded_nodes(jobs[is_running], cluster)
    starts = dict(zip(np.flatnonzero(is_running).tolist(), stages.start[kept][is_running].tolist(), strict=True))
    counts = {
        UNKNOWN_RUN_TIMES: is_open(jobs).sum(),
        "have run past their limits, and are taken to have ended": is_overdue.sum(),
        "were cancelled in the queue after now, and are left out": (never_starts & (stages.end > now)).sum(),
        "run on nodes that the cluster does not have, and are placed on others": strangers,
        "have waited longer than any that the log has starting; if they wait no more, leave them out": _stale(
            log.jobs, stages, now
        ),
    }
    warnings = [f"{count:,} jobs {what}" for what, count in counts.items() if count]
    workload = log._derived(jobs.assign(**changed).drop(columns=OPEN, errors="ignore"), batch.workflows)
    return workload, Beginning(starts, nodes, _history(log, stages, now), now), warnings


def longest_run_times(jobs: pd.DataFrame, so_far: Floats, settings: Settings) -> Floats:
    """Return how long each job runs if it uses its whole limit, given how long it has run so far."""
    limit = np.fmin(numbers(jobs, "walltime"), maximum_times(jobs, settings.max_walltime, settings.queue_max_walltime))
    assumed = np.maximum(ASSUMED_LIMIT, so_far + _LEAST_LEFT)
    return np.where(np.isnan(limit), assumed, np.maximum(limit, so_far))


def _recorded_nodes(running: pd.DataFrame, cluster: Cluster) -> tuple[dict[int, list[int]], int]:
    """The nodes of each running job whose log names some of the cluster's, and how many jobs name others."""
    if NODES not in running:
        return {}, 0
    number_of = {node.name: number for number, node in enumerate(cluster.nodes)}
    named, nodes = running[NODES].dropna(), {}
    for row, names in zip(named.index.tolist(), named.tolist(), strict=True):
        with suppress(KeyError, ValueError):
            nodes[row] = sorted({number_of[name] for name in hosts(str(names))})
    return {row: each for row, each in nodes.items() if each}, len(named) - len(nodes)


def _stale(jobs: pd.DataFrame, stages: Stages, now: float) -> int:
    """Count the waiting jobs that look like rows whose start the log has lost."""
    submit, has_started = numbers(jobs, "submit"), stages.has_ended | stages.is_running
    longest = (stages.start - submit)[has_started].max(initial=ASSUMED_LIMIT)
    return int((stages.is_waiting & (now - submit > 2 * longest)).sum())


def _history(log: Workload, stages: Stages, now: float) -> pd.DataFrame:
    jobs, has_started = log._checked, stages.has_ended | stages.is_running
    is_completed = stages.has_ended & ~(numbers(jobs, "runtime") > numbers(jobs, "walltime"))
    times = {"recorded_start": stages.start, "recorded_end": np.fmin(stages.end, now)}
    return jobs.assign(**times, is_completed=is_completed)[has_started].reset_index(drop=True)
