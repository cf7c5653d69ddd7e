"""The demands of a workload's rows, and of a single submitted job."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.demand import Demand, demand_for
from sim.cluster.layout import Layout
from sim.model.columns import Coded, first_places, numbers

_UNASKED = {
    **dict.fromkeys(("cores", "nodes", "sockets", "rank_cores", "memory", "gpus"), 0),
    **dict.fromkeys(("node_groups", "package", "allowed_nodes", "excluded_nodes"), ""),
    "node_count": 0,
}
"""The arguments of `make_demand` in their order, each with its value for a job that does not ask."""


def demands_of(table: pd.DataFrame, layout: Layout) -> tuple[list[Demand], NDArray[np.int64]]:
    """Return the distinct demands of a checked workload, and which of them each row has."""
    columns: dict[str, Any] = {name: table[name].array for name in _binding(layout) if name in table}
    columns |= {name: counts for name, counts in _whole_units(partial(numbers, table)).items() if counts.any()}
    which = np.zeros(len(table), np.int64)
    for cells in columns.values():
        codes, distinct = pd.factorize(cells)
        which = pd.factorize(which * (len(distinct) + 1) + codes)[0]
    firsts = first_places(which)
    arguments = []
    for name, unasked in _UNASKED.items():
        cells = Coded(columns[name][firsts]).at() if name in columns else [None] * len(firsts)
        arguments.append([cell or unasked for cell in cells])
    return [demand_for(layout, each) for each in zip(*arguments, strict=True)], which


def demand_arguments(cells: Mapping[str, Any], layout: Layout) -> tuple[Any, ...]:
    """Return the arguments of `make_demand` for one job, given its filled cells."""
    asked = {name: cells[name] for name in _binding(layout) if name in cells}
    asked |= {name: int(count) for name, count in _whole_units(lambda name: np.float64(cells.get(name))).items()}
    return tuple((_UNASKED | asked).values())


def _binding(layout: Layout) -> list[str]:
    """The columns that count as they stand. A resource that no node declares does not constrain."""
    declared = {
        "memory": layout.has_memory,
        "gpus": layout.has_gpus,
        "node_groups": layout.has_groups,
        "package": layout.has_packages,
    }
    return ["cores", "node_count", "allowed_nodes", "excluded_nodes", *filter(declared.get, declared)]


def _whole_units(column: Callable[[str], Any]) -> dict[str, Any]:
    """The whole nodes or sockets that jobs take, and the cores that their processes need on each node."""
    processes = column("processes")
    # A node without a process would have nothing to do.
    nodes = np.fmin(np.fmax(column("nodes"), 0), processes)
    rank_cores = np.ceil(processes / np.maximum(nodes, 1)) * np.fmax(column("threads"), 1)
    sockets = np.where((nodes > 0) | (column("cores") > 0), 0, column("sockets"))
    units = {"nodes": nodes, "sockets": sockets, "rank_cores": rank_cores}
    return {name: np.fmax(counts, 0).astype(np.int64) for name, counts in units.items()}
