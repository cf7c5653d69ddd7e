"""A share of capacity covers only simulated time, and the log's covers the same."""

import pytest

import schedlab as sl
from tests.support import jobs

# What fcfs does on 2 cores. Nothing runs from 50 to 100.
LOG = jobs(
    "submit cores runtime recorded_start",
    A=(10, 2, 40, 10), B=(100, 1, 100, 100), C=(120, 2, 60, 200), D=(300, 1, 100, 300), E=(380, 1, 10, 380),
)  # fmt: skip


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 410 / 780),
        ({"horizon": 70}, 1),
        ({"horizon": 220}, 220 / 420),
        ({"warm_up": 90}, 330 / 600),
        ({"cool_down": 80}, 300 / 580),
        ({"warm_up": "20%", "cool_down": "20%"}, 220 / 400),
        ({"horizon": 220, "cool_down": 80}, 220 / 420),
        ({"horizon": 70, "cool_down": 80}, 80 / 120),
        ({"horizon": 230, "warm_up": 90, "cool_down": 10}, 160 / 260),
    ],
    ids=str,
)
def test_a_run_that_repeats_its_log_has_its_utilization(settings, expected):
    summary = sl.run(LOG, "fcfs", "1x2", **settings).summary
    assert [summary[name] for name in ("utilization", "goodput", "recorded_utilization")] == pytest.approx(
        [expected] * 3
    )


@pytest.mark.parametrize("cool_down", [0, 10])
def test_nothing_is_measured_if_the_horizon_falls_in_the_warm_up(cool_down):
    summary = sl.run(LOG, "fcfs", "1x2", horizon=70, warm_up=90, cool_down=cool_down).summary
    assert (summary["utilization"], summary["goodput"], summary["mean_wait"]) == (None, None, None)
