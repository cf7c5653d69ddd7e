"""One round: plan, validate, and fall back if the plan is discarded."""

from itertools import islice
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from policies.base import EstimatorChoice, Policy
from policies.estimation import fallback
from policies.estimation.planner import Planner, PlannerError
from sim import reasons
from sim.job import Job
from sim.options import lower_case
from sim.profile import Slot
from sim.reasons import Reason
from sim.view import View

PLANNED_LATER = Reason("planned_later", "The plan gives it other resources or a later start")
OUTSIDE_WINDOW = Reason("outside_window", "Too far back in the queue to be planned")

_ORIGINAL_NAMES = {"minmin": "min_min", "maxmin": "max_min", "stub": "random"}
Heuristic = Annotated[
    Literal["min_min", "max_min", "sufferage", "random", "fallback"],
    BeforeValidator(lambda name: _ORIGINAL_NAMES.get(str(lower_case(name)), lower_case(name))),
]


class Estimation(Policy):
    """Estimates each job on each kind of node and plans by min-min, max-min or sufferage, as CLAVIRE does."""

    _name = "estimation"

    heuristic: Annotated[
        Heuristic,
        Field(description="Which job is planned next; fallback plans nothing and always falls back"),
    ] = "min_min"
    window: Annotated[int, Field(ge=1, description="How many jobs from the head of the queue are planned")] = 32
    estimator: EstimatorChoice = "model"

    def setup(self, view: View) -> None:
        self._one_core_nodes = view.cluster.cores == len(view.cluster.nodes)
        self._one_kind = len(view.kinds) == 1
        view.count("rounds", 0)
        view.count("fallbacks", 0)

    def decide(self, view: View) -> None:
        if not view.queue:
            return
        window = list(islice(view.queue, self.window))
        free = view.free_cores
        startable = [job for job in window if job.cores <= free and view.fits(job)]
        if startable:
            view.count("rounds")
            if not self._follow_plan(view, window, startable):
                view.count("fallbacks")
                fallback.allocate(view, window, alike=self._one_core_nodes and self._one_kind)
        self._explain(view)

    def _follow_plan(self, view: View, window: list[Job], startable: list[Job]) -> bool:
        """Start the plan's sound runs. False if the plan is discarded."""
        try:
            runs, postpones = self._plan(view, window, startable)
        except PlannerError:
            return False
        started = False
        for slot in runs:
            # A run is unsound if it counts on resources that an overdue job still has.
            if view.fits(slot.job, slot=slot):
                view.start(slot.job, slot=slot)
                started = True
        return started or postpones

    def _plan(self, view: View, window: list[Job], startable: list[Job]) -> tuple[list[Slot], bool]:
        """The slots that begin now, and whether any job was planned for later."""
        if self.heuristic == "fallback":
            raise PlannerError("there is no planner")
        by_node = not self._one_kind
        profile = view.profile(by_node=by_node)
        if not by_node and self._one_core_nodes and all(job.cores == 1 for job in window):
            # Alike nodes need telling apart only to give the original's answer when a task is overdue.
            by_node = self.heuristic == "random" or profile.free_cores(view.now) != view.free_cores
            profile = view.profile(by_node=True) if by_node else profile
        planner = Planner(view, window, profile, by_node)
        now, runs, postpones = view.now, [], False
        for slot in planner.plan(self.heuristic):
            if slot.start == now:
                runs.append(slot)
            else:
                postpones = True
            if postpones:
                # Later starts bind nobody, so the rest of the plan matters only while a job can start now.
                startable = [job for job in startable if job is not slot.job and planner.could_start(job)]
                if not startable:
                    break
        return runs, postpones

    def _explain(self, view: View) -> None:
        free, crowded = view.free_cores, len(view.queue) > self.window
        for job in islice(view.queue, self.window):
            if job.cores <= free:
                view.explain(job, PLANNED_LATER if view.fits(job) else view.shortage(job))
            elif crowded:
                view.explain(job, reasons.NO_CORES)
        view.explain_rest(OUTSIDE_WINDOW if crowded else reasons.NO_CORES)
