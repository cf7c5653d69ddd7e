"""Reads and checks everything that one run needs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from policies.choices import choices_of
from policies.traits import take_from_site
from schedlab.inputs import unused
from schedlab.inputs.policy_loader import describe_options, make_policy
from schedlab.inputs.scenario import gather
from schedlab.inputs.settings import TABLES, Settings
from sim.base.dates import origin_text
from sim.base.errors import InputError
from sim.engine import Engine
from sim.model.columns import numbers, round_to_ticks
from sim.results.trimming import Span, measured_span
from workloads.schema.workflows import workflow_rules
from workloads.site.clusters import Site, cluster_in_header, read_cluster
from workloads.site.events import read_actions, read_outages
from workloads.site.origin import origin_of
from workloads.transforms.options import Transforms
from workloads.workload import Workload, read_workload


class PreparedRun:
    """The inputs of one run, with what its result should record and say about them."""

    def __init__(self, workload: Any, arguments: Mapping[str, Any]) -> None:
        """Read the inputs. `workload` may be a scenario file, which the other arguments override."""
        given = gather(workload, arguments)
        if given.pop("policies", None) and "policy" not in given:
            raise InputError("the scenario lists several policies; compare them, or choose one with policy")
        self._typed = typed = Settings(**given)
        self._given_twice = given.warnings
        self.policy, self._described = make_policy(typed.policy)
        jobs = _no_jobs(typed) if _is_empty(typed.workload) else typed.read_workload()._without_copies()
        self._site = site = _site_of(typed, jobs)
        as_read, self._strays = site.confine(jobs)
        if site.policies:
            take_from_site(self.policy, site.policies)
            self._described = self._described | {"options": describe_options(self.policy)}
        native = self.policy.native_settings() if typed.native else {}
        self._applied = applied = _with_site_limits(typed, given, site).resolved(native).without_dates(as_read)
        self.workload, self._steps = applied.transformed(as_read, site.cluster, applied.seed)
        if len(self.workload.jobs):
            self.span(self.workload.jobs)
        self._origin = origin_of(self.workload, applied.origin)
        self._outages, self._outage_findings = read_outages(
            applied.outages, site.cluster, self.workload, self._origin, applied.outage_columns
        )
        self._actions, self._action_findings = read_actions(
            applied.actions, as_read, self.workload, self._origin, applied.moving_jobs()
        )

    def make_engine(self) -> Engine:
        """Build the run."""
        applied = self._applied
        rules = applied.rules(
            outages=self._outages,
            actions=self._actions,
            reservations=(),
            origin=self._origin.date,
            workflows=workflow_rules(self.workload.workflows),
            draws_by_row=applied.replicate in ("shake", "weeks"),
        )
        choices = choices_of(self.policy)
        return Engine(self.workload._checked, self._site.cluster, self.policy, choices, rules, applied.seed)

    def span(self, jobs: pd.DataFrame) -> Span | None:
        """Return the submit times that are measured, or None if nothing is trimmed."""
        return measured_span(round_to_ticks(numbers(jobs, "submit")), self._applied.warm_up, self._applied.cool_down)

    def with_defaults(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return a submitted job's cells, with what its workflow and its partition give the workload's own jobs."""
        cells = self._workflow_defaults.get(cells.get("workflow", ""), {}) | cells
        if cells.get("queue") in self._site.partitions:
            cells["node_groups"] = f"{cells.get('node_groups', '')} {cells['queue']}".strip()
        return cells

    @cached_property
    def _workflow_defaults(self) -> dict[str, dict[str, Any]]:
        table = self.workload.workflows.set_index("workflow").drop(columns=["minimum", "maximum", "limit"])
        rows = table.to_dict("index").items()
        return {str(name): {str(key): cell for key, cell in row.items() if pd.notna(cell)} for name, row in rows}

    def recorded_settings(self, engine: Engine) -> dict[str, Any]:
        """Return the settings as the result records them, with hashes in the place of tables."""
        cluster, workload, processes = self._site.cluster, self.workload, engine.processes
        submitted = {"submitted": _fingerprint(processes.submitted)} if processes.submitted else {}
        return {
            "workload": {"name": workload.name, "sha256": workload._sha256, **submitted},
            "workflows": _fingerprint(workload._workflow_lines()),
            "origin": self._origin.date and origin_text(self._origin.date),
            "cluster": {"nodes": len(cluster.nodes), "cores": cluster.cores},
            "policy": self._described,
            "outages": _fingerprint([*self._outages, *processes.outages]),
            "actions": _fingerprint(engine.actions.planned),
            **self._applied.model_dump(mode="json", exclude={*TABLES, "origin", "policy", "mtbf", "repair"}),
        }

    def warnings(self, engine: Engine) -> list[str]:
        """Return the warnings about the inputs. What processes have added may have given a setting its use."""
        workload, cluster, jobs = self.workload, self._site.cluster, engine.state.jobs.workload
        has_outages, has_actions = bool(engine.processes.outages), bool(engine.actions.planned)
        return [
            *(f"{workload.name}: {finding}" for finding in workload.report.findings()),
            *(*workload._findings, *self._site.findings, *self._strays, *self._outage_findings, *self._action_findings),
            *unused.unmatched_names(jobs, cluster, self._typed.queue_max_walltime),
            *unused.undeclared_resources(jobs, cluster),
            *self._origin.warnings,
            *unused.idle_settings(self._typed, self._applied, jobs, has_outages, has_actions),
            *self._given_twice,
        ]

    def notes(self) -> list[str]:
        """Return the lesser remarks about the inputs."""
        notes = [f"{self.workload.name}: {note}" for note in (*self.workload.report.notes, *self._steps)]
        notes += self._origin.notes
        if self._applied.native and not self.policy.native_settings():
            notes.append(f"{self._described['name']} has no leases or recovery of its own, so native changes nothing")
        return notes


def _is_empty(workload: object) -> bool:
    return isinstance(workload, list | tuple) and not workload


def _no_jobs(settings: Settings) -> Workload:
    """A workload without rows, for a run whose jobs all come from processes."""
    if settings.cluster is None:
        raise InputError("the workload has no jobs; give some, or give a cluster and submit them from a process")
    needs_jobs = settings.model_fields_set & {"workflows", *Transforms.model_fields}
    if needs_jobs:
        raise InputError(f"{min(needs_jobs)}: the workload has no jobs; leave the setting out")
    sample = read_workload(pd.DataFrame({"job_id": [1], "submit": 0, "runtime": 0, "cores": 1}))
    empty = sample._derived(sample.jobs[:0], sample.workflows)
    empty.name, empty._sha256 = "submitted jobs", hashlib.sha256().hexdigest()
    return empty


def _site_of(settings: Settings, jobs: Workload) -> Site:
    if settings.cluster is None:
        return Site(cluster_in_header(jobs))
    return read_cluster(settings.cluster, settings.cluster_columns)


def _with_site_limits(typed: Settings, given: Mapping[str, Any], site: Site) -> Settings:
    """The cluster's file may give maximum times. Those that the user gave go before them."""
    by_queue = {name: time for name, time in site.partitions.items() if time}
    if not site.max_walltime and not by_queue:
        return typed
    queue_limits = by_queue | typed.queue_max_walltime
    return Settings(**{"max_walltime": site.max_walltime, **given, "queue_max_walltime": queue_limits})


def _fingerprint(rows: Sequence[Any]) -> dict[str, Any] | None:
    if not rows:
        return None
    return {"count": len(rows), "sha256": hashlib.sha256(json.dumps(rows, default=float).encode()).hexdigest()}
