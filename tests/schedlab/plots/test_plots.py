import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import schedlab as sl
from schedlab.plots import boxes, schedule
from schedlab.plots.time_axis import tick_label
from tests import strategies
from tests.support import jobs, outages

# Under fcfs on 4 cores: A runs from 0 to 100, B from 100 to 150, and C from 150 to 160, counted from 1000.
QUEUE = jobs("submit cores time", A=(1000, 3, 100), B=(1010, 4, 50), C=(1020, 1, 10))
OF_ONE = ["gantt", "utilization", "queue_length", "waits", "slowdowns", "waits_by_size", "wait_reasons", "ledger"]


def draw(name, *arguments, **options):
    ax = Figure(figsize=(7, 4), layout="constrained").subplots()
    assert getattr(sl.plots, name)(*arguments, ax=ax, **options) is ax
    return ax


def points(ax, at=0):
    return [tuple(pair) for pair in ax.lines[at].get_xydata().round(4).tolist()]


def rectangles(ax):
    """Left, low, right and high, by kind."""
    shapes = (each for each in ax.collections if not each.get_label().startswith("_"))
    return {each.get_label(): [tuple(path.get_extents().extents) for path in each.get_paths()] for each in shapes}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bars(ax):
    return {each.get_label(): [round(bar.get_width(), 4) for bar in each] for each in ax.containers}


@pytest.fixture(scope="module")
def fcfs():
    return sl.run(QUEUE, "fcfs", "2x2")


def test_gantt(fcfs):
    ax = draw("gantt", fcfs)
    assert rectangles(ax) == {"ran": [(0, 0, 100, 3), (100, 0, 150, 4), (150, 0, 160, 1)]}
    assert [(text.get_text(), text.get_position()) for text in ax.texts][:2] == [("A", (50, 1.5)), ("B", (125, 2))]
    assert [(tick.get_text(), tick.get_position()[1]) for tick in ax.get_yticklabels()] == [("n0", 1), ("n1", 3)]
    assert rectangles(draw("gantt", fcfs, window="90..2m")) == {"ran": [(90, 0, 100, 3), (100, 0, 120, 4)]}
    assert rectangles(draw("gantt", sl.run(QUEUE[:2], "pj", "4x1")))["held"] == [(10, 3, 100, 4)]


def test_gantt_of_a_failure():
    """The last renewal is at 60, so the lease lapses at 210."""
    listed = outages(("n1", 70, 500), ("n0", 300, 350, "maintenance"), ("n0", 400, 450, "drain"))
    result = sl.run(jobs("submit cores runtime", A=(0, 2, 100)), "fcfs", "2x1", outages=listed, leases="60/150")
    assert rectangles(draw("gantt", result)) == {
        "killed": [(0, 0, 70, 2)],
        "dead job, unnoticed": [(70, 0, 210, 2)],
        "dead node, unnoticed": [(70, 1, 210, 2)],
        "down": [(210, 1, 500, 2), (300, 0, 350, 1)],
        "drained or cut off": [(400, 0, 450, 1)],
        "ran": [(500, 0, 600, 2)],
    }


def test_a_long_gantt_is_pixels(fcfs, monkeypatch):
    monkeypatch.setattr(schedule, "_MOST_SHAPES", 0)
    monkeypatch.setattr(schedule, "_PIXELS", (2, 2))
    image = draw("gantt", fcfs).images[0].get_array()
    covered = (1 - image[..., 0]) / (1 - to_rgb(schedule.COLOURS["ran"])[0])
    assert np.asarray(covered) == pytest.approx(np.array([[160, 40 + 100 + 10], [80, 20 + 100]]) / 160)


def test_over_time(fcfs):
    assert points(draw("utilization", fcfs)) == [(0, 0.75), (100, 1), (150, 0.25), (160, 0.25)]
    assert points(draw("queue_length", fcfs)) == [(0, 0), (10, 1), (20, 2), (100, 1), (150, 0), (160, 0)]
    assert points(draw("queue_length", fcfs, window=(15, 30))) == [(15, 1), (20, 2), (30, 2)]


def test_long_runs_agree_with_their_summary():
    result = sl.run("demo", mtbf="10d", leases="60/150")
    summary = result.summary
    assert draw("utilization", result).lines[0].get_ydata()[:-1].mean() == pytest.approx(summary["utilization"])
    by_little = result.jobs["queued"].sum() / summary["makespan"]
    assert draw("queue_length", result).lines[0].get_ydata()[:-1].mean() == pytest.approx(by_little)
    times, shares = draw("waits", result).lines[0].get_xydata().T
    assert list(shares) == pytest.approx([(result.jobs["wait"] <= time).mean() for time in times])


def test_distributions(fcfs):
    assert points(draw("waits", fcfs)) == [(0, 0.3333), (90, 0.6667), (130, 1)]
    assert points(draw("slowdowns", fcfs)) == [(1, 0.3333), (2.8, 0.6667), (14, 1)]
    assert points(draw("waits", fcfs, window="10..")) == [(0, 0), (90, 0.5), (130, 1)]
    assert points(draw("waits", sl.run(QUEUE, "fcfs", "2x2", warm_up=15))) == [(0, 0), (130, 1)]
    assert legend(draw("waits", sl.run(QUEUE, "fcfs", "3x1"))) == ["fcfs (1 never started)"]


def test_waits_by_size(fcfs):
    ax = draw("waits_by_size", fcfs)
    assert ax.collections[0].get_array().tolist() == [[130, None], [90, 0]]
    assert [each.get_text() for each in (*ax.get_yticklabels(), *ax.get_xticklabels())] == [
        "1",
        "2-4",
        "≤ 1 min",
        "≤ 10 min",
    ]


def test_accounts(fcfs):
    """B waits 90 s for cores; C waits 80 s behind it and 50 s for cores. Under easy, C does not wait."""
    both = [fcfs, sl.run(QUEUE, "easy", "2x2")]
    assert bars(draw("wait_reasons", both)) == {"no_cores": [0.6364, 1], "queue_order": [0.3636, 0]}
    assert bars(draw("ledger", both)) == {"useful": [0.7969, 0.85], "idle": [0.2031, 0.15]}


def test_a_policy_keeps_its_colour(fcfs):
    easy, variant = (sl.run(QUEUE, policy, "2x2") for policy in ("easy", "easy:depth=2"))
    ax, alone = draw("waits", [fcfs, easy, variant]), draw("utilization", {"mine": easy})
    assert legend(ax) == ["fcfs", "easy", "easy:depth=2"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color() == ax.lines[2].get_color() == alone.lines[0].get_color()
    assert ax.lines[1].get_linestyle() != ax.lines[2].get_linestyle()


def test_sweeps():
    rows = [
        (policy, load, seed, scale * load + seed)
        for policy, scale in (("fcfs", 100), ("easy", 10))
        for load in (2, 1)
        for seed in (0, 2)
    ]
    table = pd.DataFrame(rows, columns=["policy", "load", "seed", "mean_wait"]).assign(status="ok", key="", error=None)
    done = sl.Sweep(table, ["policy", "load"], [], None, None, 0)
    ax = draw("curves", done, "load")
    line, _, (intervals,) = ax.containers[1]
    assert (legend(ax), line.get_xydata().tolist()) == (["fcfs", "easy"], [[1, 11], [2, 21]])
    # Student's t for one degree of freedom, times a standard error of 1. No wait is drawn below 0.
    assert intervals.get_segments()[0][:, 1] == pytest.approx([0, 11 + 12.706], abs=1e-3)
    assert intervals.get_segments()[1][:, 1] == pytest.approx([21 - 12.706, 21 + 12.706], abs=1e-3)
    assert points(draw("curves", done, "policy", where={"load": 2})) == [(0, 201), (1, 21)]
    assert draw("heat_map", done, "load", "policy").collections[0].get_array().tolist() == [[201, 101], [21, 11]]
    with pytest.raises(sl.InputError, match="laod does not vary in this sweep; did you mean 'load'"):
        draw("curves", done, "laod")


def test_ticks(fcfs):
    assert list(map(tick_label, [0, 0.5, 90, 7200, 129_600])) == ["0", "0.5 s", "1 min 30 s", "2 h", "1 d 12 h"]
    ax = draw("utilization", fcfs, window="..5d")
    assert [each.get_text() for each in ax.get_xticklabels()] == ["0", "1 d", "2 d", "3 d", "4 d", "5 d"]


@pytest.mark.parametrize("name", OF_ONE)
def test_names_are_no_mathematics(name):
    """Unescaped, this is a syntax error when drawn."""
    text = r"_$\frac{$"
    result = sl.run(QUEUE.assign(job_id=[text, "B", "C"]), "fcfs", sl.Cluster([sl.Node(text, 4)]))
    ax = draw(name, {text: result})
    ax.figure.draw_without_rendering()
    assert any(r"_\$\frac{\$" in each.get_text() for each in ax.findobj(lambda each: hasattr(each, "get_text")))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([pd.DataFrame()], {}, "needs results"),
        (None, {"window": "9d.."}, "holds no time"),
        (None, {"window": "x"}, "FROM..TO"),
    ],
)
def test_bad_arguments(fcfs, arguments, options, message):
    with pytest.raises(sl.InputError, match=message):
        draw("gantt", *arguments or [fcfs], **options)


@settings(max_examples=settings().max_examples // 4)
@given(strategies.clusters(), strategies.workloads(), st.sampled_from(["pj", "hive", "hpc-pack"]), st.data())
def test_any_result_can_be_drawn(cluster, workload, policy, data):
    result = sl.run(workload, policy, cluster, **data.draw(strategies.troubles(cluster, workload)))
    for name in OF_ONE:
        draw(name, result)
    found, attempts = boxes.boxes(result, 0, 1e6), result.attempts
    drawn = (found[kind] for kind in ("ran", "timed out", "killed", "dead job, unnoticed") if kind in found)
    area = sum(((each["right"] - each["left"]) * (each["high"] - each["low"])).sum() for each in drawn)
    assert area == pytest.approx(((attempts["end"] - attempts["start"]) * attempts["allocated"]).sum(), abs=1e-6)
