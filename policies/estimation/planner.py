"""Plans jobs on the availability profile, one at a time in the order that a heuristic picks."""

from collections.abc import Iterator
from math import inf

from sim.api.view import View
from sim.cluster.nodes import Nodes
from sim.kernel.ticks import TICK
from sim.model.job import Job
from sim.planning.profile import Profile
from sim.planning.slot import Slot

Option = tuple[float, Nodes]
"""A duration, and the nodes on which the job takes no longer."""


class PlannerError(Exception):
    """Says that no plan can be made, so that the round goes to the fall-back allocator."""


class _Ranking:
    """The positions of jobs, by when they could end and then in order, with the first last.

    A heap of pairs would spend a tenth of a run on comparing them.
    """

    def __init__(self) -> None:
        self.positions: list[int] = []
        self._ends: list[float] = []

    def add(self, end: float, position: int) -> None:
        low, high = 0, len(self._ends)
        while low < high:
            middle = (low + high) >> 1
            other = self._ends[middle]
            if other > end or (other == end and self.positions[middle] > position):
                low = middle + 1
            else:
                high = middle
        self._ends.insert(low, end)
        self.positions.insert(low, position)

    def pop(self) -> int:
        self._ends.pop()
        return self.positions.pop()


class Planner:
    """Books the jobs of one round on a profile."""

    def __init__(self, view: View, jobs: list[Job], profile: Profile, by_node: bool) -> None:
        """Prepare to plan the jobs. With `by_node`, each takes as long as its estimate on the nodes that it gets."""
        self._view = view
        self._jobs = jobs
        self._by_node = by_node
        self._profile = profile
        self._counts = not by_node and view.only_counts_matter
        """Whether a job's cores and estimate are all that matters."""
        self._too_wide = self._too_long = inf
        """The shape of the last job that did not fit now."""
        self._options = {job: self._options_of(job) for job in jobs} if by_node else {}
        self._follows: list[bool] = []
        """Whether each job has the shape of the one before it, and so need not be planned until that is booked."""

    def plan(self, heuristic: str, startable: list[Job]) -> tuple[list[Slot], bool]:
        """Return the slots that begin now, and whether a job was planned for later. Only `startable` jobs fit now."""
        now, runs, postpones = self._view.now, [], False
        hopeful, booked = startable[:], set()
        for slot in self._slots(heuristic):
            if slot.start == now:
                runs.append(slot)
            else:
                postpones = True
            if postpones:
                booked.add(slot.job)
                # Later starts bind nobody, so the rest of the plan matters only while a job can start now.
                while hopeful and (hopeful[-1] in booked or not self._could_start(hopeful[-1])):
                    hopeful.pop()
                if not hopeful:
                    break
        return runs, postpones

    def _slots(self, heuristic: str) -> Iterator[Slot]:
        """Yield each job's slot as it is booked. A job that the nodes in service cannot hold is left out."""
        if heuristic == "min_min":
            return self._min_min()
        if heuristic == "random":
            return self._at_random()
        return self._by_highest_score(sufferage=heuristic == "sufferage")

    def _could_start(self, job: Job) -> bool:
        """Return whether the job still fits now. Once it does not, no later booking can make it fit."""
        if not self._counts:
            return self._profile.fits(job, duration=self._shortest(job))
        cores, length = job.cores, job.estimate
        if cores >= self._too_wide and length >= self._too_long:
            return False
        if self._profile.fits(job):
            return True
        self._too_wide, self._too_long = cores, length
        return False

    def _shortest(self, job: Job) -> float:
        return self._options[job][0][0] if self._by_node else job.estimate

    def _options_of(self, job: Job) -> list[Option]:
        """Return the job's options, from the shortest duration to the longest."""
        view, eligible = self._view, self._view.eligible(job)
        by_duration: dict[float, Nodes] = {}
        for kind in view.kinds:
            if nodes := kind & eligible:
                duration = view.estimate(job, next(iter(nodes)))
                by_duration[duration] = by_duration.get(duration, Nodes()) | nodes
        options: list[Option] = []
        no_slower = Nodes()
        for duration in sorted(by_duration):
            no_slower |= by_duration[duration]
            options.append((duration, no_slower))
        return options

    def _best(self, job: Job, avoiding: Slot | None = None) -> Slot | None:
        """Return the slot in which the job would end first, or None if it has none."""
        if not self._by_node:
            return self._profile.earliest(job) if avoiding is None else self._profile.earliest(job, avoiding=avoiding)
        best = None
        for duration, nodes in self._options[job]:
            if best and self._view.now + duration - TICK > best.end:
                break
            slot = self._earliest(job, duration, nodes, avoiding)
            if slot and (not best or (slot.end, _first_node(slot)) < (best.end, _first_node(best))):
                best = slot
        return best

    def _earliest(self, job: Job, duration: float, nodes: Nodes, avoiding: Slot | None) -> Slot | None:
        slot = self._profile.earliest(job, duration=duration, among=nodes, avoiding=avoiding)
        if slot and job.cores == 1 and slot.start == self._view.now:
            # The original cannot tell an idle node from one whose task is overdue, and takes the first.
            earlier = nodes & Nodes(range(_first_node(slot)))
            rival = self._profile.earliest(job, duration=duration, among=earlier, avoiding=avoiding)
            if rival and rival.start == slot.start:
                return rival
        return slot

    def _min_min(self) -> Iterator[Slot]:
        """Book next the job that would end first."""
        ranking = self._by_lower_bound()
        while slot := self._first_to_end(ranking):
            self._profile.reserve(slot)
            yield slot

    def _by_lower_bound(self) -> _Ranking:
        now, tick, ranking = self._view.now, TICK, _Ranking()
        cores = length = -1.0
        for at, job in enumerate(self._jobs):
            cores_before, length_before = cores, length
            cores, length = job.cores, self._shortest(job)
            self._follows.append(self._counts and cores == cores_before and length == length_before)
            if not self._follows[at]:
                ranking.add(now + length - tick, at)
        self._follows.append(False)
        return ranking

    def _first_to_end(self, ranking: _Ranking) -> Slot | None:
        """Bookings only ever delay a finish, so an old one is a lower bound and only the least is worked out anew."""
        found: dict[int, Slot] = {}
        while ranking.positions:
            at = ranking.pop()
            slot = found.get(at)
            if slot is not None:
                if self._follows[at + 1]:
                    ranking.add(slot.end, at + 1)
                return slot
            slot = self._best(self._jobs[at])
            if slot is not None:
                found[at] = slot
                ranking.add(slot.end, at)
        return None

    def _by_highest_score(self, sufferage: bool) -> Iterator[Slot]:
        """Book next the job that would end last, or with `sufferage` the one that would lose the most."""
        if sufferage and any(len(self._view.eligible(job)) == 1 for job in self._jobs):
            raise PlannerError("sufferage needs a second node for every job")
        jobs = self._jobs
        while slots := [slot for slot in map(self._best, jobs) if slot]:
            chosen = max(slots, key=self._sufferage if sufferage else lambda slot: slot.end)
            self._profile.reserve(chosen)
            jobs = [slot.job for slot in slots if slot is not chosen]
            yield chosen

    def _sufferage(self, best: Slot) -> float:
        """Return how much later the job would end if it could not have its best slot."""
        second = self._best(best.job, avoiding=best)
        return inf if second is None else round(second.end - best.end, 6)

    def _at_random(self) -> Iterator[Slot]:
        """Book the jobs in a random order, each on a random node if nodes are told apart."""
        random = self._view.random
        for at in random.permutation(len(self._jobs)):
            job, slot = self._jobs[at], None
            if self._by_node:
                nodes = list(self._view.eligible(job))
                node = nodes[random.integers(len(nodes))]
                slot = self._profile.earliest(job, duration=self._view.estimate(job, node), among=Nodes([node]))
            if slot := slot or self._best(job):
                self._profile.reserve(slot)
                yield slot


def _first_node(slot: Slot) -> int:
    return next(iter(slot.nodes or (0,)))
