import pytest

import schedlab as sl
from tests.support import actions, jobs, outages, runs

JOB = jobs("submit cores time", A=(10, 2, 100))


@pytest.mark.parametrize(
    "text",
    [
        "node,down,up\nn1,60,120\n",
        "Outages\n\nHost;Start;End;Type\nn1;1m;00:02:00;Failure\n",
        "node,down (min),up (min),kind\n1,1,2,\n",
    ],
)
def test_outage_files(tmp_path, text):
    (tmp_path / "o.csv").write_text(text)
    assert runs(sl.run(JOB, "fcfs", "2x1", outages=tmp_path / "o.csv")) == [(10, 60, "failed"), (120, 220, "completed")]


def test_dates_count_from_the_workloads_origin(tmp_path):
    listed = outages(("n0", "2024-01-01 00:00:40", "2024-01-01 00:01:00"))
    (tmp_path / "t.swf").write_text("; UnixStartTime: 1704067200\n1 0 -1 100 2" + " -1" * 13)
    for workload in (JOB.assign(submit="2024-01-01"), tmp_path / "t.swf"):
        assert runs(sl.run(workload, "fcfs", "2x1", outages=listed)) == [(0, 40, "failed"), (60, 160, "completed")]


def test_outages_that_play_no_part_are_reported():
    result = sl.run(JOB, "fcfs", "2x1", outages=outages(("n0", 0, 10)))
    assert "1 row skipped: over before the first job is submitted" in result.warnings[0]
    assert sl.run(JOB, "fcfs", "2x1", outages=[], actions=[]).summary["completed"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outages": outages(("n0", 1, 2), ("n9", 1, 2))}, "row 2, node: the cluster has no node or group 'n9'"),
        ({"outages": outages((2, 1, 2))}, "no node or group '2'"),
        ({"outages": outages(("n0", 50, 40))}, "row 1, up: '40' is a repair before its failure"),
        ({"outages": outages(("n0", None, 40))}, "row 1, down: .* is not a time"),
        ({"outages": outages(("n0", 1, 2, "drian"))}, "did you mean 'drain'"),
        ({"outages": outages(("n0", "2024-01-01", "2024-01-02"))}, "the workload's clock has none"),
        ({"actions": actions((20, "Z", "cancel"))}, "no usable job 'Z'"),
        ({"actions": actions((5, "A", "cancel"))}, "5 is before job A is submitted, at 10"),
        ({"actions": actions((20, "A", "kill"))}, "unknown action 'kill'"),
        ({"actions": actions((20, "A", "priority"))}, "row 1, priority: empty"),
        ({"leases": "60/60"}, r"leases: expire \(60 s\) is no longer than renew \(60 s\)"),
        ({"leases": "renew=60"}, "leases: expire is missing"),
        ({"leases": "60/150,on=rack"}, "leases: on: 'rack' is not allowed"),
        ({"failures": "mtbf=1d,groups=rack"}, "no node group 'rack'"),
        ({"failures": "mtbf=1d,shap=2"}, "did you mean 'shape'"),
        ({"mtbf": 0}, "mtbf: .* is not allowed"),
        ({"mtbf": "0.01ms", "repair": 0}, "over 5,000,000"),
        ({"repair": "2h"}, "goes with mtbf"),
        ({"checkpoint_interval": "daly", "checkpoint_cost": 5}, "needs a failure rate"),
        ({"checkpoint_interval": "daly", "mtbf": "1d"}, "set checkpoint_cost"),
        ({"checkpoint_interval": 0}, "not above 0"),
        ({"recorded_failures": True}, "records no outcomes"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(JOB, "fcfs", "2x1", **settings)
