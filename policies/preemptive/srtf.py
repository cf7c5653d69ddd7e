"""Shortest remaining time first."""

from math import nan

from policies.base import EstimatorChoice
from policies.preemptive.base import Preemptive
from policies.preemptive.walk import Entry, by_time_left, insert_by_time
from policies.traits import built_in
from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.estimator import Clairvoyant


class _ByTimeLeft:
    def __init__(self, policy: "Srtf") -> None:
        """Begin with no job."""
        self._running: list[Entry] = []
        self._waiting: list[Entry] = []
        self._decided = nan
        # An oracle estimates the work that is left, and any other estimator the whole job.
        self._is_told = policy.estimator in ("oracle", "noisy") or isinstance(policy.estimator, Clairvoyant)

    def now(self, view: View) -> list[Entry]:
        """Return the jobs by their time left."""
        # A preempted job comes back in the same instant. If it won ties again, two would preempt each other for ever.
        now, is_repeated = view.now, view.now == self._decided
        self._decided = now
        return by_time_left(self._running, self._waiting, now, is_repeated)

    def after_walk(self, view: View) -> None:
        """Do nothing, as only arrivals and ends change the order."""

    def joins_queue(self, view: View, entry: Entry) -> None:
        """Put the job among the waiting ones."""
        entry.time = snap(self._work_left(entry, entry.job.estimate) + entry.owed)
        insert_by_time(self._waiting, entry)

    def leaves_queue(self, view: View, entry: Entry) -> None:
        """Take the job from the waiting ones."""
        self._waiting.remove(entry)

    def starts(self, view: View, entry: Entry) -> None:
        """Put the job among the running ones."""
        entry.time = snap(entry.start + self._work_left(entry, entry.expected_end - entry.start) + entry.owed)
        insert_by_time(self._running, entry)

    def stops(self, view: View, entry: Entry, is_preempted: bool) -> None:
        """Take the job from the running ones."""
        self._running.remove(entry)

    def _work_left(self, entry: Entry, estimate: float) -> float:
        if entry.whole < 0 or not entry.worked:
            entry.whole = estimate
        return estimate if self._is_told else max(entry.whole - entry.worked, 0.0)


@built_in("srtf", fixed=("order",), fixed_hooks=("queue_key",), plans_by_estimates=True)
class Srtf(Preemptive, ordered_by=_ByTimeLeft):
    """Runs the jobs with the least time left, and preempts others for them."""

    estimator: EstimatorChoice = "oracle"
