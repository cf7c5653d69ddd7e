"""EASY backfilling, written as a user would write it."""

import schedlab as sl


def my_easy(view: sl.View) -> None:
    """Start jobs in order, and then those that do not delay the first that has to wait."""
    profile = None
    for job in view.queue:
        if profile is None and view.fits(job):
            view.start(job)
        elif profile is None:
            profile = view.profile()
            profile.reserve(job)
            view.explain(job, view.shortage(job))
        elif profile.fits(job):
            profile.start(job)
        else:
            view.explain(job, "reservation" if view.fits(job) else view.shortage(job))
