"""What each of sacct's fields means for a job. The values are worked by hand from sacct's manual."""

import pytest

import schedlab as sl
from tests.workloads.support import rows

GIB = 2**30
NINE, TEN, ELEVEN = (f"2024-03-04T{hour:02}:00:00" for hour in (9, 10, 11))
PLAIN = {"JobID": 1, "Submit": NINE, "Elapsed": "01:00:00", "NCPUS": 8}


@pytest.fixture
def read(file):
    def read(*records, **options):
        records = [{name: cell for name, cell in (PLAIN | each).items() if cell is not None} for each in records]
        lines = ["|".join(records[0]), *("|".join(map(str, record.values())) for record in records)]
        return sl.read_workload(file("jobs.txt", "\n".join(lines)), **options)

    return read


def told(workload):
    return " ".join(workload.report.findings())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"AllocGRES": "gpu:v100:2,gpu:1,mic:4", "NNodes": 2}, {"gpus": 3, "node_count": 2}),
     ({"AllocGRES": "7696487:2"}, {"gpus": 2}),
     ({"ReqGRES": "gpu:2", "NNodes": 3}, {"gpus": 6}),
     ({"ReqGRES": "PER_JOB:gpu:2,PER_NODE:gpu", "NNodes": 3}, {"gpus": 5}),
     ({"ReqTRES": "cpu=8,gres/gpu=2,mem=8G,node=1"}, {"gpus": 2, "memory": 8 * GIB, "node_count": None}),
     ({"AllocTRES": "cpu=8,node=2", "ReqTRES": "cpu=8,mem=16000M,node=1"}, {"memory": None, "node_count": 2}),
     ({"AllocTRES": "gres/gpu:a=1,gres/gpu:b=2,gres/gpumem=9G,mem=1.50G"}, {"gpus": 3, "memory": 1.5 * GIB}),
     ({"AllocTRES": "gres/gpu:a=2,gres/gpu=2,mem=1G", "ReqMem": "9G"}, {"gpus": 2, "memory": GIB}),
     ({"NCPUS": "1.46K", "AllocTRES": "cpu=1500"}, {"cores": 1500}),
     ({"ReqMem": "32Gn", "NodeList": "n[01-03,7],r[1-2]c[1-2]"}, {"memory": 256 * GIB, "node_count": 8}),
     ({"ReqMem": "512Mc", "NNodes": 2}, {"memory": 4 * GIB}),
     ({"ReqMem": "4G", "NNodes": 2}, {"memory": 4 * GIB}),
     ({"ReqMem": "0n"}, {"memory": None}),
     ({"UID": 1001, "GID": 50}, {"user": "1001", "group": "50"}),
     ({"UID": 1001, "User": "ann", "Account": "007", "QOS": "high", "Reservation": "course", "Cluster": "east"},
      {"user": "ann", "account": "007", "qos": "high", "reservation": "course", "cluster": "east"}),
     ({"Elapsed": None, "Start": NINE, "End": TEN, "Suspended": "00:40:00"}, {"runtime": 1200}),
     ({"Start": NINE, "End": ELEVEN, "Suspended": "01:00:00"}, {"runtime": 3600}),
     ({"Elapsed": None, "ElapsedRaw": 90, "TimelimitRaw": 2}, {"runtime": 90, "walltime": 120}),
     ({"Timelimit": "Partition_limit"}, {"walltime": None})],
)  # fmt: skip
def test_fields(read, fields, expected):
    workload = read(fields)
    workload.jobs = workload.jobs.reindex(columns=list(expected))
    assert (rows(workload, " ".join(expected)), told(workload)) == ([list(expected.values())], "")


@pytest.mark.parametrize(
    ("records", "words"),
    [([{"ReqMem": "32Gn"}], "ReqMem is per node"),
     ([{"ReqGRES": "gpu:1"}], "ReqGRES is per node"),
     ([{"Cluster": "west"}, {"Cluster": "east"}], "2 clusters, 'east, west'"),
     ([{"JobID": "2+0"}, {"JobID": "2+1"}], "2 rows are parts of heterogeneous jobs"),
     ([{"Start": NINE, "End": ELEVEN}], "clock change"),
     ([{"Start": "2024-03-04T08:15:00"}], "TZ=UTC"),
     ([{"Constraints": "ib|opa"}], "1 of 1 jobs have Constraints"),
     ([{"Licenses": "ansys:2"}], "have Licenses")],
)  # fmt: skip
def test_what_is_not_modelled_is_told(read, records, words):
    workload = read(*records)
    assert (len(workload.jobs), words in told(workload)) == (len(records), True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"Submit": "Ystday 09:00"}, "line 2, submit: .*SLURM_TIME_FORMAT"),
     ({"Submit": "4 Mar 2021"}, "SLURM_TIME_FORMAT"),
     ({"Elapsed": "0.0417"}, "line 2, Elapsed: .*spreadsheet"),
     ({"NCPUS": "many"}, "line 2, NCPUS: 'many' is not a number"),
     ({"NCPUS": "1e308", "ReqMem": "9Pc"}, "line 2, cores: .*over the limit"),
     ({"ReqMem": "lots"}, "line 2, ReqMem"),
     ({"NodeList": "n[4-1]"}, "line 2, NodeList"),
     ({"JobID": "1_[1,3,...]"}, "line 2, JobID: .*not a list of tasks"),
     ({"JobID": "1_[0-1000000]"}, "over the limit of 1,000,000 tasks")],
)  # fmt: skip
def test_refusals(read, fields, message):
    with pytest.raises(sl.InputError, match=message):
        read(fields)


@pytest.mark.parametrize(
    ("fields", "ran"),
    [({"State": "CANCELLED by 7"}, False),
     ({"State": "CANCELLED by 7", "Elapsed": None}, False),
     ({"State": "CANCELLED by 7", "NodeList": "n1"}, True),
     ({"State": "CANCELLED by 7", "Elapsed": "00:00:01"}, True),
     ({"State": "DEADLINE"}, False),
     ({"State": "FAILED", "AllocTRES": ""}, False),
     ({"State": "FAILED", "AllocTRES": "cpu=8"}, True),
     ({"State": "FAILED", "NodeList": "None assigned"}, False),
     ({"State": "COMPLETED", "AllocTRES": ""}, True)],
)  # fmt: skip
def test_a_job_that_ended_in_the_queue_is_skipped(read, fields, ran):
    record = {"Start": TEN, "End": TEN, "Elapsed": "00:00:00"} | fields
    other = (
        record
        | {"JobID": 2, "End": ELEVEN, "State": "COMPLETED"}
        | ({"NodeList": "n1"} if "NodeList" in fields else {})
    )
    workload = read(record, other, strict=True)
    assert (len(workload.jobs), "never started" in told(workload)) == (1 + ran, not ran)


@pytest.mark.parametrize("state", ["RESIZING", "REQUEUED", "NODE_FAIL"])
@pytest.mark.parametrize("second_submit", [NINE, TEN])
def test_each_attempt_is_a_job(read, state, second_submit):
    first = {"Start": NINE, "End": TEN, "NCPUS": 16, "State": state}
    second = {"Submit": second_submit, "Start": TEN, "End": ELEVEN, "State": "COMPLETED"}
    workload = read(first, second, first, second)
    assert rows(workload, "job_id cores recorded_state") == [["1", 16, state.lower()], ["1#2", 8, "completed"]]
    assert (workload.report.skipped, "1 of 2 jobs are earlier attempts" in workload.report.notes[0]) == (2, True)


@pytest.mark.parametrize("step", [1, -1])
def test_a_preempted_job_is_one_job(read, step):
    def attempt(job, submit, start, hours, state, month=3):
        moments = {"Submit": submit, "Start": start, "End": start + hours}
        times = {name: f"2024-{month:02}-04T{hour:02}:00:00" for name, hour in moments.items()}
        return {"JobID": job, "Elapsed": f"{hours}:00:00", "State": state} | times

    thrice = [attempt(1, 0, 1, 1, "PREEMPTED"), attempt(1, 2, 3, 2, "PREEMPTED"), attempt(1, 5, 6, 4, "COMPLETED")]
    # Job 2 was not requeued, and its id comes round again a month later.
    others = [attempt(2, 1, 2, 3, "PREEMPTED"), attempt(2, 0, 0, 5, "COMPLETED", month=4)]
    workload = read(*[*thrice, *others][::step], strict=True)
    jobs = sorted(rows(workload, "submit recorded_start runtime recorded_state"))
    month = 31 * 86400
    assert jobs == [[0, 3600, 14400, "completed"], [3600, 7200, 10800, "preempted"], [month, month, 18000, "completed"]]
    assert (workload.report.read, workload.report.skipped, "1" in set(workload.jobs["job_id"])) == (5, 2, True)


@pytest.mark.parametrize(("choice", "counts"), [("allocated", [2, 1, 2]), ("requested", [None, None, 2])])
def test_node_counts(read, choice, counts):
    shapes = [(2, 1), (1, 1), (2, 2)]
    records = [{"JobID": at, "NNodes": had, "ReqTRES": f"node={asked}"} for at, (had, asked) in enumerate(shapes)]
    assert rows(read(*records, node_counts=choice), "node_count") == [[count] for count in counts]


def test_a_replay_keeps_to_node_counts(read):
    shapes = [(6, 1), (6, 1), (2, 1), (2, 2)]
    workload = read(*({"JobID": at, "NCPUS": cores, "NNodes": nodes} for at, (cores, nodes) in enumerate(shapes)))
    assert list(sl.run(workload, "fcfs", "2x8").attempts["nodes"]) == ["0", "1", "0", "0-1"]
