import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.workloads.readers.test_pbs_log import PBS
from tests.workloads.support import rows
from workloads.writers.formats import write_workload


@pytest.mark.parametrize("format", ["csv", "parquet", "swf", "batsim"])
@given(data=st.data())
def test_round_trips(tmp_path_factory, format, data):
    is_whole = format in ("csv", "parquet")
    workload = sl.read_workload(data.draw(strategies.workloads(plain=not is_whole, spread=is_whole)))
    (path := tmp_path_factory.mktemp("out") / "file").write_bytes(write_workload(workload, format, None)[0])
    again = sl.read_workload(path, format=format, strict=True).jobs.sort_values("job_id", ignore_index=True)
    names = list(workload.jobs) if is_whole else ["job_id", "submit", "runtime", "cores", "walltime"]
    pd.testing.assert_frame_equal(again.reindex(columns=names), workload.jobs[names], check_exact=False, atol=1.5e-6)


def test_convert_export_and_fidelity(cli, file):
    file("20240301", PBS)
    status, _, errors = cli("convert", "20240301", "a.swf", "--cluster", "4x2")
    assert (status, "user is renumbered" in errors, "for node_count, not_before" in errors) == (0, True, True)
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


HEADER = """; Acknowledge: The computing centre
; Information: http://a.example
;              http://b.example
; Preemption: Double
; MaxJobs: 99
; UnixStartTime: 1709542800
; TimeZoneString: Europe/Paris
; MaxProcs: 8
; Queue: 1 short
; Queue: 2 long
; Note: one
; Note: two
"""
TRACE = f"{HEADER}1 0 5 100 4 -1 2048 4 200 -1 1 1 1 -1 1 -1 -1 -1\n2 10 5 0 4 -1 -1 4 200 -1 0 1 1 -1 2 -1 1 30\n"
LOG = """JobID|Submit|Start|End|Elapsed|NCPUS|State
1|2024-03-04T09:00:00|2024-03-04T09:00:00|2024-03-04T10:00:00|01:00:00|4|COMPLETED
2|2024-03-04T09:00:00|2024-03-04T09:00:00|2024-03-04T11:00:00|02:00:00|2|FAILED
3|2024-03-04T09:00:00|2024-03-04T10:00:00|2024-03-04T11:00:00|01:00:00|3|CANCELLED by 7
"""


@pytest.fixture
def converted(tmp_path):
    """Converts a workload, and gives the new file's text and the warnings."""

    def convert(workload, ending, **settings):
        warnings = sl.convert(workload, path := tmp_path / f"out.{ending}", overwrite=True, **settings)
        return path.read_text(errors="replace"), "\n".join(warnings)

    return convert


def table(**columns):
    return pd.DataFrame({"submit": 0, "runtime": 10, "cores": 1} | columns)


def fields(text, number):
    return [line.split()[number - 1] for line in text.splitlines() if line[0] != ";"]


def test_swf_keeps_its_header_and_names_the_fields_that_it_loses(file, converted):
    text, told = converted(file("a.swf", TRACE), "swf")
    assert text.splitlines() == [
        "; Version: 2.2",
        "; Acknowledge: The computing centre",
        "; Information: http://a.example",
        "; Information: http://b.example",
        "; MaxJobs: 2",
        "; MaxRecords: 2",
        "; Preemption: No",
        "; UnixStartTime: 1709542800",
        "; TimeZoneString: Europe/Paris",
        "; MaxProcs: 8",
        "; Queue: 1 short",
        "; Queue: 2 long",
        "; Note: one",
        "; Note: two",
        "1 0 5 100 4 -1 -1 4 200 -1 1 1 1 -1 1 -1 -1 -1",
        "2 10 5 0 4 -1 -1 4 200 -1 0 1 1 -1 2 -1 -1 -1",
    ]
    assert "left out: used memory, preceding job, think time" in told


def test_parquet_keeps_the_header_and_csv_names_it(file, converted, tmp_path):
    converted(trace := file("a.swf", TRACE), "parquet")
    assert sl.read_workload(tmp_path / "out.parquet").header | {"maxjobs": "99"} == sl.read_workload(trace).header
    assert "header's acknowledge, information, preemption, maxprocs, queue, note" in converted(trace, "csv")[1]


def test_a_log_keeps_its_date_and_its_outcomes(file, converted):
    text, told = converted(file("jobs.txt", LOG), "swf")
    assert ("; UnixStartTime: 1709542800" in text, fields(text, 11), told) == (True, ["1", "0", "5"], "")
    assert "no place for the date of time 0" in converted(file("jobs.txt", LOG), "csv")[1]


def test_states_that_swf_lacks_are_named(converted):
    text, told = converted(table(recorded_state=["TIMEOUT", "requeued", None]), "swf")
    assert fields(text, 11) == ["0", "-1", "-1"]
    assert "timeout, so those jobs are written as failed" in told
    assert "requeued, so those jobs are written as unknown" in told


@pytest.mark.parametrize("ending", ["swf", "parquet"])
def test_a_log_in_unix_times_keeps_its_calendar(file, converted, tmp_path, ending):
    times = "ctime=1709542800 start=1709542800 end=1709542900"
    log = file("20240304", f"03/04/2024 09:01:40;E;1.s;{times} exec_host=a/0 Exit_status=0\n")
    assert "time 0" not in converted(log, ending)[1]
    assert sl.Simulation(tmp_path / f"out.{ending}", "fcfs", "1x1").view.origin.timestamp() == 0
    model = file("m.swf", "; UnixStartTime: 0\n" + TRACE.removeprefix(HEADER))
    assert sl.Simulation(model, "fcfs", "1x8").view.origin is None


def test_swf_lists_the_queues_that_it_numbers(converted):
    text, told = converted(table(queue=["long\n1 0", None, "short"], user=["007", "8", "8"]), "swf")
    assert "; MaxQueues: 2\n; Queue: 1 long 1 0\n; Queue: 2 short\n" in text
    assert (fields(text, 15), fields(text, 12), told.count("is renumbered")) == (["1", "-1", "2"], ["1", "2", "2"], 2)


def test_swf_has_no_negative_wait_and_keeps_memory_to_the_byte(converted, tmp_path):
    jobs = table(submit=[50, 50, 50], recorded_start=[20, -1, 60], cores=[30_000, 3, 7], memory=2**40 + 1)
    text, told = converted(jobs, "swf")
    assert (fields(text, 3), "1 of 3 jobs, whose wait is left unknown" in told) == (["-1", "-1", "10"], True)
    assert list(sl.read_workload(tmp_path / "out.swf").jobs["memory"]) == [2**40 + 1] * 3


def test_what_a_header_cannot_say_of_the_cluster_is_named(converted):
    assert converted(table(job_id=[1]), "swf", cluster="2x4") == (
        "; Version: 2.2\n; MaxJobs: 1\n; MaxRecords: 1\n; MaxNodes: 2\n; MaxProcs: 8\n"
        "1 0 -1 10 1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1\n",
        "",
    )
    mixed = sl.Cluster([sl.Node("a", 2), sl.Node("b", 6)])
    assert "only its numbers of nodes and cores" in converted(table(job_id=[1]), "swf", cluster=mixed)[1]


def test_batsim_gets_no_delay_of_zero_and_keeps_failures(file, converted):
    text, told = converted(file("a.swf", TRACE), "json")
    content = json.loads(text)
    assert content["nb_res"] == 8
    assert [content["profiles"][job["profile"]] for job in content["jobs"]] == [
        {"type": "delay", "delay": 100},
        {"type": "delay", "delay": 1e-6, "ret": 1},
    ]
    assert content["jobs"][0] == {
        "id": 1, "subtime": 0, "res": 4, "profile": "100", "walltime": 200, "user": "1", "group": "1", "queue": "1",
    }  # fmt: skip
    assert ("1 of 2 jobs have length 0" in told, "nb_res" in told) == (True, False)


def test_batsim_without_a_cluster_gets_the_cores_that_ran_at_once(file, converted):
    text, told = converted(file("jobs.txt", LOG), "json")
    assert (json.loads(text)["nb_res"], "nb_res is only a guess, 6," in told) == (6, True)
    assert json.loads(converted(table(cores=[2, 5]), "json")[0])["nb_res"] == 5


@pytest.mark.parametrize(
    ("ids", "written"), [([1, 2**31], [1, "2147483648"]), (["a", "b!c"], [1, 2]), (["a", "1_2"], ["a", "1_2"])]
)
def test_batsim_gets_ids_that_it_can_read(converted, ids, written):
    text, told = converted(table(job_id=ids, walltime=[10, 11]), "json")
    assert [job["id"] for job in json.loads(text)["jobs"]] == written
    assert ("renumbered" in told) == (written == [1, 2])
    assert "1 of 2 jobs end exactly at their walltime" in told


def test_csv_tells_of_the_text_that_it_guards(converted):
    text, told = converted(table(job_id=[1], user="=ann"), "csv")
    assert ("'=ann" in text, "in user, text that a spreadsheet would run" in told) == (True, True)


def test_python_issues_the_warnings_and_refuses_before_it_writes(tmp_path):
    with pytest.warns(sl.ResultWarning, match="retries applies only to runs"):
        sl.convert(table(job_id=[1]), tmp_path / "a.csv", retries=2)
    for name, more, message in [
        ("a.csv", {}, "exists"),
        ("b.xlsx", {}, "end its name in .swf"),
        ("b.csv", {"key": tmp_path / "key.csv"}, "set that too"),
        ("b.csv", {"anonymize": True, "key": tmp_path / "b.csv"}, "another name"),
        ("b.csv", {"anonymize": True, "key": tmp_path / "a.csv"}, "exists"),
    ]:
        with pytest.raises(sl.InputError, match=message):
            sl.convert("demo", tmp_path / name, **more)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
