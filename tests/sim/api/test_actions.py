import pytest

import schedlab as sl
from tests.support import FIVE, actions, column, jobs, outages, runs, spent, starts, story

THREE = jobs("submit cores runtime", A=(0, 1, 100), B=(1, 1, 100), C=(2, 1, 100))


def run(*rows, policy="fcfs", **settings):
    return sl.run(THREE, policy, "1x1", actions=actions(*rows), **settings)


@pytest.mark.parametrize("policy", FIVE)
def test_cancel(policy):
    result = run((1, "B", "cancel"), (30, "A", "Cancel"), (500, "A", "cancel"), policy=policy)
    assert column(result, "reason") == ["user_cancel", "user_cancel", None]
    assert (starts(result), result.lost_work) == ([0, None, 30], {"user_cancel": 30})
    assert result.notes[-1].startswith("1 of the user actions had no effect")


def test_an_end_comes_before_a_cancel():
    assert column(run((100, "A", "cancel")), "state")[0] == "completed"


@pytest.mark.parametrize("policy", FIVE)
def test_hold_and_release(policy):
    result = run((50, "B", "hold"), (150, "B", "release"), policy=policy)
    assert starts(result) == [0, 200, 100]
    assert (50, 150, "held") in story(result, "B")


def test_a_hold_at_submission_or_on_a_running_job():
    assert starts(run((1, "B", "hold"), (999, "B", "release"))) == [0, 999, 100]
    result = run((5, "A", "hold"), (999, "A", "release"), outages=outages(("n0", 10, 10)))
    assert (column(result, "end"), story(result, "A")) == ([1099, 110, 210], [(10, 999, "held")])


def test_actions_of_one_instant_apply_in_order():
    assert starts(run((5, "B", "hold"), (9, "B", "release"), (9, "B", "hold"))) == [0, None, 100]


@pytest.mark.parametrize(("place", "ends"), [("old", [130, 230, 330]), ("new", [330, 130, 230])])
def test_requeue_uses_no_retry(place, ends):
    result = run((30, "A", "requeue"), requeue_place=place, retries=0)
    assert (column(result, "end"), result.lost_work) == (ends, {"user_requeue": 30})


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("fcfs", [0, 200, 100]), ("pbs:sort_by=high_priority_first", [0, 200, 100]), ("pj", [0, 100, 200])],
)
def test_change_priority(policy, expected):
    assert starts(run((50, "C", "change priority", 5), policy=policy)) == expected


@pytest.mark.parametrize("policy", ["fcfs", "easy", "pj", "pbs"])
def test_pause_frees_the_cores_and_keeps_the_work(policy):
    result = run((30, "A", "pause"), (60, "A", "resume"), policy=policy)
    assert runs(result)[:3] == [(0, 30, "paused"), (30, 130, "completed"), (130, 200, "completed")]
    assert (spent(result), story(result, "A")[0]) == ({"useful": 300}, (30, 60, "paused"))


def test_a_dead_client_keeps_its_nodes_until_its_lease_lapses():
    result = run((70, "A", "disconnect"), leases="60/150")
    assert (runs(result)[0], column(result, "reason")[0]) == ((0, 210, "cancelled"), "client_lost")
    assert spent(result) == {"useful": 200, "lost": 70, "stale": 140}
    assert runs(run((70, "A", "disconnect")))[0] == (0, 70, "cancelled")


def test_a_dead_client_keeps_its_place():
    result = run((70, "B", "disconnect"), leases="60/150")
    assert runs(result)[1:] == [(100, 61 + 150, "cancelled"), (211, 311, "completed")]
    assert result.ledger["stale"] == 111


def test_a_policy_can_put_an_action_off():
    class Slow(sl.Policy):
        def setup(self, view):
            self.pending = []

        def on_action(self, view, action):
            self.pending.append(action)
            view.wake_at(40)

        def decide(self, view):
            while view.now == 40 and self.pending:
                view.apply(self.pending.pop())
            if view.queue and view.fits(view.queue[0]):
                view.start(view.queue[0])

    assert runs(run((30, "A", "cancel"), policy=Slow))[:2] == [(0, 40, "cancelled"), (40, 140, "completed")]
