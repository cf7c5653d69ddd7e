"""Reads workflows in WfCommons' WfFormat, versions 1.2 to 1.5."""

import re
from itertools import chain
from typing import Any

from sim.base.errors import InputError
from workloads.readers.json_values import entry
from workloads.readers.parsed_file import ParsedFile, Rows
from workloads.tabular.export import listed

_NUMBER = int | float | str
_FIELDS_USED = {"parents", "children", "runtime", "runtimeInSeconds", "cores", "coreCount", "priority"}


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
    name = entry(content, "name", str, source, "workflow")
    for number, task in enumerate(tasks, 1):
        where = f"{source}, task {number}"
        run = task if runs is None else runs.get(task[key], {})
        row = {
            "job_id": task[key],
            "submit": 0,
            "runtime": entry(run, "runtime" if "runtime" in run else "runtimeInSeconds", _NUMBER, where),
            "cores": entry(run, "cores" if "cores" in run else "coreCount", _NUMBER, where, 1),
            "workflow": name.strip() or "workflow",
            "after": ";".join(parents[task[key]]) or None,
            "recorded_priority": entry(run, "priority", _NUMBER, where, None),
        }
        rows.keep(number, row)
    _report_unused(tasks, runs or {}, key, rows)
    return ParsedFile(rows.table(["job_id", "submit", "runtime", "cores"]))


def _report_unused(tasks: list[Any], runs: dict[str, Any], key: str, rows: Rows) -> None:
    """Name what the tasks and their runs have that a replay does not use."""
    described = [*tasks, *runs.values()]
    unused = sorted(set().union(*described) - _FIELDS_USED - {key})
    if unused:
        rows.notes.append(f"these fields of the tasks are left out: {listed(unused)}")
    if len({str(each["priority"]) for each in described if "priority" in each}) > 1:
        rows.warnings.append("priority is only kept as recorded_priority, as the format does not say which goes first")
    strays = sorted(runs.keys() - {task[key] for task in tasks})
    if strays:
        rows.warnings.append(
            f"the execution has tasks that the specification lacks, which are left out: {listed(strays)}"
        )


def _runs(workflow: dict[str, Any], rows: Rows) -> dict[str, Any]:
    """Return the execution's entry for each task, by id."""
    source = rows.source
    if "execution" not in workflow:
        raise InputError(f"{source}: it has no execution, and so no run times; give an instance that was run")
    executed = entry(workflow["execution"], "tasks", list, source)
    runs = {entry(run, "id", str, source): run for run in executed}
    twice = next((run["id"] for run in executed if runs[run["id"]] is not run), None)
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
    for parent in chain.from_iterable(parents.values()):
        if re.search("[;,|]", parent):
            raise InputError(f"{source}: the task {parent[:80]!r} is a parent, and its name has ; , or |; rename it")
    return parents
