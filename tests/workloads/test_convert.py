import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.workloads.readers.test_pbs_log import PBS
from tests.workloads.support import rows
from workloads.writers import write_workload


@pytest.mark.parametrize("format", ["csv", "parquet", "swf", "batsim"])
@given(data=st.data())
def test_round_trips(tmp_path_factory, format, data):
    is_whole = format in ("csv", "parquet")
    workload = sl.read_workload(data.draw(strategies.workloads(plain=not is_whole)))
    (path := tmp_path_factory.mktemp("out") / "file").write_bytes(write_workload(workload, format, None)[0])
    again = sl.read_workload(path, format=format, strict=True).jobs.sort_values("job_id", ignore_index=True)
    names = list(workload.jobs) if is_whole else ["job_id", "submit", "runtime", "cores", "walltime"]
    pd.testing.assert_frame_equal(again.reindex(columns=names), workload.jobs[names], check_exact=False, atol=1e-6)


def test_convert_export_and_fidelity(cli, file):
    file("20240301", PBS)
    status, _, errors = cli("convert", "20240301", "a.swf", "--cluster", "4x2")
    assert (status, "user is renumbered" in errors, "no place for not_before" in errors) == (0, True, True)
    assert "exists" in cli("convert", "20240301", "a.swf")[2]
    assert "simulated  recorded" in cli("run", "a.swf", "--out", "out")[1]
    summary = sl.load("out").summary
    names = ("mean_wait", "recorded_mean_wait", "mean_wait_error", "utilization", "recorded_utilization")
    assert [summary[name] for name in names] == [40, 10, 40, 1100 / 1280, 1100 / 880]
    file("b.swf", cli("export", "out", "--format", "swf")[1])
    assert rows(sl.read_workload("b.swf"), "recorded_start runtime recorded_status") == [
        [1_000_000, 100, 1],
        [1_000_100, 60, 1],
    ]
    drawn = pd.read_csv(file("e.csv", cli("export", "out", "--format", "evalys")[1]))
    assert drawn[["waiting_time", "execution_time", "finish_time", "allocated_resources"]].to_numpy().tolist() == [
        [0, 100, 1_000_100, "0-7"],
        [80, 60, 1_000_160, "0-4"],
    ]
