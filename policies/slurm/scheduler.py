"""The main scheduler, which keeps to priority order, and the backfill cycle."""

from collections import Counter
from math import inf

from policies.slurm.options import SlurmOptions
from policies.slurm.priority import Priorities
from sim import reasons
from sim.agenda import ticks
from sim.job import Job
from sim.nodes import NO_NODES
from sim.view import View


class Slurm(SlurmOptions):
    """Slurm: multifactor priority, a main scheduler in that order, and a periodic conservative backfill."""

    _name = "slurm"

    def setup(self, view: View) -> None:
        self._priorities = Priorities(view, self)
        self._periods = [ticks(self.sched_interval), ticks(self.bf_interval), ticks(self.calc_period)]
        self._calculated = -1
        self._has_news = False
        self._is_due = [False, False]
        """Whether the next whole pass, and the next backfill cycle, could differ from the last."""
        if self._unmodelled:
            view.warn(f"slurm.conf has settings that are not modelled: {', '.join(self._unmodelled)}")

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
        now = ticks(view.now)
        if (last := now - now % self._periods[2]) > self._calculated:
            self._calculated = last
            self._priorities.recalculate(last / 1e6)
            if self.weight_age or self.weight_fairshare:
                self._is_due = [True, True]

    def decide(self, view: View) -> None:
        self._recalculate(view)
        now, is_event, queued = ticks(view.now), self._has_news, len(view.queue)
        is_whole, is_backfill = (not now % period for period in self._periods[:2])
        if view.free_cores and queued:
            ordered = sorted(view.queue, key=self._priorities.rank)
            if is_event or is_whole:
                ordered = self._in_order(view, ordered, len(ordered) if is_whole else self.default_queue_depth)
            if is_backfill and self.backfill:
                self._backfill(view, ordered)
        elif queued:
            view.explain_rest(reasons.NO_CORES)
        started = len(view.queue) < queued
        self._is_due[0] = (not is_whole and (self._is_due[0] or is_event)) or (started and is_backfill)
        self._is_due[1] = started or (not is_backfill and (self._is_due[1] or is_event))
        self._has_news = False
        view.wake_at(self._next_timer(view, now))

    def _next_timer(self, view: View, now: int) -> float:
        """Timers are of no use while no waiting job fits the free cores."""
        free = view.free_cores
        if not free or not any(job.cores <= free and view.fits(job) for job in view.queue):
            return inf
        wanted = (self._is_due[0], self._is_due[1] and self.backfill, self.weight_age or self.weight_fairshare)
        return min(
            (
                (now // each + 1) * each / 1e6
                for each, is_wanted in zip(self._periods, wanted, strict=True)
                if is_wanted
            ),
            default=inf,
        )

    def _in_order(self, view: View, ordered: list[Job], depth: int) -> list[Job]:
        """A job that cannot start stops its partition, and keeps others off its nodes. Returns those left."""
        blocked, left, up = NO_NODES, [], view.up_nodes
        stopped: set[str | None] = set()
        for at, job in enumerate(ordered):
            if at >= depth or (blocked and not up - blocked):
                left += ordered[at:]
                break
            among = up - blocked if blocked else None
            if job.queue not in stopped and view.fits(job, among=among):
                view.start(job, among=among)
                self._priorities.count_cores(job.user, view.now, job.cores)
                continue
            left.append(job)
            if job.queue not in stopped:
                if not (eligible := view.eligible(job)) & blocked:
                    view.explain(job, view.shortage(job))
                blocked |= eligible
                stopped.add(job.queue)
        view.explain_rest(reasons.QUEUE_ORDER)
        return left

    def _backfill(self, view: View, ordered: list[Job]) -> None:
        """Every job that is tried, and can start within the window, is kept clear of by those after it."""
        free, by_user = view.free_cores, Counter[str | None]()
        tried: list[Job] = []
        for job in ordered:
            by_user[job.user] += 1
            if len(tried) < self.bf_max_job_test and by_user[job.user] <= (self.bf_max_job_user or inf):
                tried.append(job)
        while tried and tried[-1].cores > free:
            tried.pop()
        profile = view.profile()
        for job in tried:
            if profile.fits(job):
                profile.start(job)
                self._priorities.count_cores(job.user, view.now, job.cores)
            elif (slot := profile.earliest(job)) and slot.start <= view.now + self.bf_window:
                profile.reserve(slot)
