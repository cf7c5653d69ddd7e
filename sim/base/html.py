"""Short tables for notebooks and reports."""

from collections.abc import Iterable
from html import escape

import pandas as pd

from sim.base.units import format_time


def as_html(title: str, table: pd.DataFrame, remarks: Iterable[str] = (), most_rows: int = 30) -> str:
    """Return the first rows of a table as HTML, under a title and above some remarks."""
    rows = table[:most_rows].astype(object)
    cells = rows.map(lambda cell: format_time(cell) if isinstance(cell, float) else str(cell)).mask(rows.isna(), "")
    remarks = [*[f"and {len(table) - most_rows:,} more rows"] * (len(table) > most_rows), *remarks]
    below = "".join(f"<div><small>{escape(remark)}</small></div>" for remark in remarks)
    # The classes keep a notebook from taking $x$ for mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>{cells.to_html(index=False)}{below}</div>'
