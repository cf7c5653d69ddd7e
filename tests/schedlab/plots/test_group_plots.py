"""Plots that set a run beside its log or another run, and dates on an axis."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import schedlab as sl
from tests.support import jobs

# On one core A runs first, but in the log B did.
LOG = jobs("submit cores time user recorded_start", A=(0, 1, 300, "ann", 200), B=(0, 1, 100, "bob", 50))


@pytest.fixture
def ax():
    return Figure(figsize=(5, 3), layout="constrained").subplots()


@pytest.mark.parametrize(
    ("plot", "steps"),
    [
        (sl.plots.waits, {0: 0, 50: 0.5, 200: 1}),
        (sl.plots.queue_length, {0: 2, 50: 1, 200: 0, 300: 0, 400: 0}),
        (sl.plots.utilization, {0: 0, 50: 1, 150: 0, 200: 1, 300: 1, 400: 1, 500: 1}),
    ],
)
def test_the_recorded_line(plot, steps, ax):
    plot(sl.run(LOG, "fcfs", "1x1"), recorded=True, ax=ax)
    assert dict(ax.lines[-1].get_xydata().tolist()) == steps
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["fcfs", "recorded"]
    with pytest.raises(sl.InputError, match="does not say when its jobs started"):
        plot(sl.run(LOG.drop(columns="recorded_start"), "fcfs", "1x1"), recorded=True, ax=ax)


def test_fidelity_has_a_pair_of_bars_for_each_group(ax):
    sl.plots.fidelity(sl.run(LOG, "fcfs", "1x1"), "user", ax=ax)
    assert [[bar.get_width() for bar in bars] for bars in ax.containers] == [[0, 300], [200, 50]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["ann (1)", "bob (1)"]


def test_gains_keep_the_most_affected_and_whoever_loses_a_job(ax):
    # Cutting job 0 short by 900 s lets each of the others start that much sooner.
    many = pd.DataFrame({"job_id": range(30), "submit": 0, "cores": 1, "runtime": [1000] + [1] * 29})
    many["user"] = ["z"] + [f"u{number:02}" for number in range(29)]
    sl.plots.gains(sl.run(many, "fcfs", "1x1", max_walltime=100), sl.run(many, "fcfs", "1x1"), ax=ax)
    assert [bar.get_width() for bar in ax.containers[0]] == [-900] * 19 + [0]
    assert [text.get_text() for text in ax.texts[-2:]] == ["-15 min", "1 lost"]
    assert ax.get_ylabel() == "user (jobs), 20 of 30"


def test_many_who_gain_do_not_crowd_out_one_who_loses(ax):
    # Shortest first makes z wait 29 s, and saves each of the others 1,000 s.
    many = pd.DataFrame({"job_id": range(30), "submit": 0, "cores": 1, "runtime": [1000] + [1] * 29})
    many = many.assign(walltime=many["runtime"], user=["z"] + [f"u{number:02}" for number in range(29)])
    sl.plots.gains(sl.run(many, "fcfs:order=shortest", "1x1"), sl.run(many, "fcfs", "1x1"), ax=ax)
    assert [bar.get_width() for bar in ax.containers[0]] == [-1000] * 19 + [29]


@pytest.mark.parametrize("seconds", [2, 600, 86_400, 130_000, 11 * 86_400, 200 * 86_400, 2000 * 86_400])
def test_date_ticks_do_not_overlap(seconds, ax):
    result = sl.run(
        jobs("submit cores runtime", A=(0, 1, seconds)), "fcfs", "1x1", origin="2016-12-21 21:43 Asia/Tokyo"
    )
    sl.plots.utilization(result, ax=ax).figure.draw_without_rendering()
    shown = [label for label in ax.get_xticklabels() if 0 <= label.get_position()[0] <= seconds]
    edges = np.ravel([label.get_window_extent().intervalx for label in shown])
    assert len(shown) >= 2
    assert (np.diff(edges) > 0).all()


def test_a_tick_stands_at_its_local_date(ax):
    # The clocks go forward on 31 March, so that day has 23 hours.
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 9e5)), "fcfs", "1x1", origin="2024-03-29 Europe/Stockholm")
    sl.plots.gantt(result, window="2024-03-30..2024-04-03", ax=ax).figure.draw_without_rendering()
    hours = {label.get_text(): label.get_position()[0] / 3600 for label in ax.get_xticklabels()}
    assert (hours["31 Mar"], hours["01 Apr"]) == (48, 71)
    assert ax.get_xlim() == (24 * 3600, 119 * 3600)
