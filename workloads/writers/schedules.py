"""Writes a simulated schedule for the tools that draw or analyse one."""

import numpy as np
import pandas as pd

from sim.cluster.cluster import Cluster
from sim.model.columns import numbers
from workloads.writers.header import machine_entries
from workloads.writers.swf import to_swf

_FINAL_STATES = {
    "completed": "COMPLETED_SUCCESSFULLY",
    "timeout": "COMPLETED_WALLTIME_REACHED",
    "failed": "COMPLETED_FAILED",
}


def schedule_as_swf(jobs: pd.DataFrame, attempts: pd.DataFrame, cluster: Cluster) -> str:
    """Return the schedule as SWF, with the simulated start and length of each job's last attempt."""
    last = attempts.sort_values("end", kind="stable").groupby("job_id").last().reindex(jobs["job_id"])
    status = jobs["state"].map({"completed": 1, "cancelled": 5, "rejected": 5, "unfinished": -1}).fillna(0)
    ran = {"recorded_start": last["start"].to_numpy(), "runtime": (last["end"] - last["start"]).to_numpy()}
    return to_swf(jobs.assign(recorded_status=status, **ran), machine_entries(cluster))[0]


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
