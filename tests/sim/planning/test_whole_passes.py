"""Each pass that is one call, or uses an index, against the plain loop that it stands for."""

from math import inf
from random import Random

import pytest

import schedlab as sl
from schedlab.policy_checks.scenarios import contended_scenario
from tests.scenarios import seeds, troubled_scenario
from tests.support import assert_same, column, starts


def counted_scenario(seed):
    """A queue deep enough for the indexes, with runs of alike jobs, where any cores will do."""
    random, workload = Random(seed), []
    while len(workload) < 90:
        runtime = random.choice([0, 1, 3, 8, 20, 50])
        job = {"submit": random.randint(0, 60), "cores": random.choice([1, 1, 2, 3, 5, 8]), "runtime": runtime}
        workload += [job | {"walltime": runtime + random.choice([1, 1, 9, 30])}] * random.choice([1, 1, 4])
    return {"workload": workload, "cluster": "3x3"}


def scenarios(seed):
    return counted_scenario(seed), contended_scenario(Random(seed)), troubled_scenario(seed)


@pytest.mark.parametrize("seed", seeds(12))
def test_backfill_is_a_loop_over_a_profile(seed):
    window = [inf, 0, 25][seed % 3]

    def one_call(view):
        view.backfill(view.queue, by=view.now + window)

    def loop(view):
        profile = view.profile()
        for job in view.queue:
            profile.start(job) if profile.fits(job) else profile.reserve(job, by=view.now + window)

    for scenario in scenarios(seed):
        assert_same(sl.run(policy=one_call, **scenario), sl.run(policy=loop, **scenario))


@pytest.mark.parametrize("seed", seeds(12))
def test_the_first_fitting_job_is_the_one_that_a_scan_finds(seed):
    passed_over = []

    def policy(view):
        while fitting := [job for job in view.queue if view.fits(job)]:
            shortest = min(fitting, key=lambda job: job.estimate)
            assert (view.first_fitting(), view.first_fitting(shortest=True)) == (fitting[0], shortest)
            passed_over.append(shortest is not view.queue[0])
            view.start(shortest)
        assert view.first_fitting() is view.first_fitting(shortest=True) is None

    for scenario in scenarios(seed):
        sl.run(policy=policy, **scenario)
    assert any(passed_over)


class PlainConservative(sl.Policy):
    """Books every slot in a new profile at each decision."""

    def setup(self, view):
        self.slots, self.has_gaps = {}, False

    def on_end(self, view, job, outcome):
        self.has_gaps = True

    def decide(self, view):
        profile = view.profile()
        profile.reserve_all(self.slots.values())
        for job in filter(self.slots.get, view.queue if self.has_gaps else ()):
            profile.cancel(self.slots[job])
            self.slots[job] = profile.reserve(job)
        for job in view.queue:
            if job not in self.slots:
                self.slots[job] = profile.reserve(job)
                view.annotate(job, "promised_start", self.slots[job].start)
        for job in view.queue:
            if self.slots[job].start == view.now:
                view.start(job, slot=self.slots.pop(job))
        self.has_gaps = False
        view.wake_at(min((slot.start for slot in self.slots.values()), default=None))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_plan_that_lasts_gives_what_a_new_one_would(seed):
    kept, new = (sl.run(policy=each, **counted_scenario(seed)) for each in ("conservative", PlainConservative))
    assert (starts(kept), column(kept, "promised_start")) == (starts(new), column(new, "promised_start"))
    assert (kept.jobs["start"] < kept.jobs["promised_start"]).any()


@pytest.mark.parametrize("seed", seeds(8))
def test_min_min_plans_alike_jobs_as_it_plans_any(seed):
    def plain_min_min(view):
        profile, unplanned, due = view.profile(), view.queue[:32], []
        while unplanned:
            slot = profile.reserve(min(map(profile.earliest, unplanned), key=lambda slot: slot.end))
            unplanned.remove(slot.job)
            due += [slot.job] if slot.start == view.now else []
        for job in due:
            view.start(job)

    scenario = counted_scenario(seed)
    assert starts(sl.run(policy="estimation:estimator=limit", **scenario)) == starts(
        sl.run(policy=plain_min_min, **scenario)
    )
