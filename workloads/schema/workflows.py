"""Reads the table of workflows, which holds what belongs to a group of tasks."""

from typing import Any

import pandas as pd

from sim.base.errors import suggest
from sim.model.rules import WorkflowRules
from workloads.schema.columns import NODE_LISTS, SWITCHES, known_column
from workloads.tabular.delimited import load_table
from workloads.tabular.headings import Schema

_FOR_TASKS = ("priority", *NODE_LISTS, *SWITCHES)

WORKFLOWS = Schema(
    "table of workflows",
    {
        "workflow": "name id job job_id",
        "minimum": "min",
        "maximum": "max",
        "limit": "walltime time_limit",
        **dict.fromkeys(_FOR_TASKS, ""),
    },
    required=("workflow",),
)


def read_workflows(source: Any, jobs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each workflow that the jobs name, and what the user should know about the reading."""
    names = pd.Series(jobs["workflow"].dropna().unique() if "workflow" in jobs else [], dtype="string")
    nothing = pd.Series(index=names.index, dtype="Int64")
    every = pd.DataFrame({"workflow": names, "minimum": nothing, "maximum": nothing, "limit": nothing.astype(float)})
    if source is None:
        return every, []
    table = load_table(source, WORKFLOWS)
    listed = table.texts("workflow")
    unknown = ~listed.isin(names)
    if unknown.any():
        at = int(unknown.argmax())
        name = listed.fillna("")[at]
        remedy = suggest(name, names) if len(names) else "give the jobs a workflow column"
        raise table.error(at, "workflow", f"no usable job is in the workflow {name!r}; {remedy}")
    table.refuse(listed.duplicated().to_numpy(), "workflow", "is already in an earlier row; keep one")
    columns = [name for name in WORKFLOWS.columns if name != "workflow" and (name in table or name in every)]
    given = pd.DataFrame({"workflow": listed} | {name: known_column(table, name) for name in columns})
    too_high = (given["minimum"] > given["maximum"]).fillna(False).to_numpy(dtype=bool)
    table.refuse(too_high, "minimum", "is above the maximum; lower it")
    return every[["workflow"]].merge(given, how="left"), table.findings(WORKFLOWS)


def with_defaults(jobs: pd.DataFrame, workflows: pd.DataFrame) -> pd.DataFrame:
    """Return the jobs with their empty cells filled by their workflow's values."""
    jobs = jobs.copy(deep=False)
    for column in (name for name in _FOR_TASKS if name in workflows and len(workflows)):
        inherited = workflows.set_index("workflow")[column].reindex(jobs["workflow"]).set_axis(jobs.index)
        jobs[column] = jobs[column].fillna(inherited) if column in jobs else inherited
    return jobs


def workflow_rules(workflows: pd.DataFrame) -> dict[str, WorkflowRules]:
    """Return the rules of each workflow that has a minimum, a maximum or a limit, by name."""
    if workflows.empty:
        return {}
    bounded = workflows.set_index("workflow")[list(WorkflowRules._fields)].dropna(how="all").astype(object)
    return {
        name: WorkflowRules(*(None if pd.isna(value) else value for value in values))
        for name, *values in bounded.itertuples()
    }
