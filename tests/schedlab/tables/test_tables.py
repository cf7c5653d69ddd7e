import subprocess
from pathlib import Path

import pandas as pd
import pytest

import schedlab as sl
from tests.support import jobs, program

WAITS = {("fcfs", 0.5): 7200, ("fcfs", 0.9): 86400, ("easy", 0.5): 1800, ("easy", 0.9): 5400}
LOG = jobs("submit cores time", A=(0, 1, 400), B=(0, 2, 200), C=(0, 1, 100)).assign(user=["a_1", "b&c", "a_1"])
ARTICLE = r"""\documentclass[twocolumn]{article}
\usepackage[margin=0.75in]{geometry}\usepackage{booktabs,graphicx}
\begin{document}\noindent %s \end{document}
"""


@pytest.fixture
def done():
    """With two seeds a tenth either side of the mean, half the interval is 1.2706 of the mean."""
    rows = [(*point, seed, wait * (0.9 + seed / 5), 0.5, 9) for point, wait in WAITS.items() for seed in (0, 1)]
    table = pd.DataFrame(rows, columns=["policy", "load", "seed", "mean_wait", "utilization", "completed"])
    return sl.Sweep(table.assign(status="ok", key="", error=None), ["policy", "load"], [], None, None, 0)


def cells(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line[:1] == "|" and "--" not in line]


def test_a_column_has_one_unit_and_precision(done):
    assert cells(done.to_text("markdown", "mean_wait", unit="h", digits=1)) == [
        ["Policy", "Load", "Mean wait (h)"],
        ["fcfs", "0.5", "2.0 ± 2.5"],
        ["fcfs", "0.9", "24.0 ± 30.5"],
        ["easy", "0.5", "0.5 ± 0.6"],
        ["easy", "0.9", "1.5 ± 1.9"],
    ]
    assert done.to_text().endswith("Means of 2 seeds, with 95% intervals. In every row: 9 completed.\n")


def test_an_axis_across_with_labels_and_the_best_in_bold(done):
    text = done.to_text("markdown", "mean_wait", across="load", unit="min", labels={"easy": "EASY"}, bold_best=True)
    assert cells(text) == [
        ["Policy", "Mean wait (min): Load 0.5", "Mean wait (min): Load 0.9"],
        ["fcfs", "120 ± 152", "1,440 ± 1,830"],
        ["EASY", "**30 ± 38**", "**90 ± 114**"],
    ]


def test_changes_in_percent_at_one_load(done):
    text = done.to_text("latex", "mean_wait", against="fcfs", relative=True, where={"load": 0.5}, digits=0)
    assert r"easy & $-$75 $\pm$ 95 \\" in text
    assert ("Change from fcfs, paired by seed." in text, "Load" in text) == (True, False)


def test_a_narrow_interval_is_not_rounded_to_nothing(done):
    done.table["utilization"] = [0.4999, 0.5001] * 4
    assert cells(done.to_text("markdown", "utilization"))[1][-1] == "50.0 ± 0.1"
    done.table["utilization"] = [0.49999, 0.50001] * 4
    assert cells(done.to_text("markdown", "utilization"))[1][-1] == "50.00 ± 0.01"


def test_states_that_differ_get_a_column(done):
    done.table.loc[done.table["policy"] == "easy", "completed"] = 7
    assert [row[-1] for row in cells(done.to_text("markdown", "mean_wait"))] == ["Completed", "9", "9", "7", "7"]


def test_a_comparison_and_a_breakdown():
    """B waits 400 s under both. C waits 600 s behind it, or none beside A."""
    table = sl.compare(LOG, ["fcfs", "easy"], "2x1")
    assert cells(sl.to_text(table, metrics="mean_wait", unit="s", digits=0, bold_best=True))[1:] == [
        ["fcfs", "333"],
        ["easy", "**133**"],
    ]
    by_user = sl.to_text(sl.run(LOG, "fcfs", "2x1").breakdown("user"), "latex", "mean_wait", unit="s")
    assert (r"a\_1 & 300 & 2 \\" in by_user, r"b\&c & 400 & 1 \\" in by_user) == (True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "parsec"}, "unknown unit"),
        ({"unit": {"utilisation": "h"}}, "did you mean 'utilization'"),
        ({"digits": -1}, "give a whole number"),
        ({"across": "laod"}, "did you mean 'load'"),
        ({"relative": True}, "needs a baseline"),
        ({"where": {"load": 0.6}}, "0.6"),
    ],
)
def test_bad_wishes(done, options, message):
    with pytest.raises(sl.InputError, match=message):
        done.to_text(**options)


def test_one_command_gives_a_figure_and_a_table_that_fit_a_column(cli):
    pdflatex = program("pdflatex")
    command = "sweep demo -p FCFS=fcfs -p EASY=easy -p A_&%#=easy++ --vary load=0.6,0.8 --seeds 3 --replicate windows"
    more = "--replicate-window 3d --against EASY --interval log --figure f.pdf --table t.tex --workers 1"
    assert cli(*command.split(), *more.split())[0] == 0
    Path("paper.tex").write_text(ARTICLE % r"\includegraphics{f.pdf}\par\noindent\input{t.tex}")
    made = subprocess.run([pdflatex, "-halt-on-error", "paper.tex"], capture_output=True, text=True, errors="replace")
    assert (made.returncode, "Overfull" in made.stdout) == (0, False), made.stdout
    assert (b"/Type3" in Path("f.pdf").read_bytes(), Path("t.tex").read_text().count("{[}")) == (False, 4)
