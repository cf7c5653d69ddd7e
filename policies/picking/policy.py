"""Starts the job that an agent picks, and waits for it if it does not fit."""

from collections.abc import Callable
from itertools import islice
from operator import index
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from policies.backfilling import backfill_by_count, backfill_by_profile
from policies.extension import BuiltIn
from policies.picking.observation import observe
from policies.traits import built_in, label
from sim.api.view import View
from sim.base.errors import PolicyError
from sim.base.units import format_time
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.planning.profile import Profile

NOT_PICKED = Reason("not_picked", "The agent has picked another job, which is waiting")
MOST_SLOTS = 1_000_000


@built_in("pick-job", fixed=("order",), fixed_hooks=("queue_key",), plans_by_estimates=True)
class PickJob(BuiltIn):
    """An agent picks among the first jobs of the queue. Without `choose`, each decision is left open for a pick."""

    choose: Callable[..., Any] | None = None
    observation: Callable[..., Any] | None = None
    slots: Annotated[int, Field(ge=1, le=MOST_SLOTS)] = 128
    backfill: bool = False
    sticky: bool = True

    def setup(self, view: View) -> None:
        """Begin with no pick."""
        self._pick: Job | None = None
        self._profile: Profile | None = None
        self.waiting: list[Job] = []
        """The jobs in the slots, while a pick is asked for."""

    def on_queue(self, view: View, job: Job) -> None:
        """Drop the pick if the job goes before it."""
        if self._pick is not None and _place(job) < _place(self._pick):
            self._pick = None

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the pick if it is the job."""
        if job is self._pick:
            self._pick = None

    def decide(self, view: View) -> None:
        """Start picks until one does not fit or no job waits."""
        if not self.sticky:
            self._pick = None
        elif self._pick is not None and not view.free_cores and view.only_arrivals:
            return
        # As in EASY, a job must end before planned maintenance.
        self._profile = view.profile() if self.backfill and view.maintenance else None
        is_asking = self._go_on(view)
        if self.choose is None:
            if is_asking:
                view._leave_open()
            return
        while is_asking:
            is_asking = self.take(view, self._checked(view, self.choose(self.observe(view), self.mask())))

    def observe(self, view: View) -> Any:
        """Return what the agent sees."""
        if self.observation is None:
            return observe(view, self.waiting, self.slots)
        return self.observation(view, list(self.waiting))

    def mask(self) -> NDArray[np.bool_]:
        """Return which slots are filled. The first always counts, since an agent must have something to choose."""
        mask = np.zeros(self.slots, bool)
        mask[: len(self.waiting) or 1] = True
        return mask

    def take(self, view: View, slot: int) -> bool:
        """Pick the job in a slot, or in the first if that is empty, and return whether another pick is needed."""
        self._pick = self.waiting[slot if slot < len(self.waiting) else 0]
        return self._go_on(view)

    def _checked(self, view: View, choice: Any) -> int:
        slot = as_slot(choice, self.slots)
        if slot is None:
            raise PolicyError(
                f"policy {label(self)}, time {format_time(view.now)}: chose {choice!r:.80}; "
                f"return a slot from 0 to {self.slots - 1}"
            )
        return slot

    def _go_on(self, view: View) -> bool:
        pick, planner = self._pick, self._profile or view
        if pick is not None:
            if not planner.fits(pick):
                self.waiting = []
                self._wait_for(view, pick)
                return False
            planner.start(pick)
        self.waiting = list(islice(view.queue, self.slots))
        return bool(self.waiting)

    def _wait_for(self, view: View, pick: Job) -> None:
        if not self.backfill:
            view.explain(pick, view.shortage(pick))
            view.explain_rest(NOT_PICKED)
        elif view.only_counts_matter:
            backfill_by_count(view, pick, False)
        else:
            backfill_by_profile(view, self._profile, [pick], (job for job in view.queue if job is not pick), False)


@label.register
def _(policy: PickJob) -> str:
    return "pick-job" if policy.choose is None else getattr(policy.choose, "__name__", type(policy.choose).__name__)


def as_slot(action: Any, slots: int) -> int | None:
    """Return an agent's action as the number of a slot, or None if it is none."""
    try:
        slot = index(action)
    except TypeError:
        return None
    return slot if 0 <= slot < slots else None


def _place(job: Job) -> tuple[float, float, float, int]:
    return -job.priority, job.queued_at, job.submit, job.row
