"""The scheduler's view, and every command that a policy can give through it."""

from math import inf
from typing import Literal

from sim.api.queries import NodeList, Queries
from sim.base.units import format_time
from sim.cluster.demand import narrowed
from sim.cluster.placement import Placement, charge, has_room, is_feasible
from sim.execution.runner import STOPS
from sim.kernel import ranges
from sim.model import reasons
from sim.model.action import Action
from sim.model.job import Job, Owner
from sim.model.reasons import Reason, as_reason
from sim.planning.profile import Slot
from sim.state.agenda import LIMIT
from sim.state.records import DONE, EXPECTED, QUEUED, RUNNING, SET_ASIDE, Attempt


class View(Queries):
    """What the scheduler knows. Commands act at once, and an illegal one raises `PolicyError`."""

    def start(
        self,
        job: Job,
        *,
        among: NodeList | None = None,
        whole_nodes: NodeList | None = None,
        slot: Slot | None = None,
        grow: bool = False,
    ) -> None:
        """Start a queued job by first fit in node order, or as one of the keywords says.

        `among` lists the nodes to pick from, best first. `whole_nodes` gives it all of those, and
        whatever it holds. `slot` is a profile's slot that begins now. With `grow`, a task may take free
        cores beyond its workflow's hold, which they then belong to.
        """
        engine, pool = self._engine, self._pool
        record = engine.record_of(job)
        if record.stage is not QUEUED:
            raise engine.illegal(job, f"started it while it is {record.stage}")
        if not engine.deciding:
            raise engine.illegal(job, "started it outside a decision; only decide() may start jobs")
        simple = record.demand.any_cores and among is whole_nodes is None and not pool.holds
        if slot is not None:
            simple = simple and slot._is_only_a_time(job, self._agenda.now)
        if simple and self._first_fit and job.cores <= pool.free_count:
            pool.free_count -= job.cores
            engine.runner.launch(record, ranges.take_first(pool.free, job.cores), job.cores)
            return
        if (among is not None) + (whole_nodes is not None) + (slot is not None) > 1:
            raise engine.illegal(job, "gave more than one of among, whole_nodes and slot")
        hold = pool.holds.get(job)
        if whole_nodes is not None:
            if grant := self._find_whole(record, whole_nodes):
                new, new_count, cores, count = grant
                pool.allocate(job, new, new_count, with_hold=True)
                engine.runner.launch(record, cores, count, (), hold)
                return
        elif (placement := self._find(record, among, slot, grow)) and self._can_lend(job, placement):
            count = ranges.size(placement.cores)
            pool.allocate(job, placement.cores, count, with_hold=False)
            charge(pool.used, placement.extras, +1)
            engine.runner.launch(record, placement.cores, count, placement.extras, hold)
            return
        raise engine.illegal(job, "started it on resources that are busy or too few; ask view.fits() first")

    def _can_lend(self, job: Job, placement: Placement) -> bool:
        """The last word before a start, however its placement was found."""
        return self._pool.can_give(job, placement.cores) and has_room(self._layout, placement.extras, self._pool.used)

    def restrict(self, job: Job, nodes: NodeList) -> None:
        """Narrow the nodes that a job may use, in `on_submit`. If too few are left it is rejected as too large."""
        engine, record = self._engine, self._engine.record_of(job)
        if record.stage is not EXPECTED:
            raise engine.illegal(job, f"restricted its nodes while it is {record.stage}; do that in on_submit")
        if (key := (record.demand, self._nodes_of(self._cores_of(nodes)))) not in self._narrowed:
            demand = self._narrowed[key] = narrowed(self._layout, record.demand, key[1]._bounds)
            if demand is not record.demand and is_feasible(self._layout, demand):
                engine.lifecycle.feasible.add(demand)
                self.any_node_will_do = self._any_cores = self._countable = False
        record.demand = engine.roster.narrowed[job.row] = self._narrowed[key]
        engine.estimates.refresh(record)

    def reject(self, job: Job, reason: Reason | str = reasons.REFUSED) -> None:
        """End a job that is not running as `rejected`."""
        record = self._engine.record_of(job)
        if record.stage in (RUNNING, DONE):
            raise self._engine.illegal(job, f"rejected it while it is {record.stage}")
        self._engine.lifecycle.close(record, "rejected", as_reason(reason))

    def stop(
        self,
        job: Job,
        then: Literal["requeue", "pause", "cancel", "fail", "timeout", "complete"] = "requeue",
        *,
        at: float | None = None,
        grace: float = 0,
        keep_progress: bool | None = None,
        reason: Reason | str = reasons.STOPPED,
    ) -> None:
        """Stop a running job, now or `at` a later time if it still runs then; or end a waiting one.

        By default only a pause keeps the work done since the last checkpoint. With `grace`, the job
        can no longer complete, but keeps its resources for so long.
        """
        engine, record = self._engine, self._engine.record_of(job)
        if then not in STOPS:
            raise engine.illegal(job, f"stopped it with then={then!r}; choose from {', '.join(STOPS)}")
        reason, keep = as_reason(reason), then == "pause" if keep_progress is None else keep_progress
        if record.stage in (QUEUED, SET_ASIDE) and at is None and then not in ("requeue", "pause"):
            engine.lifecycle.close(record, STOPS[then], None if then == "complete" else reason)
            return
        if record.stage is not RUNNING or record.attempt is None:
            raise engine.illegal(job, f"stopped it while it is {record.stage}")

        def stop(attempt: Attempt) -> None:
            if attempt.end is None:
                engine.runner.stop(attempt, then, reason, keep)

        if grace and (at is not None or keep):
            raise engine.illegal(job, "stopped it with grace, which goes with neither `at` nor keeping progress")
        if grace:
            engine.runner.stop_after_grace(record.attempt, then, reason, self._later(job, self.now + grace))
        elif at is None or at == self.now:
            stop(record.attempt)
        else:
            self._agenda.at(self._later(job, at), LIMIT, stop, record.attempt)

    def resume(self, job: Job) -> None:
        """Return a paused job to its old place in the queue."""
        record = self._engine.record_of(job)
        if reasons.PAUSED not in record.blocks:
            raise self._engine.illegal(job, "resumed it although it is not paused")
        self._engine.lifecycle.unblock(record, reasons.PAUSED)

    def apply(self, action: Action) -> None:
        """Do what a user asked, which `on_action` may have put off."""
        self._engine.actions.apply(action)

    def restart_renewals(self, node: int, *, every: float | None = None) -> bool:
        """Have the node renew its lease now, and count its interval (or `every`) from now. False if it is silent."""
        if type(node) is not int or not 0 <= node < len(self._layout.nodes):
            self._cores_of([node])
        if every is not None and not 0 < every < inf:
            raise self._engine.illegal(None, f"asked for renewals every {every!r}; give seconds above 0")
        return self._engine.detector.restart_renewals(node, every)

    def hold(self, owner: Owner, nodes: NodeList, *, cores: int | None = None, sockets: int | None = None) -> None:
        """Add these idle nodes, or so many of their free cores or sockets, to the hold of a queued job or a workflow.

        A job's hold ends when it leaves the queue. A workflow's tasks start only inside its hold, and
        their cores go back to it.
        """
        engine, job = self._engine, None if isinstance(owner, str) else owner
        if isinstance(owner, str):
            if not engine.workflows.open[owner]:
                raise engine.illegal(None, f"held resources for workflow {owner!r}, which has no open task")
            engine.runner.releases = None
        elif (stage := engine.record_of(owner).stage) is not QUEUED:
            raise engine.illegal(job, f"held resources for it while it is {stage}")
        wanted = self._cores_of(nodes)
        free = wanted if wanted == self._pool.free else ranges.intersection(wanted, self._pool.free)
        if sockets is not None:
            whole = [(low, high) for span in ranges.pairs(free) for _, low, high in self._layout.whole_sockets(*span)]
            wanted = ranges.merge(whole[:sockets])
            free = wanted if 0 < sockets <= len(whole) else [0, 0]
        if free != wanted if cores is None else not 0 < cores <= ranges.size(free):
            raise engine.illegal(job, f"held resources for {owner!r} that are not free")
        self._pool.hold(owner, free if cores is None else ranges.take_first(free, cores))
        if job and engine.health.silent_cores:
            engine.detector.hold_granted(engine.records[job.row], self._pool.holds[job])

    def release(self, owner: Owner, nodes: NodeList | None = None, *, cores: int | None = None) -> None:
        """End a hold, or only give back its idle cores on these nodes, or so many of them."""
        if (hold := self._pool.holds.get(owner)) is None:
            return
        self._engine.runner.releases = None
        if nodes is None and cores is None:
            self._pool.release(owner)
            return
        idle = hold.cores[:] if nodes is None else ranges.intersection(hold.cores, self._cores_of(nodes))
        if cores is not None and not 0 < cores <= ranges.size(idle):
            job = None if isinstance(owner, str) else owner
            raise self._engine.illegal(job, f"released {cores} cores that {owner!r} does not hold idle")
        self._pool.release(owner, idle if cores is None else ranges.take_first(idle, cores))

    def wake_at(self, time: float | None) -> None:
        """Ask for a decision at a later time. There is one alarm: this replaces it, and None clears it."""
        self._engine.set_alarm(None if time is None or time == inf else self._later(None, time))

    def explain(self, job: Job, reason: Reason | str) -> None:
        """Say why a queued job waits. The reason holds until it is changed."""
        log = self._log
        if job not in log.own or log.own[job][0] is not reason:
            record = self._engine.record_of(job)
            if record.stage is not QUEUED:
                raise self._engine.illegal(job, f"explained its wait while it is {record.stage}")
            log.explain(job, record.cohort, self._agenda.now, as_reason(reason))
        log.fresh.add(job)

    def explain_rest(self, reason: Reason | str, *, like: Job | None = None, small: Reason | str | None = None) -> None:
        """Give one reason to every job not explained in this decision, or to those in the cohort of `like`.

        Those of them that need no more cores than are free now get the reason `small` instead, if it is given.
        """
        log, why = self._log, reason if type(reason) is Reason else as_reason(reason)
        shared = why if small is None or not self._pool.free_count else log.by_size(why, small, self._pool.free_count)
        if shared is not log.shared or len(log.own) > len(log.fresh):
            cohort = None if like is None else self._engine.record_of(like).cohort
            log.explain_rest(self._agenda.now, shared, cohort)

    def annotate(self, job: Job, column: str, value: object) -> None:
        """Set the job's cell in a column of the policy's own in `result.jobs`."""
        self._engine.notes.setdefault(column, {})[self._engine.record_of(job).job.row] = value

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a figure of the policy's own in `result.summary`."""
        self._engine.counters[name] = self._engine.counters.get(name, 0) + amount

    def warn(self, text: str) -> None:
        """Add to `result.warnings`, once."""
        if (line := f"policy {self._engine.choices.label}: {text}") not in self._engine.warnings:
            self._engine.warnings.append(line)

    def _later(self, job: Job | None, time: float) -> float:
        if not self._agenda.now < time < inf:
            raise self._engine.illegal(job, f"named the time {format_time(time)}, which does not lie ahead")
        return float(time)
