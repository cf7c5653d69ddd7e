import pytest

import schedlab as sl
from tests.support import starts
from tests.workloads.readers.attempt_logs import T, pbs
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
        assert (workload.jobs["recorded_end"].dtype, list(workload.jobs["recorded_exit_status"])) == (int, ["0", "271"])


@pytest.fixture
def read(write):
    return lambda *lines, **settings: sl.read_workload(write("log", *lines), **settings)


@pytest.mark.parametrize(
    ("pairs", "cores", "node_count"),
    [
        ("exec_host=a/0+b/0+a/1+b/1 Resource_List.ncpus=1", 4, 2),
        ("exec_host=a/0-3,8,10-11+b/2", 8, 2),
        ("exec_host=a/0*4+a/1*4 Resource_List.nodect=2", 8, 1),
        ("exec_host=a/0*0 exec_vnode=(a[0]:ncpus=2+a[1]:mem=1gb:ncpus=3)", 5, 1),
        ("exec_vnode=(a[0]:ncpus=2+a[1]:ncpus=3)+(b:ncpus=1)", 6, 2),
        ("Resource_List.nodes=2:ppn=4+big+c7:ppn=2#shared", 11, 4),
        ("Resource_List.ncpus=6", 6, None),
        ("Resource_List.procs=7", 7, None),
        ("Resource_List.select=2:ncpus=3+mem=1gb", 7, None),
    ],
)
def test_cores_and_nodes(read, pairs, cores, node_count):
    assert rows(read(pbs(pairs), pbs(id="2.s")), "cores node_count")[0] == [cores, node_count]


@pytest.mark.parametrize(
    ("pairs", "gpus", "gib"),
    [
        ("Resource_List.nodes=2:ppn=4:gpus=2 Resource_List.pmem=2gb", 4, 16),
        ("Resource_List.nodes=a:gpus=1:shared+3:gpus=2 Resource_List.mem=3GB Resource_List.pmem=2gb", 7, 3),
        ("Resource_List.ngpus=3 Resource_List.mem=128mw", 3, 1),
        ("exec_vnode=(a:ngpus=1:mem=1gb:ncpus=4)+(b:vmem=9gb:mem=2gb:ngpus=2)", 3, 3),
        ("Resource_List.select=2:ngpus=2:mem=3gb+1:mem=1gb", 4, 7),
        ("Resource_List.nodect=2:ppn=4:gpu=3 Resource_List.mem=1tb", 6, 1024),
        ("Resource_List.gpu=2 Resource_List.pmem=512mb", 2, 4),
    ],
)
def test_gpus_and_memory_are_for_the_whole_job(read, pairs, gpus, gib):
    assert rows(read(pbs(f"exec_host=a/0-3+b/0-3 {pairs}")), "gpus memory") == [[gpus, gib * 2**30]]


def test_a_request_that_is_not_followed_is_named(read):
    requests = ["nodes=1:ppn=all:gpu=k80", "mppwidth=512", "ncpus=16", "ncpus=1"]
    workload = read(*(pbs(f"exec_host=a/0-1 Resource_List.{asks}", id) for id, asks in enumerate(requests)))
    assert rows(workload, "cores") == [[2]] * 4
    assert workload.report.findings() == [
        "2 jobs asked for more cores in ncpus or mppwidth than exec_host has, and got the fewer (first at line 2)",
        "1 job asked for GPUs with no count, and got none (first at line 1)",
    ]


def test_jobs_keep_their_node_counts(read, tmp_path):
    hosts = {"1.s": "a/0-4", "2.s": "b/0-4", "3.s": "a/5+b/5"}
    workload = read(
        *(pbs(f"exec_host={on} Resource_List.nodect={on.count('/')}", id) for id, on in hosts.items()), strict=True
    )
    assert list(sl.run(workload, "fcfs", "2x8").attempts["nodes"]) == ["0", "1", "0-1"]
    assert rows(sl.read_workload(tmp_path / "log", node_counts="requested"), "node_count") == [[None], [None], [2]]


@pytest.mark.parametrize("asks", ["place=scatter:excl", "place=exclhost", "naccesspolicy=SINGLEJOB"])
def test_exclusive_jobs_take_whole_nodes(read, asks):
    lines = [pbs(f"exec_host=a/0*2 Resource_List.{asks}", id) for id in "12"]
    result = sl.run(read(*lines, pbs("exec_host=a/0 Resource_List.place=group=exclusive_rack", "3")), "fcfs", "2x8")
    assert [start - T for start in starts(result)] == [0, 0, 100]
    assert result.ledger["padding"] == 2 * 6 * 100
    assert any("2 jobs asked for exclusive use" in warning for warning in result.warnings)
    assert not any("node_count is not used" in warning for warning in result.warnings)
    assert "nodes" not in read(*lines, node_counts="ignore").jobs


@pytest.mark.parametrize(
    ("limit", "used", "runtime", "says"),
    [
        ("00:30:00", "00:20:00", 1200, "such as suspension"),
        ("02:00:00", "00:20:00", 1200, "such as suspension"),
        ("00:59:58", "00:59:55", 3595, "such as suspension"),
        ("02:00:00", "1200", 1200, "such as suspension"),
        ("02:00:00", "00:59:55", 3600, None),
        ("02:00:00", "00:00:00", 3600, None),
        ("02:00:00", "00:2", 3600, None),
        ("", "00:20:00", 3600, "may have been suspended"),
    ],
)
def test_suspension_is_not_run_time(read, limit, used, runtime, says):
    pairs = f"exec_host=a/0 Resource_List.walltime={limit} resources_used.walltime={used}"
    workload = read(pbs(pairs, start=0, end=3600), strict=True)
    assert rows(workload, "runtime") == [[runtime]]
    assert [says in finding for finding in workload.report.findings()] == ([True] if says else [])


def test_an_earlier_attempt_is_a_job_that_the_next_waits_for(read):
    first = pbs("exec_host=a/0*4 Exit_status=-11 run_count=1", kind="R", start=10, end=110)
    second = pbs("exec_host=b/0*4 Exit_status=0 run_count=2", start=150, end=200)
    workload = read(second, first, second)
    assert rows(workload, "job_id runtime not_before recorded_state") == [
        ["1.s", 100, None, "requeued"],
        ["1.s#2", 50, T + 110, "completed"],
    ]
    assert workload.report.findings() == ["1 row skipped: a repeat of an earlier end of the job (first at line 3)"]


def test_records_without_work_are_no_faults(read):
    workload = read("11/14/2023 22:13:20;R;1.s;", pbs(), pbs(id="2.s", start=-T), strict=True)
    assert list(workload.report.rows["reason"]) == [
        "a rerun with no times, so the earlier attempt's work is left out",
        "it never started",
    ]


@pytest.mark.parametrize(
    ("pairs", "state"),
    [
        ("Exit_status=-29 exec_vnode=(a:ncpus=1)", "timeout"),
        ("Exit_status=-11", "timeout"),
        ("Exit_status=-11 exec_vnode=(a:ncpus=1)", "failed"),
        ("Exit_status=-10 Resource_List.walltime=1:30", "timeout"),
        ("Exit_status=-10 Resource_List.walltime=1:50", "failed"),
        ("Exit_status=271 Resource_List.walltime=100", "timeout"),
        ("Exit_status=1 Resource_List.walltime=100", "failed"),
        ("Exit_status=0 Resource_List.walltime=90", "completed"),
    ],
)
def test_outcomes(read, pairs, state):
    assert rows(read(pbs(f"exec_host=a/0 {pairs}")), "recorded_state") == [[state]]


def test_cput_orders_the_queue_under_pbs(read):
    lines = [pbs(f"exec_host=a/0 Resource_List.cput={cput}", id) for id, cput in (("1", "90:00"), ("2", "01:00:00"))]
    workload = read(*lines)
    assert rows(workload, "cput") == [[5400], [3600]]
    assert starts(sl.run(workload, "pbs", "1x1")) == [T + 100, T]


def test_a_quoted_value_hides_the_pairs_in_it(read):
    line = pbs("""exec_host=a/0 account="x y;z user=eve" Resource_List.note='say "a" queue=no' user""")
    assert rows(read(line), "user queue account") == [["ann", "main", "x y;z user=eve"]]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("etime=soon", "line 3, etime: 'soon' is not a whole number"),
        ("Resource_List.mem=lots", "line 3, Resource_List.mem: 'lots' is not a size"),
        ("Resource_List.walltime=1:x", "line 3, Resource_List.walltime: '1:x' is not a duration"),
        ("exec_vnode=(a:ncpus=1)+(b:ncpus=two)", "line 3, exec_vnode: 'two' is not a whole number"),
    ],
)
def test_a_bad_value_is_named(read, pairs, message):
    good = "exec_vnode=(a:ncpus=1)+(c:ncpus=1)"
    with pytest.raises(sl.InputError, match=message):
        read(pbs(good), pbs(good, "2.s"), pbs(pairs, "3.s"), pbs(pairs, "4.s"))
