# cython: infer_types=True
"""When Slurm's passes run."""

from math import inf

from policies.slurm.options import SlurmOptions
from policies.slurm.passes import Passes
from policies.slurm.priority import Priorities
from sim.api.view import View
from sim.kernel.ticks import snap, ticks
from sim.model.job import Job
from sim.model.reasons import Reason

NEXT_PASS = Reason("next_pass", "The scheduler has not looked at it yet")
BEGIN_TIME = Reason("requeue_delay", "BeginTime")


class Timer:
    """Runs a pass when something has changed, but no sooner than `gap` after the last. Times are in ticks."""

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


class Controller:
    """Notes what has happened, and runs each pass when its timer rings."""

    def __init__(self, view: View, options: SlurmOptions) -> None:
        """Make the priorities, the passes and the timers."""
        self._view = view
        self._options = options
        self._priorities = Priorities(view, options)
        self._passes = Passes(view, options, self._priorities)
        self._sched_interval = ticks(options.sched_interval)
        self._main = Timer(ticks(options.batch_sched_delay), self._sched_interval)
        self._cycle = Timer(ticks(options.bf_interval))
        self._has_event = self._is_blocked = False
        self._whole_is_due = False
        """Whether the next pass over the whole queue could differ from the last."""
        self._delayed: dict[Job, float] = {}
        """The jobs that were preempted, and when each may start again."""

    def on_inherit(self, job: Job) -> None:
        """Note where a running job is, and charge for it from now on."""
        self._passes.inherit(job)

    def on_queue(self, job: Job) -> None:
        """Give the job its priority, unless it must first wait out a preemption."""
        self._priorities.catch_up(self._view.now)
        self._passes.on_queue(job)
        if job not in self._delayed:
            self._priorities.add(job, max(job.queued_at, job.extra.get("not_before", 0)))
        self._has_event = True

    def on_leave(self, job: Job) -> None:
        """Drop the job's priority."""
        self._priorities.catch_up(self._view.now)
        self._priorities.remove(job)
        self._passes.on_leave(job)
        self._has_event = True

    def on_end(self, job: Job, outcome: str) -> None:
        """Take back the job's resources, and keep one that was preempted from starting again at once."""
        self._priorities.catch_up(self._view.now)
        self._passes.on_end(job)
        if job in self._passes.preempted:
            self._passes.preempted.remove(job)
            if outcome == "preempted" and self._options.requeue_delay:
                self._delayed[job] = snap(self._view.now + self._options.requeue_delay)
        self._has_event = True

    def on_nodes_change(self) -> None:
        """Note which nodes are in service."""
        self._passes.on_nodes_change()
        self._has_event = True

    def decide(self) -> None:
        """Run the passes that are due, and wake for the next one that could start a job."""
        time, main, cycle = self._view.now, self._main, self._cycle
        now = ticks(time)
        main.catch_up(now)
        cycle.catch_up(now)
        is_recalculated = self._priorities.catch_up(time)
        if self._delayed:
            self._release_delayed()
        could_start = self._passes.could_start_any()
        if self._has_event:
            main.ask(now)
        if self._has_event or (is_recalculated and could_start):
            cycle.ask(now)
            self._whole_is_due = True
        if self._run_main_pass(now, could_start):
            cycle.ask(now)
            could_start = self._passes.could_start_any()
        if cycle.rings(now) and could_start and self._options.backfill:
            self._passes.backfill()
            if self._has_event:
                cycle.ask(now)
                self._has_event, self._whole_is_due = False, True
                could_start = self._passes.could_start_any()
        self._view.wake_at(self._next_wake(now, could_start))

    def _run_main_pass(self, now: int, could_start: bool) -> bool:
        """Return whether it changed anything. One that can start nothing only gives reasons, and is not put off."""
        is_whole = self._whole_is_due and not now % self._sched_interval
        is_due, has_event, self._has_event = self._main.rings(now), self._has_event, False
        if not self._view.queue:
            self._is_blocked = False
        elif is_whole or is_due or (has_event and not could_start):
            depth = len(self._view.queue) if is_whole else self._options.default_queue_depth
            self._is_blocked = self._passes.in_order(depth)
        elif has_event and not self._is_blocked:
            self._view.explain_rest(NEXT_PASS)
        self._whole_is_due = self._whole_is_due and not is_whole
        has_event, self._has_event = self._has_event, False
        return has_event

    def _release_delayed(self) -> None:
        """Let the preempted jobs whose time has come start again. Their age counts from then."""
        for job, time in list(self._delayed.items()):
            if time <= self._view.now:
                del self._delayed[job]
                if self._passes.is_waiting(job):
                    self._priorities.add(job, time)
                    self._has_event = True
            elif self._passes.is_waiting(job):
                self._view.explain(job, BEGIN_TIME)

    def _next_wake(self, now: int, could_start: bool) -> float:
        """Return the time, in seconds, of the next timer that could change something."""
        due = inf
        if could_start:
            due = min(self._main.due, self._cycle.due if self._options.backfill else inf)
            if self._whole_is_due:
                due = min(due, now - now % self._sched_interval + self._sched_interval)
            if self._priorities.change_with_time:
                due = min(due, self._priorities.next_calculation())
        if not self._delayed:
            return due / 1e6
        return min(due / 1e6, *self._delayed.values(), inf)
