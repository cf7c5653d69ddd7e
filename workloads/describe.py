"""The figures that characterise a workload."""

from typing import Any

import pandas as pd

from sim.cluster import Cluster
from sim.columns import numbers
from workloads.workload import Workload


def offered_load(jobs: pd.DataFrame, cluster: Cluster) -> float | None:
    """All the work, before any limit applies, over the capacity from the first submission to the last."""
    span = float(jobs["submit"].max() - jobs["submit"].min())
    return float((_cores(jobs, cluster) * jobs["runtime"]).sum()) / (cluster.cores * span) if span else None


def _cores(jobs: pd.DataFrame, cluster: Cluster | None) -> "pd.Series[float]":
    """A job given in nodes or sockets counts at the cluster's mean size of those."""
    cores = pd.Series(numbers(jobs, "cores"))
    if cluster:
        sockets = sum(node.sockets or 1 for node in cluster.nodes) if "sockets" in jobs else 1
        for unit, count in (("nodes", len(cluster.nodes)), ("sockets", sockets)):
            cores = cores.fillna(pd.Series(numbers(jobs, unit) * cluster.cores / count))
    return cores


def describe(workload: Workload, cluster: Cluster | None) -> dict[str, Any]:
    report = workload.report
    rows = {"rows_read": report.read, "rows_skipped": report.skipped, "rows_changed": report.changed}
    return rows | describe_jobs(workload.jobs, cluster)


def describe_jobs(jobs: pd.DataFrame, cluster: Cluster | None) -> dict[str, Any]:
    cores = _cores(jobs, cluster)
    runtime, limit = jobs["runtime"], pd.Series(numbers(jobs, "walltime"))
    span = float(jobs["submit"].max() - jobs["submit"].min())
    work = float((cores * runtime).sum(skipna=False))
    figures = {
        "jobs": len(jobs),
        "users": int(jobs["user"].nunique()) if "user" in jobs else None,
        "span": span,
        "core_seconds": work,
        "offered_load": offered_load(jobs, cluster) if cluster else None,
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
