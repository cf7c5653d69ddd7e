"""Cases side by side: `compare --vary`, labelled cases, and what is shown of who gains and who loses."""

import html
import json
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import schedlab as sl
from schedlab.sweeps.variations import parse_variations
from tests.support import jobs

# On one core these wait 0, 300 and 400 s. On two, only C waits, for 100 s.
LOG = jobs(
    "submit cores time user recorded_start",
    A=(0, 1, 300, "ann", 0),
    B=(0, 1, 100, "<b>ob", 3000),
    C=(0, 1, 100, "<b>ob", 4000),
)
CONF = "NodeName=n1 CPUs=1\nPartitionName=all Nodes=ALL\nSchedulerParameters=bf_window=600,bf_max_job_test=7\n"


@pytest.fixture
def compare(cli, monkeypatch):
    # The reports' plots are still made, but rendering them would take most of the time.
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    LOG.to_csv("jobs.csv", index=False)
    Path("slurm.conf").write_text(CONF)
    return lambda flags: cli("compare", "jobs.csv", *flags.split())


def words(text):
    return " ".join(text.split())


def page_text(file):
    return words(html.unescape(re.sub(r"<[^>]*>", " ", Path(file).read_text(encoding="utf-8"))))


def test_each_value_stands_beside_one_base():
    with pytest.warns(sl.ResultWarning) as caught:
        table = sl.compare(
            LOG, cluster="1x1", vary={"cluster": ["1x2"], "max_walltime": [150], "policy.order": ["shortest"]}
        )
    assert list(table.index) == ["base", "cluster=1x2", "max_walltime=150", "policy.order=shortest"]
    assert list(table["mean_wait"] * 3) == pytest.approx([700, 100, 400, 300])
    assert list(table["completed"]) == [3, 3, 2, 3]
    warnings = [str(each.message) for each in caught]
    assert [each.partition(":")[0] for each in warnings if "far from its log" in each] == ["base"]
    assert [each for each in warnings if "do not complete" in each] == [
        "max_walltime=150: 1 of the jobs that complete in base do not complete here, and 30.0% less work is run, "
        "which can by itself shorten the waits"
    ]


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("--cluster 1x1 --vary Max-Walltime=none,2d", ["max_walltime=none", "max_walltime=2d"]),
        ("--cluster 1x1 --vary max_walltime=none --vary grace=1", ["base", "grace=1"]),
        ("--vary cluster=1x1,1x2", ["cluster=1x1", "cluster=1x2"]),
        (
            "--cluster 1x1 -p fcfs -p easy --vary grace=1",
            ["fcfs, base", "fcfs, grace=1", "easy, base", "easy, grace=1"],
        ),
        # The file sets another value, so the policy's default is a change.
        ("--cluster slurm.conf -p slurm --vary policy.bf_window=1d", ["base", "policy.bf_window=1d"]),
        (
            "--cluster slurm.conf -p slurm --vary policy.bf_window=10h,1d",
            ["policy.bf_window=10h", "policy.bf_window=1d"],
        ),
    ],
)
def test_a_value_that_the_base_has_anyway_runs_once(compare, flags, labels):
    assert list(json.loads(compare(f"{flags} --json")[1])) == labels


def test_values_with_commas():
    typed = [
        "policy=fcfs,easy:order=sjf,estimator=oracle,pbs",
        'failures="mtbf=1d,repair=1h", none',
        "grace=1",
        "grace=2",
    ]
    assert parse_variations(typed) == {
        "policy": ["fcfs", "easy:order=sjf,estimator=oracle", "pbs"],
        "failures": ["mtbf=1d,repair=1h", "none"],
        "grace": ["1", "2"],
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary max_walltime", "is not a setting with values"),
        ("--vary max_waltime=1d", "did you mean 'max_walltime'"),
        ("--vary bf_window=1d", "write policy.bf_window"),
        ("--vary max_walltime=1d,soon", "at max_walltime=soon: max_walltime: 'soon' is not a duration"),
        ("--vary grace=1,1", "vary: grace has 1 twice"),
        ("--vary grace=1 --against today", "no run has the label 'today'"),
        ("--vary grace=1 --by usr", "did you mean 'user'"),
        ("--vary grace=1 --by user --seeds 2", "leave out --seeds"),
        ("--vary policy=pbs -p fcfs -p easy", "both varied and given several times"),
    ],
)
def test_a_slip_gets_one_line(compare, flags, message):
    status, _, errors = compare(f"--cluster 1x1 {flags}")
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


def test_who_gains_and_loses_in_the_terminal_the_report_and_saved_results(compare, cli):
    flags = "--cluster 1x1 --vary max_walltime=150 --vary cluster=1x2 --by user --out runs"
    status, output, _ = compare(flags)
    assert status == 0
    assert cli("report", "runs", "--out", "r.html")[0] == 0
    for text in (words(output), page_text("r.html")):
        assert "max_walltime=150 1 0 2 5.83 min 3.33 min -2.5 min cluster=1x2 0 0 3 3.89 min 33.3 s -3.33 min" in text
        assert "<b>ob 2 0.1 5.83 min -2.5 min -5 min ann 1 0.1 0 s 1 lost 0 s" in text
        assert "(how many wait less) 1 1 (how many wait more) 0 0 (how many lose jobs) 1 0" in text
    assert "<b>" not in Path("r.html").read_text(encoding="utf-8")
    assert "Against the log The waits under base" in page_text("r.html")
    assert "case=" not in page_text("r.html")

    table = cli("export", "runs/cluster=1x2", "--table", "by_user", "--against", "runs/base")[1]
    assert table.splitlines()[1].startswith("<b>ob,2,2,0,0,350,50,-300")
    figures = json.loads(compare("--cluster 1x1 --vary cluster=1x2 --by user+size --against 1x2 --json")[1])
    assert [group["mean_wait_change"] for group in figures["base"]["by_user+size"]] == [300, 0]


def test_a_setting_that_one_case_uses_is_not_called_idle(compare):
    assert "no effect" not in compare("--cluster 1x1 --over-max-walltime split --vary max_walltime=150")[2]
    assert "over_max_walltime has no effect" in compare("--cluster 1x1 --over-max-walltime split --vary grace=1")[2]


def test_a_shape_in_the_place_of_a_site_is_not_only_more_nodes(compare):
    assert "vary add_nodes" in compare("--cluster slurm.conf -p slurm --vary cluster=2x1")[2]


def test_runs_of_other_jobs_are_not_paired():
    with pytest.warns(sl.ResultWarning) as caught:
        sl.compare("demo", window="..6h", vary={"seed": [1]})
    assert any("seed=1: its jobs are not those of base" in str(each.message) for each in caught)


def test_the_label_has_what_was_typed_and_the_settings_what_the_site_set(compare, cli):
    flags = ["--cluster", "slurm.conf", "-p", "slurm:bf_interval=5m", "--by", "user", "--out", "out"]
    assert "<b>ob 2 2 0.1" in words(cli("run", "jobs.csv", *flags)[1])
    cli("report", "out", "--out", "r.html")
    assert "<h1>slurm:bf_interval=5m on jobs.csv</h1>" in Path("r.html").read_text(encoding="utf-8")
    assert "bf_max_job_test 7" in page_text("r.html").partition("Settings")[2]
    assert sl.run(LOG, sl.policies.Slurm(bf_interval=5), "slurm.conf")._label == "slurm:bf_interval=5"


STUDY = """
workload = "jobs.csv"
cluster = "1x1"
[[cases]]
label = "today"
[[cases]]
label = "more cores"
cluster = "1x2"
[[cases]]
max_walltime = 150
"""


def test_labelled_cases_form_one_axis(compare, cli):
    Path("s.toml").write_text(STUDY)
    labels = ["today", "more cores", "max_walltime=150"]
    assert list(json.loads(cli("compare", "s.toml", "--json")[1])) == labels
    assert cli("sweep", "s.toml", "--against", "today", "--workers", 1, "--out", "out")[0] == 0
    done = sl.load_sweep("out")
    assert (done.axes, list(done.table["case"])) == (["case"], labels)
    assert list(done.differences("today", "mean_wait")["difference"]) == pytest.approx([-200, -100])
    assert "more cores (cluster=1x2)" in done._study["cases"]


def test_against_takes_any_axis():
    cases = [{}, {"max_walltime": 150}]
    done = sl.sweep(LOG, cases=cases, grid={"cluster": ["1x1", "1x2"]}, against="1x2", workers=1, progress=False)
    for against, expected in {
        "1x2": [200, 100],
        "cluster=1x1": [-200, -100],
        "base": [-100, 0],
        "150": [100, 0],
    }.items():
        assert list(done.differences(against, "mean_wait")["difference"]) == pytest.approx(expected)
    assert "| (base) | 1x1 |" in words(done.to_text())


def test_cases_over_seeds():
    table = sl.compare(LOG, ["fcfs", "easy"], "1x1", vary={"cluster": ["1x2"]}, seeds=2, workers=1)
    assert dict(table["mean_wait"] * 3) == pytest.approx(
        {"fcfs, base": 700, "easy, base": 700, "fcfs, cluster=1x2": 100, "easy, cluster=1x2": 100}
    )


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([{"label": "a"}, {"label": "a", "grace": 1}], "two have the label 'a'"),
        ([{"label": ["a"]}], "is not a label"),
        ([{"name": "cap"}], "give it a label"),
    ],
)
def test_bad_labels(cases, message):
    with pytest.raises(sl.InputError, match=message):
        sl.sweep(LOG, cluster="1x1", cases=cases)
