"""Jobs that a policy runs as several independent parts. The engine sees the parts; results join them again."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.base.errors import InputError, PolicyError
from sim.cluster.cluster import Node
from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.placement import is_feasible, share
from sim.model.columns import numbers, rows_named_in
from sim.model.job import Job
from sim.state.records import JobRecord

MAX_PARTS = 5_000_000

Counts = NDArray[np.int64]


_SHARED_OUT = ("cores", "nodes", "sockets", "node_count", "processes", "memory", "gpus")


class Splitter:
    """Asks a policy into how many parts to split each job, and checks its answers."""

    def __init__(self, layout: Layout, split: Callable[[Job, Sequence[Node]], int], policy: str) -> None:
        """`split` is the policy's hook, and `policy` its name in messages."""
        self._layout, self._split, self._policy = layout, split, policy
        self._samples: dict[Demand, list[Node]] = {}

    def count(self, record: JobRecord) -> int:
        """Return the number of a job's parts. One that no policy could run stays whole."""
        job, nodes = record.job, self._nodes_for(record.demand)
        count = self._split(job, nodes) if nodes else 1
        units = job.nodes or job.sockets or job.cores
        if not 1 <= count <= units:
            raise PolicyError(f"policy {self._policy}, job {job.job_id}: split it in {count}; give from 1 to {units}")
        return count

    def count_all(self, table: pd.DataFrame, records: list[JobRecord]) -> Counts:
        """Return the number of parts of each job of a workload. Jobs with children stay whole."""
        parents = {rows[0] for rows in rows_named_in(table, "child_of").values()}
        counts = [1 if record.job.row in parents else self.count(record) for record in records]
        links = sum(counts[row] * counts[each] for row, rows in rows_named_in(table, "after").items() for each in rows)
        if max(sum(counts), links) > MAX_PARTS and sum(counts) > len(counts):
            raise InputError(
                f"policy {self._policy}: the jobs would be split into over {MAX_PARTS:,} parts or dependencies; "
                "use larger nodes or fewer jobs"
            )
        return np.array(counts, dtype=np.int64)

    def _nodes_for(self, demand: Demand) -> list[Node]:
        if demand not in self._samples:
            layout = self._layout
            usable = layout.touched_nodes(layout.all_cores if demand.usable is None else demand.usable)
            self._samples[demand] = layout.samples(usable) if is_feasible(layout, demand) else []
        return self._samples[demand]


def parts_of(cells: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Return the cells of each part of one job, as `parts_table` gives them for a table."""
    amounts = {name: cells[name] for name in _SHARED_OUT if name in cells}
    if "nodes" in cells and "processes" in cells:
        amounts["nodes"] = min(cells["nodes"], cells["processes"])
    if isinstance(cells.get("power"), float | int):
        cells = cells | {"power": cells["power"] / count}
    return [cells | {name: share(total, count, at) for name, total in amounts.items()} for at in range(count)]


def parts_table(table: pd.DataFrame, counts: Counts) -> pd.DataFrame:
    """Return one row per part. What a job asks for is shared out evenly, and the first parts take the remainder."""
    source = np.repeat(np.arange(len(table)), counts)
    parts, of, position = table.take(source).reset_index(drop=True), counts[source], positions(source)
    if "nodes" in parts and "processes" in parts:
        parts["nodes"] = parts["nodes"].mask(numbers(parts, "nodes") > numbers(parts, "processes"), parts["processes"])
    for column in _SHARED_OUT:
        if column in parts:
            parts[column] = parts[column] // of + (position < parts[column] % of).astype("Int64")
    if "power" in parts and pd.api.types.is_numeric_dtype(parts["power"]):
        parts["power"] = parts["power"] / of
    return parts


def positions(source: Counts) -> Counts:
    """Return each part's number within its job, from 0."""
    within: Counts = np.arange(len(source)) - np.searchsorted(source, source)
    return within


def join_parts(parts: pd.DataFrame, source: Counts) -> pd.DataFrame:
    """Return one row per job. It ends as the first of its parts that did not complete, or else as the last."""
    completed, closed = (parts["state"] == "completed").to_numpy(), parts["closed"].to_numpy()
    order = np.lexsort((np.where(completed, -closed, closed), completed, source))
    firsts = np.flatnonzero(positions(source) == 0)
    by_job = parts.groupby(source)
    joined: dict[str, Any] = {name: by_job[name].min() for name in ("ready", "start")}
    joined |= {name: by_job[name].max() for name in ("end", "closed", "attempts", "estimate", "undisturbed")}
    joined["cores"] = by_job["cores"].sum()
    return parts.take(order[firsts]).reset_index(drop=True).assign(**joined, split_into=by_job.size())
