"""Once a policy counts something in one run, its other finished runs count 0."""

import json
from pathlib import Path

import pandas as pd
import pytest

import schedlab as sl
from schedlab.regression.gate import Gate
from schedlab.reports.runs import sections
from schedlab.results.counters import counters_among
from schedlab.sweeps.store import Store
from schedlab.sweeps.study_reader import read_study
from schedlab.sweeps.table import make_table
from tests.support import jobs

JOBS = jobs("submit cores time", A=(0, 1, 10), B=(0, 2, 10), C=(0, 2, 10))
POLICY = """
import schedlab as sl

class Wide(sl.Policy):
    above: int = 1

    def decide(self, view):
        assert self.above
        for job in view.queue:
            if view.fits(job):
                view.start(job)
                if job.cores > self.above:
                    view.count("wide")
                    view.count("workflows")
"""
POLICIES = {"some": "mine.py:Wide", "none": "mine.py:Wide:above=2", "other": "fcfs"}


@pytest.fixture(autouse=True)
def files(cli):
    Path("mine.py").write_text(POLICY)
    JOBS.to_csv("jobs.csv", index=False)


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


def test_a_sweep_new_resumed_and_loaded():
    settings = {"cluster": "1x2", "out": "store", "workers": 1, "keep": "summary"}
    sl.sweep(JOBS, POLICIES["none"], **settings)
    policies = POLICIES | {"failed": "mine.py:Wide:above=0"}
    resumed = sl.sweep(JOBS, policies=policies, **settings)
    assert resumed._reused == 1
    for done in (resumed, sl.load_sweep("store")):
        assert cells(done.table["wide"]) == cells(done.table["workflows"]) == [2, 0, None, None]
        assert cells(done.tables("summary")["wide"]) == [2, 0, None]
        assert cells(done.differences("some", "wide")["difference"]) == [-2, None, None]
    rules = {"metrics": {"wide": {"by": 0, "worse": "higher"}}, "relations": ["wide: none < some"]}
    gate = Gate(read_study(JOBS, {"policies": policies, "check": rules}))
    baseline = gate.baseline_of(resumed)
    assert (baseline["policy=none"].means["wide"], gate.relations(resumed)[-1].passed) == (0, True)


def test_a_sweep_that_was_stored_without_zeros():
    labels = ["m.py:A", "m.py:A:depth=2", "m.py:A:depth=3", "m.py:B"]
    summaries = [{"mean_wait": 5.0, "wide": 6}, {"mean_wait": None}, "it failed", {"mean_wait": 1.0}]
    table, axes = make_table(["policy"], [({"policy": a}, 0, "k", b) for a, b in zip(labels, summaries, strict=True)])
    table.attrs = {"axes": axes, "warnings": [], "against": None}
    Store(Path("store")).create()
    table.to_parquet("store/sweep.parquet")
    loaded = sl.load_sweep("store").table
    assert (cells(loaded["wide"]), cells(loaded["mean_wait"])) == ([6, 0, None, None], [5, None, None, 1])


def test_comparisons(cli):
    assert cells(sl.compare(JOBS, POLICIES, "1x2")["wide"]) == [2, 0, None]
    out = cli("compare", "jobs.csv", "--cluster", "1x2", "--json", *(f"-p{each}" for each in POLICIES.values()))[1]
    assert [summary.get("wide") for summary in json.loads(out).values()] == [2, 0, None]


def test_a_report(monkeypatch):
    monkeypatch.setattr("schedlab.reports.runs._waits", lambda *_: [])
    monkeypatch.setattr("schedlab.reports.runs._machine", lambda *_: [])
    monkeypatch.setattr("schedlab.reports.runs._each", lambda *_: [])
    runs = {label: sl.run(JOBS, policy, "1x2") for label, policy in POLICIES.items()}
    [figures] = next(each.tables for each in sections(runs, None, "some") if each.title == "All figures")
    assert ["wide", "2", "0", ""] in figures.rows


def test_no_built_in_figure_is_taken_for_a_counter():
    workload = JOBS.assign(workflow="w", user="u", recorded_start=0)
    summary = sl.run(workload, "fcfs", "1x2", warm_up="1%").summary
    assert {"workflows", "recorded_jobs", "measured_jobs"} <= summary.keys()
    assert counters_among(summary) == []
