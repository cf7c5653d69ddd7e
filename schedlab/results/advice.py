"""What a reader of a result's figures should be told."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sim.cluster.cluster import Cluster
from sim.results.metrics import is_one_of
from workloads.load import can_run
from workloads.schema.node_counts import REQUESTED

FEW_WAIT = 0.01
MUCH_TIMED_OUT = 0.05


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
        warnings.append(
            f"{ledger['timed_out'] / work:.1%} of the work timed out; set overrun to run to let jobs pass their limits"
        )
    for state in ("rejected", "unfinished"):
        if summary[state]:
            first = int(is_one_of(jobs["state"], state).argmax())
            job_id, reason, message = (jobs[name].iloc[first] for name in ("job_id", "reason", "message"))
            warnings.append(
                f"{summary[state]:,} of {len(jobs):,} jobs {state}; the first is {job_id}: {message or reason}"
            )
    return warnings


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
