"""Bad input to what saves, loads, sweeps and plots raises InputError, and nothing else."""

import json
import shutil
from pathlib import Path

import pytest

import schedlab as sl
from tests.support import jobs

STORED = Path(__file__).parent / "stored"
LONG, DEEP = "n" * 256, "[" * 5000 + "]" * 5000


@pytest.fixture(scope="module")
def result():
    return sl.load(STORED / "result-3")


@pytest.fixture(scope="module")
def done():
    return sl.load_sweep(STORED / "sweep-1")


@pytest.mark.parametrize("name", [LONG, "a\0b", "loop", "loop/inner", 7, b"bytes"])
def test_names_of_files(cli, result, name):
    Path("loop").symlink_to("loop")
    for use in (
        result.save,
        sl.load,
        sl.load_sweep,
        lambda file: sl.report(result, file),
        lambda out: sl.sweep(out=out),
    ):
        with pytest.raises(sl.InputError):
            use(name)


def test_the_longest_name_that_fits(result, tmp_path):
    result.save(tmp_path / LONG[1:])
    assert sl.load(tmp_path / LONG[1:]).summary["completed"] == 1


@pytest.mark.parametrize(
    "command",
    [
        "run --out @", "run --report @", "run @.toml", "compare --seeds 2 --out @", "sweep @.toml", "convert demo @.csv",
        "check s.toml --baseline @", "check s.toml --baseline @ --update", "check s.toml --baseline b --update --junit @",
        "export @", "report @", "explain @ 1", "status @ 1", "log @", "check s.toml --baseline deep.json",
    ],
)  # fmt: skip
def test_commands(cli, command):
    Path("s.toml").write_text("seeds = 1")
    Path("deep.json").write_text(DEEP)
    status, _, errors = cli(*command.replace("@", LONG).split())
    assert (status, errors.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [f"filter = {DEEP}", f"policy{'.a' * 1500} = 1", f'policy = "easy:a{".a" * 1500}=1"', f"seed = {'9' * 5000}",
     f'"policy{".a" * 1500}" = 1'],
    ids=["brackets", "dots", "options", "digits", "parts"],
)  # fmt: skip
def test_scenarios_and_studies(tmp_path, text):
    (file := tmp_path / "s.toml").write_text(text)
    for use in (sl.run, sl.compare, sl.sweep):
        with pytest.raises(sl.InputError):
            use(file)


@pytest.mark.parametrize(
    "use",
    [
        lambda result, _: result.wait_intervals(at="noon"),
        lambda result, _: result.breakdown(["user"]),
        lambda result, _: result.explain("\udcff"),
        lambda result, _: sl.plots.waits(result, ax="left"),
        lambda _, done: done.means(3),
        lambda _, done: done.means(""),
        lambda _, done: done.means(confidence="95%"),
        lambda _, done: done.differences(["none"]),
        lambda _, done: done.differences({"leases": ["none", "60/150"]}),
        lambda _, done: done.tables(None),
        lambda _, done: done.to_text(None),
        lambda _, done: sl.plots.curves(done, 0),
        lambda _, done: sl.plots.curves(done, "leases", ["mean_wait"]),
        lambda _, done: sl.plots.curves(done, "leases", where="load=1"),
        lambda *_: sl.sweep(grid={1: [2]}),
        lambda *_: sl.sweep(cases=[{None: 2}]),
        lambda *_: sl.sweep(workers="9" * 5000),
        lambda *_: sl.compare(vary="grace=1,2"),
    ],
)
def test_arguments(result, done, use):
    with pytest.raises(sl.InputError):
        use(result, done)


@pytest.mark.parametrize("part", ["summary", "settings", "warnings", "deep", "table"])
def test_a_damaged_result(tmp_path, part):
    shutil.copytree(STORED / "result-3", out := tmp_path / "out")
    manifest = json.loads((out / "result.json").read_text())
    (out / "result.json").write_text(DEEP if part == "deep" else json.dumps(manifest | {part: {}}))
    if part == "table":
        jobs("submit cores time", A=(0, 1, 1)).to_parquet(out / "jobs.parquet")
    with pytest.raises(sl.InputError, match="damaged"):
        sl.load(out)
