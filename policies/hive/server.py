"""Answers each worker's heartbeat with commands and at most one task."""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import islice
from math import inf
from typing import Any

from policies.hive.backlog import Backlog, Shape
from policies.hive.heartbeats import Heartbeats
from policies.hive.options import HiveOptions, Worker
from policies.hive.widths import tasks_needed
from policies.traits import built_in, warn_unless_native
from sim.api.view import View
from sim.base.errors import InputError, suggest
from sim.cluster.cluster import Node
from sim.cluster.nodes import NO_NODES, Nodes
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
    fixed=("order", "placement"),
    native_only=("worker_timeout", "calculating_timeout", "transferring_timeout", "start_timeout"),
)
class Hive(HiveOptions):
    """HeuristicLab Hive: workers pull one task per heartbeat, and users take turns."""

    def setup(self, view: View) -> None:
        warn_unless_native(self, view)
        nodes = view.cluster.nodes
        own = self._worker_options(nodes)
        self._intervals = [each.heartbeat_interval or self.heartbeat_interval for each in own]
        self._beats = Heartbeats(list(map(ticks, self._intervals)), [ticks(each.first_beat) for each in own])
        self._workers = [Nodes([number]) for number in range(len(nodes))]
        self._free = [node.cores for node in nodes]
        self._backlog = Backlog(view, self._workers, self._free)
        self._tasks: list[dict[Job, int]] = [{} for _ in nodes]
        """Each worker's, with their cores."""
        self._worker_of: dict[Job, int] = {}
        self._commands: dict[Job, Action] = {}
        self._beating_now: set[int] = set()
        self._served = [-1] * len(nodes)
        """When each worker last got a task."""
        self._resting = set(range(len(nodes)))
        """Workers with a free core that no waiting task fits."""
        self._out, self._failed = NO_NODES, NO_NODES
        self._to_greet = {number for number, each in enumerate(own) if each != Worker()}
        """Their first beat tells the engine the schedule of their renewals."""
        self._checkpoints: deque[tuple[int, Job, int]] = deque()
        self._containers: dict[Job, int] = {}
        self._fits_a_worker: dict[Shape, bool] = {}
        for worker in self._to_greet:
            self._beats.listen(worker)

    def _worker_options(self, nodes: Sequence[Node]) -> list[Worker]:
        known = [name for node in nodes for name in (node.name, *node.groups)] if self.workers else []
        if unknown := sorted(self.workers.keys() - set(known)):
            raise InputError(f"policy hive: workers: no node or group {unknown[0]!r}; {suggest(unknown[0], known)}")
        usual = Worker()
        return [
            next((self.workers[name] for name in (node.name, *node.groups) if name in self.workers), usual)
            for node in nodes
        ]

    # What the engine asks

    def split_into_parts(self, job: Job, nodes: Sequence[Node]) -> int:
        return int(tasks) if self.split and (tasks := tasks_needed(job, nodes)) < inf else 1

    def attempt_overheads(self, job: Job) -> Overheads:
        down, up = job.extra.get("download_time", self.download_time), job.extra.get("upload_time", self.upload_time)
        return Overheads(before=down, handover=up) if down or up else NO_OVERHEADS

    def queue_key(self, job: Job) -> Any:
        return 0

    def cohort(self, job: Job) -> Hashable:
        return self._backlog.shape_of(job)

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        return _MESSAGES.get(reason)

    # What happens between heartbeats

    def on_submit(self, view: View, job: Job) -> None:
        if (shape := self._backlog.shape_of(job)) not in self._fits_a_worker:
            kinds = filter(None, (kind & view.eligible(job) for kind in view.kinds))
            workers = [
                view.cluster.nodes[node] for kind in kinds for node in (kind if job.sockets else islice(kind, 1))
            ]
            self._fits_a_worker[shape] = tasks_needed(job, workers) == 1
        if view.children(job):
            self._containers[job] = -1
        elif not self._fits_a_worker[shape]:
            view.reject(job, TOO_WIDE)

    def on_queue(self, view: View, job: Job) -> None:
        if job in self._containers:
            period = ticks(self.cleanup_interval)
            self._containers[job] = -(-ticks(view.now) // period) * period
        elif self._backlog.add(job, self._backlog.shape_of(job)):
            for worker in self._resting:
                self._beats.listen(worker)
            self._resting.clear()

    def on_leave(self, view: View, job: Job) -> None:
        if job in self._containers:
            self._containers[job] = -1
        else:
            self._backlog.remove(job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        worker = self._worker_of.pop(job)
        self._free[worker] += self._tasks[worker].pop(job)
        self._commands.pop(job, None)
        self._beats.listen(worker)
        if outcome != "cancelled":
            self._beating_now.add(worker)

    def on_action(self, view: View, action: Action) -> None:
        if action.name in _AT_NEXT_BEAT and action.job in self._worker_of:
            self._commands[action.job] = action
            self._beats.listen(self._worker_of[action.job])
        elif action.name == "resume" and action.job in self._commands:
            del self._commands[action.job]
        else:
            view.apply(action)

    def on_nodes_change(self, view: View) -> None:
        out, failed = Nodes(range(len(self._workers))) - view.up_nodes, view.failed_nodes
        self._beating_now.update(self._failed - failed)
        for worker in (out - self._out) | (self._out - out) | (self._failed - failed):
            self._beats.listen(worker)
        self._out, self._failed = out, failed

    # Heartbeats

    def decide(self, view: View) -> None:
        now = ticks(view.now)
        if self._containers:
            self._finish_containers(view, now)
        requeued = bool(self._checkpoints) and self._checkpoints[0][0] <= now and self._checkpoint(view, now)
        if not requeued:
            scheduled = [worker for worker in self._beats.at(now) if self._served[worker] != now]
            for worker in sorted(self._beating_now.union(scheduled)):
                self._beat(view, worker, now)
        self._explain(view)
        soonest = min(
            self._next_beat(now),
            self._next_checkpoint(view),
            *(due for due in self._containers.values() if due > 0),
            inf,
        )
        view.wake_at(soonest / 1e6)

    def _beat(self, view: View, worker: int, now: int) -> None:
        if view.restart_renewals(worker, every=self._intervals[worker]):
            self._beats.restart(worker, now)
            self._to_greet.discard(worker)
            self._answer(view, worker, now)
            if self._free[worker]:
                self._beats.listen(worker)
        self._beating_now.discard(worker)

    def _answer(self, view: View, worker: int, now: int) -> None:
        in_downtime, aborts = bool(self._out) and worker in self._out, []
        for task in list(self._tasks[worker]) if in_downtime or self._commands else ():
            if (command := self._commands.get(task)) and command.name not in ("pause", "stop"):
                aborts.append(command)
            elif command:
                view.apply(command)
            elif in_downtime:
                view.stop(task, "requeue", keep_progress=True, reason=DOWNTIME)
        if not in_downtime and (chosen := self._backlog.take_turn(worker)):
            self._dispatch(view, chosen, worker, now)
        # An abort causes no beat, so its cores are first reported at the next one.
        for command in aborts:
            view.apply(command)

    def _dispatch(self, view: View, task: Job, worker: int, now: int) -> None:
        free = view.free_cores
        view.start(task, among=self._workers[worker])
        self._tasks[worker][task] = cores = free - view.free_cores
        self._free[worker] -= cores
        self._worker_of[task] = worker
        self._served[worker] = now
        if self.checkpoint_after:
            check = ticks(self.checkpoint_check)
            due = ((now + ticks(self.checkpoint_after)) // check + 1) * check
            self._checkpoints.append((due, task, view.attempts(task)))

    def _next_beat(self, now: int) -> float:
        """The next that can change something. Workers whose beats cannot are no longer listened to."""
        if not (self._backlog.waiting or self._commands or self._out or self._to_greet):
            return inf
        while beat := self._beats.first(now + 1):
            if self._has_news_for(worker := beat[1]):
                return beat[0]
            self._beats.ignore(worker)
            if self._free[worker] and worker not in self._out:
                self._resting.add(worker)
        return inf

    def _has_news_for(self, worker: int) -> bool:
        if self._commands and not self._commands.keys().isdisjoint(self._tasks[worker]):
            return worker not in self._failed
        if self._out and worker in self._out:
            return bool(self._tasks[worker]) and worker not in self._failed
        return worker in self._to_greet or self._backlog.has_task_for(worker)

    # Timers

    def _finish_containers(self, view: View, now: int) -> None:
        for container, due in list(self._containers.items()):
            if due == now:
                view.stop(container, "complete")
                del self._containers[container]
            elif due > now:
                view.explain(container, JANITOR)

    def _checkpoint(self, view: View, now: int) -> bool:
        """Returns whether a task is about to join the queue again, so that the beats should wait to see it."""
        requeued, put_off = False, []
        while self._next_checkpoint(view) <= now:
            _, task, attempt = self._checkpoints.popleft()
            worker = self._worker_of[task]
            if not view.restart_renewals(worker, every=self._intervals[worker]):
                put_off.append((now + ticks(self.checkpoint_check), task, attempt))
                continue
            if command := self._commands.get(task):
                view.apply(command)
            else:
                view.stop(task, "requeue", keep_progress=True, reason=CHECKPOINT)
                requeued |= not self.attempt_overheads(task).handover
            self._beating_now.add(worker)
        self._checkpoints.extendleft(put_off)
        return requeued

    def _next_checkpoint(self, view: View) -> float:
        while self._checkpoints:
            due, task, attempt = self._checkpoints[0]
            if task in self._worker_of and view.attempts(task) == attempt:
                return due
            self._checkpoints.popleft()
        return inf

    def _explain(self, view: View) -> None:
        for shape in self._backlog.waiting:
            task = shape.sample
            if not view.fits(task):
                reason = view.shortage(task)
            elif (shape.only_cores and task.cores == 1) or any(
                self._backlog.fits(shape, worker) and worker not in self._out for worker in self._beats.listened_to
            ):
                reason = HEARTBEAT
            else:
                reason = reasons.NO_NODES
            view.explain_rest(reason, like=next(iter(shape.lanes.values())).front[0])
