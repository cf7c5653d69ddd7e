"""Defines `Workload`, and reads one from whatever the user has."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.base.errors import InputError
from sim.base.html import as_html
from workloads.readers.formats import FORMATS, read_file
from workloads.readers.input_file import Columns
from workloads.schema import node_counts as counts
from workloads.schema.columns import JOBS
from workloads.schema.jobs import check_jobs
from workloads.schema.recorded import OPEN, is_moment
from workloads.schema.workflows import read_workflows, with_defaults
from workloads.synthetic import lublin
from workloads.synthetic.generators import generate, is_generated
from workloads.tabular.clock import UNIX_EPOCH
from workloads.tabular.delimited import frame_of
from workloads.tabular.mapping import table_from_frame
from workloads.tabular.report import Report
from workloads.tabular.table import Table


class Workload:
    """Holds checked jobs, with a report on how they were read. Get one from `read_workload`."""

    def __init__(self, table: Table, name: str, header: Mapping[str, str], sha256: str | None = None) -> None:
        """Check the table's jobs. Without a file's `sha256`, the checked jobs are hashed."""
        jobs, origin = check_jobs(table)
        self.jobs: pd.DataFrame = jobs
        self.report: Report = table.report.build()
        self._first_fault = table.first_fault()
        self.name: str = name
        self.header: dict[str, str] = dict(header)
        """An SWF header's entries, by lower-case key."""
        self.origin: pd.Timestamp | None = origin
        """The date of time 0, where submissions were given as dates."""
        self._zone = table.zones.get("submit")
        """The zone or offset of those dates, if they had one."""
        self._read_with: dict[str, object] = {}
        self._read_whole: Callable[[], Workload] | None = None
        """Reads the source again with the jobs that had not ended, if rows were skipped."""
        self._copy_shifts: NDArray[np.float64] | None = None
        """If the jobs are copies, how much later each is than the job with its `original_id`."""
        self._as_read = jobs.copy()
        self._node_counts: str | None = None
        self._with_every_count: pd.DataFrame | None = None
        """The jobs as they were before `node_counts` took any count away."""
        self._set_workflows(None)
        self._sha256 = sha256 or _hash_of(jobs)

    def _with_edits(self) -> "Workload":
        """Return the workload checked and hashed afresh if the user has edited `jobs` or `workflows`."""
        if self.jobs.equals(self._as_read):
            return self if self.workflows.equals(self._workflows_as_read) else self._with_workflows(self.workflows)
        edited = Workload(table_from_frame(self.jobs, JOBS, is_checked=True), f"{self.name} (edited)", self.header)
        edited._read_with = self._read_with
        if edited.origin is None:
            edited.origin, edited._zone = self.origin, self._zone
        # Workflows whose tasks have all been taken out go with them.
        gone = set(self._workflows_as_read["workflow"]) - set(edited.workflows["workflow"])
        return edited._with_workflows(self.workflows[~self.workflows["workflow"].isin(gone)])

    def _derived(self, jobs: pd.DataFrame, workflows: pd.DataFrame) -> "Workload":
        """Return a copy with other, already checked, tables. It keeps the name, report and hash of what was read."""
        derived = copy(self)
        derived.jobs = derived._as_read = jobs
        derived.workflows = derived._workflows_as_read = workflows
        derived._checked = with_defaults(jobs, workflows)
        derived._with_every_count = derived._read_whole = None
        return derived

    def _with_open_jobs(self) -> "Workload":
        """Return the workload with the jobs that its log has as running or waiting, on the same clock."""
        if self._read_whole is None:
            return self
        whole = self._read_whole()
        if self._read_with.get("is_file") and whole._sha256 != self._sha256:
            raise InputError(f"{self.name} has changed since it was read; read it again")
        if self._node_counts is not None:
            whole = whole._with_node_counts(self._node_counts)
        if len(self.workflows):
            whole = whole._with_workflows(self.workflows)
        return whole._with_warnings(list(self.report._warnings))

    def _with_node_counts(self, choice: str) -> "Workload":
        """Return the workload with the node counts that `choice` keeps, whatever was chosen before."""
        whole = self._as_read if self._with_every_count is None else self._with_every_count
        jobs, warnings = counts.apply(whole, choice)
        chosen = copy(self)
        chosen._node_counts = choice
        chosen.jobs, chosen._as_read, chosen._with_every_count = jobs.copy(), jobs, whole
        chosen._checked = with_defaults(jobs, self.workflows)
        return chosen._with_warnings(warnings)

    def _without_copies(self) -> "Workload":
        """Return the workload for a run, which has no use for the second copy by which edits are noticed."""
        lean = copy(self)
        lean.jobs = self._as_read
        return lean

    def _with_warnings(self, warnings: list[str]) -> "Workload":
        """Return the workload with these warnings added to its report, leaving this one as it is."""
        if not warnings:
            return self
        warned = copy(self)
        warned.report = replace(self.report, _warnings=tuple(dict.fromkeys([*self.report._warnings, *warnings])))
        return warned

    def _workflow_lines(self) -> list[str]:
        """Return the rows of `workflows` that set any value, as lines of CSV to be hashed."""
        if self.workflows.empty:
            return []
        return self.workflows.set_index("workflow").dropna(how="all").to_csv().splitlines()[1:]

    def _with_workflows(self, source: Any) -> "Workload":
        workload = copy(self)
        workload._set_workflows(source)
        return workload

    def _set_workflows(self, source: Any) -> None:
        workflows, self._findings = read_workflows(source, self._as_read)
        self.workflows: pd.DataFrame = workflows
        """One row per workflow, with what belongs to the group."""
        self._workflows_as_read = workflows.copy()
        self._checked = with_defaults(self._as_read, workflows)

    def __repr__(self) -> str:
        """Show the name and the number of jobs."""
        return f"<Workload {self.name}: {len(self.jobs):,} jobs>"

    def _repr_html_(self) -> str:
        return as_html(f"{self.name}: {len(self.jobs):,} jobs", self.jobs, self.report.findings(), most_rows=5)


def _hash_of(jobs: pd.DataFrame) -> str:
    text = jobs.to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def read_workload(
    source: "str | PathLike[str] | pd.DataFrame | Workload",
    *,
    format: str | None = None,
    columns: Columns = None,
    strict: bool = False,
    seed: int = 0,
    workflows: "str | PathLike[str] | pd.DataFrame | None" = None,
    node_counts: str | None = None,
) -> Workload:
    """Read a trace or log (plain, .gz, .bz2 or .xz), check a DataFrame, or generate jobs from `seed`.

    The generators are `"demo"`, `"bags"` and `"workflows"`; the last two take options, as in `"bags:tasks=200"`.
    `format` is for a file whose name does not tell. `columns` maps our column names to the table's own,
    or lists the fields of a headerless sacct export. `strict` refuses a file with a bad row instead of skipping it.
    `workflows` is a table of what belongs to each group of tasks. `node_counts` says which of a log's jobs keep
    their number of nodes: all (`"allocated"`), those that asked for several (`"requested"`), or none (`"ignore"`).
    """
    return read_log(source, format, columns, strict, seed, workflows, node_counts, with_open_jobs=False)


def read_log(
    source: Any,
    format: str | None,
    columns: Columns,
    strict: bool,
    seed: int,
    workflows: Any,
    node_counts: str | None,
    with_open_jobs: bool,
) -> Workload:
    """Do as `read_workload`. `with_open_jobs` keeps the jobs that a log has as running or waiting."""
    if not isinstance(format, str | None):
        raise InputError(f"format: {format!r} is not a name; choose from {', '.join(FORMATS)}")
    if not isinstance(columns, Mapping | Iterable | None):
        raise InputError(f"columns: {columns!r} is no mapping; write ours=theirs")
    if not isinstance(columns, Mapping | str | None):
        columns = tuple(map(str, columns))
    workload = _read_jobs(source, format, columns, seed, with_open_jobs)
    given = {"format": format, "columns": columns}
    unused = [name for name, value in given.items() if value and value != workload._read_with.get(name)]
    workload = workload._with_warnings([f"{name} has no effect on this kind of workload" for name in unused])
    if strict and workload._first_fault:
        raise InputError(f"{workload._first_fault}; correct it, or leave out strict")
    if node_counts is not None:
        workload = workload._with_node_counts(node_counts)
    return workload if workflows is None else workload._with_workflows(workflows)


def _read_jobs(source: object, format: str | None, columns: Columns, seed: int, with_open_jobs: bool) -> Workload:
    if isinstance(source, Workload):
        return source._with_edits()._with_open_jobs() if with_open_jobs else source._with_edits()
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        source = frame_of(source, "the workload")
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, columns, with_open_jobs)
    if not isinstance(source, str | PathLike):
        raise InputError(f'the workload is a {type(source).__name__}; give a path, a DataFrame or "demo"')
    if isinstance(source, str) and (source == "demo" or (format is None and is_generated(source))):
        return _generated(source, seed)
    if isinstance(source, str) and source.startswith("demo:") and not Path(source).exists():
        raise InputError("workload demo: it has no options; write such as lublin:jobs=5000,cores=256,load=0.8")
    return _from_file(Path(source), format, columns, with_open_jobs)


def _from_frame(frame: pd.DataFrame, columns: Columns, with_open_jobs: bool) -> Workload:
    mapping = dict(columns) if isinstance(columns, Mapping) else None
    table = table_from_frame(frame, JOBS, mapping)
    table.keeps_open_jobs = with_open_jobs
    workload = Workload(table, "DataFrame", {})
    workload._read_with = {"columns": mapping}
    if workload.report.skipped and not with_open_jobs:
        workload._read_whole = partial(_from_frame, frame.copy(), columns, True)
    return workload


def _from_file(path: Path, format: str | None, columns: Columns, with_open_jobs: bool) -> Workload:
    parsed, sha256 = read_file(path, format, columns, with_open_jobs)
    parsed.table.report.warn(*parsed.warnings)
    workload = Workload(parsed.table, path.name, parsed.header, sha256)
    workload._read_with = {"format": format, "columns": columns, "is_file": True}
    workload.origin = workload.origin or parsed.origin
    if workload.report.skipped and not with_open_jobs:
        workload._read_whole = partial(_from_file, path.absolute(), format, columns, True)
    counts_from_first = parsed.origin is not None and parsed.origin != UNIX_EPOCH
    return _on_the_usual_clock(workload) if parsed.table.keeps_open_jobs and counts_from_first else workload


def _on_the_usual_clock(workload: Workload) -> Workload:
    """Count from the first job that has ended, as a log does that is read without its open jobs."""
    jobs = workload.jobs
    first = jobs["submit"][~jobs[OPEN]].min()
    if not first > 0:
        return workload
    moments = [name for name in jobs.columns if name in ("submit", "not_before") or is_moment(name)]
    moved = workload._derived(jobs.assign(**{name: jobs[name] - first for name in moments}), workload.workflows)
    moved.origin = workload.origin and workload.origin + pd.Timedelta(seconds=first)
    return moved


def _generated(name: str, seed: int) -> Workload:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed: {seed!r} is not allowed; give a whole number from 0 up")
    if name == "demo":
        return Workload(table_from_frame(lublin.demo_jobs(seed), JOBS, is_checked=True), name, lublin.DEMO_HEADER)
    jobs, header, warnings = generate(name, seed)
    return Workload(table_from_frame(jobs, JOBS, is_checked=True), name, header)._with_warnings(warnings)
