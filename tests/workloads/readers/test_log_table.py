from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import schedlab as sl
from tests.support import column, jobs
from workloads.readers import log_table
from workloads.readers.input_file import InputFile


def test_lines_of_a_folder_are_named_by_their_file():
    table = log_table.table_of_lines(InputFile(Path("logs"), ["1\n\n2\n", " \nx\n3"], None, ["a", "b"]))
    assert (list(table.cells["text"]), list(table.lines)) == (["1", "2", "x", "3"], [1, 3, 5, 6])
    with pytest.raises(sl.InputError, match="logs, line 2 of b, text: could not convert"):
        table.each("text", float)
    table.skip(np.isnan(log_table.plain_numbers(log_table.as_arrow(table.cells["text"]))), "a word")
    assert list(table.each("text", float)) == [1, 2, 3]
    assert table.report.build().findings() == ["1 row skipped: a word (first at line 2 of b)"]


def test_repeats_are_skipped_and_reused_ids_are_numbered():
    table = log_table.table_of_lines(InputFile(Path("log"), ["a\nb\nc\nd"], None))
    table.take(np.array([0, 1, 2, 3, 3]))
    ids = log_table.as_column(pa.array(["7", "7", "7", "7", "8"]))
    table.cells = pd.DataFrame({"job_id": ids, "submit": [0, 0, 5, 5, 5], "user": "", "node_count": 1})
    log_table.make_ids_unique(table, ["submit"], "a repeat")
    assert list(table.cells["job_id"]) == ["7", "7#2", "8"]
    assert table.report.build().rows[["line", "action"]].to_numpy().tolist() == [[2, "skipped"], [4, "changed"]]
    assert list(log_table.finished(table).cells) == ["job_id", "submit", "node_count", "recorded_nodes_requested"]


LOG = jobs("submit cores runtime node_count recorded_nodes_requested", A=(0, 32, 9, 1, 1), B=(0, 4, 9, 3, 2))


@pytest.mark.parametrize(("choice", "counts"), [("allocated", [1, 3]), ("requested", [0, 3]), ("ignore", [0, 0])])
@pytest.mark.parametrize("earlier", [None, "requested", "ignore"])
def test_node_counts_on_a_workload_that_is_already_read(earlier, choice, counts):
    workload = sl.read_workload(sl.read_workload(LOG, node_counts=earlier), node_counts=choice)
    assert list(workload.jobs.reindex(columns=["node_count"])["node_count"].fillna(0)) == counts
    assert sl.run(workload, cluster="3x16").summary["rejected"] == (choice == "allocated")


def test_a_job_that_only_its_node_count_keeps_out_has_a_warning():
    [warning] = [each for each in sl.run(LOG, cluster="3x16").warnings if "node_counts" in each]
    assert (warning.startswith("1 of 2 jobs"), 'node_counts="ignore"' in warning) == (True, True)
    assert not any("node_counts" in each for each in sl.run(LOG, cluster="3x8").warnings)
    assert column(sl.run(LOG, cluster="3x16", node_counts="ignore"), "state") == ["completed"] * 2


def test_node_counts_as_an_axis_and_on_a_plain_table():
    grid = {"node_counts": ["allocated", "requested", "ignore"]}
    assert list(sl.sweep(LOG, "fcfs", "3x16", grid=grid, workers=1).table["rejected"]) == [1, 0, 0]
    plain = sl.read_workload(LOG.drop(columns="recorded_nodes_requested"), node_counts="requested")
    assert (list(plain.jobs["node_count"]), "no effect" in plain.report.findings()[0]) == ([1, 3], True)
    with pytest.raises(sl.InputError, match=r"node_counts: .*ignore"):
        sl.read_workload(LOG, node_counts="ignored")
