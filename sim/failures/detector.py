"""What outages do to attempts, and when the scheduler finds out."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.cluster.nodes import Nodes, nodes_within
from sim.execution.runner import Runner
from sim.failures.service import Service
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.model import reasons
from sim.model.leases import Leases, held_by, next_renewal, noticed_at
from sim.model.reasons import Reason
from sim.state.agenda import EXPIRY
from sim.state.health import Silence
from sim.state.records import Attempt, Hold, JobRecord
from sim.state.run_state import RunState


class _Watch(NamedTuple):
    """A job's lease on one node, which has stopped being renewed."""

    record: JobRecord
    tenure: Attempt | Hold
    node: int
    silence: Silence


class Detector:
    """Kills the attempts on dead nodes, and works out from the leases when the scheduler learns of each silence."""

    def __init__(self, state: RunState, runner: Runner, service: Service) -> None:
        """Sort the leases by their holders. Nothing is watched until `subscribe` is called."""
        self._state = state
        self._agenda = state.agenda
        self._layout = state.layout
        self._health = state.health
        self._running = state.running
        self._runner = runner
        self._service = service
        self._node_leases = held_by(state.rules.leases, "node")
        self._attempt_leases = held_by(state.rules.leases, "attempt")
        self.hears_nodes = bool(self._node_leases) or not self._attempt_leases
        """False where only jobs have leases, so that nothing is learnt of a node but through a job."""
        self._jobs_outlast = any(lease.expire_jobs or lease.expire_transfers for lease in self._node_leases)
        self._origins: dict[int, float] = {}
        self._intervals: dict[int, float] = {}
        self._heard: dict[int, float] = {}

    def subscribe(self) -> None:
        """Watch the attempts that start from now on, since nodes may fail."""
        subscribers = self._state.signals.attempt_started
        if self._on_attempt_started not in subscribers:
            subscribers.append(self._on_attempt_started)

    def restart_renewals(self, node: int, every: float | None) -> bool:
        """Count a node's renewals from now, and return False if it is silent and so does not answer."""
        if ranges.contains(self._health.silent_cores, self._layout.offsets[node]):
            return False
        self._origins[node] = self._agenda.now
        if every:
            self._intervals[node] = every
        return True

    def heard_again_at(self, node: int) -> float:
        """Return when a node that has just come back next renews its lease."""
        now, origin = self._agenda.now, self._origins.get(node, 0.0)
        if any(lease.rejoin == "at_once" for lease in self._node_leases):
            return now
        intervals = (self._intervals.get(node, lease.renew) for lease in self._node_leases)
        return min((next_renewal(origin, interval, now) for interval in intervals), default=now)

    def _lapse(self, leases: list[Leases], node: int, silence: Silence) -> float:
        """Of leases that the node renews by its own schedule."""
        origin, heard = self._origins.get(node, 0.0), self._heard.get(node, 0.0)
        return max(noticed_at(leases, origin, heard, silence.since, self._intervals.get(node)), self._agenda.now)

    def _silence(self, node: int) -> Silence:
        silence = self._health.states[node].silence
        assert silence
        return silence

    def nodes_died(self, nodes: Bounds, announced: Reason | None) -> None:
        """Kill the attempts on these nodes. A death that is `announced`, as maintenance is, is known at once."""
        for attempt, lost in self._attempts_on(nodes):
            attempt.lost_nodes |= lost
            self._runner.kill(attempt, announced or reasons.NODE_FAILURE, next(iter(lost)))
            if announced:
                self._runner.fail(attempt)
        if self._attempt_leases:
            for _, hold, lost in self._holds_on(nodes):
                hold.lost_nodes |= lost

    def nodes_fell_silent(self, nodes: list[int]) -> None:
        """Schedule the expiry of every lease that these nodes no longer renew."""
        if self.hears_nodes:
            lapses: dict[float, list[tuple[int, object]]] = {}
            for node in nodes:
                silence = self._silence(node)
                lapses.setdefault(self._lapse(self._node_leases, node, silence), []).append((node, silence))
            for time, silent in lapses.items():
                self._agenda.at(time, EXPIRY, self._nodes_expire, silent)
        if (self._attempt_leases or self._jobs_outlast) and nodes:
            bounds = Nodes(nodes)._bounds
            for attempt, silent_nodes in self._attempts_on(bounds):
                self._watch(attempt.record, attempt, silent_nodes)
            for record, hold, silent_nodes in self._holds_on(bounds):
                self._watch(record, hold, silent_nodes)

    def nodes_returned(self, nodes: list[int]) -> None:
        """Hear from nodes that are back. Each renews at once, and says so if it has lost its jobs."""
        self._heard |= dict.fromkeys(nodes, self._agenda.now)
        if self.hears_nodes and self._running.dead and not self._jobs_outlast:
            returned = Nodes(nodes)
            for attempt in [each for each in self._running.dead if each.lost_nodes & returned]:
                self._runner.fail(attempt)

    def _on_attempt_started(self, attempt: Attempt) -> None:
        """The scheduler may have handed out nodes that are dead or silent."""
        hold = attempt.hold
        if not self._health.silent_cores and not (hold and hold.lost_nodes):
            return
        used = self._nodes_in(attempt.cores, attempt.cores)
        silent = self._nodes_in(attempt.cores, self._health.silent_cores)
        attempt.lost_nodes = self._nodes_in(attempt.cores, self._health.dead_cores)
        if hold:
            attempt.lost_nodes |= hold.lost_nodes & used
        if attempt.lost_nodes:
            self._runner.kill(attempt, reasons.NODE_FAILURE, next(iter(attempt.lost_nodes)))
        if self._attempt_leases or self._jobs_outlast:
            self._watch(attempt.record, attempt, silent)
        else:
            self._expire_suspects(silent)

    def _expire_suspects(self, nodes: Nodes) -> None:
        """Only a policy that ignores failures starts a job on a suspect, and no lease is left there to run out."""
        states = self._health.states
        suspects = [(node, states[node].silence) for node in nodes if states[node].suspected]
        if suspects:
            self._agenda.at(self._agenda.now, EXPIRY, self._nodes_expire, suspects)

    def hold_granted(self, record: JobRecord, hold: Hold) -> None:
        """Watch the leases of a hold that has just been given nodes, as these may be silent already."""
        if self._attempt_leases and self._health.silent_cores:
            granted = hold.grants[-1][1] if hold.grants else []
            hold.lost_nodes |= self._nodes_in(granted, self._health.dead_cores)
            self._watch(record, hold, self._nodes_in(granted, self._health.silent_cores))

    def _nodes_expire(self, silent: list[tuple[int, object]]) -> None:
        nodes = [node for node, silence in silent if self._health.states[node].silence is silence]
        self._service.suspect(nodes)
        if self._jobs_outlast:
            return
        for attempt, lost in self._attempts_on(Nodes(nodes)._bounds):
            self._runner.fail(attempt, reasons.FALSE_ALARM, next(iter(lost)))

    def _watch(self, record: JobRecord, tenure: Attempt | Hold, nodes: Nodes) -> None:
        for node in nodes:
            silence, times = self._silence(node), []
            if self._attempt_leases:
                origin = self._granted_at(tenure, node)
                times.append(noticed_at(self._attempt_leases, origin, self._heard.get(node, 0.0), silence.since))
            if self._jobs_outlast and isinstance(tenure, Attempt):
                leases = [lease._for_jobs(silence.since < tenure.launched) for lease in self._node_leases]
                times.append(self._lapse(leases, node, silence))
            if times:
                watch = _Watch(record, tenure, node, silence)
                self._agenda.at(max(min(times), self._agenda.now), EXPIRY, self._attempt_lease_expires, watch)

    def _granted_at(self, tenure: Attempt | Hold, node: int) -> float:
        """A job's lease on a node counts from when it first held the node, or else from its start."""
        hold = tenure if isinstance(tenure, Hold) else tenure.hold
        cores = self._layout.cores_of([node, node + 1])
        grants = [time for time, part in hold.grants if ranges.intersection(part, cores)] if hold else []
        return grants[-1] if grants or isinstance(tenure, Hold) else tenure.start

    def _still_held(self, record: JobRecord, tenure: Attempt | Hold) -> Attempt | Hold | None:
        """The attempt or hold that has the watched nodes now. A hold passes into the attempt that starts in it."""
        attempt = record.running
        if attempt and tenure in (attempt, attempt.hold):
            return attempt
        return tenure if self._state.pool.holds.get(record.job) is tenure else None

    def _attempt_lease_expires(self, watch: _Watch) -> None:
        record, watched, node, silence = watch
        tenure = self._still_held(record, watched)
        if tenure is None or node not in self._nodes_in(tenure.cores, tenure.cores):
            return
        still_silent = self._health.states[node].silence is silence
        if not still_silent and not (silence.deadly and node in tenure.lost_nodes):
            return
        reason = reasons.NODE_FAILURE if node in tenure.lost_nodes else reasons.FALSE_ALARM
        if isinstance(tenure, Attempt):
            self._runner.fail(tenure, reason, node)
        else:
            self._runner.fail_while_waiting(record, reason, node)
        if still_silent:
            self._service.suspect([node])

    def _nodes_in(self, cores: Bounds, among: Bounds) -> Nodes:
        return nodes_within(self._layout.touched_nodes(ranges.intersection(cores, among)))

    def _attempts_on(self, nodes: Bounds) -> list[tuple[Attempt, Nodes]]:
        cores = self._layout.cores_of(nodes)
        if not cores or ranges.covers(self._state.pool.free, cores):
            return []
        low, high = cores[0], cores[-1]
        near = [each for each in self._running.attempts if each.cores[0] < high and low < each.cores[-1]]
        hit = [each for each in near if ranges.intersection(each.cores, cores) and each not in self._running.claims]
        return [(attempt, self._nodes_in(attempt.cores, cores)) for attempt in hit]

    def _holds_on(self, nodes: Bounds) -> Iterator[tuple[JobRecord, Hold, Nodes]]:
        cores = self._layout.cores_of(nodes)
        for owner, hold in self._state.pool.holds.items():
            if not isinstance(owner, str) and (hit := self._nodes_in(hold.cores, cores)):
                yield self._state.jobs.records[owner.row], hold, hit
