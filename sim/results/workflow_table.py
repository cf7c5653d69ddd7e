"""The per-workflow table of a finished run, worked out from its jobs."""

from typing import Any

import pandas as pd

from sim.model.columns import connected_groups, first_places, linked_rows


def workflows_table(jobs: pd.DataFrame) -> pd.DataFrame:
    """Return one row per workflow. It ends as the first of its tasks that did not complete."""
    tasks = jobs[["submit", "start", "closed", "state"]].assign(workflow=_names(jobs)).dropna(subset="workflow")
    groups = tasks.groupby("workflow", sort=False)
    table = groups.agg(
        tasks=("submit", "size"), submit=("submit", "min"), start=("start", "min"), end=("closed", "max")
    )
    mishaps = tasks[tasks["state"] != "completed"].sort_values("closed", kind="stable")
    state = mishaps.groupby("workflow")["state"].first().reindex(table.index).fillna("completed")
    makespan = (table["end"] - table["submit"]).round(6).where(state == "completed")
    return table.assign(makespan=makespan, state=state).reset_index()


def summarize_workflows(jobs: pd.DataFrame) -> dict[str, Any]:
    """Nothing, for a workload without workflows."""
    if not {"workflow", "after", "child_of"} & set(jobs.columns) or (table := workflows_table(jobs)).empty:
        return {}
    makespans = table["makespan"].dropna()
    return {
        "workflows": len(table),
        "completed_workflows": len(makespans),
        "mean_workflow_makespan": float(makespans.mean()) if len(makespans) else None,
    }


def _names(jobs: pd.DataFrame) -> "pd.Series[str]":
    """Jobs that name no workflow but are linked to each other form one, named after the first of them."""
    names = jobs["workflow"].astype("string") if "workflow" in jobs else pd.Series(index=jobs.index, dtype="string")
    unnamed = names.isna().to_numpy()
    links = (
        [(row, other) for row, other in linked_rows(jobs) if unnamed[row] and unnamed[other]] if unnamed.any() else []
    )
    if not links:
        return names
    groups, ids = connected_groups(len(jobs), links), jobs["job_id"].astype("string").tolist()
    firsts = first_places(groups)[groups]
    linked = sorted({row for link in links for row in link})
    return names.fillna(pd.Series({row: f"job {ids[firsts[row]]}" for row in linked}, dtype="string"))
