"""Short tables for notebooks and reports."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from html import escape
from itertools import groupby

import pandas as pd

from sim.cluster.cluster import Cluster
from sim.state.agenda import show


def as_html(title: str, table: pd.DataFrame, remarks: Iterable[str] = (), most_rows: int = 30) -> str:
    rows = table[:most_rows].astype(object)
    cells = rows.map(lambda cell: show(cell) if isinstance(cell, float) else str(cell)).mask(rows.isna(), "")
    remarks = [*[f"and {len(table) - most_rows:,} more rows"] * (len(table) > most_rows), *remarks]
    below = "".join(f"<div><small>{escape(remark)}</small></div>" for remark in remarks)
    # The classes keep a notebook from taking $x$ for mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>{cells.to_html(index=False)}{below}</div>'


def alike_nodes(cluster: Cluster) -> pd.DataFrame:
    """A row for each run of nodes that differ only in name."""
    rows = []
    for alike, group in groupby(cluster.nodes, lambda node: replace(node, name="")):
        names = [node.name for node in group]
        row = {"nodes": names[0] + f"..{names[-1]}" * (len(names) > 1), "count": len(names)} | asdict(alike)
        row |= {"memory": alike.memory and f"{alike.memory / 2**30:.6g} GB"}
        rows.append({name: (" ".join(cell) if isinstance(cell, tuple) else cell) or None for name, cell in row.items()})
    return pd.DataFrame(rows).dropna(axis="columns", how="all")
