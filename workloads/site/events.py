"""Reads the tables of outages and of user actions."""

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
from sim.model.rules import ACTIONS, OUTAGE_KINDS, SYNONYMS, Outage, PlannedAction
from workloads.schema.columns import read_priorities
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


_Targets = dict[tuple[str, bool], list[tuple[int | str, float, float]]]
"""Maps `(name, is_workflow)` to each copy's row or workflow name, its submit time, and its shift in time."""


def load_outages(source: Any, columns: Mapping[str, str] | None = None) -> Table:
    """Return the unchecked table of outages, which may be a published failure trace."""
    if not isinstance(source, str | PathLike):
        return load_table(source, OUTAGES, columns)
    text = read_text(Path(source))
    table = None if columns else parse_failure_trace(text, str(source))
    if table is None:
        return parse_delimited(text, str(source), OUTAGES, columns)
    table.is_foreign = True
    return table


def _map_to_cluster(table: Table, cluster: Cluster, start: float) -> None:
    """Replace the trace's nodes, in the order of their names, by the cluster's, and begin the trace at `start`."""
    names = table.texts("node").fillna("")
    in_order = sorted(set(names), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) + name)
    ours = names.map(dict(zip(in_order, (node.name for node in cluster.nodes), strict=False)))
    table.cells = table.cells.assign(node=ours, down=table.numbers("down") + start, up=table.numbers("up") + start)
    beyond = ours.isna().to_numpy()
    table.skip(beyond, f"on one of the trace's {len(in_order):,} nodes beyond the cluster's {len(cluster.nodes):,}")


def read_outages(
    source: Any, cluster: Cluster, workload: Workload, origin: Origin, columns: Mapping[str, str] | None
) -> tuple[tuple[Outage, ...], list[str]]:
    """Return the outages in time order, with simultaneous rows joined, and what the user should know about them."""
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

    spans: dict[tuple[float, float, str], list[tuple[int, int]]] = {}
    for at, nodes in enumerate(_named_nodes(table, cluster)):
        spans.setdefault((float(down[at]), float(up[at]), kinds[at]), []).extend((node, node + 1) for node in nodes)

    first = float(workload.jobs["submit"].min())
    table.report.add(table.lines[(up <= first) & (down < first)], "skipped", "over before the first job is submitted")
    outages = tuple(Outage(*key, ranges.merge(nodes)) for key, nodes in sorted(spans.items()))
    return outages, table.findings(OUTAGES)


def _named_nodes(table: Table, cluster: Cluster) -> list[list[int]]:
    """Return the nodes that each row names: by their name, else their group, else `all`, else their position."""
    groups: dict[str, list[int]] = {}
    for number, node in enumerate(cluster.nodes):
        for group in node.groups:
            groups.setdefault(group, []).append(number)
    by_name = {node.name: [number] for number, node in enumerate(cluster.nodes)}
    members = {"all": list(range(len(cluster.nodes)))} | groups | by_name
    named = []
    for at, name in enumerate(table.texts("node").fillna("")):
        if name in members:
            named.append(members[name])
        elif re.fullmatch(r"[0-9]{1,8}", name) and int(name) < len(cluster.nodes):
            named.append([int(name)])
        else:
            raise table.error(at, "node", f"the cluster has no node or group {name!r}; {suggest(name, members)}")
    return named


def read_actions(
    source: Any, as_read: Workload, workload: Workload, origin: Origin, moved_by: Sequence[str] = ()
) -> tuple[tuple[PlannedAction, ...], list[str]]:
    """Return the actions in the table's order, which settles ties, and what the user should know about the reading.

    They name the jobs `as_read`, and go to what the transforms made of those in `workload`.
    `moved_by` has the settings that changed the times of submission.
    """
    if source is None:
        return (), []
    table = load_table(source, USER_ACTIONS)
    times = _times(table, "time", as_read, origin)
    names = _words(table, "action", ACTIONS)
    priorities = read_priorities(table, "priority")
    table.refuse(~np.isfinite(times), "time", "is not a time; say when the action happens")
    targets = _targets(workload)
    known = targets if workload is as_read else _targets(as_read)
    messages = table.texts("message").fillna("").tolist()
    actions, without_job = [], []
    for at, job_id in enumerate(table.texts("job_id").fillna("")):
        key = _target_key(table, at, job_id, known)
        priority = _new_priority(table, at, names[at], float(priorities[at]))
        if key not in targets:
            without_job.append(at)
            continue
        for target, submit, shift in targets[key]:
            time = round(float(times[at]) + shift, 6)
            if time < submit:
                raise table.error(at, "time", _too_early_message(time, job_id, submit, moved_by))
            actions.append(PlannedAction(time, target, names[at], priority, messages[at] or None))
    table.report.add(table.lines[without_job], "skipped", "its job was left out by filter, window or replicate")
    if moved_by and actions:
        table.report.warn(f"the actions keep their times, while their jobs are moved by {' and '.join(moved_by)}")
    return tuple(actions), table.findings(USER_ACTIONS)


def _target_key(table: Table, at: int, job_id: str, known: _Targets) -> tuple[str, bool]:
    """Return the key of the job, or else of the workflow, that a row names. A spreadsheet may save 7 as 7.0."""
    for name in (job_id, re.sub(r"[.,]0$", "", job_id)):
        for is_workflow in (False, True):
            if (name, is_workflow) in known:
                return name, is_workflow
    raise table.error(at, "job_id", f"the workload has no usable job {job_id!r}; correct the id")


def _new_priority(table: Table, at: int, action: str, priority: float) -> float | None:
    """Return the priority that the row's action sets, or None for any other action."""
    if action == "priority":
        if not np.isfinite(priority):
            raise table.error(at, "priority", "empty; give the job's new priority in a column of that name")
        return priority
    if np.isfinite(priority):
        table.report.warn("a priority is not used unless the action is priority")
    return None


def _too_early_message(time: float, job_id: str, submit: float, moved_by: Sequence[str]) -> str:
    remedy = "make it later"
    if moved_by:
        remedy += f", or leave out {' and '.join(moved_by)}"
    return f"{format_time(time)} is before job {job_id} is submitted, at {format_time(submit)}; {remedy}"


def _targets(workload: Workload) -> _Targets:
    """Return the copies of each job and workflow, under the name that it was read with."""
    jobs, are_copies = workload.jobs, workload._copy_shifts is not None
    submits = round_to_ticks(numbers(jobs, "submit"))
    shifts = np.zeros(len(jobs)) if workload._copy_shifts is None else workload._copy_shifts
    targets: _Targets = {}
    for row, job_id in enumerate(jobs["original_id" if are_copies else "job_id"].tolist()):
        targets.setdefault((str(job_id), False), []).append((row, submits[row], float(shifts[row])))
    if "workflow" in jobs:
        firsts = pd.DataFrame({"submit": submits, "shift": shifts}).groupby(jobs["workflow"]).min()
        for name, submit, shift in firsts.itertuples():
            original = name.rpartition("@")[0] if are_copies else name
            targets.setdefault((original, True), []).append((name, submit, shift))
    return targets


def _times(table: Table, column: str, workload: Workload, origin: Origin) -> Floats:
    """Return the column in seconds on the workload's clock."""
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
    words = [SYNONYMS.get(word, word) for word in words]
    for at, word in enumerate(words):
        if word not in known:
            raise table.error(at, column, f"unknown {column} {word!r}; {suggest(word, known)}")
    return words
