"""Reads advance reservations from a table, or from what `scontrol show reservation` prints."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim.base.errors import suggest
from sim.base.text import read_text
from sim.base.units import format_time
from sim.cluster.cluster import Cluster
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model.columns import round_to_ticks
from sim.model.rules import AdvanceReservation
from workloads.site.host_lists import hosts
from workloads.site.origin import Origin
from workloads.site.recurrence import PERIODS, Calendar, span_of
from workloads.site.remarks import some_of
from workloads.site.slurm.reservations import is_listing, parse_listing
from workloads.site.slurm.values import amount
from workloads.tabular.clock import TEN_YEARS, Clock
from workloads.tabular.delimited import load_table, parse_delimited
from workloads.tabular.headings import Schema
from workloads.tabular.table import Table
from workloads.workload import Workload

MAX_OCCURRENCES = 200_000

RESERVATIONS = Schema(
    "table of reservations",
    {
        "name": "reservation reservation_name",
        "nodes": "node node_list hosts",
        "start": "start_time from",
        "end": "end_time to until",
        "flags": "flag repeat",
        "cores": "",
    },
    required=("name", "nodes", "start", "end"),
)

_HARMLESS_FLAGS = {
    *("SPEC_NODES", "ALL_NODES", "PART_NODES", "IGNORE_JOBS", "OVERLAP", "STATIC", "STATIC_ALLOC"),
    *("USER_DELETE", "FORCE_START"),
}


class Reservations(NamedTuple):
    """Holds each occurrence of each reservation in time order, and what the user should know about them."""

    occurrences: tuple[AdvanceReservation, ...] = ()
    findings: Sequence[str] = ()
    recur_until: float = np.inf
    """When those that recur stop doing so, if there are any."""

    def warnings(self, workload: Workload, last_end: float) -> list[str]:
        """Return the warnings for a run of this workload whose last job ended at `last_end`."""
        warnings = [*self.findings, *_unknown_names(workload, self.occurrences)]
        if last_end > self.recur_until:
            warnings.append(
                f"reservations recur only until {format_time(round(self.recur_until))}, and some jobs ran after that; "
                "they may be too long to fit between two occurrences"
            )
        return warnings


def load_reservations(source: Any) -> Table:
    """Return the unchecked table of reservations. The word `none` stands for a table without rows."""
    if isinstance(source, str) and source.strip().lower() == "none":
        source = []
    if not isinstance(source, str | PathLike):
        return load_table(source, RESERVATIONS)
    text = read_text(Path(source), "replace")
    return parse_listing(text, str(source)) if is_listing(text) else parse_delimited(text, str(source), RESERVATIONS)


def has_dates_without_clock(table: Table, workload: Workload, origin: Origin) -> bool:
    """Return whether the table has dates, and the workload neither dates nor Unix times to set them beside."""
    has_clock = origin.date is not None or workload.jobs["submit"].max() >= TEN_YEARS
    return not has_clock and load_table(table, RESERVATIONS).dates("start") is not None


def read_reservations(source: Any, cluster: Cluster, workload: Workload, origin: Origin) -> Reservations:
    """Return the reservations on the workload's clock."""
    table = load_reservations(source)
    rows = _checked_rows(table, cluster, workload, origin) if len(table) else []
    first, last = span_of(workload, cluster)
    reservations: list[AdvanceReservation] = []
    for at, once, flags in rows:
        try:
            times = Calendar(_date_of_zero(origin, first), first, last).occurrences(once.start, once.end, flags)
        except (ValueError, OverflowError) as error:
            raise table.error(at, "flags", str(error)) from None
        if not times:
            table.report.add(table.lines[[at]], "skipped", "over before the first job is submitted")
        if len(reservations) + len(times) > MAX_OCCURRENCES:
            raise table.error(at, "flags", f"over the limit of {MAX_OCCURRENCES:,} occurrences; repeat fewer")
        reservations += [once._replace(start=start, end=end) for start, end in times]
    recurs = any(flags & PERIODS.keys() for _, _, flags in rows)
    return Reservations(tuple(sorted(reservations)), table.findings(RESERVATIONS), last if recurs else np.inf)


def _unknown_names(workload: Workload, reservations: tuple[AdvanceReservation, ...]) -> list[str]:
    """Return a warning if jobs name a reservation that the run does not have."""
    if "reservation" not in workload._checked:
        return []
    named = workload._checked["reservation"].dropna().astype(str)
    unknown = named[~named.isin(["", *{each.name for each in reservations}])]
    if unknown.empty:
        return []
    return [
        f"{len(unknown):,} of {len(workload.jobs):,} jobs name a reservation that is not listed or not used "
        f"({some_of(unknown.unique())}), and run as ordinary jobs"
    ]


def _date_of_zero(origin: Origin, first_submit: float) -> datetime | None:
    if origin.date is None and first_submit >= TEN_YEARS:
        return datetime.fromtimestamp(0, UTC)
    return origin.date


def _checked_rows(
    table: Table, cluster: Cluster, workload: Workload, origin: Origin
) -> list[tuple[int, AdvanceReservation, set[str]]]:
    """Return the position, the first occurrence and the flags of each row that can be modelled. Report the others."""
    last_submit = float(np.nan_to_num(workload.jobs["submit"].astype(float).max()))
    clock = Clock(origin.date, origin.zone, last_submit, "give seconds on that clock, or set origin")
    start, end = (round_to_ticks(clock.read(table, column)) for column in ("start", "end"))
    end = np.nan_to_num(end, nan=np.inf, posinf=np.inf)
    table.refuse(~np.isfinite(start), "start", "is not a time; say when the reservation begins")
    table.refuse(end <= start, "end", "is not after the start; make it later, or leave it empty")
    if clock.is_far(start).any():
        table.report.warn("start is years after the last submission; check that it is on the workload's clock")
    members = _members(cluster)
    columns = (table.texts(column).fillna("") for column in ("name", "nodes", "flags", "cores"))
    rows = []
    for at, (name, listed, flag_text, cores) in enumerate(zip(*columns, strict=True)):
        if not name:
            raise table.error(at, "name", "empty; give each reservation a name")
        nodes = _nodes(table, at, listed, members)
        flags = {flag.upper().partition("=")[0]: flag for flag in re.findall(r"[^\s,;|+]+", flag_text)}
        if cause := _why_unusable(table, at, cluster, nodes, cores, "TIME_FLOAT" in flags):
            table.report.add(table.lines[[at]], "skipped", f"{name[:80]} {cause}")
            continue
        if others := [flag for key, flag in flags.items() if key not in (*_HARMLESS_FLAGS, *PERIODS, "MAINT")]:
            table.report.warn(f"the reservation {name[:80]} is used without {some_of(others)}, which is not modelled")
        rows.append(
            (at, AdvanceReservation(float(start[at]), float(end[at]), name, nodes, "MAINT" in flags), set(flags))
        )
    return rows


def _why_unusable(table: Table, at: int, cluster: Cluster, nodes: Bounds, cores: str, floats: bool) -> str | None:
    if floats:
        return "floats (TIME_FLOAT), which is not modelled"
    if not nodes:
        return "reserves no nodes"
    try:
        reserved = amount(cores) if cores else np.inf
    except ValueError as error:
        raise table.error(at, "cores", str(error)) from None
    if reserved < sum(cluster._offsets[high] - cluster._offsets[low] for low, high in ranges.pairs(nodes)):
        return "reserves only some cores of its nodes, which is not modelled"
    return None


def _members(cluster: Cluster) -> dict[str, list[tuple[int, int]]]:
    """Return the spans of nodes that each name stands for: a node, else a group, else `all`."""
    groups: dict[str, list[tuple[int, int]]] = {}
    for number, node in enumerate(cluster.nodes):
        for group in node.groups:
            groups.setdefault(group, []).append((number, number + 1))
    everything = {word: [(0, len(cluster.nodes))] for word in ("all", "ALL")}
    return everything | groups | {node.name: [(number, number + 1)] for number, node in enumerate(cluster.nodes)}


def _nodes(table: Table, at: int, listed: str, members: dict[str, list[tuple[int, int]]]) -> Bounds:
    try:
        names = [listed] if listed in members else hosts(listed)
    except ValueError as error:
        raise table.error(at, "nodes", str(error)) from None
    for name in names:
        if name not in members:
            raise table.error(at, "nodes", f"the cluster has no node or group {name!r}; {suggest(name, members)}")
    return ranges.merge(span for name in dict.fromkeys(names) for span in members[name])
