"""Draws the lines of a sweep, each with its own marker and its policy's colour, and labels the axes of figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from schedlab.plots.grid import slant_if_crowded
from schedlab.plots.style import legend_above, lines_for, plain
from schedlab.plots.time_axis import in_human_units
from schedlab.plots.unit_axis import in_units
from schedlab.results.formatting import UNITS, in_words, is_duration, is_share
from schedlab.sweeps.statistics import points
from schedlab.sweeps.sweep import Sweep
from schedlab.tables.columns import MINUS, Look
from sim.base.errors import InputError

MOST_LINES = 24

_MARKERS = "osD^vPX*<>ph"
_POINTS_PER_INCH = 72
_NAMED_BY_LABEL = ("policy", "case", "workload")

Labels = Mapping[Any, str] | None


class Lines:
    """A line for each combination of the axes `others`, which looks the same in every panel."""

    def __init__(self, sweep: Sweep, means: pd.DataFrame, x: str, others: list[str], labels: Labels) -> None:
        """`means` has the axes, and `mean`, `low` and `high`."""
        self._look, self._x, self._others = Look(labels=labels or {}), x, others
        self._lines = [each for each, _ in points(means, others)]
        if len(self._lines) > MOST_LINES:
            raise InputError(
                f"that is {len(self._lines):,} lines, over {MOST_LINES}; fix {' or '.join(others)} with where="
            )
        self._numbers = {_key(each): at for at, each in enumerate(self._lines)}
        is_number = pd.api.types.is_numeric_dtype(means[x]) and means[x].notna().all()
        self._categories = None if is_number else list(dict.fromkeys(map(self.label, means[x])))
        self._styles = self._colours(sweep, means)
        for at, each in enumerate(self._styles):
            each |= {"marker": _MARKERS[at % len(_MARKERS)], "markersize": 4.5, "capsize": 1.5, "elinewidth": 0.9}
            # Policies and cases have no order, so no line joins them.
            each |= {"linestyle": "none"} if x in _NAMED_BY_LABEL else {}

    def _colours(self, sweep: Sweep, means: pd.DataFrame) -> list[dict[str, Any]]:
        """Those of the lines' policies, or else from a scale."""
        if "policy" in self._others:
            return lines_for(sweep._policy_of(each["policy"]) for each in self._lines)
        if self._others or self._x == "policy":
            return [{"color": colour} for colour in colormaps["viridis"](np.linspace(0, 0.8, len(self._lines)))]
        fixed = means["policy"].iloc[0] if "policy" in means else (sweep._study or {}).get("policy", "easy")
        return lines_for([sweep._policy_of(fixed)])

    def name(self, name: str) -> str:
        """Return what a figure or an axis is called."""
        return str(self._look.labels.get(name, in_words(name)))

    def label(self, label: Any) -> str:
        """Return what a value of an axis is called."""
        return self._look.label(label)

    def describe(self, labels: Mapping[str, Any]) -> str:
        """Return the name of a line or a panel."""
        return ", ".join(
            self.label(label) if axis in _NAMED_BY_LABEL else f"{self._look.labels.get(axis, axis)}={self.label(label)}"
            for axis, label in labels.items()
            if not pd.isna(label)
        )

    def draw(self, ax: Axes, means: pd.DataFrame) -> dict[int, Artist]:
        """Draw the lines that these means have, label the x axis, and return the lines by their numbers."""
        handles: dict[int, Artist] = {}
        is_positive = bool((means["mean"].dropna() >= 0).all()) and not ax.lines
        for labels, rows in points(means, self._others):
            at = self._numbers[_key(labels)]
            rows = rows.sort_values(self._x) if self._categories is None else rows
            across = [self._place(label) for label in rows[self._x]]
            drawn = ax.errorbar(across, rows["mean"], _errors(rows, "", is_positive), **self._styles[at])
            # A few points aside, so that one interval does not hide another.
            shift = (at - (len(self._lines) - 1) / 2) * min(3, 15 / len(self._lines)) / _POINTS_PER_INCH
            for part in drawn.get_children():
                part.set_transform(ax.transData + ScaledTranslation(shift, 0, ax.figure.dpi_scale_trans))
            handles[at] = drawn.lines[0]
            if is_positive:
                drawn.lines[0].sticky_edges.y.append(0)
        if self._categories is not None:
            ax.set_xticks(range(len(self._categories)), [plain(category, 22) for category in self._categories])
            ax.set_xlim(-0.4, len(self._categories) - 0.6)
            slant_if_crowded(ax)
        elif means[self._x].nunique() <= 6:
            ax.xaxis.get_major_locator().set_params(steps=[1, 2, 5, 10])  # type: ignore[call-arg]
        ax.set_xlabel(plain(self._look.labels.get(self._x, self._x)))
        return handles

    def _place(self, label: Any) -> float:
        return float(label) if self._categories is None else self._categories.index(self.label(label))

    def draw_against(self, ax: Axes, means: pd.DataFrame) -> dict[int, Artist]:
        """Draw the lines against `x_mean`, and write beside each point its value of the axis that they run along."""
        handles: dict[int, Artist] = {}
        for labels, rows in points(means, self._others):
            at = self._numbers[_key(labels)]
            errors = _errors(rows, "", False), _errors(rows, "x_", bool((rows["x_mean"] >= 0).all()))
            handles[at] = ax.errorbar(rows["x_mean"], rows["mean"], *errors, **self._styles[at]).lines[0]
            for label, *place in (
                rows[[self._x, "x_mean", "mean"]].dropna(subset=["x_mean", "mean"]).itertuples(index=False)
            ):
                ax.annotate(
                    plain(self.label(label), 22),
                    (place[0], place[1]),
                    (4, 4),
                    textcoords="offset points",
                    fontsize="small",
                )
        ax.margins(0.12)
        return handles

    def legend(self, owner: Axes | Figure, handles: Mapping[int, Artist]) -> None:
        """Name the lines, if there is more to say than that there is one."""
        if self._others:
            legend_above(
                owner,
                [handles[at] for at in sorted(handles)],
                [self.describe(self._lines[at]) for at in sorted(handles)],
            )


def _key(labels: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(label) else label for label in labels.values())


def _errors(rows: pd.DataFrame, prefix: str, is_positive: bool) -> Any:
    """The two halves of each interval. That of a figure which cannot be negative is drawn down to 0."""
    mean, low, high = (rows[f"{prefix}{end}"].to_numpy(float) for end in ("mean", "low", "high"))
    return np.array([mean - (np.maximum(low, 0) if is_positive else low), high - mean]).clip(min=0)


def label_axis(axis: Axis, metric: str, name: str, log: bool) -> None:
    """Name an axis of figures, and give it ticks in their unit, also if its scale is changed later."""
    axis.set_label_text("\n".join(map(plain, name.split("\n"))))
    axis.grid(alpha=0.25)
    ticks = _Ticks(axis, metric)
    if log:
        if axis.axes.dataLim.y1 <= 0:
            raise InputError(f"log: no {in_words(metric)} is above 0, so the axis cannot be logarithmic; leave it out")
        axis.axes.set_yscale("log")
    ticks()
    axis.axes.callbacks.connect(f"{axis.axis_name}lim_changed", ticks)  # type: ignore[attr-defined]


class _Ticks:
    """Sets the ticks whenever the scale has changed, since matplotlib then puts its own back."""

    def __init__(self, axis: Axis, metric: str) -> None:
        self._axis, self._metric, self._scale = axis, metric, ""

    def __call__(self, _: object = None) -> None:
        axis, metric = self._axis, self._metric
        if self._scale == axis.get_scale():
            return
        self._scale = axis.get_scale()
        if is_duration(metric):
            in_human_units(axis)
        elif metric in UNITS:
            in_units(axis, metric)
        elif is_share(metric):
            axis.set_major_formatter(
                FuncFormatter(lambda share, _: f"{round(100 * share, 6) + 0:,.10g}%".replace("-", MINUS))
            )
        elif self._scale == "log":
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
