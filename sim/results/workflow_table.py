"""The per-workflow table of a finished run, worked out from its jobs."""

from typing import Any

import pandas as pd

from sim.model.columns import rows_named_in


def workflows_table(jobs: pd.DataFrame) -> pd.DataFrame:
    """A workflow ends as the first of its tasks that did not complete. Only a completed one has a makespan."""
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
    firsts: dict[int, int] = {}

    def first_of(row: int) -> int:
        while (earlier := firsts.setdefault(row, row)) != row:
            firsts[row] = firsts[earlier]
            row = firsts[row]
        return row

    for column in ("after", "child_of") if unnamed.any() else ():
        for row, others in rows_named_in(jobs, column).items():
            for other in (other for other in others if unnamed[row] and unnamed[other]):
                low, high = sorted((first_of(row), first_of(other)))
                firsts[high] = low
    ids = jobs["job_id"].astype("string").tolist()
    return names.fillna(pd.Series({row: f"job {ids[first_of(row)]}" for row in firsts}, dtype="string"))
