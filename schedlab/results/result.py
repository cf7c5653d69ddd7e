"""`Result`, the outcome of one run, and `load`, which opens a saved one."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import simpy

from policies.base import Policy, option_fields
from policies.registry import LOGS, POLICIES, STATUS_PAGES
from schedlab.atomic_files import as_path, file_errors, replacing
from schedlab.inputs.moments import Moment, seconds_at
from schedlab.inputs.policy_loader import describe_options
from schedlab.results import storage
from schedlab.results.explanation import explain_job
from schedlab.results.formatting import flat_options, headline
from schedlab.version import VERSION
from sim.base.errors import InputError, suggest
from sim.base.html import as_html
from sim.base.options import MAX_SECONDS
from sim.cluster.cluster import Cluster
from sim.results.breakdown import breakdown
from sim.results.difference import difference, outcomes
from sim.results.groups import PERIODS, group_keys
from sim.results.status import Status, origin_in, plain_status
from sim.results.trimming import Span
from sim.results.wait_history import WaitHistory
from sim.results.workflow_table import workflows_table


def _versions() -> dict[str, str]:
    libraries = {library.__name__: library.__version__ for library in (simpy, np, pd)}
    return {"schedlab": VERSION, "python": platform.python_version(), **libraries}


_VERSIONS = _versions()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Holds the tables and figures of one run. Get one from `run` or `load`."""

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
    energy: dict[str, float] | None = None
    """The joules in each class, in a run with `power`."""
    power: pd.DataFrame | None = None
    """In such a run, the watts that the cluster draws from each `time` on, in all and by part."""
    policy: Policy | None = None
    """The instance that ran. A result that was loaded or pickled has none."""

    def __getstate__(self) -> dict[str, Any]:
        """Leave the policy out of a pickle, since its code may not travel."""
        return vars(self) | {"policy": None}

    @cached_property
    def workflows(self) -> pd.DataFrame:
        """Return a table with one row per workflow, and its makespan."""
        return workflows_table(self.jobs)

    def wait_intervals(self, job_id: int | str | None = None, *, at: Moment | None = None) -> pd.DataFrame:
        """Return the intervals that `waits` adds up: those of one job, or those that cover one moment."""
        row = None if job_id is None else self._row_of(job_id)
        intervals = self._history.intervals(row, None if at is None else seconds_at("at", at, origin_in(self)))
        ids = self.jobs["job_id"].loc[intervals.pop("row").to_numpy()]
        intervals.insert(0, "job_id", ids.reset_index(drop=True))
        return intervals

    def explain(self, job_id: int | str) -> str:
        """Return one job's history as text: each wait with its reason, and each attempt with its nodes and end."""
        job = self.jobs.loc[self._row_of(job_id)].to_dict()
        attempts = self.attempts[self.attempts["job_id"] == job["job_id"]]
        return explain_job(job, self.wait_intervals(job_id), attempts, self.cluster, origin_in(self))

    def breakdown(self, by: str | Sequence[str]) -> pd.DataFrame:
        """Return counts, waits, slowdown and core-hours for each group of jobs, and the log's waits if it has them.

        `by` is a column of `jobs` such as `"user"`, or `"size"`, `"length"`, `"day"`, `"week"` or `"month"`, or a list.
        """
        return breakdown(self.jobs, self.attempts, self._measured, self._groups(by))

    def difference(self, base: "Result", by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Return how each group of jobs fares here against `base`, or all jobs in one row. `by` is as in `breakdown`.

        Times are compared over the jobs that ended in the same way in both runs, beside the counts of those `lost`.
        """
        if not isinstance(base, Result):
            raise InputError(f"difference: a {type(base).__name__} is not a result; give one of sl.run or sl.load")
        own, other = (outcomes(run.jobs, run.attempts, run._measured) for run in (self, base))
        if by is not None:
            return difference(own, other, self._groups(by), base._groups(by))
        own_keys, base_keys = (pd.DataFrame({"all": 0}, run.jobs.index) for run in (self, base))
        return difference(own, other, own_keys, base_keys).drop(columns="all")

    def _groups(self, by: str | Sequence[str]) -> pd.DataFrame:
        return group_keys(self.jobs, by, origin_in(self))

    @property
    def _measured(self) -> "pd.Series[bool]":
        """Tell for each job whether the summary counts it, which it does not in the warm-up and cool-down."""
        last = self.summary["measured_to"] if self.settings.get("cool_down") else None
        return Span(self.summary.get("measured_from", -float("inf")), last).covers(self.jobs["submit"])

    @property
    def _recorded_cores(self) -> int:
        """Return the cores of the cluster that the log comes from, which is that before any nodes were added."""
        before = self.settings.get("cluster", {}).get("before")
        return int(before["cores"]) if before else self.cluster.cores

    @property
    def _policy_name(self) -> str:
        return str(self.settings["policy"]["name"])

    @property
    def _chosen_options(self) -> dict[str, Any]:
        """Return the policy's options that are not at their defaults, as far as the defaults are known."""
        return self._unusual(self.settings["policy"]["options"])

    def _unusual(self, options: dict[str, Any]) -> dict[str, Any]:
        usual = describe_options(POLICIES.get(self._built_in_policy, Policy)())
        return {name: value for name, value in options.items() if name not in usual or usual[name] != value}

    @property
    def _label(self) -> str:
        """Return the label of its case, or else the policy with the options that the user gave, not the site."""
        if "label" in self.settings:
            return str(self.settings["label"])
        if "case" in self.settings:
            return str(self.settings["case"]["label"])
        policy = self.settings["policy"]
        if "typed" in policy:
            return str(policy["typed"])
        typed = flat_options(self._unusual(policy["options"] | policy.get("before_site", {})))
        return f"{self._policy_name}:{','.join(map('='.join, typed.items()))}".rstrip(":")

    def _table(self, name: str) -> pd.DataFrame:
        """Return the table with a name that `check_table_name` has passed."""
        if name.startswith("by_"):
            return self.breakdown(name.removeprefix("by_").split("+"))
        content = getattr(self, name)
        if content is None:
            raise InputError(f"table: the run has no {name}; set power, as in idle=100,busy=300")
        return pd.DataFrame([content]) if isinstance(content, dict) else content

    def status(self, at: Moment) -> Status:
        """Return the `nodes` and `jobs` at one moment. Under `pj` and `pbs` they look as in the original system."""
        return STATUS_PAGES.get(self._built_in_policy, plain_status)(self, moment_of(at, origin_in(self)))

    def log(self) -> list[str]:
        """Return the lines that the original system would have logged."""
        if self._built_in_policy not in LOGS:
            raise InputError(f"only {', '.join(LOGS)} has a log; use explain for one job, or status for one moment")
        return LOGS[self._built_in_policy](self)

    @property
    def _built_in_policy(self) -> str:
        """Return the name of the built-in policy that ran, or an empty text if it was the user's own."""
        policy = self.settings["policy"]
        # A user's function of the same name lacks the built-in policy's own options.
        own = option_fields(POLICIES.get(policy["name"], Policy)()).keys() - option_fields(Policy()).keys()
        has_own = not own.isdisjoint(policy["options"])
        return str(policy["name"]) if policy.keys().isdisjoint(("file", "source")) and has_own else ""

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a folder that `load` reads. The folder appears whole or not at all."""
        with replacing(as_path(folder), storage.own_files, overwrite) as draft:
            self._write(draft)

    def _write(self, folder: Path) -> None:
        storage.write({each.name: getattr(self, each.name) for each in fields(self)}, folder)

    def _row_of(self, job_id: int | str) -> int:
        wanted = str(job_id).encode(errors="backslashreplace").decode()
        rows = self.jobs.index[self.jobs["job_id"].astype(str) == wanted]
        if rows.empty:
            raise InputError(f"there is no job {job_id!r} in this result; ids look like {self.jobs['job_id'].iloc[0]}")
        return int(rows[0])

    def __repr__(self) -> str:
        """Name the policy and the workload, and count the completed jobs."""
        policy, workload = self.settings["policy"]["name"], self.settings["workload"]["name"]
        return f"<Result of {policy} on {workload}: {self.summary['completed']:,} of {len(self.jobs):,} jobs completed>"

    def _repr_html_(self) -> str:
        title = f"{self._label} on {self.settings['workload']['name']}"
        return as_html(title, pd.DataFrame([headline(self.summary)]), self.warnings)


def check_table_name(name: str) -> str:
    """Return the name of a result's table in its usual spelling, and refuse an unknown one."""
    breakdowns = (f"by_{name}" for name in ("user", "queue", "size", "length", *PERIODS))
    known = (*storage.TABLES, "workflows", "ledger", "lost_work", "energy", "power", "summary", *breakdowns)
    plain = str(name).strip().lower()
    if plain not in known and not re.fullmatch(r"by_\w+(\+\w+)*", plain):
        raise InputError(f"table: unknown table {name!r}; {suggest(plain, known)}")
    return plain


def moment_of(time: Moment, origin: datetime | None) -> float:
    """Return a time or a date as seconds, and refuse one that cannot be in a run."""
    seconds = seconds_at("time", time, origin)
    if not 0 <= seconds <= 2 * MAX_SECONDS:
        raise InputError(f"time: {time} is not on the workload's clock; give a time from 0 up, within the run")
    return seconds


def load(folder: str | PathLike[str]) -> Result:
    """Open a saved result."""
    path = as_path(folder)
    with file_errors(path, "read"):
        return Result(**storage.read(path))
