"""The scheduler's view, and every command that a policy can give through it."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Literal

from sim.api.actions import Actions
from sim.api.power import PowerControls
from sim.api.queries import NodeList
from sim.base.units import format_time
from sim.cluster.demand import Demand, narrowed
from sim.cluster.nodes import Nodes
from sim.cluster.shares import Share
from sim.energy.switching import Switching
from sim.execution.estimates import Estimates
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import STOPS, Runner
from sim.failures.detector import Detector
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model import reasons
from sim.model.action import Action
from sim.model.job import Job, Owner
from sim.model.limits import Limit
from sim.model.reasons import Reason, as_reason
from sim.moulding.sizes import Sizes
from sim.planning.profile import Profile
from sim.planning.reservations import Reservations
from sim.planning.slot import Slot
from sim.quotas.quotas import Quotas
from sim.state.records import DONE, EXPECTED, QUEUED, RUNNING, SET_ASIDE, Attempt, JobRecord
from sim.state.run_state import RunState
from sim.workflows.dependencies import Dependencies
from sim.workflows.task_groups import TaskGroups

_SHORTAGES = {each.name for each in (reasons.NO_CORES, reasons.NO_NODES, reasons.NO_MEMORY, reasons.NO_GPUS)}
_NO_ROOM = "started it on resources that are busy or too few; ask view.fits() first"


class View(PowerControls):
    """What the scheduler knows. Commands act at once, and an illegal one raises `PolicyError`."""

    def __init__(
        self,
        state: RunState,
        lifecycle: Lifecycle,
        runner: Runner,
        estimates: Estimates,
        groups: TaskGroups,
        dependencies: Dependencies,
        detector: Detector,
        actions: Actions,
        switching: Switching | None,
        sizes: Sizes,
        quotas: Quotas,
    ) -> None:
        """Keep the state, and the parts to which commands are passed down. The engine makes the view."""
        super().__init__(state, estimates, groups, dependencies, sizes, quotas)
        self._lifecycle = lifecycle
        self._runner = runner
        self._detector = detector
        self._actions = actions
        self._log = state.waits
        self._switching = switching
        self._narrowed: dict[tuple[Demand, Nodes], Demand] = {}

    def start(
        self,
        job: Job,
        *,
        among: NodeList | None = None,
        whole_nodes: NodeList | None = None,
        slot: Slot | None = None,
        shares: list[Share] | None = None,
        grow: bool = False,
        cores: int | None = None,
    ) -> None:
        """Start a queued job by first fit in node order, or as one of the keywords says.

        `among` lists the nodes to pick from, best first. `whole_nodes` gives it all of those, and
        whatever it holds. `slot` is a profile's slot that begins now. `shares` gives the node, the cores
        and the GPUs of each of its parts. With `grow`, a task may take free cores beyond its workflow's hold,
        which they then belong to. `cores` is a size from the job's `min_cores` to its `max_cores`, for this attempt.
        """
        state, pool = self._state, self._pool
        record = state.record_of(job)
        if record.stage is not QUEUED:
            raise state.policy_error(job, f"started it while it is {record.stage}")
        if not state.deciding:
            raise state.policy_error(job, "started it outside a decision; only decide() may start jobs")
        if cores is not None and cores != job.cores:
            self._start_at_size(record, cores, among, (whole_nodes, slot, shares) == (None,) * 3, grow)
            return
        is_plain = among is whole_nodes is None and shares is None and not state.is_restricted
        is_plain = is_plain and (slot is None or slot._is_only_a_time(job, self._agenda.now))
        if not (is_plain and self._takes_first_cores(record) and job.cores <= pool.free_count):
            self._place_and_start(record, among, whole_nodes, slot, shares, grow)
        elif state.power is None or not state.power.orders_nodes():
            self._runner.launch(record, pool.take_first(job.cores), job.cores)
        else:
            taken = state.power.first_cores(job.cores)
            pool.take_free(taken, job.cores)
            self._runner.launch(record, taken, job.cores)

    def _place_and_start(
        self,
        record: JobRecord,
        among: NodeList | None,
        whole_nodes: NodeList | None,
        slot: Slot | None,
        shares: list[Share] | None,
        grow: bool,
    ) -> None:
        job, pool = record.job, self._pool
        if (among is not None) + (whole_nodes is not None) + (slot is not None) + (shares is not None) > 1:
            raise self._state.policy_error(job, "gave more than one of among, whole_nodes, slot and shares")
        hold = pool.holds.get(job)
        if whole_nodes is not None:
            grant = self._find_whole(record, whole_nodes)
            self._check_start(record, grant and grant[2])
            assert grant is not None
            new, new_count, cores, count = grant
            pool.take_with_hold(job, new, new_count)
            self._runner.launch(record, cores, count, (), hold)
            return
        placement = self._find(record, among, slot, grow) if shares is None else self._on_shares(record, shares)
        self._check_start(record, placement and placement.cores)
        if placement is None or not pool.take(job, placement):
            raise self._state.policy_error(job, _NO_ROOM)
        self._runner.launch(record, placement.cores, ranges.size(placement.cores), placement.extras, hold)

    def _start_at_size(self, record: JobRecord, cores: int, among: NodeList | None, is_alone: bool, grow: bool) -> None:
        job, placement = record.job, self._find_at_size(record, cores, among, is_alone, grow, ())
        self._check_start(record, placement and placement.cores, is_moulded=True)
        hold = self._pool.holds.get(job)
        if placement is None or not self._pool.take(job, placement):
            raise self._state.policy_error(job, _NO_ROOM)
        self._sizes.mould(record, placement.cores, int(cores))
        self._runner.launch(record, placement.cores, ranges.size(placement.cores), placement.extras, hold)

    def _check_start(self, record: JobRecord, cores: Bounds | None, is_moulded: bool = False) -> None:
        """Refuse a start that found no cores, or whose cores a limit, a reservation or the cap rules out."""
        if cores is None:
            raise self._state.policy_error(record.job, _NO_ROOM)
        if self._state.is_restricted and (bar := self._barred(record, cores, is_moulded)):
            raise self._state.policy_error(record.job, f"started it in spite of {bar.name}; ask view.fits() first")

    def profile(self, *, by_node: bool = False, max_jobs: Mapping[int, int] | None = None) -> Profile:
        """Return a fresh plan of the future. It counts cores where that is exact, unless `by_node` is set.

        `max_jobs` gives, by node, the most jobs that the plan may have on it at once.
        """
        return Profile(self._state, self.start, by_node, max_jobs)

    def reservations(self) -> Reservations:
        """Return an empty plan that lasts from one decision to the next, for a slot for every waiting job."""
        return Reservations(self._state, self.start)

    def backfill(self, jobs: Iterable[Job], *, by: float = inf) -> list[Job]:
        """Go through these waiting jobs in order, start each that delays none before it, and return those.

        A job that cannot start is kept clear of only if its earliest slot begins by the time `by`.
        """
        if self.queue.fewest_cores > self._pool.free_count:
            return []
        return self.profile()._backfill(list(jobs), by)

    def restrict(self, job: Job, nodes: NodeList) -> None:
        """Narrow the nodes that a job may use, in `on_submit`. If too few are left it is rejected as too large."""
        state, record = self._state, self._state.record_of(job)
        if record.stage is not EXPECTED:
            raise state.policy_error(job, f"restricted its nodes while it is {record.stage}; do that in on_submit")
        allowed = self._nodes_of(self._cores_of(nodes))
        key = (record.demand, allowed)
        if key not in self._narrowed:
            self._narrowed[key] = narrowed(self._layout, record.demand, allowed._bounds)
            state.demands.add(self._narrowed[key])
        record.demand = state.jobs.narrowed[job.row] = self._narrowed[key]
        self._estimates.refresh(record)

    def set_limits(self, limits_of: Callable[[Job], Iterable[Limit]]) -> None:
        """Name, in `setup`, the function that gives each job its limits as it is submitted.

        While a job would pass one it does not fit, gets no slot, and waits for that limit's reason.
        """
        self._quotas.follow(limits_of)

    def reject(self, job: Job, reason: Reason | str = reasons.REFUSED) -> None:
        """End a job that is not running as `rejected`."""
        record = self._state.record_of(job)
        if record.stage in (RUNNING, DONE):
            raise self._state.policy_error(job, f"rejected it while it is {record.stage}")
        self._state.announce_time()
        self._lifecycle.close(record, "rejected", as_reason(reason))

    def stop(
        self,
        job: Job,
        then: Literal["requeue", "pause", "cancel", "fail", "timeout", "complete"] = "requeue",
        *,
        at: float | None = None,
        grace: float = 0,
        keep_progress: bool | None = None,
        checkpoint: bool = False,
        reason: Reason | str = reasons.STOPPED,
    ) -> None:
        """Stop a running job, now or `at` a later time if it still runs then; or end a waiting one.

        By default only a pause keeps the work done since the last checkpoint. With `grace`, the job
        can no longer complete, but keeps its resources for so long. With `checkpoint`, it keeps them for the
        setting `checkpoint_cost`, and that saves its work.
        """
        state, record = self._state, self._state.record_of(job)
        if then not in STOPS:
            raise state.policy_error(job, f"stopped it with then={then!r}; choose from {', '.join(STOPS)}")
        state.announce_time()
        reason = as_reason(reason)
        if record.stage in (QUEUED, SET_ASIDE) and at is None and then not in ("requeue", "pause"):
            self._lifecycle.close(record, STOPS[then], None if then == "complete" else reason)
        elif record.stage is not RUNNING or record.attempt is None:
            raise state.policy_error(job, f"stopped it while it is {record.stage}")
        elif checkpoint:
            if grace or keep_progress is False or at not in (None, self.now):
                what = "stopped it with checkpoint, which goes with neither `at`, grace nor losing progress"
                raise state.policy_error(job, what)
            self._stop_after_checkpoint(record.attempt, then, reason)
        else:
            keeps = then == "pause" if keep_progress is None else keep_progress
            self._stop_attempt(record.attempt, then, reason, keeps, at, grace)

    def _stop_after_checkpoint(self, attempt: Attempt, then: str, reason: Reason) -> None:
        self._state.used_settings.update(("checkpoint_cost", "restart_cost"))
        if not self._state.rules.checkpoint_cost or attempt in self._state.running.claims:
            self._stop_attempt(attempt, then, reason, True, None, 0)
        elif attempt.end is None and not attempt.pending_stop:
            self._runner.stop_after_checkpoint(attempt, then, reason)

    def _stop_attempt(
        self, attempt: Attempt, then: str, reason: Reason, keeps: bool, at: float | None, grace: float
    ) -> None:
        job = attempt.record.job
        if keeps:
            self._state.used_settings.add("restart_cost")
        if grace and (at is not None or keeps):
            raise self._state.policy_error(
                job, "stopped it with grace, which goes with neither `at` nor keeping progress"
            )
        if grace:
            self._runner.stop_after_grace(attempt, then, reason, self._later(job, self.now + grace))
        elif at is not None and at != self.now:
            self._runner.stop_at(self._later(job, at), attempt, then, reason, keeps)
        elif attempt.end is None:
            self._runner.stop(attempt, then, reason, keeps)

    def defer(self, job: Job, until: float, reason: Reason | str) -> None:
        """Take a job out of the queue until a later time, when it returns to its place. It waits for this reason."""
        record = self._state.record_of(job)
        if record.stage is not QUEUED:
            raise self._state.policy_error(job, f"deferred it while it is {record.stage}")
        self._state.announce_time()
        self._lifecycle.block(record, as_reason(reason), self._later(job, until) - self._agenda.now)

    def resume(self, job: Job) -> None:
        """Return a paused job to its old place in the queue."""
        record = self._state.record_of(job)
        if reasons.PAUSED not in record.blocks:
            raise self._state.policy_error(job, "resumed it although it is not paused")
        self._lifecycle.unblock(record, reasons.PAUSED)

    def apply(self, action: Action) -> None:
        """Do what a user asked, which `on_action` may have put off."""
        self._state.announce_time()
        self._actions.apply(action)

    def restart_renewals(self, node: int, *, every: float | None = None) -> bool:
        """Have the node renew its lease now, and count its interval (or `every`) from now. False if it is silent."""
        if type(node) is not int or not 0 <= node < len(self._layout.nodes):
            self._cores_of([node])
        if every is not None and not 0 < every < inf:
            raise self._state.policy_error(None, f"asked for renewals every {every!r}; give seconds above 0")
        return self._detector.restart_renewals(node, every)

    def hold(self, owner: Owner, nodes: NodeList, *, cores: int | None = None, sockets: int | None = None) -> None:
        """Add these idle nodes, or so many of their free cores or sockets, to the hold of a queued job or a workflow.

        A job's hold ends when it leaves the queue. A workflow's tasks start only inside its hold, and
        their cores go back to it.
        """
        state, job = self._state, None if isinstance(owner, str) else owner
        if isinstance(owner, str):
            if not self._groups.open[owner]:
                raise state.policy_error(None, f"held resources for workflow {owner!r}, which has no open task")
            state.running.forget_releases()
        elif state.record_of(owner).stage is not QUEUED:
            raise state.policy_error(job, f"held resources for it while it is {state.record_of(owner).stage}")
        chosen = self._free_cores_for_hold(self._cores_of(nodes), cores, sockets)
        if chosen is None:
            raise state.policy_error(job, f"held resources for {owner!r} that are not free")
        if not state.deciding:
            state.announce_time()
        self._pool.hold(owner, chosen)
        if state.power is not None:
            state.power.end_idleness(chosen)
        if job and state.health.silent_cores:
            self._detector.hold_granted(state.jobs.records[job.row], self._pool.holds[job])

    def _free_cores_for_hold(self, wanted: Bounds, cores: int | None, sockets: int | None) -> Bounds | None:
        """All of `wanted`, or its first free sockets or cores; None if these are not free."""
        free = wanted if wanted == self._pool.free else ranges.intersection(wanted, self._pool.free)
        if sockets is not None:
            whole = [(low, high) for span in ranges.pairs(free) for _, low, high in self._layout.whole_sockets(*span)]
            if not 0 < sockets <= len(whole):
                return None
            wanted = free = ranges.merge(whole[:sockets])
        if cores is None:
            return free if free == wanted else None
        return ranges.take_first(free, cores) if 0 < cores <= ranges.size(free) else None

    def release(self, owner: Owner, nodes: NodeList | None = None, *, cores: int | None = None) -> None:
        """End a hold, or only give back its idle cores on these nodes, or so many of them."""
        hold = self._pool.holds.get(owner)
        if hold is None:
            return
        self._state.announce_time()
        self._state.running.forget_releases()
        if nodes is None and cores is None:
            self._pool.release(owner)
            return
        idle = hold.cores[:] if nodes is None else ranges.intersection(hold.cores, self._cores_of(nodes))
        if cores is not None and not 0 < cores <= ranges.size(idle):
            job = None if isinstance(owner, str) else owner
            raise self._state.policy_error(job, f"released {cores} cores that {owner!r} does not hold idle")
        self._pool.release(owner, idle if cores is None else ranges.take_first(idle, cores))

    def _leave_open(self) -> None:
        self._state.is_left_open = True

    def wake_at(self, time: float | None) -> None:
        """Ask for a decision at a later time. There is one alarm: this replaces it, and None clears it."""
        self._agenda.set_alarm(inf if time is None or time == inf else self._later(None, time))

    def explain(self, job: Job, reason: Reason | str) -> None:
        """Say why a queued job waits. The reason holds until it is changed."""
        log = self._log
        if self._pool.stopping_count and as_reason(reason).name in _SHORTAGES and self._lacks_only_stopping(job):
            reason = reasons.SHUTTING_DOWN
        if job not in log.own or log.own[job][0] is not reason:
            record = self._state.record_of(job)
            if record.stage is not QUEUED:
                raise self._state.policy_error(job, f"explained its wait while it is {record.stage}")
            log.explain(job, record.cohort, self._agenda.now, as_reason(reason))
        log.fresh.add(job)

    def explain_rest(self, reason: Reason | str, *, like: Job | None = None, small: Reason | str | None = None) -> None:
        """Give one reason to every job not explained in this decision, or to those in the cohort of `like`.

        Those of them that need no more cores than are free now get the reason `small` instead, if it is given.
        """
        log, why = self._log, reason if type(reason) is Reason else as_reason(reason)
        if self._pool.stopping_count and why.name in _SHORTAGES:
            self._explain_shutdowns(like, small is not None)
        shared = why if small is None or not self._pool.free_count else log.by_size(why, small, self._pool.free_count)
        if shared is not log.shared or len(log.own) > len(log.fresh):
            cohort = None if like is None else self._state.record_of(like).cohort
            log.explain_rest(self._agenda.now, shared, cohort)

    def _explain_shutdowns(self, like: Job | None, spares_small: bool) -> None:
        """Single out those of the rest that would fit but for the nodes that are shutting down."""
        state, free = self._state, self._pool.free_count
        within_reach = free + self._pool.stopping_count + self._pool.held_count
        if self.queue.fewest_cores > within_reach:
            return
        cohort = None if like is None else state.record_of(like).cohort
        for job in self.queue:
            if job.cores > within_reach or job in self._log.fresh or (spares_small and job.cores <= free):
                continue
            if (cohort is None or state.record_of(job).cohort is cohort) and self._lacks_only_stopping(job):
                self.explain(job, reasons.SHUTTING_DOWN)

    def annotate(self, job: Job, column: str, value: object) -> None:
        """Set the job's cell in a column of the policy's own in `result.jobs`."""
        self._state.annotations.setdefault(column, {})[self._state.record_of(job).job.row] = value

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a figure of the policy's own in `result.summary`."""
        self._state.counters[name] = self._state.counters.get(name, 0) + amount

    def warn(self, text: str) -> None:
        """Add to `result.warnings`, once."""
        self._state.warn_of_policy(text)

    def _later(self, job: Job | None, time: float) -> float:
        if not self._agenda.now < time < inf:
            raise self._state.policy_error(job, f"named the time {format_time(time)}, which does not lie ahead")
        return float(time)
