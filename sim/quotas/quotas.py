"""Counts what the jobs under each limit have, and holds back the waiting jobs that would pass one."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from math import inf

from sim.cluster.nodes import nodes_within
from sim.execution.lifecycle import Lifecycle
from sim.kernel.ranges import Bounds, size
from sim.model.job import Job
from sim.model.limits import RESOURCES, Limit
from sim.model.reasons import Reason
from sim.state.quota import Check, Gauge, Quota
from sim.state.records import EXPECTED, Attempt, JobRecord
from sim.state.run_state import RunState


class Quotas:
    """Keeps every job's quota up to date. It subscribes only once a job has been given limits."""

    def __init__(self, state: RunState, lifecycle: Lifecycle) -> None:
        """Begin with no limit."""
        self._state = state
        self._lifecycle = lifecycle
        self._sources: list[Callable[[Job], Iterable[Limit]]] = []
        self._gauges: dict[tuple[Hashable, str], Gauge] = {}
        self._quotas: dict[tuple[Hashable, ...], Quota] = {}

    def follow(self, limits_of: Callable[[Job], Iterable[Limit]]) -> None:
        """Give each job that is submitted from now on the limits that this function returns, besides any others."""
        if not self._sources:
            self._state.signals.job_submitted.append(self._attach)
        self._sources.append(limits_of)

    def _attach(self, record: JobRecord) -> None:
        """Put a job under its limits, and reject it if too many are submitted already."""
        if record.stage is not EXPECTED or record.quota is not None:
            return
        quota = self._give_quota(record)
        if quota is None:
            return
        refusals = [check.reason for check in quota.submissions if check.is_passed()]
        self._job_reopened(record)
        if refusals:
            self._lifecycle.close(record, "rejected", refusals[0])

    def inherit(self, attempt: Attempt) -> None:
        """Count an attempt that began before the policy took over, even if it passes a limit."""
        self._give_quota(attempt.record)
        self._job_reopened(attempt.record)
        self._charge(attempt, +1)

    def _give_quota(self, record: JobRecord) -> Quota | None:
        limits = tuple([limit for limits_of in self._sources for limit in limits_of(record.job)])
        if limits and not self._quotas:
            self._subscribe()
        record.quota = self._quota_for(record.job, limits) if limits else None
        return record.quota

    def _subscribe(self) -> None:
        signals = self._state.signals
        self._state.is_restricted = True
        signals.attempt_placed.append(self._attempt_placed)
        signals.attempt_released.append(self._attempt_released)
        signals.job_closed.append(self._job_closed)
        signals.job_reopened.append(self._job_reopened)

    def _quota_for(self, job: Job, limits: tuple[Limit, ...]) -> Quota:
        for limit in limits:
            if not isinstance(limit, Limit) or limit.resource not in RESOURCES:
                raise self._state.policy_error(job, f"gave it {limit!r}; give a Limit on one of {', '.join(RESOURCES)}")
        needs = tuple([_least_of(job, limit.resource) for limit in limits])
        key = (limits, needs, bool(job.nodes))
        quota = self._quotas.get(key)
        if quota is None:
            quota = self._quotas[key] = self._make_quota(limits, needs, bool(job.nodes))
        return quota

    def _make_quota(self, limits: tuple[Limit, ...], needs: tuple[int, ...], takes_whole_nodes: bool) -> Quota:
        checks: dict[Gauge, Check] = {}
        for limit, needed in zip(limits, needs, strict=True):
            gauge = self._gauges.setdefault((limit.group, limit.resource), Gauge(limit.resource))
            if gauge not in checks or limit.most < checks[gauge].most:
                checks[gauge] = Check(gauge, limit, needed, takes_whole_nodes or limit.resource != "nodes")
        on_running = [check for gauge, check in checks.items() if gauge.resource != "submitted"]
        on_open = [check for gauge, check in checks.items() if gauge.resource == "submitted"]
        return Quota(on_running, on_open, self._state.waits.cohort_apart(self._state.agenda.now))

    # Asking

    def passed_on(self, record: JobRecord, cores: Bounds) -> Reason | None:
        """Return the reason of the first limit that the job would pass on just these cores, if there is one."""
        quota = record.quota
        if quota is None:
            return None
        if quota.reason is not None:
            return quota.reason
        for check in quota.checks:
            gauge, more = check.gauge, 0
            if gauge.resource == "cores":
                more = size(cores)
            elif gauge.resource == "nodes":
                more = len([node for node in self._nodes_of(cores) if node not in gauge.jobs_by_node])
            if gauge.used + more > check.most:
                return check.reason
        return None

    def within_limits(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Yield the waiting jobs that no limit holds back when their turn comes. It stops once all are held back."""
        state = self._state
        for job in jobs:
            quota: Quota | None = state.record_of(job).quota
            if quota is None or quota.reason is None:
                yield job
            elif state.held_back == len(state.queue):
                return

    def _nodes_of(self, cores: Bounds) -> Iterable[int]:
        return nodes_within(self._state.layout.touched_nodes(cores))

    # Counting

    def _job_reopened(self, record: JobRecord) -> None:
        quota = record.quota
        if quota is None:
            return
        self._count_open(quota, +1)
        if quota.open == 1:
            for check in quota.checks:
                if check.most < inf:
                    check.gauge.quotas[quota] = None
            self._refresh(quota)

    def _job_closed(self, record: JobRecord) -> None:
        quota = record.quota
        if quota is None:
            return
        self._count_open(quota, -1)
        if not quota.open:
            for check in quota.checks:
                check.gauge.quotas.pop(quota, None)

    def _count_open(self, quota: Quota, sign: int) -> None:
        quota.open += sign
        for check in quota.submissions:
            check.gauge.used += sign

    def _attempt_placed(self, attempt: Attempt) -> None:
        self._charge(attempt, +1)

    def _attempt_released(self, attempt: Attempt) -> None:
        self._charge(attempt, -1)

    def _charge(self, attempt: Attempt, sign: int) -> None:
        quota = attempt.record.quota
        if quota is None:
            return
        near_limit = []
        for check in quota.checks:
            gauge, before = check.gauge, check.gauge.used
            if gauge.resource == "nodes":
                self._charge_nodes(gauge, attempt.cores, sign)
            else:
                gauge.used += sign * (attempt.count if gauge.resource == "cores" else check.needed)
            if max(before, gauge.used) > gauge.safe_up_to:
                near_limit.append(gauge)
        for gauge in near_limit:
            for other in gauge.quotas:
                self._refresh(other)

    def _charge_nodes(self, gauge: Gauge, cores: Bounds, sign: int) -> None:
        jobs_by_node = gauge.jobs_by_node
        for node in self._nodes_of(cores):
            jobs_by_node[node] = jobs_by_node.get(node, 0) + sign
            if not jobs_by_node[node]:
                del jobs_by_node[node]
        gauge.used = len(jobs_by_node)

    def _refresh(self, quota: Quota) -> None:
        reason = quota.first_passed()
        if reason is quota.reason:
            return
        if reason is None:
            self._state.held_back -= quota.queued
        elif quota.reason is None:
            self._state.held_back += quota.queued
        quota.reason = reason
        self._state.waits.overrule(quota.cohort, self._state.agenda.now, reason)


def _least_of(job: Job, resource: str) -> int:
    """The least of a resource that the job has while it runs."""
    if resource == "cores":
        return job.cores
    if resource == "nodes":
        return job.nodes or job.node_count or 1
    if resource == "gpus":
        return job.gpus or 0
    if resource == "memory":
        return job.memory or 0
    return 1
