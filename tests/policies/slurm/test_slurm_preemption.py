import pytest

import schedlab as sl
from tests.support import column, jobs, runs, spent, starts, story

BY_TIER = "slurm:batch_sched_delay=0,preempt=partition,partitions.high.tier=2"
PAIR = jobs("submit cores time queue", L=(0, 2, 300, "low"), H=(50, 1, 20, "high"))


def test_a_requeued_job_starts_afresh_after_its_delay():
    result = sl.run(PAIR, BY_TIER, "1x2")
    assert runs(result) == [(0, 50, "preempted"), (50, 70, "completed"), (171, 471, "completed")]
    assert story(result, "L", "message") == [(50, 171, "BeginTime")]
    assert spent(result) == {"useful": 620, "lost": 100, "idle": 222}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("preempt_mode=cancel", [(0, 50, "cancelled"), (50, 70, "completed")]),
        ("partitions.low.preempt_mode=off", [(0, 300, "completed"), (300, 320, "completed")]),
        ("partitions.low.tier=2", [(0, 300, "completed"), (300, 320, "completed")]),
        ("preempt_mode=cancel,partitions.low.grace_time=30", [(0, 80, "cancelled"), (80, 100, "completed")]),
        ("partitions.low.grace_time=260", [(0, 300, "completed"), (300, 320, "completed")]),
    ],
)
def test_the_victim_s_partition_says_what_becomes_of_it(options, expected):
    assert runs(sl.run(PAIR, f"{BY_TIER},{options}", "1x2")) == expected


def test_a_job_that_cannot_be_run_again_is_cancelled():
    assert column(sl.run(PAIR.assign(rerunnable=False), BY_TIER, "1x2"), "state") == ["cancelled", "completed"]


def victims(result):
    return list(result.attempts.query("outcome == 'preempted'")["job_id"])


def test_free_cores_are_used_first():
    assert victims(sl.run(PAIR, BY_TIER, "1x3")) == []


def test_the_lowest_tier_goes_first_and_then_the_fewest_nodes():
    workload = jobs(
        "submit cores time queue", M=(0, 1, 300, "mid"), W=(1, 2, 300, "low"), N=(2, 1, 300, "low"), H=(50, 1, 9, "high")
    )  # fmt: skip
    assert victims(sl.run(workload, f"{BY_TIER},partitions.low.tier=0", "4x1")) == ["N"]


def test_the_job_that_made_room_is_tried_alone():
    """S is removed first and does not suffice. With W in front, S is spared."""
    workload = jobs("submit cores time queue", S=(0, 1, 300, "low"), W=(1, 3, 300, "low"), H=(50, 3, 9, "high"))
    assert victims(sl.run(workload, BY_TIER, "4x1")) == ["W"]


def test_nothing_is_stopped_for_a_job_that_would_still_not_fit_or_is_at_a_limit():
    workload = jobs("submit cores time queue", A=(0, 1, 300, "high"), L=(0, 1, 300, "low"), H=(50, 2, 9, "high"))
    assert victims(sl.run(workload, BY_TIER, "2x1")) == []
    assert victims(sl.run(workload.assign(cores=1), f"{BY_TIER},partitions.high.max_run=1", "2x1")) == []


def test_a_qos_preempts_only_those_that_it_lists_and_goes_before_them():
    workload = jobs(
        "submit cores time qos", A=(0, 1, 300, "safe"), B=(0, 1, 300, "cheap"), C=(9, 2, 9, "cheap"), H=(50, 1, 9, "high")
    )  # fmt: skip
    result = sl.run(workload, "slurm:preempt=qos,qos_limits.high.preempts=cheap,backfill=false", "2x1")
    assert (victims(result), starts(result)[3]) == (["B"], 50)
