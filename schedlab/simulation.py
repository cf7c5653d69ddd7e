"""Runs simulations: whole, decision by decision, or together with SimPy processes of the user's."""

import warnings
from collections.abc import Iterable
from copy import copy
from math import inf, isnan
from typing import Any, cast

import simpy
from simpy.events import ProcessGenerator

from policies.base import Policy
from policies.choices import choices_of
from policies.extension import without_run
from schedlab.garbage import rare_collections, release_freed_memory
from schedlab.inputs.mistakes import explained
from schedlab.inputs.moments import Moment, seconds_at
from schedlab.inputs.prepare import PreparedRun
from schedlab.inputs.submission import checked_action, checked_job, checked_outage, misnamed_columns, with_submitted
from schedlab.results.build import build_result
from schedlab.results.metrics import add_metrics
from schedlab.results.result import Result
from schedlab.warning import ResultWarning
from sim.api.processes import Processes
from sim.api.view import View
from sim.base.dates import format_moment
from sim.base.errors import InputError
from sim.forks.fork import fork
from sim.model.estimator import Clairvoyant
from sim.model.job import Job

_DECISIONS_PER_UPDATE = 2000


class Simulation:
    """A run that can be advanced in pieces, inspected in between, and joined by SimPy processes."""

    def __init__(self, workload: Any = None, policy: Any = None, cluster: Any = None, **settings: Any) -> None:
        """Take the arguments of `run`. With `[]` as the workload, the clock starts at 0."""
        self._begin(PreparedRun(workload, settings | {"policy": policy, "cluster": cluster}))

    @classmethod
    def _of(cls, prepared: PreparedRun) -> "Simulation":
        simulation = cls.__new__(cls)
        simulation._begin(prepared)
        return simulation

    def _begin(self, prepared: PreparedRun) -> None:
        self._prepared = prepared
        with explained(lambda: None):
            self._engine = self._prepared.make_engine()
        release_freed_memory(len(self._engine.state.jobs.records))
        self._result: Result | None = None
        self.policy: Policy = self._prepared.policy
        """This run's own copy."""
        self._changes: list[dict[str, Any]] = []
        """The time of each fork that changed the policy or the seed, with those that held before."""

    @property
    def view(self) -> View:
        """What the scheduler knows now."""
        return self._engine.view

    @property
    def env(self) -> simpy.Environment:
        """The SimPy environment that drives the run, in seconds on the workload's clock."""
        self._engine.env._join()
        return self._engine.env

    # Running

    def step(self) -> bool:
        """Advance through the next decision, and return False if the run has ended instead."""
        return self._advance(decisions=1)

    def _advance(self, until: float = inf, decisions: int = 0) -> bool:
        with explained(lambda: self.view.now):
            return self._engine.advance(until, decisions)

    def advance(self, until: Moment) -> None:
        """Simulate every instant up to and including this time or date."""
        seconds = seconds_at("advance", until, self._engine.state.rules.origin)
        if isnan(seconds):
            raise InputError(f"advance: {until!r} is not a time; write seconds, or such as 90m")
        self._advance(until=seconds)

    def finish(self, *, progress: bool = False) -> Result:
        """Run to the end and return the result. `progress` shows a bar on a terminal after the first second."""
        if self._result is None:
            if progress:
                self._show_progress()
            self._advance()
            self._result = self._build_result()
            for warning in self._result.warnings:
                warnings.warn(warning, ResultWarning, stacklevel=3)
        return self._result

    def _show_progress(self) -> None:
        from tqdm import tqdm

        state = self._engine.state
        jobs = len(state.jobs.records)
        with tqdm(total=jobs, desc=state.label, unit=" jobs", delay=1, leave=False, disable=None) as bar:
            while self._advance(inf, _DECISIONS_PER_UPDATE):
                bar.total = len(state.jobs.records)
                bar.update(bar.total - state.open - bar.n)

    def _build_result(self) -> Result:
        engine, prepared, state = self._engine, self._prepared, self._engine.state
        if not state.jobs.records and state.rules.now is not None:
            raise InputError("now: every job had ended by then; give an earlier time")
        if not state.jobs.records:
            raise InputError("the workload has no jobs, and none was submitted; give at least one")
        state.is_over = True
        submitted = engine.processes.submitted
        if submitted:
            state.jobs.complete(with_submitted(prepared.workload._checked, submitted))
        findings = prepared.warnings(engine) + misnamed_columns(submitted)
        span = prepared.span(state.jobs.workload)
        settings, notes = prepared.recorded_settings(engine), prepared.notes()
        if self._changes:
            settings["forks"] = self._changes
            notes += [
                f"until {format_moment(state.rules.origin, change['time'])}, when it was forked, the run was under "
                f"{change['policy']['name']} with seed {change['seed']}"
                for change in self._changes
            ]
        result = build_result(engine, span, settings, findings, notes)
        add_metrics(result, prepared._applied.metrics)
        return result

    def fork(self, policy: Any = None, seed: int | None = None) -> "Simulation":
        """Return an independent copy of the run as it is now, which goes on under this policy and seed if given.

        It is refused while a process that was started by `process` has not returned. Other processes stay behind.
        """
        self._processes("fork")
        twin = copy(self)
        twin._prepared = prepared = self._prepared.forked(policy, seed)
        successor = None if policy is None else (prepared.policy, choices_of(prepared.policy))
        twin._engine = fork(self._engine, successor, prepared.seed)
        twin.policy = prepared.policy = cast(Policy, twin._engine.scheduler)
        if policy is not None or prepared.seed != self._prepared.seed:
            before = {"policy": self._prepared._described, "seed": self._prepared.seed}
            is_oracle = isinstance(self._engine.choices.estimator, Clairvoyant)
            twin._changes = [*self._changes, {"time": twin.view.now, **before, "oracle": is_oracle}]
        return twin

    # Processes

    def process(self, generator: ProcessGenerator) -> simpy.Process:
        """Start a SimPy process, for which the run lasts until it returns, stalls or reaches its horizon.

        A process that is started by `env.process` does not keep the run going, and ends with it.
        """
        return self._processes("process").start(generator)

    def submit(self, **columns: Any) -> Job:
        """Submit a job, given by a workload's columns, and return it. It arrives now."""
        processes = self._processes("submit")
        return processes.submit(self._prepared.with_defaults(checked_job(columns)))

    def when_started(self, job: Job | int | str) -> simpy.Event:
        """Return the event of a job's first start. Its value is that time, or None if the job ends without one."""
        return self._processes("when_started").when_started(job)

    def when_ended(self, job: Job | int | str) -> simpy.Event:
        """Return the event of a job's end. Its value is the job's final state, such as `"completed"`."""
        return self._processes("when_ended").when_ended(job)

    def user_action(
        self, job: Job | int | str, action: str, *, priority: float | str | None = None, message: str | None = None
    ) -> None:
        """Have a job's user ask for something now, as a row of `actions` does."""
        self._processes("user_action").user_action(job, *checked_action(action, priority, message))

    def fail_nodes(
        self, nodes: Iterable[int | str] | int | str, duration: float | str | None = None, *, kind: str = "failure"
    ) -> None:
        """Begin an outage of these nodes now. Without a `duration` it lasts until `repair_nodes` ends it."""
        self._processes("fail_nodes").fail_nodes(nodes, *checked_outage(duration, kind))

    def repair_nodes(self, nodes: Iterable[int | str] | int | str) -> None:
        """End, now, the outages that `fail_nodes` began on these nodes."""
        self._processes("repair_nodes").repair_nodes(nodes)

    def _processes(self, command: str) -> Processes:
        if self._result is not None:
            raise InputError(f"{command}: the simulation has been finished; make a new one")
        return self._engine.processes


def run(
    workload: Any = None, policy: Any = None, cluster: Any = None, *, progress: bool = False, **settings: Any
) -> Result:
    """Simulate one workload under one policy.

    `workload` is a `Workload`, a DataFrame, the path of a trace or of a scenario file, or `"demo"` (the default).
    `policy` is `"name:option=value"`, `"file.py:name"`, a function or a `Policy`; the default is `"easy"`.
    `cluster` is `"NODESxCORES"`, a path, a DataFrame or a `Cluster`; by default, what the trace's header says.
    The other settings, such as `seed`, are listed in docs/reference/settings.md.
    """
    with rare_collections:
        simulation = Simulation(workload, policy, cluster, **settings)
        result = simulation.finish(progress=progress)
        simulation._engine.state.release_memory()
    estimator, used = simulation._engine.choices.estimator, without_run(simulation.policy)
    if estimator is not None and not isinstance(estimator, Clairvoyant):
        used.estimator = estimator
    return result
