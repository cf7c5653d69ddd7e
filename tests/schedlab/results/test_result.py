import json

import pandas as pd
import pytest

import schedlab as sl
from tests.support import assert_same, cluster, jobs


@pytest.fixture
def result():
    workload = jobs("submit nodes processes time note", A=(0, 1, 2, 10, "x"), B=(1, 1, 1, 5, 3), C=(2, 9, 9, 5, None))
    return sl.run(workload, "pj", cluster(a={"cores": 2, "memory": 8, "groups": "g"}), seed=3)


def test_save_and_load(result, tmp_path):
    result.save(tmp_path / "deep" / "out")
    loaded = sl.load(tmp_path / "deep" / "out")
    assert_same(loaded, result)
    pd.testing.assert_frame_equal(loaded.wait_intervals("B"), result.wait_intervals("B"))
    for name in ("cluster", "settings", "versions", "warnings", "notes"):
        assert getattr(loaded, name) == getattr(result, name)
    assert (loaded.settings["seed"], loaded.settings["policy"]["name"]) == (3, "pj")


def test_a_result_in_which_nothing_ran(tmp_path):
    result = sl.run(jobs("submit cores time", A=(0, 8, 1)), "easy", "1x1")
    result.save(tmp_path)
    assert_same(sl.load(tmp_path), result)
    assert result.wait_intervals("A").empty


def test_nothing_is_overwritten_unasked(result, tmp_path):
    result.save(out := tmp_path / "out")
    with pytest.raises(sl.InputError, match="already holds a result"):
        result.save(out)
    result.save(out, overwrite=True)
    (out / "thesis.tex").write_text("mine")
    with pytest.raises(sl.InputError, match=r"holds thesis\.tex"):
        result.save(out, overwrite=True)
    assert (out / "thesis.tex").read_text() == "mine"


def test_a_failed_save_leaves_the_old_result(result, tmp_path, monkeypatch):
    result.save(tmp_path / "out")

    def full_disk(*_, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", full_disk)
    with pytest.raises(sl.InputError, match="No space left"):
        result.save(tmp_path / "out", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert_same(sl.load(tmp_path / "out"), result)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("jobs.parquet", "junk", "damaged"),
        ("result.json", "{", "damaged"),
        ("result.json", json.dumps({"format": 99}), "upgrade"),
    ],
)
def test_unreadable_results(result, tmp_path, file, text, message):
    result.save(tmp_path)
    (tmp_path / file).write_text(text)
    with pytest.raises(sl.InputError, match=message):
        sl.load(tmp_path)
