import pytest

import schedlab as sl
from tests.workloads.readers.attempt_logs import T, gridengine, jsonl
from tests.workloads.support import rows


def read(write, *lines, **settings):
    return sl.read_workload(write("accounting", *lines), **settings)


@pytest.mark.parametrize("more", [(), ("0", "0"), ("0", "0", "NONE", "qsub -l h_rt=9:00:00 a.sh", *"1" * 25)])
def test_a_record_of_any_version(write, more):
    line = gridengine(id=7, submit=5, start=60, end=90, slots=8, category="-q a -l h_rt=600 -pe mpi 8", more=more)
    workload = read(write, "# Version: 8.1.9", "# ", line, strict=True)
    assert rows(workload, "job_id submit runtime cores walltime user group queue recorded_start recorded_state") == [
        [7, T + 5, 30, 8, 600, "ann", "lab", "main", T + 60, "completed"]
    ]
    assert "node_count" not in workload.jobs


def test_the_unit_of_time_is_told_row_by_row(write):
    lines = [gridengine(id=1), gridengine(id=2, submit=0.25, end=10.008, per_second=1000), jsonl(3.0, submit=0.5)]
    assert rows(read(write, *lines), "submit runtime") == [[T, 100], [T + 0.25, 0.008], [T + 0.5, 100]]


@pytest.mark.parametrize(
    ("category", "limit"),
    [
        ("-l s_rt=5,h_cpu=6,h_rt=7,max_h_rt=8", 7),
        ("-l max_h_rt=8,s_rt=5", None),
        ("-l h_rt=1:02:03", 3723),
        ("-l h_rt=1:00:00,a=b -binding linear:1", 3600),
        ("-l h_rt=::30 -pe mpi 4", 30),
        ("-l h_rt=INFINITY", None),
        ("-l a=b -soft -l h_rt=7", None),
        ("-soft -l h_rt=7 -hard -l h_rt=9", 9),
    ],
)
def test_the_limit_is_the_hard_h_rt(write, category, limit):
    workload = read(write, gridengine(category=category), gridengine(id=2, category="-l h_rt=1"), strict=True)
    assert rows(workload, "walltime") == [[limit], [1]]


@pytest.mark.parametrize("account", ["p1", "42"])
def test_colons_in_a_name_shift_nothing(write, account):
    names = ["a:b", "a:1", "12:30:00", ":", "a:5:sge:0", f"x:{T}:{T}:{T}"]
    job = {"account": account, "slots": 4, "task": 2, "category": "-l h_rt=600"}
    workload = read(write, *(gridengine(id=id, name=name, **job) for id, name in enumerate(names)), strict=True)
    assert rows(workload, "job_id submit runtime cores walltime account") == [
        [f"{id}[2]", T, 100, 4, 600, account] for id in range(6)
    ]


def test_a_lost_field_is_never_read_shifted(write):
    fields = gridengine(slots=4).split(":")
    workload = read(write, *(":".join(fields[:lost] + fields[lost + 1 :]) for lost in range(41)), gridengine(id=2))
    assert workload.report.findings() == ["41 rows skipped: not a whole accounting record (first at line 1)"]


@pytest.mark.parametrize(
    "part", [gridengine(part="1.n2", submit=None), jsonl(pe_taskid="1.n2"), jsonl(pe_task_id="1.n2")]
)
def test_parts_and_failed_starts_are_skipped(write, part):
    failed = gridengine(submit=None, start=None, end=None, slots=0, failed=25)
    workload = read(write, failed, part, gridengine(part=""), jsonl(id=2, pe_taskid="NONE"), strict=True)
    assert list(workload.report.rows["reason"]) == ["it never started", "a part of a parallel job"]
    assert rows(workload, "job_id submit") == [[1, T], [2, T]]


def test_tasks_attempts_and_numbers_that_wrap_around(write):
    lines = [
        gridengine(task=2, submit=900, start=910, end=920),
        gridengine(task=10),
        gridengine(task=2, start=200, end=250),
        gridengine(task=2, failed=25),
    ]
    assert rows(read(write, *lines, strict=True), "job_id runtime not_before recorded_state") == [
        ["1[2]", 100, None, "requeued"],
        ["1[2]#2", 50, T + 110, "completed"],
        ["1[10]", 100, None, "completed"],
        ["1[2]#3", 10, None, "completed"],
    ]


@pytest.mark.parametrize(
    ("failed", "status", "category", "state"),
    [
        (0, 1, "NONE", "failed"),
        (37, 137, "NONE", "timeout"),
        (37, 137, "-l h_rt=99", "timeout"),
        (37, 137, "-l h_rt=999", "failed"),
        (100, 137, "-l h_rt=99", "timeout"),
        (100, 137, "NONE", "failed"),
        (26, 0, "NONE", "failed"),
    ],
)
def test_outcomes(write, failed, status, category, state):
    line = gridengine(failed=failed, status=status, category=category)
    assert rows(read(write, line), "recorded_state recorded_exit_status") == [[state, str(status)]]


def test_the_account_is_the_project_where_there_is_none(write):
    lines = [gridengine(id=1), gridengine(id=2, project="p"), gridengine(id=3, account="a", project="p")]
    assert rows(read(write, *lines), "account") == [[None], ["p"], ["a"]]


def test_memory_and_gpus_are_left_out_with_a_warning(write):
    workload = read(write, gridengine(), gridengine(id=2, category="-l a=b,h_vmem=2G"), jsonl(3, category="-l gpu=1"))
    assert workload.report.findings() == [
        "2 jobs asked for memory or GPUs, which are left out, as each site defines its own (first at line 2)"
    ]


def test_lines_of_json_are_known_under_the_ending_of_whole_json(write):
    assert rows(sl.read_workload(write("accounting.json", jsonl(1), jsonl(2))), "job_id") == [[1], [2]]


def test_a_damaged_line_of_json_costs_only_itself(write):
    deep = '{"a":' * 100_000
    workload = read(write, jsonl(), jsonl(id=2)[:-1], deep, jsonl(id=3, type="acct"), jsonl(id=4, user="\ud800"))
    assert (rows(workload, "job_id user"), workload.report.skipped) == ([[1, "ann"], [4, "?"]], 3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([jsonl(), jsonl(slots=[4])], r"line 2, slots: '\[4\]' is not a whole number"),
        ([gridengine(category="-l h_rt=long")], "line 1, category: h_rt='long' is not a time"),
        (["=" * 62, "qname        all.q  ", "hostname     n1"], "the output of qacct.*common/accounting"),
    ],
)
def test_refusals(write, lines, message):
    with pytest.raises(sl.InputError, match=message):
        read(write, *lines)
