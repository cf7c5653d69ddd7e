"""The original's planner, in which a node does one task at a time and tasks line up behind each other."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from math import inf
from typing import NamedTuple

from policies.estimation.planner import PlannerError
from sim.job import Job
from sim.view import View


class Planned(NamedTuple):
    """Times count from now."""

    job: Job
    nodes: list[int]
    start: float
    end: float


class NodePlanner:
    def __init__(self, view: View, tasks: list[Job], abortable: Collection[Job]) -> None:
        """A node need not wait for the running tasks that are `abortable`."""
        self._view = view
        self._nodes = view.cluster.nodes
        self._has_gpus = any(self._nodes[next(iter(kind))].gpus is not None for kind in view.kinds)
        up = view.up_nodes
        self.free_time = dict.fromkeys(up, 0.0)
        self._ends = {each.job: max(round(each.expected_end - view.now, 6), 0.0) for each in view.running}
        for each in view.running:
            for node in each.nodes & up if each.job not in abortable else ():
                self.free_time[node] = max(self.free_time[node], self._ends[each.job])
        self._parents = {job: view.parents(job) for job in tasks}
        self._durations: dict[Job, dict[int, float]] = {}
        self._spans: set[Job] = set()
        """The tasks that fit on no single node."""
        for job in tasks:
            usable = view.eligible(job) & up
            kinds = [part for kind in view.kinds if (part := kind & usable)]
            if not (roomy := [part for part in kinds if self._suffice(job, [next(iter(part))])]):
                self._spans.add(job)
            times: dict[int, float] = {}
            for part in roomy or kinds:
                times |= dict.fromkeys(part, view.estimate(job, next(iter(part))))
            self._durations[job] = dict(sorted(times.items()))

    def plan(self, heuristic: str) -> Iterator[Planned]:
        """Each task as it is placed. One that the nodes in service cannot hold is left out, with its children."""
        unplaced = list(self._durations)
        if heuristic == "sufferage" and any(len(self._view.eligible(job)) == 1 for job in unplaced):
            raise PlannerError("sufferage needs a second node for every job")
        while True:
            candidates = [job for job in unplaced if all(parent in self._ends for parent in self._parents[job])]
            if not (options := [best for job in candidates if (best := self._option(job, self._ranked(job)))]):
                return
            chosen = self._choose(heuristic, options)
            for node in chosen.nodes:
                # As in the original, a task that waits for its parents adds only its duration to a single node.
                busy_from = chosen.start if len(chosen.nodes) > 1 else self.free_time[node]
                self.free_time[node] = round(busy_from + chosen.end - chosen.start, 6)
            self._ends[chosen.job] = chosen.end
            unplaced.remove(chosen.job)
            yield chosen

    def _choose(self, heuristic: str, options: list[Planned]) -> Planned:
        if heuristic == "min_min":
            return min(options, key=lambda option: option.end)
        if heuristic == "random":
            job = options[self._view.random.integers(len(options))].job
            shuffled = self._option(job, self._view.random.permutation(list(self._durations[job])).tolist())
            assert shuffled
            return shuffled
        return max(options, key=self._sufferage if heuristic == "sufferage" else lambda option: option.end)

    def _sufferage(self, best: Planned) -> float:
        second = self._option(best.job, [node for node in self._ranked(best.job) if node not in best.nodes])
        return inf if second is None else round(second.end - best.end, 6)

    def _ranked(self, job: Job) -> list[int]:
        durations, free_time = self._durations[job], self.free_time
        return sorted(durations, key=lambda node: round(free_time[node] + durations[node], 6))

    def _option(self, job: Job, ranked: list[int]) -> Planned | None:
        """On the first of these nodes, or on as many of the first as it needs."""
        count = 1
        if job in self._spans:
            count = bisect_left(range(len(ranked) + 1), True, key=lambda count: self._suffice(job, ranked[:count]))
        if count > len(ranked):
            return None
        nodes = ranked[:count]
        start = max([*(self.free_time[node] for node in nodes), *(self._ends[each] for each in self._parents[job])])
        return Planned(job, nodes, start, round(start + max(self._durations[job][node] for node in nodes), 6))

    def _suffice(self, job: Job, numbers: list[int]) -> bool:
        if job.nodes:
            return len(numbers) >= job.nodes
        nodes = [self._nodes[number] for number in numbers]
        return (
            sum(node.cores for node in nodes) >= job.cores
            and (not job.sockets or sum(node.sockets or 1 for node in nodes) >= job.sockets)
            and (not job.memory or sum(inf if node.memory is None else node.memory for node in nodes) >= job.memory)
            and (not (job.gpus and self._has_gpus) or sum(node.gpus or 0 for node in nodes) >= job.gpus)
        )
