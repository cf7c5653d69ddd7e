"""Applies the setting `node_counts`, which says which jobs of a log are held to the number of nodes that they had."""

import pandas as pd

from sim.base.errors import InputError, suggest

REQUESTED = "recorded_nodes_requested"
"""The column of the least number of nodes that each job asked for. Only a log's jobs have it."""

_CHOICES = ("allocated", "requested", "ignore")


def apply(jobs: pd.DataFrame, choice: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the checked jobs with the node counts that `choice` keeps, and any warning."""
    choice = str(choice).strip().lower()
    if choice not in _CHOICES:
        raise InputError(f"node_counts: {choice[:80]!r} is not known; {suggest(choice, _CHOICES)}")
    if choice == "allocated":
        return jobs, []
    if "node_count" not in jobs:
        return jobs, ["node_counts has no effect, as no job has a node count"]
    if choice == "ignore":
        # A log gives a job that shared no node its count as whole nodes too.
        counts = ["node_count", "nodes"] if REQUESTED in jobs else ["node_count"]
        return jobs.drop(columns=counts, errors="ignore"), []
    if REQUESTED not in jobs:
        return jobs, ["node_counts has no effect on a table's own node_count, unless it is ignore"]
    requested = pd.to_numeric(jobs[REQUESTED], errors="coerce").astype(float)
    warnings = []
    if requested.isna().all():
        warnings.append("the log does not tell how many nodes jobs asked for, so node_counts=requested binds none")
    return jobs.assign(node_count=jobs["node_count"].where(requested > 1)), warnings
