import json

import pytest

import schedlab as sl
from tests.support import column
from tests.workloads.support import rows

BATSIM = json.dumps(
    {
        "nb_res": 4,
        "jobs": [{"id": name, "subtime": 0.5, "res": 2, "profile": name, "walltime": -1} for name in "dsf"],
        "profiles": {
            "d": {"type": "delay", "delay": 3},
            "s": {"type": "composed", "seq": ["d", "d"], "repeat": 5},
            "f": {"type": "parallel"},
        },
    }
)
WFFORMAT = json.dumps(
    {
        "name": "w",
        "workflow": {
            "specification": {"tasks": [{"id": "a", "children": ["b"]}, {"id": "b"}, {"id": "c", "parents": ["b"]}]},
            "execution": {"tasks": [{"id": name, "runtimeInSeconds": 2, "coreCount": 1.5} for name in "abc"]},
        },
    }
)


def test_batsim_and_wfformat(file):
    result = sl.run(file("b.json", BATSIM), "fcfs")
    assert (column(result, "runtime"), column(result, "walltime"), result.cluster.cores) == ([3, 30], [None] * 2, 4)
    assert rows(sl.read_workload(file("w.json", WFFORMAT)), "cores after") == [[2, None], [2, "a"], [2, "b"]]
    with pytest.raises(sl.InputError, match="contains itself"):
        sl.read_workload(file("b.json", BATSIM.replace('["d", "d"]', '["s"]')))
    with pytest.raises(sl.InputError, match="no execution"):
        sl.read_workload(file("w.json", WFFORMAT.replace("execution", "other")))


def test_what_wfformat_has_beyond_a_replay_is_named(file):
    content = json.loads(WFFORMAT)
    runs = content["workflow"]["execution"]["tasks"]
    runs[0] |= {"priority": 20, "memoryInBytes": 5}
    runs[1] |= {"priority": 30}
    runs.append({"id": "d", "runtimeInSeconds": 1})
    workload = sl.read_workload(file("w.json", json.dumps(content)))
    assert rows(workload, "recorded_priority") == [[20], [30], [None]]
    assert workload.report.notes == ("these fields of the tasks are left out: memoryInBytes",)
    assert "priority is only kept as recorded_priority" in str(workload.report)
    assert "the specification lacks, which are left out: d" in str(workload.report)


def test_a_parent_whose_name_would_be_split_is_refused(file):
    tasks = [{"name": name, "runtime": 1} for name in ("a", "b", "a,b")] + [
        {"name": "c", "runtime": 1, "parents": ["a,b"]}
    ]
    with pytest.raises(sl.InputError, match="the task 'a,b' is a parent"):
        sl.read_workload(file("w.json", json.dumps({"workflow": {"jobs": tasks}})))
