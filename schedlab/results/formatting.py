"""What kind of quantity each figure of a summary is, and how it is written."""

import re
from collections.abc import Mapping
from typing import Any

from sim.base.options import Options
from sim.base.units import duration_unit, format_duration
from sim.model.job import STATES

HEADLINE = ("utilization", "mean_wait", "p95_wait", "mean_bounded_slowdown")

_DURATIONS = re.compile(
    r"\w*span|(recorded_)?(mean|median|p95|max)_(wait|wait_error|runtime|detection_delay|estimate_error)|measured_(from|to)"
)
_SHARES = ("utilization", "recorded_utilization", "goodput", "availability", "offered_load", "median_limit_used")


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
    return (0.01, "%") if is_share(name) else (1, "")


def as_typed(value: object) -> str:
    """Return an option's value as a user would type it."""
    if isinstance(value, Options):
        value = value.model_dump(exclude_defaults=True)
    if value is None or (isinstance(value, dict | tuple) and not value):
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def format_figure(name: str, value: Any) -> str:
    """Return a figure as text in the unit that suits it, or a dash if it is missing."""
    if value is None:
        return "-"
    if is_duration(name):
        return format_duration(value)
    if name == "availability":
        return f"{value:.2%}"
    if name in ("median_estimate_ratio", "fairness"):
        return f"{value:,.2f}"
    if is_share(name):
        return f"{value:.1%}"
    return f"{value:,.0f}" if value % 1 == 0 and "slowdown" not in name else f"{value:,.1f}"


def headline(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return the main figures as text, with the count in each state, as losing jobs can shorten the waits."""
    names = (*HEADLINE, "makespan", *(state for state in STATES if summary[state] or state == "completed"))
    return {name: format_figure(name, summary[name]) for name in names}
