from itertools import product

import pytest

import schedlab as sl
from tests.support import starts
from tests.workloads.readers.attempt_logs import T, lsf, lsf_fields
from tests.workloads.support import rows


def read(write, *lines, **settings):
    return sl.read_workload(write("lsb.acct.3", *lines), **settings)


def test_a_record(write):
    line = lsf(id=7, submit=5, start=60, end=90, hosts="aab", asked="xyz", limit=600, begin=T + 30, command='say "a b"')
    workload = read(write, line, strict=True)
    assert rows(workload, "job_id submit runtime cores node_count walltime user queue account not_before") == [
        [7, T + 5, 30, 3, 2, 600, "ann", "main", "p1", T + 30]
    ]
    assert rows(workload, "recorded_start recorded_end recorded_state") == [[T + 60, T + 90, "completed"]]
    assert workload.report.findings() == []


@pytest.mark.parametrize(
    ("hosts", "size"), [(["16*a", "16*b"], [32, 2]), (["2*a", "b", "2*a"], [5, 2]), ([], [9, None])]
)
def test_the_hosts_give_the_size_and_the_request_only_without_them(write, hosts, size):
    assert rows(read(write, lsf(hosts=hosts, processors=9), lsf(id=2)), "cores node_count")[0] == size


@pytest.mark.parametrize("numbers", [(1, 2, 3, 4), (1, 2, 3, 4, 0), (1, 2, 3, 4, 1, '"key"', '"value"')])
def test_the_limit_is_found_after_any_form_of_host_usage(write, numbers):
    cases = enumerate(product(["a", "abc"], [1, 600]))
    lines = [lsf(id=id, usage=[(host, *numbers) for host in hosts], limit=limit) for id, (hosts, limit) in cases]
    assert rows(read(write, *lines, strict=True), "walltime") == [[1], [600], [1], [600]]


def test_a_record_is_usable_from_its_status_on_and_a_cut_number_is_never_used(write):
    line = lsf(hosts="ab", task=12, limit=3600)
    after_status = line.index(" 64 ") + 3
    cuts = [lsf(id=100_000 + length, hosts="ab", task=12, limit=3600)[: length + 5] for length in range(len(line) + 1)]
    workload = read(write, *cuts[1:])
    jobs = workload.jobs
    assert [int(name[:6]) - 100_000 for name in jobs["job_id"]] == list(range(after_status, len(line) + 1))
    assert {name[6:] for name in jobs["job_id"]} == {"", "[12]"}
    assert (set(jobs["walltime"].dropna()), set(jobs["runtime"]), set(jobs["cores"])) == ({3600}, {100}, {2})


def test_a_lost_field_is_reported(write):
    fields = lsf_fields(hosts="ab", task=3, limit=600)
    lines = [" ".join(map(str, fields[:lost] + fields[lost + 1 :])) for lost in range(1, fields.index(600))]
    workload = read(write, *lines, lsf(id=2))
    assert set(workload.report.rows["line"]) == set(range(1, len(lines) + 1))
    assert set(workload.jobs["cores"]) == {1, 2}


def test_a_status_is_not_taken_for_the_number_of_hosts(write):
    fields = lsf_fields(hosts="ab")
    del fields[22]
    fields[fields.index(64) + 1 + 64] = 64
    workload = read(write, " ".join(map(str, fields)), lsf(id=2))
    assert (rows(workload, "job_id"), workload.report.skipped) == ([[2]], 1)


def test_more_cores_than_an_integer_holds_are_damage(write):
    assert read(write, lsf(hosts=["9" * 15 + "*a"] * 10_000), lsf(id=2)).report.skipped == 1


def test_arrays_requeues_and_repeats(write):
    again = lsf(task=2, start=200, end=250)
    workload = read(write, lsf(task=10), again, lsf(task=2, status=32, reason=10), again, lsf(id=2, start=None))
    assert rows(workload, "job_id runtime not_before recorded_state") == [
        ["1[2]", 100, None, "requeued"],
        ["1[2]#2", 50, T + 110, "completed"],
        ["1[10]", 100, None, "completed"],
    ]
    assert list(workload.report.rows["reason"]) == ["a repeat of an earlier end of the job", "it never started"]


@pytest.mark.parametrize(
    ("status", "reason", "wait_status", "outcome"),
    [
        (192, 0, 0, ["completed", "0"]),
        (32, 0, 127 * 256, ["failed", "127"]),
        (32, 5, 140 * 256, ["timeout", "140"]),
        (32, 14, 9, ["cancelled", "137"]),
        (32, 15, 15, ["cancelled", "143"]),
        (32, 16, 130 * 256, ["out_of_memory", "130"]),
    ],
)
def test_outcomes(write, status, reason, wait_status, outcome):
    line = lsf(status=status, reason=reason, wait_status=wait_status)
    assert rows(read(write, line), "recorded_state recorded_exit_status") == [outcome]


def test_a_suspended_job_does_not_time_out(write):
    workload = read(write, lsf(start=0, end=3600, running=1200, limit=1800))
    assert (rows(workload, "runtime"), sl.run(workload, "fcfs", "1x1").summary["completed"]) == ([[1200]], 1)


def test_a_line_break_inside_quotes_continues_the_record(write):
    workload = read(write, lsf(task=1, command='a\n"b"\nc', limit=600), "stray", lsf(task=2))
    assert rows(workload, "job_id walltime") == [["1[1]", 600], ["1[2]", None]]
    assert (workload.report.read, list(workload.report.rows["line"])) == (3, [4])


def test_exclusive_jobs_and_tiles(write):
    lines = [lsf(id=1, options=0x42), lsf(id=2, hosts="aabb", request="span[ptile=2]"), lsf(id=3, hosts="ab")]
    assert starts(sl.run(read(write, *lines), "fcfs", "2x8")) == [T, T + 100, T + 100]
    assert rows(read(write, *lines, node_counts="requested"), "node_count") == [[None], [2], [None]]


def test_what_is_left_out_is_named(write):
    resize = f'"JOB_RESIZE" "9.13" {T} 1 0'
    workload = read(write, resize, lsf(request="rusage[swp=1:mem=8]"), lsf(id=2, hosts=["a@east"]), strict=True)
    assert workload.report.findings() == [
        "1 row skipped: a record of something other than a job's end (first at line 1)",
        "1 job asked for memory or GPUs, which are left out, as their units are the site's own (first at line 2)",
        "1 job ran on another cluster's hosts, and will be replayed on this one (first at line 3)",
    ]


def test_the_events_file_is_refused(write):
    with pytest.raises(sl.InputError, match=r"no JOB_FINISH record; give lsb\.acct"):
        read(write, "#80", f'"JOB_NEW" "10.1" {T} 1 1001')
