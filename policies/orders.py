"""The built-in queue orders. A lower score goes first."""

from collections.abc import Callable
from math import log2, log10

from sim.job import Job

Score = Callable[[Job, float], float]
"""Of a job, given the time since the first submission at which it joined the queue, or else its wait so far."""

_TINY = 1e-6

FIXED: dict[str, Score] = {
    "shortest": lambda job, _: job.estimate,
    "longest": lambda job, _: -job.estimate,
    "smallest": lambda job, _: job.cores,
    "largest": lambda job, _: -job.cores,
    "area": lambda job, _: job.estimate * job.cores,
    "f1": lambda job, arrival: log10(max(job.estimate, 1)) * job.cores + 870 * log10(max(arrival, 1)),
}
BY_WAIT: dict[str, Score] = {
    "wfp3": lambda job, wait: -((wait / (job.estimate or _TINY)) ** 3) * job.cores,
    # The formula divides by zero for one core, which puts such jobs first.
    "unicep": lambda job, wait: -wait / ((log2(job.cores) or _TINY**2) * (job.estimate or _TINY)),
}
ORDERS = ("arrival", *FIXED, *BY_WAIT)
