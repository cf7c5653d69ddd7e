import json
import random

import pytest

import schedlab as sl

HELIOS = """job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
1,ann,vcA,8,32,1,COMPLETED,2020-06-09 18:00:00,2020-06-09 18:01:00,2020-06-09 18:11:00,600,60
2,bob,vcB,0,4,1,FAILED,2020-06-09 18:02:00,2020-06-09 18:02:00,2020-06-09 18:02:30,30,0
3,bob,vcB,1,4,1,RUNNING,2020-06-09 18:03:00,2020-06-09 18:03:00,2020-06-09 19:03:00,3600,0
"""
FLAT = "timestamp,duration,num_gpus,cluster\n2017-10-01 00:10:00,50.0,2,aa\n2017-10-01 00:00:00,70.0,1,bb\n"


def attempt(start, end, *gpus):
    detail = [{"ip": "m", "gpus": [f"gpu{number}" for number in range(count)]} for count in gpus]
    times = {"start_time": start, "end_time": end}
    return {name: time and f"2017-10-01 {time}" for name, time in times.items()} | {"detail": detail}


def philly(*attempts_of_jobs):
    common = {"status": "Pass", "vc": "aa", "user": "u", "submitted_time": "2017-10-01 00:00:00"}
    return json.dumps([common | {"jobid": f"j{at}", "attempts": each} for at, each in enumerate(attempts_of_jobs)])


PHILLY = philly(
    [attempt("00:01:00", "00:02:00", 8, 4), attempt("00:05:00", "00:05:30", 2)], [], [attempt("00:01:00", None, 1)]
)


def read(folder, text, **options):
    (folder / "log").write_text(text)
    return sl.read_workload(folder / "log", **options)


def test_helios_tells_no_policy_the_future(tmp_path):
    workload = read(tmp_path, HELIOS)
    rows = workload.jobs[["submit", "runtime", "cores", "gpus", "queue", "recorded_start"]].to_numpy().tolist()
    assert rows == [[0, 600, 32, 8, "vcA", 60], [120, 30, 4, 0, "vcB", 120]]
    assert {"end_time", "node_num"}.isdisjoint(workload.jobs)
    assert (workload.report.read, workload.report.skipped) == (3, 1)


def test_philly_adds_up_the_attempts(tmp_path):
    workload = read(tmp_path, PHILLY)
    assert workload.jobs[["runtime", "cores", "gpus", "recorded_start"]].to_numpy().tolist() == [[90, 12, 12, 60]]
    assert (workload.report.read, workload.report.skipped) == (3, 2)


def test_the_flat_table_need_not_be_sorted(tmp_path):
    rows = read(tmp_path, FLAT).jobs[["submit", "runtime", "cores", "gpus", "queue"]].to_numpy().tolist()
    assert sorted(rows) == [[0, 70, 1, 1, "bb"], [600, 50, 2, 2, "aa"]]


@pytest.mark.parametrize(
    ("name", "used", "skipped", "gpu_seconds"),
    [
        ("philly_flat.csv", 1933, 0, 371_485_660),
        ("philly_cluster_job_log", 3, 2, 193_256 * 8 + 3600 * 12 + 100 * 2),
        ("helios_cluster_log.csv", 5, 1, 39_420_757),
    ],
)
def test_the_publishers_samples(data, name, used, skipped, gpu_seconds):
    workload = sl.read_workload(data / "gpu/readers" / name)
    assert (len(workload.jobs), workload.report.skipped) == (used, skipped)
    assert (workload.jobs["gpus"] * workload.jobs["runtime"]).sum() == gpu_seconds


@pytest.mark.parametrize(("text", "format"), [(HELIOS, "helios"), (FLAT, "philly"), (PHILLY, "philly")])
def test_damage_gives_counted_rows_or_one_line(tmp_path, text, format):
    chance, refusals = random.Random(0), []
    for _ in range(60):
        at = chance.randrange(len(text))
        damaged = text[:at] + chance.choice(["", ",", '"', "\n", "-", "x", "null"]) + text[at + chance.randrange(9) :]
        try:
            workload = read(tmp_path, damaged, format=format)
        except sl.InputError as error:
            refusals.append(str(error))
        else:
            assert workload.report.read - workload.report.skipped == len(workload.jobs)
    assert 0 < len(refusals) < 60
    assert not any("\n" in refusal for refusal in refusals)
