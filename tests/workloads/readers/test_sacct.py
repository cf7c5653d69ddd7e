import pandas as pd
import pytest

import schedlab as sl
from tests.support import jobs
from tests.workloads.support import rows

SACCT = """JobID|JobName|User|Partition|Submit|Eligible|Start|End|Elapsed|Timelimit|NCPUS|AllocTRES|State
7|a|b|ann|p|2024-03-01T10:00:00|2024-03-01T10:00:05|2024-03-01T10:01:00|2024-03-02T10:01:30|1-00:00:30|UNLIMITED|1.50K|mem=2G,gres/gpu=2|COMPLETED
7.batch|batch|||2024-03-01T10:01:00|2024-03-01T10:01:00|2024-03-01T10:01:00|2024-03-02T10:01:30|1-00:00:30||4||COMPLETED
8_[1-2%1]|two
lines|bob|q|2024-03-01T10:00:10|Unknown|2024-03-01T10:00:20|2024-03-01T10:05:20|05:00|10:00|2||CANCELLED by 5
9|c|bob|q|2024-03-01T10:00:10|Unknown|None|2024-03-01T10:00:20|00:00:00|Partition_Limit|2||CANCELLED+
7|again|ann|p|2024-03-05T10:00:00|Unknown|2024-03-05T10:00:00|2024-03-05T10:00:01|00:00:01|01:00:00|1||FAILED
10|d|bob|q|2024-03-05T10:00:00|Unknown|2024-03-05T10:00:00|Unknown|00:10:00|01:00:00|1||RUNNING
"""


def test_sacct(file):
    workload = sl.read_workload(file("sacct.txt", SACCT), strict=True)
    assert rows(
        workload, "job_id submit runtime cores walltime memory gpus user not_before recorded_start recorded_state"
    ) == [
        ["7", 0, 86_430, 1536, None, 2**31, 2, "ann", 5, 60, "completed"],
        ["8_1", 10, 300, 2, 600, None, None, "bob", None, 20, "cancelled"],
        ["8_2", 10, 300, 2, 600, None, None, "bob", None, 20, "cancelled"],
        ["7#2", 345_600, 1, 1, 3600, None, None, "ann", None, 345_600, "failed"],
    ]
    assert (workload.report.read, list(workload.report.rows["line"]), str(workload.origin)) == (
        6,
        [3, 6, 8],
        "2024-03-01 10:00:00+00:00",
    )


def test_sacct_as_it_is_saved(file):
    plain = SACCT.replace("a|b", "ab").replace("two\n", "")
    expected, (header, body) = sl.read_workload(file("a.txt", plain)).jobs, plain.split("\n", 1)
    resaved = pd.read_csv(file("a.txt", plain), sep="|", dtype=str, keep_default_na=False)
    for name, content, columns in [
        ("p.txt", "Our jobs\n\n" + plain.replace("\n", "|\r\n\r\n"), None),
        ("n.out", body, header.lower().split("|")),
        ("np.out", body.replace("\n", "|\n"), header.split("|")),
        ("quoted.txt", resaved.to_csv(index=False, sep="|", quoting=1), None),
        ("words.txt", plain.replace("JobID", "Job ID"), None),
        ("comma.csv", "\ufeff" + resaved.to_csv(index=False), None),
        (
            "semicolon.csv",
            resaved.to_csv(index=False, sep=";")
            .replace("2024-03-01T", "01.03.2024 ")
            .replace("2024-03-02T", "02.03.2024 "),
            None,
        ),
    ]:
        pd.testing.assert_frame_equal(sl.read_workload(file(name, content), columns=columns).jobs, expected)
    with pytest.raises(sl.InputError, match=r"line 2, submit: .*a spreadsheet may have changed it"):
        sl.read_workload(file("days.txt", "JobID|Submit|Elapsed|NCPUS|State\n1|45352.375|00:01:00|1|COMPLETED"))
    with pytest.raises(sl.InputError, match="no header; list sacct's fields"):
        sl.read_workload(file("n.out", body))
    with pytest.raises(sl.InputError, match="cannot be replayed without NCPUS; export with: TZ=UTC sacct"):
        sl.read_workload(file("a.txt", plain.replace("NCPUS|AllocTRES", "ReqCPUS|ReqTRES")))


def test_strict_stops_at_the_first_bad_row(file):
    path = file("sacct.txt", SACCT + "11|cut short\n" + SACCT.splitlines()[6])
    assert list(sl.read_workload(path).report.rows["line"])[-2:] == [9, 10]
    with pytest.raises(sl.InputError, match="line 9: its fields cannot be matched"):
        sl.read_workload(path, strict=True)
    with pytest.raises(sl.InputError, match="row 2: no run time"):
        sl.run(jobs("submit cores runtime", A=(0, 1, 1), B=(0, 1, -1)), cluster="1x1", strict=True)
