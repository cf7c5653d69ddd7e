from random import Random

import pytest

import schedlab as sl
from sim.cluster.range_text import members
from tests.scenarios import seeds, spread_scenario, variant
from tests.support import POLICIES, check, column, jobs, starts, story

BASELINES = ["fcfs", "easy", "easy++", "conservative", "slurm:batch_sched_delay=0,bf_interval=1,bf_resolution=1"]
WITHOUT = ["pj", "hive", "hpc-pack"]
COURSE = [{"name": "course", "nodes": "n0", "start": 100, "end": 200}]


@pytest.mark.parametrize("policy", BASELINES)
@pytest.mark.parametrize(("limit", "start"), [(100, 0), (101, 200), (None, 200)])
def test_a_job_keeps_off_if_its_limit_would_reach_into_it(policy, limit, start):
    result = sl.run(jobs("submit cores runtime walltime", A=(0, 1, 10, limit)), policy, "1x1", reservations=COURSE)
    assert (starts(result), story(result, "A")) == ([start], [(0, 200, "reserved_nodes")] if start else [])


@pytest.mark.parametrize("policy", BASELINES)
def test_grace_counts_as_part_of_the_limit(policy):
    assert starts(sl.run(jobs("submit cores time", A=(0, 1, 100)), policy, "1x1", reservations=COURSE, grace=1)) == [
        200
    ]


@pytest.mark.parametrize("policy", BASELINES)
def test_its_own_jobs_wait_for_it_block_nobody_and_stay_inside(policy):
    workload = jobs(
        "submit cores time reservation", A=(0, 1, 60, "course"), B=(0, 1, 60, "course"), C=(0, 1, 9, "course"), D=(0, 1, 9, None)
    )  # fmt: skip
    result = sl.run(workload, policy, "2x1", reservations=COURSE)
    assert (starts(result), column(result, "state")[2]) == ([100, 160, None, 0], "unfinished")
    assert story(result, "A") == [(0, 100, "own_reservation")]


@pytest.mark.parametrize("policy", BASELINES[1:4])
def test_backfill_plans_a_wide_job_after_it(policy):
    """W can start at 200. S ends by then, and L would not."""
    workload = jobs("submit cores time", W=(0, 2, 150), L=(0, 1, 250), S=(0, 1, 190))
    assert starts(sl.run(workload, policy, "2x1", reservations=COURSE)) == [200, 350, 0]


@pytest.mark.parametrize("policy", BASELINES)
def test_one_that_recurs_lets_its_jobs_in_again(policy):
    twice = [*COURSE, COURSE[0] | {"start": 500, "end": 600}]
    assert starts(sl.run(jobs("submit cores time reservation", A=(250, 1, 9, "course")), policy, "1x1", reservations=twice)) == [500]  # fmt: skip


def test_the_engine_refuses_a_start_on_reserved_nodes():
    def reckless(view):
        for job in view.queue:
            view.start(job, whole_nodes=[0])

    with pytest.raises(sl.PolicyError, match="in spite of reserved_nodes"):
        sl.run(jobs("submit cores time", A=(0, 1, 101)), reckless, "1x1", reservations=COURSE)


@pytest.mark.parametrize("policy", WITHOUT)
def test_a_policy_that_cannot_follow_them_says_so(policy):
    result = sl.run(jobs("submit cores time", A=(0, 1, 150)), policy, "1x1", reservations=COURSE)
    assert starts(result)[0] < 100
    assert any("advance reservations" in warning for warning in result.warnings)


@pytest.mark.parametrize("policy", [policy for policy in POLICIES if policy not in WITHOUT])
@pytest.mark.parametrize("seed", seeds(4))
def test_no_outside_job_runs_in_one_with_failures(policy, seed):
    random, scenario = Random(seed), spread_scenario(seed)
    scenario.pop("overrun", None)
    names, windows = [node["name"] for node in scenario["cluster"]], []
    for name in "rrs":
        start, nodes = random.randint(0, 90), random.sample(names, random.randint(1, len(names)))
        windows.append({"name": name, "nodes": ",".join(nodes), "start": start, "end": start + random.randint(1, 40)})
    for job in scenario["workload"]:
        job["reservation"] = random.choice([None, None, None, "r"])
    result = sl.run(policy=variant(policy, seed), reservations=windows, **scenario)
    check(result, sl.read_workload(scenario["workload"]).jobs)
    named = {job["job_id"]: job["reservation"] for job in scenario["workload"]}
    for attempt in result.attempts.itertuples():
        used = {names[node] for node in members(attempt.nodes)}
        own = set()
        for window in windows:
            nodes = set(window["nodes"].split(","))
            if window["name"] != named[attempt.job_id]:
                assert not (used & nodes and attempt.start < window["end"] and window["start"] < attempt.end)
            elif window["start"] <= attempt.start < window["end"]:
                own |= nodes
        assert named[attempt.job_id] is None or used <= own


@pytest.mark.parametrize("policy", BASELINES)
def test_one_that_no_limit_reaches_moves_no_start(policy):
    random = Random(5)
    workload = jobs("submit cores time", **{f"j{at}": (at, random.randint(1, 8), random.randint(1, 90)) for at in range(30)})  # fmt: skip
    late = [{"name": "late", "nodes": "n1", "start": 10**6, "end": 10**6 + 1}]
    assert starts(sl.run(workload, policy, "4x2", reservations=late)) == starts(sl.run(workload, policy, "4x2"))
