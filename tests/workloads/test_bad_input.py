"""Whatever is given to a reader, it answers with a result or an InputError, in little memory."""

import gzip
import tracemalloc
from contextlib import suppress
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import schedlab as sl

JOB = {"job_id": 1, "submit": 0, "runtime": 10, "cores": 1}
ROWS = {
    "workload": JOB | {"memory": 1, "user": "u", "priority": 1, "not_before": 0, "recorded_start": 0, "note": "x"},
    "cluster": {"name": "a", "cores": 1, "count": 1, "memory": 1, "speed": 1, "groups": "g"},
    "outages": {"node": "all", "down": 1, "up": 2, "kind": "drain"},
    "actions": {"time": 1, "job_id": 1, "action": "priority", "priority": 1},
}
ODD = [{"a": 1}, [[1], {}], 10**400, 1j, b"\xff", "\ud800", Decimal("NaN"), date(1, 1, 1), pd.NaT, np.array(1), "9" * 5000 + "!", 1e308]  # fmt: skip


def simulate(**settings):
    return sl.Simulation(**{"workload": [JOB], "policy": "fcfs", "cluster": "1x1"} | settings)


@pytest.mark.parametrize("table", ["workload", "cluster", "outages", "actions", "workflows"])
@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + ".parquet", "a\0b", "a\0b.csv", "\ud800.csv", "folder.csv", "loop", "plain.gz"], ids=ascii)  # fmt: skip
def test_paths_that_cannot_be_read(tmp_path, table, name):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "plain.gz").write_text("submit")
    with pytest.raises(sl.InputError):
        simulate(**{table: f"{tmp_path}/{name}"})


@pytest.mark.parametrize(
    ("table", "name", "text"),
    [("workload", "a.json", "[" * 100_000), ("outages", "a.json", '["event_type",' + "[" * 100_000), ("cluster", "a.toml", "nodes=" + "[" * 5000),
     ("cluster", "a.toml", "nodes=" + "9" * 5000), ("cluster", "a.toml", "nodes=[{name='a',cores={a=1}}]"),
     ("workload", "a.csv", "submit,runtime,cores" + "," * 990 + "\n1" * 20_000), ("workload", "a.csv", "submit,runtime,cores\n0001-01-01,1,1\n9999-01-01,1,1")],
    ids=range(7),
)  # fmt: skip
def test_files_that_cannot_be_read(write, table, name, text):
    with pytest.raises(sl.InputError, match=name):
        simulate(**{table: write(name, text)})


@pytest.mark.parametrize("table", ROWS)
def test_odd_cells(table):
    refused = 0
    for at, cell in enumerate(ODD):
        for name in list(ROWS[table])[at % 2 :: 2]:
            refused += 1
            with suppress(sl.InputError):
                simulate(**{table: [ROWS[table] | {name: cell}]})
                refused -= 1
    assert refused >= len(ODD)


@pytest.mark.parametrize("options", [{"format": 5}, {"columns": 5}, {"columns": {"runtime": 5}}, {"columns": {1: "a"}}, {"columns": {"cores": "1+" * 150 + "1"}}])  # fmt: skip
def test_bad_arguments(write, options):
    with pytest.raises(sl.InputError, match=r"format|columns|formula"):
        sl.read_workload(write("a.csv", "submit,runtime,cores", "0,1,1"), **options)


@pytest.mark.parametrize("origin", ["0001-01-01 00:00+05:00", "9999-12-31 23:00 America/Lima", "A/" + "b" * 300])
def test_origins_outside_the_calendar(origin):
    with pytest.raises(sl.InputError, match="origin"):
        simulate(origin=origin)


@pytest.mark.parametrize("until", ["soon", None, [], float("nan"), pd.NaT, "1:30", True, pd.Timedelta])
def test_advance_refuses_what_is_no_time(until):
    with pytest.raises(sl.InputError, match="advance"):
        simulate().advance(until)


def test_memory_follows_the_size_of_a_packed_file(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"submit,runtime,cores\n0,10,1\n"))
    sl.read_workload(path)
    tracemalloc.start()
    try:
        sl.read_workload(path)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("old", "new"), [(b"alice", b"al\xffce"), (b'"numpy_type": "int64"', b'"numpy_type": ",    "')]
)
def test_a_parquet_file_with_damaged_text_or_types(tmp_path, old, new):
    table = pa.Table.from_pandas(pd.DataFrame({"job_id": ["alice"], "submit": [0], "runtime": [1], "cores": [1]}))
    with pq.ParquetWriter(tmp_path / "a.parquet", table.schema, compression=None, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"pandas": table.schema.metadata[b"pandas"]})
    (tmp_path / "a.parquet").write_bytes((tmp_path / "a.parquet").read_bytes().replace(old, new))
    with pytest.raises(sl.InputError, match="cannot be read as Parquet"):
        sl.read_workload(tmp_path / "a.parquet")


def test_a_parquet_file_whose_counts_of_rows_disagree_is_refused(tmp_path):
    pd.DataFrame({"job_id": range(77), "submit": 0, "runtime": 1, "cores": 1}).to_parquet(
        path := tmp_path / "a.parquet"
    )
    # In the footer, the last 77 is the row group's count. It becomes 8,191.
    before, found, after = path.read_bytes().rpartition(b"\x16\x9a\x01")
    assert found
    path.write_bytes(before + b"\x16\xfe\x7f" + after)
    with pytest.raises(sl.InputError, match="counts of rows disagree"):
        sl.read_workload(path)


def test_a_small_parquet_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    jobs = pd.DataFrame({"job_id": range(20_000), "submit": 0, "runtime": 1, "cores": 1, "name": "x" * 500})
    jobs.to_parquet(path := tmp_path / "a.parquet")
    assert len(sl.read_workload(path).jobs) == 20_000
    monkeypatch.setattr("workloads.readers.parquet.MAX_BYTES", 2**20)
    assert pq.read_metadata(path).row_group(0).total_byte_size < 2**20
    with pytest.raises(sl.InputError, match="over the limit"):
        sl.read_workload(path)


@pytest.mark.parametrize("names", ["a9 a10 a10", "a9 a10 a9", "b a b", "a a", "é z é"])
def test_a_repeated_name_is_refused_in_any_order(names):
    with pytest.raises(sl.InputError, match="already used"):
        sl.read_workload([{"job_id": name, "submit": 0, "runtime": 1, "cores": 1} for name in names.split()])


def test_an_empty_export_is_called_empty(tmp_path):
    (tmp_path / "month.txt").write_text("\n")
    with pytest.raises(sl.InputError, match=r"month\.txt: the file is empty"):
        sl.read_workload(tmp_path / "month.txt")


def test_bytes_in_parquet_are_read_as_text_or_refused(tmp_path):
    path, jobs = tmp_path / "a.parquet", pd.DataFrame({"job_id": [b"a", b"b"], "submit": 0, "runtime": 1, "cores": 1})
    jobs.assign(user=["zoë".encode(), None]).to_parquet(path)
    read = sl.read_workload(path).jobs
    assert (list(read["job_id"]), list(read["user"].fillna("-"))) == (["a", "b"], ["zoë", "-"])
    jobs.assign(note=[b"fine", b"ma\x94n"]).to_parquet(path)
    with pytest.raises(sl.InputError, match=r"row 2, note: .* is not UTF-8 text"):
        sl.read_workload(path)
