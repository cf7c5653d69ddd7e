import re
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest

import schedlab as sl
from schedlab.reports.recipe import recipe
from tests.support import ROOT, assert_same, jobs

HOSTILE = "<script>[bold]$x$"
QUEUE = jobs("submit cores time", A=(0, 3, 100), B=(10, 4, 50), C=(20, 1, 10))


def rows(html):
    return [
        list(map(unescape, re.findall(r"<t[dh]\b.*?>(.*?)</t", row))) for row in re.findall("<tr.*?</tr>", html, re.S)
    ]


def pictures(html):
    found = re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', html)
    return [" ".join(ElementTree.fromstring(b64decode(each)).itertext()) for each in found]


def test_a_comparison(cli):
    QUEUE.to_csv("jobs.csv")
    command = (
        "compare",
        "jobs.csv",
        "--cluster",
        "4x1",
        "-p",
        "easy",
        "-p",
        "fcfs",
        "--out",
        "out",
        "--report",
        "out/a.html",
    )
    assert cli(*command)[0] == cli("report", "out")[0] == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert page == Path("out/a.html").read_text(encoding="utf-8")
    assert rows(page)[1][:3] == ["easy", "85.0%", "30 s"]
    assert ["fcfs", "3"] in rows(page)
    assert len(pictures(page)) == 6 + 2 * 2
    assert set(re.findall(r'(?:src|srcset|href)="(\w+)', page)) == {"data"}
    assert cli(*command) == (2, "", "error: out/a.html exists; choose another name, or pass --overwrite\n")


def test_a_sweep(cli):
    QUEUE.to_csv("jobs.csv")
    Path("study.toml").write_text('workload = "jobs.csv"\n[grid]\ncluster = ["4x1", "8x1"]\nstartup = [0, 5]\n')
    assert cli("sweep", "study.toml", "--workers", 1, "--out", "runs", "--report", "a.html")[0] == 0
    page = Path("a.html").read_text(encoding="utf-8")
    assert rows(page)[1][:5] == ["4x1", "0", "1", "85%", "30 s"]
    assert ["cluster", "4x1; 8x1"] in rows(page)
    assert len(pictures(page)) == 8
    assert rows(sl.load_sweep("runs")._repr_html_())[1] == rows(page)[1]
    assert sl.load_sweep("runs")._study["startup"] == "0; 5"


def test_names_stay_text(cli):
    def policy(view):
        view.explain_rest(HOSTILE)
        for job in view.queue:
            if view.fits(job):
                view.start(job)

    policy.__name__ = HOSTILE
    workload = sl.read_workload(QUEUE.assign(job_id=["A", "B", HOSTILE], user=HOSTILE, cores=[3, 4, 9]))
    result = sl.run(workload, policy, sl.Cluster([sl.Node(HOSTILE, 4)]))
    sl.report(result, "a.html")
    page = Path("a.html").read_text(encoding="utf-8")
    for html in (page, workload._repr_html_(), result._repr_html_(), result.cluster._repr_html_()):
        assert "<script" not in html
        assert HOSTILE in unescape(html)
    assert all(HOSTILE in text for text in pictures(page))
    result.save("out")
    assert HOSTILE in cli("explain", "out", "B")[1]


@pytest.mark.parametrize(
    "settings",
    [
        {"policy": "pbs:max_starve=2h,queues.default.max_user_run=3", "mtbf": "3d", "leases": "60/150", "load": 0.9},
        {"policy": "pj", "native": True, "mtbf": "3d", "on_failure": "requeue", "seed": 3, "warm_up": "10%"},
    ],
)
def test_the_recipe_repeats_the_run(settings):
    result, names = sl.run("demo", cluster="32x4", window="..2d", **settings), {}
    exec(recipe([result]), names)
    assert_same(names["result"], result)


def test_notebook_tables():
    nodes = sl.Cluster([sl.Node("a", 2), sl.Node("b", 2), sl.Node("g", 8, memory=2**31)])
    assert rows(nodes._repr_html_()) == [
        ["nodes", "count", "cores", "memory", "speed"],
        ["a..b", "2", "2", "", "1"],
        ["g", "1", "8", "2 GB", "1"],
    ]
    assert rows(sl.run(QUEUE, "easy", "4x1")._repr_html_())[1][:2] == ["85.0%", "30 s"]
    assert "and 1,995 more rows" in sl.read_workload("demo")._repr_html_()


def test_what_earlier_versions_stored(cli):
    stored = ROOT / "tests/schedlab/stored"
    for folder in (next(stored.glob("*/sweep.json")).parent, min(stored.glob("*/result.json")).parent):
        assert cli("report", folder, "--overwrite")[0] == 0
        assert "mean wait" in rows(Path("report.html").read_text(encoding="utf-8"))[0]


@pytest.mark.parametrize("command", [("run",), ("compare", "-p", "fcfs")])
def test_the_report_is_written_even_if_nobody_reads_the_output(cli, monkeypatch, tmp_path, command):
    def hang_up(*_):
        raise BrokenPipeError

    monkeypatch.setattr("schedlab.cli.show.result", hang_up)
    monkeypatch.setattr("schedlab.cli.show.comparison", hang_up)
    with pytest.raises(BrokenPipeError):
        cli(*command, "--window", "..2h", "--report", "page.html")
    assert "</html>" in (tmp_path / "page.html").read_text(encoding="utf-8")
