"""The original's planner, in which a node does one task at a time and tasks line up behind each other."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import reduce
from math import inf
from operator import or_
from typing import NamedTuple

from policies.estimation.planner import PlannerError
from policies.spread import first_nodes_for
from sim.api.view import View
from sim.cluster.nodes import NO_NODES, Nodes
from sim.model.job import Job


class Planned(NamedTuple):
    """A task's place in the plan. Its times count from now."""

    job: Job
    nodes: list[int]
    start: float
    end: float


class _Choices(NamedTuple):
    nodes: Nodes
    """The nodes that hold the task alone or, if there are none, all that it may use."""
    durations: dict[Nodes, float]
    needed: int | None
    """The number of nodes that the task needs, or None if that depends on which it gets."""


class NodePlanner:
    """Places the tasks of one round, each behind those already placed on its nodes."""

    def __init__(self, view: View, tasks: list[Job], abortable: Collection[Job]) -> None:
        """Work out when each node is free. A node need not wait for the running tasks that are `abortable`."""
        self._view = view
        self._nodes = view.cluster.nodes
        self._has_gpus = any(self._nodes[next(iter(kind))].gpus is not None for kind in view.kinds)
        self._largest = max(self._nodes[next(iter(kind))].cores for kind in view.kinds)
        up = view.up_nodes
        self._free_time = dict.fromkeys(up, 0.0)
        self._ends = {each.job: max(round(each.expected_end - view.now, 6), 0.0) for each in view.running}
        for each in view.running:
            if each.job in abortable:
                continue
            for node in each.nodes & up:
                self._free_time[node] = max(self._free_time[node], self._ends[each.job])
        self._parents = {job: view.parents(job) for job in tasks}
        self._choices = {job: self._choices_of(job, up) for job in tasks}
        self._unplaced = list(tasks)
        self._rankings: dict[Nodes, list[int]] = {}
        """Nodes ranked by free time, for tasks that take as long on each. Placing a task clears this."""

    def _choices_of(self, job: Job, up: Nodes) -> _Choices:
        view = self._view
        usable = view.eligible(job) & up
        kinds = list(filter(None, [kind & usable for kind in view.kinds]))
        if job.node_count:
            return _Choices(usable, {part: view.estimate(job, next(iter(part))) for part in kinds}, job.node_count)
        roomy = [part for part in kinds if self._suffice(job, [next(iter(part))])]
        durations = {part: view.estimate(job, next(iter(part))) for part in roomy or kinds}
        count = None
        if roomy:
            count = 1
        elif len(kinds) < 2:
            count = self._count(job, list(usable))
        return _Choices(reduce(or_, durations, NO_NODES), durations, count)

    def could_start_any(self) -> bool:
        """Return whether the nodes that are free now have enough cores for any unplaced task."""
        cores = sum(self._nodes[node].cores for node, time in self._free_time.items() if not time)
        return any(job.cores <= cores for job in self._unplaced)

    def plan(self, heuristic: str) -> Iterator[Planned]:
        """Yield each task as it is placed. One that the nodes in service cannot hold is left out, with its children."""
        unplaced = self._unplaced
        if heuristic == "sufferage" and any(len(self._view.eligible(job)) == 1 for job in unplaced):
            raise PlannerError("sufferage needs a second node for every job")
        while True:
            options = self._best_options()
            if not options:
                return
            chosen = self._choose(heuristic, options)
            for node in chosen.nodes:
                # As in the original, a task that waits for its parents adds only its duration to a single node.
                busy_from = chosen.start if len(chosen.nodes) > 1 else self._free_time[node]
                self._free_time[node] = round(busy_from + chosen.end - chosen.start, 6)
            self._ends[chosen.job] = chosen.end
            self._rankings.clear()
            unplaced.remove(chosen.job)
            yield chosen

    def _best_options(self) -> list[Planned]:
        """Return the best option of each unplaced task whose parents are running or placed."""
        options = []
        for job in self._unplaced:
            if all(parent in self._ends for parent in self._parents[job]):
                best = self._option(job, self._ranked(job))
                if best:
                    options.append(best)
        return options

    def _choose(self, heuristic: str, options: list[Planned]) -> Planned:
        if heuristic == "min_min":
            return min(options, key=lambda option: option.end)
        if heuristic == "random":
            job = options[self._view.random.integers(len(options))].job
            shuffled = self._option(job, self._view.random.permutation(list(self._choices[job].nodes)).tolist())
            assert shuffled
            return shuffled
        return max(options, key=self._sufferage if heuristic == "sufferage" else lambda option: option.end)

    def _sufferage(self, best: Planned) -> float:
        """Return how much later the task would end if it could not have the nodes of its best option."""
        second = self._option(best.job, [node for node in self._ranked(best.job) if node not in best.nodes])
        return inf if second is None else round(second.end - best.end, 6)

    def _ranked(self, job: Job) -> list[int]:
        """Return the task's nodes in the order in which it would end on them."""
        nodes, durations, _ = self._choices[job]
        if len(durations) > 1:
            finishes = (
                (round(self._free_time[node] + time, 6), node) for kind, time in durations.items() for node in kind
            )
            return [node for _, node in sorted(finishes)]
        if nodes not in self._rankings:
            self._rankings[nodes] = sorted(nodes, key=self._free_time.__getitem__)
        return self._rankings[nodes]

    def _option(self, job: Job, ranked: list[int]) -> Planned | None:
        """Return the task's place on as many of the first of these nodes as it needs, or None if all are too few."""
        _, durations, count = self._choices[job]
        count = count or self._count(job, ranked)
        if count > len(ranked):
            return None
        nodes = first_nodes_for(self._view, job, ranked) if job.node_count else ranked[:count]
        if not nodes:
            return None
        start = max([*map(self._free_time.__getitem__, nodes), *map(self._ends.__getitem__, self._parents[job])])
        duration = max(time for kind, time in durations.items() if any(node in kind for node in nodes))
        return Planned(job, nodes, start, round(start + duration, 6))

    def _count(self, job: Job, ranked: list[int]) -> int:
        """Return how many of the first of these nodes the task needs, or one more than there are if all are too few."""
        fewest = min(job.nodes or -(-job.cores // self._largest), len(ranked) + 1)
        if self._suffice(job, ranked[:fewest]):
            return fewest
        return bisect_left(range(len(ranked) + 1), True, fewest, key=lambda count: self._suffice(job, ranked[:count]))

    def _suffice(self, job: Job, numbers: list[int]) -> bool:
        """Return whether these nodes, taken whole, have all that the job needs."""
        if job.nodes:
            return len(numbers) >= job.nodes
        cores = sockets = gpus = 0
        memory: float = 0
        for number in numbers:
            node = self._nodes[number]
            cores += node.cores
            sockets += node.sockets or 1
            gpus += node.gpus or 0
            memory += inf if node.memory is None else node.memory
        if self._has_gpus and gpus < (job.gpus or 0):
            return False
        return cores >= job.cores and sockets >= (job.sockets or 0) and memory >= (job.memory or 0)
