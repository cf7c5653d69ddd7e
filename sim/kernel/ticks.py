"""The clock's resolution."""

TICK = 1e-6
"""The clock counts whole microseconds, so that 0.1 + 0.2 and 0.3 are one instant."""


def snap(time: float) -> float:
    """Return the time rounded to a whole tick."""
    return time if time.is_integer() else nearest_tick(time)


def nearest_tick(time: float) -> float:
    """Return exactly `round(time, 6)`, but without its detour through text unless the time is nearly between ticks."""
    scaled = time * 1e6
    whole = (scaled + 0.5) // 1.0
    # The product is off by less than one part in 2 ** 52.
    return whole / 1e6 if abs(scaled - whole) < 0.5 - abs(scaled) * 2.3e-16 else round(time, 6)


def ticks(time: float) -> int:
    """Return the time as a whole number of ticks, for arithmetic that must be exact."""
    return round(time * 1_000_000)
