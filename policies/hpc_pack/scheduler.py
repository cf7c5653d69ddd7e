"""Keeps HPC Pack's jobs in step with the engine's tasks, and answers users."""

from collections.abc import Hashable

from policies.hpc_pack.allocation import Allocation
from policies.hpc_pack.balanced import Balanced
from policies.hpc_pack.jobs import HpcJob
from policies.hpc_pack.options import HpcPackOptions
from policies.hpc_pack.preemption import Preemption
from policies.hpc_pack.queued import Queued
from policies.traits import built_in, warn_unless_native
from sim.api.view import View
from sim.model import reasons
from sim.model.action import Action
from sim.model.job import Job
from sim.model.reasons import Reason

PREEMPTING = Reason("preempting", "Waiting for the tasks that it preempts to end")
AT_MAXIMUM = Reason("job_maximum", "Its job has all that it may have")
AT_SHARE = Reason("job_share", "Its job has its share of the cluster")
BELOW_MINIMUM = Reason("job_minimum", "Less than its job's minimum is free")
INVALID = Reason("invalid_request", "The job failed validation: its minimum is more than its nodes have")
OVER_MAXIMUM = INVALID._replace(message="The task failed validation: it needs more than its job's maximum")

_MESSAGES = {
    reasons.TOO_LARGE: INVALID.message,
    reasons.WORKFLOW_LIMIT: "Canceled by the scheduler: the job exceeded its run-time limit",
}


@built_in(
    "hpc-pack", fixed=("order", "placement"), native_only=("heartbeat_interval", "inactivity_count", "retry_count")
)
class HpcPack(HpcPackOptions):
    """Microsoft HPC Pack: jobs of tasks that grow and shrink, with priorities, preemption and backfill."""

    def setup(self, view: View) -> None:
        warn_unless_native(self, view)
        is_balanced = self.mode == "balanced"
        immediate = self.preemption == "immediate" or (is_balanced and self.preemption == "by_mode")
        self._allocation = allocation = Allocation(view)
        self._preemption = preemption = Preemption(view, allocation, immediate, self.grace_period)
        self._queued = Queued(view, self, allocation, preemption)
        self._balanced = Balanced(view, self, allocation, preemption)
        self._pass = self._balanced.run if is_balanced else self._queued.run
        self._switches = (self.grow or is_balanced, self.shrink or is_balanced)
        self._jobs: dict[Job | str, HpcJob] = {}
        self._lone_task: Job | None = None
        """One that stands for the cohort of all tasks without a workflow."""
        self._explained: dict[HpcJob, Job] = {}

    def _job_of(self, view: View, task: Job) -> HpcJob:
        if (key := task.workflow or task) not in self._jobs:
            job = self._jobs[key] = HpcJob(view, task, *self._switches)
            self._queued.priorities.add(job.priority)
        return self._jobs[key]

    # Hooks

    def cohort(self, job: Job) -> Hashable:
        return job.workflow

    def requeues_ended_jobs(self) -> bool:
        return True

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        return _MESSAGES.get(reason)

    def on_submit(self, view: View, task: Job) -> None:
        if not task.workflow and not task.extra.get("single_group"):
            return
        job = self._job_of(view, task)
        least = max(job.minimum, job.need(task))
        if least > job.maximum:
            view.reject(task, OVER_MAXIMUM)
        elif all(self._allocation.total(job.unit, pool) < least for pool in self._allocation.pools(job, task, True)):
            view.reject(task, INVALID)

    def on_queue(self, view: View, task: Job) -> None:
        job, allocation = self._job_of(view, task), self._allocation
        if not job.waiting.front:
            allocation.wanting.add(job, job.key)
            if job.name:
                allocation.has_workflows = True
                view.explain_rest(reasons.QUEUE_ORDER, like=task)
            else:
                self._lone_task = task
        job.waiting.add(task, (task.submit, task.row))
        job.waiting_units += job.need(task)
        if task.nodes or task.sockets:
            allocation.all_in_cores = False
        if job in allocation.started:
            allocation.unsettled[job] = None
        else:
            self._balanced.is_due = True

    def on_leave(self, view: View, task: Job) -> None:
        job = self._jobs[task.workflow or task]
        job.waiting.remove(task)
        job.waiting_units -= job.need(task)
        if not job.waiting.front:
            self._allocation.wanting.remove(job)

    def on_end(self, view: View, task: Job, outcome: str) -> None:
        job = self._jobs[task.workflow or task]
        del job.running[task]
        job.units -= job.need(task)
        if task in self._preemption.marks:
            self._preemption.task_ended(job, task)
            self._balanced.is_due = True
        if job.name:
            self._allocation.unsettled[job] = None
            return
        self._allocation.dissolve(job)
        self._balanced.is_due = True
        if outcome == "completed":
            del self._jobs[task]

    def on_nodes_change(self, view: View) -> None:
        self._allocation.all_in_service = view.up_nodes == self._allocation.all_nodes
        self._balanced.is_due = True

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
        self._allocation.unsettled[self._jobs[owner]] = None

    def on_action(self, view: View, action: Action) -> None:
        task, job = action.job, self._job_of(view, action.job)
        self._balanced.is_due = True
        if action.name == "cancel" and task in job.running:
            reason = reasons.USER_CANCEL._replace(message=action.message or reasons.USER_CANCEL.message)
            self._preemption.signal(task, "cancel", reason)
            return
        if action.name == "priority" and action.priority is not None:
            job.priority = action.priority
            self._queued.priorities.add(job.priority)
        elif action.name == "requeue" and (action.whole_workflow or not job.name):
            self._requeue(view, job, task)
        if job.waiting.front:
            self._allocation.wanting.remove(job)
            self._allocation.wanting.add(job, job.key)
        view.apply(action)
        if job.name and job.requeued_at == view.now and not job.running:
            self._preemption.dissolve(job)

    def _requeue(self, view: View, job: HpcJob, task: Job) -> None:
        """A job that is running or has ended goes to the back. A workflow's requeue comes once for each task."""
        if job.requeued_at != view.now and (job in self._allocation.started or not job.waiting.front):
            job.requeued_at, job.since = view.now, (view.now, *job.since[1:])
            job.requeues += 1
        if job.requeues:
            view.annotate(task, "requeue_count", job.requeues)

    # One pass

    def decide(self, view: View) -> None:
        short = self._pass()
        if view.queue:
            self._explain(view, short)

    def _explain(self, view: View, short: list[HpcJob]) -> None:
        """Every other job waits for those ahead of it."""
        if not self._allocation.has_workflows:
            for job in short:
                if job.waiting.front:
                    view.explain(job.sample, self._reason(view, job))
            view.explain_rest(reasons.QUEUE_ORDER)
            return
        before, self._explained = self._explained, {}
        wanting, started = self._allocation.wanting.keys, self._allocation.started
        growing = [job for job in started if job.waiting.front]
        for job in (job for job in short + growing if job in wanting):
            if job.name:
                view.explain_rest(self._reason(view, job), like=job.next_task)
                self._explained[job] = job.next_task
            else:
                view.explain(job.next_task, self._reason(view, job))
        for job, task in before.items():
            if job not in self._explained:
                view.explain_rest(reasons.QUEUE_ORDER, like=task)
        if self._lone_task:
            view.explain_rest(reasons.QUEUE_ORDER, like=self._lone_task)

    def _reason(self, view: View, job: HpcJob) -> Reason:
        task, is_running = job.next_task, job in self._allocation.started
        if self._preemption.is_pending(job):
            return PREEMPTING
        if is_running and (not job.grows or job.units + job.need(task) > job.maximum):
            return AT_MAXIMUM
        if not view.fits(task, grow=True):
            return view.shortage(task)
        if is_running:
            return AT_SHARE if self.mode == "balanced" else reasons.QUEUE_ORDER
        pools = self._allocation.pools(job, task)
        return (
            reasons.QUEUE_ORDER
            if any(self._allocation.has_room(job, job.to_start, each) for each in pools)
            else BELOW_MINIMUM
        )
