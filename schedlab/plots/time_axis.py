"""Axes whose data are seconds, and whose ticks are such as 30 min or 2 d."""

from collections.abc import Sequence
from math import ceil, floor

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, Locator, MaxNLocator, NullLocator

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STEPS = (
    *(each * unit for unit in (1, _MINUTE) for each in (1, 2, 5, 10, 15, 30)),
    *(each * _HOUR for each in (1, 2, 3, 6, 12)),
    *(each * 10**power * _DAY for power in range(6) for each in (1, 2, 5)),
)


def tick_label(seconds: float, _position: object = None) -> str:
    """Return a duration in full, such as `1 d 6 h`, in the way that a matplotlib formatter is called."""
    parts, left = [], round(abs(seconds), 6)
    for unit, length in (("d", _DAY), ("h", _HOUR), ("min", _MINUTE)):
        count, left = divmod(left, length)
        if count:
            parts.append(f"{count:,.0f} {unit}")
    left = round(left, 6)
    if left:
        parts.append(f"{left:g} s")
    if not parts:
        return "0"
    sign = "-" if seconds < 0 else ""
    return sign + " ".join(parts)


class _RoundTimes(Locator):
    """Places ticks at the shortest round step of time whose labels fit."""

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        # The tick space is in threes of letters across, and in twos of lines up.
        room, is_across = self.axis.get_tick_space(), self.axis is self.axis.axes.xaxis
        if high - low < 3:
            return list(MaxNLocator(4).tick_values(low, high))
        for step in _STEPS:
            if (high - low) / step <= 10:
                ticks = [at * step for at in range(ceil(low / step), floor(high / step) + 1)]
                width = (max((len(tick_label(tick)) for tick in ticks), default=0) + 2) / 5 if is_across else 1
                if (high - low) / step * width <= max(room, 2):
                    return ticks
        return []


def in_human_units(axis: Axis) -> None:
    """Give a linear axis of seconds its ticks at round times."""
    axis.set_major_locator(_RoundTimes())
    axis.set_major_formatter(FuncFormatter(tick_label))


def at_round_durations(axis: Axis, ticks: Sequence[float]) -> None:
    """Give a logarithmic axis of seconds these ticks, labelled as durations."""
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick_label))


def over_time(ax: Axes, start: float, end: float) -> None:
    """Make the x axis show the time since the first submission, from `start` to `end`."""
    ax.set(xlim=(start, end), xlabel="time since the first submission")
    in_human_units(ax.xaxis)
