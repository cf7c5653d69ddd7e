"""Totals and rows that are commented out are no jobs and no nodes, while genuine rows with such names stay."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import cluster, jobs

ONE = jobs("submit cores runtime", A=(0, 1, 10))


@pytest.mark.parametrize(
    "lines",
    ["name,cores/TOTAL,12/a,4/b,8", "name,cores/a,4/Subtotal rack1,4/b,8/rack2 subtotal,8/Grand total:,12", "name,cores/a,4/b,8/sum,12",
     "name,cores/a,4/b,8/total_cores,12", "name,cores/a,4/b,8/Total (2 nodes),99", "group,name,cores/r,a,4/r,b,8/Total,2,12",
     "group,name,cores/r,a,4/r,b,8/Sum,,12", "cores,name/4,a/#4,c/8,b/2,#d", "rack,name,cores/r,a,4/#r,c,4/r,b,8", "name,cores/a,4/;c,4/b,8",
     "name,count,cores/a,2,2/b,2,4/sum,,12"],
)  # fmt: skip
def test_twelve_cores_stay_twelve(write, lines):
    result = sl.run(ONE, "fcfs", write("nodes.csv", *lines.split("/")))
    assert result.cluster.cores == 12
    assert "skipped" in result.warnings[0]


@pytest.mark.parametrize(
    "lines",
    ["job_id,submit,runtime,cores/1,0,10,1/sum,0,99,1/2,5,1m,1", "job_id,submit,runtime,cores/a,0,10,1/b,5,1m,1/sum,5,70,2",
     "submit,runtime,cores/0,10,1/Subtotal,10,1/5,1m,1", "user,submit,runtime,cores/u,0,10,1/v,5,1m,1/Sum,5,70,2",
     "submit,runtime,cores,job_id/0,10,1,a/5,1m,1,b/5,70,2,Total jobs", "job_id,submit,runtime,cores/1,0,10,1/#7,0,5,1/2,5,1m,1"],
)  # fmt: skip
def test_two_jobs_stay_two(write, lines):
    workload = sl.read_workload(write("jobs.csv", *lines.split("/")), strict=True)
    assert (list(workload.jobs["runtime"]), workload.report.skipped) == ([10, 60], 1)


def test_totals_in_dataframes():
    table = pd.DataFrame({"submit": [0, 5], "runtime": [10, 60], "cores": 1})
    table.loc["Total"] = table.sum()
    assert list(sl.read_workload(table).jobs["runtime"]) == [10, 60]
    nodes = [{"name": "a", "cores": 4}, {"name": "b", "cores": 4}, {"name": "Sum", "cores": 8}]
    assert sl.run(ONE, "fcfs", nodes).cluster.cores == 8


@pytest.mark.parametrize(
    "lines",
    ["job_id,submit,runtime,cores,after/a,0,10,1,/b,0,10,1,/total,0,20,2,a b", "job_id,submit,runtime,cores,after/Sum,0,20,2,/a,0,10,1,Sum/b,0,10,1,",
     "job_id,submit,runtime,cores/checksum,0,10,1/sum_a,0,10,1/summary,0,20,2", "job_id,submit,runtime,cores/#1,0,10,1/#2,0,10,1/#3,0,20,2",
     "user,job_id,submit,runtime,cores/u,1,0,10,1/v,2,0,10,1/sum,3,0,20,2", "user,submit,runtime,cores/u,0,10,1/sum,0,10,1/v,0,20,2"],
)  # fmt: skip
def test_genuine_jobs_stay(write, lines):
    workload = sl.read_workload(write("jobs.csv", *lines.split("/")))
    assert (len(workload.jobs), workload.report.findings()) == (3, [])


def test_a_sum_that_does_not_add_up_stays_with_a_warning():
    workload = sl.read_workload(jobs("submit cores runtime", load=(0, 1, 10), clean=(0, 1, 10), sum=(0, 1, 7)))
    assert len(workload.jobs) == 3
    assert "'sum' is used" in workload.report.findings()[0]


def test_a_saved_result_keeps_nodes_of_any_name(tmp_path):
    machine = cluster(**{"a": 4, "#b": 4, "Total": 8})
    sl.run(ONE, "fcfs", machine).save(tmp_path / "out")
    assert sl.load(tmp_path / "out").cluster == machine


def test_an_outage_that_is_commented_out(write):
    result = sl.run(ONE, "fcfs", "1x1", outages=write("down.csv", "node,down,up", "#n0,0,50", "n0,0,5"))
    assert result.jobs["start"][0] == 5
