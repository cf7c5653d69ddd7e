import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import assert_same, check


def _is_over_a_limit(policy, unfinished, cluster):
    """Whether one of these jobs has more than 7 cores, or may have them on whole nodes or sockets."""
    units = unfinished.reindex(columns=["nodes", "sockets"]).astype(float).max(axis="columns")
    return "max_cores=7" in policy and (units * max(node.cores for node in cluster.nodes) > 7).any()


@pytest.mark.parametrize("policy", strategies.POLICIES, ids=lambda policy: policy.rpartition("/")[2])
@given(strategies.clusters(), strategies.workloads(), st.sampled_from(["kill", "run"]))
def test_invariants(policy, cluster, workload, overrun):
    result = sl.run(workload, policy, cluster, overrun=overrun)
    check(result, workload)
    # Slurm keeps a job waiting that can never be within its limits.
    unfinished = result.jobs["job_id"][result.jobs["state"] == "unfinished"]
    assert unfinished.empty or _is_over_a_limit(policy, result.jobs.loc[unfinished.index], cluster)
    intervals = result.wait_intervals()
    by_interval = (intervals["end"] - intervals["start"]).groupby([intervals["job_id"], intervals["reason"]]).sum()
    assert by_interval.to_dict() == pytest.approx(result.waits.groupby(["job_id", "reason"])["seconds"].sum().to_dict())


@pytest.mark.parametrize("policy", strategies.POLICIES, ids=lambda policy: policy.rpartition("/")[2])
@given(strategies.clusters(), strategies.workloads(), st.data())
def test_invariants_with_failures_leases_and_actions(policy, cluster, workload, data):
    check_with_troubles(policy, cluster, workload, data.draw(strategies.troubles(cluster, workload)))


def check_with_troubles(policy, cluster, workload, troubles):
    result = sl.run(workload, policy, cluster, **troubles)
    asked = {row["action"] for row in troubles["actions"]}
    check(result, workload, reopened="requeue" in asked and policy.startswith("hpc-pack"))
    done = result.jobs[result.jobs["state"] == "completed"]
    by_cores = all(node.speed == 1 for node in cluster.nodes) and {"nodes", "sockets"}.isdisjoint(workload)
    if by_cores and "horizon" not in troubles and "stop" not in asked:
        ran = done[done["attempts"] > 0]
        assert result.ledger["useful"] == pytest.approx((ran["cores"] * ran["runtime"]).sum(), abs=1e-4)
    if asked.isdisjoint({"hold", "pause"}) and "failures" not in troubles:
        assert "stalled" not in set(result.jobs["reason"].dropna())


@pytest.mark.parametrize("policy", ["pj", "pbs", "hpc-pack", "hive"])
@settings(max_examples=settings().max_examples // 4)
@given(strategies.clusters(), strategies.workloads(), st.integers(0, 40), st.data())
def test_any_moment_can_be_shown(policy, cluster, workload, time, data):
    result = sl.run(workload, policy, cluster, **data.draw(strategies.troubles(cluster, workload)))
    status, present = result.status(time), (result.jobs["submit"] <= time) & (time < result.jobs["closed"])
    assert (sorted(status.jobs.iloc[:, 0]), len(status.nodes)) == (
        list(result.jobs["job_id"][present]),
        len(cluster.nodes),
    )
    assert policy != "pj" or result.log()[-1].endswith("Stopped")


@given(strategies.clusters(), strategies.workloads(), st.sampled_from(strategies.POLICIES), st.integers(0, 40))
def test_pausing_anywhere_changes_nothing(cluster, workload, policy, time):
    troubles = {"mtbf": 40, "repair": 3, "leases": "2/5", "stall": 200}
    simulation = sl.Simulation(workload, policy, cluster, **troubles)
    simulation.advance(until=time)
    simulation.step()
    assert_same(simulation.finish(), sl.run(workload, policy, cluster, **troubles))


def test_hash_seeds_change_nothing():
    program = (
        "import schedlab as sl\n"
        "jobs = sl.read_workload('demo').jobs[:300]\n"
        "for policy in ('pj', 'pbs:max_user_run=3', 'estimation:heuristic=random,estimator=noisy', 'easy'):\n"
        "    result = sl.run(jobs, policy, '32x4', mtbf='2d', leases='60/150', crash_mtbf='1d')\n"
        "    print(result.jobs.to_csv(), result.attempts.to_csv(), result.waits.to_csv(), result.summary)\n"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


def test_mmc_agrees_with_erlang_c():
    servers, load, mean_service, count = 4, 2.8, 100.0, 150_000
    busy = load**servers / math.factorial(servers) / (1 - load / servers)
    chance_to_wait = busy / (busy + sum(load**k / math.factorial(k) for k in range(servers)))
    random = np.random.default_rng(1)
    submit, runtime = random.exponential(mean_service / load, count).cumsum(), random.exponential(mean_service, count)
    result = sl.run(pd.DataFrame({"submit": submit, "runtime": runtime, "cores": 1}), "fcfs", "4x1")
    waits = result.jobs["wait"].to_numpy().reshape(30, -1)
    for batches, theory in (
        (waits.mean(axis=1), chance_to_wait * mean_service / (servers - load)),
        ((waits > 0).mean(axis=1), chance_to_wait),
    ):
        error = batches.std(ddof=1) / math.sqrt(len(batches))
        assert abs(batches.mean() - theory) < 3 * error < 0.1 * theory
    assert result.summary["utilization"] == pytest.approx(load / servers, rel=0.01)
