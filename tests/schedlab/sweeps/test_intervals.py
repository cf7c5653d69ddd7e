import math

import numpy as np
import pytest
from scipy import stats

import schedlab as sl
from schedlab.sweeps.intervals import Method, estimate, paired
from tests.schedlab.sweeps.test_statistics import sweep_of

T_OF_THREE = 4.302653


def test_a_log_interval_by_hand():
    """The mean is 4 and its standard error 2 / sqrt(3)."""
    [row] = sweep_of({("a",): [2, 4, 6]}).means("mean_wait", interval="log").itertuples()
    factor = math.exp(T_OF_THREE * 2 / math.sqrt(3) / 4)
    assert (row.mean, row.low, row.high) == pytest.approx((4, 4 / factor, 4 * factor))


def test_a_relative_interval_by_hand():
    """The differences are -4, -5 and -6, and the baseline's mean is 20."""
    done = sweep_of({("a",): [10, 20, 30], ("b",): [6, 15, 24]})
    [row] = done.differences("a", "mean_wait").itertuples()
    half = T_OF_THREE / math.sqrt(3) / 20
    assert (row.relative, row.relative_low, row.relative_high) == pytest.approx((-0.25, -0.25 - half, -0.25 + half))


@pytest.mark.parametrize("interval", ["log", "bootstrap"])
def test_a_policy_that_always_halves_the_wait_is_certain_to(interval):
    done = sweep_of({("a",): [10, 200, 30], ("b",): [5, 100, 15]})
    [row] = done.differences("a", "mean_wait", interval=interval).itertuples()
    assert (row.relative_low, row.relative_high) == pytest.approx((-0.5, -0.5))


def test_the_bootstrap_agrees_with_scipy():
    values = np.random.default_rng(1).lognormal(3, 1, 30)
    theirs = stats.bootstrap([values], np.mean, method="percentile", n_resamples=40_000, rng=2).confidence_interval
    ours = estimate(values, Method("bootstrap"))
    assert (ours.low, ours.high) == pytest.approx(theirs, rel=0.02)


def test_log_intervals_cover_a_skewed_mean_and_a_true_ratio():
    """Of 1,000 intervals at 95%, skew costs some; a wrong formula costs far more."""
    random, means, ratios = np.random.default_rng(0), 0, 0
    for _ in range(1000):
        base = random.lognormal(0, 0.7, 15)
        found = estimate(base, Method("log"))
        means += 0 < found.low < math.exp(0.7**2 / 2) < found.high
        _, (_, low, high) = paired(0.6 * base * random.lognormal(-0.02, 0.2, 15), base, Method("log"))
        ratios += low < -0.4 < high
    assert (915 <= means <= 970, 915 <= ratios <= 970) == (True, True)


def test_an_unknown_interval():
    with pytest.raises(sl.InputError, match="did you mean 'bootstrap'"):
        sweep_of({("a",): [1, 2]}).means(interval="boostrap")
