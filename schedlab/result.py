"""The outcome of one run, in memory and on disk."""

import json
import platform
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

import schedlab
from policies.registry import LOGS, STATUS_PAGES
from schedlab.folders import replacing
from schedlab.story import tell
from sim.cluster import Cluster
from sim.errors import InputError
from sim.moment import Status, plain_status
from sim.options import MAX_SECONDS
from sim.units import parse_duration
from sim.wait_history import WaitHistory
from sim.workflow_table import workflows_table
from workloads.clusters import nodes_table, read_cluster

FORMAT = 2
MANIFEST = "result.json"

TABLES = ("jobs", "attempts", "waits", "outages", "holds")
_HISTORY = ("reasons", "spells", "cohorts")
_FIGURES = ("summary", "ledger", "lost_work", "settings", "warnings", "notes", "versions")
FILES = frozenset(
    {
        MANIFEST,
        *(f"{name}.parquet" for name in (*TABLES, "nodes")),
        *(f"wait_{name}.parquet" for name in _HISTORY),
    }
)


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("simpy", "numpy", "pandas")}
    return {"schedlab": schedlab.__version__, "python": platform.python_version(), **libraries}


_VERSIONS = _versions()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Get one from `run` or `load`. docs/results.md defines every column and figure."""

    summary: dict[str, Any]
    jobs: pd.DataFrame
    attempts: pd.DataFrame
    waits: pd.DataFrame
    outages: pd.DataFrame
    holds: pd.DataFrame
    ledger: dict[str, float]
    lost_work: dict[str, float]
    cluster: Cluster
    settings: dict[str, Any]
    warnings: list[str]
    notes: list[str]
    versions: dict[str, str] = field(default_factory=_VERSIONS.copy)
    _history: WaitHistory

    @cached_property
    def workflows(self) -> pd.DataFrame:
        """One row per workflow, with its makespan."""
        return workflows_table(self.jobs)

    def wait_intervals(self, job_id: int | str | None = None, *, at: float | str | None = None) -> pd.DataFrame:
        """The stretches behind `waits`: those of one job, or those that cover one moment."""
        row = None if job_id is None else self._row_of(job_id)
        intervals = self._history.intervals(row, None if at is None else parse_duration(at))
        ids = self.jobs["job_id"].loc[intervals.pop("row").to_numpy()]
        intervals.insert(0, "job_id", ids.reset_index(drop=True))
        return intervals

    def explain(self, job_id: int | str) -> str:
        """One job's story: each wait with its reason, and each attempt with its nodes and its end."""
        job = self.jobs.loc[self._row_of(job_id)].to_dict()
        attempts = self.attempts[self.attempts["job_id"] == job["job_id"]]
        return tell(job, self.wait_intervals(job_id), attempts, self.cluster)

    def status(self, at: float | str) -> Status:
        """The `nodes` and `jobs` at one moment: as the original system shows them, under `pj` and `pbs`."""
        return STATUS_PAGES.get(self._built_in_policy, plain_status)(self, _moment(at))

    def log(self) -> list[str]:
        """The lines that the original system would have logged."""
        if self._built_in_policy not in LOGS:
            raise InputError(f"only {', '.join(LOGS)} has a log; use explain for one job, or status for one moment")
        return LOGS[self._built_in_policy](self)

    @property
    def _built_in_policy(self) -> str:
        policy = self.settings["policy"]
        # A user's function of the same name has only the options that all policies share.
        return str(policy["name"]) if "file" not in policy and len(policy["options"]) > 2 else ""

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a folder that `load` reads. It appears whole or not at all."""
        with replacing(Path(folder), FILES, overwrite) as draft:
            self._write(draft)

    def _write(self, folder: Path) -> None:
        tables = {name: getattr(self, name) for name in TABLES} | {"nodes": nodes_table(self.cluster)}
        tables |= {f"wait_{name}": getattr(self._history, name) for name in _HISTORY}
        for name, table in tables.items():
            mixed = [column for column in table if pd.api.types.infer_dtype(table[column]).startswith("mixed")]
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(folder / f"{name}.parquet")
        manifest = {"format": FORMAT} | {name: getattr(self, name) for name in _FIGURES}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    def _row_of(self, job_id: int | str) -> int:
        rows = self.jobs.index[self.jobs["job_id"].astype(str) == str(job_id)]
        if rows.empty:
            raise InputError(f"there is no job {job_id!r} in this result; ids look like {self.jobs['job_id'].iloc[0]}")
        return int(rows[0])

    def __repr__(self) -> str:
        policy, workload = self.settings["policy"]["name"], self.settings["workload"]["name"]
        return f"<Result of {policy} on {workload}: {self.summary['completed']:,} of {len(self.jobs):,} jobs completed>"


def _moment(time: float | str) -> float:
    try:
        seconds = parse_duration(time)
    except ValueError as error:
        raise InputError(f"time: {error}") from None
    if not 0 <= seconds <= 2 * MAX_SECONDS:
        raise InputError(f"time: {time} is not on the workload's clock; give a time from 0 up, within the run")
    return seconds


def load(folder: str | PathLike[str]) -> Result:
    """Open a saved result."""
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        inner = next(iter(sorted(folder.glob(f"*/{MANIFEST}"))), None)
        remedy = f"name one inside it, such as {inner.parent}" if inner else "give a folder written by --out or save()"
        raise InputError(f"{folder}: not a saved result; {remedy}")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] <= FORMAT:
            return _read(folder, manifest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder}: the result is damaged ({cause}); restore it or run again") from None
    raise InputError(f"{folder}: saved in format {manifest['format']}, newer than this schedlab reads; upgrade it")


def _read(folder: Path, manifest: dict[str, Any]) -> Result:
    def table(name: str) -> pd.DataFrame:
        if name == "holds" and manifest["format"] == 1:
            return pd.DataFrame(columns=["job_id", "workflow", "start", "end", "nodes", "core_ids"])
        return pd.read_parquet(folder / f"{name}.parquet")

    parts: dict[str, Any] = {name: manifest[name] for name in _FIGURES} | {name: table(name) for name in TABLES}
    history = WaitHistory(*(table(f"wait_{name}") for name in _HISTORY))
    return Result(**parts, cluster=read_cluster(table("nodes")).cluster, _history=history)
