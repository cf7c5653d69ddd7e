import schedlab as sl


def shortest_first(view: sl.View) -> None:
    for job in sorted(view.queue, key=lambda job: job.estimate):
        if not view.fits(job):
            break
        view.start(job)
