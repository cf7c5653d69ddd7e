"""Everything that changes in a run, in one object that can be copied."""

from collections.abc import Callable
from typing import Any

from sim.base.errors import PolicyError
from sim.base.units import format_time
from sim.cluster.layout import Layout
from sim.kernel import ranges
from sim.model.job import Job
from sim.model.reasons import Reason
from sim.model.rules import Rules
from sim.state.agenda import Agenda
from sim.state.archive import Archive
from sim.state.demand_set import DemandSet
from sim.state.health import Health
from sim.state.hooks import Hooks, Signals
from sim.state.job_queue import Queue
from sim.state.job_table import JobTable
from sim.state.meter import Meter
from sim.state.past import Past
from sim.state.pool import Pool
from sim.state.power_budget import PowerBudget
from sim.state.power_states import PowerStates
from sim.state.records import QUEUED, JobRecord
from sim.state.reserved import ReservedNodes
from sim.state.running import RunningAttempts
from sim.state.wait_log import WaitLog


class RunState:
    """The data of one run. The parts above it hold the code that changes it."""

    # Without slots, CPython slows every access once an instance has 30 attributes.
    __slots__ = (
        "agenda", "annotations", "announced", "archive", "arrived", "awaited_events", "awaited_in_all", "budget",
        "changed", "counters", "deciding", "demands", "health", "held_back", "hooks", "is_left_open", "is_over",
        "is_restricted", "jobs", "label", "layout", "meter", "only_arrivals", "open", "past", "pool", "power", "queue",
        "reserved", "retries", "rules", "running", "seed", "set_aside", "signals", "sizes", "used_settings", "waits",
        "warnings",
    )  # fmt: skip

    def __init__(self, jobs: JobTable, layout: Layout, rules: Rules, seed: int, label: str) -> None:
        """Begin at the first submission, with nothing running. `label` names the policy in messages."""
        self.rules = rules
        self.seed = seed
        self.label = label
        self.layout = layout
        self.jobs = jobs
        self.demands = DemandSet(layout, jobs.factory.demands)
        self.agenda = Agenda(jobs.first_submit if rules.now is None else min(jobs.first_submit, rules.now))
        self.queue = Queue()
        self.set_aside: dict[JobRecord, None] = {}
        """The jobs that wait outside the queue."""
        self.pool = Pool(layout, self.agenda)
        self.running = RunningAttempts(self.pool)
        self.health = Health(layout, rules.outages, self.agenda.now if rules.now is None else rules.now)
        self.power = None if rules.power is None else PowerStates(rules.power, self.agenda, self.pool, self.health)
        self.budget: PowerBudget | None = None
        """Under a power cap."""
        self.waits = WaitLog()
        self.meter = Meter(self.pool, self.running, self.health, self.agenda.now)
        self.archive = Archive(layout, len(jobs.records))
        self.hooks = Hooks()
        self.signals = Signals()

        self.open = len(jobs.records)
        """What keeps the run going: jobs without a final state, live processes, and requeues that may come."""
        self.is_over = False
        """Whether the run has ended for good, at its horizon, by a stall or with its result."""
        self.awaited_events = 0
        """Events to come that rule out a stall: arrivals, retries, listed repairs and user actions."""
        self.awaited_in_all = 0
        self.announced = self.agenda.now
        """The time that `clock_moved` last told."""

        self.changed = False
        """Whether something that the scheduler knows, other than `arrived`, has changed since its last decision."""
        self.arrived: list[Job] = []
        self.only_arrivals: tuple[Job, ...] = ()
        self.deciding = False
        self.is_left_open = False
        """Whether the decision goes on after the policy's call, for whoever advances the run to act in it."""

        self.is_restricted = False
        """Whether a limit, the power cap or an advance reservation can keep a job from resources that are free."""
        self.held_back = 0
        """The jobs in the queue that a limit holds back."""
        self.reserved: ReservedNodes | None = None
        """The advance reservations, for as long as any is under way or ahead."""

        self.past: Callable[[], Past] | None = None
        """While a policy that takes over is being set up: what has run before."""

        self.retries = 0
        self.sizes: dict[int, int] = {}
        """By an attempt's place among all, the cores that the policy has chosen in the place of the job's own."""
        self.used_settings: set[str] = set()
        """Those to which only the policy's commands have given an effect."""
        self.annotations: dict[str, dict[int, object]] = {}
        self.counters: dict[str, float] = {}
        self.warnings: list[str] = []

    def announce_time(self) -> None:
        """Tell the accounts that the clock has moved, if it has. Call it before changing anything at a new time.

        A process that only watches never causes this, so it cannot even change how their sums are rounded.
        """
        now = self.agenda.now
        if now != self.announced:
            self.announced = now
            for subscriber in self.signals.clock_moved:
                subscriber(now)

    def schedule_awaited(
        self, time: float, phase: int, action: Callable[[Any], object], subject: object = None
    ) -> None:
        """Schedule an event before which the run cannot stall."""
        self.awaited_events += 1
        self.awaited_in_all += 1
        self.agenda.at(time, phase, self._on_awaited, (action, subject))

    def _on_awaited(self, call: tuple[Callable[[Any], object], object]) -> None:
        self.awaited_events -= 1
        action, subject = call
        action(subject)

    def only_counts_matter(self) -> bool:
        """Return whether cores can be planned by count, as any will do and none is held or set apart ahead."""
        if self.reserved is not None or self.budget is not None:
            return False
        return self.demands.countable and not self.pool.holds and not self.health.maintenance

    def has_free_sleepers(self) -> bool:
        """Return whether a job that starts now might have to wait for a boot."""
        return self.power is not None and bool(ranges.intersection(self.power.asleep, self.pool.free))

    def record_of(self, job: Job) -> JobRecord:
        """Return the record of a job that the policy has named, with its estimate up to date."""
        try:
            record: JobRecord = self.jobs.records[job.row]
            if record.job is job:
                if self.queue._on_visit is not None and record.stage is QUEUED:
                    self.queue._on_visit(job)
                return record
        except (AttributeError, IndexError):
            placeholder = self.jobs.placeholder(job)
            if placeholder:
                return placeholder
        raise self.policy_error(None, f"named {job!r}, which is no job of this run; take jobs from view.queue")

    def policy_reason(self, record: JobRecord, reason: Reason, node: int | None = None) -> Reason:
        """Return the reason with the policy's own message for it, or else with the node's name added."""
        words = self.hooks.describe(record.job, reason, node) if self.hooks.describe else None
        if words is None and node is not None:
            words = f"{reason.message}: {self.layout.nodes[node].name}"
        return reason if words is None else reason._replace(message=words)

    def policy_error(self, job: Job | None, what: str) -> PolicyError:
        """Return the error for an illegal command, which names the policy, the job and the time."""
        subject = "" if job is None else f", job {job.job_id}"
        return PolicyError(f"policy {self.label}{subject}, time {format_time(self.agenda.now)}: {what}")

    def warn_of_policy(self, text: str) -> None:
        """Add a warning that names the policy, once."""
        line = f"policy {self.label}: {text}"
        if line not in self.warnings:
            self.warnings.append(line)

    def archive_finished(self) -> None:
        """Move what is over to the archive: the attempts before the oldest that still runs, and their jobs."""
        ended = self.running.take_ended()
        if ended:
            self.archive.add_attempts(ended)
            self.jobs.drop(self.archive.add_jobs(self.jobs.can_drop(ended)))
        self.archive.add_wait_changes(self.waits.changes)
        self.waits.changes.clear()

    def archive_all(self) -> None:
        """Move everything to the archive, once the run has ended."""
        self.archive.take_in_shared()
        self.archive.make_room(len(self.jobs.records))
        self.archive_finished()
        self.archive.add_jobs(self.jobs.remaining())

    def release_memory(self) -> None:
        """Free what is large now. A run is full of cycles, and the garbage collector may be long in coming."""
        for record in filter(None, self.jobs.records):
            record.attempt = None
        for collection in (self.jobs.records, self.pool.past_holds, vars(self.archive), vars(self.jobs)):
            collection.clear()
