"""Workflows in WfCommons' WfFormat, versions 1.2 to 1.5."""

from typing import Any

from sim.base.errors import InputError
from workloads.readers.parsed_file import ParsedFile, Rows, entry

_NUMBER = int | float | str


def parse_wfformat(content: Any, source: str) -> ParsedFile:
    """All tasks are submitted at 0. Their memory is what they used, not a request, and is left out."""
    workflow, rows = entry(content, "workflow", dict, source), Rows(source, "task")
    timed = None
    if "specification" in workflow:
        tasks = entry(workflow["specification"], "tasks", list, source)
        if "execution" not in workflow:
            raise InputError(f"{source}: it has no execution, and so no run times; give an instance that was run")
        runs = entry(workflow["execution"], "tasks", list, source)
        timed = {entry(each, "id", str, source): each for each in runs}
        if twice := next((each["id"] for each in runs if timed[each["id"]] is not each), None):
            rows.warnings.append(f"the execution has the task {twice[:80]!r} twice, and the last is used")
    else:
        tasks = entry(workflow, "jobs" if "jobs" in workflow else "tasks", list, source)
    # Before 1.5, edges go by name.
    key = "name" if timed is None else "id"
    parents = {entry(task, key, str, f"{source}, task {at}"): dict[str, None]() for at, task in enumerate(tasks, 1)}
    for number, task in enumerate(tasks, 1):
        where = f"{source}, task {number}"
        parents[task[key]] |= dict.fromkeys(map(str, entry(task, "parents", list, where, [])))
        for child in map(str, entry(task, "children", list, where, [])):
            if child not in parents:
                raise InputError(f"{where}, children: there is no task {child[:80]!r}; correct the name")
            parents[child][task[key]] = None
    for number, task in enumerate(tasks, 1):
        where, run = f"{source}, task {number}", task if timed is None else timed.get(task[key], {})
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
