"""What holds for the logs of PBS, LSF and Grid Engine alike."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests.workloads.readers.attempt_logs import T, gridengine, jsonl, lsf, pbs
from tests.workloads.support import rows
from workloads.readers import gridengine_records, log_table, pbs_records
from workloads.readers import lsf as lsf_reader


def pbs_line(cores, limit, id, **job):
    return pbs(f"exec_host=a/0-{cores - 1} Resource_List.walltime={limit} Exit_status=0", str(id), **job)


WRITERS = {
    "pbs": pbs_line,
    "lsf": lambda cores, limit, **job: lsf(hosts="a" * cores, limit=limit, **job),
    "gridengine": lambda cores, limit, **job: gridengine(slots=cores, category=f"-l h_rt={limit}", **job),
    "jsonl": lambda cores, limit, **job: jsonl(slots=cores, category=f"-l h_rt={limit}", **job),
}
COLUMNS = "submit runtime cores walltime user"
JOB = st.tuples(st.integers(0, 50), st.integers(0, 900), st.integers(1, 9), st.sampled_from(["ann", "zoë"]))
DAMAGE = st.tuples(st.integers(0, 700), st.integers(0, 12) | st.just(999), st.text('019 ;:=+*/"{}[,-\n\0²', max_size=3))


def log_of(kind, jobs):
    """Gives the lines, and the values that they should be read as, by job."""
    lines, values = [], {}
    for id, (submit, runtime, cores, user) in enumerate(jobs, 1):
        lines.append(WRITERS[kind](cores, 1000 + id, id=id, submit=submit, start=60, end=60 + runtime, user=user))
        values[str(id)] = [T + submit, runtime, cores, 1000 + id, user]
    return lines, values


def values_of(workload):
    return dict(zip(map(str, workload.jobs["job_id"]), rows(workload, COLUMNS), strict=True))


@pytest.mark.parametrize("kind", WRITERS)
@given(jobs=st.lists(JOB, min_size=2, max_size=5), damage=st.lists(DAMAGE, min_size=1, max_size=4))
def test_damaged_lines_cost_no_other_job_and_every_row_is_counted(tmp_path_factory, kind, jobs, damage):
    lines, values = log_of(kind, jobs)
    victim = WRITERS[kind](2, 777, id=777_777, submit=70, start=80, end=90)
    damaged = [victim[: at % len(victim)] + junk + victim[at % len(victim) + cut :] for at, cut, junk in damage]
    path = tmp_path_factory.mktemp("log") / "log"
    path.write_text("\n".join([lines[0], *damaged, *lines[1:]]), encoding="utf-8")
    filled = sum(bool(line.strip()) for line in path.read_text(encoding="utf-8").split("\n"))
    try:
        workload = sl.read_workload(path)
    except sl.InputError as error:
        refusal = str(error)
    else:
        refusal = None
        untouched = [job for job in rows(workload, COLUMNS) if job in values.values()]
        assert sorted(untouched) == sorted(values.values())
        assert workload.report.used == len(workload.jobs)
        assert workload.report.read == filled or (kind == "lsf" and len(lines) < workload.report.read < filled)
    assert refusal is None or (len(refusal.splitlines()) == 1 and ", line " in refusal)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_folder_of_rotated_files_in_any_order_is_the_one_file(write, tmp_path, monkeypatch, kind):
    lines, values = log_of(kind, [(number % 3, number, 1 + number % 4, "ann") for number in range(12)])
    whole = sl.read_workload(write("whole", *lines), strict=True)
    assert values_of(whole) == values
    for module in (pbs_records, lsf_reader, gridengine_records):
        monkeypatch.setattr(module, "_ROWS_AT_ONCE", 5)
    (tmp_path / "logs").mkdir()
    write("logs/a")
    write("logs/b", *lines[7:])
    (tmp_path / "logs/b.1.gz").write_bytes(gzip.compress("\r\n".join(lines[:8]).encode()))
    rotated = sl.read_workload(tmp_path / "logs")
    assert rotated.jobs.equals(whole.jobs)
    assert rotated.report.findings() == [
        "1 row skipped: a repeat of an earlier end of the job (first at line 8 of b.1.gz)"
    ]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_log_is_replayed_beside_its_recorded_waits_and_saved(write, tmp_path, kind):
    lines, _ = log_of(kind, [(0, 100, 2, "ann"), (20, 50, 1, "bob")])
    sl.run(write("log", *lines), "easy", "1x2").save(tmp_path / "out")
    summary = sl.load(tmp_path / "out").summary
    assert (summary["mean_wait"], summary["recorded_mean_wait"]) == (40, 50)


@pytest.mark.parametrize("kind", WRITERS)
def test_too_many_lines_are_refused(write, monkeypatch, kind):
    monkeypatch.setattr(log_table, "MAX_ROWS", 2)
    with pytest.raises(sl.InputError, match="over the limit of 2 lines"):
        sl.read_workload(write("log", *log_of(kind, [(0, 1, 1, "ann")] * 3)[0]))


@pytest.mark.parametrize("name", ["pbs", "lsf", "gridengine"])
@pytest.mark.parametrize("lines", [[], ["nothing of the kind"]])
def test_a_file_with_no_record_is_refused(write, name, lines):
    with pytest.raises(sl.InputError, match="no usable job"):
        sl.read_workload(write("log", *lines), format=name)


@pytest.mark.parametrize(
    ("file", "read", "count", "work"),
    [
        ("lsf/aws_lsb.acct", 82, 82, 25_619),
        ("lsf/xdmod_short_hosts.acct", 1, 1, 5_167_104),
        ("gridengine/uge82_accounting", 4 + 21, 16, 149.896),
        ("gridengine/xdmod_two_versions", 2, 2, 205_457.088),
    ],
)
def test_real_files_give_the_totals_that_were_counted_without_our_readers(data, file, read, count, work):
    workload = sl.read_workload(data / "logs" / file, strict=True)
    assert (workload.report.read, workload.report.used, len(workload.jobs)) == (read, count, count)
    assert (workload.jobs["cores"] * workload.jobs["runtime"]).sum() == pytest.approx(work, abs=1e-6)
