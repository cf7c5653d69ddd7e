"""Passes over the window, which is the front of the queue that a round plans."""

from sim.api.view import View
from sim.model import reasons
from sim.model.job import Job
from sim.model.reasons import Reason


def no_wider(jobs: list[Job], cores: int) -> list[Job]:
    """Return the jobs that need at most so many cores."""
    return [job for job in jobs if job.cores <= cores] if cores else []


def explain_by_width(view: View, jobs: list[Job], passed_over: Reason) -> None:
    """Give each job its reason, where any cores will do. `passed_over` is for those that fit."""
    free, explain, too_wide = view.free_cores, view.explain, reasons.NO_CORES
    for job in jobs:
        explain(job, too_wide if job.cores > free else passed_over)
