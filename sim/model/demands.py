"""The demands of a workload's rows."""

from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.demand import Demand, make_demand
from sim.cluster.layout import Layout
from sim.model.columns import Coded, first_places, numbers


def demands_of(table: pd.DataFrame, layout: Layout) -> tuple[list[Demand], NDArray[np.int64]]:
    """The distinct ones, and which of them each row has."""

    def asked(column: str, nothing: object, declared: bool = True) -> tuple[Any, object]:
        return table[column].array if declared and column in table else None, nothing

    # A node without a process would have nothing to do.
    processes = numbers(table, "processes")
    nodes = np.fmin(np.nan_to_num(numbers(table, "nodes")), processes)
    rank_cores = np.ceil(processes / np.maximum(nodes, 1)) * np.fmax(numbers(table, "threads"), 1)
    sockets = np.where((nodes > 0) | (numbers(table, "cores") > 0), 0, np.nan_to_num(numbers(table, "sockets")))
    columns = [
        asked("cores", 0),
        *((each.astype(np.int64) if each.any() else None, 0) for each in (nodes, sockets, np.nan_to_num(rank_cores))),
        asked("memory", 0, layout.has_memory),
        asked("gpus", 0, layout.has_gpus),
        asked("node_groups", "", layout.has_groups),
        asked("package", "", layout.has_packages),
        asked("allowed_nodes", ""),
        asked("excluded_nodes", ""),
    ]
    which = np.zeros(len(table), np.int64)
    for codes, distinct in (pd.factorize(cells) for cells, _ in columns if cells is not None):
        which = pd.factorize(which * (len(distinct) + 1) + codes)[0]
    firsts = first_places(which)
    arguments = (
        [nothing] * len(firsts) if cells is None else [cell or nothing for cell in Coded(cells[firsts]).at()]
        for cells, nothing in columns
    )
    return list(map(make_demand, repeat(layout), *arguments)), which
