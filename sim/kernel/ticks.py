"""The clock's resolution."""

TICK = 1e-6
"""The clock counts whole microseconds, so that 0.1 + 0.2 and 0.3 are one instant."""


def snap(time: float) -> float:
    """Return the time rounded to a whole tick."""
    return time if time.is_integer() else round(time, 6)


def ticks(time: float) -> int:
    """Return the time as a whole number of ticks, for arithmetic that must be exact."""
    return round(time * 1_000_000)
