"""What kind of quantity each figure of a summary is."""

import re

from sim.units import duration_unit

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
