"""The tables share memory with the workload and with each other, which must never show."""

import pandas as pd

import schedlab as sl
from sim.state import job_table
from sim.state.archive import same_texts


def test_editing_a_result_changes_nothing_else():
    rows = {"job_id": [1, 2], "submit": [0, 5], "runtime": [10, 20], "cores": 1, "user": ["ann", "bob"], "gpus": 0}
    workload = sl.read_workload(pd.DataFrame(rows))
    edited, other = (sl.run(workload, "fcfs", "2x1") for _ in range(2))
    expected = other.jobs.copy()
    for column, value in {"job_id": 9, "submit": 9, "runtime": 9, "user": "eve", "gpus": 9, "reason": "x"}.items():
        edited.jobs.loc[0, column] = value
    edited.attempts.loc[0, ["nodes", "reason", "start"]] = ["7", "x", 9]

    assert edited.attempts["core_ids"].tolist() == ["0", "1"]
    assert edited.attempts["cause"].isna().all()
    again = sl.run(workload, "fcfs", "2x1")
    assert again.settings["workload"]["name"] == "DataFrame"
    for result in (other, again):
        pd.testing.assert_frame_equal(result.jobs, expected)
        assert result.jobs["runtime"].tolist() == [10, 20]


def test_batches_with_and_without_reasons_keep_their_rows(monkeypatch):
    monkeypatch.setattr(job_table, "BATCH", 2)
    runtimes = [1, 1, 1, 1, 1, 9, 1, 1, 1]
    workload = pd.DataFrame({"submit": range(0, 90, 10), "runtime": runtimes, "walltime": 5, "cores": 1})
    result = sl.run(workload, "fcfs", "1x1")
    for table, ends in ((result.jobs, "state"), (result.attempts, "outcome")):
        assert table[ends].tolist() == ["completed"] * 5 + ["timeout"] + ["completed"] * 3
        assert table["reason"].notna().tolist() == [runtime == 9 for runtime in runtimes]


def test_an_empty_column_has_any_length():
    for rows in (0, 1, 2**15, 2**15 + 1, 100_000):
        assert len(same_texts(None, rows)) == same_texts(None, rows).null_count == rows
