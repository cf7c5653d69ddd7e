"""What the jobs under a limit have now, and whether the waiting ones may start."""

from math import inf

from sim.model.limits import Limit
from sim.model.reasons import Reason
from sim.state.wait_log import Cohort


class Gauge:
    """How much of one resource the jobs of one group have."""

    def __init__(self, resource: str) -> None:
        """Begin with nothing in use."""
        self.resource = resource
        self.used = 0.0
        self.safe_up_to = inf
        """While no more than this is used, the gauge holds no job back."""
        self.jobs_by_node: dict[int, int] = {}
        """Kept only where the resource is nodes."""
        self.quotas: dict[Quota, None] = {}
        """Those that have open jobs, and that this gauge can hold back."""


class Check:
    """One limit, as it applies to the jobs of one quota."""

    def __init__(self, gauge: Gauge, limit: Limit, needed: float, is_added: bool) -> None:
        """`needed` is the least that such a job has. Without `is_added`, it may be among what the group has already."""
        self.gauge = gauge
        self.most = limit.most
        self.reason = limit.reason
        self.needed = needed
        self.is_added = is_added
        gauge.safe_up_to = min(gauge.safe_up_to, self.most - needed)

    def is_passed(self) -> bool:
        """Return whether one more such job would pass the limit wherever it ran."""
        if self.is_added:
            return self.gauge.used + self.needed > self.most
        return max(self.gauge.used, self.needed) > self.most


class Quota:
    """Jobs that have the same limits and ask for as much, and so are held back and let go together."""

    def __init__(self, checks: list[Check], submissions: list[Check], cohort: Cohort) -> None:
        """`checks` are on running jobs, and `submissions` on all open ones."""
        self.checks = checks
        self.submissions = submissions
        self.cohort = cohort
        self.open = 0
        self.queued = 0
        self.reason: Reason | None = None
        """That of the first limit which holds them back now."""

    def first_passed(self) -> Reason | None:
        """Work out what `reason` should be."""
        for check in self.checks:
            if check.is_passed():
                return check.reason
        return None
