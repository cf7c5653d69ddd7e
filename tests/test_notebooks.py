"""Runs each notebook in a kernel. It must print what it shows, and bear out what its text says."""

import re
import runpy

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT

CLAIMS = {
    "1-first-simulation": """
assert list(fcfs.jobs["start"]) == [0, 600, 900, 900, 900]
assert list(easy.jobs["start"]) == [0, 600, 120, 900, 900]
assert round(results[0].summary["mean_wait"] / 86_400) == 3
assert results[1].summary["mean_wait"] < 3 * 3600 and results[1].summary["median_wait"] == 0
""",
    "2-why-jobs-wait": """
pj, pbs, plain, _ = results.values()
assert pj.summary["main_wait_reason"] == "queue_order"
assert round(pbs.waits.groupby("reason")["seconds"].sum()["job_starving"] / pbs.waits["seconds"].sum(), 1) == 0.9
assert plain.summary["mean_wait"] < pbs.summary["mean_wait"] / 5
assert plain.summary["max_wait"] > 2 * pbs.summary["max_wait"]
assert plain.breakdown("size").set_index("size")["mean_wait"].idxmax() == "65-128"
assert round(pj.ledger["held"] / sum(pj.ledger.values()), 1) == 0.4
""",
    "3-your-own-policy": """
assert list(simulation.finish().attempts["job_id"]) == ["A", "C", "D", "B"]
assert table["mean_wait"]["shortest_first"] < table["mean_wait"]["easy"]
assert table["max_wait"]["shortest_first"] > table["max_wait"]["easy"]
""",
    "4-leases-and-failures": """
assert result.outages["noticed"][0] == 15 * 60 and saved.jobs["end"][0] < result.jobs["end"][0]
assert done.means("false_alarms")["mean"].is_monotonic_decreasing
assert done.means("mean_detection_delay")["mean"].is_monotonic_increasing
slowdown = done.means("mean_bounded_slowdown")
assert slowdown["low"].max() < slowdown["high"].min()
assert differences["low"]["1m"] > 0 and differences["low"]["16h"] > 0
""",
    "5-what-estimates-are-worth": """
assert len(exact) == 2 and ((exact["low"] < 0) & (exact["high"] > 0)).all()
assert len(ordered) == 3 and (ordered["high"] < 0).all()
""",
    "6-your-own-log": """
alone, informed = (each.summary for each in results.values())
assert alone["mean_wait"] < alone["recorded_mean_wait"] and informed["mean_wait_error"] < 60
waits = done.table.set_index(["cluster", "policy"])["mean_wait"]
assert (waits["84x2"] <= waits["64x2"] / 2).all() and (folder / "more-nodes.html").is_file()
""",
    "7-learning-to-schedule": """
assert mean[1] > 0 and slowdowns["high"]["agent"] < 0 and (longest["low"] > 0).all()
assert against_f1["low"] < 0 < against_f1["high"]
""",
    "8-writing-easy": """
assert [starts(policy)["B"] for policy in (in_order, greedy, easy)] == [600, 1440, 600] and starts(easy)["C"] == 120
assert mine.jobs["start"].equals(built_in.jobs["start"])
""",
    "9-joining-with-simpy": """
assert list(result.jobs["submit"]) == [0, 150, 300]
assert turnarounds[0] < 130 and 85 < (turnarounds[-1] - turnarounds[-2]) / 4 < 115
assert watched.summary == sl.run("demo", "easy", window="..5d").summary
""",
    "10-energy-and-carbon": """
assert 0.43 < awake.energy["idle"] / awake.summary["energy"] < 0.5 and asleep.energy["idle"] < awake.energy["idle"] / 5
energy, waits = done.table["energy"], done.table["mean_wait"]
assert energy.is_monotonic_increasing and energy[0] < energy[3] * 2 / 3 and 120 < waits[0] - waits[3] < 900
assert greener.table["carbon"].is_monotonic_decreasing and greener.table["mean_wait"].diff().sum() > 2 * 3600
""",
    "11-from-a-sweep-to-a-paper": """
assert (done.differences("FCFS", "mean_wait", interval="log")["relative_high"] < -0.5).all()
assert (done.differences("FCFS", "completed")["difference"] == 0).all() and (folder / "waits.pdf").is_file()
""",
}


def shown(book):
    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    words = "".join(output["text"] for output in outputs if output.get("name") == "stdout").split()
    return words, sum("image/png" in output.get("data", ()) for output in outputs)


each_notebook = pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)


@each_notebook
def test_notebook(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    book = nbformat.read(path, as_version=4)
    stored = shown(book)
    assert re.findall(r"^(\d)\. ", book.cells[-1].source.removeprefix("## Exercises"), re.MULTILINE) == ["1", "2", "3"]
    assert "stderr" not in {output.get("name") for cell in book.cells for output in cell.get("outputs", ())}
    book.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    NotebookClient(book, timeout=300).execute(cwd=tmp_path)
    assert shown(book) == stored


@each_notebook
def test_answers(path):
    answers = path.parent / "solutions" / f"{path.stem}.py"
    assert re.findall(r"^# (\d)\. ", answers.read_text(encoding="utf-8"), re.MULTILINE) == ["1", "2", "3"]
    runpy.run_path(str(answers), run_name="__main__")
