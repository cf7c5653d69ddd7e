"""Shortest job first, as a function of the view."""

import schedlab as sl


def shortest_first(view: sl.View) -> None:
    """Start the shortest job, for as long as that one fits."""
    while (job := view.queue.first_within(view.cluster.cores, shortest=True)) and view.fits(job):
        view.start(job)
