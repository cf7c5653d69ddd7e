"""Reads and writes the columns in which nodes have their own draws and switching times."""

from collections.abc import Sequence
from math import inf

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.cluster.cluster import Node
from sim.cluster.power import NODE_TIMES, NODE_WATTS, Power
from workloads.tabular.table import Table

COLUMNS = (*NODE_WATTS, *NODE_TIMES)


def powers_of(table: Table) -> list[Power | None]:
    """Return what each row gives, or None for one that gives nothing."""
    columns = {
        name: table.watts(name) if name in NODE_WATTS else table.durations(name) for name in COLUMNS if name in table
    }
    if not columns:
        return [None] * len(table)
    if "sleep_after" in columns:
        # Elsewhere, this word marks an empty cell.
        columns["sleep_after"][(table.texts("sleep_after").str.lower() == "none").to_numpy(bool, na_value=False)] = inf
    powers: list[Power | None] = []
    made: dict[str, Power] = {}
    for at, row in enumerate(np.column_stack(list(columns.values())).tolist()):
        given = {name: cell for name, cell in zip(columns, row, strict=True) if not np.isnan(cell)}
        try:
            if given and repr(given) not in made:
                made[repr(given)] = Power(**given)
        except InputError as error:
            raise InputError(f"{table.where(at)}, {error}") from None
        powers.append(made.get(repr(given)))
    return powers


def power_columns(nodes: Sequence[Node]) -> pd.DataFrame:
    """Return the columns that `powers_of` reads back. Only those in which some node has a value are there."""
    if not any(node.power for node in nodes):
        return pd.DataFrame()
    rows = [{} if node.power is None else node.power._given() for node in nodes]
    table = pd.DataFrame([{name: inf if cell is None else cell for name, cell in row.items()} for row in rows])
    return table[[name for name in COLUMNS if name in table]].astype(float)
