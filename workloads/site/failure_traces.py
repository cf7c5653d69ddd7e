"""Reads published failure traces, whose nodes and clock are another machine's."""

import re

import numpy as np

from sim.base.errors import InputError
from workloads.readers.json_values import entry, parse_json
from workloads.readers.parsed_file import Rows
from workloads.tabular.delimited import parse_delimited
from workloads.tabular.headings import Schema
from workloads.tabular.table import Table

_LANL = Schema(
    "LANL failure trace",
    {"node": "nodenumz", "down": "prob_started", "up": "prob_fixed", "system": "", "purpose": ""},
    required=("node", "down", "up", "system"),
)
_ALEA = re.compile(r"\s*([0-9]{1,12})\t+(\S+)\t+([0-9]{1,12})(?:\t+([0-9 ]*))?\s*")
_COLUMNS = ("node", "down", "up")


def parse_failure_trace(text: str, source: str) -> Table | None:
    """Return `node`, and `down` and `up` in seconds from the trace's beginning, or None for an unknown format."""
    opening = text[:10_000].lstrip()
    if opening.startswith("[") and "event_type" in opening:
        return _infinitehbd(text, source)
    if re.search(r"prob[ _]started", opening, re.IGNORECASE):
        return _lanl(text, source)
    return _alea(text, source) if _ALEA.fullmatch(opening.partition("\n")[0]) else None


def _infinitehbd(text: str, source: str) -> Table:
    rows = Rows(source, "event")
    under_way: dict[str, list[dict[str, object]]] = {}
    events, rows.warnings = parse_json(text, source)
    for number, event in enumerate(events, 1):
        where = f"{source}, event {number}"
        node = entry(event, "node_id", str, where)
        time = entry(event, "event_time", int | float, where) * 86_400.0
        kind = entry(event, "event_type", str, where)
        if kind == "fault_start":
            fault = {"node": node, "down": time, "up": None}
            rows.keep(number, fault)
            under_way.setdefault(node, []).append(fault)
        elif kind == "fault_end" and under_way.get(node):
            under_way[node].pop(0)["up"] = time
        else:
            rows.skip(number, "neither the start of a fault nor the end of one under way", is_fault=True)
    return rows.table(_COLUMNS)


def _lanl(text: str, source: str) -> Table:
    table = parse_delimited(text, source, _LANL)
    table.skip(
        table.texts("purpose").str.fullmatch(r"(?i)(graphics\.)?fe").fillna(False).to_numpy(dtype=bool),
        "a front-end node",
    )
    table.skip(table.texts("node").isna().to_numpy(), "it names no node")
    down = table.dates("down")
    up = table.dates("up", None if down is None else down.min())
    if down is None or up is None:
        raise InputError(f"{source}: Prob Started and Prob Fixed are not dates; give the trace as it was published")
    seconds = {"down": (down - down.min()).dt.total_seconds(), "up": (up - down.min()).dt.total_seconds()}
    table.cells = table.cells.assign(node=table.texts("system") + " " + table.texts("node"), **seconds)[list(_COLUMNS)]
    table.from_spreadsheet = False
    return table


def _alea(text: str, source: str) -> Table:
    rows = Rows(source)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        found = _ALEA.fullmatch(line)
        if not found:
            raise InputError(
                f"{source}, line {number}: not start, cluster, duration and nodes between tabs; correct it"
            )
        start, cluster, duration, nodes = found.groups("")
        for node in nodes.split():
            rows.keep(number, {"node": f"{cluster} {node}", "down": int(start), "up": int(start) + int(duration)})
        if not nodes.strip():
            rows.skip(number, "a whole cluster, whose size the trace does not tell", is_fault=True)
    table = rows.table(_COLUMNS)
    first = np.min(table.numbers("down"), initial=np.inf)
    table.cells = table.cells.assign(down=table.numbers("down") - first, up=table.numbers("up") - first)
    return table
