"""No node lends more than it has, under any policy and by any route."""

import pytest

import schedlab as sl
from schedlab.policy_checks import invariants
from sim.cluster import placement
from tests.scenarios import seeds, spread_scenario, troubled_scenario, variant
from tests.support import POLICIES, cluster, jobs, starts


@pytest.mark.parametrize(
    ("make", "seed"),
    [*((troubled_scenario, seed) for seed in seeds(60)), *((spread_scenario, seed) for seed in seeds(18))],
)
def test_contended_scenarios(make, seed):
    scenario = make(seed)
    scenario["workload"] = sl.read_workload(scenario["workload"])
    scenario["cluster"] = sl.Cluster(sl.Node(**node) for node in scenario["cluster"])
    for policy in (variant(name, seed) for name in POLICIES):
        try:
            invariants.check(sl.run(policy=policy, **scenario))
        except Exception as error:
            raise AssertionError(f"under {policy}") from error


def test_the_scenarios_run_short_of_everything_at_once():
    results = [sl.run(policy="easy", **troubled_scenario(seed)) for seed in range(30)]
    reasons = [set(result.waits["reason"]) for result in results]
    assert sum({"no_gpus", "no_memory", "no_nodes", "reservation"} <= each for each in reasons) >= 3
    assert sum("held" in each for each in reasons) >= 10
    assert sum("failed" in set(result.attempts["outcome"]) for result in results) >= 10


@pytest.mark.parametrize("policy", ["easy", "easy:depth=3", "easy++", "conservative", "slurm", "estimation"])
def test_a_reservation_on_taken_gpus_lends_none_to_others(policy):
    """A and B each need both GPUs of a, and so does D. C must find its GPU on b, beside its cores."""
    nodes = cluster(a={"cores": 4, "gpus": 2}, b={"cores": 4, "gpus": 2})
    workload = jobs(
        "submit cores time gpus allowed_nodes",
        A=(0, 1, 60, 2, "a"), B=(30, 1, 60, 2, "a"), C=(30, 2, 900, 1, None), D=(31, 1, 20, 2, "a"),
    )  # fmt: skip
    result = sl.run(workload, policy, nodes)
    assert sorted(starts(result))[2:] in ([60, 120], [60, 80])
    assert result.attempts.set_index("job_id").loc["C", "nodes"] == "1"


TWO = jobs("submit cores time gpus", A=(0, 1, 10, 0), B=(0, 1, 10, 3))
ONE_NODE = cluster(a={"cores": 4, "gpus": 3})


def test_a_slot_found_for_another_request_is_refused():
    def policy(view):
        first, second = view.queue
        slot = view.profile(by_node=True).earliest(first)
        slot.job = second
        view.start(second, slot=slot)

    with pytest.raises(sl.PolicyError, match="job B, time 0: started it on resources that are busy or too few"):
        sl.run(TWO, policy, ONE_NODE)


def test_a_slot_whose_gpus_have_since_been_taken_is_refused():
    def policy(view):
        first, second = view.queue
        slot = view.profile().earliest(second, among=sl.Nodes([0]))
        view.start(first, slot=view.profile().earliest(first, avoiding=slot))
        view.start(second, slot=slot)

    with pytest.raises(sl.PolicyError, match="job B, time 0: started it on resources that are busy"):
        sl.run(TWO.assign(gpus=2), policy, ONE_NODE)


@pytest.mark.parametrize(
    ("cores", "extras"),
    [([0, 1], ((0, 0, 4),)), ([0, 1], ((0, 0, 2), (0, 0, 2))), ([0, 1], ((0, 0, -1),)), ([3, 5], ())],
)
def test_the_engine_does_not_trust_its_own_placement(cores, extras, monkeypatch):
    monkeypatch.setattr("sim.state.pool.place", lambda *_: placement.Placement(cores, extras))
    with pytest.raises(sl.PolicyError, match="busy or too few"):
        sl.run(TWO[1:], "fcfs:placement=best_fit", ONE_NODE)


@pytest.mark.parametrize(
    ("resource", "amounts", "is_sound"),
    [("gpus", [3, 1, 2], True), ("gpus", [3, 2, 2], False), ("memory", [6, 2, 3], True), ("memory", [6, 4, 2], False)],
)
def test_the_checker_sees_a_shortage_that_no_one_job_s_nodes_show(resource, amounts, is_sound):
    """A runs on a and b, and B on b and c; C is on c. Each node has 2 GPUs and 4 bytes."""
    nodes = cluster(
        **{name: {"cores": cores, "gpus": 2, "memory": 4} for name, cores in {"a": 1, "b": 2, "c": 3}.items()}
    )
    result = sl.run(jobs("submit cores time", A=(0, 2, 9), B=(0, 2, 9), C=(0, 1, 9)), "fcfs", nodes)
    result.jobs[resource] = amounts
    if is_sound:
        invariants.check(result)
    else:
        with pytest.raises(AssertionError, match="over-committed at 0"):
            invariants.check(result)
