"""Reads and checks everything that one run needs."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from functools import cached_property
from typing import Any

import pandas as pd

from policies.choices import choices_of
from policies.traits import take_from_site, traits_of
from schedlab.inputs import unused
from schedlab.inputs.beginning import begin_at
from schedlab.inputs.energy import EnergyInputs, with_energy_cells, with_energy_columns
from schedlab.inputs.policy_loader import described_again, make_policy
from schedlab.inputs.scenario import gather
from schedlab.inputs.settings import CODE, TABLES, Settings
from schedlab.inputs.site import describe_cluster, reservations_of, site_of, unapplied_limits, with_site_defaults
from sim.base.dates import origin_text
from sim.base.errors import InputError
from sim.base.plugins import name_of
from sim.cluster.layout import Layout
from sim.engine import Engine, layout_for
from sim.model.columns import numbers, round_to_ticks
from sim.model.rules import Rules
from sim.results.trimming import Span, measured_span
from workloads.schema.workflows import workflow_rules
from workloads.site.confinement import confine, confine_job
from workloads.site.events import read_actions, read_outages
from workloads.site.origin import origin_of
from workloads.transforms.options import Transforms
from workloads.transforms.selection import Batch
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
        self._site = site = site_of(typed, jobs)
        self.as_read, self._strays, max_times = confine(jobs, site)
        self._fit_policy_to_site(typed.policy)
        native = self.policy.native_settings() if typed.native else {}
        self._applied = with_site_defaults(typed, given, site, max_times).resolved(native).without_dates(self.as_read)
        self._layout: Layout | None = None
        self._choose(self.as_read)

    def _choose(self, jobs: Workload) -> None:
        """Transform these jobs, and read what depends on them."""
        applied, site = self._applied, self._site
        # A load is of the cluster as it was read, or the jobs would grow to fill the nodes that are added.
        self.workload, self._steps = applied.transformed(jobs, site.before or site.cluster, applied.seed)
        if applied.power is not None:
            self.workload = with_energy_columns(self.workload)
        self.log = self.workload
        """With the jobs that had ended by `now`, which the run leaves out."""
        self._beginning, self._beginning_findings = None, list[str]()
        if applied.now is not None:
            self.workload, self._beginning, self._beginning_findings = begin_at(applied, self.log, site.cluster)
        if len(self.workload.jobs):
            self.span(self.workload.jobs)
        self._origin = origin_of(self.workload, applied.origin)
        outages, self._outage_findings = read_outages(
            applied.outages, site.known_nodes(), self.workload, self._origin, applied.outage_columns
        )
        self._outages = site.on_cluster(outages)
        self._energy = EnergyInputs(applied, site, self.workload, self._origin)
        self._reservations = reservations_of(applied, site, self.workload, self._origin)
        self._actions, self._action_findings = read_actions(
            applied.actions, self.as_read, self.workload, self._origin, applied.moving_jobs()
        )

    def make_engine(self) -> Engine:
        """Build the run."""
        choices, jobs = choices_of(self.policy), self.workload._checked
        layout = self._layout or layout_for(jobs, self._site.cluster, choices)
        return Engine(jobs, layout, self.policy, choices, self.rules(), self._applied.seed, self._beginning)

    def rules(self) -> Rules:
        """Return the rules of the run."""
        applied = self._applied
        return applied.rules(
            outages=self._outages,
            actions=self._actions,
            reservations=self._reservations.occurrences,
            origin=self._origin.date,
            workflows=workflow_rules(self.workload.workflows),
            draws_by_row=applied.replicate in ("shake", "weeks"),
            **self._energy.rules(),
        )

    def forked(self, policy: Any, seed: int | None) -> "PreparedRun":
        """Return the same inputs with another policy or seed. The leases and recovery stay as they are."""
        twin = copy(self)
        if seed is not None:
            twin._applied = self._applied.model_copy(update={"seed": Settings(seed=seed).seed})
        if policy is not None:
            twin.policy, twin._described = make_policy(policy)
            twin._fit_policy_to_site(policy)
        return twin

    def of_rows(self, first: int, count: int, seed: int) -> "PreparedRun":
        """Return the run of some rows of the workload as it was read, with a fresh policy and this seed."""
        whole = self.as_read
        self._layout = self._layout or layout_for(whole._checked, self._site.cluster, choices_of(self.policy))
        twin = copy(self)
        twin.policy = deepcopy(self.policy)
        twin._applied = self._applied.model_copy(update={"seed": seed})
        rows = Batch(whole.jobs, whole.workflows).rows(first, count)
        twin._choose(whole._derived(rows.jobs, rows.workflows))
        twin._steps = [f"rows {first} to {first + count - 1} are used", *twin._steps]
        return twin

    @property
    def seed(self) -> int:
        """The seed of the run."""
        return self._applied.seed

    def _fit_policy_to_site(self, choice: Any) -> None:
        if self._site.policies:
            take_from_site(self.policy, self._site.policies)
            self._described = described_again(self._described, self.policy, choice)

    def span(self, jobs: pd.DataFrame) -> Span | None:
        """Return the submit times that are measured, or None if nothing is trimmed."""
        return measured_span(round_to_ticks(numbers(jobs, "submit")), self._applied.warm_up, self._applied.cool_down)

    def with_defaults(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return a submitted job's cells, with what its workflow and its partition give the workload's own jobs."""
        if self._applied.power is not None:
            cells = with_energy_cells(cells)
        return confine_job(self._workflow_defaults.get(cells.get("workflow", ""), {}) | cells, self._site)

    @cached_property
    def _workflow_defaults(self) -> dict[str, dict[str, Any]]:
        table = self.workload.workflows.set_index("workflow").drop(columns=["minimum", "maximum", "limit"])
        rows = table.to_dict("index").items()
        return {str(name): {str(key): cell for key, cell in row.items() if pd.notna(cell)} for name, row in rows}

    def recorded_settings(self, engine: Engine) -> dict[str, Any]:
        """Return the settings as the result records them, with hashes in the place of tables."""
        workload, processes = self.workload, engine.processes
        submitted = {"submitted": _fingerprint(processes.submitted)} if processes.submitted else {}
        return {
            "workload": {"name": workload.name, "sha256": workload._sha256, **submitted},
            "workflows": _fingerprint(workload._workflow_lines()),
            "origin": self._origin.date and origin_text(self._origin.date),
            "cluster": describe_cluster(self._site),
            "policy": self._described,
            "outages": _fingerprint([*self._outages, *processes.outages]),
            "reservations": _fingerprint(self._reservations.occurrences),
            "actions": _fingerprint(engine.actions.planned),
            **self._applied.model_dump(mode="json", exclude={*TABLES, *CODE, "origin", "mtbf", "repair", "power"}),
            **self._energy.recorded(),
            **({"metrics": list(self._applied.metrics)} if self._applied.metrics else {}),
            **({"runtime_model": name_of(self._applied.runtime_model)} if self._applied.runtime_model else {}),
        }

    def warnings(self, engine: Engine) -> list[str]:
        """Return the warnings about the inputs. What processes have added may have given a setting its use."""
        workload, cluster, jobs = self.workload, self._site.cluster, engine.state.jobs.workload
        unscheduled = ["memory"] if self._site.ignores_memory else []
        first = float(jobs["submit"].min()) if engine.state.rules.now is None else engine.state.rules.now
        has_outages, has_actions = bool(engine.processes.outages), bool(engine.actions.planned)
        return [
            *(f"{workload.name}: {finding}" for finding in workload.report.findings()),
            *(*workload._findings, *self._site.findings, *self._strays, *self._outage_findings, *self._action_findings),
            *self._reservations.warnings(workload, engine.state.running.last_end or 0.0),
            *unapplied_limits(self._site, traits_of(type(self.policy)).name, workload),
            *unused.unmatched_names(jobs, cluster, self._typed.queue_max_walltime),
            *unused.undeclared_resources(jobs.drop(columns=unscheduled, errors="ignore"), cluster),
            *self._origin.warnings,
            *self._beginning_findings,
            *self._energy.warnings(first, engine.state.running.last_end or first, self._origin.date),
            *unused.idle_settings(
                self._typed, self._applied, jobs, has_outages, has_actions, engine.state.used_settings
            ),
            *self._given_twice,
        ]

    def notes(self) -> list[str]:
        """Return the lesser remarks about the inputs."""
        notes = [f"{self.workload.name}: {note}" for note in (*self.workload.report.notes, *self._steps)]
        notes += self._origin.notes
        if self._site.ignores_memory and "memory" in self.workload.jobs:
            notes.append("the site's SelectTypeParameters does not count memory, so the jobs' memory is not used")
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


def _fingerprint(rows: Sequence[Any]) -> dict[str, Any] | None:
    if not rows:
        return None
    return {"count": len(rows), "sha256": hashlib.sha256(json.dumps(rows, default=float).encode()).hexdigest()}
