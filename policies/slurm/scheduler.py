"""The main scheduler, which keeps to priority order, and the backfill cycle."""

from collections import Counter, deque
from itertools import islice
from math import inf

from policies.slurm.options import SlurmOptions
from policies.slurm.priority import Priorities
from policies.traits import built_in
from sim.api.view import View
from sim.cluster.nodes import NO_NODES
from sim.kernel.ticks import TICK, ticks
from sim.model import reasons
from sim.model.job import Job


@built_in("slurm", fixed=("order",))
class Slurm(SlurmOptions):
    """Slurm: multifactor priority, a main scheduler in that order, and a periodic conservative backfill."""

    def setup(self, view: View) -> None:
        self._priorities = Priorities(view, self)
        self._sched_interval, self._bf_interval = ticks(self.sched_interval), ticks(self.bf_interval)
        self._calc_period = ticks(self.calc_period)
        self._calculated = -1
        self._has_news = False
        self._whole_is_due = self._backfill_is_due = False
        """Whether the next whole pass, and the next backfill cycle, could differ from the last."""
        if self.__unmodelled__:
            view.warn(f"slurm.conf has settings that are not modelled: {', '.join(self.__unmodelled__)}")

    def on_queue(self, view: View, job: Job) -> None:
        self._recalculate(view)
        self._priorities.add(job, view.now)
        self._has_news = True

    def on_leave(self, view: View, job: Job) -> None:
        self._priorities.remove(job)
        self._has_news = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        self._recalculate(view)
        self._priorities.count_cores(job.user, view.now, -job.cores)
        self._has_news = True

    def on_nodes_change(self, view: View) -> None:
        self._has_news = True

    def _recalculate(self, view: View) -> None:
        """As of the last multiple of the period, before anything that has happened since is counted."""
        if self._priorities.change_with_time:
            now = ticks(view.now)
            if (last := now - now % self._calc_period) > self._calculated:
                self._calculated = last
                self._priorities.recalculate(last / 1e6)
                self._whole_is_due = self._backfill_is_due = True

    def decide(self, view: View) -> None:
        self._recalculate(view)
        now, is_event, queued = ticks(view.now), self._has_news, len(view.queue)
        is_whole, is_backfill = not now % self._sched_interval, not now % self._bf_interval
        if queued and view.free_cores:
            if is_event or is_whole:
                self._in_order(view, queued if is_whole else min(queued, self.default_queue_depth))
            if is_backfill and self.backfill:
                self._backfill(view)
        elif queued:
            view.explain_rest(reasons.NO_CORES)
        started = (left := len(view.queue)) < queued
        self._whole_is_due = (not is_whole and (self._whole_is_due or is_event)) or (started and is_backfill)
        self._backfill_is_due = started or (not is_backfill and (self._backfill_is_due or is_event))
        self._has_news = False
        view.wake_at(self._next_timer(now) if left and self._any_fits(view) else None)

    def _any_fits(self, view: View) -> bool:
        """Timers are of no use while no waiting job fits the free cores."""
        if not (free := view.free_cores) or view.queue.fewest_cores > free:
            return False
        return view.only_counts_matter or any(job.cores <= free and view.fits(job) for job in view.queue)

    def _next_timer(self, now: int) -> float:
        wait = inf
        if self._whole_is_due:
            wait = self._sched_interval - now % self._sched_interval
        if self._backfill_is_due and self.backfill:
            wait = min(wait, self._bf_interval - now % self._bf_interval)
        if self._priorities.change_with_time:
            wait = min(wait, self._calc_period - now % self._calc_period)
        return (now + wait) / 1e6

    def _in_order(self, view: View, depth: int) -> None:
        """A job that cannot start stops its partition, and keeps others off its nodes."""
        blocked, among = NO_NODES, None
        stopped: set[str | None] = set()
        for job in islice(self._priorities.waiting, depth):
            if job.queue not in stopped and view.fits(job, among=among):
                view.start(job, among=among)
                self._priorities.count_cores(job.user, view.now, job.cores)
                continue
            if job.queue not in stopped:
                if not blocked or not view.eligible(job) & blocked:
                    view.explain(job, view.shortage(job))
                if view.any_node_will_do or not (among := view.up_nodes - (blocked := blocked | view.eligible(job))):
                    break
                stopped.add(job.queue)
        view.explain_rest(reasons.QUEUE_ORDER)

    def _backfill(self, view: View) -> None:
        """Every job that is tried, and can start within the window, is kept clear of by those after it.

        Bookings only ever take room away, so they are put off until a later job fits without them.
        """
        free, profile, window_ends = view.free_cores, None, view.now + self.bf_window
        unbooked: deque[Job] = deque()
        for job in self._tried():
            if job.cores <= free:
                profile = profile or view.profile()
                fits, ends = profile.fits(job), view.now + job.estimate + TICK
                while fits and unbooked:
                    slot = profile.reserve(unbooked.popleft(), by=window_ends)
                    fits = not slot or slot.start > ends or profile.fits(job)
                if fits:
                    profile.start(job)
                    self._priorities.count_cores(job.user, view.now, job.cores)
                    free = view.free_cores
                    continue
            unbooked.append(job)

    def _tried(self) -> list[Job]:
        jobs, by_user = self._priorities.waiting.in_place(), Counter[str | None]()

        def is_within_limit(job: Job) -> bool:
            by_user[job.user] += 1
            return by_user[job.user] <= self.bf_max_job_user

        return list(islice(filter(is_within_limit, jobs) if self.bf_max_job_user else jobs, self.bf_max_job_test))
