import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import schedlab as sl
from schedlab.sweeps.overview import with_interval
from schedlab.sweeps.store import Store
from schedlab.sweeps.sweep import Sweep
from schedlab.sweeps.table import make_table
from tests.support import jobs


def sweep_of(figures, axes=("policy",), metric="mean_wait"):
    """`figures` maps each point's labels to its values by seed; None is a failed run."""
    runs = [
        (
            dict(zip(axes, labels, strict=True)),
            seed,
            f"{labels}{seed}",
            "error" if value is None else {metric: value, "completed": 9},
        )
        for labels, values in figures.items()
        for seed, value in enumerate(values)
    ]
    table, names = make_table(list(axes), runs)
    return Sweep(table, names, [], Store(None), None, 0)


def test_an_interval_by_hand():
    """Mean 4, deviation 2, and Student's 4.303 for two degrees of freedom."""
    row = sweep_of({("a",): [2, 4, 6, None]}).means("mean_wait").iloc[0]
    assert row[["runs", "mean", "low", "high"]].tolist() == pytest.approx(
        [3, 4, 4 - 4.303 * 2 / 3**0.5, 4 + 4.303 * 2 / 3**0.5], abs=1e-3
    )


def test_differences_are_paired_on_common_seeds():
    base, other = [100, 200, 300, 400, None], [None, 203, 301, 405, 900]
    row = sweep_of({("a",): base, ("b",): other}).differences("a", "mean_wait", confidence=0.9).iloc[0]
    test = stats.ttest_rel(other[1:4], base[1:4])
    assert row[["policy", "pairs", "difference", "relative"]].tolist() == ["b", 3, 3, 0.01]
    assert row[["low", "high", "p_value"]].tolist() == pytest.approx([*test.confidence_interval(0.9), test.pvalue])


def test_the_baseline_agrees_on_the_other_axes():
    figures = {("a", None, 1): [10], ("a", None, 2): [20], ("b", 5, 1): [11], ("b", 6, 2): [23], ("b", 6, 3): [99]}
    done = sweep_of(figures, ("policy", "policy.depth", "load"))
    assert done.differences("a", "mean_wait")["difference"].fillna(-1).tolist() == [1, 3, -1]
    assert done.differences({"load": 1}, "mean_wait")["difference"].fillna(-1).tolist() == [10, -1, -1]
    with pytest.raises(sl.InputError, match="'c' is not among the policies"):
        done.differences("c")


def test_identical_runs_get_no_interval():
    trace = jobs("submit cores time", **{f"j{n}": (40 * n, 1, 30 + 17 * n % 50) for n in range(30)})
    same = sl.sweep(trace, cluster="1x1", grid={"policy": ["fcfs", "pbs"]}, seeds=3)
    assert same.means()[["low", "high"]].isna().all(axis=None)
    assert same.differences("fcfs")[["low", "p_value"]].isna().all(axis=None)
    assert "±" not in same.to_text()
    assert "the seed changed nothing at 2 of 2 points" in same.warnings[0]
    shaken = sl.compare(trace, ["fcfs", "pbs"], "1x1", seeds=3, replicate="shake", shake=20)
    assert (shaken["mean_wait_low"] < shaken["mean_wait"]).all()
    assert (list(shaken.index), list(shaken["runs"]), list(shaken["completed"])) == (["fcfs", "pbs"], [3, 3], [30, 30])


@pytest.mark.parametrize(
    ("metric", "mean", "half", "text"),
    [("mean_wait", 8316, 1512, "2.31 ± 0.42 h"), ("utilization", 0.57712, 0.0123, "57.7 ± 1.2%"), ("completed", 2000, math.nan, "2,000"),
     ("mean_bounded_slowdown", 61.04, math.nan, "61.0"), ("mean_wait", math.nan, math.nan, "-")],
)  # fmt: skip
def test_figures_are_rounded_to_their_intervals(metric, mean, half, text):
    assert with_interval(metric, mean, mean - half, mean + half) == text


def test_a_lopsided_interval_is_written_by_its_ends():
    assert with_interval("mean_wait", 3 * 3600, 2 * 3600, 6 * 3600) == "3.0 [2.0, 6.0] h"


def test_names_stay_text_in_every_format():
    done = sweep_of({(r"=a|b_ *c* <i> \x & 5% $",): [2, 4, 6]})
    assert done.to_text("markdown").splitlines()[1:] == [
        "| --- | --: |",
        r"| =a\|b\_ \*c\* \<i\> \\x \& 5% \$ | 4.0 ± 5.0 |",
        "",
        "Means of 3 seeds, with 95% intervals. In every row: 9 completed.",
    ]
    assert done.to_text("latex").splitlines()[4] == (
        r"=a\textbar{}b\_ {*}c{*} \textless{}i\textgreater{} \textbackslash{}x \& 5\% \$ & 4.0 $\pm$ 5.0 \\"
    )
    assert done.to_text("csv").splitlines()[1].startswith("'=a|b_")


@pytest.mark.slow
def test_intervals_cover_the_mean_wait_of_an_mmc_queue():
    """100 intervals of 5 windows each. Between 89 and 99 cover, with a chance of 99%, if the level is 95%."""
    servers, load, service, per_window, windows = 2, 1.0, 100.0, 400, 500
    busy = load**servers / math.factorial(servers) / (1 - load / servers)
    theory = busy / (busy + sum(load**k / math.factorial(k) for k in range(servers))) * service / (servers - load)
    random, count = np.random.default_rng(0), per_window * (windows + 5)
    trace = pd.DataFrame(
        {
            "submit": random.exponential(service / load, count).cumsum(),
            "runtime": random.exponential(service, count),
            "cores": 1,
        }
    )
    settings = {"replicate": "windows", "replicate_window": per_window * service / load, "warm_up": "5%"}
    waits = sl.sweep(trace, "fcfs", "2x1", seeds=windows, **settings).table["mean_wait"].to_numpy().reshape(100, 5)
    means = sweep_of({(number,): list(five) for number, five in enumerate(waits)}).means("mean_wait")
    assert 89 <= ((means["low"] <= theory) & (theory <= means["high"])).sum() <= 99
