import schedlab as sl


def my_easy(view: sl.View) -> None:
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
