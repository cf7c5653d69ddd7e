"""A log at one moment: which jobs had ended, which ran and which waited, and what was known by then."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.model.columns import numbers
from workloads.schema.node_counts import REQUESTED
from workloads.schema.recorded import NODES, OPEN, PREFIX
from workloads.tabular.table import Floats, Mask
from workloads.transforms.selection import Batch
from workloads.workload import Workload


class Stages(NamedTuple):
    """Holds each job's stage at a moment, and the recorded times that it follows from."""

    has_ended: Mask
    """After it ran. A job that had left the queue without a start is at none of these stages."""
    is_running: Mask
    is_waiting: Mask
    is_to_come: Mask
    start: Floats
    end: Floats


def is_open(jobs: pd.DataFrame) -> Mask:
    """Return which jobs have no run time in the log, as they had not ended or never started."""
    return numbers(jobs, OPEN) > 0


def _recorded_times(jobs: pd.DataFrame) -> tuple[Floats, Floats]:
    """The start and the end of each job, with NaN for those that the log does not have."""
    for name in ("recorded_start", "recorded_end"):
        if name in jobs and not pd.api.types.is_numeric_dtype(jobs[name]) and jobs[name].notna().any():
            raise InputError(f"now: {name} does not hold times on the clock of submit; correct it")
    if "recorded_start" not in jobs and not is_open(jobs).all():
        raise InputError("now: the workload does not say when its jobs started; give a log, or add recorded_start")
    submit, start, end = (numbers(jobs, name) for name in ("submit", "recorded_start", "recorded_end"))
    # Logs write -1, or a time before the submission, for what they do not know.
    start = np.where(start < min(submit.min(), 0), np.nan, np.maximum(start, submit))
    by_length = np.where(is_open(jobs), np.nan, start + numbers(jobs, "runtime")).round(6)
    return start, np.where(end >= np.fmax(start, submit), end, by_length)


def last_moment(jobs: pd.DataFrame) -> float:
    """Return the latest time that the log tells of. The time so far of a running job tells when it was exported."""
    start, end = _recorded_times(jobs)
    return float(np.nanmax([numbers(jobs, "submit"), start + numbers(jobs, "runtime"), end]).round(6))


def stages_at(jobs: pd.DataFrame, now: float) -> Stages:
    """Return each job's stage once all that the log has at `now` has happened."""
    start, end = _recorded_times(jobs)
    is_to_come, has_started, is_gone = numbers(jobs, "submit") > now, start <= now, end <= now
    is_waiting = ~(is_to_come | has_started | is_gone)
    return Stages(has_started & is_gone, has_started & ~is_gone, is_waiting, is_to_come, start, end)


def known_at(workload: Workload, now: float) -> Workload:
    """Return the log as an export at `now` would have it, with nothing that happened later."""
    stages = stages_at(workload.jobs, now)
    kept = stages.has_ended | stages.is_running | stages.is_waiting
    if not kept.any():
        raise InputError("now: it is before the first submission; give a later time")
    known = Batch(workload.jobs, workload.workflows).keep(kept, "now")
    jobs = known.jobs
    has_ended, is_running, is_waiting, _, start, end = stages_at(jobs, now)
    hidden = [
        name for name in jobs.columns if name.startswith((PREFIX, "runtime_on_")) and name not in (REQUESTED, NODES)
    ]
    changed: dict[str, Any] = {
        "runtime": np.select([has_ended, is_running], [numbers(jobs, "runtime"), now - start], 0.0),
        "recorded_start": np.where(is_waiting, np.nan, start),
        "recorded_end": np.where(has_ended, end, np.nan),
        OPEN: ~has_ended,
    }
    if NODES in jobs:
        changed[NODES] = jobs[NODES].where(is_running)
    if REQUESTED in jobs and "node_count" in jobs:
        asked = pd.Series(np.fmin(numbers(jobs, REQUESTED), numbers(jobs, "cores"))).where(numbers(jobs, REQUESTED) > 1)
        changed["node_count"] = jobs["node_count"].mask(is_waiting, asked.astype("Int64"))
    if REQUESTED in jobs and "not_before" in jobs:
        # A log has the time at which a hold or a dependency ended, which nobody knew beforehand.
        changed["not_before"] = jobs["not_before"].mask((jobs["not_before"] > now) & ~is_open(jobs))
    jobs = jobs.drop(columns=[*hidden, "spawn_at"], errors="ignore").assign(**changed)
    return workload._derived(jobs, known.workflows)
