"""Makes a result of a finished engine."""

from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from policies.base import Policy
from policies.traits import traits_of
from schedlab.garbage import release_freed_memory
from schedlab.results import advice
from schedlab.results.result import Result
from sim.engine import Engine
from sim.model.estimator import Clairvoyant
from sim.results.energy import EnergyAccount, attempt_watts, energy_account
from sim.results.metrics import capacity_ledger, since, summarize, summarize_estimates, summarize_outages
from sim.results.recorded import recorded_figures
from sim.results.tables import attempts_table, holds_table, jobs_table, outages_table, wait_history
from sim.results.trimming import Span, resource_utilizations, simulated_part, trimmed_figures
from sim.results.workflow_table import summarize_workflows
from sim.state.run_state import RunState

_MAY_BE_REPLACED = {
    *("workflows", "completed_workflows", "mean_workflow_makespan", "mean_estimate_error", "median_estimate_ratio"),
    *("fairness", "measured_jobs", "measured_from", "measured_to"),
    *("recorded_jobs", "recorded_utilization", "recorded_mean_wait", "recorded_median_wait", "recorded_p95_wait"),
    *("mean_wait_error", "mean_turnaround", "max_user_slowdown", "gpu_utilization", "memory_utilization"),
}
"""Policies are free to count under these names, so theirs win."""


def build_result(
    engine: Engine, span: Span | None, settings: dict[str, Any], warnings: list[str], notes: list[str]
) -> Result:
    """Return the result of a run that has ended. `warnings` and `notes` are those about its inputs."""
    state = engine.state
    state.archive_all()
    release_freed_memory(len(state.jobs.records))
    history = wait_history(state)
    # The waits come first, as the memory that they take in passing is then used again.
    waits = history.totals(state.jobs.workload["job_id"])
    attempts, outages = attempts_table(state), outages_table(state)
    estimate_errors = summarize_estimates(attempts)
    release_freed_memory(len(state.jobs.records))
    jobs = jobs_table(state, attempts, history)
    release_freed_memory(len(jobs))
    source, now = np.asarray(state.jobs.source), state.rules.now
    whole = Span(jobs["submit"].to_numpy().min() if now is None else now, None)
    measured = simulated_part(span or whole, state.rules.horizon)
    resources = resource_utilizations(measured, state.jobs.table, attempts, state.layout.cluster)
    watts = None if state.power is None else attempt_watts(state.power.wattage, state.jobs.table, attempts)
    if state.jobs.table is not state.jobs.workload:
        attempts["row"] = source[attempts["row"].to_numpy()]
    counted = attempts if now is None else since(now, attempts)
    ledger, lost_work = capacity_ledger(jobs, counted, state.meter.totals())
    account = None
    if state.power is not None and watts is not None:
        account = energy_account(
            state.power, watts, jobs, counted, whole.start, (state.rules.carbon, state.rules.price)
        )
        _add_energy(state, account, jobs, attempts)

    # The log was written before any nodes were added.
    recorded_cores = settings["cluster"].get("before", settings["cluster"])["cores"]
    release_freed_memory(len(jobs))
    summary = summarize(jobs, attempts, waits, ledger, state.layout.cluster.cores, whole.start)
    release_freed_memory(len(jobs))
    summary |= _measured_figures(state, span, jobs, attempts, waits, recorded_cores)
    summary |= (
        resources | summarize_workflows(jobs) | estimate_errors | summarize_outages(outages, state.health.false_alarms)
    )
    summary["retries"] = state.retries
    summary["jobs_without_limit"] = len(np.unique(source[state.jobs.factory.has_no_limit]))
    summary["oracle"] = isinstance(engine.choices.estimator, Clairvoyant)
    summary["oracle"] |= any(change["oracle"] for change in settings.get("forks", ()))
    summary |= account.figures if account else {}
    clashes = (summary.keys() - _MAY_BE_REPLACED) & state.counters.keys()
    if clashes:
        raise state.policy_error(None, f"counted {min(clashes)!r}, which the summary already has")
    del attempts["row"]
    release_freed_memory(len(jobs))
    warnings = warnings + advice.warnings_about_node_counts(state.jobs.workload, jobs, state.layout.cluster)
    warnings += advice.warnings_about_inputs(
        state.jobs.workload, summary, state.layout.cluster, _plans_by_limits(engine), not engine.processes.submitted
    )
    release_freed_memory(len(jobs))
    warnings += _warnings_about_waits(state, span, settings, jobs, attempts)
    notes = notes + advice.notes_about_maxima(jobs, attempts, state.rules)
    return Result(
        summary=summary | to_jsonable_python(state.counters, fallback=float),
        jobs=jobs,
        attempts=attempts,
        waits=waits,
        outages=outages,
        holds=holds_table(state),
        ledger=ledger,
        lost_work=lost_work,
        cluster=state.layout.cluster,
        settings=settings,
        warnings=warnings + state.warnings + advice.warnings_about(jobs, summary, ledger),
        notes=notes + advice.notes_about(summary, engine.actions.without_effect),
        _history=history,
        energy=account.classes if account else None,
        power=account.draw if account else None,
        policy=cast(Policy, engine.scheduler),
    )


def _add_energy(state: RunState, account: EnergyAccount, jobs: pd.DataFrame, attempts: pd.DataFrame) -> None:
    if "energy" in state.annotations:
        raise state.policy_error(None, "annotated the column 'energy', which the results already have")
    attempts["energy"] = account.by_attempt
    jobs["energy"] = np.bincount(attempts["row"], account.by_attempt, len(jobs)).astype(float).round(6)


def _plans_by_limits(engine: Engine) -> bool:
    """Whether the jobs' limits stand in for estimates, under a built-in policy that goes by those."""
    return engine.choices.estimator is None and traits_of(type(engine.scheduler)).plans_by_estimates


def _warnings_about_waits(
    state: RunState, span: Span | None, settings: dict[str, Any], jobs: pd.DataFrame, attempts: pd.DataFrame
) -> list[str]:
    """The warnings that the waits are far from the log's, and that they leave out later pieces of jobs."""
    measured = span.covers(jobs["submit"]).to_numpy() if span else True
    is_replay = not (settings["load"] or settings["add_nodes"] or settings["replicate"] == "weeks")
    warnings = []
    if is_replay and "recorded_start" in jobs:
        warnings += advice.warnings_about_replay(jobs, measured, state.layout.cluster.cores)
    if state.rules.over_max_walltime == "split":
        warnings += advice.warnings_about_pieces(jobs, attempts, measured)
    return warnings


def _measured_figures(
    state: RunState,
    span: Span | None,
    jobs: pd.DataFrame,
    attempts: pd.DataFrame,
    waits: pd.DataFrame,
    recorded_cores: int,
) -> dict[str, Any]:
    """The figures of the span that is left after trimming, and those of the log for the same time."""
    cores, horizon = state.layout.cluster.cores, state.rules.horizon
    span = span and simulated_part(span, horizon)
    trimmed = trimmed_figures(span, jobs, attempts, waits, cores) if span else {}
    recorded = recorded_figures(jobs, span, horizon, recorded_cores)
    if recorded and state.rules.now is not None:
        # The jobs that had ended are not in the table.
        recorded["recorded_utilization"] = None
    return trimmed | recorded
