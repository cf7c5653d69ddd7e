"""Reads a workload as a run would, and writes it in another format."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from schedlab.atomic_files import as_path, check_file, write_file
from schedlab.inputs.scenario import gather
from schedlab.inputs.settings import Settings
from schedlab.warning import ResultWarning
from sim.base.errors import InputError
from sim.cluster.cluster import Cluster
from workloads.site.clusters import cluster_in_header, read_cluster
from workloads.site.confinement import confine
from workloads.tabular.export import to_csv
from workloads.transforms.options import Transforms
from workloads.workload import Workload
from workloads.writers import anonymizing
from workloads.writers.formats import write_workload
from workloads.writers.header import MACHINE_KEYS

_ENDINGS = {".swf": "swf", ".csv": "csv", ".parquet": "parquet", ".json": "batsim", ".batsim": "batsim"}
_READING = {"cluster", "cluster_columns", "format", "columns", "strict", "node_counts", "workflows", "seed", "origin"}


class Reading(NamedTuple):
    """Holds a workload after its transforms, for a command that does not run it."""

    workload: Workload
    cluster: Cluster | None
    is_cluster_stated: bool
    """Whether the user gave the cluster, which is otherwise that of the header."""
    has_policy_files: bool
    """Whether the cluster's files configure a policy, and so may name users."""
    warnings: list[str]
    steps: list[str]
    """The notes of the transforms."""


def read_transformed(workload: Any, settings: dict[str, Any]) -> Reading:
    """Read the workload and the cluster that the settings give, and apply the transforms."""
    given = gather(workload, settings)
    given.pop("policies", None)
    chosen = Settings(**given)
    remarks = list(given.warnings)
    if chosen.origin is not None:
        remarks.append("origin applies only to runs, so it is not used here")
    jobs, cluster, has_policy_files = chosen.read_workload(), None, False
    if chosen.cluster is not None:
        site = read_cluster(chosen.cluster, chosen.cluster_columns)
        cluster, has_policy_files = site.cluster, bool(site.policies)
        remarks += [*site.findings, *confine(jobs, site).warnings]
    elif not jobs.header.keys().isdisjoint(MACHINE_KEYS):
        cluster = cluster_in_header(jobs)
    jobs, steps = chosen.transformed(jobs, cluster, chosen.seed)
    return Reading(jobs, cluster, chosen.cluster is not None, has_policy_files, remarks, steps)


def convert(
    workload: Any,
    file: str | PathLike[str],
    *,
    anonymize: bool = False,
    key: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> list[str]:
    """Write a workload to a file that ends in .swf, .csv, .parquet, or .json for Batsim, and return the warnings.

    They name whatever the file does not hold, and each is also issued as a `ResultWarning`. `anonymize` replaces
    users, groups, accounts and job names, and `key` is a CSV file to write their aliases to. The `settings` are
    `cluster`, those for reading a workload, and the transforms.
    """
    remarks = write_converted(workload, file, anonymize, key, overwrite, settings)
    for remark in remarks:
        warnings.warn(remark, ResultWarning, stacklevel=2)
    return remarks


def write_converted(
    workload: Any, file: Any, anonymize: bool, key: Any, overwrite: bool, settings: dict[str, Any]
) -> list[str]:
    """Do what `convert` does, but only return the warnings."""
    out, key_file = as_path(file), None if key is None else as_path(key)
    format = _ENDINGS.get(out.suffix.lower())
    if format is None:
        raise InputError(f"{out}: cannot write such a file; end its name in .swf, .csv, .parquet, or .json for Batsim")
    check_file(out, overwrite)
    if key_file:
        _check_key_file(key_file, out, anonymize, overwrite)
    reading = read_transformed(workload, settings)
    jobs, report = reading.workload, reading.workload.report
    remarks = [*reading.warnings, *report.findings(), *report.notes, *reading.steps, *_unused(settings)]
    if anonymize:
        jobs, aliases, more = anonymizing.anonymize(jobs)
        remarks += more
        if reading.has_policy_files:
            remarks.append(
                "the cluster's files stay as they are; if they name users or accounts, use key to rename those"
            )
    # A header is kept as it is, where the cluster that was made of it would add a number of nodes.
    cluster = reading.cluster if reading.is_cluster_stated or format == "batsim" else None
    content, losses = write_workload(jobs, format, cluster)
    if key_file:
        write_file(key_file, to_csv(aliases).encode(errors="backslashreplace"), overwrite)
    write_file(out, content, overwrite)
    return remarks + losses


def _check_key_file(key: Path, out: Path, anonymize: bool, overwrite: bool) -> None:
    if not anonymize:
        raise InputError("key: it lists the names that anonymize replaces; set that too")
    if key.resolve() == out.resolve():
        raise InputError(f"key: {key} is the file to convert to; give the key another name")
    check_file(key, overwrite)


def _unused(settings: dict[str, Any]) -> list[str]:
    """Return a warning for each setting that only a run could use."""
    unused = [name for name in settings if name not in _READING and name not in Transforms.model_fields]
    return [f"{name} applies only to runs, so it is not used here" for name in unused]
