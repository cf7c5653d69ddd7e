"""The scheduling cycle: when it runs, and which job is offered when."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from heapq import merge
from itertools import chain, takewhile
from math import inf
from typing import Any

from policies.extension import is_extended
from policies.pbs import codes
from policies.pbs.calendars import DedicatedTime, prime_time
from policies.pbs.checks import Checks, is_timeshared
from policies.pbs.fair_share import FairShare
from policies.pbs.limits import QueueOptions
from policies.pbs.options import PbsOptions, mode_in
from policies.pbs.queues import PbsQueue
from policies.pbs.sizes import Room
from policies.pbs.sorts import cput
from policies.traits import built_in
from sim.api.view import View
from sim.base.dates import time_at
from sim.base.errors import InputError
from sim.kernel.ticks import TICK, snap, ticks
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason

DEFAULT_QUEUE = "default"
"""The queue of jobs that name none."""

_NEVER = "Job could never run"


@built_in(
    "pbs",
    fixed=("order",),
    fixed_hooks=("queue_key",),
    files=("sched_config", "holidays", "dedicated_time", "resource_group"),
)
class Pbs(PbsOptions):
    """The OpenPBS and Torque FIFO scheduler: sorted queues, limits, fair share, calendars and fail codes."""

    def setup(self, view: View) -> None:
        """Make the queues, the calendars and the tree of shares, and warn of settings that are not used."""
        self.__is_extended = is_extended(self)
        self.__in_cycle = False
        findings = list(self.__findings__)
        self.__prime, self.__non_prime = mode_in(self, self.prime), mode_in(self, self.non_prime)
        if self.__prime != self.__non_prime and not self.holidays:
            findings.append("without holidays it is always prime time, so the non-prime options are not used")
            self.__non_prime = self.__prime
        modes = (self.__prime, self.__non_prime)
        self.__mode = self.__prime
        self.__mode_ends = inf if self.__prime == self.__non_prime else view.now
        if self.__mode_ends < inf:
            _origin(view, "holidays")
        self.__dedicated = DedicatedTime(self.__windows(view)) if self.dedicated_time else None
        self.__in_window = False
        self.__shares = None
        if any(mode.fair_share or "fair_share" in mode.sorts for mode in modes):
            self.__shares = FairShare(self.resource_group, self.unknown_shares, self.half_life, view.now)
            for job, seconds in view.past_usage(self.half_life).items():
                self.__shares.remember(job.user, view.now, seconds)
        self.__whole_node_jobs = 0
        self.__idle_below = 0
        """With fewer free cores than this, a cycle would only repeat the last: the starving job still lacks them."""
        self.__queues: dict[str | None, PbsQueue] = {}
        self.__defined: list[PbsQueue] = []
        self.__in_order: list[PbsQueue] = []
        """The queues in the order in which a cycle of the present period takes them."""
        self.__checks = Checks(view, self, self.__queues)
        for name, options in self.queues.items():
            self.__define(name, options)
        for finding in findings:
            view.warn(finding)

    def __windows(self, view: View) -> list[tuple[float, float]]:
        """Return the windows of dedicated time, in seconds on the workload's clock."""

        def in_seconds(moment: float | datetime) -> float:
            return time_at(_origin(view, "dedicated_time"), moment) if isinstance(moment, datetime) else moment

        windows = [(in_seconds(start), in_seconds(end)) for start, end in self.dedicated_time]
        if any(end <= start for start, end in windows):
            raise InputError("policy pbs: dedicated_time: a window does not end after it starts; correct its end")
        if all(end <= view.now for _, end in windows):
            view.warn("every window of dedicated time is over before the first job is submitted")
        return windows

    def __define(self, name: str, options: QueueOptions) -> None:
        """Add a queue, either from the option `queues` or because a job names it."""
        dedicated = bool(self.dedicated_time) and name.startswith(self.dedicated_prefix)
        sorts = (self.__mode.sorts, self.__prime.sorts, self.__non_prime.sorts)
        ignored = name in self.ignore_queue
        queue = self.__queues[name] = PbsQueue(len(self.__defined), options, ignored, dedicated, sorts, self.__shares)
        if name == DEFAULT_QUEUE:
            self.__queues[None] = queue
        self.__defined.append(queue)
        self.__order_queues()

    def __order_queues(self) -> None:
        """Put the queues in order of definition or, if they are taken one by one with `sort_queues`, of priority."""
        self.__in_order = list(self.__defined)
        if self.__mode.sort_queues and not self.__mode.has_one_list:
            self.__in_order.sort(key=lambda queue: -queue.priority)

    # Hooks

    def cohort(self, job: Job) -> Hashable:
        """Return a key for the jobs that can be refused together, and define the job's queue if it is new."""
        if job.queue not in self.__queues:
            self.__define(job.queue or DEFAULT_QUEUE, QueueOptions())
        queue = self.__queues[job.queue]
        by_people = self.__checks.server.limits_people or queue.account.limits_people
        key = (queue, job.user, job.group) if by_people else queue
        if self.__dedicated or job.nodes:
            return key, self.__dedicated and job.limit, bool(job.nodes)
        return key

    def on_inherit(self, view: View, job: Job) -> None:
        """Count a running job against the limits and shares."""
        self.cohort(job)
        if self.__shares:
            self.__shares.meet(job.user)
        self.__count_start(view, job)

    def __count_start(self, view: View, job: Job) -> None:
        self.__checks.charge(job, +1)
        if self.__shares:
            self.__shares.count_cores(job.user, view.now, job.cores)

    def on_submit(self, view: View, job: Job) -> None:
        """Reject a job that load balancing could never place, or else add its user to the tree of shares."""
        always_balances = self.__prime.balances_load and self.__non_prime.balances_load
        if always_balances and is_timeshared(job) and self.__checks.fits_no_single_node(job):
            view.reject(job, Reason("too_wide", _NEVER))
        elif self.__shares and self.__shares.meet(job.user):
            for queue in self.__defined:
                queue.sort_again("fair_share")

    def on_queue(self, view: View, job: Job) -> None:
        """Add the job to its PBS queue."""
        self.__whole_node_jobs += bool(job.nodes)
        queue = self.__queues[job.queue]
        cohort = self.cohort(job)
        is_new_cohort = cohort not in queue.cohorts
        queue.add(job, cohort)
        if is_new_cohort or queue.by_age.front[0] is job:
            self.__idle_below = 0

    def on_leave(self, view: View, job: Job) -> None:
        """Take the job from its PBS queue. If a subclass has started it, count it against the limits and shares."""
        self.__whole_node_jobs -= bool(job.nodes)
        self.__queues[job.queue].remove(job)
        self.__idle_below = 0
        if self.__is_extended and not self.__in_cycle and view.attempt(job):
            self.__count_start(view, job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Stop counting the job against the limits and its user's share."""
        if self.__checks.keeps_accounts:
            self.__checks.charge(job, -1)
        if self.__shares:
            self.__shares.count_cores(job.user, view.now, -job.cores)

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """Return the original's message for a job that is too large."""
        return _NEVER if reason is reasons.TOO_LARGE else None

    # One cycle

    def decide(self, view: View) -> None:
        """Run one scheduling cycle, unless it would only repeat the last, and wake for the next timed one."""
        if view.free_cores < self.__idle_below and not view.manages_power:
            return
        self.__idle_below = 0
        queued = len(view.queue)
        if not queued:
            view.wake_at(None)
            return
        if self.__dedicated or self.__mode_ends < inf:
            self.__read_calendars(view)
        mode = self.__mode
        waiting, open_queues = [], []
        for queue in self.__in_order:
            if not queue.cohorts:
                continue
            waiting.append(queue)
            refusal = queue.refusal(self.__in_window)
            if refusal:
                self.__explain_queue(view, queue, refusal)
            else:
                open_queues.append(queue)
        starving = self.__starving_job(view, waiting) if mode.help_starving_jobs else None
        if self.__shares:
            self.__shares.provisional.clear()
        self.__in_cycle = True
        if mode.strict_fifo:
            self.__strict_cycle(view, open_queues, starving)
        elif starving and (self.__checks.unlimited or not mode.fair_share):
            self.__draining_cycle(view, open_queues, starving)
        else:
            self.__open_cycle(view, open_queues, starving)
        self.__in_cycle = False
        left = len(view.queue)
        next_cycle = self.__next_cycle(view, waiting, starving, started=left < queued) if left else inf
        view.wake_at(next_cycle)
        if next_cycle < inf:
            self.__idle_below = 0

    def __read_calendars(self, view: View) -> None:
        """Bring the period and the state of dedicated time up to now."""
        if self.__mode_ends <= view.now and self.holidays and view.origin:
            is_prime, self.__mode_ends = prime_time(self.holidays, view.origin, view.now)
            self.__mode = self.__prime if is_prime else self.__non_prime
            for queue in self.__defined:
                queue.use(self.__mode.sorts)
            self.__order_queues()
        if self.__dedicated:
            self.__in_window, self.__checks.boundary = self.__dedicated.at(view.now)

    def __starving_job(self, view: View, waiting: list[PbsQueue]) -> Job | None:
        """Return the job that has waited longest, if it starves."""
        oldest = None
        for queue in waiting:
            first = queue.by_age.front[0]
            if not queue.dedicated and (oldest is None or self.__starving_key(first) < self.__starving_key(oldest)):
                oldest = first
        return oldest if oldest and self.__starves(oldest, view.now) else None

    def __starving_key(self, job: Job) -> tuple[float, ...]:
        """Return the key that puts the longest wait first and, of equal waits, that in the queue defined first."""
        return job.queued_at, self.__queues[job.queue].number, job.submit, job.row

    def __starves(self, job: Job, now: float) -> bool:
        """Return whether the job has waited for more than `max_starve`, and is to be helped."""
        is_old = snap(now - job.queued_at) > self.max_starve
        return is_old and self.__mode.help_starving_jobs and not self.__queues[job.queue].dedicated

    def __next_cycle(self, view: View, waiting: list[PbsQueue], starving: Job | None, started: bool) -> float:
        """Return the time of the first timed cycle that could differ from this one. Those before it are skipped."""
        now, period, mode = view.now, self.scheduler_iteration, self.__mode
        if started or (mode.strict_fifo and mode.fair_share):
            return snap(now + period)
        same_through = self.__mode_ends - TICK
        if self.__checks.boundary < inf:
            same_through = min(same_through, self.__dedicated_time_same_through(now, waiting))
        for queue in waiting:
            oldest = queue.by_age.front[0]
            if oldest is starving or queue.dedicated:
                continue
            if mode.help_starving_jobs and not (starving and self.__starves(oldest, now)):
                same_through = min(same_through, oldest.queued_at + self.max_starve)
        if same_through == inf:
            return inf
        skipped = max(ticks(same_through) - ticks(now), 0) // ticks(period)
        return snap(now + period * (skipped + 1))

    def __dedicated_time_same_through(self, now: float, waiting: list[PbsQueue]) -> float:
        """Return the last moment before a window opens or closes, or a waiting job would come to cross its edge."""
        boundary = self.__checks.boundary
        same_through = boundary - TICK if self.__in_window else boundary
        for queue in waiting:
            for job, _ in queue.cohorts.values():
                if job.limit is not None and round(now + job.limit, 6) <= boundary:
                    same_through = min(same_through, boundary - job.limit)
        return same_through

    def __open_cycle(self, view: View, queues: list[PbsQueue], starving: Job | None) -> None:
        """Run a cycle in which every job may start. Jobs whose size alone decides their code are refused by cohort."""
        checks, mode = self.__checks, self.__mode
        by_cores = checks.unlimited and not mode.balances_load
        by_nodes = bool(self.__whole_node_jobs) and not (checks.limits_counts or starving)
        # In a round robin, even a job that cannot start uses up its queue's turn.
        offers_all = mode.fair_share or (mode.round_robin and len(queues) > 1)
        room = Room(view, by_cores, by_nodes, minds_narrowest=offers_all)
        if not room.is_used_up:
            if mode.fair_share:
                offers = self.__by_share(view, queues)
            else:
                offers = self.__offers(view, [queue.by_sort if offers_all else queue.within(room) for queue in queues])
            self.__try_each(view, offers, starving, room)
        self.__refuse_rest(view, queues, codes.NO_CPUS, codes.NO_NODES)

    def __try_each(self, view: View, offers: Iterable[Job], starving: Job | None, room: Room) -> None:
        """Try in turn the jobs that the room admits."""
        for job in filter(room.admits, offers):
            refusal = self.__try_to_start(view, job, starving)
            if refusal:
                view.explain(job, refusal)
            else:
                room.measure()
                if room.is_used_up:
                    return

    def __strict_cycle(self, view: View, queues: list[PbsQueue], starving: Job | None) -> None:
        """Run a cycle in which the first job that cannot start blocks the rest of its queue."""
        blocked: set[PbsQueue] = set()
        if self.__mode.fair_share:
            offers = self.__by_share(view, queues)
        else:
            offers = self.__offers(view, [self.__heads(view, queue, blocked) for queue in queues])
        for job in offers:
            queue = self.__queues[job.queue]
            if queue in blocked:
                continue
            refusal = self.__try_to_start(view, job, starving)
            if refusal:
                blocked.add(queue)
                view.explain(job, refusal)
                self.__explain_queue(view, queue, codes.STRICT_FIFO)
            if len(blocked) == len(queues):
                break

    def __heads(self, view: View, queue: PbsQueue, blocked: set[PbsQueue]) -> Iterator[Job]:
        """Yield the queue's first job, which is its oldest if that starves, until the queue is empty or blocked."""
        while queue.cohorts and queue not in blocked:
            oldest = queue.by_age.front[0]
            yield oldest if self.__starves(oldest, view.now) else queue.by_sort.front[0]

    def __draining_cycle(self, view: View, queues: list[PbsQueue], starving: Job) -> None:
        """Run a cycle in which only the starving job can start. The others are refused by cohort."""
        own, mode = self.__queues[starving.queue], self.__mode
        ahead = queues[: queues.index(own)] if own in queues else []
        if mode.round_robin:
            for queue in ahead:
                first = next(self.__heads(view, queue, set()))
                view.explain(first, self.__checks.early_refusal(first) or codes.JOB_STARVING)
        if ahead and (mode.round_robin or mode.merges_queues):
            ahead = []
        if ahead:
            self.__refuse_rest(view, ahead, codes.JOB_STARVING, codes.JOB_STARVING)
        refusal = self.__try_to_start(view, starving, starving) if own in queues else None
        if refusal:
            view.explain(starving, refusal)
            if refusal is codes.NO_CPUS and self.__checks.unlimited and not self.__dedicated and not mode.round_robin:
                self.__idle_below = starving.cores
        self.__refuse_rest(view, queues[len(ahead) :], codes.JOB_STARVING, codes.JOB_STARVING)

    def __try_to_start(self, view: View, job: Job, starving: Job | None) -> Reason | None:
        """Start the job and charge its user's share, or return the code of the first check that it fails."""
        refusal = self.__checks.try_to_start(job, self.__mode, starving)
        if self.__shares and not refusal:
            self.__shares.count_cores(job.user, view.now, job.cores)
            self.__shares.provisional[job.user] = self.__shares.provisional.get(job.user, 0) + (cput(job) or 0)
        return refusal

    def __refuse_rest(self, view: View, queues: list[PbsQueue], in_cores: Reason, in_nodes: Reason) -> None:
        """Give each cohort in the queues the code of its first failed early check, or else the one for its unit."""
        checks = self.__checks
        for queue in queues:
            for job, _ in queue.cohorts.values():
                refusal = checks.early_refusal(job) if checks.has_early_checks else None
                view.explain_rest(refusal or (in_nodes if job.nodes else in_cores), like=job)

    def __explain_queue(self, view: View, queue: PbsQueue, reason: Reason) -> None:
        """Give the reason to every job in the queue that has no reason of its own from this cycle."""
        for job, _ in queue.cohorts.values():
            view.explain_rest(reason, like=job)

    # The order of offers

    def __offers(self, view: View, lists: list[Any]) -> Iterable[Job]:
        """Return the jobs of the queues' lists in the order of offers: by queue, in turn, or merged by their sorts."""
        if len(lists) == 1 or not (self.__mode.round_robin or self.__mode.merges_queues):
            return chain.from_iterable(lists)
        if self.__mode.round_robin:
            return _in_turn(lists)

        def rank(job: Job) -> tuple[Any, ...]:
            if self.__starves(job, view.now):
                return (0, *self.__starving_key(job))
            return (1, *self.__queues[job.queue].by_sort.keys[job])

        return merge(*lists, key=rank)

    def __by_share(self, view: View, queues: list[PbsQueue]) -> Iterable[Job]:
        """Return the jobs of the queues in the order in which fair share offers them."""
        assert self.__shares
        lists = []
        for queue in queues:
            starving = dict.fromkeys(takewhile(lambda job: self.__starves(job, view.now), queue.by_age))
            lists.append([*starving, *(job for job in queue.by_sort if job not in starving)])
        if self.__mode.has_one_list:
            return self.__shares.offers(self.__offers(view, lists), view.now)
        return self.__offers(view, [self.__shares.offers(jobs, view.now) for jobs in lists])


def _origin(view: View, option: str) -> datetime:
    """Return the date of time 0, without which `option` cannot be used."""
    if view.origin is None:
        raise InputError(
            f"policy pbs: {option} needs dates, and the workload has none; set origin to the date of time 0"
        )
    return view.origin


def _in_turn(lists: list[Iterable[Job]]) -> Iterator[Job]:
    """Yield one job from each list in turn, until all are used up."""
    turns = deque(map(iter, lists))
    while turns:
        job = next(turns[0], None)
        if job is None:
            turns.popleft()
        else:
            yield job
            turns.rotate(-1)
