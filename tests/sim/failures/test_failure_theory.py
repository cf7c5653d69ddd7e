"""Random failures, against closed forms."""

import math

import numpy as np
import pandas as pd
import pytest

import schedlab as sl
from tests.support import FIVE, jobs


def back_to_back(count, runtime, **settings):
    """How long each of a series of jobs takes on one node."""
    workload = pd.DataFrame({"submit": np.zeros(count), "cores": 1, "runtime": runtime})
    jobs = sl.run(workload, "fcfs", "1x1", retries="unlimited", **settings).jobs
    return jobs["end"] - jobs["start"]


def assert_mean(sample, theory, precision):
    error = sample.std() / math.sqrt(len(sample))
    assert abs(sample.mean() - theory) < 3 * error < precision * theory


@pytest.mark.parametrize("distribution", ["fixed", "exponential"])
def test_time_to_finish_with_restarts(distribution):
    mtbf, repair, length = 1000, 300, 1200
    times = back_to_back(6000, length, failures=sl.Failures(mtbf=mtbf, repair=repair, repair_distribution=distribution))
    assert_mean(times, (mtbf + repair) * math.expm1(length / mtbf), precision=0.04)


def test_the_best_checkpoint_interval_is_near_dalys():
    mtbf, cost, work = 1000, 50, 200_000
    daly = math.sqrt(2 * cost * mtbf) * (1 + math.sqrt(cost / 2 / mtbf) / 3 + cost / 2 / mtbf / 9) - cost
    settings = {"mtbf": mtbf, "repair": 0, "checkpoint_cost": cost, "restart_cost": cost}
    means = {}
    for factor in (0.25, 0.5, 1, 2, 4):
        interval = round(daly * factor, 6)
        means[factor] = back_to_back(12, work, checkpoint_interval=interval, **settings).mean()
        theory = mtbf * math.exp(cost / mtbf) * math.expm1((interval + cost) / mtbf) * work / interval
        assert means[factor] == pytest.approx(theory, rel=0.03)
    assert min(means, key=means.get) == 1
    assert back_to_back(12, work, checkpoint_interval="daly", **settings).mean() == pytest.approx(means[1], rel=1e-6)


@pytest.mark.parametrize(("shape", "distribution"), [(1, "exponential"), (0.7, "lognormal"), (3, "fixed")])
def test_availability_and_the_distributions(shape, distribution):
    failures = sl.Failures(mtbf=900, repair=100, shape=shape, repair_distribution=distribution)
    workload = jobs("submit cores runtime", first=(0, 1, 0), last=(500_000, 1, 0))
    result = sl.run(workload, "fcfs", "20x1", failures=failures)
    assert result.summary["availability"] == pytest.approx(900 / (900 + 100), abs=0.005)
    up_times = (result.outages["down"] - result.outages.groupby("node")["up"].shift()).dropna()
    assert_mean(up_times, 900, precision=0.05)
    scale = 900 / math.gamma(1 + 1 / shape)
    assert (up_times < scale / 2).mean() == pytest.approx(1 - math.exp(-(0.5**shape)), abs=0.015)


def test_the_failure_rate_is_steady_from_the_start():
    workload = jobs("submit cores runtime", first=(0, 1, 0), last=(100, 1, 0))
    result = sl.run(workload, "fcfs", "5000x1", failures=sl.Failures(mtbf=1000, repair=0, shape=0.5))
    assert result.summary["node_failures"] == pytest.approx(5000 * 100 / 1000, rel=0.2)


def test_one_seed_gives_every_policy_the_same_failures():
    workload = sl.read_workload("demo").jobs[:200]

    def failures(policy, seed):
        outages = sl.run(workload, policy, "64x2", mtbf="3d", leases="60/150", seed=seed).outages
        return outages[outages["up"] < workload["submit"].max()].to_numpy().tolist()

    expected = failures("fcfs", 7)
    assert len(expected) > 20
    assert all(failures(policy, 7) == expected for policy in [*FIVE, "estimation:heuristic=random"])
    assert failures("fcfs", 8) != expected
