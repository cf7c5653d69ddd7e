"""Only what schedlab wrote is replaced, unless the user names the file and asks for it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import schedlab as sl
from schedlab.regression import reports
from schedlab.regression.gate import Finding
from schedlab.reports.page import is_report
from schedlab.sweeps.store import Store
from tests.support import jobs

STORED = Path(__file__).parent / "stored"
JOBS = jobs("submit cores time", A=(0, 1, 30), B=(0, 1, 10))
PASSED, FAILED = [Finding("p", "mean_wait", True, "stayed")], [Finding("p", "mean_wait", False, "rose")]
ALL_PASSED = "### schedlab check: all 1 checks passed\n\n"


@pytest.fixture(scope="module")
def result():
    return sl.run(JOBS, "fcfs", "1x1")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def annotate():
    pd.read_parquet("out/jobs.parquet").assign(mine=1).to_parquet("out/jobs.parquet")


def link():
    Path("out/holds.parquet").rename("holds.parquet")
    Path("out/holds.parquet").symlink_to("../holds.parquet")


@pytest.mark.parametrize(
    "change",
    [
        annotate,
        link,
        lambda: JOBS.to_parquet("out/nodes.parquet"),
        lambda: Path("out/result.json").write_text('{"format": 3, "summary": {}}'),
        lambda: Path("out/result.json").unlink(),
        lambda: Path("out/gone").symlink_to("nowhere"),
        lambda: Path("out/.notes").write_text("mine"),
    ],
)
def test_a_result_with_anything_of_the_users_stays(result, change):
    result.save("out")
    change()
    before = contents()
    for folder in ("out", "new/../out"):
        with pytest.raises(sl.InputError, match="no part of a result"):
            result.save(folder, overwrite=True)
    assert contents() == before


@pytest.mark.parametrize("number", [1, 2, 3])
def test_results_of_every_format_are_told_by_their_content(result, number):
    for folder in ("out/inner", "mixed"):
        shutil.copytree(STORED / f"result-{number}", folder)
    result.save("out", overwrite=True)
    assert sl.load("out").summary["mean_wait"] == 15
    JOBS.to_parquet("mixed/jobs.parquet")
    with pytest.raises(sl.InputError, match=r"holds jobs\.parquet"):
        result.save("mixed", overwrite=True)


def test_empty_folders_and_the_working_directory_stay(result):
    Path("logs/today").mkdir(parents=True)
    result.save(".")
    result.save(".", overwrite=True)
    assert (Path("logs/today").is_dir(), sl.load(".").summary["mean_wait"]) == (True, 15)


def test_naming_a_report_frees_only_that_file(cli):
    Path("out/old").mkdir(parents=True)
    Path("out/old/page.html").write_text("mine")
    status, _, errors = cli("run", "--out", "out", "--report", "out/page.html", "--overwrite")
    assert (status, "holds old/page.html" in errors, Path("out/old/page.html").read_text()) == (2, True, "mine")


def test_the_default_report_replaces_only_a_report(cli):
    Path("report.html").write_text("<html>mine</html>")
    assert cli("report", STORED / "sweep-1", "--overwrite")[0] == 2
    assert Path("report.html").read_text() == "<html>mine</html>"
    assert cli("report", STORED / "sweep-1", "--overwrite", "--out", "report.html")[0] == 0
    assert is_report(Path("report.html"))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("sweep.json", lambda _: b'{"format": 1, "learning_rate": 0.1}'),
        ("sweep.parquet", lambda _: JOBS.assign(key=1).to_parquet()),
        ("runs.csv", lambda _: b"run,loss\n1,0.3\n"),
        ("runs.csv", lambda text: text.replace(b"\n", b",mine\n")),
        ("runs.csv", lambda text: text + b"these are the figures of table 2\n"),
    ],
)
def test_a_store_spares_the_users_file_by_the_name_of_its_own(name, edit):
    shutil.copytree(STORED / "sweep-1", "store")
    Store(Path("store")).check_tables()
    (file := Path("store", name)).write_bytes(edit(file.read_bytes()))
    before = contents()
    with pytest.raises(sl.InputError, match=name):
        sl.sweep(JOBS, "fcfs", "1x1", out="store")
    assert contents() == before


@pytest.mark.parametrize("flag", ["--junit", "--markdown"])
@pytest.mark.parametrize("text", ["submit,runtime\n", '<?xml ?><testsuites a=""><testsuite a="" name="pytest"/>'])
def test_check_refuses_other_files_before_it_runs(cli, flag, text):
    Path("mine.xml").write_text(text)
    before = contents()
    command = ("check", STORED / "study-1.toml", "--baseline", "base.json", "--update", "--out", "store")
    assert (cli(*command, flag, "mine.xml")[0], contents()) == (2, before)


def test_a_rerun_replaces_only_the_earlier_findings():
    Path("notes.md").write_text("# Notes")
    for findings in (FAILED, FAILED, PASSED):
        reports.write(findings, "s.toml", Path("check.xml"), Path("notes.md"))
        reports.write(findings, "s.toml", None, Path("summary"))
    assert (Path("notes.md").read_text(), Path("summary").read_text()) == (f"# Notes\n\n{ALL_PASSED}", ALL_PASSED)
    assert 'failures="0"' in Path("check.xml").read_text()
    Path("notes.md").write_text(f"{ALL_PASSED}Why so?\n")
    reports.write(PASSED, "s.toml", None, Path("notes.md"))
    assert Path("notes.md").read_text() == f"{ALL_PASSED}Why so?\n\n{ALL_PASSED}"


def test_a_steps_summary_keeps_each_check(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("step").absolute()))
    Path("step").write_text("Built\n")
    for _ in range(2):
        reports.write(PASSED, "s.toml", None, Path("step"))
    assert Path("step").read_text() == f"Built\n\n{ALL_PASSED}{ALL_PASSED}"


def test_an_open_file_is_added_to():
    with Path("log").open("w") as log:
        print("earlier", file=log, flush=True)
        reports.write(PASSED, "s.toml", None, Path(f"/dev/fd/{log.fileno()}"))
    assert Path("log").read_text() == f"earlier\n{ALL_PASSED}"
