"""Shortest job first, as a function of the view."""

import schedlab as sl


def shortest_first(view: sl.View) -> None:
    """Start every job that fits, the shortest first."""
    for job in sorted(view.queue, key=lambda job: job.estimate):
        if not view.fits(job):
            break
        view.start(job)
