"""What a reader of a result's figures should be told."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sim.base.units import format_duration
from sim.cluster.cluster import Cluster
from sim.model.columns import maximum_times, numbers
from sim.model.reasons import MAX_WALLTIME, SPLIT, STALLED, TOO_LONG, WALLTIME
from sim.model.rules import Rules
from sim.results.metrics import is_one_of
from sim.results.recorded import paired_waits, recorded_peak
from workloads.load import can_run, offered_load
from workloads.schema.node_counts import REQUESTED

MANY_JOBS = 500
"""Fewer are taken for an example, which is meant as it is."""
FEW_WAIT = 0.01
MUCH_TIMED_OUT = 0.05
MUCH_LEFT_OUT = 0.05
FAR_APART, NOTICEABLE = 2.0, 10.0
"""A replay is far off if one mean wait is this many times the other, and this many seconds more."""
FAR_FROM_LOG = "the run is far from its log"


def warnings_about(jobs: pd.DataFrame, summary: dict[str, Any], ledger: dict[str, float]) -> list[str]:
    """Return a warning for each way in which a run's figures could mislead."""
    warnings = []
    waits = jobs["wait"].to_numpy()
    waits = waits[~np.isnan(waits)]
    if len(waits) and (waits > 0).mean() < FEW_WAIT:
        warnings.append(
            f"only {(waits > 0).sum():,} of {len(waits):,} jobs waited, so policies can hardly differ; "
            "try a smaller cluster"
        )
    work = ledger["useful"] + ledger["timed_out"] + ledger["lost"]
    if ledger["timed_out"] > MUCH_TIMED_OUT * work:
        warnings.append(f"{ledger['timed_out'] / work:.1%} of the work timed out; {_remedy_for_timeouts(jobs)}")
    for state in ("rejected", "unfinished"):
        if summary[state]:
            first = int(is_one_of(jobs["state"], state).argmax())
            job_id, reason, message = (jobs[name].iloc[first] for name in ("job_id", "reason", "message"))
            cause = f"the first is {job_id}: {message or reason}"
            if reason == STALLED.name and not len(waits):
                cause = "the policy never started a job, which it does by calling view.start(job)"
            warnings.append(f"{summary[state]:,} of {len(jobs):,} jobs {state}; {cause}")
    return warnings


def warnings_about_inputs(
    asked: pd.DataFrame, summary: dict[str, Any], cluster: Cluster, by_limits: bool, is_replay: bool
) -> list[str]:
    """Return a warning if the cluster cannot keep up with a replay's jobs, and one if `by_limits` plans on guesses."""
    warnings: list[str] = []
    if len(asked) < MANY_JOBS:
        return warnings
    if by_limits and summary["jobs_without_limit"] > len(asked) / 2:
        warnings.append(
            f"{summary['jobs_without_limit']:,} of {len(asked):,} jobs have no time limit, so the policy takes them to "
            "need 24 h; give them limits with limit_factor"
        )
    # A process may wait for its jobs, and then no queue grows however busy the cluster is.
    load = offered_load(asked, cluster) if is_replay else None
    if load and load > 1 and not summary["rejected"]:
        warnings.append(
            f"the offered load is {load:.0%}, so the queue grows for as long as jobs arrive, and the waits with it; "
            "for a steady state, set load below 1"
        )
    return warnings


def _remedy_for_timeouts(jobs: pd.DataFrame) -> str:
    """Name the setting that would save the jobs, which depends on the limit that ended them."""
    at_maximum = int(is_one_of(jobs["reason"], MAX_WALLTIME.name).sum())
    remedies = []
    if at_maximum:
        remedies.append(f"set over_max_walltime to split to let the {at_maximum:,} killed at the maximum time go on")
    if not at_maximum or is_one_of(jobs["reason"], WALLTIME.name).any():
        remedies.append("set overrun to run to let jobs pass their limits")
    return ", and ".join(remedies)


def warnings_about_replay(jobs: pd.DataFrame, measured: Any, cores: int) -> list[str]:
    """Return a warning if the mean wait is far from that which the log records for the same `measured` jobs."""
    simulated, recorded = paired_waits(jobs, measured)
    if np.isnan(recorded).all():
        return []
    here, there = float(np.nanmean(simulated)), float(np.nanmean(recorded))
    if max(here, there) < max(FAR_APART * min(here, there), min(here, there) + NOTICEABLE):
        return []
    peak = recorded_peak(jobs)
    if here < there:
        cause = "the usual causes are limits on users, and nodes that were down, reserved or busy with other jobs"
    elif peak > cores:
        cause = f"the cluster is too small, as the log has {peak:,} cores in use at once, against {cores:,}"
    else:
        cause = "the usual causes are missing nodes, another policy or other priorities, and stricter limits"
    return [
        f"{FAR_FROM_LOG}: the mean wait is {format_duration(here)}, against a recorded {format_duration(there)}; "
        f"if it should be a replay, {cause}; a breakdown shows where it is off"
    ]


def warnings_about_pieces(jobs: pd.DataFrame, attempts: pd.DataFrame, measured: Any) -> list[str]:
    """Return a warning if the waits leave out much of the time that split jobs spent in the queue."""
    started = jobs[measured & jobs["wait"].notna()]
    wait, queued = started["wait"].mean(), started["queued"].mean()
    if not (queued > (1 + MUCH_LEFT_OUT) * wait and is_one_of(attempts["reason"], SPLIT.name).any()):
        return []
    return [
        f"the mean wait of {format_duration(wait)} counts only the first piece of a split job; "
        f"the mean of all the time in the queue, which the column queued has, is {format_duration(queued)}"
    ]


def notes_about_maxima(jobs: pd.DataFrame, attempts: pd.DataFrame, rules: Rules) -> list[str]:
    """Return a note that counts the jobs which the maximum times of the queues and the cluster affected."""
    if not rules.max_walltime and not rules.queue_max_walltime:
        return []
    is_rejected = is_one_of(jobs["reason"], TOO_LONG.name)
    is_over = numbers(jobs, "walltime") > maximum_times(jobs, rules.max_walltime, rules.queue_max_walltime)
    splits = attempts["job_id"][is_one_of(attempts["reason"], SPLIT.name)]
    counts = {
        "cut the limit of {:,}": (is_over & ~is_rejected).sum(),
        "killed {:,}": is_one_of(jobs["reason"], MAX_WALLTIME.name).sum(),
        "rejected {:,}": is_rejected.sum(),
        f"split {{:,}} into {len(splits) + splits.nunique():,} pieces": splits.nunique(),
    }
    effects = [words.format(count) for words, count in counts.items() if count]
    return [f"of {len(jobs):,} jobs, the maximum time {' and '.join(effects)}"] if effects else []


def warnings_about_node_counts(asked: pd.DataFrame, jobs: pd.DataFrame, cluster: Cluster) -> list[str]:
    """Return a warning if a log's jobs were rejected that would fit on another number of nodes.

    `asked` is the workload's table, and `jobs` the result's.
    """
    if "node_count" not in asked or REQUESTED not in asked:
        return []
    rejected = asked[is_one_of(jobs["state"], "rejected")].drop(columns="after", errors="ignore")
    if rejected.empty:
        return []
    is_kept_out = can_run(rejected.drop(columns="node_count"), cluster) & ~can_run(rejected, cluster)
    if not is_kept_out.any():
        return []
    return [
        f"{is_kept_out.sum():,} of {len(jobs):,} jobs were rejected because they do not fit on the number of nodes "
        'that the log gives them; set node_counts="ignore" to let them use any number'
    ]


def shared_remarks(runs: Mapping[str, Any], kind: str) -> Iterator[tuple[list[str], str]]:
    """Yield each of the runs' `warnings` or `notes` once, with the labels of those that have it, unless all do."""
    by_label = {label: getattr(run, kind) for label, run in runs.items()}
    for remark in dict.fromkeys(each for texts in by_label.values() for each in texts):
        labels = [label for label, texts in by_label.items() if remark in texts]
        yield [] if len(labels) == len(runs) else labels, remark


def notes_about(summary: dict[str, Any], idle_actions: int) -> list[str]:
    """Return the lesser remarks on a run's estimates and user actions."""
    notes = []
    if summary["oracle"]:
        notes.append("the estimator read the jobs' true run times")
    elif count := summary["jobs_without_limit"]:
        notes.append(f"{count:,} of {summary['jobs']:,} jobs have no time limit; estimates take it to be 24 h")
    if idle_actions:
        notes.append(f"{idle_actions:,} of the user actions had no effect, given the state of the job at the time")
    return notes
