"""Applies a study's transforms to a workload before it is replayed."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError, suggest
from sim.base.options import MAX_SECONDS
from sim.base.random_streams import stream
from sim.base.units import format_time, parse_duration, parse_size
from sim.cluster.cluster import Cluster
from sim.model.job import RUNTIME_PREFIX
from workloads.load import can_run, offered_load
from workloads.schema.workflows import with_defaults
from workloads.transforms import replicas
from workloads.transforms.options import CONDITION, Transforms
from workloads.transforms.selection import Batch, places
from workloads.workload import Workload

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


def apply_transforms(
    options: Transforms, workload: Workload, cluster: Cluster | None, seed: int
) -> tuple[Workload, list[str]]:
    """Return the new workload, and a note on each step that left jobs out."""
    if options.model_fields_set.isdisjoint(Transforms.model_fields):
        return workload, []
    batch = Batch(workload.jobs, workload.workflows)
    first = float(batch.jobs["submit"].min())
    if options.filter:
        batch = batch.keep(np.all([_meets(batch.jobs, each) for each in options.filter], axis=0), "filter")
        batch = replace(batch, notes=(*batch.notes, *_unmet_names(workload.jobs, options.filter)))
    if options.window:
        (from_start, start), (from_end, end) = (places(batch.jobs, each, first) for each in options.window)
        batch = batch.keep((start <= from_start) & (from_end < end), "window")
    if options.replicate == "windows":
        batch = replicas.window(batch, options.replicate_window, seed)
    elif options.replicate == "samples":
        batch = replicas.sample(batch, options.replicate_window, stream(seed, "replicate"))
    elif options.replicate == "weeks":
        batch = replicas.resampled_weeks(batch, stream(seed, "replicate"))
    elif options.replicate == "shake":
        batch = replicas.shaken(batch, options.shake, stream(seed, "replicate"))
    if options.load:
        batch = _at_load(batch, cluster, options.load)
    derived = workload._derived(_with_limits(options, batch.jobs), batch.workflows)
    derived._copy_shifts = batch.copy_shifts
    return derived, list(batch.notes)


def _with_limits(options: Transforms, jobs: pd.DataFrame) -> pd.DataFrame:
    """Return the jobs with the limits that `limit_factor` or `limit_accuracy` gives them."""
    runtime = jobs["runtime"]
    if options.limit_factor and options.limit_accuracy is not None:
        raise InputError("limit_factor and limit_accuracy both set the limits; keep one")
    if options.limit_factor:
        limits = runtime * options.limit_factor
    elif options.limit_accuracy is None:
        return jobs
    elif "walltime" not in jobs or jobs["walltime"].isna().all():
        raise InputError("limit_accuracy: the workload has no limits; make some with limit_factor")
    else:
        limits = jobs["walltime"] - options.limit_accuracy * (jobs["walltime"] - runtime).clip(lower=0)
    # A limit of 0 would mean none.
    return jobs.assign(walltime=limits.round(6).clip(upper=MAX_SECONDS).mask(limits < 1e-6, 1.0))


def _meets(jobs: pd.DataFrame, condition: str) -> Any:
    """Tell for each job whether it meets the condition. An empty cell meets only `!=`."""
    found = CONDITION.fullmatch(condition)
    assert found
    name, sign, text = found.groups()
    if (column := name if name in jobs else name.lower()) not in jobs:
        raise InputError(f"filter: the workload has no column {name!r}; {suggest(name, jobs.columns)}")
    cells = jobs[column]
    values: list[Any] = [word.strip() for word in text.split("+")]
    if pd.api.types.is_bool_dtype(cells):
        cells, values = cells.astype("string").str.lower(), [word.lower() for word in values]
    elif pd.api.types.is_numeric_dtype(cells):
        try:
            values = list(map(parse_size if column == "memory" else parse_duration, values))
        except ValueError as error:
            raise InputError(f"filter: {column}: {error}") from None
    if sign in ("=", "==", "!="):
        return cells.isin(values).to_numpy(dtype=bool) != (sign == "!=")
    if len(values) > 1 or isinstance(values[0], str):
        raise InputError(f"filter: {sign} compares a column of numbers with one value; use = or != for {column}")
    return _COMPARISONS[sign](cells, values[0]).fillna(False).to_numpy(dtype=bool)


def _unmet_names(jobs: pd.DataFrame, conditions: tuple[str, ...]) -> list[str]:
    """Return a note on each name in the conditions that no job has, as a misspelt one would go unnoticed."""
    notes = []
    for found in filter(None, map(CONDITION.fullmatch, conditions)):
        name, _, text = found.groups()
        if pd.api.types.is_string_dtype(jobs[name if name in jobs else name.lower()]):
            unmet = [word for word in text.split("+") if word.strip() and not _meets(jobs, f"{name}={word}").any()]
            notes += [f"filter names the {name} {word.strip()!r}, which no job has" for word in unmet]
    return notes


def _at_load(batch: Batch, cluster: Cluster | None, load: float) -> Batch:
    """Return the batch at this offered load, with the gaps between submissions all stretched or shrunk alike."""
    if cluster is None:
        raise InputError("load: it depends on the machine; set cluster too")
    if not (counted := can_run(with_defaults(batch.jobs, batch.workflows), cluster)).any():
        raise InputError("load: no job fits the cluster; choose a larger one")
    if not (offered := offered_load(batch.jobs[counted], cluster)):
        raise InputError("load: all jobs that fit the cluster are submitted at once, or have no work; leave it out")
    notes = list(batch.notes)
    if left_out := int((~counted).sum()):
        notes.append(f"load leaves out the work of {left_out:,} of {len(counted):,} jobs, which the cluster cannot run")
    if any(column.startswith(RUNTIME_PREFIX) for column in batch.jobs.columns):
        notes.append("load goes by runtime and the nodes' speed, and not by the runtime_on columns")
    batch, submit = replace(batch, notes=tuple(notes)), batch.jobs["submit"].to_numpy()
    shifts = (submit - submit[counted].min()).clip(min=0) * (offered / load - 1)
    if (last := float((submit + shifts).max())) > MAX_SECONDS:
        raise InputError(f"load: the last job would arrive at {format_time(last)}, past the limit; raise the load")
    return batch.shifted(shifts.round(6))
