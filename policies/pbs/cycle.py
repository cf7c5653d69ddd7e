"""The scheduling cycle: when it runs, and which job is offered when."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from heapq import merge
from itertools import chain, takewhile
from math import inf
from typing import Any

from policies.pbs import codes
from policies.pbs.calendars import DedicatedTime, prime_time
from policies.pbs.checks import Checks
from policies.pbs.fair_share import FairShare
from policies.pbs.limits import QueueOptions
from policies.pbs.options import PbsOptions
from policies.pbs.queues import PbsQueue, age
from policies.pbs.sorts import cput, sort_value
from policies.traits import built_in
from sim.api.view import View
from sim.base.dates import time_at
from sim.base.errors import InputError
from sim.kernel.ticks import TICK, ticks
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason

DEFAULT_QUEUE = "default"
"""The queue of jobs that name none."""

_NEVER = "Job could never run"


@built_in("pbs", fixed=("order",), files=("sched_config", "holidays", "dedicated_time", "resource_group"))
class Pbs(PbsOptions):
    """The OpenPBS and Torque FIFO scheduler: sorted queues, limits, fair share, calendars and fail codes."""

    def setup(self, view: View) -> None:
        modes = (self._prime, self._non_prime)
        self._mode = self._prime
        self._mode_ends = inf if self._prime == self._non_prime else view.now
        if self._mode_ends < inf:
            _origin(view, "holidays")
        self._dedicated = DedicatedTime(self._windows(view)) if self.dedicated_time else None
        self._in_window = False
        self._shares = None
        if any(mode.fair_share or "fair_share" in mode.sorts for mode in modes):
            self._shares = FairShare(self.resource_group, self.unknown_shares, self.half_life, view.now)
        self._whole_node_jobs = 0
        self._idle_below = 0
        """With fewer free cores than this, a cycle would only repeat the last: the starving job still lacks them."""
        self._queues: dict[str | None, PbsQueue] = {}
        self._defined: list[PbsQueue] = []
        self._by_priority: list[PbsQueue] = []
        self._checks = Checks(view, self, self._queues)
        for name, options in self.queues.items():
            self._define(name, options)
        for finding in self._findings:
            view.warn(finding)

    def _windows(self, view: View) -> list[tuple[float, float]]:
        def on_the_clock(moment: float | datetime) -> float:
            return time_at(_origin(view, "dedicated_time"), moment) if isinstance(moment, datetime) else moment

        windows = [(on_the_clock(start), on_the_clock(end)) for start, end in self.dedicated_time]
        if any(end <= start for start, end in windows):
            raise InputError("policy pbs: dedicated_time: a window does not end after it starts; correct its end")
        if all(end <= view.now for _, end in windows):
            view.warn("every window of dedicated time is over before the first job is submitted")
        return windows

    def _define(self, name: str, options: QueueOptions) -> None:
        dedicated = bool(self.dedicated_time) and name.startswith(self.dedicated_prefix)
        sorts = (self._mode.sorts, self._prime.sorts, self._non_prime.sorts)
        queue = self._queues[name] = PbsQueue(options, name in self.ignore_queue, dedicated, sorts, self._sort_key)
        if name == DEFAULT_QUEUE:
            self._queues[None] = queue
        self._checks.unlimited &= not queue.account.limits_anything
        self._defined.append(queue)
        self._by_priority = sorted(self._defined, key=lambda each: -each.priority)

    def _sort_key(self, job: Job, sorts: tuple[str, ...]) -> tuple[float, ...]:
        shares = self._shares
        return tuple(
            [-shares.fraction(job.user) if shares and sort == "fair_share" else sort_value(job, sort) for sort in sorts]
        )

    # Hooks

    def cohort(self, job: Job) -> Hashable:
        if job.queue not in self._queues:
            self._define(job.queue or DEFAULT_QUEUE, QueueOptions())
        queue = self._queues[job.queue]
        by_people = self._checks.server.limits_people or queue.account.limits_people
        key = (queue, job.user, job.group) if by_people else queue
        return (key, job.limit) if self._dedicated else key

    def on_submit(self, view: View, job: Job) -> None:
        always_balances = self._prime.balances_load and self._non_prime.balances_load
        if always_balances and not job.nodes and self._checks.fits_no_single_node(job):
            view.reject(job, Reason("too_wide", _NEVER))
        elif self._shares and self._shares.meet(job.user):
            for queue in self._defined:
                queue.sort_again("fair_share")

    def on_queue(self, view: View, job: Job) -> None:
        self._whole_node_jobs += bool(job.nodes)
        (queue := self._queues[job.queue]).add(job, self.cohort(job))
        if queue.by_age.front[0] is job:
            self._idle_below = 0

    def on_leave(self, view: View, job: Job) -> None:
        self._whole_node_jobs -= bool(job.nodes)
        self._queues[job.queue].remove(job, self.cohort(job))
        self._idle_below = 0

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        self._checks.charge(job, -1)
        if self._shares:
            self._shares.count_cores(job.user, view.now, -job.cores)

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        return _NEVER if reason is reasons.TOO_LARGE else None

    # One cycle

    def decide(self, view: View) -> None:
        if view.free_cores < self._idle_below:
            return
        self._idle_below = 0
        if not (queued := len(view.queue)):
            view.wake_at(None)
            return
        self._read_calendars(view)
        mode = self._mode
        waiting = [queue for queue in (self._by_priority if mode.sort_queues else self._defined) if queue.cohorts]
        starving = self._starving_job(view, waiting)
        open_queues = []
        for queue in waiting:
            if refusal := queue.refusal(self._in_window):
                self._explain_queue(view, queue, refusal)
            else:
                open_queues.append(queue)
        if self._shares:
            self._shares.provisional.clear()
        if mode.strict_fifo:
            self._strict_cycle(view, open_queues, starving)
        elif starving and (self._checks.unlimited or not mode.fair_share):
            self._draining_cycle(view, open_queues, starving)
        else:
            self._open_cycle(view, open_queues, starving)
        view.wake_at(next_cycle := self._next_cycle(view, waiting, started=len(view.queue) < queued))
        if next_cycle < inf:
            self._idle_below = 0

    def _read_calendars(self, view: View) -> None:
        if self._mode_ends <= view.now and self.holidays and view.origin:
            is_prime, self._mode_ends = prime_time(self.holidays, view.origin, view.now)
            self._mode = self._prime if is_prime else self._non_prime
            for queue in self._defined:
                queue.use(self._mode.sorts)
        if self._dedicated:
            self._in_window, self._checks.boundary = self._dedicated.at(view.now)

    def _starving_job(self, view: View, waiting: list[PbsQueue]) -> Job | None:
        if not self._mode.help_starving_jobs:
            return None
        oldest = min([queue.by_age.front[0] for queue in waiting if not queue.dedicated], key=age, default=None)
        return oldest if oldest and self._starves(oldest, view.now) else None

    def _starves(self, job: Job, now: float) -> bool:
        is_old = round(now - job.queued_at, 6) > self.max_starve
        return is_old and self._mode.help_starving_jobs and not self._queues[job.queue].dedicated

    def _next_cycle(self, view: View, waiting: list[PbsQueue], started: bool) -> float:
        """The first timed cycle that could differ from this one; those before it are skipped."""
        now, period, mode, boundary = view.now, self.scheduler_iteration, self._mode, self._checks.boundary
        if started or (mode.strict_fifo and mode.fair_share):
            return round(now + period, 6) if view.queue else inf
        same_through = min(self._mode_ends - TICK, boundary - TICK if self._in_window else boundary)
        for queue in waiting:
            oldest = queue.by_age.front[0]
            if mode.help_starving_jobs and not queue.dedicated and not self._starves(oldest, now):
                same_through = min(same_through, oldest.queued_at + self.max_starve)
            for job, _ in queue.cohorts.values() if boundary < inf else ():
                if job.limit is not None and round(now + job.limit, 6) <= boundary:
                    same_through = min(same_through, boundary - job.limit)
        if same_through == inf:
            return inf
        return round(now + period * (max(ticks(same_through) - ticks(now), 0) // ticks(period) + 1), 6)

    def _open_cycle(self, view: View, queues: list[PbsQueue], starving: Job | None) -> None:
        free, only_cpus = view.free_cores, self._checks.unlimited and not self._mode.balances_load
        may_stop = only_cpus and not self._whole_node_jobs
        if not may_stop or (free and view.queue.fewest_cores <= free):
            lists = [queue.by_sort for queue in queues]
            for job in self._by_share(view, queues) if self._mode.fair_share else self._offers(view, lists):
                if only_cpus and job.cores > free and not job.nodes:
                    continue
                if refusal := self._try_to_start(view, job, starving):
                    view.explain(job, refusal)
                free = view.free_cores
                if may_stop and (not free or view.queue.fewest_cores > free):
                    break
        self._refuse_rest(view, queues, codes.NO_CPUS)

    def _strict_cycle(self, view: View, queues: list[PbsQueue], starving: Job | None) -> None:
        blocked: set[PbsQueue] = set()
        lists = [self._heads(view, queue, blocked) for queue in queues]
        for job in self._by_share(view, queues) if self._mode.fair_share else self._offers(view, lists):
            if (queue := self._queues[job.queue]) not in blocked and (
                refusal := self._try_to_start(view, job, starving)
            ):
                blocked.add(queue)
                view.explain(job, refusal)
                self._explain_queue(view, queue, codes.STRICT_FIFO)
            if len(blocked) == len(queues):
                break

    def _heads(self, view: View, queue: PbsQueue, blocked: set[PbsQueue]) -> Iterator[Job]:
        while queue.cohorts and queue not in blocked:
            oldest = queue.by_age.front[0]
            yield oldest if self._starves(oldest, view.now) else queue.by_sort.front[0]

    def _draining_cycle(self, view: View, queues: list[PbsQueue], starving: Job) -> None:
        """Only the starving job can start, so the others are refused by cohort and not one by one."""
        own, mode = self._queues[starving.queue], self._mode
        ahead = queues[: queues.index(own)] if own in queues else []
        if mode.round_robin:
            for queue in ahead:
                first = next(self._heads(view, queue, set()))
                view.explain(first, self._checks.early_refusal(first) or codes.JOB_STARVING)
        if mode.round_robin or not mode.by_queue:
            ahead = []
        self._refuse_rest(view, ahead, codes.JOB_STARVING)
        if own in queues and (refusal := self._try_to_start(view, starving, starving)):
            view.explain(starving, refusal)
            if refusal is codes.NO_CPUS and self._checks.unlimited and not self._dedicated and not mode.round_robin:
                self._idle_below = starving.cores
        self._refuse_rest(view, queues[len(ahead) :], codes.JOB_STARVING)

    def _try_to_start(self, view: View, job: Job, starving: Job | None) -> Reason | None:
        refusal = self._checks.try_to_start(job, self._mode, starving)
        if self._shares and not refusal:
            self._shares.count_cores(job.user, view.now, job.cores)
            self._shares.provisional[job.user] = self._shares.provisional.get(job.user, 0) + (cput(job) or 0)
        return refusal

    def _refuse_rest(self, view: View, queues: list[PbsQueue], otherwise: Reason) -> None:
        for queue in queues:
            for job, _ in queue.cohorts.values():
                view.explain_rest(self._checks.early_refusal(job) or otherwise, like=job)

    def _explain_queue(self, view: View, queue: PbsQueue, reason: Reason) -> None:
        for job, _ in queue.cohorts.values():
            view.explain_rest(reason, like=job)

    # The order of offers

    def _offers(self, view: View, lists: list[Any]) -> Iterable[Job]:
        if len(lists) == 1 or (self._mode.by_queue and not self._mode.round_robin):
            return chain.from_iterable(lists)
        if self._mode.round_robin:
            return _in_turn(lists)

        def rank(job: Job) -> tuple[Any, ...]:
            if self._starves(job, view.now):
                return (0, *age(job))
            return (1, *self._queues[job.queue].by_sort.keys[job])

        return merge(*lists, key=rank)

    def _by_share(self, view: View, queues: list[PbsQueue]) -> Iterable[Job]:
        assert self._shares
        lists = []
        for queue in queues:
            starving = dict.fromkeys(takewhile(lambda job: self._starves(job, view.now), queue.by_age))
            lists.append([*starving, *(job for job in queue.by_sort if job not in starving)])
        if self._mode.by_queue or self._mode.round_robin:
            return self._offers(view, [self._shares.offers(jobs, view.now) for jobs in lists])
        return self._shares.offers(self._offers(view, lists), view.now)


def _origin(view: View, option: str) -> datetime:
    if view.origin is None:
        raise InputError(
            f"policy pbs: {option} needs dates, and the workload has none; set origin to the date of time 0"
        )
    return view.origin


def _in_turn(lists: list[Iterable[Job]]) -> Iterator[Job]:
    turns = deque(map(iter, lists))
    while turns:
        if (job := next(turns[0], None)) is None:
            turns.popleft()
        else:
            yield job
            turns.rotate(-1)
