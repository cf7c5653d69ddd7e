"""Runs simulations: whole, or decision by decision."""

import gc
import hashlib
import json
import warnings
from collections.abc import Sequence
from math import inf, isnan
from threading import RLock
from typing import Any

from policies.base import Policy
from policies.choices import choices_of
from policies.traits import take_from_site
from schedlab.inputs.policy_loader import describe_options, make_policy
from schedlab.inputs.scenario import gather
from schedlab.inputs.settings import TABLES, Settings
from schedlab.results import advice
from schedlab.results.build import build_result
from schedlab.results.result import Result
from schedlab.warning import ResultWarning
from sim.api.view import View
from sim.base.dates import origin_text
from sim.base.errors import InputError
from sim.base.units import parse_duration
from sim.engine import Engine
from sim.model.columns import numbers, round_to_ticks
from sim.results.trimming import measured_span
from workloads.schema.workflows import workflow_rules
from workloads.site.clusters import Site, cluster_in_header, read_cluster
from workloads.site.events import read_actions, read_outages
from workloads.site.origin import origin_of

_DECISIONS_PER_UPDATE = 2000


class _RareCollections:
    """A run keeps nearly all it makes, and searching that for garbage would take a fifth of its time.

    The threshold is the whole interpreter's, so of runs that overlap, the first raises it and the last puts it back.
    """

    _THRESHOLD = 1_000_000

    def __init__(self) -> None:
        self._lock = RLock()
        self._runs = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._usual = gc.get_threshold()[0]
                # A threshold of 0 turns collection off, and stays.
                gc.set_threshold(self._usual and self._THRESHOLD)
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            # A threshold that the program has set meanwhile is its own.
            if not self._runs and gc.get_threshold()[0] == self._THRESHOLD:
                gc.set_threshold(self._usual)


_rare_collections = _RareCollections()


def _fingerprint(rows: Sequence[Any]) -> dict[str, Any] | None:
    return {"count": len(rows), "sha256": hashlib.sha256(json.dumps(rows).encode()).hexdigest()} if rows else None


class Simulation:
    """A run that can be advanced in pieces and inspected in between. It takes the arguments of `run`."""

    def __init__(self, workload: Any = None, policy: Any = None, cluster: Any = None, **settings: Any) -> None:
        given = gather(workload, settings | {"policy": policy, "cluster": cluster})
        if given.pop("policies", None) and "policy" not in given:
            raise InputError("the scenario lists several policies; compare them, or choose one with policy")
        chosen = typed = Settings(**given)
        policy, described = make_policy(chosen.policy)
        jobs = chosen.read_workload()
        site = (
            Site(cluster_in_header(jobs))
            if chosen.cluster is None
            else read_cluster(chosen.cluster, chosen.cluster_columns)
        )
        jobs, strays = site.confine(jobs)
        max_times = {name: time for name, time in site.partitions.items() if time}
        typed_queues = chosen.queue_max_walltime
        if site.max_walltime or max_times:
            chosen = Settings(
                **{"max_walltime": site.max_walltime} | given | {"queue_max_walltime": max_times | typed_queues}
            )
        if site.policies:
            take_from_site(policy, site.policies)
            described = described | {"options": describe_options(policy)}
        chosen, machine = chosen.resolved(policy.native_settings() if chosen.native else {}), site.cluster
        as_read = jobs
        jobs, steps = chosen.transformed(as_read, machine, chosen.seed)
        self._span = measured_span(round_to_ticks(numbers(jobs.jobs, "submit")), chosen.warm_up, chosen.cool_down)
        origin, workflows = origin_of(jobs, chosen.origin), workflow_rules(jobs.workflows)
        outages, outage_findings = read_outages(chosen.outages, machine, jobs, origin, chosen.outage_columns)
        actions, action_findings = read_actions(chosen.actions, as_read, jobs, origin, chosen.moving_jobs())
        self._findings = [f"{jobs.name}: {finding}" for finding in jobs.report.findings()]
        self._findings += [*jobs._findings, *site.findings, *strays, *outage_findings, *action_findings]
        self._findings += advice.unmatched_names(jobs._checked, machine, typed_queues)
        self._findings += [*advice.undeclared_resources(jobs._checked, machine), *origin.warnings]
        self._findings += [*advice.idle_settings(typed, chosen, jobs._checked), *given.warnings]
        self._notes = [f"{jobs.name}: {note}" for note in (*jobs.report.notes, *steps)] + origin.notes
        if chosen.native and not policy.native_settings():
            self._notes.append(f"{described['name']} has no leases or recovery of its own, so native changes nothing")
        self._settings: dict[str, Any] = {
            "workload": {"name": jobs.name, "sha256": jobs._sha256},
            "workflows": _fingerprint(jobs._workflow_lines()),
            "origin": origin.date and origin_text(origin.date),
            "cluster": {"nodes": len(machine.nodes), "cores": machine.cores},
            "policy": described,
            "outages": _fingerprint(outages),
            "actions": _fingerprint(actions),
            **chosen.model_dump(mode="json", exclude={*TABLES, "origin", "policy", "mtbf", "repair"}),
        }
        rules = chosen.rules(
            outages=outages,
            actions=actions,
            origin=origin.date,
            workflows=workflows,
            draws_by_row=chosen.replicate in ("shake", "weeks"),
        )
        self._engine = Engine(jobs._checked, machine, policy, choices_of(policy), rules, chosen.seed)
        self._result: Result | None = None
        self.policy: Policy = policy
        """This run's own copy."""

    @property
    def view(self) -> View:
        """What the scheduler knows, as of the last instant simulated."""
        return self._engine.view

    def step(self) -> bool:
        """Advance through the next decision. False once the run is over."""
        return self._engine.advance(decisions=1)

    def advance(self, until: float | str) -> None:
        """Simulate every instant up to and including this time."""
        try:
            seconds = parse_duration(until)
        except (ValueError, TypeError) as error:
            raise InputError(f"advance: {error}") from None
        if isnan(seconds):
            raise InputError(f"advance: {until!r} is not a time; write seconds, or such as 90m")
        self._engine.advance(until=seconds)

    def finish(self, *, progress: bool = False) -> Result:
        """Run to the end. `progress` shows a bar on a terminal once the run has taken a second."""
        if self._result is None:
            if progress:
                self._show_progress()
            self._engine.advance()
            self._result = build_result(self._engine, self._span, self._settings, self._findings, self._notes)
            for warning in self._result.warnings:
                warnings.warn(warning, ResultWarning, stacklevel=3)
        return self._result

    def _show_progress(self) -> None:
        from tqdm import tqdm

        engine, label = self._engine, self._settings["policy"]["name"]
        with tqdm(total=len(engine.records), desc=label, unit=" jobs", delay=1, leave=False, disable=None) as bar:
            while engine.advance(inf, _DECISIONS_PER_UPDATE):
                bar.update(len(engine.records) - engine.lifecycle.open - bar.n)


def run(
    workload: Any = None, policy: Any = None, cluster: Any = None, *, progress: bool = False, **settings: Any
) -> Result:
    """Simulate one workload under one policy.

    `workload` is a `Workload`, a DataFrame, the path of a trace or of a scenario file, or `"demo"` (the default).
    `policy` is `"name:option=value"`, `"file.py:name"`, a function or a `Policy`; the default is `"easy"`.
    `cluster` is `"NODESxCORES"`, a path, a DataFrame or a `Cluster`; by default, what the trace's header says.
    The other settings, such as `seed`, are listed in docs/settings.md.
    """
    with _rare_collections:
        simulation = Simulation(workload, policy, cluster, **settings)
        result = simulation.finish(progress=progress)
        simulation._engine.dismantle()
    return result
