"""The main scheduler, which keeps to priority order, and the backfill cycle."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf

from policies.extension import is_extended
from policies.slurm.options import SlurmOptions
from policies.slurm.priority import Priorities
from policies.traits import built_in
from sim.api.view import View
from sim.cluster.nodes import NO_NODES
from sim.kernel.ticks import ticks
from sim.model import reasons
from sim.model.job import Job


@built_in("slurm", fixed=("order",), fixed_hooks=("queue_key",))
class Slurm(SlurmOptions):
    """Slurm: multifactor priority, a main scheduler in that order, and a periodic conservative backfill."""

    def setup(self, view: View) -> None:
        """Make the priorities and the timers, and warn of the settings in slurm.conf that are not modelled."""
        self.__is_extended = is_extended(self)
        self.__is_deciding = False
        self.__priorities = Priorities(view, self)
        self.__sched_interval, self.__bf_interval = ticks(self.sched_interval), ticks(self.bf_interval)
        self.__calc_period = ticks(self.calc_period)
        self.__calculated = -1
        self.__has_event = False
        self.__whole_is_due = self.__backfill_is_due = False
        """Whether the next whole pass, and the next backfill cycle, could differ from the last."""
        if self.__unmodelled__:
            view.warn(f"slurm.conf has settings that are not modelled: {', '.join(self.__unmodelled__)}")

    def on_queue(self, view: View, job: Job) -> None:
        """Give the job its priority."""
        self.__recalculate(view)
        self.__priorities.add(job, view.now)
        self.__has_event = True

    def on_leave(self, view: View, job: Job) -> None:
        """Drop the job's priority. If a subclass has started the job, charge its user for the cores."""
        self.__priorities.remove(job)
        if self.__is_extended and not self.__is_deciding and view.attempt(job):
            self.__recalculate(view)
            self.__priorities.count_cores(job.user, view.now, job.cores)
        self.__has_event = True

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Stop charging the job's user for its cores."""
        self.__recalculate(view)
        self.__priorities.count_cores(job.user, view.now, -job.cores)
        self.__has_event = True

    def on_nodes_change(self, view: View) -> None:
        """Have the next decision run the main scheduler."""
        self.__has_event = True

    def __recalculate(self, view: View) -> None:
        """Recalculate the priorities as of the last multiple of `calc_period`, before later events are counted."""
        if self.__priorities.change_with_time:
            now = ticks(view.now)
            if (last := now - now % self.__calc_period) > self.__calculated:
                self.__calculated = last
                self.__priorities.recalculate(last / 1e6)
                self.__whole_is_due = self.__backfill_is_due = True

    def decide(self, view: View) -> None:
        """Run the main scheduler after an event or on its timer, and the backfill cycle on its own timer."""
        self.__recalculate(view)
        now, is_event, queued = ticks(view.now), self.__has_event, len(view.queue)
        is_whole, is_backfill = not now % self.__sched_interval, not now % self.__bf_interval
        self.__is_deciding = True
        if queued and view.free_cores:
            if is_event or is_whole:
                self.__start_in_order(view, queued if is_whole else min(queued, self.default_queue_depth))
            if is_backfill and self.backfill:
                self.__backfill(view)
        elif queued:
            view.explain_rest(reasons.NO_CORES)
        self.__is_deciding = False
        started = (left := len(view.queue)) < queued
        self.__whole_is_due = (not is_whole and (self.__whole_is_due or is_event)) or (started and is_backfill)
        self.__backfill_is_due = started or (not is_backfill and (self.__backfill_is_due or is_event))
        self.__has_event = False
        view.wake_at(self.__next_timer(now) if left and self.__any_fits(view) else None)

    def __any_fits(self, view: View) -> bool:
        """Return whether any waiting job fits the free cores. Timers are of no use while none does."""
        if not (free := view.free_cores) or view.queue.fewest_cores > free:
            return False
        return view.only_counts_matter or any(job.cores <= free and view.fits(job) for job in view.queue)

    def __next_timer(self, now: int) -> float:
        """Return the time, in seconds, of the next timer that could change something. `now` is in ticks."""
        wait = inf
        if self.__whole_is_due:
            wait = self.__sched_interval - now % self.__sched_interval
        if self.__backfill_is_due and self.backfill:
            wait = min(wait, self.__bf_interval - now % self.__bf_interval)
        if self.__priorities.change_with_time:
            wait = min(wait, self.__calc_period - now % self.__calc_period)
        return (now + wait) / 1e6

    def __start_in_order(self, view: View, depth: int) -> None:
        """Try the first `depth` jobs. One that cannot start stops its partition, and keeps others off its nodes."""
        blocked, among = NO_NODES, None
        stopped: set[str | None] = set()
        for job in islice(self.__priorities.waiting, depth):
            if job.queue not in stopped and view.fits(job, among=among):
                view.start(job, among=among)
                self.__priorities.count_cores(job.user, view.now, job.cores)
                continue
            if job.queue not in stopped:
                if not blocked or not view.eligible(job) & blocked:
                    view.explain(job, view.shortage(job))
                if view.any_node_will_do or not (among := view.up_nodes - (blocked := blocked | view.eligible(job))):
                    break
                stopped.add(job.queue)
        view.explain_rest(reasons.QUEUE_ORDER)

    def __backfill(self, view: View) -> None:
        """Start each candidate that delays no earlier candidate which can start within `bf_window`."""
        for job in view.backfill(self.__backfill_candidates(), by=view.now + self.bf_window):
            self.__priorities.count_cores(job.user, view.now, job.cores)

    def __backfill_candidates(self) -> Iterator[Job]:
        """Return the jobs that one cycle tries, within `bf_max_job_test` and `bf_max_job_user`."""
        jobs = self.__priorities.waiting.in_place()
        return islice(_per_user(jobs, self.bf_max_job_user) if self.bf_max_job_user else jobs, self.bf_max_job_test)


def _per_user(jobs: Iterable[Job], most: int) -> Iterator[Job]:
    """Yield the first so many jobs of each user."""
    seen: Counter[str | None] = Counter()
    for job in jobs:
        seen[job.user] += 1
        if seen[job.user] <= most:
            yield job
