"""Draws a run's schedule as a Gantt chart."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from schedlab.plots import boxes, style
from schedlab.plots.job_colours import TIMES, job_colours
from schedlab.plots.subjects import Window, first_date, first_submit, single_result, window_bounds
from schedlab.plots.time_axis import in_durations, over_time
from schedlab.results.result import Result

COLOURS = {
    boxes.DRAINED: style.PALE,
    boxes.RAN: style.ACCOUNTS["useful"],
    boxes.TIMED_OUT: style.ACCOUNTS["timed_out"],
    boxes.KILLED: style.ACCOUNTS["lost"],
    boxes.STALE: style.ACCOUNTS["stale"],
    boxes.HELD: style.ACCOUNTS["held"],
    boxes.UNNOTICED: style.ORANGE,
    boxes.DOWN: style.ACCOUNTS["down"],
}
"""The colour of each kind of box, in the order of drawing."""
ATTEMPTS = (boxes.RAN, boxes.TIMED_OUT, boxes.KILLED)
_MOST_SHAPES, _MOST_OUTLINED, _MOST_NAMED, _MOST_MARKS = 3000, 1000, 300, 1500
_PIXELS = (500, 1500)


def gantt(result: Result, *, color: str | None = None, window: Window = None, ax: Axes | None = None) -> Axes:
    """Plot which cores did what, and when. A long run is drawn as pixels, each of which blends what it covers.

    `color` names a column of the jobs, such as `"user"`, `"wait"` or `"job_id"`, that colours them in the place of
    their outcome.
    """
    label, run = single_result(result)
    start, end = window_bounds(window, [run])
    found = boxes.boxes(run, start, end)
    found = {kind: found[kind] for kind in COLOURS if kind in found}
    of_jobs = None if color is None else job_colours(run, color)
    colours: dict[str, Any] = {kind: np.array(to_rgb(COLOURS[kind])) for kind in found}
    entries: dict[str, Artist] = {kind: Patch(color=COLOURS[kind]) for kind in found}
    if of_jobs is not None:
        colours |= {kind: of_jobs.by_attempt[found[kind]["row"]] for kind in ATTEMPTS if kind in found}
        others = {kind: patch for kind, patch in entries.items() if kind not in ATTEMPTS}
        entries = {f"{color} {name}": Patch(color=colour) for name, colour in of_jobs.named.items()} | others
    ax, count = style.axes_for(ax, 9, 4.2), sum(map(len, found.values()))
    if count <= _MOST_SHAPES:
        _draw_shapes(ax, found, colours, outlined=count <= _MOST_OUTLINED)
    else:
        _draw_pixels(ax, found, colours, (start, end), run.cluster.cores)
    if of_jobs is not None and of_jobs.scale is not None:
        bar = ax.figure.colorbar(of_jobs.scale, ax=ax, label=style.plain(color))
        if color in TIMES:
            in_durations(bar.ax.yaxis)
    if count <= _MOST_NAMED:
        _name_jobs(ax, run, [found[kind] for kind in ATTEMPTS if kind in found], end - start)
    entries |= _mark_failures(ax, run, start, end)
    over_time(ax, start, end, first_date([run]))
    _name_nodes(ax, run)
    entries = entries or {"idle": Patch(fill=False)}
    style.legend_above(ax, list(entries.values()), list(entries), title=label)
    return ax


def _draw_shapes(ax: Axes, found: dict[str, pd.DataFrame], colours: dict[str, Any], outlined: bool) -> None:
    for kind, table in found.items():
        corners = table[["left", "low", "left", "high", "right", "high", "right", "low"]].to_numpy().reshape(-1, 4, 2)
        # An outline in its own colour keeps a short outage from vanishing.
        edge = COLOURS[kind] if kind in (boxes.UNNOTICED, boxes.DOWN) else "#33556699" if outlined else "none"
        shapes = PolyCollection(list(corners), facecolor=colours[kind], edgecolor=edge, linewidth=0.4, label=kind)
        shapes.set_snap(False)
        ax.add_collection(shapes)


def _draw_pixels(
    ax: Axes, found: dict[str, pd.DataFrame], colours: dict[str, Any], window: tuple[float, float], cores: int
) -> None:
    shape = (min(_PIXELS[0], cores), _PIXELS[1])
    image, left = np.zeros((*shape, 3)), np.ones(shape)
    for kind, table in reversed(found.items()):
        covered, colour = boxes.coverage(table, shape, *window, cores), colours[kind]
        if colour.ndim > 1:
            sums = np.dstack([boxes.coverage(table, shape, *window, cores, channel) for channel in colour.T])
            colour = sums / np.maximum(covered, 1e-9)[..., None]
        share = np.minimum(covered, left)
        image += share[..., None] * colour
        left -= share
    ax.imshow((image + left[..., None]).clip(0, 1), extent=(*window, 0, cores), origin="lower", aspect="auto")


def _name_jobs(ax: Axes, run: Result, tables: list[pd.DataFrame], span: float) -> None:
    """Write each job's id in its box, where it fits."""
    letters, lines = 5 * ax.xaxis.get_tick_space(), 2 * ax.yaxis.get_tick_space()
    for table in tables:
        for row, left, right, low, high in table.itertuples(index=False):
            name = str(run.attempts["job_id"].loc[row])
            if (right - left) / span * letters > len(name) + 0.5 and (high - low) / run.cluster.cores * lines > 1.1:
                middle = ((left + right) / 2, (low + high) / 2)
                ax.text(*middle, style.plain(name, 100), ha="center", va="center", fontsize="small", clip_on=True)


def _mark_failures(ax: Axes, run: Result, start: float, end: float) -> dict[str, Artist]:
    """Mark each node failure, as on a long run an outage is narrower than a pixel. Return the legend's entry."""
    outages = run.outages.assign(since=run.outages["down"] - first_submit(run))
    failures = outages[(outages["kind"] == "failure") & outages["since"].between(start, end)]
    if not 0 < len(failures) <= _MOST_MARKS:
        return {}
    cluster = run.cluster
    middles = {node.name: low + node.cores / 2 for node, low in zip(cluster.nodes, cluster._offsets, strict=False)}
    size = 24 if len(failures) < 50 else 6
    marks = ax.scatter(failures["since"], failures["node"].map(middles), size, style.DARK, marker="x", linewidths=0.7)
    return {"node fails": marks}


def _name_nodes(ax: Axes, run: Result) -> None:
    nodes, offsets = run.cluster.nodes, np.array(run.cluster._offsets)
    most = max(ax.yaxis.get_tick_space(), 2)
    numbers = MaxNLocator(most, integer=True, steps=[1, 2, 4, 5, 10]).tick_values(0, max(len(nodes) - 1, 1))
    shown, last = [], -np.inf
    for number in (ceil(each) for each in numbers if 0 <= each < len(nodes)):
        # Nodes can differ in height.
        middle = (offsets[number] + offsets[number + 1]) / 2
        if middle - last >= run.cluster.cores / most / 2:
            shown.append((middle, style.plain(nodes[number].name, 16)))
            last = middle
    ax.set_yticks(*zip(*shown, strict=True), fontsize="small")
    ax.set(ylim=(0, run.cluster.cores), ylabel="node")
