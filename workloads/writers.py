"""Writes workloads and schedules in other simulators' formats."""

import json
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError, suggest
from sim.base.units import format_time
from sim.cluster.cluster import Cluster
from sim.model.columns import numbers
from workloads.tabular.export import one_line, to_csv
from workloads.workload import Workload

WRITTEN = ("swf", "csv", "parquet", "batsim")

_KEPT = {
    "swf": (
        "job_id",
        "submit",
        "runtime",
        "cores",
        "walltime",
        "memory",
        "user",
        "group",
        "queue",
        "executable",
        "partition",
        "recorded_start",
        "recorded_status",
    ),
    "batsim": ("job_id", "submit", "runtime", "cores", "walltime"),
}
_FINAL_STATES = {
    "completed": "COMPLETED_SUCCESSFULLY",
    "timeout": "COMPLETED_WALLTIME_REACHED",
    "failed": "COMPLETED_FAILED",
}


def write_workload(workload: Workload, format: str, cluster: Cluster | None) -> tuple[bytes, list[str]]:
    """Return the file's content, and a sentence on each thing that the format could not hold."""
    if format not in WRITTEN:
        raise InputError(f"cannot write {format!r}; {suggest(format, WRITTEN)}")
    jobs = workload._checked
    calendar = _calendar(workload)
    losses = []
    if workload._workflow_lines():
        losses.append("the table of workflows is not written")
    losses += _calendar_losses(workload, format, calendar)
    if format == "csv":
        return to_csv(jobs).encode(), losses
    if format == "parquet":
        return _parquet(jobs, workload.header, calendar), losses
    if "cores" not in jobs or jobs["cores"].isna().any():
        raise InputError(f"{format} needs every job's size in cores; add that column, or write csv or parquet")
    losses += _column_losses(jobs, format)
    if format == "batsim":
        resources = cluster.cores if cluster else int(jobs["cores"].max())
        return _batsim(jobs, resources).encode(), losses
    text, renumbered = _swf(jobs, cluster, calendar)
    losses += [f"{name} is renumbered, as SWF has only numbers" for name in renumbered]
    return text.encode(), losses


def _calendar_losses(workload: Workload, format: str, calendar: dict[str, str]) -> list[str]:
    """Return what the format loses of the date of time 0 and its zone. Only SWF and Parquet have a header for them."""
    if format in ("csv", "batsim"):
        if workload.origin is None and not calendar:
            return []
        return [f"{format} has no place for the date of time 0 or its time zone; give them to a run as origin"]
    losses = []
    if workload.origin is not None and "UnixStartTime" not in calendar:
        losses.append(f"the date of time 0, {workload.origin}, is not written; give it to a run as origin")
    if workload._zone not in (None, "UTC") and "TimeZoneString" not in calendar:
        losses.append(f"the time zone, {workload._zone}, is not written; give it to a run as origin")
    return losses


def _column_losses(jobs: pd.DataFrame, format: str) -> list[str]:
    left_out = [name for name in jobs.columns if name not in _KEPT[format]]
    return [f"{format} has no place for {', '.join(left_out)}"] if left_out else []


def _parquet(jobs: pd.DataFrame, header: dict[str, str], calendar: dict[str, str]) -> bytes:
    jobs = jobs.copy(deep=False)
    jobs.attrs = {"header": header | {key.lower(): value for key, value in calendar.items()}}
    buffer = BytesIO()
    jobs.to_parquet(buffer)
    return buffer.getvalue()


def _calendar(workload: Workload) -> dict[str, str]:
    """Return the entries of an SWF header that tie the workload's clock to a date and a zone."""
    keys = ("UnixStartTime", "TimeZone", "TimeZoneString")
    calendar = {key: workload.header[key.lower()] for key in keys if key.lower() in workload.header}
    if workload.origin is not None:
        calendar.pop("UnixStartTime", None)
        start = workload.origin.timestamp()
        if start > 0 and start.is_integer():
            calendar["UnixStartTime"] = str(int(start))
    return {key: one_line(value) for key, value in calendar.items()}


def _batsim(jobs: pd.DataFrame, resources: int) -> str:
    rows = jobs.reindex(columns=_KEPT["batsim"]).astype(object).itertuples(index=False)
    listed = [
        {"id": job_id, "subtime": submit, "res": cores, "profile": format_time(runtime)}
        | ({"walltime": limit} if limit == limit else {})
        for job_id, submit, runtime, cores, limit in rows
    ]
    profiles = {format_time(runtime): {"type": "delay", "delay": runtime} for runtime in jobs["runtime"].tolist()}
    return json.dumps({"nb_res": resources, "jobs": listed, "profiles": profiles}, indent=1) + "\n"


def _swf(jobs: pd.DataFrame, cluster: Cluster | None, calendar: dict[str, str]) -> tuple[str, list[str]]:
    """Return the jobs as SWF, and the columns whose names had to be replaced by numbers."""
    renumbered: list[str] = []

    def whole_numbers(name: str) -> Any:
        if name not in jobs:
            return np.nan
        if jobs[name].dropna().astype(str).str.fullmatch(r"0|[1-9][0-9]{0,14}").all():
            return pd.to_numeric(jobs[name]).to_numpy(dtype=float, na_value=np.nan)
        renumbered.append(name)
        return np.where(jobs[name].isna(), np.nan, pd.factorize(jobs[name])[0] + 1)

    def known(name: str) -> Any:
        return numbers(jobs, name) if name in jobs and pd.api.types.is_numeric_dtype(jobs[name]) else np.nan

    submit, cores = known("submit"), known("cores")
    fields = [
        whole_numbers("job_id"),
        submit,
        known("recorded_start") - submit,
        known("runtime"),
        cores,
        np.nan,
        np.nan,
    ]
    fields += [cores, known("walltime"), known("memory") / 1024 / cores, known("recorded_status")]
    fields += [*map(whole_numbers, ("user", "group", "executable", "queue", "partition")), np.nan, np.nan]
    rows = np.nan_to_num(np.column_stack(np.broadcast_arrays(*fields)), nan=-1)[np.argsort(submit, kind="stable")]
    header = {"Version": "2.2", "MaxJobs": len(jobs), **calendar}
    if cluster:
        header |= {"MaxNodes": len(cluster.nodes), "MaxProcs": cluster.cores}
    lines = [f"; {key}: {value}" for key, value in header.items() if value]
    lines += [" ".join(map(format_time, row)) for row in rows.tolist()]
    return "\n".join(lines) + "\n", renumbered


def schedule_as_swf(jobs: pd.DataFrame, attempts: pd.DataFrame, cluster: Cluster) -> str:
    """Return the schedule as SWF, with the simulated start and length of each job's last attempt."""
    last = attempts.sort_values("end", kind="stable").groupby("job_id").last().reindex(jobs["job_id"])
    status = jobs["state"].map({"completed": 1, "cancelled": 5, "rejected": 5, "unfinished": -1}).fillna(0)
    ran = {"recorded_start": last["start"].to_numpy(), "runtime": (last["end"] - last["start"]).to_numpy()}
    return _swf(jobs.assign(recorded_status=status, **ran), cluster, {})[0]


def schedule_for_evalys(jobs: pd.DataFrame, attempts: pd.DataFrame, workload: str) -> pd.DataFrame:
    """Return Batsim's table of jobs, a row per attempt. A later attempt is submitted when the one before it ends."""
    of_job = jobs.set_index("job_id").reindex(attempts["job_id"]).set_axis(attempts.index)
    chain = [name for name in ("job_id", "part") if name in attempts]
    submit = attempts.groupby(chain)["end"].shift().fillna(of_job["submit"])
    length = (attempts["end"] - attempts["start"]).round(6)
    return pd.DataFrame(
        {
            "job_id": attempts["job_id"],
            "workload_name": workload,
            "submission_time": submit,
            "requested_number_of_resources": attempts["allocated"],
            "requested_time": np.nan_to_num(numbers(of_job, "walltime"), nan=-1),
            "success": (attempts["outcome"] == "completed").astype(int),
            "final_state": attempts["outcome"].map(_FINAL_STATES).fillna("COMPLETED_KILLED"),
            "starting_time": attempts["start"],
            "execution_time": length,
            "finish_time": attempts["end"],
            "waiting_time": (attempts["start"] - submit).round(6),
            "turnaround_time": (attempts["end"] - submit).round(6),
            "stretch": (attempts["end"] - submit) / length.where(length > 0),
            "allocated_resources": attempts["core_ids"],
        }
    )
