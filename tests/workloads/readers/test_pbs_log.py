import schedlab as sl
from tests.workloads.support import rows

PBS = """03/01/2024 10:00:00;Q;1.s;queue=q
03/01/2024 10:09:00;E;2.s;user=bob ctime=1000020 etime=0 start=1000030 end=1000090 exec_host=a/0-3+b/1 Exit_status=271 jobname="x;y z"
03/01/2024 10:09:00;e;3.s;ctime=1 start=2 end=3 exec_host=a/0
03/01/2024 10:09:00;E;4[].s;ctime=1 start=2 end=3 exec_host=a/0
03/02/2024 00:00:01;E;1.s;user=ann ctime=1000000 etime=1000005 start=1000010 end=1000110 exec_host=a/0*0 exec_vnode=(a:ncpus=2)+(b:ncpus=6) Resource_List.walltime=30:00:00 Resource_List.mem=2gb Exit_status=0
"""


def test_pbs_as_a_file_or_a_folder_in_any_order(file, tmp_path):
    (tmp_path / "days").mkdir()
    *first, last = PBS.splitlines(keepends=True)
    file("days/b", "".join(first))
    file("days/a", last)
    for source in (file("20240301", PBS), tmp_path / "days"):
        workload = sl.read_workload(source, strict=True)
        assert rows(
            workload, "job_id submit runtime cores walltime memory not_before recorded_start recorded_state"
        ) == [
            ["1.s", 1_000_000, 100, 8, 108_000, 2**31, 1_000_005, 1_000_010, "completed"],
            ["2.s", 1_000_020, 60, 5, None, None, None, 1_000_030, "failed"],
        ]
        assert (workload.report.read, workload.report.used) == (5, 2)
