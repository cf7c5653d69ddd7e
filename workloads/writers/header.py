"""Works out the header of a written workload, and what a format with none loses."""

from sim.cluster.cluster import Cluster
from workloads.tabular.clock import TEN_YEARS
from workloads.tabular.export import listed
from workloads.workload import Workload

MACHINE_KEYS = ("maxnodes", "maxprocs")
CALENDAR_KEYS = ("unixstarttime", "timezone", "timezonestring")
COUNT_KEYS = ("version", "maxjobs", "maxrecords")
"""These describe one SWF file and not its workload, so they are written afresh."""


def machine_entries(cluster: Cluster) -> dict[str, str]:
    """Return the entries that give the cluster's size."""
    return {"maxnodes": str(len(cluster.nodes)), "maxprocs": str(cluster.cores)}


def header_of(workload: Workload, cluster: Cluster | None) -> tuple[dict[str, str], list[str]]:
    """Return the workload's header with its date of time 0 and the cluster, and what it cannot say of those."""
    header = {key: value for key, value in workload.header.items() if key not in COUNT_KEYS}
    losses = []
    if workload.origin is not None:
        header.pop("unixstarttime", None)
        start = workload.origin.timestamp()
        has_unix_times = start == 0 and workload.jobs["submit"].min() > TEN_YEARS
        if has_unix_times or (start > 0 and start.is_integer()):
            header["unixstarttime"] = str(int(start))
        else:
            losses.append(f"the date of time 0, {workload.origin}, is not written; give it to a run as origin")
    if workload._zone not in (None, "UTC") and "timezonestring" not in header:
        losses.append(f"the time zone, {workload._zone}, is not written; give it to a run as origin")
    if cluster:
        header |= machine_entries(cluster)
        if not _is_plain(cluster):
            losses.append(
                "of the cluster, only its numbers of nodes and cores are written; give a run the same cluster"
            )
    return header, losses


def _is_plain(cluster: Cluster) -> bool:
    """Return whether the numbers of nodes and cores say all that there is, other than the nodes' names."""
    cores = cluster.nodes[0].cores
    for node in cluster.nodes:
        has_more = node.memory or node.gpus or node.sockets or node.groups or node.packages or node.kind
        if has_more or node.cores != cores or node.speed != 1:
            return False
    return True


def without_header(workload: Workload, format: str, kept: tuple[str, ...] = ()) -> list[str]:
    """Return what a format with no header loses. It has its own place for the entries in `kept`."""
    header = workload.header
    losses = []
    if workload.origin is not None or not header.keys().isdisjoint(CALENDAR_KEYS):
        losses.append(f"{format} has no place for the date of time 0 or its time zone; give them to a run as origin")
    others = [key for key in header if key not in (*CALENDAR_KEYS, *COUNT_KEYS, *kept)]
    if others:
        losses.append(f"{format} has no place for the header's {listed(others)}")
    return losses
