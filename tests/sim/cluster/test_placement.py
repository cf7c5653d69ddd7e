import pytest

import schedlab as sl
from tests.support import FIVE, cluster, column, jobs, spent, starts, story


def test_jobs_in_cores_share_and_span_nodes():
    result = sl.run(jobs("submit cores time", A=(0, 3, 10), B=(0, 3, 10), C=(0, 2, 10)), "fcfs", "2x4")
    assert list(result.attempts["nodes"]) == ["0", "0-1", "1"]
    assert list(result.attempts["core_ids"]) == ["0-2", "3-5", "6-7"]


def test_jobs_in_nodes_need_them_whole():
    workload = jobs("submit cores nodes time", A=(0, 1, None, 10), B=(0, None, 1, 20), C=(0, None, 1, 5))
    result = sl.run(workload, "fcfs", "2x4")
    assert starts(result) == [0, 0, 10]
    assert column(result, "cores") == [1, 4, 4]
    assert story(result, "C") == [(0, 10, "no_nodes")]


def test_cores_not_asked_for_are_padding():
    result = sl.run(jobs("submit cores nodes time", A=(0, 6, 2, 10)), "fcfs", cluster(a=2, b=4, c=4))
    assert list(result.attempts["nodes"]) == ["1-2"]
    assert spent(result) == {"useful": 60, "padding": 20, "idle": 20}


@pytest.mark.parametrize(("policy", "makespan", "padding"), [("fcfs", 10, 0), ("pj", 20, 20)])
def test_two_small_jobs_on_one_node(policy, makespan, padding):
    result = sl.run(jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10)), policy, "1x2")
    assert (result.summary["makespan"], result.ledger["padding"]) == (makespan, padding)


def test_memory_goes_with_the_cores():
    nodes = cluster(a={"cores": 4, "memory": 8}, b={"cores": 4, "memory": 8})
    result = sl.run(jobs("submit cores memory time", A=(0, 3, 12, 10), B=(0, 1, 5, 10)), "fcfs", nodes)
    assert list(result.attempts["core_ids"]) == ["0-1 4", "0"]
    assert story(result, "B") == [(0, 10, "no_memory")]


def test_gpus_come_from_nodes_where_the_job_has_a_core():
    nodes = cluster(a={"cores": 4, "gpus": 0}, b={"cores": 4, "gpus": 1}, c={"cores": 4, "gpus": 2})
    workload = jobs("submit cores gpus time", A=(0, 1, 2, 10), B=(0, 5, 1, 10), C=(0, 1, 1, 10), D=(0, 1, 3, 10))
    result = sl.run(workload, "fcfs", nodes)
    assert list(result.attempts["core_ids"]) == ["8", "0 4-7", "4"]
    assert story(result, "C") == [(0, 10, "no_gpus")]
    assert column(result, "state")[3] == "rejected"


@pytest.mark.parametrize("policy", FIVE)
def test_undeclared_resources_do_not_constrain(policy):
    workload = jobs("submit cores memory gpus node_groups package time", A=(0, 1, 2**50, 8, "g", "p", 1))
    assert starts(sl.run(workload, policy, "1x1")) == [0]


@pytest.mark.parametrize("policy", FIVE)
def test_groups_and_packages(policy):
    nodes = cluster(a=1, b={"cores": 1, "groups": ["g", "h"]}, c={"cores": 1, "groups": "g", "packages": "p"})
    workload = jobs(
        "submit cores node_groups package time", A=(0, 1, "g h", None, 5), B=(1, 1, None, "p", 5), C=(2, 1, "h", "p", 5)
    )
    result = sl.run(workload, policy, nodes)
    assert list(result.attempts["nodes"]) == ["1", "2"]
    assert column(result, "state")[2] == "rejected"


def test_the_slowest_node_sets_the_pace():
    nodes = cluster(a={"cores": 1, "speed": 4}, b={"cores": 1, "speed": 2})
    result = sl.run(jobs("submit cores runtime", A=(0, 2, 100), B=(0, 1, 100)), "fcfs", nodes)
    assert column(result, "end") == [50, 75]


def test_run_times_by_kind_and_by_name():
    nodes = cluster(a={"cores": 1, "kind": "Old"}, b={"cores": 1, "kind": "Old"}, c={"cores": 1, "speed": 2})
    row = (0, 1, 100, 300, 7)
    result = sl.run(jobs("submit cores runtime runtime_on_old runtime_on_b", A=row, B=row, C=row), "fcfs", nodes)
    assert column(result, "end") == [300, 7, 50]
