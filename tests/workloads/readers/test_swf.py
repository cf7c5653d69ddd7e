import bz2
import gzip
import lzma

import pytest

import schedlab as sl
from sim.base import text
from tests.workloads.support import rows
from workloads.readers.input_file import InputFile
from workloads.readers.swf import is_swf


def line(job, submit=0, run=10, allocated=2, requested=-1, limit=-1, memory=-1, status=1, wait=-1):
    return f"{job} {submit} {wait} {run} {allocated} -1 -1 {requested} {limit} {memory} {status} 7 3 -1 1 -1 -1 -1\n"


@pytest.fixture
def trace(tmp_path):
    def write(*lines):
        (path := tmp_path / "t.swf").write_text("".join(lines))
        return path

    return write


def test_fields(trace):
    workload = sl.read_workload(trace(line(5, 100, 10.5, 2, 4, 60, 3, wait=8), line(6, 101, 0, 2)))
    first, second = workload.jobs.to_dict("records")
    assert first == {
        "job_id": 5, "submit": 100, "runtime": 10.5, "cores": 4, "walltime": 60, "memory": 4 * 3 * 1024,
        "user": "7", "group": "3", "queue": "1", "recorded_start": 108, "recorded_status": 1,
    }  # fmt: skip
    assert (second["cores"], second["runtime"], second["memory"]) == (2, 0, None)


def test_every_row_skipped_or_changed_is_reported(trace):
    rows = [
        "; a comment\n",
        line(1),
        line(2, run=-1),
        "\n",
        line(3, allocated=-1),
        line(4, submit=-1),
        line(5, limit=0),
    ]
    report = sl.read_workload(trace(*rows)).report
    assert (report.read, report.used, report.skipped, report.changed) == (5, 2, 3, 1)
    assert report.rows.to_numpy().tolist() == [
        [3, "skipped", "no run time"],
        [5, "skipped", "no size"],
        [6, "skipped", "no submit time"],
        [7, "changed", "a limit of 0 read as no limit"],
    ]
    assert "t.swf: 1 row skipped: no run time (first at line 3)" in sl.run(trace(*rows), cluster="2x1").warnings


def test_a_preempted_job_counts_once(trace):
    with_summary = [line(1, run=30), line(1, run=10, status=2), line(1, run=20, status=3)]
    workload = sl.read_workload(trace(*with_summary, line(2, run=4, status=2), line(2, run=5, status=4)))
    assert list(workload.jobs["runtime"]) == [30, 9]
    assert (workload.report.skipped, workload.report.changed) == (3, 1)


@pytest.mark.parametrize(
    ("header", "nodes", "cores"),
    [
        ("MaxProcs: 8\n;MaxNodes: 2", 2, 8),
        ("MaxProcs: 8\n; MaxNodes: 3", 8, 8),
        ("maxprocs : 6", 6, 6),
        ("MaxNodes: 4", 4, 4),
    ],
)
def test_the_cluster_comes_from_the_header(trace, header, nodes, cores):
    cluster = sl.run(trace(f"; {header}\n", line(1))).cluster
    assert (len(cluster.nodes), cluster.cores) == (nodes, cores)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (line(2, run="ten"), "line 2, run time: 'ten' is not a number"),
        (line(2, run="inf"), "line 2, run time: 'inf' is not a number"),
        (line(2, limit="NA"), "line 2, requested time"),
        ("2 0 5\n", "line 2: 3 fields where 18"),
        (line(2).strip() + " " + line(3), "line 2: 36 fields where 18"),
        (line(1), "line 2, job_id: '1' is already used"),
        (line(2, submit=1_700_000_000_000), "line 2, submit: .* over the limit"),
    ],
)
def test_a_broken_row_is_named(trace, bad, message):
    with pytest.raises(sl.InputError, match=f"t.swf, {message}"):
        sl.read_workload(trace(line(1), bad))


@pytest.mark.parametrize(("ending", "pack"), [("gz", gzip.compress), ("BZ2", bz2.compress), ("xz", lzma.compress)])
def test_compressed(tmp_path, monkeypatch, ending, pack):
    path = tmp_path / f"t.SWF.{ending}"
    path.write_bytes(packed := pack(b"; Caf\xe9\r\n" + line(1).encode()))
    assert list(sl.read_workload(path).jobs["runtime"]) == [10]
    with monkeypatch.context() as patch:
        patch.setattr(text, "MAX_BYTES", 20)
        with pytest.raises(sl.InputError, match="over the limit"):
            sl.read_workload(path)
    path.write_bytes(packed[:-9])
    with pytest.raises(sl.InputError, match="cannot be read"):
        sl.read_workload(path)


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("KTH-SP2.swf.gz", (28_489, 28_489, 2_019_298_503, 475, 0, 8)),
        ("NASA-iPSC.swf.gz", (18_239, 18_239, 474_238_015, 0, 18_239, 173)),
        ("LLNL-Atlas.swf.gz", (43_778, 39_207, 108_081_978_968, 3_351, 6_294, 2_607)),
        ("RICC.swf.gz", (447_794, 447_794, 96_225_153_150, 7_092, 2, 10)),
        ("lublin-256.swf.gz", (10_000, 10_000, 2_092_781_168, 0, 10_000, 0)),
        ("MetaCentrum-head.swf", (1_000, 1_000, 1_256_470_598, 55, 0, 0)),
    ],
)
def test_archive_counts(data, file, counts):
    workload = sl.read_workload(data / "traces" / file)
    runtime, cores, limit = (workload.jobs[name] for name in ("runtime", "cores", "walltime"))
    found = (runtime * cores).sum(), (runtime > limit).sum(), limit.isna().sum(), (runtime == 0).sum()
    assert (workload.report.read, workload.report.used, *found) == counts


def test_whole_numbers_and_fractions_may_come_in_different_parts_of_a_trace(trace, monkeypatch):
    monkeypatch.setattr("workloads.readers.swf._ROWS_AT_ONCE", 2)
    jobs = sl.read_workload(trace(line(1), line(2), line(3, run=2.5), line(4), line(2**62, run=7))).jobs
    assert jobs["runtime"].tolist() == [10, 10, 2.5, 10, 7]
    assert jobs["job_id"].astype(str).tolist() == ["1", "2", "3", "4", str(2**62)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (line(1), True),
        ("; Version: 2.2\n\n# by hand\n  " + line(1, run=2.5).replace(" ", "\t"), True),
        (line(1).strip() + " node7 x\n", True),
        ("; Version: 2.2\n", False),
        ("1 0 5 100 4\n", False),
        (line("a"), False),
        (line(1).replace(" ", ","), False),
        ("id submit runtime cores\n" + line(1), False),
    ],
)
def test_a_trace_is_known_by_its_content(tmp_path, content, expected):
    assert is_swf(InputFile(tmp_path / "t.txt", [content], None)) is expected


def test_a_job_in_pieces_has_the_outcome_of_its_last(trace):
    pieces = [(1, 4, 2), (2, 1, 2), (1, 5, 4), (2, -1, 3), (3, 7, 2), (4, -1, 2), (4, -1, 3), (5, 2, 4)]
    workload = sl.read_workload(trace(*(line(job, run=run, status=status) for job, run, status in pieces)))
    assert rows(workload, "job_id runtime recorded_status") == [[1, 9, 0], [2, 1, 1], [3, 7, None], [5, 2, 0]]


def test_the_header_keeps_every_line(trace):
    header = "; By hand\n;; MaxProcs: 4\n;    of 8\n; Information: a\n;    http://b\n;\n; Note: c\n; MaxProcs: 4\n"
    workload = sl.read_workload(trace(header, line(1)))
    assert workload.header == {"note": "By hand\nof 8\nc", "maxprocs": "4", "information": "a\nhttp://b"}
    assert workload.report.findings() == []


def test_fields_that_are_not_used_are_named(trace):
    report = sl.read_workload(trace(line(1), "2 0 0 9 2 8 -1 4 -1 -1 1 7 3 -1 1 -1 1 30\n")).report
    assert report.notes == (
        "these fields are left out: mean CPU time, preceding job, think time, "
        "allocated processors (not those requested in 1 of 2 rows)",
    )
    assert report.findings() == [
        "the preceding job and the think time are not used, so each job arrives at its submit time"
    ]
