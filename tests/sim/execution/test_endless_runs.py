"""A policy that decides without end is refused, and one that merely polls is not."""

import pytest

import schedlab as sl
from sim.execution import ending
from tests.support import actions, jobs

TWO = jobs("submit cores time", A=(0, 1, 86_400), B=(0, 1, 1))


@pytest.fixture(autouse=True)
def look_sooner(monkeypatch):
    monkeypatch.setattr(ending, "PACE_DECISIONS", 1000)


def polling(every, start_at):
    def policy(view):
        for job in view.queue if view.now >= start_at else ():
            if view.fits(job):
                view.start(job)
        view.wake_at(view.now + every)

    return policy


@pytest.mark.parametrize(
    ("workload", "start_at", "settings"),
    [
        (TWO, 10**9, {}),
        (TWO, 0, {}),
        (TWO.assign(submit=[0, 86_400]), 10**9, {}),
        (TWO, 10**9, {"mtbf": 60, "repair": 1}),
    ],
    ids=["idle", "while a job runs", "before an arrival", "with failures"],
)
def test_waking_each_microsecond(workload, start_at, settings):
    with pytest.raises(sl.PolicyError, match=r"made 1,000 decisions in 0\.001\d* s and started nothing"):
        sl.run(workload, polling(1e-6, start_at), "1x1", **settings)


def test_deciding_again_and_again_in_one_instant():
    class Stuck(sl.Policy):
        action = None

        def on_action(self, view, action):
            self.action = action

        def decide(self, view):
            if self.action:
                view.apply(self.action)

    with pytest.raises(sl.PolicyError, match="time 5: made 1,000 decisions"):
        sl.run(TWO, Stuck, "1x1", actions=actions((5, "A", "priority", 1)))


@pytest.mark.parametrize(("every", "settings"), [(1, {"stall": "200y"}), (0.001, {"stall": 3600})])
def test_polling_towards_something_within_reach(every, settings):
    workload = TWO.assign(runtime=every)
    assert sl.run(workload, polling(every, 5000 * every), "1x1", **settings).summary["completed"] == 2
