"""Makes a result of a finished engine."""

from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from schedlab.results import advice
from schedlab.results.result import Result
from sim.engine import Engine
from sim.model.estimator import Clairvoyant
from sim.results.metrics import capacity_ledger, summarize, summarize_estimates, summarize_outages
from sim.results.recorded import recorded_figures
from sim.results.tables import attempts_table, holds_table, jobs_table, outages_table
from sim.results.trimming import Span, simulated_part, trimmed_figures
from sim.results.workflow_table import summarize_workflows

_MAY_BE_REPLACED = {
    *("workflows", "completed_workflows", "mean_workflow_makespan", "mean_estimate_error", "median_estimate_ratio"),
    *("fairness", "measured_jobs", "measured_from", "measured_to"),
    *("recorded_jobs", "recorded_utilization", "recorded_mean_wait", "recorded_median_wait", "recorded_p95_wait"),
    "mean_wait_error",
}
"""Policies are free to count under these names, so theirs win."""


def build_result(
    engine: Engine, span: Span | None, settings: dict[str, Any], warnings: list[str], notes: list[str]
) -> Result:
    engine.complete_archive()
    history = engine.archive.wait_history(list(engine.wait_log.cohorts.values()), engine.roster.intake.sizes)
    if engine.table is not engine.workload:
        history = history.joined(engine.source)
    # The waits first, as the memory that they take in passing is then used again.
    waits = history.totals(engine.workload["job_id"])
    attempts, outages = attempts_table(engine), outages_table(engine)
    jobs = jobs_table(engine, attempts, history)
    estimate_errors = summarize_estimates(attempts)
    if engine.table is not engine.workload:
        attempts["row"] = engine.source[attempts["row"].to_numpy()]
    ledger, lost_work = capacity_ledger(jobs, attempts, engine.meter.totals())

    summary = summarize(jobs, attempts, waits, ledger, engine.layout.cluster.cores)
    if span:
        span = simulated_part(span, engine.rules.horizon)
        summary |= trimmed_figures(span, jobs, attempts, waits, engine.layout.cluster.cores)
    summary |= recorded_figures(jobs, span, engine.rules.horizon, engine.layout.cluster.cores)
    summary |= summarize_workflows(jobs) | estimate_errors
    summary |= summarize_outages(outages, engine.health.false_alarms) | {"retries": engine.runner.retries}
    summary["jobs_without_limit"] = len(np.unique(engine.source[engine.roster.intake.has_no_limit]))
    summary["oracle"] = isinstance(engine.estimates.estimator, Clairvoyant)
    if clash := (summary.keys() - _MAY_BE_REPLACED) & engine.counters.keys():
        raise engine.illegal(None, f"counted {min(clash)!r}, which the summary already has")
    del attempts["row"]
    return Result(
        summary=summary | to_jsonable_python(engine.counters, fallback=float),
        jobs=jobs,
        attempts=attempts,
        waits=waits,
        outages=outages,
        holds=holds_table(engine),
        ledger=ledger,
        lost_work=lost_work,
        cluster=engine.layout.cluster,
        settings=settings,
        warnings=warnings + engine.warnings + advice.warnings_about(jobs, summary, ledger),
        notes=notes + advice.notes_about(summary, engine.actions.without_effect),
        _history=history,
    )
