from itertools import count

import pytest

import schedlab as sl
from schedlab.policy_checks import invariants
from tests.support import MY_EASY, jobs, outages


def test_a_sound_policy_passes():
    assert sl.check_policy(MY_EASY, scenarios=25) is None


def careless(view):
    for job in view.queue:
        if job.cores <= view.free_cores:
            view.start(job)


def test_the_case_is_small_and_can_be_pasted():
    """Counting cores is enough only on plain clusters."""
    sl.check_policy(careless, scenarios=10, resources=False)
    with pytest.raises(AssertionError, match="careless goes wrong: PolicyError") as caught:
        sl.check_policy(careless, failures=False)
    call = str(caught.value).partition("\n\n")[2]
    assert call.count("job_id") == 2
    with pytest.raises(sl.PolicyError, match="busy or too few"):
        exec(call, {"sl": sl, "careless": careless})


def test_a_policy_that_keeps_state_between_runs():
    calls = count()

    def drifting(view):
        if next(calls) % 5 and view.queue:
            view.wake_at(view.now + 1)
        else:
            careless(view)

    with pytest.raises(AssertionError, match="two runs differ"):
        sl.check_policy(drifting, resources=False, failures=False)


@pytest.mark.parametrize(
    ("table", "column", "value", "message"),
    [
        ("attempts", "start", 5, "core 0 has two jobs at once"),
        ("attempts", "start", -1, "too early"),
        ("attempts", "core_ids", "0-1", "wrong cores"),
        ("jobs", "memory", 9, "memory is over-committed"),
        ("jobs", "queued", 9, "reasons do not add up"),
        ("outages", "down", 5, "while it is dead"),
    ],
)
def test_the_invariants_notice(table, column, value, message):
    workload = jobs("submit cores time memory", A=(0, 1, 10, 1), B=(0, 1, 10, 1))
    nodes = sl.Cluster([sl.Node("a", 1, memory=4), sl.Node("b", 1, memory=0)])
    result = sl.run(workload, "fcfs", nodes, outages=outages(("a", 10, 11)))
    invariants.check(result)
    getattr(result, table).loc[len(getattr(result, table)) - 1, column] = value
    with pytest.raises(AssertionError, match=message):
        invariants.check(result)
