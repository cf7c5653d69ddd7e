from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import jobs
from workloads.tabular.export import to_csv

CLEAN = "job_id,submit,runtime,cores,walltime,memory\n1,0,90.5,2,3600,1024\n2,1500,5400,1,,\n"
EXPECTED = [[1, 0, 90.5, 2, 3600, 1024], [2, 1500, 5400, 1, -1, -1]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "w.csv"

    def read(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return sl.read_workload(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", ",,\n"),
        "Jobs of March, by submit time\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        "sep=,\n" + CLEAN.upper() + "Total,1500,5490.5,3,,\n",
        CLEAN + "# the end\n" + CLEAN.splitlines()[0],
        "job_id submit runtime cores walltime memory\n1  0    90.5 2 3600 1024\n2  1500 5400 1 -1   -1\n",
        'Job ID,Submit Time,Duration,CPUs,Time-Limit,Mem\n1,0s,1m30.5s,2.0,01:00:00,1KB\n"2","1,500.0",1.5h,1,UNLIMITED,n/a\n',
        "job_id,submit (min),runtime [s],cores,walltime (hours),memory (KiB)\n1,0,90.5,2,1,1\n2,25,5400,1\n",
        *(
            CLEAN.replace(",0,", f",{first},").replace(",1500,", f",{second},")
            for first, second in [
                ("2024-03-05T23:50:00", "2024-03-06 00:15"),
                ("2024-03-05T23:50:00Z", "2024-03-06T01:15:00+01:00"),
                ("12/03/2024 23:50", "13/03/2024 00:15"),
                ("3/12/2024 11:50 PM", "3/13/2024 12:15 AM"),
                ("05.03.2024 23:50", "06.03.2024 00:15"),
                ("5 Mar 2024 23:50", "6 March 2024 00:15"),
            ]
        ),
    ],
)
def test_files_as_people_save_them(read, text):
    workload = read(text)
    assert workload.jobs.fillna(-1).to_numpy().tolist() == EXPECTED
    assert workload.report.used == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (CLEAN.splitlines()[0], "no usable job"),
        ("1,0,90,2\n", "line 1: no column for submit or runtime"),
        (CLEAN.replace("cores", "width"), "no column for a job's size"),
        (CLEAN.replace("memory", "Cores"), "'cores' and 'Cores' both stand for cores"),
        (CLEAN.replace("runtime", "runtime (ticks)"), "runtime: unknown unit 'ticks'"),
        (CLEAN.replace("5400", "long"), "line 3, runtime: 'long' is not a duration"),
        (CLEAN.replace("5400", "1:30"), "line 3, runtime: '1:30' could be hours or minutes"),
        (CLEAN.replace("5400", '"5,400"'), "line 3, runtime: '5,400' could be a fraction or thousands"),
        (CLEAN.replace(",", ";").replace("1500", "1.500"), "line 3, submit: '1.500' could be"),
        (CLEAN.replace("90.5", "90,5"), "line 2: 7 fields, but the header has 6"),
        (CLEAN.replace("1024", '"1024'), "line 2: .* quote that is not closed"),
        (CLEAN.replace(",2,", ",two,"), "line 2, cores: 'two' is not a number"),
        (CLEAN.replace(",2,", ",1e12,"), "line 2, cores: '1e12' is over the limit"),
        (CLEAN.replace("\n2,", "\n,"), "line 3, job_id: empty"),
        (CLEAN.replace(",0,", ",01/02/2024,").replace("1500", "03/02/2024"), "line 2, submit: .* day or the month"),
        (CLEAN.replace(",0,", ",2024-01-02,"), "line 3, submit: '1500' is not a date"),
        (CLEAN.replace(",0,", ",2024-01-02,").replace("1500", "2024-02-30"), "line 3, submit: .* is not a date"),
        (CLEAN.replace(",0,", ",45356.5,").replace("1500", "45357"), "line 2, submit: .* a spreadsheet's date"),
        (
            CLEAN.replace(",", "\t").replace("90.5", "1.090,5").replace("5400", "5.400"),
            "line 3, runtime: '5.400' could",
        ),
        (CLEAN.replace(",0,", ",about 1200,"), "line 2, submit: 'about 1200' is not a duration"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        ("job_id,submit,runtime,cores,after\na,0,1,1,b\n", "line 2, after: there is no usable job 'b'"),
        ("job_id,submit,runtime,cores,after\na,0,1,1,b\nb,0,1,1,a\n", "after: jobs wait for each other .a -> b -> a"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(sl.InputError, match=f"w.csv.*{message}"):
        read(text)


def test_columns_of_ones_own(read):
    text = "name,t0,secs,runtime,width,note\n007,5,10,99,1.5,x\n"
    workload = read(text, columns={"job_id": "name", "submit": "T0", "runtime": "secs", "cores": "width"})
    assert workload.jobs.to_dict("records") == [
        {"job_id": "007", "submit": 5, "runtime": 10, "cores": 2, "runtime_original": 99, "note": "x"}
    ]
    assert workload.report.findings() == ["1 row changed: cores rounded up (first at line 2)"]
    with pytest.raises(sl.InputError, match="no column 'sec'; did you mean 'secs'"):
        read(text, columns={"runtime": "sec"})


def test_a_dataframe_with_times():
    frame = pd.DataFrame(
        {"submit": pd.to_datetime(["2024-01-02", "2024-01-01"]), "runtime": pd.to_timedelta(["1h", "2s"]), "nodes": 1}
    )
    before = frame.copy()
    workload = sl.read_workload(frame)
    assert workload.jobs.to_numpy().tolist() == [[1, 86_400, 3600, 1], [2, 0, 2, 1]]
    assert workload.origin == pd.Timestamp("2024-01-01", tz="UTC")
    pd.testing.assert_frame_equal(frame, before)


def test_an_edited_workload_is_checked_and_hashed_again():
    workload = sl.read_workload(jobs("submit cores runtime", A=(0, 1, 10)))
    before = sl.run(workload, cluster="1x1")
    workload.jobs["runtime"] *= 2
    after = sl.run(workload, cluster="1x1")
    assert after.summary["makespan"] == 20
    assert after.settings["workload"]["sha256"] != before.settings["workload"]["sha256"]


@given(strategies.workloads())
def test_round_trip(read, frame):
    workload = sl.read_workload(frame)
    pd.testing.assert_frame_equal(read(to_csv(workload.jobs)).jobs, workload.jobs)


@settings(max_examples=settings().max_examples * 5)
@given(
    st.sampled_from(["csv", "swf"]),
    st.integers(0, 110),
    st.integers(0, 6),
    st.text('019,;."\n\r\t -:eEx\0é#', max_size=5),
)
def test_damage_gives_a_result_or_a_clear_error(read, format, at, length, junk):
    clean = (
        CLEAN
        if format == "csv"
        else "; MaxProcs: 2\n" + "".join(f"{n} 0 1 9 1 1 1 1 9 1 1 1 1 1 1 1 1 1\n" for n in "123")
    )
    with suppress(sl.InputError):
        workload = read(clean[:at] + junk + clean[at + length :], format=format)
        assert workload.report.used == len(workload.jobs) == sl.run(workload, cluster="2x1").summary["jobs"]


def test_exports_keep_formulas_as_text():
    table = pd.DataFrame({"=name": ["=1+1", "@a", "-x", "a-b"], "number": [-1.0, 0.25, 1e10, None]})
    assert to_csv(table) == "'=name,number\n'=1+1,-1\n'@a,0.25\n'-x,10000000000\na-b,\n"


def test_a_file_is_read_in_pieces_without_losing_a_row_or_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr("workloads.tabular.delimited._LETTERS_AT_ONCE", 3)
    file = tmp_path / "jobs.csv"
    file.write_text('Jobs\nsubmit,runtime,cores,note\n0,1,1,"two\nlines"\n\n5,2,1,last')
    assert sl.read_workload(file).jobs["note"].tolist() == ["two\nlines", "last"]
    file.write_text(file.read_text() + "\n6,soon,1,")
    with pytest.raises(sl.InputError, match="line 7, runtime"):
        sl.read_workload(file)
