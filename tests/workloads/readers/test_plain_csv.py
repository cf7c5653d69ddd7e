import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from workloads.readers import plain_csv

CELLS = {
    "submit": ["0", "12", "7"],
    "Runtime (min)": ["5", "1.5", "1.500", "10.0", "-1", "", "1h"],
    "cores": ["1", "4", " 2 ", "2.5", '"3"'],
    "user": ["7", "007", "", "ann", '"a,b"', '"a""b"', "1.50", "-1"],
    "memory": ["", "1024", "2GB"],
    "priority": ["1", "-2", "Highest"],
    "recorded_start": ["20", "", "-1", "30.5"],
    "size": ["1", "01", "", "2.5", "big", "0x1F", "NA", "12345678901234567"],
}
STRAYS = ["", "# a note", "Total,1", '9,"a\nb"', '"open', "1,2,3,4,5,6,7,8,9,10,11"]


@st.composite
def files(draw):
    count = draw(st.integers(1, 4))
    style = draw(st.sampled_from(["{}", "{}", "0{}", "j{}", "#{}"]))
    columns = {"job_id": [style.format(number) for number in range(count)]}
    for name, cells in CELLS.items():
        few = draw(st.lists(st.sampled_from(cells), min_size=1, max_size=2))
        columns[name] = [few[row % len(few)] for row in range(count)]
    names = draw(st.permutations(list(columns)))
    separator = draw(st.sampled_from([",", ",", ", ", ";", "\t"]))
    lines = [separator.join(row) for row in (names, *zip(*(columns[name] for name in names), strict=True))]
    if not draw(st.integers(0, 3)):
        whole_rows = [lines[0], separator * len(CELLS), "total" + separator * len(CELLS)]
        lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(STRAYS + whole_rows)))
    return "\n".join(lines) + draw(st.sampled_from(["", "\n", "\n\n"]))


def read(path, least_text, columns):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain_csv, "_LEAST_TEXT", least_text)
        try:
            workload = sl.read_workload(path, columns=columns)
        except sl.InputError as error:
            return pd.DataFrame(), str(error)
    return workload.jobs.dropna(axis="columns", how="all"), f"{workload.report} {workload.report.rows.to_csv()}"


@settings(max_examples=50)
@given(text=files(), columns=st.sampled_from([None, None, {"gpus": "cores * 2"}, {"walltime": "size"}]))
def test_reading_by_column_gives_what_reading_by_row_does(tmp_path_factory, text, columns):
    (path := tmp_path_factory.mktemp("csv") / "a.csv").write_text(text)
    (jobs, told), (expected_jobs, expected_told) = read(path, 0, columns), read(path, 10**9, columns)
    assert told == expected_told
    pd.testing.assert_frame_equal(jobs, expected_jobs, check_exact=True)


def test_a_large_plain_file_is_read_by_column():
    text = "job_id,submit,runtime,cores,user\n" + "".join(f'{job},{job}.5,60,2,"007"\n' for job in range(30_000))
    cells = plain_csv.parse_plain_csv(text, "a.csv", None).cells
    assert cells.iloc[-1].tolist() == [29_999, 29_999.5, 60, 2, "007"]
    assert plain_csv.parse_plain_csv(f"{text}# the end\n", "a.csv", None) is None


@pytest.mark.parametrize("name", ["a.csv", "a.swf"])
def test_too_many_lines_are_refused_before_any_is_read(file, name):
    with pytest.raises(sl.InputError, match="over the limit of 10,000,000 rows"):
        sl.read_workload(file(name, "x\n" * 10_100_001))
