import pandas as pd
import pytest
from hypothesis import given

import schedlab as sl
from tests import strategies
from tests.support import cluster, column, jobs, spent, starts, story

REQUEST = "submit runtime nodes processes threads"


def test_cursor_and_reservation():
    workload = jobs(REQUEST, j1=(0, 10, 1, 1, 0), j2=(20, 100, 1, 1, 0), j3=(30, 50, 3, 3, 0), j4=(40, 5, 1, 1, 0))
    result = sl.run(workload, "pj", cluster(a=4, b=4, c=4))
    assert starts(result) == [0, 20, 120, 170]
    assert column(result, "ranks") == ["a:4", "b:4", "c:4 a:4 b:4", "c:4"]
    assert result.ledger["held"] == 8 * 90
    assert story(result, "j4") == [(40, 120, "queue_order"), (120, 170, "no_nodes")]


def test_splitting():
    workload = jobs(REQUEST, j1=(0, 10, 2, 5, 0), j2=(20, 10, 2, 6, 0), j3=(40, 10, 4, 2, 1))
    result = sl.run(workload, "pj", cluster(a=8, b=2, c=5))
    assert starts(result) == [0, 20, 40]
    assert column(result, "ranks") == ["a:3 a:3 a:2 b:1 b:1", "c:2 c:2 c:1 a:3 a:3 a:2", "b:1 c:1"]


def test_admission_against_placement():
    workload = jobs(REQUEST, j1=(0, 10, 1, 1, 8), j2=(1, 10, 2, 2, 4), j3=(2, 10, 3, 3, 0), j4=(3, 10, 2, 5, 0))
    result = sl.run(workload, "pj", cluster(a=2, b=8))
    assert column(result, "ranks") == ["a:8", None, None, None]
    assert column(result, "message")[1:] == [
        "Too few resources available to assign 2 nodes, 2 processes, and 4 CPUs per process",
        "Too few resources available to assign 3 nodes and 3 processes",
        "Too few resources available to assign 2 nodes and 5 processes",
    ]
    assert spent(result) == {"useful": 20, "idle": 80}


@pytest.mark.parametrize(("more", "start"), [({}, 100), ({"j3": (25, 5, 9, 9, 0)}, 25)])
def test_a_rejection_triggers_a_pass(more, start):
    workload = jobs(REQUEST, j1=(0, 100, 1, 1, 0), j2=(10, 20, 2, 3, 0), **more)
    result = sl.run(workload, "pj", cluster(a=4, b=1, c=4))
    assert (starts(result)[1], column(result, "ranks")[1]) == (start, "c:2 c:2 b:1")


def test_a_job_in_cores_takes_nodes_until_it_has_enough():
    result = sl.run(jobs("submit cores time", A=(0, 3, 10), B=(0, 2, 10)), "pj", cluster(a=2, b=4, c=1, d=1))
    assert list(result.attempts["nodes"]) == ["0-1", "2-3"]


def test_processes_alone_give_the_nodes_and_priority_is_ignored():
    workload = jobs("submit processes time priority", A=(0, 2, 10, 0), B=(1, 2, 10, 0), C=(2, 2, 10, 9))
    result = sl.run(workload, "pj", "2x3")
    assert (starts(result), column(result, "ranks")[0]) == ([0, 10, 20], "n0:3 n1:3")


def test_messages_of_limits():
    workload = jobs("submit nodes runtime walltime", A=(0, 1, 99, 5), B=(0, 1, 99, 50))
    assert column(sl.run(workload, "pj", "2x1", max_walltime=20), "message") == [
        "Job exceeded maximum running time",
        "Maximum job time (20 seconds) exceeded",
    ]


@given(strategies.workloads(plain=True))
def test_taking_nodes_in_bulk_equals_visiting_each(workload):
    in_bulk = workload.rename(columns={"cores": "nodes"})
    one, other = (sl.run(each, "pj", "6x2") for each in (in_bulk, in_bulk.assign(processes=in_bulk["nodes"])))
    pd.testing.assert_frame_equal(one.attempts, other.attempts)
    assert one.ledger == other.ledger


@pytest.mark.parametrize("case", ["case1", "case2", "case3", "case4"])
def test_outcomes_recorded_from_the_original(data, case):
    folder = data / "pj-cases" / case
    result = sl.run(folder / "jobs.csv", "pj", folder / "nodes.csv")
    expected = (
        pd.read_csv(folder / "expected.csv").replace({"finished": "completed"}).rename(columns={"placement": "ranks"})
    )
    pd.testing.assert_frame_equal(result.jobs[list(expected)], expected, check_dtype=False)
