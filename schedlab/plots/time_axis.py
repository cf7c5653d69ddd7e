"""Axes whose data are seconds, and whose ticks are such as 30 min or 2 d."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import ceil, floor, log

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date
from matplotlib.ticker import FixedLocator, Formatter, FuncFormatter, Locator, MaxNLocator, NullLocator

from schedlab.warning import ignoring
from sim.base.dates import date_at, format_moment

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STEPS = (
    *(each * unit for unit in (1, _MINUTE) for each in (1, 2, 5, 10, 15, 30)),
    *(each * _HOUR for each in (1, 2, 3, 6, 12)),
    *(each * 10**power * _DAY for power in range(6) for each in (1, 2, 5)),
)
ROUND_WAITS = (0, 10, _MINUTE, 10 * _MINUTE, _HOUR, 6 * _HOUR, _DAY, 10 * _DAY, 100 * _DAY)
_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
_ZERO_FORMATS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
"""How dates are written whose ticks differ in the year, the month and so on; and those that begin the next unit."""
_LAST_DATE = datetime(9000, 1, 1, tzinfo=UTC)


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
        if self.axis.get_scale() == "log" and high > 8 * low:
            return _on_log_scale(low, high, max(room, 3))
        if high - low < 3:
            return list(MaxNLocator(4).tick_values(low, high))
        for step in _STEPS:
            if (high - low) / step <= 10:
                ticks = [at * step for at in range(ceil(low / step), floor(high / step) + 1)]
                width = (max((len(tick_label(tick)) for tick in ticks), default=0) + 2) / 5 if is_across else 1
                if (high - low) / step * width <= max(room, 2):
                    return ticks
        return []


def _on_log_scale(low: float, high: float, room: int) -> list[float]:
    """Round times that lie about evenly on a logarithmic axis, the roundest first, as far as there is room."""
    least_gap, ticks = max(log(high / low) / room, log(1.9)), list[float]()
    units = (_HOUR, _MINUTE, _DAY, 1)
    first = [*units, *(10 * unit for unit in (1, _MINUTE, _DAY)), 6 * _HOUR, 100 * _DAY, 0.1, 0.01, 0.001]
    for tick in (*first, *_STEPS):
        if low <= tick <= high and all(abs(log(tick / other)) >= least_gap for other in ticks):
            ticks.append(tick)
    return sorted(ticks)


def in_human_units(axis: Axis) -> None:
    """Give an axis of seconds, linear or logarithmic, its ticks at round times."""
    axis.set_minor_locator(NullLocator())
    axis.set_major_locator(_RoundTimes())
    axis.set_major_formatter(FuncFormatter(tick_label))


def at_round_durations(axis: Axis, ticks: Sequence[float]) -> None:
    """Give a logarithmic axis of seconds these ticks, labelled as durations."""
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick_label))


def in_durations(axis: Axis) -> None:
    """Give an axis of seconds its ticks, also if it is linear near 0 and logarithmic above."""
    if axis.get_scale() == "symlog":
        at_round_durations(axis, ROUND_WAITS)
    else:
        in_human_units(axis)


class _RoundDates(Locator):
    """Places ticks at round dates, on an axis of seconds from `first`."""

    def __init__(self, first: datetime) -> None:
        self._first = first

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = (date_at(self._first, end) for end in sorted(self.axis.get_view_interval()))
        most = max(self.axis.get_tick_space() * 4 // 5, 5)
        # Matplotlib warns where no step gives as many ticks as were asked for, and then takes the nearest.
        with ignoring("AutoDateLocator was unable"):
            ticks = AutoDateLocator(self._first.tzinfo, minticks=2, maxticks=most).tick_values(low, high)
        # Steps of days begin anew with each month, which can leave the last of one month too close to the next.
        gaps = np.diff(ticks)
        spaced = [tick for tick, gap in zip(ticks, [*gaps, np.inf], strict=False) if gap > 0.7 * gaps.max(initial=0)]
        return [round(num2date(tick).timestamp() - self._first.timestamp(), 3) for tick in spaced]


class _Dates(Formatter):
    """Labels each tick on an axis of seconds from `first` with the part of its date that is new."""

    def __init__(self, first: datetime) -> None:
        self._first = first

    def __call__(self, x: float, pos: int | None = None) -> str:
        return format_moment(self._first, x)

    def format_ticks(self, values: list[float]) -> list[str]:
        """Return the labels of all the ticks."""
        days = [date2num(date_at(self._first, seconds)) for seconds in values]
        concise = ConciseDateFormatter(AutoDateLocator(), self._first.tzinfo, _FORMATS, zero_formats=_ZERO_FORMATS)
        return list(concise.format_ticks(days)) if days else []


def over_time(ax: Axes, start: float, end: float, first: datetime | None) -> None:
    """Make the x axis show the time since the first submission from `start` to `end`, or dates if that has one."""
    ax.set_xlim(start, end)
    if first is None or end > (_LAST_DATE - first).total_seconds():
        ax.set_xlabel("time since the first submission")
        in_human_units(ax.xaxis)
        return
    # A log's dates without a zone are kept as UTC, although they are most likely local.
    zone = "" if str(first.tzinfo) == "UTC" else f" ({first.tzinfo})"
    ax.set_xlabel(f"from {date_at(first, start):%Y-%m-%d %H:%M}{zone}")
    ax.xaxis.set_major_locator(_RoundDates(first))
    ax.xaxis.set_major_formatter(_Dates(first))
