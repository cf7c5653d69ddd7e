import json
from xml.etree import ElementTree

import pytest

import schedlab as sl
from schedlab.regression.baseline import Baseline, read_baseline, write_baseline
from schedlab.regression.gate import Gate
from schedlab.sweeps.study_reader import read_study
from tests.schedlab.sweeps.test_statistics import sweep_of
from tests.support import ROOT

STUDY = """workload = "workflows:count=6,tasks=9,spread=1,gap=5m"
cluster = "2x2"
limit_factor = 1
seeds = 2
policies = ["mine.py:shortest_first", "fcfs"]
[check]
relations = ["mean_wait: mine.py:shortest_first < fcfs"]
"""


def test_a_worsened_policy_fails_and_the_unchanged_one_passes(cli, tmp_path):
    source = (ROOT / "examples/shortest_first.py").read_text()
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "study.toml").write_text(STUDY)
    check = (
        "check",
        "study.toml",
        "--baseline",
        "base.json",
        "--out",
        "store",
        "--junit",
        "j.xml",
        "--markdown",
        "m.md",
    )
    assert "write it with --update" in cli(*check)[2]
    assert cli(*check, "--update")[:2] == (0, "All 15 checks passed; wrote base.json\n")
    assert cli(*check)[:2] == (0, "All 15 checks passed\n")
    baseline = (tmp_path / "base.json").read_text()

    (tmp_path / "mine.py").write_text(source.replace("view.fits(job)", "not view.running"))
    status, out, _ = cli(*check)
    assert (status, "FAILED  policy=mine.py:shortest_first: mean_wait rose from" in out, "policy=fcfs" in out) == (
        1,
        True,
        False,
    )
    assert "FAILED  mine.py:shortest_first < fcfs: mean_wait does not hold" in out
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert (int(suite.get("failures")), len(suite.findall("testcase/failure")), len(suite)) == (
        out.count("FAILED"),
    ) * 2 + (15,)
    assert "| failed | policy=mine.py:shortest_first | mean_wait | rose from" in (tmp_path / "m.md").read_text()
    assert (cli(*check, "--update")[0], (tmp_path / "base.json").read_text()) == (1, baseline)


def gate(**rules):
    return Gate(read_study(None, {"policies": ["a", "b"], "check": rules}))


def failures(before, now, metric="mean_wait", **rules):
    chosen = gate(**rules)
    findings = chosen.findings(sweep_of(now, metric=metric), chosen.baseline_of(sweep_of(before, metric=metric)))
    return [f"{each.subject}: {each.text}" for each in findings if not each.passed and each.name in (metric, "runs")]


@pytest.mark.parametrize(
    ("metric", "now", "rules", "fails"),
    [
        ("mean_wait", 101, {}, False), ("mean_wait", 101.1, {}, True), ("mean_wait", 1, {}, False),
        ("utilization", 98.9, {}, True), ("utilization", 200, {}, False),
        ("mean_wait", 100.001, {"tolerance": 0}, True),
        ("mean_wait", 160, {"metrics": {"mean_wait": "1m"}}, False), ("mean_wait", 161, {"metrics": {"mean_wait": "1m"}}, True),
        ("own", 90, {"metrics": {"own": {"by": "5%", "worse": "higher"}}}, False),
        ("own", 90, {"metrics": {"own": {"by": "5%", "worse": "either"}}}, True),
    ],
)  # fmt: skip
def test_tolerances_know_which_way_is_worse(metric, now, rules, fails):
    assert bool(failures({("a",): [90, 110]}, {("a",): [now, now]}, metric, **rules)) == fails


@pytest.mark.parametrize(
    ("now", "message"),
    [
        ({("a",): [1, 1]}, "policy=b: in the baseline, but no longer run"),
        ({("a",): [1, 1], ("b",): [1, None]}, "policy=b: the run with seed 1 failed"),
        ({("a",): [1, 1], ("b",): [1]}, "policy=b: the seeds are [0], but were [0, 1]"),
        ({("a",): [1, 1], ("b",): [1, float("nan")]}, "policy=b: in the baseline, but missing now"),
        ({("a",): [1, 1], ("b",): [1, 1], ("c",): [1, 1]}, "policy=c: not in the baseline"),
    ],
)
def test_what_is_missing_fails(now, message):
    [failure] = failures({("a",): [1, 1], ("b",): [1, 1]}, now)
    assert failure.startswith(message)


def test_a_fall_in_completed_jobs_fails_whatever_the_tolerance():
    chosen, before, now = gate(tolerance="99%"), sweep_of({("a",): [1, 1]}), sweep_of({("a",): [1, 1]})
    now.table["completed"] = [20, 8]
    [finding] = [each for each in chosen.findings(now, chosen.baseline_of(before)) if each.name == "completed"]
    assert (finding.passed, finding.text) == (False, "fell from 9 to 8 with seed 1")


@pytest.mark.parametrize(
    ("relation", "holds"),
    [
        ("a < b", False), ("a <= b", True), ("b>a", False), ("a < 1.01*b", True), ("a <= b * 0.99", False),
        ("a < 2min", False), ("a <= 2m", True), ("a > 119", True), ("b < 2h", True), ("b >= 1e3", False),
    ],
)  # fmt: skip
def test_relations(relation, holds):
    level = sweep_of({("a",): [60, 180], ("b",): [120, 120]})
    assert [each.passed for each in gate(relations=[f"mean_wait: {relation}"]).relations(level)] == [holds]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"metrics": {"mean_wiat": "1%"}}, "did you mean 'mean_wait'"),
        ({"metrics": {"completed": "1%"}}, "takes no tolerance"),
        ({"tolerance": "lots"}, "tolerance: 'lots' is not"),
        ({"relations": ["a < b"]}, "is not a relation"),
        ({"relations": ["mean_wait: a < c"]}, "'c' is not among the policies"),
    ],
)
def test_bad_rules(rules, message):
    with pytest.raises(sl.InputError, match=f"check: .*{message}"):
        gate(**rules)


def test_the_baseline_has_a_line_per_figure(tmp_path):
    baseline = Baseline(gate().baseline_of(sweep_of({("b",): [1 / 3, 1 / 3], ("a",): [1, 2]})), {})
    write_baseline(file := tmp_path / "base.json", baseline)
    assert read_baseline(file) == baseline
    lines = [line.strip() for line in file.read_text().splitlines()]
    assert (lines[4:9], lines[-5]) == (
        ['"policy=a": {', '"seeds": [0, 1],', '"completed": [9, 9],', '"means": {', '"mean_wait": 1.5'],
        '"mean_wait": 0.333333333',
    )
    for text, message in (
        ("<<<<<<< HEAD", "not a baseline"),
        ("[]", "not a baseline"),
        (json.dumps({"format": 3}), "upgrade"),
    ):
        file.write_text(text)
        with pytest.raises(sl.InputError, match=message):
            read_baseline(file)


def small_study(tmp_path, runtime=400, relation="easy < 0.5*fcfs", more=""):
    """The mean waits are 1,000 / 3 s under fcfs, and 400 / 3 s under easy."""
    (tmp_path / "w.csv").write_text(f"submit,cores,runtime,walltime\n0,1,{runtime},400\n0,2,200,200\n0,1,100,100\n")
    study = f'workload = "w.csv"\ncluster = "2x1"\npolicies = ["fcfs", "easy"]\n{more}\n'
    (tmp_path / "s.toml").write_text(f'{study}[check]\nrelations = ["mean_wait: {relation}"]\n')


def test_a_changed_study_is_named_instead_of_its_figures(cli, tmp_path):
    check = ("check", "s.toml", "--baseline", "b.json", "--workers", 1)
    small_study(tmp_path, more='window = "..4d"')
    assert cli(*check, "--update")[0] == 0
    small_study(tmp_path, more='window = "..3d"')
    status, out, _ = cli(*check)
    assert (status, "the study changed: window ..4d to ..3d; use --update" in out.splitlines()[0]) == (1, True)
    small_study(tmp_path, 300, more='window = "..4d"')
    status, out, _ = cli(*check)
    assert (status, "the content of w.csv" in out, "mean_wait" in out) == (1, True, False)


def test_relations_alone_as_json_and_from_python(cli, tmp_path):
    small_study(tmp_path)
    assert list(sl.check("s.toml", workers=1)["passed"]) == [True]
    small_study(tmp_path, relation="easy < 2min")
    status, out, _ = cli("check", "s.toml", "--json", "--workers", 1)
    assert (status, json.loads(out)["passed"], len(json.loads(out)["findings"])) == (1, False, 1)
    with pytest.raises(AssertionError, match="easy < 2min: mean_wait does not hold"):
        sl.check("s.toml", workers=1)
