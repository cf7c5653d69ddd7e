"""The simulation: all its state, and the loop over instants."""

from collections.abc import Callable
from heapq import heappop
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from sim.api.actions import Actions
from sim.api.scheduler import Scheduler, overridden
from sim.api.view import View
from sim.base.errors import InputError, PolicyError
from sim.base.units import format_time
from sim.cluster.cluster import Cluster
from sim.cluster.layout import Layout
from sim.execution.estimates import Estimates
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.failures.crashes import Crashes
from sim.failures.detector import Detector
from sim.failures.outages import Outages
from sim.kernel.ticks import TICK, snap
from sim.model import reasons
from sim.model.choices import Choices
from sim.model.columns import node_names_in
from sim.model.estimator import NodeAware
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.rules import Rules
from sim.state.agenda import HORIZON, WAKE, Agenda
from sim.state.archive import Archive
from sim.state.health import Health
from sim.state.job_factory import Intake
from sim.state.job_queue import Queue
from sim.state.job_table import Roster
from sim.state.meter import Meter
from sim.state.pool import Pool
from sim.state.records import DONE, QUEUED, Record
from sim.state.splitting import count_parts, parts_table
from sim.state.wait_log import WaitLog
from sim.workflows.dependencies import Dependencies
from sim.workflows.task_groups import Workflows

_PACE_DECISIONS = 125_000
_MOST_IDLE_DECISIONS = 100_000_000
"""What lies further ahead than this, at the policy's pace, is out of reach."""


class Engine:
    # Without slots, CPython slows every access once an instance has 30 attributes.
    __slots__ = (
        "_alarm", "_awaited", "_decisions_left", "_pace", "_quiet", "_unbooked_alarm", "actions", "agenda", "ahead",
        "archive", "arrived", "changed", "choices", "counters", "crashes", "deciding", "dependencies", "detector",
        "draw_numbers", "estimates", "health", "layout", "lifecycle", "meter", "notes", "outages", "pool", "queue",
        "records", "roster", "rules", "runner", "scheduler", "seed", "source", "table", "view", "wait_log",
        "warnings", "workflows", "workload",
    )  # fmt: skip

    def __init__(
        self, table: pd.DataFrame, cluster: Cluster, scheduler: Scheduler, choices: Choices, rules: Rules, seed: int
    ) -> None:
        """`table` is a checked workload of at least one job."""
        self.workload = self.table = table
        self.scheduler = scheduler
        self.rules = rules
        self.seed = seed
        self.choices, estimator = choices, choices.estimator
        tell_apart = estimator.tells_apart if isinstance(estimator, NodeAware) else None
        self.layout = Layout(cluster, node_names_in(table), tell_apart, choices.placement)
        self.roster = self._make_roster()
        self.draw_numbers = np.arange(len(table)) if rules.draws_by_row else np.argsort(self.roster.intake.by_submit)
        """For each row of `table`, which random numbers are its job's: the job's place in order of submission."""
        self.source = np.arange(len(table))
        """For each row of `table` and each record, its row in `workload`; they differ where jobs are split."""
        if split := overridden(scheduler, "split_into_parts"):
            self._split(count_parts(table, self.roster.all(), self.layout, split, choices.label))
        self.records: list[Record] = self.roster.records
        """By row. That of a job which has arrived and not ended is always there."""
        self.archive = Archive(self.layout, len(self.records))
        first_submit = snap(float(table["submit"].min()))

        self.changed = False
        """Whether something that the scheduler knows, other than `arrived`, has changed since its last decision."""
        self.arrived: list[Job] = []
        self.ahead = 0
        """Events to come that rule out a stall: arrivals, retries, listed repairs and user actions."""
        self.deciding = False
        self.notes: dict[str, dict[int, object]] = {}
        self.counters: dict[str, float] = {}
        self.warnings: list[str] = []
        self._awaited = 0
        self._alarm: float | None = None
        self._unbooked_alarm = False
        """Most alarms are replaced before they ring, so one goes on the agenda only when it is the next event."""
        self._quiet: tuple[float, int] | None = None
        self._decisions_left = 1
        """Until the next look at the pace."""
        self._pace: tuple[float, tuple[int, int]] | None = None

        self.agenda = Agenda(first_submit)
        self.pool = Pool(self.layout, self.agenda)
        self.queue = Queue()
        self.wait_log = WaitLog()
        self.estimates: Estimates = Estimates(self, estimator)
        self.workflows: Workflows = Workflows(self)
        self.dependencies: Dependencies = Dependencies(self)
        self.lifecycle: Lifecycle = Lifecycle(self)
        self.runner: Runner = Runner(self)
        self.health: Health = Health(self)
        self.detector: Detector = Detector(self)
        self.outages: Outages = Outages(self)
        self.crashes: Crashes = Crashes(self)
        self.actions: Actions = Actions(self)
        self.meter = Meter(self)
        self.view: View = View(self)
        if rules.horizon is not None:
            if rules.horizon <= first_submit:
                raise InputError(
                    f"horizon: {format_time(rules.horizon)} is not after the first submission, at "
                    f"{format_time(first_submit)}; give a time on the workload's own clock"
                )
            self.agenda.at(rules.horizon, HORIZON, self._finish, reasons.HORIZON)
        for warning in choices.warnings:
            self.view.warn(warning)
        scheduler.setup(self.view)

    def _split(self, counts: Any) -> None:
        if counts.max() > 1:
            self.source, self.table = np.repeat(self.source, counts), parts_table(self.table, counts)
            self.roster = self._make_roster()
            self.draw_numbers = self.draw_numbers[self.source]

    def _make_roster(self) -> Roster:
        return Roster(Intake(self.table, self.layout, self.rules, self.scheduler.priority_when_missing()))

    def advance(self, until: float = inf, decisions: int = 0) -> bool:
        """Run through `until`, or for so many decisions (0: any number). Returns whether it stopped at a decision."""
        agenda, queue, view, lifecycle = self.agenda, self.queue, self.view, self.lifecycle
        running, arrived, fresh = self.runner.running, self.arrived, self.wait_log.fresh
        next_instant, measure = agenda.env.step, self.meter.advance
        decide: Callable[[View], None] = self.scheduler.decide
        if lifecycle.order_changes or self.estimates.corrects:
            decide = self._catch_up_and_decide
        due, bounded = agenda.due, until < inf
        while lifecycle.open:
            if self._unbooked_alarm and self._alarm is not None and self._alarm - TICK < agenda.env.peek():
                self._unbooked_alarm = False
                agenda.at(self._alarm, WAKE, self._ring)
            if not due and not running and not self.ahead:
                self._watch_for_stall()
            if not due:
                if bounded and snap(agenda.env.peek()) > until:
                    return False
                next_instant()
                measure(agenda.now)
                due = agenda.due
            while due:
                _, _, action, subject = heappop(due)
                action(subject)
            if (self.changed or arrived) and lifecycle.open:
                if len(arrived) > 1 and not self.changed:
                    arrived.sort(key=queue._jobs.keys.__getitem__)
                view.only_arrivals = () if self.changed else tuple(arrived)
                arrived.clear()
                if queue._gone:
                    queue._settle()
                self.deciding = True
                decide(view)
                self.deciding = self.changed = False
                if fresh:
                    fresh.clear()
                self._decisions_left -= 1
                if not self._decisions_left:
                    self._watch_pace()
                if decisions and not (decisions := decisions - 1):
                    return True
        return False

    def _catch_up_and_decide(self, view: View) -> None:
        """With what changes between decisions without causing one."""
        if self.lifecycle.order_changes:
            self.lifecycle.sort_again()
        if self.lifecycle.order_changes or self.estimates.has_corrected:
            view.only_arrivals, self.estimates.has_corrected = (), False
        self.scheduler.decide(view)

    def expect(self, time: float, phase: int, action: Callable[[Any], object], subject: object = None) -> None:
        """Schedule an event that the run must not end before."""
        self.ahead += 1
        self._awaited += 1
        self.agenda.at(time, phase, self._expected, (action, subject))

    def _expected(self, call: tuple[Callable[[Any], object], object]) -> None:
        self.ahead -= 1
        call[0](call[1])

    def set_alarm(self, time: float | None) -> None:
        if time is not None and (rounded := snap(time)) != time:
            time = rounded if rounded > time else snap(rounded + TICK)
        if time != self._alarm:
            self._alarm, self._unbooked_alarm = time, time is not None

    def _ring(self, _: None) -> None:
        if self._alarm == self.agenda.now:
            self._alarm = None
            self.changed = True

    @property
    def _activity(self) -> int:
        """Grows with every attempt and every awaited event."""
        return len(self.archive.outcomes) + len(self.runner.attempts) + self._awaited

    def _watch_pace(self) -> None:
        """Refuse a policy that decides so often, and to so little effect, that the run would never end."""
        now, progress = self.agenda.now, (self._activity, self.lifecycle.open)
        last, self._pace, self._decisions_left = self._pace, (now, progress), _PACE_DECISIONS
        if last is None or last[1] != progress:
            return
        pace = (now - last[0]) / _PACE_DECISIONS
        if self.runner.running or self.ahead:
            goal = self.agenda.next_time_without(self._ring)
        else:
            goal = min(now + self.rules.stall, self.rules.horizon or inf)
        if pace < 1 - TICK and goal - now > pace * _MOST_IDLE_DECISIONS:
            raise self.illegal(
                None,
                f"made {_PACE_DECISIONS:,} decisions in {format_time(now - last[0])} s and started nothing, "
                "so the run would never end; wake it less often",
            )

    def _watch_for_stall(self) -> None:
        activity = self._activity
        if self._quiet is None or self._quiet[1] != activity:
            self._quiet = (self.agenda.now, activity)
        deadline = snap(self._quiet[0] + self.rules.stall)
        if snap(self.agenda.env.peek()) > deadline:
            self.agenda.at(deadline, HORIZON, self._finish, reasons.STALLED)

    def _finish(self, reason: Reason) -> None:
        for attempt in list(self.runner.running):
            self.runner.end(attempt, "unfinished", reason)
        for record in self.roster.remaining():
            if record.stage is not DONE:
                self.lifecycle.close(record, "unfinished", reason)
        self.lifecycle.open = 0
        self.agenda.due.clear()

    def put_away(self) -> None:
        """Move what is over to the archive: the attempts before the oldest that still runs, and their jobs."""
        attempts, oldest = self.runner.attempts, next(iter(self.runner.running), None)
        if ended := attempts[: attempts.index(oldest) if oldest else None]:
            del attempts[: len(ended)]
            self.archive.add_attempts(ended)
            self.roster.drop(self.archive.add_jobs(self.roster.can_drop(ended)))
        self.archive.add_wait_changes(self.wait_log.changes)
        self.wait_log.changes.clear()

    def complete_archive(self) -> None:
        self.put_away()
        self.archive.add_jobs(self.roster.remaining())

    def dismantle(self) -> None:
        """Free what is large now. The engine is full of cycles, and the garbage collector may be long in coming."""
        for record in filter(None, self.records):
            record.attempt = None
        for collection in (self.records, self.pool.past_holds, vars(self.archive), vars(self.roster)):
            collection.clear()

    def record_of(self, job: Job) -> Record:
        try:
            record = self.records[job.row]
            if record.job is job:
                if self.queue._on_visit and record.stage is QUEUED:
                    self.estimates.up_to_date(job)
                return record
        except (AttributeError, IndexError):
            if stand_in := self.roster.stand_in(job):
                return stand_in
        raise self.illegal(None, f"named {job!r}, which is no job of this run; take jobs from view.queue")

    def in_its_words(self, record: Record, reason: Reason, node: int | None = None) -> Reason:
        words = self.scheduler.describe(record.job, reason, node)
        if words is None and node is not None:
            words = f"{reason.message}: {self.layout.nodes[node].name}"
        return reason if words is None else reason._replace(message=words)

    def illegal(self, job: Job | None, what: str) -> PolicyError:
        subject = "" if job is None else f", job {job.job_id}"
        return PolicyError(f"policy {self.choices.label}{subject}, time {format_time(self.agenda.now)}: {what}")
