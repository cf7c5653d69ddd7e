"""Files in every released format must keep opening. Never regenerate them."""

from pathlib import Path

import pytest

import schedlab as sl
from tests.support import runs, spent, story

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(("open_it", "name"), [(sl.load, "result-1"), (sl.run, "scenario-1.toml")])
def test_late_detection_as_stored(open_it, name):
    result = open_it(STORED / name)
    assert runs(result) == [(0, 210, "failed"), (500, 600, "completed")]
    assert spent(result) == {"useful": 200, "lost": 140, "stale": 140, "down": 430, "idle": 290}
    assert story(result, "A", "code") == [(210, 500, 1)]
    assert (result.summary["completed"], list(result.outages["noticed"])) == (1, [210])
    assert (result.cluster, result.settings["policy"]["options"]["strict_fifo"]) == (sl.Cluster.uniform(2), True)
