"""The same made-up jobs, printed in each of sacct's forms, must be read back as they were made."""

import json
import random
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests.workloads.support import rows

NINE = 1709542800
WIDTHS = {
    "JobID": -12, "JobName": 10, "User": 9, "Partition": 10, "Submit": 19, "Start": 19, "End": 19, "Elapsed": 10,
    "Timelimit": 10, "NCPUS": 10, "NodeList": 15, "AllocTRES": 50, "ReqTRES": 20, "State": 10, "Reservation": 20,
}  # fmt: skip
COLUMNS = "job_id runtime walltime cores node_count memory gpus user queue recorded_state reservation"


def made_up(seed):
    draw = random.Random(seed)
    jobs = []
    for number in range(1, 7):
        nodes = draw.randint(1, 3)
        jobs.append({
            "number": number, "task": draw.choice([None, 0, 12]), "wait": draw.randrange(9999),
            "name": draw.choice(["fit", "a|b,c;d e", "größenordnung", "ääääa€€", "two\nlines", "x^|^y", '5" disk']),
            "runtime": draw.choice([1, 4000, 11 * 86_400 + 7]), "minutes": draw.choice([None, 90, 14 * 1440]),
            "nodes": nodes, "cores": nodes * 4, "mib": draw.choice([512, 64_000]), "gpus": number % 3,
            "user": draw.choice(["ann", "bob"]), "state": draw.choice(["COMPLETED", "CANCELLED", "OUT_OF_MEMORY"]),
            "reservation": "course" if number == 2 else "", "ran": number != 4,
        })  # fmt: skip
    return jobs


def job_id(job):
    return f"{job['number']}" + ("" if job["task"] is None else f"_{job['task']}")


def clock(seconds):
    days, rest = divmod(seconds, 86_400)
    return (f"{days}-" if days else "") + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def moments(job):
    submit = NINE + job["number"]
    return submit, submit + job["wait"], submit + job["wait"] + job["runtime"] * job["ran"]


def printed(jobs):
    """Yield the header, and then each job's cells and those of its step."""
    yield list(WIDTHS)
    for job in jobs:
        dates = [f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}" for moment in moments(job)]
        gpus = f"gres/gpu={job['gpus']}," if job["gpus"] else ""
        tres = f"cpu={job['cores']},{gpus}mem={job['mib']}M,node={job['nodes']}" * job["ran"]
        hosts = ["n1", "n[1,3]", "n[1-2],g7"][job["nodes"] - 1] if job["ran"] else "None assigned"
        state = job["state"].replace("CANCELLED", "CANCELLED by 1002") if job["ran"] else "CANCELLED by 0"
        limit = clock(60 * job["minutes"]) if job["minutes"] else "Partition_Limit"
        elapsed, cores = clock(job["runtime"] * job["ran"]), str(job["cores"])
        asked = f"cpu={cores},node=1"
        own = [job_id(job), job["name"], job["user"], "main"]
        yield [*own, *dates, elapsed, limit, cores, hosts, tres, asked, state, job["reservation"]]
        yield [f"{job_id(job)}.interactive", "sh", "", "", *dates, elapsed, "", "4", "n1", "cpu=4", "", "FAILED", ""]


def delimited(jobs, delimiter="|", closing=""):
    lines = [delimiter.join(cells) + closing for cells in printed(jobs)]
    if delimiter == ",":
        # Among so many commas, a line break leaves doubt, and the row is skipped.
        lines = [line.replace("\n", " ") for line in lines]
    return "".join(f"{line}\n" for line in lines).encode()


def padded(name, cell, width):
    """Return a cell as print_fields.c does, which counts bytes and lets a time overflow."""
    cell = cell.replace("\n", " ").encode()
    if len(cell) > abs(width) and name != "Elapsed":
        cell = cell[: abs(width) - 1] + b"+"
    return (cell.rjust(width) if width > 0 else cell.ljust(-width)) + b" "


def fixed_width(jobs):
    lines = list(printed(jobs))
    lines.insert(1, ["-" * abs(width) for width in WIDTHS.values()])
    return b"\n".join(b"".join(map(padded, WIDTHS, cells, WIDTHS.values())) for cells in lines)


def json_job(job, is_new):
    def number(value):
        return {"set": value is not None, "infinite": False, "number": value or 0} if is_new else value

    counts = [
        ("cpu", None, job["cores"]),
        ("mem", None, job["mib"]),
        ("energy", None, -2),
        ("node", None, job["nodes"]),
    ]
    counts += [("gres", "gpu:a100", job["gpus"]), ("gres", "gpu", job["gpus"]), ("gres", "gpumem", 9)]
    tres = [{"type": kind, "name": name, "id": 1, "count": count} for kind, name, count in counts]
    times = dict(zip(("submission", "start", "end"), moments(job), strict=True))
    state = job["state"] if job["ran"] else "CANCELLED"
    return {
        "job_id": job["number"] if job["task"] is None else 900 + job["number"],
        "array": {"job_id": 0 if job["task"] is None else job["number"], "task_id": number(job["task"])},
        "het": {"job_id": 0, "job_offset": number(None)},
        "name": job["name"],
        "user": job["user"],
        "partition": "main",
        "nodes": "n1" if job["ran"] else "None assigned",
        "reservation": {"name": job["reservation"] or ("" if is_new else 0)},
        "steps": [{"time": {"elapsed": 5}, "tres": {"allocated": tres[:1]}}],
        "time": times | {"elapsed": job["runtime"] * job["ran"], "limit": number(job["minutes"])},
        "state": {"current": [state] if is_new else state},
        "tres": {"allocated": tres * job["ran"], "requested": tres},
    }


def as_json(jobs, is_new=True):
    return json.dumps({"jobs": [json_job(job, is_new) for job in jobs], "errors": []}).encode()


FORMS = {
    "bars": delimited,
    "closed": lambda jobs: delimited(jobs, closing="|"),
    "commas": lambda jobs: delimited(jobs, ","),
    "carets": lambda jobs: delimited(jobs, "^|^"),
    "word": lambda jobs: delimited(jobs, "_SEP_"),
    "tabs": lambda jobs: delimited(jobs, "\t"),
    "fixed": fixed_width,
    "json": as_json,
    "old json": lambda jobs: as_json(jobs, is_new=False),
    "json lines": lambda jobs: "\n".join(json.dumps(json_job(job, True)) for job in jobs).encode(),
}


def check(workload, jobs):
    ran = [job for job in jobs if job["ran"]]
    workload.jobs["job_id"] = workload.jobs["job_id"].astype(str)
    assert rows(workload, COLUMNS) == [
        [job_id(job), job["runtime"], job["minutes"] and 60 * job["minutes"], job["cores"], job["nodes"],
         job["mib"] * 2**20, job["gpus"] or None, job["user"], "main", job["state"].lower(), job["reservation"] or None]
        for job in ran
    ]  # fmt: skip
    starts = workload.jobs["recorded_start"] + workload.origin.timestamp()
    assert (list(starts), workload.report.used) == ([moments(job)[1] for job in ran], len(ran))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_jobs_that_were_made(tmp_path, form, seed):
    jobs = made_up(seed)
    (path := tmp_path / ["jobs", "jobs.txt", "jobs.json" if "json" in form else "jobs.csv"][seed]).write_bytes(
        FORMS[form](jobs)
    )
    check(sl.read_workload(path, strict=True), jobs)


@pytest.mark.parametrize("delimiter", ["|", ";", "^|^", ","])
def test_listed_fields_with_any_delimiter(tmp_path, delimiter):
    jobs = made_up(3)
    (path := tmp_path / "jobs.txt").write_bytes(delimited(jobs, delimiter).partition(b"\n")[2])
    check(sl.read_workload(path, columns=list(WIDTHS)), jobs)


@pytest.mark.parametrize(("first", "second"), [("bars", "fixed"), ("commas", "closed"), ("json", "old json")])
def test_overlapping_exports_in_a_folder_or_joined(tmp_path, first, second):
    jobs, folder = made_up(4), tmp_path / "months"
    folder.mkdir()
    (folder / "03").write_bytes(march := FORMS[first](jobs[:3]))
    (folder / "04").write_bytes(april := FORMS[second](jobs[2:]))
    (tmp_path / "both").write_bytes(march + april)
    workload = sl.read_workload(folder, strict=True)
    assert any(each.startswith("1 row skipped: a repeat") and "of 04)" in each for each in workload.report.findings())
    check(workload, jobs)
    check(sl.read_workload(tmp_path / "both"), jobs)


def test_joined_exports_with_their_fields_in_another_order(file):
    text = "$ sacct -P -o JobID,Submit,Elapsed,NCPUS,NNodes\nJobID|Submit|Elapsed|NCPUS|NNodes\n1|DATE|00:10|8|2\n"
    text += "JobID|Submit|Elapsed|NNodes|NCPUS\n2|DATE|00:10|2|8\n"
    workload = sl.read_workload(file("a.txt", text.replace("DATE", "2024-03-04T09:00:00")))
    assert (rows(workload, "cores node_count"), workload.report.read) == ([[8, 2], [8, 2]], 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("JobID|Submit|Elapsed|NCPUS|NNodes\n1|DATE|00:10|2|1\n1.batch|DATE|00:10|2|1", "cores node_count"),
     ("job_id,submit,elapsed,ncpus,nnodes\n1,DATE,10,2,1", "cores nodes"),
     ("JobID,Submit,Elapsed,NCPUS,gpus\n1,DATE,10,2,1", "cores gpus")],
)  # fmt: skip
def test_an_export_named_csv_is_told_from_a_plain_table(file, text, expected):
    assert rows(sl.read_workload(file("a.csv", text.replace("DATE", "2024-03-04T09:00:00"))), expected) == [[2, 1]]


CUT = """\
JobID         Partition              Submit    Elapsed TimelimitR      NCPUS  AllocTRES
------------ ---------- ------------------- ---------- ---------- ---------- ----------
12345679_10+ compute-h+ 2024-03-04T09:00:00   01:00:00         90         16 mem=1G,no+
12345679_10+ compute-h+ 2024-03-04T09:00:00   01:00:00         90         16 cpu=16,me+
12345679_10+            2024-03-04T09:00:00   01:00:00                    16 cpu=16,me+
12345680           main 2024-03-04T09:00:00   01:00:00         90         1"""


def test_values_that_were_cut_short(file):
    workload = sl.read_workload(file("a.txt", CUT))
    assert rows(workload, "job_id walltime memory") == [["12345679_10+", 5400, 2**30], ["12345679_10+#2", 5400, None]]
    told = " ".join(workload.report.findings())
    assert all(f"values of {name} were cut short" in told for name in ("JobID", "Partition", "AllocTRES"))
    assert list(workload.report.rows["reason"].str[:16]) == ["a step of a job", "it does not keep"]


def test_a_list_of_states_and_the_parts_of_a_job_in_json(file):
    first, second = (json_job(job | {"task": None}, True) for job in made_up(0)[:2])
    first |= {"state": {"current": ["PENDING", "REQUEUED"]}, "het": {"job_id": 7, "job_offset": 0}}
    second["time"]["limit"] = {"set": True, "infinite": True, "number": 0}
    first["time"]["limit"] = 5
    workload = sl.read_workload(file("a.json", json.dumps({"jobs": [first, second], "errors": ["no database"]})))
    assert rows(workload, "job_id walltime") == [["7+0", 300], ["2", None]]
    assert workload.jobs["recorded_state"][0] == "requeued"
    assert "no database" in workload.report.findings()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [(CUT.replace("Partition", "  JobName").replace("TimelimitR", "  Priority"), "line 3, job_id: .*JobID%30"),
     ("JobID     Submit Elapsed NCPUS\n----- ---------- ------- -----\n1     2024-03-04   00:10     1", "too narrow"),
     ("JobID JobName AllocCPUS State\n----- ------- --------- -----\n", "without Submit, Elapsed .*; export with"),
     ('{"jobs": [{"job_id": 1, "submit_time": 5, "job_state": "RUNNING"}]}', "job 1: this is from squeue"),
     ('{"jobs": [{"time": {"submission": "noon"}}]}', "job 1: submission is 'noon'"),
     ('{"meta": {"slurm": {}}, "jobs": ' + "[" * 200_000, "nested too deeply"),
     ("JobID|Submit|Elapsed|NCPUS" + "|x" * 1000, "over the limit of 1,000 fields"),
     ("".join(f"JobID|Submit|Elapsed|NCPUS|x{at}\n" for at in range(101)), "over the limit of 100 different headers")],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_refusals(file, text, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_workload(file("a.txt", text))


@pytest.mark.parametrize("form", ["bars", "commas", "fixed", "json"])
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_damage_to_one_job_is_refused_or_leaves_the_others_alone(tmp_path_factory, form, seed):
    draw, jobs = random.Random(seed), made_up(seed)
    content = FORMS[form](jobs)
    at = draw.randrange(len(FORMS[form](jobs[:4])), len(FORMS[form](jobs[:5])))
    cut = draw.randrange(9)
    junk = bytes(draw.choices(b'019|,:= "[]{}+-\n\xff', k=draw.randrange(3)))
    (path := tmp_path_factory.mktemp("log") / "jobs").write_bytes(content[:at] + junk + content[at + cut :])
    try:
        workload = sl.read_workload(path)
    except sl.InputError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal:
        assert (refusal.startswith(str(path)), "\n" in refusal) == (True, False)
        return
    assert workload.report.used == len(workload.jobs)
    assert rows(workload, "runtime cores")[:3] == [[job["runtime"], job["cores"]] for job in jobs[:3]]
    # Unharmed, job 4 is skipped, and so is each step.
    if form != "json" and len(workload.jobs) < 5 and b"\n" not in content[at : at + cut]:
        assert workload.report.skipped > 7
