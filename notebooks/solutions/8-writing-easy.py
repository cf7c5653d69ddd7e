"""Answers to the exercises of "Writing EASY"."""

import schedlab as sl


def shadow_and_extra(view, head):
    free, shadow = view.free_cores, view.now
    for running in sorted(view.running, key=lambda running: running.expected_end):
        if free >= head.cores and running.expected_end > shadow:
            break
        free, shadow = free + running.cores, running.expected_end
    return shadow, free - head.cores


def easy(view, uses_up=True, shortest=False):
    while view.queue and view.fits(view.queue[0]):
        view.start(view.queue[0])
    if not view.queue:
        return
    head, *others = view.queue
    shadow, extra = shadow_and_extra(view, head)
    for job in sorted(others, key=lambda job: job.estimate) if shortest else others:
        if view.fits(job) and view.now + job.estimate <= shadow:
            view.start(job)
        elif view.fits(job) and job.cores <= extra:
            view.start(job)
            extra -= job.cores * uses_up


def starts(rows, policy):
    jobs = [{"submit": submit, "cores": cores, "runtime": time, "walltime": time} for submit, cores, time in rows]
    return list(sl.run(jobs, policy, "6x1").jobs["start"])


# 1. The shadow time is 100 s, and 6 - 5 = 1 core is extra. The first long job takes it, and the second has to wait.
rows = [(0, 4, 100), (1, 5, 100), (2, 1, 500), (2, 1, 500)]
assert starts(rows, easy) == [0, 100, 2, 200]

# 2. The same four jobs show it. Both long jobs start on the one extra core, and the head waits until they end.
assert starts(rows, lambda view: easy(view, uses_up=False)) == [0, 502, 2, 2]

# 3. Only the order of the later jobs changes. The head stays the one that came first.
mine = sl.run("demo", lambda view: easy(view, shortest=True), window="..10d")
built_in = sl.run("demo", "easy:backfill=shortest", window="..10d")
assert mine.jobs["start"].equals(built_in.jobs["start"])
