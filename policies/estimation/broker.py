"""One round: plan, validate, and fall back if the plan is discarded."""

from collections import Counter
from itertools import islice

from policies.estimation import fallback
from policies.estimation.node_planner import NodePlanner, Planned
from policies.estimation.options import EstimationOptions
from policies.estimation.permissions import Permissions, resources_of
from policies.estimation.planner import Planner, PlannerError
from policies.estimation.slots import free_slots, limits_by_node
from policies.traits import built_in
from sim.api.view import View
from sim.cluster.nodes import Nodes
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads
from sim.planning.profile import Slot

PLANNED_LATER = Reason("planned_later", "The plan gives it other resources or a later start")
OUTSIDE_WINDOW = Reason("outside_window", "Too far back in the queue to be planned")
TASK_LIMIT = Reason("task_limit", "The nodes with room for it run as many tasks as they may")
URGENT_FIRST = Reason("urgent_first", "Only an urgent workflow was planned")
ABORTED = Reason("aborted", "Aborted for an urgent task")


@built_in("estimation")
class Estimation(EstimationOptions):
    """Estimates each job on each kind of node and plans by min-min, max-min or sufferage, as CLAVIRE does."""

    def setup(self, view: View) -> None:
        self._one_core_nodes = view.cluster.cores == len(view.cluster.nodes)
        self._one_kind = len(view.kinds) == 1
        self._permissions = Permissions(view.cluster, self.users)
        self._limits = limits_by_node(view.cluster, self.max_tasks)
        self._urgent: set[Job] = set()
        """Those that are ready."""
        *before, after = (seconds for _, seconds in self.overheads)
        self._delays = Overheads(before=sum(before), after=after) if any(before) or after else NO_OVERHEADS
        view.count("rounds", 0)
        view.count("fallbacks", 0)
        listed = {name for rights in self.users.values() for name in rights.resources or ()}
        for name in sorted(listed and listed - {name for node in view.cluster.nodes for name in resources_of(node)}):
            view.warn(f"no node is in the resource {name!r}")

    def attempt_overheads(self, job: Job) -> Overheads:
        return self._delays

    def on_submit(self, view: View, job: Job) -> None:
        permitted = self._permissions.nodes_for(job)
        if isinstance(permitted, Reason):
            view.reject(job, permitted)
        elif permitted:
            view.restrict(job, permitted)

    def on_queue(self, view: View, job: Job) -> None:
        if job.extra.get("urgent"):
            self._urgent.add(job)

    def on_leave(self, view: View, job: Job) -> None:
        self._urgent.discard(job)

    def decide(self, view: View) -> None:
        if not view.queue:
            return
        window = list(islice(view.queue, self.window))
        free, is_urgent = view.free_cores, bool(self._urgent)
        startable = [job for job in window if job.cores <= free]
        if not view.only_counts_matter:
            startable = list(filter(view.fits, startable))
        if startable or is_urgent:
            view.count("rounds")
            if is_urgent:
                kept = self._urgent_round(view)
            elif self.one_task_per_node:
                kept = self._by_node(view, window, self.heuristic, self.send_all_tasks)
            else:
                kept = self._follow_plan(view, window, startable)
            if not kept:
                view.count("fallbacks")
                slots = free_slots(view, self._limits)
                fallback.allocate(view, window, slots, alike=self._one_core_nodes and self._one_kind)
        self._explain(view, URGENT_FIRST if is_urgent else PLANNED_LATER)
        if self.period:
            could_start = self._urgent or any(view.fits(job) for job in islice(view.queue, self.window))
            view.wake_at(view.now + self.period if could_start else None)

    # The original's planner

    def _urgent_round(self, view: View) -> bool:
        """UGreedy: min-min for the first urgent task's workflow alone, in which only urgent work makes a node busy."""
        first = next(job for job in view.queue if job in self._urgent)
        if not first.workflow:
            tasks = [first]
        else:
            tasks = list(islice((job for job in view.queue if job.workflow == first.workflow), self.window))
        abortable = {
            each.job: each.nodes
            for each in view.running
            if not each.job.extra.get("urgent") and (not first.workflow or each.job.workflow != first.workflow)
        }
        return self._by_node(view, tasks, "min_min", True, abortable)

    def _by_node(
        self, view: View, ready: list[Job], heuristic: str, all_tasks: bool, abortable: dict[Job, Nodes] | None = None
    ) -> bool:
        """Start the plan's sound runs. False if the plan is discarded."""
        if heuristic == "fallback":
            return False
        planner = NodePlanner(
            view, ready + (self._not_ready(view, ready, abortable is None) if all_tasks else []), abortable or {}
        )
        runs, postpones = [], False
        try:
            for planned in planner.plan(heuristic):
                if planned.start:
                    postpones = True
                elif planned.job in ready:
                    runs.append(planned)
                # Later starts bind nobody.
                if postpones and not planner.could_start_any():
                    break
        except PlannerError:
            return False
        started = self._start_sound_runs(view, runs, abortable or {})
        return started or (postpones and bool(view.running))

    def _not_ready(self, view: View, ready: list[Job], of_running_too: bool) -> list[Job]:
        known = ready + [each.job for each in view.running if of_running_too]
        workflows = dict.fromkeys(job.workflow for job in known if job.workflow)
        return list(islice((job for name in workflows for job in view.tasks(name) if view.parents(job)), self.window))

    def _start_sound_runs(self, view: View, runs: list[Planned], abortable: dict[Job, Nodes]) -> bool:
        victims = {
            run.job: [job for job, nodes in abortable.items() if run.job in self._urgent and nodes & Nodes(run.nodes)]
            for run in runs
        }
        aborted = {job for jobs in victims.values() for job in jobs}
        slots = free_slots(view, self._limits, without=aborted)
        overbooked = {
            node
            for node, count in Counter(node for run in runs for node in run.nodes).items()
            if count > min(slots.get(node, count), view.room(among=[node], without=aborted))
        }
        started = False
        for job, nodes, _, _ in runs:
            if overbooked.isdisjoint(nodes) and view.fits(job, among=nodes, without=victims[job]):
                for victim in filter(view.attempt, victims[job]):
                    view.stop(victim, "cancel", reason=ABORTED)
                if view.fits(job, among=nodes):
                    view.start(job, among=nodes)
                    started = True
        return started

    # Planning on the profile

    def _follow_plan(self, view: View, window: list[Job], startable: list[Job]) -> bool:
        """Start the plan's sound runs. False if the plan is discarded."""
        try:
            runs, postpones = self._plan(view, window, startable)
        except PlannerError:
            return False
        started = False
        for slot in runs:
            # A run is unsound if it counts on resources that an overdue job still has.
            if view.fits(slot.job, slot=slot) and not (
                self._limits and self._full_nodes(view) & Nodes(slot.nodes or ())
            ):
                view.start(slot.job, slot=slot)
                started = True
        return started or postpones

    def _plan(self, view: View, window: list[Job], startable: list[Job]) -> tuple[list[Slot], bool]:
        """The slots that begin now, and whether any job was planned for later."""
        if self.heuristic == "fallback":
            raise PlannerError("there is no planner")
        by_node = not self._one_kind or bool(self._limits)
        profile = view.profile(by_node=by_node, max_jobs=self._limits)
        if not by_node and self._one_core_nodes and all(job.cores == 1 for job in window):
            # Alike nodes need telling apart only to give the original's answer when a task is overdue.
            by_node = self.heuristic == "random" or profile.free_cores(view.now) != view.free_cores
            profile = view.profile(by_node=True) if by_node else profile
        planner = Planner(view, window, profile, by_node)
        now, runs, postpones = view.now, [], False
        hopeful, booked = startable[:], set()
        for slot in planner.plan(self.heuristic):
            if slot.start == now:
                runs.append(slot)
            else:
                postpones = True
            if postpones:
                # Later starts bind nobody, so the rest of the plan matters only while a job can start now.
                booked.add(slot.job)
                while hopeful and (hopeful[-1] in booked or not planner.could_start(hopeful[-1])):
                    hopeful.pop()
                if not hopeful:
                    break
        return runs, postpones

    def _full_nodes(self, view: View) -> Nodes:
        return Nodes(node for node, slots in free_slots(view, self._limits).items() if slots <= 0)

    def _explain(self, view: View, passed_over: Reason) -> None:
        with_a_slot = view.up_nodes - self._full_nodes(view) if self._limits else None
        free, crowded = view.free_cores, len(view.queue) > self.window
        if view.only_counts_matter and not (crowded or self._limits or self._urgent):
            view.explain_rest(reasons.NO_CORES, small=passed_over)
            return
        for job in islice(view.queue, self.window):
            if job.cores > free:
                if crowded:
                    view.explain(job, reasons.NO_CORES)
            elif not view.fits(job):
                view.explain(job, view.shortage(job))
            elif with_a_slot is not None and not view.fits(job, among=with_a_slot):
                view.explain(job, TASK_LIMIT)
            else:
                view.explain(job, PLANNED_LATER if job in self._urgent else passed_over)
        view.explain_rest(OUTSIDE_WINDOW if crowded else reasons.NO_CORES)
