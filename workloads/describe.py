"""The figures that characterise a workload."""

from typing import Any

import numpy as np
import pandas as pd

from sim.cluster import Cluster
from sim.intake import numbers
from workloads.workload import Workload


def describe(workload: Workload, cluster: Cluster | None) -> dict[str, Any]:
    """Work is before any limit applies. A job given in nodes counts at the cluster's mean node size."""
    jobs, report = workload.jobs, workload.report
    per_node = cluster.cores / len(cluster.nodes) if cluster else np.nan
    cores = pd.Series(numbers(jobs, "cores")).fillna(pd.Series(numbers(jobs, "nodes") * per_node))
    runtime, limit = jobs["runtime"], pd.Series(numbers(jobs, "walltime"))
    span = float(jobs["submit"].max() - jobs["submit"].min())
    work = float((cores * runtime).sum(skipna=False))
    figures = {
        "rows_read": report.read,
        "rows_skipped": report.skipped,
        "rows_changed": report.changed,
        "jobs": len(jobs),
        "users": int(jobs["user"].nunique()) if "user" in jobs else None,
        "span": span,
        "core_seconds": work,
        "offered_load": work / (cluster.cores * span) if cluster and span else None,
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
