"""The columns that tie jobs to each other: `after`, `child_of` and `spawn_at`."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

import pandas as pd

from workloads.tabular.table import Table


def read_links(table: Table, column: str, ids: "pd.Series[Any]") -> "pd.Series[str]":
    """The ids that each cell names, joined by semicolons."""
    known = set(map(str, ids))
    links: list[str | None] = [None] * len(table)
    for at, cell in table.texts(column).dropna().items():
        assert isinstance(at, int)
        if cell not in known and not (cell.endswith(",0") and "0" in known):
            # A spreadsheet may save a column of whole numbers with a decimal.
            cell = re.sub(r"^(\d+)[.,]0$", r"\1", cell)
        parts = [part.strip() for part in re.split("[;,|]", cell)]
        names = dict.fromkeys(word for part in parts for word in ([part] if part in known else part.split()))
        if unknown := next((name for name in names if name not in known), None):
            raise table.error(at, column, f"there is no usable job {unknown!r}; correct the id or add that job")
        if column == "child_of" and len(names) > 1:
            raise table.error(at, column, f"{cell!r} names several jobs; a child has one parent")
        links[at] = ";".join(names) or None
    return pd.Series(links, dtype="string")


def check_links(table: Table, jobs: pd.DataFrame) -> None:
    ids = jobs["job_id"].astype(str)
    spawners: set[str] = set()
    if "spawn_at" in jobs:
        spawns = jobs["spawn_at"].notna()
        childless = spawns & ~ids.isin(jobs.get("child_of", ()))
        table.refuse(childless.to_numpy(), "spawn_at", "is for a job with no children; name it in their child_of")
        table.refuse((jobs["spawn_at"] > jobs["runtime"]).to_numpy(), "spawn_at", "is past the run time; lower it")
        spawners = set(ids[spawns])

    # A parent that spawns is there before its children and after them, so starts and ends are told apart.
    waits_for: dict[tuple[Any, str], list[tuple[Any, str]]] = {}
    for column in ("after", "child_of"):
        for job, cell in jobs[column].set_axis(ids).dropna().items() if column in jobs else ():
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
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as error:
        cycle = list(dict.fromkeys(job for job, _ in error.args[1]))
        at = int(ids.isin(cycle).argmax())
        cycle = cycle[(first := cycle.index(ids[at])) :] + cycle[:first]
        shown = " -> ".join([*cycle, cycle[0]][:10]) + (" ..." if len(cycle) > 9 else "")
        column = "after" if "after" in jobs and pd.notna(jobs["after"][at]) else "child_of"
        raise table.error(at, column, f"jobs wait for each other ({shown}); break the cycle") from None
