"""A plan counts cores until a job or maintenance calls for nodes, and keeps its promises across the change."""

import pytest

import schedlab as sl
from tests.policies.test_metamorphic import plain_scenario, with_job, with_outage
from tests.support import cluster, column, jobs, outages, starts

# On 3 cores, C is promised two of them from 30. Counted, D fits from 10; pinned, C sits on the core that D needs.
GAP = jobs("submit cores time", A=(0, 1, 10), B=(0, 2, 30), C=(1, 2, 20), D=(2, 1, 30))


@pytest.mark.parametrize("maintenance", [("n0", 50, 60), ("n3", 0, 500)], ids=["just beyond the plan", "under way"])
def test_maintenance_that_no_slot_reaches(maintenance):
    nodes = "4x1" if maintenance[0] == "n3" else "3x1"
    assert starts(sl.run(GAP, "conservative", nodes, outages=outages((*maintenance, "maintenance")))) == [0, 0, 30, 10]


def test_maintenance_under_way_gives_its_cores_back():
    result = sl.run(
        jobs("submit cores time", A=(1, 2, 10), B=(2, 1, 50)),
        "conservative",
        "2x1",
        outages=outages(("n0", 0, 20, "maintenance")),
    )
    assert (column(result, "promised_start"), starts(result)) == ([20, 30], [20, 30])


@pytest.mark.parametrize("seed", range(12))
def test_promises_hold_as_the_plan_is_pinned_and_unpinned(seed):
    scenario = with_job(plain_scenario(seed), submit=30, cores=1, allowed_nodes="n1")
    for each in (scenario, with_outage(scenario, down=300, up=330, kind="maintenance")):
        result = sl.run(policy="conservative", **each)
        assert (result.jobs["start"] <= result.jobs["promised_start"]).all()
        assert (result.summary["completed"], result.summary["retries"]) == (len(result.jobs), 0)


def test_asking_for_a_slot_s_nodes_pins_the_plan():
    """A later job with a GPU is what makes nodes matter in this run."""
    seen = []

    def policy(view):
        profile = view.profile()
        slots = [profile.reserve(job) for job in view.queue]
        seen.append([(slot.start, list(slot.nodes)) for slot in slots])
        for slot in (slot for slot in slots if slot.start == view.now):
            view.start(slot.job, slot=slot)

    workload = jobs("submit cores time gpus", A=(0, 1, 10, 0), B=(0, 1, 20, 0), C=(0, 1, 5, 0), D=(99, 1, 1, 1))
    sl.run(workload, policy, cluster(a={"cores": 1, "gpus": 1}, b=1))
    assert seen[0] == [(0, [0]), (0, [1]), (10, [0])]
