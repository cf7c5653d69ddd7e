"""The part of a profile that plans the watts under the cap."""

from bisect import bisect_left, bisect_right

from sim.cluster.wattage import ROUNDING
from sim.kernel.steps import end_of
from sim.state.power_budget import PowerBudget
from sim.state.power_states import PowerStates


class WattPlan:
    """`left[i]` watts are to be had from `times[i]` on. Nodes count in their present states, but boots end."""

    def __init__(self, budget: PowerBudget, power: PowerStates, now: float) -> None:
        """Begin with what the running jobs and the boots will give back."""
        allowed = power.wattage.cap / power.wattage.pue
        returns = [(attempt.expected_end, watts) for attempt, watts in budget.of_jobs.items()]
        if power.boots:
            returns.append((max(end for end, _ in power.boots), budget.of_boots()))
        self._times, self._left = [now], [allowed * (1 + ROUNDING) - budget.total()]
        for time, watts in sorted(returns):
            if time > self._times[-1]:
                self._times.append(time)
                self._left.append(self._left[-1])
            self._left[-1] += watts

    def fits(self, watts: float, start: float, end: float) -> bool:
        """Return whether so much is left throughout this stretch."""
        return min(self._left[bisect_right(self._times, start) - 1 : bisect_left(self._times, end)]) >= watts

    def earliest(self, watts: float, length: float, since: float) -> float:
        """Return the first time from `since` on with so much left for so long.

        A job that needs nodes to go to sleep first is planned behind all others.
        """
        start = since
        for at in range(bisect_right(self._times, since) - 1, len(self._times)):
            if self._times[at] >= end_of(start, length):
                break
            if self._left[at] < watts:
                start = max(self._times[min(at + 1, len(self._times) - 1)], start)
        return start

    def change(self, start: float, end: float, watts: float) -> None:
        """Add to what is left during this stretch."""
        first = self._split(start)
        for at in range(first, self._split(end)):
            self._left[at] += watts

    def _split(self, time: float) -> int:
        at = bisect_left(self._times, time)
        if at == len(self._times) or self._times[at] != time:
            self._times.insert(at, time)
            self._left.insert(at, self._left[at - 1])
        return at
