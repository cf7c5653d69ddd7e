"""The order of events, limits, and how a run ends."""

import pytest

import schedlab as sl
from tests.support import FIVE, SHORTEST_FIRST, assert_same, column, jobs, spent, starts

KNOWN = jobs("submit cores time", A=(0, 3, 100), B=(1, 4, 50), C=(2, 1, 200), D=(3, 1, 50))


def test_one_decision_sees_the_end_and_the_arrival_of_its_instant():
    workload = jobs("submit cores time", A=(0, 4, 10), B=(5, 4, 100), C=(10, 4, 1))
    assert starts(sl.run(workload, SHORTEST_FIRST, "4x1")) == [0, 11, 10]


def test_fractions_that_add_up_are_one_instant():
    workload = jobs("submit cores time", A=(0.1, 1, 0.2), B=(0.2, 1, 100), C=(0.1 + 0.2, 1, 1))
    assert starts(sl.run(workload, SHORTEST_FIRST, "1x1")) == [0.1, 1.3, 0.3]


@pytest.mark.parametrize("policy", FIVE)
def test_intervals_are_half_open(policy):
    result = sl.run(jobs("submit cores time", A=(0, 1, 10), B=(10, 1, 10)), policy, "1x1")
    assert starts(result) == [0, 10]
    assert result.summary["utilization"] == 1


@pytest.mark.parametrize("policy", FIVE)
def test_a_job_of_no_length_repeats_the_instant(policy):
    workload = jobs("submit cores runtime", A=(5, 1, 0), B=(5, 1, 0), C=(5, 1, 3))
    assert starts(sl.run(workload, policy, "1x1")) == [5, 5, 5]


def test_arrivals_go_by_time_then_file_order():
    workload = jobs("submit cores time", C=(5, 1, 1), A=(0, 1, 10), B=(5, 1, 1))
    assert starts(sl.run(workload, "fcfs", "1x1")) == [10, 0, 11]


def test_higher_priority_goes_first():
    workload = jobs("submit cores time priority", A=(0, 1, 10, 0), B=(1, 1, 10, 0), C=(2, 1, 10, 5))
    assert starts(sl.run(workload, "fcfs", "1x1")) == [0, 20, 10]


@pytest.mark.parametrize("policy", FIVE)
@pytest.mark.parametrize(
    ("limit", "overrun", "state", "ledger"),
    [
        (3, "kill", "timeout", {"timed_out": 6}),
        (4, "kill", "completed", {"useful": 8}),
        (3, "run", "completed", {"useful": 8}),
    ],
)
def test_limits(policy, limit, overrun, state, ledger):
    result = sl.run(jobs("submit cores runtime walltime", A=(0, 2, 4, limit)), policy, "2x1", overrun=overrun)
    assert column(result, "state") == [state]
    assert spent(result) == ledger


def test_the_shortest_of_all_limits_applies():
    workload = jobs(
        "submit cores runtime walltime queue", A=(0, 1, 99, 5, "a"), B=(0, 1, 99, 50, "a"), C=(0, 1, 99, None, "b")
    )
    limits = {"max_walltime": "20s", "queue_max_walltime": "a=10"}
    result = sl.run(workload, "fcfs", "3x1", **limits)
    assert column(result, "end") == column(result, "estimate") == [5, 10, 20]
    assert column(result, "reason") == ["walltime", "max_walltime", "max_walltime"]
    assert column(sl.run(workload, "fcfs", "3x1", overrun="run", **limits), "end") == [10, 10, 20]


@pytest.mark.parametrize("limit", [-1, None, "", "UNLIMITED", 0])
def test_a_missing_limit_is_not_zero(limit):
    result = sl.run(jobs("submit cores runtime walltime", A=(0, 1, 100_000, limit)), "easy", "1x1")
    assert column(result, "end") == [100_000]
    assert column(result, "estimate") == [86_400]
    assert result.summary["jobs_without_limit"] == 1
    assert "24 h" in result.notes[0]


@pytest.mark.parametrize("policy", FIVE)
def test_nothing_can_run(policy):
    result = sl.run(jobs("submit cores time", A=(0, 8, 1), B=(1, 8, 1), C=(2, 8, 1)), policy, "4x1")
    assert column(result, "state") == ["rejected"] * 3
    assert column(result, "reason") == ["too_large"] * 3
    assert all(column(result, "message"))
    assert result.summary["mean_wait"] is result.summary["utilization"] is None


@pytest.mark.parametrize("policy", [lambda view: None, lambda view: view.wake_at(view.now + 3600)])
def test_an_idle_policy_stalls(policy):
    result = sl.run(KNOWN, policy, "4x1")
    assert column(result, "state") == ["unfinished"] * 4
    assert column(result, "reason") == ["stalled"] * 4
    assert column(result, "closed") == [3 + 30 * 86_400] * 4
    assert set(result.waits["reason"]) == {"unexplained"}


def test_a_long_job_is_no_stall():
    def on_the_hour(view):
        if view.now % 3600 == 0 and view.queue and view.fits(view.queue[0]):
            view.start(view.queue[0])
        view.wake_at(view.now // 3600 * 3600 + 3600)

    workload = jobs("submit cores runtime", A=(0, 1, 40 * 86_400 + 1), B=(0, 1, 1))
    assert starts(sl.run(workload, on_the_hour, "1x1")) == [0, 40 * 86_400 + 3600]


def test_horizon():
    workload = jobs("submit cores time", A=(0, 1, 50), B=(0, 1, 80), C=(10, 2, 5), D=(50, 1, 5))
    result = sl.run(workload, "fcfs", "2x1", horizon=50)
    assert column(result, "state") == ["completed", "unfinished", "unfinished", "unfinished"]
    assert column(result, "queued") == [0, 0, 40, 0]
    assert spent(result) == {"useful": 100}
    with pytest.raises(sl.InputError, match="not after the first submission"):
        sl.run(jobs("submit cores time", A=(100, 1, 1)), "fcfs", "1x1", horizon=50)


@pytest.mark.parametrize("policy", FIVE)
def test_running_in_pieces_changes_nothing(policy):
    paused = sl.Simulation(KNOWN, policy, "4x1")
    paused.advance(until=15)
    assert paused.view.running[0].job.job_id == "A"
    assert "B" in [job.job_id for job in paused.view.queue]
    stepped = sl.Simulation(KNOWN, policy, "4x1")
    times = []
    while stepped.step():
        times.append(stepped.view.now)
    assert times[:4] == [0, 1, 2, 3]
    for simulation in (paused, stepped):
        assert_same(simulation.finish(), sl.run(KNOWN, policy, "4x1"))


@pytest.mark.parametrize("policy", FIVE)
def test_a_job_waits_for_its_parents(policy):
    workload = jobs(
        "submit cores runtime walltime after",
        A=(0, 1, 10, 10, None), B=(0, 1, 30, 30, None), C=(0, 1, 5, 5, "A B"), D=(50, 1, 9, 1, "C"), E=(0, 1, 1, 1, "D"),
    )  # fmt: skip
    result = sl.run(workload, policy, "2x1")
    assert starts(result) == [0, 0, 30, 50, None]
    assert column(result, "wait") == [0, 0, 0, 0, None]
    assert column(result, "reason")[3:] == ["walltime", "parent_not_completed"]
