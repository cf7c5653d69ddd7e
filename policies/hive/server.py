"""Answers each worker's heartbeat with commands and at most one task."""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import islice
from math import inf
from typing import Any

from policies.extension import is_extended, start_error
from policies.hive.backlog import Backlog, Shape
from policies.hive.heartbeats import Heartbeats
from policies.hive.options import HiveOptions, Worker
from policies.hive.widths import tasks_needed
from policies.traits import built_in, warn_unless_native
from sim.api.view import View
from sim.base.errors import InputError, suggest
from sim.cluster.cluster import Node
from sim.cluster.nodes import NO_NODES, Nodes
from sim.cluster.shares import Share
from sim.kernel.ticks import ticks
from sim.model import reasons
from sim.model.action import Action
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.timeline import NO_OVERHEADS, Overheads

HEARTBEAT = Reason("heartbeat", "A worker has room, and gets one task at each heartbeat")
JANITOR = Reason("janitor", "A container whose children have ended, until the janitor's next run")
TOO_WIDE = Reason("too_wide", "No single worker can hold the task")
CHECKPOINT = Reason("checkpoint", "Paused by its worker to save its progress")
DOWNTIME = Reason("downtime", "Paused, as its worker is in a downtime window")

_MESSAGES = {
    reasons.START_TIMEOUT: "Timeout when starting the task. TaskStarted event was not fired.",
    reasons.NODE_FAILURE: "Slave timed out.",
    reasons.FALSE_ALARM: "Slave timed out.",
}
_AT_NEXT_BEAT = ("pause", "stop", "cancel", "force_cancel")


@built_in(
    "hive",
    ignored=("reservations",),
    fixed=("order", "placement"),
    fixed_hooks=("queue_key", "cohort"),
    native_only=("worker_timeout", "calculating_timeout", "transferring_timeout", "start_timeout"),
)
class Hive(HiveOptions):
    """HeuristicLab Hive: workers pull one task per heartbeat, and users take turns."""

    def setup(self, view: View) -> None:
        """Make each worker's heartbeat and an empty backlog."""
        warn_unless_native(self, view)
        self.__is_extended = is_extended(self)
        nodes = view.cluster.nodes
        own = self.__worker_options(nodes)
        self.__intervals = [each.heartbeat_interval or self.heartbeat_interval for each in own]
        self.__beats = Heartbeats(list(map(ticks, self.__intervals)), [ticks(each.first_beat) for each in own])
        self.__workers = [Nodes([number]) for number in range(len(nodes))]
        self.__sizes = [node.cores for node in nodes]
        self.__free = self.__sizes[:]
        self.__backlog = Backlog(view, self.__workers, self.__free)
        self.__tasks: list[dict[Job, int]] = [{} for _ in nodes]
        """Each worker's running tasks, with their cores."""
        self.__worker_of: dict[Job, int] = {}
        self.__elsewhere: dict[Job, list[Share]] = {}
        """For a task that another policy has started on several workers: what it has on all but the first."""
        self.__commands: dict[Job, Action] = {}
        self.__beating_now: set[int] = set()
        self.__served = [-1] * len(nodes)
        """When each worker last got a task."""
        self.__resting = set(range(len(nodes)))
        """Workers with a free core that no waiting task fits."""
        self.__out, self.__failed = NO_NODES, NO_NODES
        self.__to_greet = {number for number, each in enumerate(own) if each != Worker()}
        """The workers with a schedule of their own, which their first beat tells to the engine."""
        self.__checkpoints: deque[tuple[int, Job, int]] = deque()
        """The tick at which each checkpoint is due, with its task and the number of the attempt."""
        self.__checkpoint_after = ticks(self.checkpoint_after or 0)
        self.__checkpoint_check = ticks(self.checkpoint_check)
        self.__containers: dict[Job, int] = {}
        """The tick at which the janitor completes each container, or -1 while it is not in the queue."""
        self.__fits_a_worker: dict[Shape, bool] = {}
        for worker in self.__to_greet:
            self.__beats.listen(worker)

    def __worker_options(self, nodes: Sequence[Node]) -> list[Worker]:
        """Return each node's entry in the option `workers`, found by its name or else by a group."""
        known = [name for node in nodes for name in (node.name, *node.groups)] if self.workers else []
        unknown = sorted(self.workers.keys() - set(known))
        if unknown:
            raise InputError(f"policy hive: workers: no node or group {unknown[0]!r}; {suggest(unknown[0], known)}")
        usual = Worker()
        return [
            next((self.workers[name] for name in (node.name, *node.groups) if name in self.workers), usual)
            for node in nodes
        ]

    # What the engine asks

    def split_into_parts(self, job: Job, nodes: Sequence[Node]) -> int:
        """Return the number of tasks, which each fit one worker, or 1 if the job is not to be split or cannot be."""
        if not self.split:
            return 1
        tasks = tasks_needed(job, nodes)
        return int(tasks) if tasks < inf else 1

    def attempt_overheads(self, job: Job) -> Overheads:
        """Return the download, during which the task has its cores, and the upload, during which it has not."""
        down = job.extra.get("download_time", self.download_time)
        up = job.extra.get("upload_time", self.upload_time)
        return Overheads(before=down, handover=up) if down or up else NO_OVERHEADS

    def queue_key(self, job: Job) -> Any:
        """Return the same key for every task, since the backlog chooses among them."""
        return 0

    def cohort(self, job: Job) -> Hashable:
        """Return the task's shape, since tasks of one shape wait for the same reason."""
        return self.__backlog.shape_of(job)

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """Return the original's message for an end that the engine brought about."""
        return _MESSAGES.get(reason)

    # What happens between heartbeats

    def on_inherit(self, view: View, job: Job) -> None:
        """Give a running task to the first worker that it is on."""
        (worker, cores, _), *others = view.shares(job)
        self.__worker_of[job], self.__elsewhere[job] = worker, others
        self.__note_start(view, job, worker, cores, ticks(view.now))
        for other, cores, _ in others:
            self.__free[other] -= cores

    def on_submit(self, view: View, job: Job) -> None:
        """Note a job with children as a container, and reject any other that fits no single worker."""
        shape = self.__backlog.shape_of(job)
        if self.__is_extended:
            # A subclass may go on to restrict the job's nodes, and so change its shape.
            self.__backlog.latest = None
        if shape not in self.__fits_a_worker:
            workers = []
            for kind in view.kinds:
                usable = kind & view.eligible(job)
                # One node stands for its kind, except that the sockets may differ within a kind.
                samples = usable if job.sockets else islice(usable, 1)
                workers += [view.cluster.nodes[node] for node in samples]
            self.__fits_a_worker[shape] = tasks_needed(job, workers) == 1
        if view.children(job):
            self.__containers[job] = -1
        elif not self.__fits_a_worker[shape]:
            view.reject(job, TOO_WIDE)

    def on_queue(self, view: View, job: Job) -> None:
        """Leave a container to the janitor's next run, or add a task to the backlog.

        A task of a new shape may fit the resting workers, so they are listened to again.
        """
        if job in self.__containers:
            period = ticks(self.cleanup_interval)
            self.__containers[job] = -(-ticks(view.now) // period) * period
        elif self.__backlog.add(job, self.__backlog.shape_of(job)):
            self.__listen_to_resting()

    def __listen_to_resting(self) -> None:
        for worker in self.__resting:
            self.__beats.listen(worker)
        self.__resting.clear()

    def on_leave(self, view: View, job: Job) -> None:
        """Take the job from the janitor or out of the backlog, and refuse a start that a subclass made."""
        if self.__is_extended and job not in self.__worker_of and view.attempt(job):
            raise start_error(self, view, job)
        if job in self.__containers:
            self.__containers[job] = -1
        else:
            self.__backlog.remove(job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Free the task's cores, and have its worker beat at once unless the task was cancelled."""
        worker = self.__worker_of.pop(job)
        self.__free[worker] += self.__tasks[worker].pop(job)
        self.__commands.pop(job, None)
        for other, cores, _ in self.__elsewhere.pop(job, ()):
            self.__free[other] += cores
            self.__beats.listen(other)
        if outcome == "cancelled":
            self.__beats.listen(worker)
        else:
            self.__beating_now.add(worker)

    def on_action(self, view: View, action: Action) -> None:
        """Keep a command for a running task until its worker's next beat, and apply any other action at once."""
        if action.name in _AT_NEXT_BEAT and action.job in self.__worker_of:
            self.__commands[action.job] = action
            self.__beats.listen(self.__worker_of[action.job])
        elif action.name == "resume" and action.job in self.__commands:
            del self.__commands[action.job]
        else:
            view.apply(action)

    def on_nodes_change(self, view: View) -> None:
        """Listen to the workers that have left service or come back. A repaired one beats at once."""
        out, failed = Nodes(range(len(self.__workers))) - view.up_nodes, view.failed_nodes
        self.__beating_now.update(self.__failed - failed)
        for worker in (out - self.__out) | (self.__out - out) | (self.__failed - failed):
            self.__beats.listen(worker)
        self.__out, self.__failed = out, failed

    # Heartbeats

    def decide(self, view: View) -> None:
        """Run the janitor and the checkpoints that are due, answer this instant's beats, and wake for the next."""
        now = ticks(view.now)
        if view.manages_power and self.__backlog.waiting:
            # Watts that have come free, or the end of a shutdown, may have given them room.
            self.__listen_to_resting()
        if self.__containers:
            self.__finish_containers(view, now)
        requeued = False
        if self.__checkpoints and self.__checkpoints[0][0] <= now:
            requeued = self.__checkpoint(view, now)
        if not requeued:
            for worker in self.__beats.at(now):
                if self.__served[worker] != now:
                    self.__beating_now.add(worker)
            for worker in sorted(self.__beating_now):
                self.__beat(view, worker, now)
        # The workers whose beats were put off have free cores to offer.
        for worker in self.__beating_now:
            self.__beats.listen(worker)
        self.__explain(view)
        soonest = self.__next_beat(now)
        if self.__checkpoints and self.__checkpoints[0][0] < soonest:
            soonest = min(soonest, self.__next_checkpoint(view))
        for due in self.__containers.values():
            if 0 < due < soonest:
                soonest = due
        view.wake_at(soonest / 1e6)

    def __beat(self, view: View, worker: int, now: int) -> None:
        """Answer the worker's heartbeat, unless the worker is silent."""
        if view.restart_renewals(worker, every=self.__intervals[worker]):
            self.__beats.restart(worker, now)
            self.__to_greet.discard(worker)
            if self.__commands or self.__out:
                self.__answer(view, worker, now)
            elif self.__backlog.waiting:
                self.__dispatch(view, worker, now)
            if self.__free[worker]:
                self.__beats.listen(worker)
        else:
            self.__beats.listen(worker)
        self.__beating_now.discard(worker)

    def __answer(self, view: View, worker: int, now: int) -> None:
        """Carry out the commands for the worker's tasks, and give it one new task unless it is in a downtime."""
        in_downtime = bool(self.__out) and worker in self.__out
        aborts = []
        if in_downtime or self.__commands:
            for task in list(self.__tasks[worker]):
                command = self.__commands.get(task)
                if command and command.name not in ("pause", "stop"):
                    aborts.append(command)
                elif command:
                    view.apply(command)
                elif in_downtime:
                    view.stop(task, "requeue", keep_progress=True, reason=DOWNTIME)
        if not in_downtime:
            self.__dispatch(view, worker, now)
        # An abort causes no beat, so its cores are first reported at the next one.
        for command in aborts:
            view.apply(command)

    def __dispatch(self, view: View, worker: int, now: int) -> None:
        """Start the worker's next task, if one fits."""
        chosen = self.__backlog.take_turn(worker)
        if not chosen:
            return
        task, shape = chosen
        # This comes first, as `on_leave` tells by it that the start is not a subclass's.
        self.__worker_of[task] = worker
        cores = task.cores
        if shape.only_cores and cores == self.__sizes[worker] and not self.__is_extended:
            # A task that fills its worker needs no search for cores.
            view.start(task, whole_nodes=self.__workers[worker])
        else:
            free = view.free_cores
            view.start(task, among=self.__workers[worker])
            cores = free - view.free_cores
        self.__served[worker] = now
        self.__note_start(view, task, worker, cores, now)

    def __note_start(self, view: View, task: Job, worker: int, cores: int, now: int) -> None:
        self.__tasks[worker][task] = cores
        self.__free[worker] -= cores
        if self.checkpoint_after:
            check, running = self.__checkpoint_check, view.attempt(task) if view.manages_power else None
            now = now if running is None else max(now, ticks(running.start))
            due = ((now + self.__checkpoint_after) // check + 1) * check
            # A task that must wait for a boot is due after some that come later.
            at = len(self.__checkpoints)
            while at and self.__checkpoints[at - 1][0] > due and running is not None:
                at -= 1
            self.__checkpoints.insert(at, (due, task, view.attempts(task)))

    def __next_beat(self, now: int) -> float:
        """Return the tick of the next beat that can change something, and ignore the workers whose beats cannot."""
        if not (self.__backlog.waiting or self.__commands or self.__out or self.__to_greet):
            return inf
        while beat := self.__beats.first(now + 1):
            time, worker = beat
            if self.__has_news_for(worker):
                return time
            self.__beats.ignore(worker)
            if self.__free[worker] and worker not in self.__out:
                self.__resting.add(worker)
        return inf

    def __has_news_for(self, worker: int) -> bool:
        """Return whether the worker's next beat would be answered with a command or a task."""
        if self.__commands and not self.__commands.keys().isdisjoint(self.__tasks[worker]):
            return worker not in self.__failed
        if self.__out and worker in self.__out:
            return bool(self.__tasks[worker]) and worker not in self.__failed
        return worker in self.__to_greet or self.__backlog.has_task_for(worker)

    # Timers

    def __finish_containers(self, view: View, now: int) -> None:
        """Complete the containers for which the janitor's run has come."""
        for container, due in list(self.__containers.items()):
            if 0 <= due <= now:
                view.stop(container, "complete")
                del self.__containers[container]
            elif due > now:
                view.explain(container, JANITOR)

    def __checkpoint(self, view: View, now: int) -> bool:
        """Save and requeue the tasks whose checkpoints are due.

        Return whether a task is about to join the queue again, in which case the beats wait to see it.
        """
        requeued, put_off = False, []
        while self.__next_checkpoint(view) <= now:
            _, task, attempt = self.__checkpoints.popleft()
            worker = self.__worker_of[task]
            if not view.restart_renewals(worker, every=self.__intervals[worker]):
                put_off.append((now + self.__checkpoint_check, task, attempt))
                continue
            command = self.__commands.get(task)
            if command:
                view.apply(command)
            else:
                view.stop(task, "requeue", keep_progress=True, reason=CHECKPOINT)
                requeued |= not self.attempt_overheads(task).handover
            self.__beating_now.add(worker)
        self.__checkpoints.extendleft(put_off)
        return requeued

    def __next_checkpoint(self, view: View) -> float:
        """Return the tick of the next checkpoint, and drop those of attempts that have ended."""
        while self.__checkpoints:
            due, task, attempt = self.__checkpoints[0]
            if task in self.__worker_of and view.attempts(task) == attempt:
                return due
            self.__checkpoints.popleft()
        return inf

    def __explain(self, view: View) -> None:
        """Give the tasks of each shape their reason for waiting."""
        for shape in self.__backlog.waiting:
            task = shape.sample
            if not view.fits(task):
                reason = view.shortage(task)
            elif (shape.only_cores and task.cores == 1) or any(
                self.__backlog.fits(shape, worker) and worker not in self.__out for worker in self.__beats.listened_to
            ):
                reason = HEARTBEAT
            else:
                reason = reasons.NO_NODES
            view.explain_rest(reason, like=next(iter(shape.lanes.values())).front[0])
