"""When Slurm's passes run. Times are in ticks."""

from math import inf


class Timer:
    """Runs a pass when something has changed, but no sooner than `gap` after the last."""

    def __init__(self, gap: int, period: int = 0) -> None:
        """With a `period`, a pass also runs at each multiple of that, whatever the gap."""
        self._gap = gap
        self._period = period
        self._last = -inf
        self.due = inf

    def catch_up(self, now: int) -> None:
        """Count as run a pass for which nobody woke, since it could have started nothing."""
        if self.due < now:
            self._last, self.due = self.due, inf

    def ask(self, now: int) -> None:
        """Ask for a pass."""
        if self.due < inf:
            return
        self.due = max(now, self._last + self._gap)
        if self._period:
            before, after = now - now % self._period, now + -now % self._period
            self.due = min(max(self.due, before + self._gap), after)

    def rings(self, now: int) -> bool:
        """Return whether the pass is due now, and if so count it as run."""
        if self.due != now:
            return False
        self._last, self.due = now, inf
        return True
