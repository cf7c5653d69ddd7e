"""The sections, tables and pictures that the report's template lays out."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from schedlab.reports.definitions import PICTURES
from schedlab.warning import ignoring
from workloads.tabular.export import one_line

NARROW, WIDE = 5.0, 10.4
"""Inches; a narrow picture can be read on a phone."""

# Text stays text, for the browser's fonts; the salt makes the same report the same bytes.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "schedlab"}


class Picture(NamedTuple):
    """Holds a plot as a data URL, with its caption."""

    caption: str
    source: str
    wide: str | None = None
    """Its source on a wide screen."""
    definition: str = ""


class Grid(NamedTuple):
    """Holds a table as text. Its columns from `figures_from` on are figures."""

    headings: list[str]
    rows: list[list[str]]
    figures_from: int


class Section(NamedTuple):
    """Holds what stands under one heading of the report."""

    title: str
    text: str = ""
    tables: Sequence[Grid] = ()
    remarks: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    code: str = ""
    definition: str = ""
    """What the figures of its tables are."""


def picture(caption: str, plot: Callable[..., object], *of: Any, size: tuple[float, float] = (NARROW, 3.7)) -> Picture:
    """Return the SVG picture that `plot` draws of these arguments, whatever the user's matplotlib style."""
    with matplotlib.style.context(["default", _STYLE]), ignoring("Glyph .* missing"):
        figure = Figure(figsize=size, layout="constrained")
        plot(*of, ax=figure.subplots())
        buffer = BytesIO()
        figure.savefig(buffer, format="svg", dpi=110, metadata={"Date": None, "Creator": None})
    return Picture(
        caption,
        f"data:image/svg+xml;base64,{b64encode(buffer.getvalue()).decode()}",
        definition=PICTURES.get(caption, ""),
    )


def grid(table: pd.DataFrame, figures_from: int = 1) -> Grid:
    """Return a table as text, in which missing cells are empty."""

    def cell(value: Any) -> str:
        return "" if pd.isna(value) else one_line(f"{value:.12g}" if isinstance(value, float) else str(value))

    rows = [list(map(cell, row)) for row in table.astype(object).to_numpy()]
    return Grid([str(name).replace("_", " ") for name in table.columns], rows, figures_from)
