"""Writes jobs as a workload for Batsim 4, with a delay profile for each run time."""

import json
from typing import Any

import numpy as np
import pandas as pd

from sim.base.units import format_time
from sim.model.columns import numbers
from workloads.tabular.export import listed
from workloads.writers.outcomes import COMPLETED, FAILED, has_statuses, states_of, statuses_of

_SHORTEST = 1e-6
"""Batsim refuses a whole file in which a delay is not above 0."""
_PASSED_ON = ("user", "group", "queue")
"""Batsim gives these to the scheduler, as it does any field of a job."""
_BAD_ID = r'[!(),|}"\\]|w\d'
"""Batsim takes `!` or a workload's name, such as w0, for a prefix, and the other signs break its copy of the job."""


def to_batsim(jobs: pd.DataFrame, resources: int | None) -> tuple[str, list[str]]:
    """Return the file's text, and a sentence on each thing that it does not hold. A core becomes one resource."""
    losses = _column_losses(jobs)
    delays = np.maximum(numbers(jobs, "runtime").round(6), _SHORTEST)
    losses += _time_losses(jobs, delays)
    if resources is None:
        resources = _most_cores_at_once(jobs)
        losses.append(f"nb_res is only a guess, {resources:,}, the most cores known to be in use at once; give cluster")
    ids: list[Any] = jobs["job_id"].tolist()
    if jobs["job_id"].dtype != np.int64 and jobs["job_id"].str.contains(_BAD_ID).any():
        ids = list(range(1, len(jobs) + 1))
        losses.append("job_id is renumbered, as Batsim cannot read some of the ids")
    names, profiles = _profiles(jobs, delays)
    fields = {
        # Batsim takes a number as an id only if it has 32 bits.
        "id": [job_id if isinstance(job_id, int) and abs(job_id) < 2**31 else str(job_id) for job_id in ids],
        "subtime": _values(jobs["submit"]),
        "res": _values(jobs["cores"]),
        "profile": names,
        **{name: _values(jobs[name]) for name in ("walltime", *_PASSED_ON) if name in jobs},
    }
    job_lines = ",\n  ".join(
        json.dumps({key: value for key, value in zip(fields, row, strict=True) if value is not None})
        for row in zip(*fields.values(), strict=True)
    )
    profile_lines = ",\n  ".join(f'"{name}": {json.dumps(profile)}' for name, profile in profiles.items())
    parts = (f'"nb_res": {resources}', f'"jobs": [\n  {job_lines}\n ]', f'"profiles": {{\n  {profile_lines}\n }}')
    return "{\n " + ",\n ".join(parts) + "\n}\n", losses


def _values(column: "pd.Series[Any]") -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


def _failures(jobs: pd.DataFrame) -> Any:
    """Return which jobs failed by themselves, as `recorded_failures` tells them."""
    if has_statuses(jobs):
        return statuses_of(jobs) == FAILED
    return states_of(jobs).isin(["failed"]).to_numpy()


def _profiles(jobs: pd.DataFrame, delays: Any) -> tuple[list[str], dict[str, Any]]:
    """Return the name of each job's profile, and the profiles. That of a job that failed returns 1."""
    names, profiles = [], {}
    for delay, fails in zip(delays.tolist(), _failures(jobs).tolist(), strict=True):
        name = format_time(delay) + ("_fails" if fails else "")
        names.append(name)
        if name not in profiles:
            profiles[name] = {"type": "delay", "delay": delay} | ({"ret": 1} if fails else {})
    return names, profiles


def _most_cores_at_once(jobs: pd.DataFrame) -> int:
    """Return the most cores that the log's own starts put in use at once, and at least those of the largest job."""
    cores = numbers(jobs, "cores")
    if "recorded_start" not in jobs or not pd.api.types.is_numeric_dtype(jobs["recorded_start"]):
        return int(cores.max())
    start = numbers(jobs, "recorded_start")
    ran = start >= numbers(jobs, "submit")
    times = np.concatenate([start[ran], (start + numbers(jobs, "runtime"))[ran]]).round(6)
    changes = np.concatenate([cores[ran], -cores[ran]])
    in_use = changes[np.lexsort((changes, times))].cumsum()
    return int(in_use.max(initial=cores.max()))


def _column_losses(jobs: pd.DataFrame) -> list[str]:
    kept = {"job_id", "submit", "runtime", "cores", "walltime", *_PASSED_ON}
    if has_statuses(jobs) and jobs["recorded_status"].dropna().isin([FAILED, COMPLETED]).all():
        kept.add("recorded_status")
    if not has_statuses(jobs) and states_of(jobs).dropna().isin(["failed", "completed"]).all():
        kept.add("recorded_state")
    left_out = [name for name in jobs.columns if name not in kept and jobs[name].notna().any()]
    return [f"batsim has no place for {listed(left_out, 100)}"] if left_out else []


def _time_losses(jobs: pd.DataFrame, delays: Any) -> list[str]:
    losses = []
    instant = (numbers(jobs, "runtime").round(6) == 0).sum()
    if instant:
        losses.append(
            f"{instant:,} of {len(jobs):,} jobs have length 0, which Batsim refuses, "
            f"so they get a delay of {format_time(_SHORTEST)} s"
        )
    at_limit = (delays == numbers(jobs, "walltime")).sum()
    if at_limit:
        losses.append(f"{at_limit:,} of {len(jobs):,} jobs end exactly at their walltime, and Batsim will kill those")
    return losses
