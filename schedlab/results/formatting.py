"""What kind of quantity each figure of a summary is, and how it is written."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd

from schedlab.inputs.repeats import unused_label
from sim.base.options import Options
from sim.base.units import duration_unit, format_duration
from sim.model.job import STATES

HEADLINE = ("utilization", "mean_wait", "p95_wait", "mean_bounded_slowdown")

_DURATIONS = re.compile(
    r"\w*span|(recorded_)?(mean|median|p95|max)_(wait|wait_error|runtime|turnaround|detection_delay|estimate_error)"
    r"|measured_(from|to)"
)
_SHARES = (
    *("utilization", "recorded_utilization", "gpu_utilization", "memory_utilization"),
    *("goodput", "availability", "offered_load", "median_limit_used"),
)
LOWER_IS_WORSE = (
    "utilization", "gpu_utilization", "memory_utilization", "goodput", "availability", "fairness",
    "completed_workflows",
)  # fmt: skip
HIGHER_IS_WORSE = (
    "makespan", "mean_wait", "median_wait", "p95_wait", "max_wait", "mean_bounded_slowdown", "mean_workflow_makespan",
    "timeout", "failed", "cancelled", "rejected", "unfinished", "retries", "false_alarms", "mean_detection_delay",
    "mean_estimate_error", "fallbacks", "mean_turnaround", "max_user_slowdown", "energy", "peak_power", "carbon",
    "cost",
)  # fmt: skip
_WORDS = {
    "p95_wait": "95th percentile wait",
    "recorded_p95_wait": "recorded 95th percentile wait",
    "max_wait": "longest wait",
    "gpu_utilization": "GPU utilization",
    "core_hours": "core-hours",
    "timeout": "timed out",
}
ENERGY_FIGURES = ("energy", "peak_power", "carbon", "cost")
_KWH = 3.6e6
UNITS = {
    "energy": {"J": 1.0, "Wh": _KWH / 1000, "kWh": _KWH, "MWh": _KWH * 1000, "GWh": _KWH * 1e6},
    "peak_power": {"W": 1.0, "kW": 1e3, "MW": 1e6},
    "carbon": {"g": 1e-3, "kg": 1.0, "t": 1e3},
}
"""For these figures, the size of each unit in the summary's own, the least first."""


def in_words(name: str) -> str:
    """Return the name of a figure or a setting as a paper would write it."""
    return _WORDS.get(name, name.replace("_", " "))


def worse_way(name: str) -> Literal["higher", "lower"] | None:
    """Return in which direction the figure of this name is worse, if that is known."""
    return "lower" if name in LOWER_IS_WORSE else "higher" if name in HIGHER_IS_WORSE else None


def is_duration(name: str) -> bool:
    """Tell whether the figure of this name is in seconds."""
    return _DURATIONS.fullmatch(name) is not None


def is_share(name: str) -> bool:
    """Tell whether the figure of this name is a fraction that is written as a percentage."""
    return name in _SHARES


def scale_of(name: str, size: float) -> tuple[float, str]:
    """Return what to divide a figure of this name and size by, and the unit to write after it."""
    if is_duration(name):
        unit, length = duration_unit(size)
        return length, f" {unit}"
    if name in UNITS:
        unit = max(UNITS[name], key=lambda each: UNITS[name][each] if UNITS[name][each] <= abs(size) else 0)
        return UNITS[name][unit], f" {unit}"
    return (0.01, "%") if is_share(name) else (1, "")


def as_typed(value: object) -> str:
    """Return an option's value as a user would type it."""
    if isinstance(value, Options):
        value = value.model_dump(exclude_defaults=True)
    if value is None or (isinstance(value, dict | tuple) and not value):
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def format_figure(name: str, value: Any) -> str:
    """Return a figure as text in the unit that suits it, or a dash if it is missing."""
    if value is None:
        return "-"
    if is_duration(name):
        return format_duration(value)
    if name in UNITS:
        scale, unit = scale_of(name, value)
        return f"{value / scale:,.4g}{unit}" if abs(value / scale) < 1000 else f"{value / scale:,.0f}{unit}"
    if name == "cost":
        return f"{value:,.2f}"
    if name == "availability":
        return f"{value:.2%}"
    if name in ("median_estimate_ratio", "fairness"):
        return f"{value:,.2f}"
    if is_share(name):
        return f"{value:.1%}"
    if 0 < abs(value) < 1 and name != "core_hours":
        return f"{value:.3g}"
    return f"{value:,.0f}" if value % 1 == 0 and "slowdown" not in name and name != "core_hours" else f"{value:,.1f}"


def format_change(seconds: float) -> str:
    """Return a change in a duration with its sign, or a dash if it is missing."""
    return f"{'+' if seconds > 0 else ''}{format_duration(seconds)}"


def group_labels(table: pd.DataFrame) -> list[str]:
    """Return a name for each row of a breakdown or a difference, from the keys that stand before its figures."""
    keys = table.iloc[:, : list(table.columns).index("jobs")]
    cells = keys.astype(object).where(keys.notna(), "(none)")
    labels: dict[str, None] = {}
    for row in cells.itertuples(index=False):
        labels[unused_label(", ".join(map(str, row)), labels, 2)] = None
    return list(labels)


def flat_options(options: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Return options as they are typed. Nested ones have dots in their names, and are left out if they are unset."""
    flat: dict[str, str] = {}
    for name, value in options.items():
        if isinstance(value, Mapping) and name == "estimator":
            flat |= {name: value["name"]} | {f"{name}.{key}": as_typed(value[key]) for key in value if key != "name"}
        elif isinstance(value, Mapping) and value:
            flat |= flat_options(value, f"{prefix}{name}.")
        elif not prefix or value not in (None, [], {}):
            flat[f"{prefix}{name}"] = "+".join(map(as_typed, value)) if isinstance(value, list) else as_typed(value)
    return flat


def energy_figures(summaries: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the names of the figures of energy that any of these summaries has."""
    metered = [summary for summary in summaries if "peak_power" in summary]
    return [name for name in ENERGY_FIGURES if any(summary.get(name) is not None for summary in metered)]


def headline(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return the main figures as text, with the count in each state, as losing jobs can shorten the waits."""
    names = (
        *HEADLINE,
        "makespan",
        *energy_figures([summary]),
        *(state for state in STATES if summary[state] or state == "completed"),
    )
    return {name: format_figure(name, summary[name]) for name in names}
