"""Colours, labels and legends, the same in every plot. The colours are Paul Tol's, and Okabe and Ito's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from textwrap import fill
from typing import Any
from zlib import crc32

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from schedlab.results.gains import are_cases
from schedlab.results.result import Result
from sim.base.errors import InputError
from workloads.tabular.export import one_line

INDIGO, CYAN, TEAL, GREEN, OLIVE = "#332288", "#88CCEE", "#44AA99", "#117733", "#999933"
SAND, ROSE, WINE, PURPLE = "#DDCC77", "#CC6677", "#882255", "#AA4499"
BLUE, ORANGE, VERMILION, GREY, PALE, DARK = "#0072B2", "#E69F00", "#D55E00", "#AAAAAA", "#DDDDDD", "#222222"

ACCOUNTS = {
    "useful": CYAN,
    "timed_out": SAND,
    "lost": ROSE,
    "overhead": GREEN,
    "padding": OLIVE,
    "held": TEAL,
    "stale": PURPLE,
    "down": DARK,
    "idle": PALE,
    "booting": ORANGE,
    "shutting_down": WINE,
    "off": INDIGO,
    "facility": GREY,
}

RECORDED: dict[str, Any] = {"color": "#555555", "linestyle": (0, (1, 1)), "linewidth": 1.8}
"""The line of what a log says really happened."""

_POLICIES = {
    "fcfs": GREY,
    "easy": INDIGO,
    "easy++": CYAN,
    "conservative": GREEN,
    "slurm": PURPLE,
    "pj": OLIVE,
    "pbs": ROSE,
    "estimation": TEAL,
    "hpc-pack": WINE,
    "hive": SAND,
    "srtf": "#6699CC",
    "las": "#997700",
    "green": "#66AA55",
}
_USERS_OWN = (ORANGE, BLUE, VERMILION, DARK)
_CASES = (BLUE, ORANGE, GREEN, VERMILION, CYAN, WINE, OLIVE)
_DASHES = ("solid", "dashed", "dotted", "dashdot", (0, (7, 2)), (0, (4, 1, 1, 1, 1, 1)))
_MOST_LETTERS = 90

_PAPER_WIDTHS = {"column": 3.4, "page": 7.0}
_PAPER: Any = {"font.size": 8, "pdf.fonttype": 42, "ps.fonttype": 42, "savefig.dpi": 300, "axes.linewidth": 0.6}
_paper_width: ContextVar[float | None] = ContextVar("paper_width", default=None)


def lines_for(policies: Iterable[str]) -> list[dict[str, Any]]:
    """Return a line style for each policy. Its name settles the colour, and lines of one colour differ in dashes."""
    used, styles = Counter[str](), list[dict[str, Any]]()
    for name in policies:
        colour = _POLICIES.get(name) or _USERS_OWN[crc32(name.encode()) % len(_USERS_OWN)]
        styles.append({"color": colour, "linestyle": _DASHES[used[colour] % len(_DASHES)]})
        # The baseline often coincides with another line, and must show beneath it.
        styles[-1] |= {"linewidth": 2.8, "zorder": 1.9} if name == "fcfs" else {"linewidth": 1.4}
        used[colour] += 1
    return styles


def lines_for_runs(runs: Mapping[str, Result]) -> list[dict[str, Any]]:
    """Return a line style for each run. The cases of a what-if share a policy, so they differ in colour instead."""
    styles = lines_for(run._policy_name for run in runs.values())
    if are_cases(runs):
        colours = [colour for colour in _CASES if colour != styles[0]["color"]]
        for at, style in enumerate(styles[1:]):
            dashes = _DASHES[(1 + at // len(colours)) % len(_DASHES)]
            style |= {"color": colours[at % len(colours)], "linestyle": dashes, "linewidth": 1.4}
    return styles


def plain(text: object, width: int = 44) -> str:
    """Return a user's text wrapped to `width`, and escaped so that matplotlib does not take it for mathematics."""
    line = one_line(str(text))
    line = line if len(line) <= _MOST_LETTERS else f"{line[: _MOST_LETTERS - 1]}…"
    # Lines break after a policy's name and between its options, where that is enough.
    lines = [""]
    for part in re.split(r"(?<=[:,])", line):
        if len(lines[-1] + part) <= width:
            lines[-1] += part
        else:
            lines.append(part.lstrip())
    return "\n".join(fill(each, width) for each in lines if each).replace("$", r"\$")


@contextmanager
def paper(width: str | float = "column") -> Iterator[None]:
    """Make the plots inside a `with` block fit a paper: `"column"` or `"page"` wide, or so many inches.

    Text is 8 points, and a PDF that is saved inside the block embeds its fonts as TrueType.
    """
    inches = _PAPER_WIDTHS.get(width, width) if isinstance(width, str) else width
    if not isinstance(inches, int | float) or not 1 <= inches <= 50:
        raise InputError(f"width: {width!r} is not a width; give column, page, or inches from 1 to 50")
    token = _paper_width.set(inches)
    try:
        with rc_context(_PAPER):
            yield
    finally:
        _paper_width.reset(token)


def figure_for(width: float, height: float, shape: float | None = None) -> Figure:
    """Return a new figure of this size in inches or, for a paper, of its width and `shape` times as high."""
    from matplotlib import pyplot

    if (inches := _paper_width.get()) is not None:
        width, height = inches, inches * shape if shape else max(min(inches * height / width, 2.8), 0.66 * height)
    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes_for(ax: Axes | None, width: float = 6.0, height: float = 3.6) -> Axes:
    """Return the user's axes, or those of a new figure of this size in inches, without the top and right edges."""
    if ax is None:
        ax = figure_for(width, height).subplots()
    elif not isinstance(ax, Axes):
        raise InputError(f"ax: a {type(ax).__name__} cannot be drawn in; give one matplotlib Axes")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend_above(
    owner: Axes | Figure, handles: Sequence[Artist], labels: Sequence[str], title: str | None = None
) -> None:
    """Put a legend above the data of some axes, or of a whole figure, in as many columns as fit."""
    texts, points = [plain(label) for label in labels], FontProperties(size="small").get_size_in_points()
    place: dict[str, Any]
    if isinstance(owner, Figure):
        inches, place = 0.95 * owner.get_figwidth(), {"loc": "outside upper center"}
    else:
        # The layout has not yet made room for the labels of the y axis.
        inches = owner.get_position().width * owner.figure.bbox.width / owner.figure.dpi - 0.2
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
    widths = [points * (0.062 + 0.0075 * max(map(len, text.split("\n")))) for text in texts]

    def fits(columns: int) -> bool:
        rows, longer = divmod(len(texts), columns)
        edges = [at * rows + min(at, longer) for at in range(columns + 1)]
        return sum(max(widths[edges[at] : edges[at + 1]]) for at in range(columns)) <= inches

    columns = max(filter(fits, range(1, len(texts) + 1)), default=1)
    legend = owner.legend(handles, texts, ncols=columns, **place, **_LEGEND)
    if title:
        legend.set_title(plain(title, 70), FontProperties(weight="bold"))


_LEGEND: dict[str, Any] = {
    "frameon": False,
    "fontsize": "small",
    "columnspacing": 1.2,
    "borderaxespad": 0.3,
    "borderpad": 0,
    "handlelength": 2.4,
    "alignment": "left",
}
