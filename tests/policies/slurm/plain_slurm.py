"""Slurm's passes for jobs that need only cores, second by second, with sets, and with every job booked in every cycle."""

from itertools import groupby
from math import inf


def choose(free, allowed, need):
    """Cores by node, or None."""
    offering = [node for node in sorted(allowed) if free[node]]
    runs = [[node for _, node in run] for _, run in groupby(enumerate(offering), lambda each: each[1] - each[0])]
    taken = {}
    while need and runs:
        room = [sum(free[node] for node in run) for run in runs]
        covering = [amount for amount in room if amount >= need]
        run = runs.pop(room.index(min(covering) if covering else max(room)))
        alone = [node for node in run if free[node] >= need]
        for node in [min(alone, key=free.__getitem__)] if alone else run:
            if need:
                taken[node] = min(free[node], need)
                need -= taken[node]
    return None if need else taken


def will_run(free, running, allowed, need):
    """The start and the cores by node, once enough batches of ends are over."""
    free, ends = list(free), sorted(running, key=lambda each: each["limit"])
    grid, width, last = None, 30, None
    for at, job in enumerate(ends):
        if allowed & job["taken"].keys():
            for node, cores in job["taken"].items():
                free[node] += cores
            last, grid = job["limit"], grid or job["limit"] // 30 * 30 + 30
            following = ends[at + 1]["limit"] if at + 1 < len(ends) else grid
            if following > grid + width:
                if taken := choose(free, allowed, need):
                    return last, taken
                while following > grid + width:
                    width *= 2
    return last, choose(free, allowed, need)


def booked(bookings, since, until):
    return {node for start, end, nodes in bookings if start <= until and end > since for node in nodes}


def next_try(bookings, since, until):
    """When a node that has been booked since then is first free again."""
    edges = sorted({time for start, end, _ in bookings for time in (start, end) if time > since})
    return next((time for time in edges if booked(bookings, since, min(time - 1, until)) - booked(bookings, time, time)), inf)  # fmt: skip


def book(job, bookings, free, running, now, resolution, window):
    since = now
    while since <= now + window:
        until = since + job["walltime"]
        allowed, later = set(range(len(free))) - booked(bookings, since, until), next_try(bookings, since, until)
        start, taken = since, choose(free, allowed, job["cores"])
        if not taken:
            start, taken = will_run(free, running, allowed, job["cores"])
        if not taken or start > later:
            since = later
            continue
        start = max(start, since)
        if start > now + window:
            return
        first = start // resolution * resolution
        last = max((start + job["walltime"]) // resolution * resolution, first + resolution)
        if not booked(bookings, first, last - 1) & taken.keys():
            bookings.append((first, last, set(taken)))
            return
        since = start if start > since else since + resolution


def plain_slurm(workload, sizes, resolution, window):
    """Returns each job's start and nodes."""
    coming = sorted(workload, key=lambda job: job["submit"])
    free, queue, running, started, now, has_changed = list(sizes), [], [], {}, 0, False

    def try_on(job, allowed):
        taken = choose(free, allowed, job["cores"])
        if taken:
            for node, cores in taken.items():
                free[node] -= cores
            running.append({"taken": taken, "limit": now + job["walltime"], "end": now + job["runtime"]})
            queue.remove(job)
            started[job["job_id"]] = (now, sorted(taken))
        return bool(taken)

    while coming or queue:
        for job in [job for job in running if job["end"] == now]:
            running.remove(job)
            has_changed = True
            for node, cores in job["taken"].items():
                free[node] += cores
        while coming and coming[0]["submit"] == now:
            queue.append(coming.pop(0))
            has_changed = True
        everywhere, bookings = set(range(len(sizes))), []
        while queue and try_on(queue[0], everywhere):
            has_changed = True
        candidates, has_changed = queue[:] if has_changed else [], False
        for job in candidates:
            if try_on(job, everywhere - booked(bookings, now, now + job["walltime"])):
                has_changed = True
            else:
                book(job, bookings, free, running, now, resolution, window)
        now += 1
    return started
