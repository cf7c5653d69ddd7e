"""The commands that read a workload without running it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedlab.atomic_files import write_file
from schedlab.cli.options import Json, Overwrite, Source

if TYPE_CHECKING:
    from sim.cluster.cluster import Cluster
    from workloads.workload import Workload


def inspect(workload: Source = "demo", as_json: Json = False, **settings: Any) -> None:
    """Describe a workload, and the rows skipped or changed."""
    from schedlab.cli import show
    from workloads.describe import describe

    jobs, cluster, steps = _read(workload, settings)
    if as_json:
        print(json.dumps(describe(jobs, cluster), indent=2))
    else:
        show.workload(jobs, cluster, describe(jobs, cluster), steps)


def convert(
    workload: Source,
    out: Annotated[Path, typer.Argument(metavar="FILE", help="Ending in .swf, .csv, .parquet, or .json for Batsim.")],
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a workload in another format."""
    from schedlab.cli import terminal
    from workloads.writers import write_workload

    jobs, cluster, steps = _read(workload, settings)
    content, losses = write_workload(jobs, out.suffix.lower().removeprefix(".").replace("json", "batsim"), cluster)
    write_file(out, content, overwrite)
    terminal.warn([*jobs.report.findings(), *steps, *losses])


def _read(workload: str, settings: dict[str, Any]) -> "tuple[Workload, Cluster | None, list[str]]":
    """Return the transformed workload, the cluster if one is known, and the notes of the transforms."""
    from schedlab.cli import terminal
    from schedlab.inputs.scenario import gather
    from schedlab.inputs.settings import Settings
    from workloads.site.clusters import cluster_in_header, read_cluster

    given = gather(workload, settings)
    terminal.warn(given.warnings)
    given.pop("policies", None)
    chosen = Settings(**given)
    if chosen.origin is not None:
        terminal.warn(["origin applies only to runs, so it is not used here"])
    jobs, cluster = chosen.read_workload(), None
    if chosen.cluster is not None:
        site = read_cluster(chosen.cluster, chosen.cluster_columns)
        cluster = site.cluster
        terminal.warn([*site.findings, *site.confine(jobs)[1]])
    elif jobs.header.keys() & {"maxprocs", "maxnodes"}:
        cluster = cluster_in_header(jobs)
    jobs, steps = chosen.transformed(jobs, cluster, chosen.seed)
    return jobs, cluster, steps
