"""Tables of outages and of user actions."""

import re
from collections.abc import Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim import ranges
from sim.agenda import show
from sim.cluster import Cluster
from sim.columns import numbers, on_the_clock
from sim.errors import suggest
from sim.rules import ACTIONS, OUTAGE_KINDS, Outage, PlannedAction
from sim.text import read_text
from workloads.delimited import load_table, parse_delimited
from workloads.headings import Schema
from workloads.jobs import read_priorities
from workloads.logs.failures import parse_failure_trace
from workloads.table import Floats, Table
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


def _lay_onto(table: Table, cluster: Cluster, start: float) -> None:
    """The trace's nodes, in the order of their names, become ours in node order; it begins at `start`."""
    names = table.texts("node").fillna("")
    in_order = sorted(set(names), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) + name)
    ours = names.map(dict(zip(in_order, (node.name for node in cluster.nodes), strict=False)))
    table.cells = table.cells.assign(node=ours, down=table.numbers("down") + start, up=table.numbers("up") + start)
    beyond = ours.isna().to_numpy()
    table.skip(beyond, f"on one of the trace's {len(in_order):,} nodes beyond the cluster's {len(cluster.nodes):,}")


def read_outages(
    source: Any, cluster: Cluster, workload: Workload, origin: datetime | None, columns: Mapping[str, str] | None
) -> tuple[tuple[Outage, ...], list[str]]:
    """In time order, with simultaneous rows joined; and what the user should know about the reading."""
    if source is None:
        return (), []
    table = load_outages(source, columns)
    if table.is_foreign:
        _lay_onto(table, cluster, float(workload.jobs["submit"].min()))
    down, up = _times(table, "down", origin), np.nan_to_num(_times(table, "up", origin), nan=np.inf, posinf=np.inf)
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
    source: Any, workload: Workload, origin: datetime | None
) -> tuple[tuple[PlannedAction, ...], list[str]]:
    """In the table's order, which settles ties."""
    if source is None:
        return (), []
    table = load_table(source, USER_ACTIONS)
    times, names, priority = (
        _times(table, "time", origin),
        _words(table, "action", ACTIONS),
        read_priorities(table, "priority"),
    )
    table.refuse(~np.isfinite(times), "time", "is not a time; say when the action happens")
    jobs, submits = workload.jobs, on_the_clock(numbers(workload.jobs, "submit"))
    targets: dict[str, tuple[int | str, float]] = {}
    if "workflow" in jobs:
        firsts = pd.Series(submits).groupby(jobs["workflow"]).min()
        targets = {str(name): (str(name), submit) for name, submit in firsts.items()}
    targets |= {str(job_id): (row, submits[row]) for row, job_id in enumerate(jobs["job_id"].tolist())}
    messages = table.texts("message").fillna("").tolist()
    actions = []
    for at, job_id in enumerate(table.texts("job_id").fillna("")):
        if (found := targets.get(job_id, targets.get(re.sub(r"[.,]0$", "", job_id)))) is None:
            raise table.error(at, "job_id", f"the workload has no usable job {job_id!r}; correct the id")
        target, submit = found
        if times[at] < submit:
            what = f"{show(times[at])} is before job {job_id} is submitted, at {show(submit)}; make it later"
            raise table.error(at, "time", what)
        if names[at] == "priority" and not np.isfinite(priority[at]):
            raise table.error(at, "priority", "empty; give the job's new priority in a column of that name")
        value = float(priority[at]) if names[at] == "priority" else None
        actions.append(PlannedAction(float(times[at]), target, names[at], value, messages[at] or None))
    return tuple(actions), table.findings(USER_ACTIONS)


def _times(table: Table, column: str, origin: datetime | None) -> Floats:
    """Seconds on the workload's clock."""
    if (dates := table.dates(column)) is None:
        return on_the_clock(table.moments(column))
    if origin is None:
        raise table.error(
            0, column, "a date, but the workload's clock has none; give seconds on that clock, or set origin"
        )
    return on_the_clock(np.array((dates - pd.Timestamp(origin).tz_convert("UTC")).dt.total_seconds(), dtype=np.float64))


def _words(table: Table, column: str, known: tuple[str, ...], default: str = "") -> list[str]:
    words = [re.sub(r"[\s-]+", "_", word.lower().rstrip(".")) for word in table.texts(column).fillna(default)]
    words = [_OTHER_NAMES.get(word, word) for word in words]
    for at, word in enumerate(words):
        if word not in known:
            raise table.error(at, column, f"unknown {column} {word!r}; {suggest(word, known)}")
    return words
