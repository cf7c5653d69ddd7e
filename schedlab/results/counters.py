"""The figures that a policy counts itself. Once it counts one in a run, its other finished runs count 0."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schedlab.results.result import Result
from sim.model.job import STATES

_IN_EVERY_SUMMARY = {
    *("jobs", *STATES, "makespan", "utilization", "goodput", "availability", "mean_wait", "median_wait", "p95_wait"),
    *("max_wait", "mean_bounded_slowdown", "fairness", "main_wait_reason", "mean_estimate_error"),
    *("median_estimate_ratio", "node_failures", "false_alarms", "mean_detection_delay", "retries"),
    *("jobs_without_limit", "oracle"),
}
_IN_SOME_SUMMARIES = (
    {"workflows", "completed_workflows", "mean_workflow_makespan"},
    {"mean_turnaround", "max_user_slowdown", "gpu_utilization", "memory_utilization"},
    {"energy", "peak_power", "carbon", "cost"},
    {"measured_jobs", "measured_from", "measured_to"},
    {
        "mean_wait_error",
        *(f"recorded_{name}" for name in ("jobs", "utilization", "mean_wait", "median_wait", "p95_wait")),
    },
)
"""Each of these groups comes whole, so a name without the rest of its group is a policy's own."""


def counters_among(figures: Collection[str]) -> list[str]:
    """Return the names that are not schedlab's own figures."""
    built_in = _IN_EVERY_SUMMARY.union(*(group for group in _IN_SOME_SUMMARIES if group.issubset(figures)))
    return [name for name in figures if name not in built_in]


def policy_identity(described: Mapping[str, Any]) -> Hashable:
    """Return what a policy's runs have in common, whatever their options and labels."""
    return described["name"], described.get("sha256"), described.get("source")


def summaries_with_zeros(summaries: Sequence[Mapping[str, Any]], policies: Sequence[Hashable]) -> list[dict[str, Any]]:
    """Return each summary with 0 for what its policy counted only in other runs."""
    zeros: defaultdict[Hashable, dict[str, int]] = defaultdict(dict)
    for summary, policy in zip(summaries, policies, strict=True):
        zeros[policy] |= dict.fromkeys(counters_among(summary), 0)
    return [{**summary, **zeros[policy], **summary} for summary, policy in zip(summaries, policies, strict=True)]


def summaries_of(runs: Mapping[str, Result]) -> dict[str, dict[str, Any]]:
    """Return the summaries of results that are set side by side, by their labels."""
    policies = [policy_identity(run.settings["policy"]) for run in runs.values()]
    return dict(zip(runs, summaries_with_zeros([run.summary for run in runs.values()], policies), strict=True))


def table_with_zeros(table: pd.DataFrame, figures: Collection[str], policies: Sequence[Hashable]) -> pd.DataFrame:
    """Return a sweep's table with 0 in each finished run for what its policy counted only in other runs."""
    groups, has_finished = pd.factorize(np.fromiter(policies, object))[0], table["status"] == "ok"
    filled = table.copy()
    for name in counters_among(figures):
        is_known = table[name].notna()
        is_counted = is_known.groupby(groups).transform("any")
        filled[name] = table[name].mask(has_finished & is_counted & ~is_known, 0)
    return filled
