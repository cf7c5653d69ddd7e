"""Files in every released format must keep opening. Never regenerate them."""

from pathlib import Path

import pytest

import schedlab as sl
from tests.support import runs, spent, story

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("open_it", "name"), [*((sl.load, f"result-{number}") for number in (1, 2, 3)), (sl.run, "scenario-1.toml")]
)
def test_late_detection_as_stored(open_it, name):
    result = open_it(STORED / name)
    assert runs(result) == [(0, 210, "failed"), (500, 600, "completed")]
    assert spent(result) == {"useful": 200, "lost": 140, "stale": 140, "down": 430, "idle": 290}
    assert story(result, "A", "code") == [(210, 500, 1)]
    assert (result.summary["completed"], list(result.outages["noticed"])) == (1, [210])
    assert (result.cluster, result.settings["policy"]["options"]["strict_fifo"]) == (sl.Cluster.uniform(2), True)


def test_a_result_in_format_1_has_what_can_be_worked_out_and_can_be_saved_again(tmp_path):
    result = sl.load(STORED / "result-1")
    assert (list(result.status(300).jobs["Code"]), len(result.holds), len(result.workflows)) == ([1], 0, 0)
    result.save(tmp_path)
    assert runs(sl.load(tmp_path)) == runs(result)


def test_a_result_with_energy():
    """B waits for n1 to shut down and to boot."""
    result = sl.load(STORED / "result-4")
    assert story(result, "B") == [(70, 90, "shutting_down"), (90, 190, "booting")]
    assert (result.energy["booting"], result.summary["energy"], result.power["power"].max()) == (20_000, 80_500, 600)
    assert (result.summary["carbon"], result.summary["mean_turnaround"]) == (pytest.approx(0.00805), 105)
    assert [node.power for node in result.cluster.nodes] == [None, sl.Power(boot=100)]


def test_a_stored_sweep():
    """The job dies at 70, which is noticed then or at 210, and runs again from 500."""
    done = sl.load_sweep(STORED / "sweep-1")
    assert (done.axes, list(done.table["mean_detection_delay"])) == (["leases"], [0, 0, 140, 140])
    assert list(done.tables("attempts")["end"]) == [70, 600] * 2 + [210, 600] * 2
    assert "seed changed nothing" in done.warnings[-1]


@pytest.mark.parametrize("baseline", ["baseline-1.json", "baseline-2.json"])
def test_a_stored_study_passes_its_stored_baseline(cli, baseline):
    assert cli("check", STORED / "study-1.toml", "--baseline", STORED / baseline)[:2] == (
        0,
        "All 14 checks passed\n",
    )
