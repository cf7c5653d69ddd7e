"""Reads and checks the columns that tie jobs to each other: `after`, `child_of` and `spawn_at`."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

import pandas as pd

from sim.base.errors import InputError
from workloads.tabular.table import Table

_Event = tuple[Any, str]
"""A job's id, and `start` or `end`."""


def read_links(table: Table, column: str, ids: "pd.Series[Any]") -> "pd.Series[str]":
    """Return the ids that each cell names, joined by semicolons, and refuse any that is not in `ids`."""
    known = set(map(str, ids))
    links: list[str | None] = [None] * len(table)
    for at, cell in table.texts(column).dropna().items():
        assert isinstance(at, int)
        cell = _without_decimal(cell, known)
        names = _names_in(cell, known)
        for name in names:
            if name not in known:
                raise table.error(at, column, f"there is no usable job {name!r}; correct the id or add that job")
        if column == "child_of" and len(names) > 1:
            raise table.error(at, column, f"{cell!r} names several jobs; a child has one parent")
        links[at] = ";".join(names) or None
    return pd.Series(links, dtype="string")


def _without_decimal(cell: str, known: set[str]) -> str:
    """Return 7 for 7.0, as a spreadsheet may save it, unless the cell names jobs as it stands."""
    if cell in known or (cell.endswith(",0") and "0" in known):
        return cell
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell)


def _names_in(cell: str, known: set[str]) -> list[str]:
    """Return the distinct names in a cell. Spaces separate names too, except within a known id."""
    names = []
    for part in map(str.strip, re.split("[;,|]", cell)):
        names += [part] if part in known else part.split()
    return list(dict.fromkeys(names))


def check_links(table: Table, jobs: pd.DataFrame) -> None:
    """Refuse a `spawn_at` that cannot happen, and jobs that wait for each other in a cycle."""
    ids = jobs["job_id"].astype(str)
    spawners: set[str] = set()
    if "spawn_at" in jobs:
        spawns = jobs["spawn_at"].notna()
        childless = spawns & ~ids.isin(jobs.get("child_of", ()))
        table.refuse(childless.to_numpy(), "spawn_at", "is for a job with no children; name it in their child_of")
        table.refuse((jobs["spawn_at"] > jobs["runtime"]).to_numpy(), "spawn_at", "is past the run time; lower it")
        spawners = set(ids[spawns])
    try:
        TopologicalSorter(_waits(jobs, ids, spawners)).prepare()
    except CycleError as error:
        cycle = list(dict.fromkeys(job for job, _ in error.args[1]))
        raise _cycle_error(table, jobs, ids, cycle) from None


def _waits(jobs: pd.DataFrame, ids: "pd.Series[str]", spawners: set[str]) -> dict[_Event, list[_Event]]:
    """Return the starts and ends that each start or end waits for.

    A parent that spawns is there before its children and after them, so starts and ends are told apart.
    """
    waits_for: dict[_Event, list[_Event]] = {}
    for column in ("after", "child_of"):
        if column not in jobs:
            continue
        for job, cell in jobs[column].set_axis(ids).dropna().items():
            for other in cell.split(";"):
                waits_for.setdefault((other, "end"), [(other, "start")])
                waits_for.setdefault((job, "end"), [(job, "start")])
                if column == "after":
                    waits_for.setdefault((job, "start"), []).append((other, "end"))
                elif other in spawners:
                    waits_for.setdefault((job, "start"), []).append((other, "start"))
                    waits_for[other, "end"].append((job, "end"))
                else:
                    waits_for.setdefault((other, "start"), []).append((job, "end"))
    return waits_for


def _cycle_error(table: Table, jobs: pd.DataFrame, ids: "pd.Series[str]", cycle: list[str]) -> InputError:
    """Return an error that shows the cycle, beginning with the job that comes first in the table."""
    at = int(ids.isin(cycle).argmax())
    first = cycle.index(ids[at])
    path = [*cycle[first:], *cycle[:first], cycle[first]]
    shown = " -> ".join(path[:10])
    if len(path) > 10:
        shown += " ..."
    column = "after" if "after" in jobs and pd.notna(jobs["after"][at]) else "child_of"
    return table.error(at, column, f"jobs wait for each other ({shown}); break the cycle")
