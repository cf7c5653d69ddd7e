"""Axes whose data are joules, watts or kilograms, and whose ticks are such as 20 kWh."""

from collections.abc import Sequence

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator

from schedlab.results.formatting import scale_of


class _RoundAmounts(Locator):
    """Places ticks at round amounts of the unit that suits the axis."""

    def __init__(self, metric: str) -> None:
        self._metric = metric

    def _unit(self) -> tuple[float, str]:
        assert isinstance(self.axis, Axis)
        return scale_of(self._metric, max(map(abs, self.axis.get_view_interval())))

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        scale = self._unit()[0]
        low, high = sorted(end / scale for end in self.axis.get_view_interval())
        is_wide = self.axis.get_scale() == "log" and high > 10 * low
        locator = LogLocator(subs=(1, 3), numticks=20) if is_wide else MaxNLocator(5, steps=[1, 2, 5, 10])
        return [tick * scale for tick in locator.tick_values(low, high)]

    def label(self, value: float, _position: object = None) -> str:
        """Return a tick's text."""
        scale, unit = self._unit()
        return f"{round(value / scale, 9) + 0:,.9g}{unit}"


def in_units(axis: Axis, metric: str) -> None:
    """Give an axis of energy, power or carbon its ticks."""
    locator = _RoundAmounts(metric)
    axis.set_major_locator(locator)
    axis.set_major_formatter(FuncFormatter(locator.label))
