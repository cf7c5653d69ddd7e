# cython: infer_types=True
"""Shuts idle nodes down, and boots them for the jobs that claim them."""

from math import inf

from sim.cluster.nodes import nodes_within
from sim.execution.runner import Runner
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Claim
from sim.kernel.ticks import snap
from sim.model import reasons
from sim.state.agenda import SWITCH
from sim.state.power_states import PowerStates
from sim.state.records import Attempt
from sim.state.run_state import RunState

INF = inf


class Switching:
    """Moves nodes from on through shutting down, off and booting to on again. No step can be cut short."""

    def __init__(self, state: RunState, power: PowerStates, runner: Runner) -> None:
        """Follow the nodes' health. The jobs are followed only once some node can sleep."""
        self._state = state
        self._agenda = state.agenda
        self._pool = state.pool
        self._power = power
        self._runner = runner
        self._sleeps, self._shutdowns, self._boots = power.wattage.sleeps, power.wattage.shutdowns, power.wattage.boots
        self._timer = INF
        self._has_one_time = len(self._sleeps) == 1 and state.budget is None
        self._has_begun = False
        self.is_in_use = False
        """Whether any node can sleep, or has been switched off."""
        state.signals.nodes_changed.append(self._on_nodes_changed)
        if self._sleeps:
            self._follow_jobs()
            state.signals.instant_over.append(self._on_instant_over)

    def _follow_jobs(self) -> None:
        if not self.is_in_use:
            self.is_in_use = True
            self._state.signals.attempt_placed.append(self._on_attempt_placed)

    def _on_attempt_placed(self, attempt: Attempt) -> None:
        power = self._power
        power.end_idleness(attempt.cores)
        if power.off:
            self.boot(ranges.intersection(power.whole(attempt.cores), power.off))

    def _on_nodes_changed(self) -> None:
        """A job whose claimed node has left service returns to its place, with no retry used."""
        running = self._state.running
        self._power.note_draw()
        for attempt in list(running.claims):
            if attempt in running.claims and ranges.intersection(attempt.cores, self._pool.withdrawn):
                self._runner.stop(attempt, "requeue", reasons.CLAIM_LOST)

    # Going to sleep

    def _on_instant_over(self) -> None:
        """Shut down the nodes that have been idle for long enough, and look again when the next will have been."""
        power, now = self._power, self._agenda.now
        if not self._has_begun and not self._begin():
            return
        power.note_idle()
        # With one time for all nodes, none that has since become idle is due before the timer.
        if now < self._timer < INF and self._has_one_time:
            return
        timer = INF
        for seconds, sleepers in self._sleeps:
            due: Bounds = []
            for since, group in power.idle_since:
                cores = ranges.intersection(group, sleepers)
                if cores and snap(since + seconds) > now:
                    timer = min(timer, snap(since + seconds))
                    break
                ranges.toggle(due, cores)
            if due:
                self._shut_down_within_cap(due)
        if timer < INF and (timer < self._timer or self._timer <= now):
            self._timer = timer
            self._agenda.at(timer, SWITCH, self._on_timer)

    def _begin(self) -> bool:
        """Count the nodes as idle from the first submission, or from the moment that the run begins at."""
        state = self._state
        self._has_begun = bool(state.jobs.records) and self._agenda.now >= (state.rules.now or -inf)
        if self._has_begun:
            self._pool.returned = [state.layout.all_cores]
        return self._has_begun

    def _on_timer(self, _: object) -> None:
        """Do nothing. The event only makes an instant, at whose end the nodes are looked at."""

    def _shut_down_within_cap(self, cores: Bounds) -> None:
        budget, layout = self._state.budget, self._state.layout
        if budget is not None:
            total, allowed = budget.total(), []
            for node in nodes_within(layout.touched_nodes(cores)):
                rise = budget.shutdown_rise(node)
                if rise <= 0 or self._power.wattage.allows(total + rise):
                    total += rise
                    allowed.append((node, node + 1))
            cores = layout.cores_of(ranges.merge(allowed))
        if cores:
            self.shut_down(cores)
            self._tell_policy()

    def shut_down(self, cores: Bounds) -> None:
        """Begin to shut down whole nodes that are on and idle. Until they are off, their cores are taken."""
        power, now = self._power, self._agenda.now
        self._follow_jobs()
        power.end_idleness(cores)
        for seconds, alike in self._shutdowns:
            part = ranges.intersection(cores, alike)
            if part and seconds:
                shutdown = Claim(now, snap(now + seconds), part)
                ranges.toggle(power.stopping, part)
                self._pool.begin_shutdown(part)
                self._state.running.add_shutdown(shutdown)
                self._agenda.at(shutdown.end, SWITCH, self._on_shutdown_end, shutdown)
            elif part:
                self._count_as_off(part)
        power.note_draw()

    def _on_shutdown_end(self, shutdown: Claim) -> None:
        ranges.toggle(self._power.stopping, shutdown.cores)
        self._count_as_off(shutdown.cores)
        self._state.running.remove_shutdown(shutdown)
        self._pool.end_shutdown(shutdown.cores)
        self._power.note_draw()
        self._tell_policy()

    def _count_as_off(self, cores: Bounds) -> None:
        ranges.toggle(self._power.off, cores)
        ranges.toggle(self._power.asleep, cores)

    def _tell_policy(self) -> None:
        state = self._state
        state.changed = True
        if state.hooks.on_nodes_change is not None:
            state.hooks.on_nodes_change()

    # Waking

    def boot(self, cores: Bounds) -> None:
        """Begin to boot whole nodes that are off."""
        power, now = self._power, self._agenda.now
        if not cores:
            return
        ranges.toggle(power.off, cores)
        for seconds, alike in self._boots:
            part = ranges.intersection(cores, alike)
            if part and seconds:
                ranges.toggle(power.booting, part)
                power.boots.append((snap(now + seconds), part))
                self._agenda.at(now + seconds, SWITCH, self._on_boot_end, power.boots[-1])
            elif part:
                self._count_as_on(part)
        power.note_draw()

    def _on_boot_end(self, boot: tuple[float, Bounds]) -> None:
        self._power.boots.remove(boot)
        ranges.toggle(self._power.booting, boot[1])
        self._count_as_on(boot[1])
        self._power.note_draw()
        self._state.changed = True
        # Only under a cap does the end of a boot free anything.
        if self._state.budget is not None:
            self._tell_policy()

    def _count_as_on(self, cores: Bounds) -> None:
        ranges.toggle(self._power.asleep, cores)
        if self._pool.returned is not None:
            self._pool.returned.append(cores)
