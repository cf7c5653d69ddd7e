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
    return _DURATIONS.fullmatch(name) is not None


def is_share(name: str) -> bool:
    return name in _SHARES


def scale_of(name: str, size: float) -> tuple[float, str]:
    """What to divide such a figure by, and what to write after it."""
    if is_duration(name):
        unit, length = duration_unit(size)
        return length, f" {unit}"
    return (0.01, "%") if is_share(name) else (1, "")


def as_typed(value: object) -> str:
    if isinstance(value, Options):
        value = value.model_dump(exclude_defaults=True)
    if value is None or (isinstance(value, dict | tuple) and not value):
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def format_figure(name: str, value: Any) -> str:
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
    """The states stand beside the waits, as a policy can shorten those by losing jobs."""
    names = (*HEADLINE, "makespan", *(state for state in STATES if summary[state] or state == "completed"))
    return {name: format_figure(name, summary[name]) for name in names}
