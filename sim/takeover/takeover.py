"""Puts a policy in charge of a run, and tells it of the jobs that are there already."""

from collections.abc import Callable
from math import inf

from sim.api.actions import Actions
from sim.api.scheduler import Scheduler, bind_hooks
from sim.api.view import View
from sim.execution.durations import true_runtime
from sim.execution.estimates import Estimates
from sim.execution.instants import Instants
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.failures.service import Service
from sim.model import reasons
from sim.model.choices import Choices
from sim.model.estimator import Estimator
from sim.quotas.quotas import Quotas
from sim.state.past import Past
from sim.state.records import EXPECTED, JobRecord
from sim.state.run_state import RunState


class Takeover:
    """Sets every part of a run that depends on the policy."""

    def __init__(
        self,
        state: RunState,
        lifecycle: Lifecycle,
        runner: Runner,
        estimates: Estimates,
        instants: Instants,
        service: Service,
        actions: Actions,
        make_view: Callable[[Quotas], View],
    ) -> None:
        """Keep the parts, and make the view for the first policy."""
        self._state = state
        self._lifecycle = lifecycle
        self._runner = runner
        self._estimates = estimates
        self._instants = instants
        self._service = service
        self._actions = actions
        self._make_view = make_view
        self._quotas = Quotas(state, lifecycle)
        self.view = make_view(self._quotas)

    def install(self, scheduler: Scheduler, choices: Choices, past: Callable[[], Past] | None = None) -> None:
        """Put a policy in charge. `past` tells what has run before, if the run has begun."""
        state = self._state
        stays = self._withdraw_waiting_jobs() if past else {}
        state.label = choices.label
        self._estimates.follow(choices.estimator)
        self._lifecycle.follow(choices.order)
        self._instants.order_changes = choices.order is not None and choices.order.changes
        self._actions.allow_reopening(scheduler.requeues_ended_jobs())
        self._service.avoid_failed_nodes(scheduler.avoids_failed_nodes())
        bind_hooks(state.hooks, scheduler, self.view)
        for warning in choices.warnings:
            self.view.warn(warning)
        if state.rules.reservations and not choices.follows_reservations:
            self.view.warn("it has no advance reservations, so they are ignored; give them as outages instead")
        state.past = past
        scheduler.setup(self.view)
        state.past = None
        if past:
            self._teach(choices.estimator, past)
            self._introduce(scheduler, stays)

    def dismiss(self) -> None:
        """Undo what the policy in charge has arranged: its hooks, holds, limits, alarm and planned stops."""
        state = self._state
        state.announce_time()
        state.hooks.clear()
        state.agenda.alarm = inf
        for owner in list(state.pool.holds):
            state.pool.release(owner)
        self._runner.forget_planned_stops()
        for record in list(state.set_aside):
            if _is_paused_by_policy(record):
                self._lifecycle.unblock(record, reasons.PAUSED)
        state.signals.unsubscribe(self._quotas)
        state.is_restricted = state.reserved is not None or state.budget is not None
        self._quotas = Quotas(state, self._lifecycle)
        self.view = self._make_view(self._quotas)

    def _withdraw_waiting_jobs(self) -> dict[JobRecord, tuple[float | None, float, float]]:
        """Take the jobs out of the queue, and return them in order of arrival with what has been counted of each."""
        state = self._state
        state.hooks.clear()
        queued = [state.jobs.records[job.row] for job in state.queue]
        for record in state.set_aside:
            if reasons.HANDOVER in record.blocks:
                self._lifecycle.unsubmitted.add(record)
        waiting = [*queued, *(record for record in state.set_aside if reasons.HANDOVER not in record.blocks)]
        waiting.sort(key=lambda record: (record.ready, record.job.row))
        stays = {record: (record.ready, record.waiting_since, record.queued) for record in waiting}
        for record in waiting:
            self._lifecycle.stop_waiting(record, EXPECTED)
        state.arrived.clear()
        state.queue._start_afresh()
        state.waits.start_afresh()
        return stays

    def _teach(self, estimator: Estimator | None, past: Callable[[], Past]) -> None:
        if estimator is None or type(estimator).observe is Estimator.observe:
            return
        node = self._state.layout.kind_samples[0]
        for record in past().completed:
            estimator.observe(record.job, node, true_runtime(record, node))

    def _introduce(self, scheduler: Scheduler, stays: dict[JobRecord, tuple[float | None, float, float]]) -> None:
        state, lifecycle = self._state, self._lifecycle
        state.changed = True
        state.running.forget_releases()
        if state.hooks.on_nodes_change is not None and (state.pool.withdrawn or state.health.failed_nodes):
            state.hooks.on_nodes_change()
        for record in (*state.set_aside, *stays):
            record.quota = None
        running = list(state.running.attempts)
        for attempt in running:
            lifecycle.unsubmitted.add(attempt.record)
            self._estimates.inherit(attempt)
            self._quotas.inherit(attempt)
        for attempt in running:
            scheduler.on_inherit(self.view, attempt.record.job)
        for record, (ready, since, queued) in stays.items():
            self._estimates.forget(record)
            lifecycle.unsubmitted.discard(record)
            lifecycle.admit(record)
            record.ready = ready
            # The stay goes on, and with it the timer of `max_wait`.
            if record.closed is None:
                record.waiting_since, record.queued = since, queued


def _is_paused_by_policy(record: JobRecord) -> bool:
    """A user's pause has the engine's own reason, and is the user's to end."""
    attempt = record.attempt
    if attempt is None or reasons.PAUSED not in record.blocks:
        return False
    return attempt.outcome == "paused" and attempt.reason is not reasons.PAUSED
