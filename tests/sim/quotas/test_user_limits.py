"""Limits as a mechanism of the model: under the baselines, and under a user's own policy."""

from random import Random

import pytest

import schedlab as sl
from tests.limit_checks import most_at_once
from tests.scenarios import seeds, spread_scenario
from tests.support import assert_same, check, cluster, column, jobs, starts, story

BASELINES = ["fcfs", "easy", "easy++", "conservative", "slurm"]


@pytest.mark.parametrize("policy", BASELINES)
def test_a_job_at_a_limit_blocks_nobody_and_gets_no_reservation(policy):
    """B would need the whole machine. Ann's small C and Bob's long D both pass it."""
    workload = jobs(
        "submit cores time user", A=(0, 1, 100, "ann"), B=(0, 4, 10, "ann"), C=(0, 1, 50, "ann"), D=(0, 2, 500, "bob")
    )
    result = sl.run(workload, f"{policy}:max_user_cores=4", "4x1")
    assert starts(result) == [0, 500, 0, 0]
    assert story(result, "B") == [(0, 100, "user_limit"), (100, 500, "no_cores")]


@pytest.mark.parametrize("policy", BASELINES)
def test_a_start_can_bring_the_next_job_to_the_limit(policy):
    workload = jobs("submit cores time user", A=(0, 1, 100, "ann"), B=(0, 1, 100, "ann"), C=(0, 1, 100, "bob"))
    assert starts(sl.run(workload, f"{policy}:max_user_run=1", "2x1")) == [0, 100, 0]


@pytest.mark.parametrize("policy", BASELINES)
def test_whole_nodes_count_with_all_their_cores(policy):
    workload = jobs("submit nodes time", A=(0, 1, 100), B=(0, 1, 100))
    result = sl.run(workload, f"{policy}:max_user_cores=5", cluster(a=2, b=4))
    assert starts(result) == [0, 100]
    assert any("no user" in warning for warning in result.warnings)


@pytest.mark.parametrize("policy", BASELINES)
@pytest.mark.parametrize("seed", seeds(6))
def test_no_limit_is_passed_with_failures(policy, seed):
    random, scenario = Random(seed), spread_scenario(seed)
    for job in scenario["workload"]:
        job["user"] = random.choice("uv")
    running, cores, gpus = random.randint(1, 3), random.randint(3, 9), random.randint(1, 4)
    result = sl.run(policy=f"{policy}:max_user_run={running},max_user_cores={cores},max_user_gpus={gpus}", **scenario)
    check(result, sl.read_workload(scenario["workload"]).jobs)
    for resource, most in {"jobs": running, "cores": cores, "gpus": gpus}.items():
        assert max(most_at_once(result, scenario, resource, user=user) for user in "uv") <= most


@pytest.mark.parametrize("policy", BASELINES)
@pytest.mark.parametrize("seed", seeds(2))
def test_a_limit_that_is_never_reached_moves_no_start(policy, seed):
    scenario = spread_scenario(seed)
    limited, free = (sl.run(policy=each, **scenario) for each in (f"{policy}:max_user_run=99", policy))
    assert limited.attempts.equals(free.attempts)


class Limited(sl.Policy):
    resource: str = "jobs"
    asks: bool = True

    def setup(self, view):
        view.set_limits(self.limits_of)

    def limits_of(self, job):
        return [sl.Limit("all", self.resource, 1, sl.Reason("mine"))]

    def decide(self, view):
        for job in view.queue:
            if not self.asks or view.fits(job):
                view.start(job)


TWO = jobs("submit cores time", A=(0, 1, 100), B=(0, 1, 100))


def test_the_engine_refuses_a_start_that_passes_a_limit():
    with pytest.raises(sl.PolicyError, match=r"job B.*in spite of mine"):
        sl.run(TWO, Limited(asks=False), "2x1")
    with pytest.raises(sl.PolicyError, match="give a Limit on one of jobs"):
        sl.run(TWO, Limited(resource="licences"), "2x1")


def test_a_node_counts_once_and_a_submission_until_its_job_ends():
    assert starts(sl.run(TWO, Limited(resource="nodes"), "2x2")) == [0, 0]
    assert starts(sl.run(TWO, Limited(resource="nodes"), "2x1")) == [0, 100]
    assert column(sl.run(TWO, Limited(resource="submitted"), "2x1"), "state") == ["completed", "rejected"]


def test_a_limited_run_can_be_saved_and_swept(tmp_path):
    result = sl.run(TWO, "easy:max_user_run=1", "2x1")
    result.save(tmp_path / "out")
    assert_same(sl.load(tmp_path / "out"), result)
    done = sl.sweep(TWO, "easy", "2x1", grid={"policy.max_user_run": [1, 2]}, workers=1)
    assert list(done.table["mean_wait"]) == [50, 0]
