"""Draws a table of figures as coloured cells."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter

from schedlab.plots.style import plain

_MOST_WRITTEN = (14, 7)
"""Rows and columns, beyond which a colour bar takes the place of the figures."""
_MOST_TICKS = 14


def draw_grid(ax: Axes, table: pd.DataFrame, write: Callable[[float], str], norm: Normalize) -> None:
    """Draw the table with its first row at the bottom. A missing figure is blank, and `write` formats the others."""
    if not table.size:
        ax.text(0.5, 0.5, "nothing to show", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return
    cells = table.to_numpy(dtype=float)
    mesh = ax.pcolormesh(np.ma.masked_invalid(cells), norm=norm, cmap="cividis", edgecolors="white", linewidth=0.5)
    if len(table) <= _MOST_WRITTEN[0] and len(table.columns) <= _MOST_WRITTEN[1]:
        for row, column in zip(*np.nonzero(~np.isnan(cells)), strict=True):
            cell = cells[row, column]
            colour = "black" if norm(cell) > 0.55 else "white"
            ax.text(column + 0.5, row + 0.5, write(cell), ha="center", va="center", fontsize="small", color=colour)
    else:
        ax.figure.colorbar(mesh, ax=ax, format=FuncFormatter(lambda value, _: write(value)))
    for axis, names in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        every = ceil(len(names) / _MOST_TICKS)
        axis.set_ticks(np.arange(0.5, len(names), every), [plain(name, 22) for name in names[::every]])
    slant_if_crowded(ax)
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_visible(False)


def slant_if_crowded(ax: Axes) -> None:
    """Slant the labels of the x axis if they would overlap."""
    labels = ax.get_xticklabels()
    widths = [label.get_window_extent().width for label in labels]
    # The layout has yet to make room for the labels of the y axis.
    room = (ax.bbox.width - 0.25 * ax.figure.dpi) / len(labels) if labels else 0
    if any((one + other) / 2 > 0.92 * room for one, other in pairwise(widths)):
        for label in labels:
            label.set(rotation=45, ha="right", rotation_mode="anchor")
