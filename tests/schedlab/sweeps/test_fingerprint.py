import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from schedlab.sweeps.fingerprint import Fingerprint

NOTEBOOK = """
import functools, re
from dataclasses import dataclass
import numpy as np
import schedlab as sl
import helper

WEIGHTS = {"u": 1, "v": np.array([2.0])}
NAMES = {"a", "b", "c"}
PATTERN = re.compile("x+")

@dataclass
class Rank:
    power: int = 2

@functools.cache
def scale():
    return 3

def make(bonus):
    def score(job, extra=4):
        import late
        return WEIGHTS[job.user] * scale() * helper.size(job) + bonus + extra + Rank().power + (job.user in NAMES), PATTERN
    return score

SCORE = make(5)

class Mine(sl.Policy):
    depth: int = 6

    @staticmethod
    def key(job):
        return SCORE(job), 7

    def decide(self, view):
        sorted(view.queue, key=self.key)

from schedlab.sweeps.fingerprint import Fingerprint
print(Fingerprint(Mine()).text)
"""
FILES = {"notebook.py": NOTEBOOK, "helper.py": "def size(job):\n    return job.cores * 8\n", "late.py": "LIMIT = 9\n"}


@pytest.fixture
def fingerprint(tmp_path, monkeypatch, capsys):
    def of(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        sys.modules.pop("helper", None)
        exec(compile(NOTEBOOK.replace(old, new), "<cell>", "exec"), {"__name__": "__main__"})
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield of
    sys.modules.pop("helper", None)


@pytest.mark.parametrize(
    "edit",
    [('"u": 1', '"u": 0'), ("[2.0]", "[2.5]"), ('"c"}', '"d"}'), ("x+", "x*"), ("int = 2", "int = 0"), ("return 3", "return 0"),
     ("extra=4", "extra=0"), ("make(5)", "make(0)"), ("int = 6", "int = 0"), (", 7", ", 0"), ("* 8", "* 0"), ("= 9", "= 0"),
     ("sorted(", "min(")],
)  # fmt: skip
def test_any_edit_that_the_policy_can_feel_changes_it(fingerprint, edit):
    assert fingerprint() == fingerprint() != fingerprint(*edit)


def test_comments_and_the_process_do_not(fingerprint, tmp_path):
    assert fingerprint() == fingerprint("SCORE =", "# The score\n\nSCORE =")
    runs = (
        subprocess.check_output([sys.executable, tmp_path / "notebook.py"], env=os.environ | {"PYTHONHASHSEED": n})
        for n in "12"
    )
    assert len(set(runs)) == 1


def test_tables_differ_by_any_cell_name_or_order():
    table = pd.DataFrame({"a": [1.0, np.nan], "b": ["x", None], "c": [[1], [2]]})
    others = [
        table.assign(a=[1.0, 2.0]),
        table.rename(columns={"a": "z"}),
        table[::-1].reset_index(drop=True),
        table.assign(c=[[1], [3]]),
    ]
    assert len({Fingerprint(each).text for each in (table, table.copy(), *others)}) == 5
