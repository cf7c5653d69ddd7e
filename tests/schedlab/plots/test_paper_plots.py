import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import schedlab as sl
from tests.support import jobs

LOG = jobs("submit cores time", A=(0, 1, 400), B=(0, 2, 200), C=(0, 1, 100)).assign(user=["ann", "bo", "ann"])


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


@pytest.fixture
def done():
    rows = [
        (trace, policy, load, seed, wait * load * size * (0.99 + seed / 50), 0.5)
        for trace, size in (("kth", 1), ("ctc", 2))
        for policy, wait in (("fcfs", 86400), ("easy", 600))
        for load in (1, 2)
        for seed in (0, 1)
    ]
    table = pd.DataFrame(rows, columns=["workload", "policy", "load", "seed", "mean_wait", "utilization"])
    return sl.Sweep(table.assign(status="ok", key="", error=None), ["workload", "policy", "load"], [], None, None, 0)


def heights(ax):
    return [list(each.lines[0].get_ydata()) for each in ax.containers]


@pytest.mark.parametrize("afterwards", [False, True])
def test_a_log_axis_has_ticks_in_time(done, afterwards):
    ax = sl.plots.curves(done, "load", where={"workload": "kth"}, log=not afterwards)
    if afterwards:
        ax.set_yscale("log")
    ax.figure.canvas.draw()
    low, high = ax.get_ylim()
    assert (100 < low < 600, 172_800 < high < 1e6) == (True, True)
    assert {"1 h", "1 d"} <= {each.get_text() for each in ax.get_yticklabels()}


def test_panels_share_scales_and_one_legend(done):
    figure = sl.plots.panels(done, "load", ["mean_wait", "utilization"], by="workload", labels={"easy": "EASY"})
    first, second, *_ = figure.axes
    assert ([ax.get_title() for ax in figure.axes], first.get_ylim()) == (["kth", "ctc", "", ""], second.get_ylim())
    assert heights(second) == [pytest.approx([172_800, 345_600]), pytest.approx([1200, 2400])]
    assert [[text.get_text() for text in each.get_texts()] for each in figure.legends] == [["fcfs", "EASY"]]
    assert not any(ax.get_legend() for ax in figure.axes)


def test_differences(done):
    where = {"workload": "kth"}
    assert heights(sl.plots.differences(done, "fcfs", where=where)) == [pytest.approx([-85_800, -171_600])]
    assert heights(sl.plots.differences(done, "easy", where=where, relative=True)) == [pytest.approx([143, 143])]


def test_colours_follow_the_policy_and_markers_the_line():
    def looks(policies):
        ax = sl.plots.curves(sl.sweep(LOG, policies=policies, grid={"cluster": ["2x1", "3x1"]}, workers=1), "cluster")
        return [(to_hex(each.lines[0].get_color()), each.lines[0].get_marker()) for each in ax.containers]

    named = looks(["easy", "easy++"])
    assert looks({"Ours": "easy", "Theirs": "easy++"}) == named
    assert len({*named[0], *named[1]}) == 4


def test_a_figure_for_a_column_keeps_everything_inside(done):
    before = dict(mpl.rcParams)
    with sl.plots.paper(width="column"):
        figure = sl.plots.curves(done, "load", log=True).figure
        figure.canvas.draw()
        box = figure.get_tightbbox()
        assert 3.2 < figure.get_figwidth() < 3.5
        assert (box.x0 >= 0, box.x1 <= figure.get_figwidth(), box.y1 <= figure.get_figheight()) == (True,) * 3
    assert {name for name in before if before[name] != mpl.rcParams[name]} <= {"backend"}


def test_a_gantt_chart_by_user_and_a_moment():
    result = sl.run(LOG, "fcfs", "2x1")
    ax = sl.plots.gantt(result, color="user")
    a, b, c = map(to_hex, ax.collections[0].get_facecolors())
    assert (a == c, a == b) == (True, False)
    texts = [each.get_text() for each in sl.plots.moment(result, 100).texts]
    assert [next(word for word in ("running", "no_cores", "queue_order") if word in text) for text in texts] == [
        "running",
        "no_cores",
        "queue_order",
    ]
    with pytest.raises(sl.InputError, match="did you mean 'user'"):
        sl.plots.gantt(result, color="usr")
