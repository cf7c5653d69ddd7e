"""Sweeps, figures and comparisons from flags alone."""

import json
import re
from pathlib import Path

import pytest

import schedlab as sl
from schedlab.cli.flags import GROUPS, all_flags
from tests.support import jobs

INPUT = ("w.csv", "--cluster", "2x1")


@pytest.fixture(autouse=True)
def workload(cli):
    jobs("submit cores time", A=(0, 1, 400), B=(0, 2, 200), C=(0, 1, 100)).to_csv("w.csv", index=False)


def test_the_help_has_groups_and_the_common_flags_first(cli):
    text = cli("run", "--help")[1]
    assert re.findall(r"^(\w[\w ]+):$", text, re.MULTILINE)[:4] == ["Arguments", "Common", "Input", "Transforms"]
    common = re.findall(r"^  (?:-\w, )?--([\w-]+)", text.partition("Input:")[0], re.MULTILINE)
    assert common == ["policy", "cluster", "seed", "out", "report", "json", "help"]
    assert set(all_flags()) <= set(" ".join(GROUPS.values()).split())


def test_policies_starts_with_a_line_for_each(cli):
    lines = cli("policies")[1].partition("\n\n")[0].splitlines()
    assert len([line for line in lines if not line.startswith(" ")]) == len(sl.policies.__all__)


@pytest.mark.parametrize("command", ["run", "compare", "sweep"])
def test_metrics_chooses_the_figures_shown(cli, command):
    status, out, _ = cli(command, *INPUT, "-p", "fcfs", "--metrics", "max_wait+median_wait")
    assert (status, "10.0 min" in out or "10 min" in out) == (0, True)


def test_labels_and_saved_runs(cli):
    cli("run", *INPUT, "-p", "First=fcfs", "--out", "r1")
    cli("run", *INPUT, "-p", "easy:order=shortest", "--out", "r2")
    rows = json.loads(cli("compare", "r1", "r2", "--json")[1])
    assert {label: row["max_wait"] for label, row in rows.items()} == {"First": 600, "easy:order=shortest": 300}
    assert list(json.loads(cli("compare", *INPUT, "-p", "A=easy:order=shortest", "-pfcfs", "--json")[1])) == [
        "A",
        "fcfs",
    ]
    status, _, errors = cli("run", "r1")
    assert (status, "saved result" in errors) == (2, True)


def test_a_path_with_an_equals_sign_is_no_label(cli):
    Path("k=2.py").write_text("from schedlab.policies import Fcfs as Mine")
    assert json.loads(cli("run", *INPUT, "-p", "k=2.py:Mine", "--json")[1])["max_wait"] == 600


def test_a_sweep_of_flags_is_that_of_the_study_that_it_saves(cli):
    Path("studies").mkdir()
    flags = ("w.csv", "-p", "F=fcfs", "-p", "easy", "--vary", "cluster=2x1,4x1", "--workers", 1, "--json")
    rows = json.loads(cli("sweep", *flags, "--save-study", "studies/s.toml")[1])
    assert [(row["policy"], row["max_wait"]) for row in rows] == [("F", 600), ("F", 0), ("easy", 400), ("easy", 0)]
    assert json.loads(cli("sweep", "studies/s.toml", "--workers", 1, "--json")[1]) == rows


def test_plots_of_what_was_saved(cli):
    cli("run", *INPUT, "--out", "one")
    cli("sweep", "w.csv", "-pfcfs", "-peasy", "--vary", "cluster=2x1,3x1", "--workers", 1, "--out", "many")
    for arguments in ("one gantt --color wait", "one moment --time 100", "many curves --x cluster --paper column"):
        assert cli("plot", *arguments.split(), "--out", "f.svg", "--overwrite") == (0, "", "")
        first = Path("f.svg").read_bytes()
        cli("plot", *arguments.split(), "--out", "f.svg", "--overwrite")
        assert Path("f.svg").read_bytes() == first
    for arguments, message in {
        "many curves": "curves needs --x",
        "one curves --x load": "needs what sl.sweep",
        "many gantt": "result",
        "one gannt": "did you mean 'gantt'",
        "one waits --log": "--log does not apply to waits",
    }.items():
        status, _, errors = cli("plot", *arguments.split(), "--out", "g.png")
        assert (status, message in errors, Path("g.png").exists()) == (2, True, False), errors
