"""The scheduling cycle: which job is offered when, and the checks that it must pass."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from heapq import merge
from itertools import chain
from math import floor, inf
from typing import Annotated, Any

from pydantic import Field

from policies.base import Policy
from policies.pbs import codes
from policies.pbs.limits import Account, Limits, QueueOptions, Resources
from policies.pbs.queues import PbsQueue
from policies.pbs.sorts import SortBy, SortKey, sort_value
from sim import reasons
from sim.errors import InputError
from sim.job import Job
from sim.options import AnyCase, CountLimit, Duration, Period, Words
from sim.reasons import Reason
from sim.view import View

DEFAULT_QUEUE = "default"
"""The queue of jobs that name none."""


class Pbs(Policy):
    """The OpenPBS and Torque FIFO scheduler: sorted queues, limits, fail codes, and draining for starving jobs."""

    _name = "pbs"

    sort_by: Annotated[SortBy, Field(description="The order of jobs; shortest and longest go by cput")] = (
        "shortest_job_first"
    )
    keys: Annotated[
        tuple[Annotated[SortKey, AnyCase], ...],
        Words,
        Field(description="The sorts of multi_sort, joined by +"),
    ] = ()
    strict_fifo: Annotated[bool, Field(description="A job that cannot run blocks the rest of its queue")] = False
    help_starving_jobs: Annotated[bool, Field(description="Start nothing else while a job starves")] = True
    max_starve: Annotated[Duration, Field(description="A job that has waited longer is starving")] = 86_400.0
    round_robin: Annotated[bool, Field(description="Offer one job from each queue in turn")] = False
    by_queue: Annotated[bool, Field(description="Exhaust each queue before the next")] = True
    sort_queues: Annotated[bool, Field(description="Take queues by their priority")] = True
    ignore_queue: Annotated[tuple[str, ...], Words, Field(description="Queues to leave out, joined by +")] = ()
    scheduler_iteration: Annotated[Period, Field(description="The longest time between cycles")] = 600.0
    max_running: Annotated[CountLimit, Field(description="The server's limit on running jobs")] = None
    max_user_run: Annotated[CountLimit, Field(description="The same, for each user")] = None
    max_group_run: Annotated[CountLimit, Field(description="The same, for each group")] = None
    resources_available: Annotated[
        Resources, Field(description="The server's mem, ncpus and nodect; by default those of the nodes up")
    ] = Resources()
    resources_max: Annotated[Resources, Field(description="The most mem, ncpus and nodect for one job")] = Resources()
    queues: Annotated[
        dict[str, QueueOptions],
        Field(description="By name: priority, started, type and the five limits above, as in queues.long.priority=5"),
    ] = {}  # noqa: RUF012 - options are copied for each instance

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if (self.sort_by == "multi_sort") != bool(self.keys):
            raise InputError("policy pbs: sort_by=multi_sort and keys go together; give both or neither")

    def setup(self, view: View) -> None:
        limits = Limits(**{name: getattr(self, name) for name in Limits.model_fields})
        self._server = Account(limits, (codes.SERVER_JOB_LIMIT, codes.SERVER_USER_LIMIT, codes.SERVER_GROUP_LIMIT))
        self._sorts = self.keys or (() if self.sort_by == "no_sort" else (self.sort_by,))
        nodes = view.cluster.nodes
        self._memory = [(kind, nodes[next(iter(kind))].memory or 0) for kind in view.kinds]
        if any(node.memory is None for node in nodes):
            self._memory = []
        self._queues: dict[str | None, PbsQueue] = {}
        self._whole_node_jobs = 0
        self._order: list[PbsQueue] = []
        self._unlimited = not self._server.limits_anything and not self._memory
        for name, options in self.queues.items():
            self._define(name, options)

    def _define(self, name: str, options: QueueOptions) -> None:
        queue = self._queues[name] = PbsQueue(options, name in self.ignore_queue)
        if name == DEFAULT_QUEUE:
            self._queues[None] = queue
        self._unlimited = self._unlimited and not queue.account.limits_anything
        self._order.append(queue)
        if self.sort_queues:
            self._order.sort(key=lambda each: -each.priority)

    def cohort(self, job: Job) -> Hashable:
        if job.queue not in self._queues:
            self._define(job.queue or DEFAULT_QUEUE, QueueOptions())
        queue = self._queues[job.queue]
        return (queue, job.user, job.group) if self._server.limits_people or queue.account.limits_people else queue

    def on_queue(self, view: View, job: Job) -> None:
        key = tuple([sort_value(job, sort) for sort in self._sorts])
        self._whole_node_jobs += bool(job.nodes)
        self._queues[job.queue].add(job, key, self.cohort(job))

    def on_leave(self, view: View, job: Job) -> None:
        self._whole_node_jobs -= bool(job.nodes)
        self._queues[job.queue].remove(job, self.cohort(job))

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        self._charge(job, -1)

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        return "Job could never run" if reason is reasons.TOO_LARGE else None

    def decide(self, view: View) -> None:
        waiting = [queue for queue in self._order if queue.cohorts]
        if not waiting:
            view.wake_at(None)
            return
        queued = len(view.queue)
        starving = self._starving_job(view, waiting)
        open_queues = []
        for queue in waiting:
            if queue.refusal:
                self._explain_queue(view, queue, queue.refusal)
            else:
                open_queues.append(queue)
        if self.strict_fifo:
            self._strict_cycle(view, open_queues, starving)
        elif starving:
            self._draining_cycle(view, open_queues, starving)
        else:
            self._open_cycle(view, open_queues)
        view.wake_at(self._next_cycle(view, waiting, started=len(view.queue) < queued))

    def _starving_job(self, view: View, waiting: list[PbsQueue]) -> Job | None:
        if not self.help_starving_jobs:
            return None
        oldest = min((queue.by_age.jobs[0] for queue in waiting), key=_age)
        return oldest if self._starves(oldest, view.now) else None

    def _starves(self, job: Job, now: float) -> bool:
        return self.help_starving_jobs and round(now - job.queued_at, 6) > self.max_starve

    def _next_cycle(self, view: View, waiting: list[PbsQueue], started: bool) -> float:
        """The first timed cycle that could differ from this one; those before it are skipped."""
        now, period = view.now, self.scheduler_iteration
        if started:
            return round(now + period, 6) if view.queue else inf
        onset = inf
        for queue in waiting if self.help_starving_jobs else ():
            if not self._starves(oldest := queue.by_age.jobs[0], now):
                onset = min(onset, oldest.queued_at + self.max_starve)
        return inf if onset == inf else round(now + period * (floor(round((onset - now) / period, 9)) + 1), 6)

    def _open_cycle(self, view: View, queues: list[PbsQueue]) -> None:
        free, unlimited = view.free_cores, self._unlimited
        for job in self._offers(view, [queue.by_sort for queue in queues]):
            if not free and unlimited and not self._whole_node_jobs:
                break
            if unlimited and job.cores > free and not job.nodes:
                continue
            if refusal := self._try_to_start(view, job, None):
                view.explain(job, refusal)
            free = view.free_cores
        for queue in queues:
            self._explain_queue(view, queue, codes.NO_CPUS)

    def _strict_cycle(self, view: View, queues: list[PbsQueue], starving: Job | None) -> None:
        blocked: set[PbsQueue] = set()
        for job in self._offers(view, [self._heads(view, queue, blocked) for queue in queues]):
            if refusal := self._try_to_start(view, job, starving):
                blocked.add(queue := self._queues[job.queue])
                view.explain(job, refusal)
                self._explain_queue(view, queue, codes.STRICT_FIFO)

    def _heads(self, view: View, queue: PbsQueue, blocked: set[PbsQueue]) -> Iterator[Job]:
        while queue.cohorts and queue not in blocked:
            oldest = queue.by_age.jobs[0]
            yield oldest if self._starves(oldest, view.now) else queue.by_sort.jobs[0]

    def _draining_cycle(self, view: View, queues: list[PbsQueue], starving: Job) -> None:
        """Only the starving job can start, so the others are refused by cohort and not one by one."""
        own = self._queues[starving.queue]
        ahead = queues[: queues.index(own)] if own in queues else []
        if self.round_robin:
            for queue in ahead:
                first = next(self._heads(view, queue, set()))
                view.explain(first, self._count_refusal(first) or codes.JOB_STARVING)
        if self.round_robin or not self.by_queue:
            ahead = []
        self._drain(view, ahead)
        if own in queues and (refusal := self._try_to_start(view, starving, starving)):
            view.explain(starving, refusal)
        self._drain(view, queues[len(ahead) :])

    def _drain(self, view: View, queues: list[PbsQueue]) -> None:
        for queue in queues:
            for job, _ in queue.cohorts.values():
                view.explain_rest(self._count_refusal(job) or codes.JOB_STARVING, like=job)

    def _explain_queue(self, view: View, queue: PbsQueue, reason: Reason) -> None:
        for job, _ in queue.cohorts.values():
            view.explain_rest(reason, like=job)

    def _offers(self, view: View, lists: list[Any]) -> Iterable[Job]:
        if len(lists) == 1 or (self.by_queue and not self.round_robin):
            return chain.from_iterable(lists)
        if self.round_robin:
            return _in_turn(lists)

        def rank(job: Job) -> tuple[Any, ...]:
            if self._starves(job, view.now):
                return (0, *_age(job))
            return (1, *self._queues[job.queue].by_sort.keys[job])

        return merge(*lists, key=rank)

    def _try_to_start(self, view: View, job: Job, starving: Job | None) -> Reason | None:
        """Start the job, or give the first check that it fails."""
        if refusal := self._count_refusal(job):
            return refusal
        if starving and job is not starving:
            return codes.JOB_STARVING
        if job.nodes and not view.fits(job):
            return codes.NO_NODES
        if refusal := self._resource_refusal(view, job):
            return refusal
        if not view.fits(job):
            return codes.NO_NODES
        view.start(job)
        self._charge(job, +1)
        return None

    def _count_refusal(self, job: Job) -> Reason | None:
        if self._unlimited:
            return None
        return self._server.count_refusal(job) or self._queues[job.queue].account.count_refusal(job)

    def _resource_refusal(self, view: View, job: Job) -> Reason | None:
        if self._unlimited:
            return codes.NO_CPUS if job.cores > view.free_cores else None
        memory = None
        if self._memory and job.memory:
            up = view.up_nodes
            memory = sum(len(kind & up) * each for kind, each in self._memory) - self._server.memory_assigned
        refusal = self._queues[job.queue].account.resource_refusal(job)
        return refusal or self._server.resource_refusal(job, (memory, view.free_cores, None))

    def _charge(self, job: Job, sign: int) -> None:
        if not self._unlimited:
            self._server.charge(job, sign)
            self._queues[job.queue].account.charge(job, sign)


def _age(job: Job) -> tuple[float, int]:
    return job.queued_at, job.row


def _in_turn(lists: list[Iterable[Job]]) -> Iterator[Job]:
    turns = deque(map(iter, lists))
    while turns:
        if (job := next(turns[0], None)) is None:
            turns.popleft()
        else:
            yield job
            turns.rotate(-1)
