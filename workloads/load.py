"""Works out the load that a workload offers to a cluster."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.cluster import Cluster
from sim.cluster.layout import Layout
from sim.cluster.placement import is_feasible
from sim.model.columns import numbers, rows_named_in
from sim.model.demands import demands_of


def can_run(jobs: pd.DataFrame, cluster: Cluster) -> NDArray[np.bool_]:
    """Return which jobs fit the empty cluster in every resource, and wait for no job that does not."""
    layout = Layout(cluster)
    demands, demand_of_job = demands_of(jobs, layout)
    runs = np.array([is_feasible(layout, demand) for demand in demands], bool)[demand_of_job]
    lost = np.flatnonzero(~runs).tolist()
    if lost:
        children: dict[int, list[int]] = {}
        for row, parents in rows_named_in(jobs, "after").items():
            for parent in parents:
                children.setdefault(parent, []).append(row)
        while lost:
            row = lost.pop()
            runs[row] = False
            lost += children.pop(row, [])
    return runs


def offered_load(jobs: pd.DataFrame, cluster: Cluster) -> float | None:
    """Return the jobs' work, before any limit applies, over what the nodes can do from first submission to last."""
    if jobs.empty:
        return None
    span = float(jobs["submit"].max() - jobs["submit"].min())
    if not span:
        return None
    work = float(np.nansum(cores_of(jobs, cluster).to_numpy() * numbers(jobs, "runtime")))
    return work / (cluster._pace * span)


def cores_of(jobs: pd.DataFrame, cluster: Cluster | None) -> "pd.Series[float]":
    """Return each job's cores. A job given in nodes or sockets counts at the cluster's mean size of those."""
    cores = pd.Series(numbers(jobs, "cores"))
    if cluster:
        sockets = sum(node.sockets or 1 for node in cluster.nodes) if "sockets" in jobs else 1
        for unit, count in (("nodes", len(cluster.nodes)), ("sockets", sockets)):
            cores = cores.fillna(pd.Series(numbers(jobs, unit) * cluster.cores / count))
    return cores
