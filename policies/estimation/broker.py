"""One round: plan, validate, and fall back if the plan is discarded."""

from collections import Counter
from itertools import chain, islice
from operator import attrgetter

from policies.estimation import fallback
from policies.estimation.node_planner import NodePlanner, Planned
from policies.estimation.options import EstimationOptions
from policies.estimation.permissions import Permissions, resources_of
from policies.estimation.planner import Planner, PlannerError
from policies.estimation.slots import free_slots, limits_by_node
from policies.estimation.window import explain_by_width, no_wider
from policies.traits import built_in
from sim.api.view import View
from sim.cluster.nodes import Nodes
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads
from sim.planning.slot import Slot

PLANNED_LATER = Reason("planned_later", "The plan gives it other resources or a later start")
OUTSIDE_WINDOW = Reason("outside_window", "Too far back in the queue to be planned")
TASK_LIMIT = Reason("task_limit", "The nodes with room for it run as many tasks as they may")
URGENT_FIRST = Reason("urgent_first", "Only an urgent workflow was planned")
ABORTED = Reason("aborted", "Aborted for an urgent task")

_CORES = attrgetter("cores")


@built_in("estimation")
class Estimation(EstimationOptions):
    """Estimates each job on each kind of node and plans by min-min, max-min or sufferage, as CLAVIRE does."""

    def setup(self, view: View) -> None:
        """Work out the permissions, limits and delays, and warn of resources in `users` that no node is in."""
        self.__permissions = Permissions(view.cluster, self.users)
        self.__limits = limits_by_node(view.cluster, self.max_tasks)
        one_kind = len(view.kinds) == 1
        self.__nodes_differ = not one_kind or bool(self.__limits)
        self.__alike_single_cores = one_kind and view.cluster.cores == len(view.cluster.nodes)
        """Whether all nodes are of one kind and have one core. No limit on tasks can bind on such a node."""
        self.__urgent: set[Job] = set()
        """The urgent jobs in the queue."""
        *before, after = (seconds for _, seconds in self.overheads)
        self.__delays = Overheads(before=sum(before), after=after) if any(before) or after else NO_OVERHEADS
        view.count("rounds", 0)
        view.count("fallbacks", 0)
        unknown = {name for rights in self.users.values() for name in rights.resources or ()}
        if unknown:
            for node in view.cluster.nodes:
                unknown.difference_update(resources_of(node))
        for name in sorted(unknown):
            view.warn(f"no node is in the resource {name!r}")

    def attempt_overheads(self, job: Job) -> Overheads:
        """Return the delays of the option `overheads`, which are the same for every task."""
        return self.__delays

    def on_submit(self, view: View, job: Job) -> None:
        """Restrict the job to the nodes that it is permitted, or reject it if there are none."""
        permitted = self.__permissions.nodes_for(job)
        if isinstance(permitted, Reason):
            view.reject(job, permitted)
        elif permitted:
            view.restrict(job, permitted)

    def on_queue(self, view: View, job: Job) -> None:
        """Note the job if it is urgent."""
        if job.extra.get("urgent"):
            self.__urgent.add(job)

    def on_leave(self, view: View, job: Job) -> None:
        """Forget the job if it was urgent."""
        self.__urgent.discard(job)

    def decide(self, view: View) -> None:
        """Hold a round if a job in the window fits or an urgent one waits, and fall back if its plan is discarded."""
        waiting = len(view.queue)
        if not waiting:
            return
        is_urgent = bool(self.__urgent)
        window = list(islice(view.queue, self.window))
        startable = no_wider(window, view.free_cores)
        if not view.only_counts_matter:
            startable = list(filter(view.fits, startable))
        if startable or is_urgent:
            view.count("rounds")
            if is_urgent:
                kept = self.__urgent_round(view)
            elif self.one_task_per_node:
                kept = self.__by_node(view, window, self.heuristic, self.send_all_tasks)
            else:
                kept = self.__follow_plan(view, window, startable)
            if not kept:
                view.count("fallbacks")
                if self.__alike_single_cores:
                    fallback.allocate_on_alike_nodes(view, window)
                else:
                    fallback.allocate(view, window, free_slots(view, self.__limits))
            if len(view.queue) != waiting:
                window = list(islice(view.queue, self.window))
        self.__explain(view, window, URGENT_FIRST if is_urgent else PLANNED_LATER)
        if self.period:
            self.__wake_after(view, self.period)

    def __wake_after(self, view: View, period: float) -> None:
        """Ask for a timed round, unless it could start nothing."""
        could_start = self.__urgent or any(map(view.fits, islice(view.queue, self.window)))
        view.wake_at(view.now + period if could_start else None)

    # The original's planner

    def __urgent_round(self, view: View) -> bool:
        """Plan only the first urgent task's workflow, and return whether the plan was kept.

        This is the original's UGreedy: min-min, in which only urgent work makes a node busy.
        """
        first = next(job for job in view.queue if job in self.__urgent)
        if not first.workflow:
            tasks = [first]
        else:
            tasks = list(islice((job for job in view.queue if job.workflow == first.workflow), self.window))
        abortable = {
            each.job: each.nodes
            for each in view.running
            if not each.job.extra.get("urgent") and (not first.workflow or each.job.workflow != first.workflow)
        }
        return self.__by_node(view, tasks, "min_min", True, abortable)

    def __by_node(
        self, view: View, ready: list[Job], heuristic: str, all_tasks: bool, abortable: dict[Job, Nodes] | None = None
    ) -> bool:
        """Plan with one task at a time on each node, start the sound runs, and return whether the plan was kept."""
        if heuristic == "fallback":
            return False
        tasks = ready
        if all_tasks:
            tasks = ready + self.__not_ready(view, ready, of_running_too=abortable is None)
        abortable = abortable or {}
        planner = NodePlanner(view, tasks, abortable)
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
        started = self.__start_sound_runs(view, runs, abortable)
        return started or (postpones and bool(view.running))

    def __not_ready(self, view: View, ready: list[Job], of_running_too: bool) -> list[Job]:
        """Return the tasks that wait for parents in the workflows of the ready jobs, or of the running ones too."""
        known = ready + [each.job for each in view.running if of_running_too]
        workflows = dict.fromkeys(job.workflow for job in known if job.workflow)
        return list(islice((job for name in workflows for job in view.tasks(name) if view.parents(job)), self.window))

    def __start_sound_runs(self, view: View, runs: list[Planned], abortable: dict[Job, Nodes]) -> bool:
        """Start the runs that fit and overbook no node, and return whether there were any.

        An urgent task first aborts the `abortable` jobs on its nodes.
        """
        victims: dict[Job, list[Job]] = {}
        for run in runs:
            victims[run.job] = []
            if run.job in self.__urgent:
                victims[run.job] = [job for job, nodes in abortable.items() if nodes & Nodes(run.nodes)]
        aborted = set(chain.from_iterable(victims.values()))
        overbooked = self.__overbooked_nodes(view, runs, aborted)
        started = False
        for job, nodes, _, _ in runs:
            if overbooked.isdisjoint(nodes) and view.fits(job, among=nodes, without=victims[job]):
                for victim in filter(view.attempt, victims[job]):
                    view.stop(victim, "cancel", reason=ABORTED)
                if view.fits(job, among=nodes):
                    view.start(job, among=nodes)
                    started = True
        return started

    def __overbooked_nodes(self, view: View, runs: list[Planned], aborted: set[Job]) -> set[int]:
        """Return the nodes that have more runs than slots or free cores, even without the aborted jobs."""
        slots = free_slots(view, self.__limits, without=aborted)
        overbooked = set()
        for node, count in Counter(node for run in runs for node in run.nodes).items():
            if count > min(slots.get(node, count), view.room(among=[node], without=aborted)):
                overbooked.add(node)
        return overbooked

    # Planning on the profile

    def __follow_plan(self, view: View, window: list[Job], startable: list[Job]) -> bool:
        """Plan on the profile, start the sound runs, and return whether the plan was kept."""
        if self.heuristic == "fallback":
            return False
        try:
            runs, postpones = self.__plan(view, window, startable)
        except PlannerError:
            return False
        started = False
        for slot in runs:
            # A run is unsound if it counts on resources that an overdue job still has.
            if not view.fits(slot.job, slot=slot):
                continue
            if self.__limits and self.__full_nodes(view) & Nodes(slot.nodes or ()):
                continue
            view.start(slot.job, slot=slot)
            started = True
        return started or postpones

    def __plan(self, view: View, window: list[Job], startable: list[Job]) -> tuple[list[Slot], bool]:
        """Return the plan's slots that begin now, and whether any job was planned for later."""
        by_node = self.__nodes_differ
        profile = view.profile(by_node=by_node, max_jobs=self.__limits)
        if self.__alike_single_cores and max(map(_CORES, window)) == 1:
            # Alike nodes need telling apart only to give the original's answer when a task is overdue.
            by_node = self.heuristic == "random" or profile.free_cores(view.now) != view.free_cores
            if by_node:
                profile = view.profile(by_node=True)
        return Planner(view, window, profile, by_node).plan(self.heuristic, startable)

    def __full_nodes(self, view: View) -> Nodes:
        """Return the nodes that run as many tasks as `max_tasks` lets them."""
        return Nodes(node for node, slots in free_slots(view, self.__limits).items() if slots <= 0)

    def __explain(self, view: View, window: list[Job], passed_over: Reason) -> None:
        """Give every waiting job its reason. `passed_over` is for those that fit, but were not started."""
        crowded = len(view.queue) > self.window
        if self.__limits or self.__urgent or not view.only_counts_matter:
            self.__explain_window(view, window, passed_over, crowded)
        elif crowded:
            explain_by_width(view, window, passed_over)
            view.explain_rest(OUTSIDE_WINDOW)
        else:
            view.explain_rest(reasons.NO_CORES, small=passed_over)

    def __explain_window(self, view: View, window: list[Job], passed_over: Reason, crowded: bool) -> None:
        """Explain the jobs in the window one by one. `crowded` says that more jobs wait behind it."""
        with_a_slot = view.up_nodes - self.__full_nodes(view) if self.__limits else None
        free = view.free_cores
        for job in window:
            if job.cores > free:
                if crowded:
                    view.explain(job, reasons.NO_CORES)
            elif not view.fits(job):
                view.explain(job, view.shortage(job))
            elif self.__limits and not view.fits(job, among=with_a_slot):
                view.explain(job, TASK_LIMIT)
            else:
                view.explain(job, PLANNED_LATER if job in self.__urgent else passed_over)
        view.explain_rest(OUTSIDE_WINDOW if crowded else reasons.NO_CORES)
