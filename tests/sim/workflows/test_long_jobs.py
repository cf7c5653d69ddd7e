"""What `over_max_walltime` does with jobs that pass the maximum time. The schedules are worked by hand."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import POLICIES, actions, check, column, jobs, outages, runs, spent

COLUMNS = "submit cores runtime walltime"


def capped(workload, how, policy="fcfs", cluster="1x1", **settings):
    result = sl.run(workload, policy, cluster, **{"max_walltime": 100, "over_max_walltime": how} | settings)
    check(result, workload, reopened="actions" in settings)
    return result


def test_pieces_queue_again_and_pay_the_restart():
    workload = jobs(COLUMNS, A=(0, 1, 250, 250), B=(50, 1, 30, 30))
    result = capped(workload, "split", restart_cost=10)
    # A does 100 s of work, lets B by, and then does 90 and 60 after two restarts.
    assert runs(result) == [(0, 100, "paused"), (100, 130, "completed"), (130, 230, "paused"), (230, 300, "completed")]
    assert spent(result) == {"useful": 280, "overhead": 20}
    assert column(result, "queued") == [30, 50]
    assert column(result, "bounded_slowdown")[0] == 300 / 250
    assert list(result.attempts["estimate"]) == [100, 30, 100, 70]
    assert result.notes == ["of 2 jobs, the maximum time cut the limit of 1 and split 1 into 3 pieces"]
    assert [re.findall(r"\d+ s", each) for each in result.warnings] == [["25 s", "40 s"]]


@pytest.mark.parametrize(
    ("runtime", "walltime", "settings", "ends", "reason"),
    [
        (100, 500, {}, [100], None),
        (300, None, {}, [100, 200, 300], None),
        (300, 100, {}, [100], "walltime"),
        (300, 150, {}, [100, 150], "walltime"),
        (300, 200, {}, [100, 200], "walltime"),
        (300, 150, {"restart_cost": 10}, [100, 160], "walltime"),
        (300, 150, {"overrun": "run"}, [100, 200, 300], None),
        (105, 500, {"grace": 5}, [105], None),
        (300, 150, {"grace": 5}, [100, 155], "walltime"),
        (180, 200, {"startup": 20}, [100, 200, 240], None),
        (250, None, {"outages": outages((0, 150, 160))}, [100, 150, 260, 310], None),
        (150, None, {"actions": actions((40, "A", "pause"), (50, "A", "resume"))}, [40, 110, 160], None),
    ],
)
def test_one_chain(runtime, walltime, settings, ends, reason):
    result = capped(jobs(COLUMNS, A=(0, 1, runtime, walltime)), "split", **settings)
    assert list(result.attempts["end"]) == ends
    assert column(result, "reason") == [reason]


def test_rejection_goes_by_what_a_job_asks_for():
    workload = jobs(COLUMNS, A=(0, 1, 5, 101), B=(1, 1, 500, 100), C=(2, 1, 101, None), D=(3, 1, 100, None))
    result = capped(workload, "reject")
    assert column(result, "reason") == ["too_long", "walltime", "too_long", None]
    assert column(result, "closed") == [0, 101, 2, 201]
    assert result.notes == ["of 4 jobs, the maximum time rejected 2"]


@pytest.mark.parametrize(("how", "states"), [("reject", ["rejected", "failed"]), ("split", ["completed"] * 2)])
def test_a_queues_maximum_and_a_job_that_follows(how, states):
    workload = jobs(f"{COLUMNS} queue after", A=(0, 1, 80, 80, "short", None), B=(0, 1, 80, 80, "long", "A"))
    result = capped(workload, how, queue_max_walltime="short=50")
    assert column(result, "state") == states
    assert list(result.attempts["end"]) == ([50, 80, 160] if how == "split" else [])


@pytest.mark.parametrize(("how", "state"), [("kill", "timeout"), ("reject", "rejected"), ("split", "completed")])
def test_a_submitted_job_is_treated_alike(how, state):
    simulation = sl.Simulation([], "easy", "1x1", max_walltime=100, over_max_walltime=how)
    simulation.submit(runtime=150, cores=1)
    assert column(simulation.finish(), "state") == [state]


def test_a_kill_is_counted_and_gets_the_remedy_that_works():
    result = capped(jobs(COLUMNS, A=(0, 1, 250, 300), B=(0, 1, 30, 300)), "kill")
    assert result.notes == ["of 2 jobs, the maximum time cut the limit of 2 and killed 1"]
    assert result.warnings == [
        "76.9% of the work timed out; set over_max_walltime to split to let the 1 killed at the maximum time go on"
    ]


def test_settings_that_can_do_nothing():
    workload = jobs(COLUMNS, A=(0, 1, 250, 300))
    with pytest.raises(sl.InputError, match="a piece of 100 s would do no work"):
        capped(workload, "split", restart_cost=100)
    assert "over_max_walltime has no effect unless" in " ".join(capped(workload, "split", max_walltime=None).warnings)


JOB = st.tuples(st.integers(0, 300), st.integers(1, 2), st.integers(1, 400), st.sampled_from([None, 90, 250, 400]))


@settings(max_examples=2 * settings().max_examples)
@given(st.sampled_from(list(POLICIES)), st.lists(JOB, min_size=3, max_size=6), st.sampled_from([0, 30]), st.booleans())
def test_splitting_keeps_to_the_maximum_and_loses_no_job(policy, rows, restart_cost, fails):
    workload = pd.DataFrame(rows, columns=COLUMNS.split()).reset_index(names="job_id")
    shared = {"outages": outages((0, 120, 140))} if fails else {}
    result = capped(workload, "split", policy, "2x2", restart_cost=restart_cost, **shared)
    attempts = result.attempts
    assert (attempts["end"] - attempts["start"] - attempts["overhead"] <= 100 + 1e-6).all()
    within_its_limit = ~(workload["runtime"] > workload["walltime"].astype(float))
    assert (result.jobs["state"][within_its_limit] == "completed").all()
    assert result.ledger["useful"] == pytest.approx(
        (workload["runtime"] * workload["cores"])[result.jobs["state"] == "completed"].sum()
    )


@given(st.sampled_from(strategies.POLICIES), strategies.clusters(), strategies.workloads(), st.data())
def test_invariants_with_failures_actions_and_every_resource(policy, cluster, workload, data):
    troubles = data.draw(strategies.troubles(cluster, workload))
    troubles |= {"max_walltime": troubles.get("startup", 0) + troubles.get("restart_cost", 0) + 3}
    how = data.draw(st.sampled_from(["split", "split", "reject"]))
    result = sl.run(workload, policy, cluster, over_max_walltime=how, **troubles)
    asked = {row["action"] for row in troubles["actions"]}
    check(result, workload, reopened="requeue" in asked and policy.startswith("hpc-pack"))
    if how == "split":
        assert "max_walltime" not in set(result.jobs["reason"].dropna())
    if asked.isdisjoint({"hold", "pause"}) and "failures" not in troubles:
        assert "stalled" not in set(result.jobs["reason"].dropna())
