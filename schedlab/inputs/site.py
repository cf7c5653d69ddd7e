"""Reads the site of a run, and says what of it does not apply."""

import hashlib
from collections.abc import Mapping
from typing import Any

from schedlab.inputs.settings import Settings
from sim.cluster.cluster import Cluster
from workloads.site.clusters import cluster_in_header, read_cluster
from workloads.site.origin import Origin
from workloads.site.reservations import Reservations, has_dates_without_clock, read_reservations
from workloads.site.resizing import resized
from workloads.site.site import Site
from workloads.workload import Workload


def site_of(settings: Settings, jobs: Workload) -> Site:
    """Return the site that the settings name, with any nodes added or removed."""
    if settings.cluster is None:
        return resized(Site(cluster_in_header(jobs)), settings.add_nodes)
    return resized(read_cluster(settings.cluster, settings.cluster_columns), settings.add_nodes)


def with_site_defaults(typed: Settings, given: Mapping[str, Any], site: Site, max_times: dict[str, float]) -> Settings:
    """Return the settings with those that the site's files give. The user's own go before them."""
    if not site.settings and not max_times:
        return typed
    return Settings(**{**site.settings, **given, "queue_max_walltime": max_times | typed.queue_max_walltime})


def reservations_of(settings: Settings, site: Site, workload: Workload, origin: Origin) -> Reservations:
    """Return the reservations that the user gave, or else the site's."""
    source = site.reservations if settings.reservations is None else settings.reservations
    if source is None:
        return Reservations()
    if settings.reservations is None and has_dates_without_clock(source, workload, origin):
        return Reservations(findings=[f"{source.source} is not used, as the workload has no dates; set origin"])
    read = read_reservations(source, site.known_nodes(), workload, origin)
    return read._replace(occurrences=site.on_cluster(read.occurrences))


def unapplied_limits(site: Site, built_in_name: str, workload: Workload) -> list[str]:
    """Return a warning if the site has limits or default memory, and the policy is not the one that applies them."""
    if built_in_name in site.policies or "slurm" not in site.policies:
        return []
    names, options = list(site.only_in_slurm), site.policies["slurm"][0]
    has_default = any(
        key.startswith("default_memory") for each in (options, *options["partitions"].values()) for key in each
    )
    has_memory = any(node.memory for node in site.cluster.nodes)
    if has_default and has_memory and ("memory" not in workload.jobs or workload.jobs["memory"].isna().any()):
        names.append("default memory")
    return (
        [f"this run is without the site's {' and '.join(names)}, which only the policy slurm applies"] if names else []
    )


def describe_cluster(site: Site) -> dict[str, Any]:
    """Return what a result records of the cluster: its size, any size before `add_nodes`, and a Slurm site's hash."""
    described: dict[str, Any] = _size(site.cluster)
    if site.before is not None:
        described["before"] = _size(site.before)
    if site.policies:
        described["sha256"] = hashlib.sha256(site.content().encode()).hexdigest()
    return described


def _size(cluster: Cluster) -> dict[str, Any]:
    return {"nodes": len(cluster.nodes), "cores": cluster.cores}
