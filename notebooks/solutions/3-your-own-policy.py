"""Answers to the exercises of "Write your own policy"."""

import schedlab as sl


# 1. Only the key changes. B and C are equally wide, so they keep their order, and the narrow D goes last.
def widest_first(view):
    for job in sorted(view.queue, key=lambda job: -job.cores):
        if view.fits(job):
            view.start(job)


jobs = [
    {"job_id": name, "submit": submit, "cores": cores, "runtime": runtime}
    for name, submit, cores, runtime in [("A", 0, 2, 100), ("B", 10, 2, 300), ("C", 20, 2, 50), ("D", 30, 1, 80)]
]
assert list(sl.run(jobs, widest_first, "2x1").jobs["start"]) == [0, 100, 400, 450]


# 2. With `>=`, counting is enough while jobs ask only for cores. With memory and GPUs it is not, so use `view.fits`.
def counting(view):
    for job in view.queue:
        if view.free_cores >= job.cores:
            view.start(job)


sl.check_policy(counting, scenarios=10, resources=False, failures=False)
try:
    sl.check_policy(counting)
    has_passed = True
except AssertionError:
    has_passed = False
assert not has_passed


# 3. The longest wait falls and the mean wait rises, since the machine now drains for the first job.
def protected(view, patience=2 * 86_400):
    while view.queue and view.now - view.queue[0].submit >= patience:
        if not view.fits(view.queue[0]):
            return
        view.start(view.queue[0])
    for job in sorted(view.queue, key=lambda job: job.estimate):
        if view.fits(job):
            view.start(job)


before = sl.run("demo", lambda view: protected(view, patience=float("inf"))).summary
after = sl.run("demo", protected).summary
assert after["max_wait"] < before["max_wait"]
assert after["mean_wait"] > before["mean_wait"]
