# cython: infer_types=True
"""Shares out the cluster among all waiting and running jobs, in an order of preference."""

from math import nan
from typing import Protocol

from sim.api.view import View
from sim.kernel.ticks import snap
from sim.model.job import Job


class Entry:
    """What a preemptive policy keeps of one job."""

    def __init__(self, job: Job, gpus: int) -> None:
        """Begin as a job that has not run. `gpus` is 0 where the cluster declares none."""
        self.job = job
        self.cores = job.cores
        self.gpus = gpus
        self.priority = job.priority
        self.is_running = False
        self.is_waiting = False
        """Whether it is in the queue. Between its preemption and its return, a job neither runs nor waits."""
        self.start = self.expected_end = 0.0
        self.started_by_subclass = nan
        """When it was started, unless the walk chose it."""
        self.served = 0.0
        """The seconds for which its earlier attempts had their resources."""
        self.worked = 0.0
        """The seconds of work that those have kept."""
        self.owed = 0.0
        """The cost of its preemptions that is still to be paid."""
        self.time = 0.0
        """Under `srtf`, the time left while it waits and its end while it runs."""
        self.whole = -1.0
        """Under `srtf`, its first estimate."""
        self.level = 0


class Order(Protocol):
    """Keeps all waiting and running jobs in a policy's order."""

    def now(self, view: View) -> list[Entry]:
        """Return the jobs, the first first."""

    def after_walk(self, view: View) -> None:
        """Hear that the cluster has been shared out."""

    def joins_queue(self, view: View, entry: Entry) -> None:
        """Hear of a job that has arrived or come back."""

    def leaves_queue(self, view: View, entry: Entry) -> None:
        """Hear of a job that waits no longer, whether or not it has started."""

    def starts(self, view: View, entry: Entry) -> None:
        """Hear of a job that runs."""

    def stops(self, view: View, entry: Entry, is_preempted: bool) -> None:
        """Hear of the end of an attempt."""


def walk(order: list[Entry], cores: int, gpus: int) -> tuple[list[Entry], list[Entry]]:
    """Choose each job in turn that fits what is left of these. Return those to preempt, and those to start."""
    preempted: list[Entry] = []
    started: list[Entry] = []
    for entry in order:
        if not (entry.is_running or entry.is_waiting):
            continue
        if entry.cores <= cores and entry.gpus <= gpus:
            cores -= entry.cores
            gpus -= entry.gpus
            if entry.is_waiting:
                started.append(entry)
        elif entry.is_running:
            preempted.append(entry)
    return preempted, started


def running_first(entries: list[Entry]) -> list[Entry]:
    """Return the running jobs and then the others, both in their order."""
    running: list[Entry] = []
    others: list[Entry] = []
    for entry in entries:
        (running if entry.is_running else others).append(entry)
    return running + others


def by_time_left(running: list[Entry], waiting: list[Entry], now: float, running_wins: bool) -> list[Entry]:
    """Merge two lists that are in order of priority and then of time left."""
    merged = []
    at = 0
    for entry in _in_order_at(running, now):
        left = entry.time - max(now, entry.start)
        while at < len(waiting):
            other = waiting[at]
            # Times are whole microseconds, but a difference of two is so only nearly.
            is_shorter = other.time < left + (-5e-7 if running_wins else 5e-7)
            if not (other.priority > entry.priority or (other.priority == entry.priority and is_shorter)):
                break
            merged.append(other)
            at += 1
        merged.append(entry)
    return merged + waiting[at:]


def _in_order_at(running: list[Entry], now: float) -> list[Entry]:
    """The order of the ends is that of the time left, except for jobs that still wait for a boot."""
    for entry in running:
        if entry.start > now:
            keys = [(-each.priority, snap(each.time - max(now, each.start)), at) for at, each in enumerate(running)]
            return [running[key[2]] for key in sorted(keys)]
    return running


def insert_by_time(entries: list[Entry], entry: Entry) -> None:
    """Insert a job into a list that is in order of priority and then of time, behind its equals."""
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) >> 1
        other = entries[middle]
        if other.priority > entry.priority or (other.priority == entry.priority and other.time <= entry.time):
            low = middle + 1
        else:
            high = middle
    entries.insert(low, entry)
