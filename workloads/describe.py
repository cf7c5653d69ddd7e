"""Works out the figures that characterise a workload."""

from typing import Any

import pandas as pd

from sim.cluster.cluster import Cluster
from sim.model.columns import numbers
from workloads.load import can_run, cores_of, offered_load
from workloads.workload import Workload


def describe(workload: Workload, cluster: Cluster | None) -> dict[str, Any]:
    """Return the counts of rows read, skipped and changed, followed by the figures of `describe_jobs`."""
    report = workload.report
    rows = {"rows_read": report.read, "rows_skipped": report.skipped, "rows_changed": report.changed}
    return rows | describe_jobs(workload._checked, cluster)


def describe_jobs(jobs: pd.DataFrame, cluster: Cluster | None) -> dict[str, Any]:
    """Return the jobs' count, sizes, run times, limits and load, with None for a figure that is unknown."""
    cores = cores_of(jobs, cluster)
    runtime, limit = jobs["runtime"], pd.Series(numbers(jobs, "walltime"))
    span = float(jobs["submit"].max() - jobs["submit"].min())
    work = float((cores * runtime).sum(skipna=False))
    figures = {
        "jobs": len(jobs),
        "users": int(jobs["user"].nunique()) if "user" in jobs else None,
        "span": span,
        "core_seconds": work,
        "offered_load": offered_load(jobs[can_run(jobs, cluster)], cluster) if cluster else None,
        "median_cores": float(cores.quantile(0.5)),
        "max_cores": float(cores.max()),
        "median_runtime": float(runtime.median()),
        "max_runtime": float(runtime.max()),
        "zero_runtime": int((runtime == 0).sum()),
        "no_limit": int(limit.isna().sum()),
        "over_limit": int((runtime > limit).sum()),
        "median_limit_used": float((runtime / limit).quantile(0.5)),
    }
    return {name: None if value != value else value for name, value in figures.items()}
