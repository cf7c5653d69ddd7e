"""Cases worked from the source of Torque's scheduler: where `pbs` follows it, and the defects that it does not copy."""

import pytest

import schedlab as sl
from tests.support import jobs, starts

TWO_QUEUES = "pbs:sort_by=no_sort,queues.a.priority=0,queues.b.priority=0"
B_IS_HIGHER = "pbs:sort_by=no_sort,queues.a.priority=0,queues.b.priority=9"


@pytest.mark.parametrize("policy", [TWO_QUEUES, B_IS_HIGHER])
@pytest.mark.parametrize("more", ["fair_share=false", "fair_share=true", "strict_fifo=true"])
def test_one_unsorted_list_is_the_queues_in_order_of_definition(policy, more):
    workload = jobs("submit cores runtime queue", X=(0, 1, 100, "a"), B=(1, 1, 10, "b"), A=(2, 1, 10, "a"))
    assert starts(sl.run(workload, f"{policy},by_queue=false,{more}", "1x1")) == [0, 110, 100]


def test_ties_in_one_sorted_list_keep_arrival_order():
    workload = jobs("submit cores time queue", X=(0, 1, 100, "a"), B=(1, 1, 10, "b"), A=(2, 1, 10, "a"))
    assert starts(sl.run(workload, "pbs:by_queue=false", "1x1")) == [0, 100, 110]


@pytest.mark.parametrize("policy", [TWO_QUEUES, B_IS_HIGHER, "pbs:by_queue=false,strict_fifo=true"])
def test_of_jobs_that_starve_alike_the_one_in_the_first_queue_is_chosen(policy):
    workload = jobs("submit cores runtime queue", X=(0, 1, 100, "a"), B=(1, 1, 10, "b"), A=(1, 1, 10, "a"))
    assert starts(sl.run(workload, f"{policy},max_starve=10", "1x1")) == [0, 110, 100]


def test_a_running_job_takes_no_turn_in_a_round_robin():
    """Torque starts B at 50 and A at 100."""
    workload = jobs(
        "submit cores runtime queue", X=(0, 1, 100, "a"), Y=(0, 1, 50, "b"), A=(1, 1, 10, "a"), B=(2, 1, 10, "b")
    )
    assert starts(sl.run(workload, f"{TWO_QUEUES},round_robin=true", "2x1")) == [0, 0, 50, 60]


def test_fair_share_offers_every_job():
    """Torque starts A at 100."""
    workload = jobs(
        "submit cores runtime user", X=(0, 2, 100, "u"), Y=(0, 2, 50, "u"), A=(1, 1, 10, "u"), B=(2, 3, 10, "v")
    )
    assert starts(sl.run(workload, "pbs:sort_by=no_sort,fair_share=true", "4x1")) == [0, 0, 50, 100]


def test_an_idle_users_usage_decays():
    """Torque starts B first."""
    workload = jobs(
        "submit cores runtime user",
        X=(0, 1, 1000, "u"), Y=(10_000, 1, 100, "v"), A=(10_050, 1, 10, "u"), B=(10_050, 1, 10, "v"),
    )  # fmt: skip
    result = sl.run(workload, "pbs:sort_by=no_sort,fair_share=true,half_life=1000", "1x1")
    assert starts(result) == [0, 10_000, 10_100, 10_110]


def test_round_robin_balancing_counts_a_nodes_load_once():
    """Torque counts A's two cores twice, and so puts C on node 0."""
    workload = jobs("submit cores runtime", A=(0, 2, 100), B=(1, 1, 100), C=(2, 1, 10))
    result = sl.run(workload, "pbs:sort_by=no_sort,load_balancing_rr=true,max_load=4", "2x4")
    assert (starts(result), list(result.attempts["nodes"])) == ([0, 1, 2], ["1", "0", "1"])
