"""Clients that die, and with them their jobs."""

from array import array
from math import inf

from sim.base.random_streams import stream
from sim.execution.runner import Runner
from sim.model import reasons
from sim.model.leases import held_by, noticed_at
from sim.state.agenda import ARRIVAL, EXPIRY, FAILURE
from sim.state.records import DONE, Attempt, JobRecord
from sim.state.run_state import RunState


class Clients:
    """The programs that submitted the jobs. A job whose client dies is cancelled once its lease has lapsed."""

    def __init__(self, state: RunState, runner: Runner) -> None:
        """With `client_mtbf`, plan the death of each job's client."""
        self._state = state
        self._runner = runner
        self._leases = held_by(state.rules.leases, "client")
        self._dead: set[JobRecord] = set()
        self._lives = array("d")
        """By each job's draw number."""
        if state.rules.client_mtbf:
            self._draw_again()
            state.signals.reseeded.append(self._draw_again)
            state.signals.job_added.append(self._plan_life)
            for record in state.jobs.by_submit():
                self._plan_life(record)

    def _draw_again(self) -> None:
        self._random = stream(self._state.seed, "client")
        del self._lives[:]

    def _plan_life(self, record: JobRecord) -> None:
        now = self._state.rules.now
        time = record.job.submit if now is None else max(record.job.submit, now)
        self._state.agenda.at(time, ARRIVAL, self._plan_death, record)

    def _plan_death(self, record: JobRecord) -> None:
        number = self._state.jobs.draw_numbers[record.job.row]
        while number >= len(self._lives):
            self._lives.extend(self._random.exponential(self._state.rules.client_mtbf or inf, 1024))
        self._state.agenda.at(self._state.agenda.now + self._lives[number], FAILURE, self.kill, record)

    def kill(self, record: JobRecord) -> bool:
        """Let a job's client die, and return whether it lived. The job keeps its place or its nodes for now."""
        state = self._state
        if record.stage is DONE or record in self._dead:
            return False
        if self._on_attempt_started not in state.signals.attempt_started:
            state.signals.attempt_started.append(self._on_attempt_started)
            state.signals.job_reopened.append(self._on_job_reopened)
        self._dead.add(record)
        if record.running:
            self._runner.kill(record.running, reasons.CLIENT_LOST)
        time = noticed_at(self._leases, record.job.submit, record.job.submit, state.agenda.now)
        state.schedule_awaited(time, EXPIRY, self._lease_expires, record)
        return True

    def _on_attempt_started(self, attempt: Attempt) -> None:
        if attempt.record in self._dead:
            self._runner.kill(attempt, reasons.CLIENT_LOST)

    def _on_job_reopened(self, record: JobRecord) -> None:
        self._dead.discard(record)

    def _lease_expires(self, record: JobRecord) -> None:
        if record.stage is not DONE and record in self._dead:
            self._runner.cancel(record, self._state.policy_reason(record, reasons.CLIENT_LOST))
