"""Tables of outages and of user actions."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import suggest
from sim.base.text import read_text
from sim.base.units import format_time
from sim.cluster.cluster import Cluster
from sim.kernel import ranges
from sim.model.columns import numbers, round_to_ticks
from sim.model.rules import ACTIONS, OUTAGE_KINDS, Outage, PlannedAction
from workloads.schema.jobs import read_priorities
from workloads.site.failure_traces import parse_failure_trace
from workloads.site.origin import Origin
from workloads.tabular.clock import Clock
from workloads.tabular.delimited import load_table, parse_delimited
from workloads.tabular.headings import Schema
from workloads.tabular.table import Floats, Table
from workloads.workload import Workload

OUTAGES = Schema(
    "table of outages",
    {"node": "nodes host name", "down": "start from", "up": "end to until", "kind": "type"},
    required=("node", "down", "up"),
)
USER_ACTIONS = Schema(
    "table of actions",
    {"time": "at", "job_id": "job id workflow", "action": "", "priority": "value", "message": ""},
    required=("time", "job_id", "action"),
)
_OTHER_NAMES = {
    "change_priority": "priority",
    "set_priority": "priority",
    "abort": "cancel",
    "restart": "resume",
    "downtime": "drain",
}


def load_outages(source: Any, columns: Mapping[str, str] | None = None) -> Table:
    if not isinstance(source, str | PathLike):
        return load_table(source, OUTAGES, columns)
    text = read_text(Path(source))
    if columns or (table := parse_failure_trace(text, str(source))) is None:
        return parse_delimited(text, str(source), OUTAGES, columns)
    table.is_foreign = True
    return table


def _map_to_cluster(table: Table, cluster: Cluster, start: float) -> None:
    """The trace's nodes, in the order of their names, become ours in node order; it begins at `start`."""
    names = table.texts("node").fillna("")
    in_order = sorted(set(names), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) + name)
    ours = names.map(dict(zip(in_order, (node.name for node in cluster.nodes), strict=False)))
    table.cells = table.cells.assign(node=ours, down=table.numbers("down") + start, up=table.numbers("up") + start)
    beyond = ours.isna().to_numpy()
    table.skip(beyond, f"on one of the trace's {len(in_order):,} nodes beyond the cluster's {len(cluster.nodes):,}")


def read_outages(
    source: Any, cluster: Cluster, workload: Workload, origin: Origin, columns: Mapping[str, str] | None
) -> tuple[tuple[Outage, ...], list[str]]:
    """In time order, with simultaneous rows joined; and what the user should know about the reading."""
    if source is None:
        return (), []
    table = load_outages(source, columns)
    if table.is_foreign:
        _map_to_cluster(table, cluster, float(workload.jobs["submit"].min()))
    down = _times(table, "down", workload, origin)
    up = np.nan_to_num(_times(table, "up", workload, origin), nan=np.inf, posinf=np.inf)
    table.refuse(~np.isfinite(down), "down", "is not a time; say when the outage begins")
    table.refuse(up < down, "up", "is a repair before its failure; make it later than down, or leave it empty")
    kinds = _words(table, "kind", OUTAGE_KINDS, default="failure")

    members: dict[str, list[int]] = {"all": list(range(len(cluster.nodes)))}
    groups: dict[str, list[int]] = {}
    for number, node in enumerate(cluster.nodes):
        for group in node.groups:
            groups.setdefault(group, []).append(number)
    members |= groups | {node.name: [number] for number, node in enumerate(cluster.nodes)}
    spans: dict[tuple[float, float, str], list[tuple[int, int]]] = {}
    for at, name in enumerate(table.texts("node").fillna("")):
        is_position = name.isascii() and name.isdigit() and len(name) < 9 and int(name) < len(cluster.nodes)
        if not (nodes := members.get(name) or (is_position and [int(name)])):
            raise table.error(at, "node", f"the cluster has no node or group {name!r}; {suggest(name, members)}")
        spans.setdefault((float(down[at]), float(up[at]), kinds[at]), []).extend((node, node + 1) for node in nodes)

    first = float(workload.jobs["submit"].min())
    table.report.add(table.lines[(up <= first) & (down < first)], "skipped", "over before the first job is submitted")
    outages = tuple(Outage(*key, ranges.merge(nodes)) for key, nodes in sorted(spans.items()))
    return outages, table.findings(OUTAGES)


def read_actions(
    source: Any, as_read: Workload, workload: Workload, origin: Origin, moved_by: Sequence[str] = ()
) -> tuple[tuple[PlannedAction, ...], list[str]]:
    """The actions in the table's order, which settles ties, and what the user should know about the reading.

    They name the jobs `as_read`, and go to what the transforms made of those in `workload`.
    `moved_by` has the settings that changed the times of submission.
    """
    if source is None:
        return (), []
    table = load_table(source, USER_ACTIONS)
    times, names = _times(table, "time", as_read, origin), _words(table, "action", ACTIONS)
    priority = read_priorities(table, "priority")
    table.refuse(~np.isfinite(times), "time", "is not a time; say when the action happens")
    targets = _targets(workload)
    known = targets if workload is as_read else _targets(as_read)
    messages = table.texts("message").fillna("").tolist()
    actions, without_job = [], []
    for at, job_id in enumerate(table.texts("job_id").fillna("")):
        spellings = (job_id, re.sub(r"[.,]0$", "", job_id))
        keys = [(name, is_workflow) for name in spellings for is_workflow in (False, True)]
        if (key := next((each for each in keys if each in known), None)) is None:
            raise table.error(at, "job_id", f"the workload has no usable job {job_id!r}; correct the id")
        if names[at] == "priority" and not np.isfinite(priority[at]):
            raise table.error(at, "priority", "empty; give the job's new priority in a column of that name")
        if names[at] != "priority" and np.isfinite(priority[at]):
            table.report.warn("a priority is not used unless the action is priority")
        value = float(priority[at]) if names[at] == "priority" else None
        if key not in targets:
            without_job.append(at)
        for target, submit, shift in targets.get(key, ()):
            if (time := round(float(times[at]) + shift, 6)) < submit:
                remedy = f"make it later, or leave out {' and '.join(moved_by)}" if moved_by else "make it later"
                what = f"{format_time(time)} is before job {job_id} is submitted, at {format_time(submit)}; {remedy}"
                raise table.error(at, "time", what)
            actions.append(PlannedAction(time, target, names[at], value, messages[at] or None))
    table.report.add(table.lines[without_job], "skipped", "its job was left out by filter, window or replicate")
    if moved_by and actions:
        table.report.warn(f"the actions keep their times, while their jobs are moved by {' and '.join(moved_by)}")
    return tuple(actions), table.findings(USER_ACTIONS)


def _targets(workload: Workload) -> dict[tuple[str, bool], list[tuple[int | str, float, float]]]:
    """For each name that a job or a workflow was read with, the row or name, submission and shift of each copy."""
    jobs, are_copies = workload.jobs, workload._copy_shifts is not None
    submits = round_to_ticks(numbers(jobs, "submit"))
    shifts = np.zeros(len(jobs)) if workload._copy_shifts is None else workload._copy_shifts
    targets: dict[tuple[str, bool], list[tuple[int | str, float, float]]] = {}
    for row, job_id in enumerate(jobs["original_id" if are_copies else "job_id"].tolist()):
        targets.setdefault((str(job_id), False), []).append((row, submits[row], float(shifts[row])))
    if "workflow" in jobs:
        firsts = pd.DataFrame({"submit": submits, "shift": shifts}).groupby(jobs["workflow"]).min()
        for name, submit, shift in firsts.itertuples():
            original = name.rpartition("@")[0] if are_copies else name
            targets.setdefault((original, True), []).append((name, submit, shift))
    return targets


def _times(table: Table, column: str, workload: Workload, origin: Origin) -> Floats:
    """Seconds on the workload's clock."""
    last_submit = float(workload.jobs["submit"].max())
    if table.is_foreign:
        return round_to_ticks(table.moments(column))
    clock = Clock(origin.date, origin.zone, last_submit, "give seconds on that clock, or set origin")
    seconds = clock.read(table, column)
    if column != "up" and clock.is_far(seconds).any():
        table.report.warn(f"{column} is years after the last submission; check that it is on the workload's clock")
    return round_to_ticks(seconds)


def _words(table: Table, column: str, known: tuple[str, ...], default: str = "") -> list[str]:
    words = [re.sub(r"[\s-]+", "_", word.lower().rstrip(".")) for word in table.texts(column).fillna(default)]
    words = [_OTHER_NAMES.get(word, word) for word in words]
    for at, word in enumerate(words):
        if word not in known:
            raise table.error(at, column, f"unknown {column} {word!r}; {suggest(word, known)}")
    return words
