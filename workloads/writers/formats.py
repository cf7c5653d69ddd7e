"""Writes a workload in the format that is asked for, and names what that format cannot hold."""

from io import BytesIO

import pandas as pd

from sim.base.errors import InputError, suggest
from sim.cluster.cluster import Cluster
from workloads.tabular.export import columns_with_formulas, listed, to_csv
from workloads.workload import Workload
from workloads.writers.batsim import to_batsim
from workloads.writers.header import MACHINE_KEYS, header_of, without_header
from workloads.writers.swf import to_swf

WRITTEN = ("swf", "csv", "parquet", "batsim")


def write_workload(workload: Workload, format: str, cluster: Cluster | None) -> tuple[bytes, list[str]]:
    """Return the file's content, and a sentence on each thing that the format could not hold.

    `cluster` takes the place of the machine in the workload's header, and gives Batsim's `nb_res`.
    """
    if format not in WRITTEN:
        raise InputError(f"cannot write {format!r}; {suggest(format, WRITTEN)}")
    jobs = workload._checked
    if format in ("swf", "batsim") and ("cores" not in jobs or jobs["cores"].isna().any()):
        raise InputError(f"{format} needs every job's size in cores; add that column, or write csv or parquet")
    losses = ["the table of workflows is not written"] if workload._workflow_lines() else []
    if format == "csv":
        return _encoded(to_csv(jobs)), [*losses, *without_header(workload, format), *_csv_losses(jobs)]
    if format == "batsim":
        text, more = to_batsim(jobs, cluster.cores if cluster else None)
        return _encoded(text), [*losses, *without_header(workload, format, MACHINE_KEYS), *more]
    header, header_losses = header_of(workload, cluster)
    if format == "parquet":
        return _parquet(jobs, header), losses + header_losses
    text, more = to_swf(jobs, header)
    return _encoded(text), [*losses, *header_losses, *more]


def _encoded(text: str) -> bytes:
    """Return the text as UTF-8. JSON can spell half of a character, which is written as its escape."""
    return text.encode(errors="backslashreplace")


def _csv_losses(jobs: pd.DataFrame) -> list[str]:
    columns = columns_with_formulas(jobs)
    if not columns:
        return []
    return [f"in {listed(columns)}, text that a spreadsheet would run gets an apostrophe; parquet keeps it as it is"]


def _parquet(jobs: pd.DataFrame, header: dict[str, str]) -> bytes:
    jobs = jobs.copy(deep=False)
    jobs.attrs = {"header": header}
    buffer = BytesIO()
    try:
        jobs.to_parquet(buffer)
    except UnicodeError:
        raise InputError("some of the workload's text is not Unicode, which parquet needs; write csv") from None
    return buffer.getvalue()
