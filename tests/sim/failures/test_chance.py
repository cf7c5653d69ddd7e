"""A job meets the same chance whatever the policy does with other jobs, and wherever its row stands."""

import pytest

import schedlab as sl
from tests.support import jobs

# On 3x2, hive splits every fifth job.
JOBS = jobs("submit cores runtime", **{f"j{at}": (400 * at, 1 if at % 5 else 6, 200) for at in range(80)})
CHANCES = [{"crash_probability": 0.5}, {"crash_mtbf": 300}, {"client_mtbf": 300}]


def fates(workload, policy, settings):
    result = sl.run(workload, f"{policy}:estimator=noisy", "3x2", on_failure="fail", **settings)
    return result.jobs.set_index("job_id").sort_index()[["state", "estimate", "end"]]


@pytest.mark.parametrize("settings", CHANCES, ids=str)
def test_splitting_some_jobs_changes_nothing_for_the_others(settings):
    whole = list(JOBS["job_id"][JOBS["cores"] == 1])
    one, other = (fates(JOBS, policy, settings).loc[whole] for policy in ("fcfs", "hive"))
    assert 10 < (one["state"] == "completed").sum() < 54
    assert one[["state", "estimate"]].equals(other[["state", "estimate"]])


def test_the_parts_of_a_job_share_its_error_and_crash_each_by_itself():
    attempts = sl.run(JOBS, "hive:estimator=noisy", "3x2", on_failure="fail", crash_probability=0.5).attempts
    parts = attempts.groupby("job_id").filter(lambda each: len(each) > 1).groupby("job_id")
    assert set(parts["estimate"].nunique()) == {1}
    assert parts["outcome"].nunique().max() == 2


@pytest.mark.parametrize("policy", ["easy", "hive"])
@pytest.mark.parametrize("settings", CHANCES, ids=str)
def test_shuffled_rows_meet_the_same(policy, settings):
    assert fates(JOBS.sample(frac=1, random_state=1), policy, settings).equals(fates(JOBS, policy, settings))


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative", "slurm", "pj", "pbs", "estimation", "hpc-pack"])
@pytest.mark.parametrize(
    "link", [{"after": [None, "P", "P", "P"]}, {"child_of": [None, "P", "P", "P"], "spawn_at": [50, None, None, None]}]
)
def test_jobs_that_become_ready_together_queue_by_submission(policy, link):
    workload = jobs("submit cores time", P=(0, 1, 50), A=(1, 1, 50), B=(2, 1, 50), C=(3, 1, 50)).assign(**link)
    assert "".join(sl.run(workload[::-1], policy, "1x1").attempts["job_id"])[:4] == "PABC"
