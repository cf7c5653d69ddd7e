"""Reads workflows in WfCommons' WfFormat, versions 1.2 to 1.5."""

from typing import Any

from sim.base.errors import InputError
from workloads.readers.json_values import entry
from workloads.readers.parsed_file import ParsedFile, Rows

_NUMBER = int | float | str


def parse_wfformat(content: Any, source: str) -> ParsedFile:
    """Return the tasks as jobs submitted at 0. Their memory is what they used, not a request, and is left out."""
    workflow = entry(content, "workflow", dict, source)
    rows = Rows(source, "task")
    if "specification" in workflow:
        tasks = entry(workflow["specification"], "tasks", list, source)
        key, runs = "id", _runs(workflow, rows)
    else:
        # Before 1.5, edges go by name, and a task holds its own run time.
        tasks = entry(workflow, "jobs" if "jobs" in workflow else "tasks", list, source)
        key, runs = "name", None
    parents = _parents(tasks, key, source)
    for number, task in enumerate(tasks, 1):
        where = f"{source}, task {number}"
        run = task if runs is None else runs.get(task[key], {})
        row = {
            "job_id": task[key],
            "submit": 0,
            "runtime": entry(run, "runtime" if "runtime" in run else "runtimeInSeconds", _NUMBER, where),
            "cores": entry(run, "cores" if "cores" in run else "coreCount", _NUMBER, where, 1),
            "workflow": entry(content, "name", str, source, "workflow"),
            "after": ";".join(parents[task[key]]) or None,
        }
        rows.keep(number, row)
    return ParsedFile(rows.table(["job_id", "submit", "runtime", "cores"]))


def _runs(workflow: dict[str, Any], rows: Rows) -> dict[str, Any]:
    """Return the execution's entry for each task, by id."""
    source = rows.source
    if "execution" not in workflow:
        raise InputError(f"{source}: it has no execution, and so no run times; give an instance that was run")
    listed = entry(workflow["execution"], "tasks", list, source)
    runs = {entry(run, "id", str, source): run for run in listed}
    twice = next((run["id"] for run in listed if runs[run["id"]] is not run), None)
    if twice:
        rows.warnings.append(f"the execution has the task {twice[:80]!r} twice, and the last is used")
    return runs


def _parents(tasks: list[Any], key: str, source: str) -> dict[str, dict[str, None]]:
    """Return each task's parents as an ordered set. An edge may be given at either of its ends."""
    parents: dict[str, dict[str, None]] = {}
    for number, task in enumerate(tasks, 1):
        parents[entry(task, key, str, f"{source}, task {number}")] = {}
    for number, task in enumerate(tasks, 1):
        where = f"{source}, task {number}"
        for parent in map(str, entry(task, "parents", list, where, [])):
            parents[task[key]][parent] = None
        for child in map(str, entry(task, "children", list, where, [])):
            if child not in parents:
                raise InputError(f"{where}, children: there is no task {child[:80]!r}; correct the name")
            parents[child][task[key]] = None
    return parents
