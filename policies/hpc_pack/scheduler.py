"""Keeps HPC Pack's jobs in step with the engine's tasks, and answers users."""

from collections.abc import Hashable

from policies.extension import is_extended, start_error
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
    "hpc-pack",
    ignored=("reservations",),
    fixed=("order", "placement"),
    fixed_hooks=("queue_key", "cohort"),
    native_only=("heartbeat_interval", "inactivity_count", "retry_count"),
)
class HpcPack(HpcPackOptions):
    """Microsoft HPC Pack: jobs of tasks that grow and shrink, with priorities, preemption and backfill."""

    def setup(self, view: View) -> None:
        """Make the allocation, the preemption, and the pass of the chosen mode."""
        warn_unless_native(self, view)
        self.__is_extended = is_extended(self)
        is_balanced = self.mode == "balanced"
        immediate = self.preemption == "immediate" or (is_balanced and self.preemption == "by_mode")
        self.__allocation = allocation = Allocation(view)
        allocation.in_engine_order = not self.__is_extended
        self.__preemption = preemption = Preemption(view, allocation, immediate, self.grace_period)
        self.__queued = Queued(view, self, allocation, preemption)
        self.__balanced = Balanced(view, self, allocation, preemption)
        self.__pass = self.__balanced.run if is_balanced else self.__queued.run
        self.__switches = (self.grow or is_balanced, self.shrink or is_balanced)
        self.__jobs = allocation.jobs
        self.__lone_task: Job | None = None
        """A task that stands for the cohort of all tasks without a workflow."""
        self.__explained: dict[HpcJob, Job] = {}

    def __job_of(self, view: View, task: Job) -> HpcJob:
        """Return the HPC Pack job that the task belongs to, which is made when its first task is met."""
        key = task.workflow or task
        job = self.__jobs.get(key)
        if job is None:
            job = self.__jobs[key] = HpcJob(view, task, *self.__switches)
            self.__queued.priorities.add(job.priority)
        return job

    # Hooks

    def cohort(self, job: Job) -> Hashable:
        """Return the task's workflow, since the tasks of one HPC Pack job wait for the same reason."""
        return job.workflow

    def requeues_ended_jobs(self) -> bool:
        """Return true, since the original can requeue a job that has failed or been cancelled."""
        return True

    def describe(self, job: Job, reason: Reason, node: int | None) -> str | None:
        """Return the original's message for an end that the engine brought about."""
        return _MESSAGES.get(reason)

    def on_inherit(self, view: View, job: Job) -> None:
        """Count a running task towards its HPC Pack job, which then runs too."""
        self.__allocation.inherit(self.__job_of(view, job), job)
        if job.nodes or job.sockets or job.node_count:
            self.__allocation.all_in_cores = False

    def on_submit(self, view: View, job: Job) -> None:
        """Reject a task that needs more than its job's maximum, or whose job's minimum fits in no pool."""
        if not job.workflow and not job.extra.get("single_group"):
            return
        hpc_job = self.__job_of(view, job)
        least = max(hpc_job.minimum, hpc_job.need(job))
        if least > hpc_job.maximum:
            view.reject(job, OVER_MAXIMUM)
            return
        pools = self.__allocation.pools(hpc_job, job, afresh=True)
        if all(self.__allocation.total(hpc_job.unit, pool) < least for pool in pools):
            view.reject(job, INVALID)

    def on_queue(self, view: View, job: Job) -> None:
        """Add the task to the waiting tasks of its HPC Pack job, and put that job in the queue."""
        hpc_job, allocation = self.__job_of(view, job), self.__allocation
        if not hpc_job.waiting_units:
            allocation.wanting.add(hpc_job, hpc_job.key)
            if hpc_job.name:
                allocation.has_workflows = True
                view.explain_rest(reasons.QUEUE_ORDER, like=job)
            else:
                self.__lone_task = job
        hpc_job.add(job)
        if job.queued_at != job.submit:
            allocation.in_engine_order = False
        if job.nodes or job.sockets or job.node_count:
            allocation.all_in_cores = False
        if hpc_job in allocation.started:
            allocation.unsettled[hpc_job] = None
        else:
            self.__balanced.is_due = True

    def on_leave(self, view: View, job: Job) -> None:
        """Take the task from the waiting tasks of its HPC Pack job, and refuse a start that a subclass made."""
        hpc_job = self.__jobs[job.workflow or job]
        if self.__is_extended and job not in hpc_job.running and view.attempt(job):
            raise start_error(self, view, job)
        hpc_job.remove(job)
        if not hpc_job.waiting_units:
            self.__allocation.wanting.remove(hpc_job)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Take back the task's units. A workflow is settled in the next pass, and a lone task's job ends now."""
        hpc_job = self.__jobs[job.workflow or job]
        del hpc_job.running[job]
        hpc_job.units -= hpc_job.need(job)
        if job in self.__preemption.marks:
            self.__preemption.task_ended(hpc_job, job)
            self.__balanced.is_due = True
        if hpc_job.name:
            self.__allocation.unsettled[hpc_job] = None
            return
        self.__allocation.dissolve(hpc_job)
        self.__balanced.is_due = True
        if outcome == "completed":
            del self.__jobs[job]

    def on_nodes_change(self, view: View) -> None:
        """Note whether all nodes are in service, and have the next balanced pass rebalance."""
        self.__allocation.all_in_service = view.up_nodes == self.__allocation.all_nodes
        self.__balanced.is_due = True

    def on_hold_lost(self, view: View, owner: Job | str) -> None:
        """Have the next pass settle the workflow that lost idle units."""
        self.__allocation.unsettled[self.__jobs[owner]] = None

    def on_action(self, view: View, action: Action) -> None:
        """Cancel a running task after the grace period. Apply any other action now, and move its job in the queue."""
        task, job = action.job, self.__job_of(view, action.job)
        self.__balanced.is_due = True
        if action.name in ("priority", "requeue"):
            self.__allocation.in_engine_order = False
        if action.name == "cancel" and task in job.running:
            reason = reasons.USER_CANCEL._replace(message=action.message or reasons.USER_CANCEL.message)
            self.__preemption.signal(task, "cancel", reason)
            return
        if action.name == "priority" and action.priority is not None:
            job.priority = action.priority
            self.__queued.priorities.add(job.priority)
        elif action.name == "requeue" and (action.whole_workflow or not job.name):
            self.__requeue(view, job, task)
        if job.waiting_units:
            self.__allocation.wanting.remove(job)
            self.__allocation.wanting.add(job, job.key)
        view.apply(action)
        if job.name and job.requeued_at == view.now and not job.running:
            self.__preemption.dissolve(job)

    def __requeue(self, view: View, job: HpcJob, task: Job) -> None:
        """Send a job that is running or has ended to the back. A workflow's requeue comes once for each task."""
        if job.requeued_at != view.now and (job in self.__allocation.started or not job.waiting_units):
            job.requeued_at, job.since = view.now, (view.now, *job.since[1:])
            job.requeues += 1
        if job.requeues:
            view.annotate(task, "requeue_count", job.requeues)

    # One pass

    def decide(self, view: View) -> None:
        """Make one pass of the chosen mode, and explain the waits."""
        short = self.__pass()
        if self.__allocation.wanting.front:
            self.__explain(view, short)

    def __explain(self, view: View, short: list[HpcJob]) -> None:
        """Give their own reasons to the jobs that are `short` or growing. All others wait for those ahead of them."""
        if not self.__allocation.has_workflows:
            for job in short:
                if job.waiting_units:
                    view.explain(job.sample, self.__reason(view, job))
            view.explain_rest(reasons.QUEUE_ORDER)
            return
        before, self.__explained = self.__explained, {}
        wanting, started = self.__allocation.wanting.keys, self.__allocation.started
        growing = [job for job in started if job.waiting_units]
        for job in short + growing:
            if job not in wanting:
                continue
            if job.name:
                view.explain_rest(self.__reason(view, job), like=job.next_task)
                self.__explained[job] = job.next_task
            else:
                view.explain(job.next_task, self.__reason(view, job))
        for job, task in before.items():
            if job not in self.__explained:
                view.explain_rest(reasons.QUEUE_ORDER, like=task)
        if self.__lone_task:
            view.explain_rest(reasons.QUEUE_ORDER, like=self.__lone_task)

    def __reason(self, view: View, job: HpcJob) -> Reason:
        """Return why the job's next task waits."""
        task, is_running = job.next_task, job in self.__allocation.started
        if not (job.name or self.__preemption.marks or self.__is_extended) and task.cores > view.free_cores:
            return view.shortage(task)
        if self.__preemption.marks and self.__preemption.is_pending(job):
            return PREEMPTING
        if is_running and (not job.grows or job.units + job.need(task) > job.maximum):
            return AT_MAXIMUM
        if not view.fits(task, grow=True):
            return view.shortage(task)
        if is_running:
            return AT_SHARE if self.mode == "balanced" else reasons.QUEUE_ORDER
        pools = self.__allocation.pools(job, task)
        if any(self.__allocation.has_room(job, job.to_start, pool) for pool in pools):
            return reasons.QUEUE_ORDER
        return BELOW_MINIMUM
