"""Slurm's hooks, and the timers that run its passes."""

from math import inf

from policies.slurm.limits import KINDS
from policies.slurm.options import SlurmOptions
from policies.slurm.passes import Passes
from policies.slurm.priority import Priorities
from policies.slurm.timers import Timer
from policies.traits import built_in
from policies.user_limits import apply_user_limits
from sim.api.view import View
from sim.kernel.ticks import snap, ticks
from sim.model.job import Job
from sim.model.reasons import Reason

NEXT_PASS = Reason("next_pass", "The scheduler has not looked at it yet")
BEGIN_TIME = Reason("requeue_delay", "BeginTime")


@built_in("slurm", fixed=("order",), extended=("placement",), fixed_hooks=("queue_key",), plans_by_estimates=True)
class Slurm(SlurmOptions):
    """Slurm: multifactor priority, limits, preemption, a main scheduler in that order, and backfill on whole nodes."""

    def setup(self, view: View) -> None:
        """Make the priorities and the timers, and warn of the site's settings that are not modelled."""
        apply_user_limits(self, view, {option: kind.of_qos for option, kind in KINDS.items()})
        self.__priorities = Priorities(view, self)
        self.__passes = Passes(view, self, self.__priorities)
        self.__sched_interval = ticks(self.sched_interval)
        self.__main = Timer(ticks(self.batch_sched_delay), self.__sched_interval)
        self.__cycle = Timer(ticks(self.bf_interval))
        self.__has_event = self.__is_blocked = False
        self.__whole_is_due = False
        """Whether the next pass over the whole queue could differ from the last."""
        self.__delayed: dict[Job, float] = {}
        """The jobs that were preempted, and when each may start again."""
        if self.__unmodelled__:
            view.warn(f"the site has settings that are not modelled: {', '.join(self.__unmodelled__)}")

    def on_inherit(self, view: View, job: Job) -> None:
        """Note where a running job is, and charge for it from now on."""
        self.__passes.inherit(job)

    def on_queue(self, view: View, job: Job) -> None:
        """Give the job its priority, unless it must first wait out a preemption."""
        self.__priorities.catch_up(view.now)
        self.__passes.on_queue(job)
        if job not in self.__delayed:
            self.__priorities.add(job, max(job.queued_at, job.extra.get("not_before", 0)))
        self.__has_event = True

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the job's priority."""
        self.__priorities.catch_up(view.now)
        self.__priorities.remove(job)
        self.__passes.on_leave(job)
        self.__has_event = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Take back the job's resources, and keep one that was preempted from starting again at once."""
        self.__priorities.catch_up(view.now)
        self.__passes.on_end(job)
        if job in self.__passes.preempted:
            self.__passes.preempted.remove(job)
            if outcome == "preempted" and self.requeue_delay:
                self.__delayed[job] = snap(view.now + self.requeue_delay)
        self.__has_event = True

    def on_nodes_change(self, view: View) -> None:
        """Note which nodes are in service."""
        self.__passes.on_nodes_change()
        self.__has_event = True

    def decide(self, view: View) -> None:
        """Run the passes that are due, and wake for the next one that could start a job."""
        now, main, cycle = ticks(view.now), self.__main, self.__cycle
        main.catch_up(now)
        cycle.catch_up(now)
        is_recalculated = self.__priorities.catch_up(view.now)
        if self.__delayed:
            self.__release_delayed(view)
        could_start = self.__passes.could_start_any()
        if self.__has_event:
            main.ask(now)
        if self.__has_event or (is_recalculated and could_start):
            cycle.ask(now)
            self.__whole_is_due = True
        self.__run_main_pass(view, now, could_start)
        if cycle.rings(now) and self.backfill and could_start and self.__passes.could_start_any():
            self.__passes.backfill()
            if self.__has_event:
                cycle.ask(now)
                self.__whole_is_due = True
        self.__has_event = False
        view.wake_at(self.__next_wake(view, now))

    def __run_main_pass(self, view: View, now: int, could_start: bool) -> None:
        """A pass that can start nothing is not put off, since it only says why the jobs wait."""
        is_whole = self.__whole_is_due and not now % self.__sched_interval
        is_due, has_event, self.__has_event = self.__main.rings(now), self.__has_event, False
        if not view.queue:
            self.__is_blocked = False
        elif is_whole or is_due or (has_event and not could_start):
            self.__is_blocked = self.__passes.in_order(len(view.queue) if is_whole else self.default_queue_depth)
        elif has_event and not self.__is_blocked:
            view.explain_rest(NEXT_PASS)
        self.__whole_is_due = self.__whole_is_due and not is_whole
        # A job that has started is a change for the backfill cycle.
        if self.__has_event:
            self.__cycle.ask(now)
            self.__has_event = False

    def __release_delayed(self, view: View) -> None:
        """Let the preempted jobs whose time has come start again. Their age counts from then."""
        for job, time in list(self.__delayed.items()):
            if time <= view.now:
                del self.__delayed[job]
                if self.__passes.is_waiting(job):
                    self.__priorities.add(job, time)
                    self.__has_event = True
            elif self.__passes.is_waiting(job):
                view.explain(job, BEGIN_TIME)

    def __next_wake(self, view: View, now: int) -> float:
        """Return the time, in seconds, of the next timer that could change something."""
        due = inf
        if self.__passes.could_start_any():
            due = min(self.__main.due, self.__cycle.due if self.backfill else inf)
            if self.__whole_is_due:
                due = min(due, now - now % self.__sched_interval + self.__sched_interval)
            if self.__priorities.change_with_time:
                due = min(due, self.__priorities.next_calculation())
        if not self.__delayed:
            return due / 1e6
        return min(due / 1e6, *self.__delayed.values(), inf)
