import pytest

import schedlab as sl
from policies.slurm.scheduler import Slurm
from tests.support import cluster, column, jobs, starts

CROSSING = jobs("submit cores time", A=(0, 3, 1000), B=(1, 4, 100), C=(2, 1, 2000), D=(3, 1, 50))


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", [1100, 30]), ("bf_interval=100", [1100, 100]), ("backfill=false", [1100, 1100]), ("bf_max_job_test=2", [1100, 1100]),
     ("bf_max_job_user=2", [1100, 1100]), ("bf_window=900", [30, 1020])],
)  # fmt: skip
def test_backfill(options, expected):
    """With too short a window B has no reservation, so C passes it, and D does in the cycle after A's end."""
    assert starts(sl.run(CROSSING, f"slurm:{options}", "4x1"))[2:] == expected


def test_events_try_only_so_many_jobs():
    workload = jobs("submit cores time", A=(1, 1, 99), B=(1, 1, 99))
    assert starts(sl.run(workload, "slurm:default_queue_depth=1,backfill=false", "2x1")) == [1, 60]


def order(options, **columns):
    """Three jobs wait for the machine, which user u has had for 600 s."""
    workload = jobs(
        "submit cores time user", first=(0, 5, 600, "u"), A=(100, 3, 1, "u"), B=(200, 5, 1, "v"), C=(500, 4, 1, "v")
    )
    return "".join(sl.run(workload.assign(**columns), f"slurm:{options}", "5x1").attempts["job_id"][1:])


@pytest.mark.parametrize(
    ("options", "columns", "expected"),
    [
        ("", {}, "ABC"),
        ("weight_size=100", {}, "BCA"),
        ("weight_size=100,favor_small=true", {}, "ACB"),
        # Ages of .5, .4 and .1 give 50, 40 and 10; sizes of .4, .6 and .5 add 16, 24 and 20, or 24, 36 and 30.
        ("weight_age=100,max_age=1000,weight_size=40", {}, "ABC"),
        ("weight_age=100,max_age=1000,weight_size=60", {}, "BAC"),
        ("weight_fairshare=100", {}, "BCA"),
        ("weight_qos=100,qos.high=2,qos.low=1", {"qos": [None, None, "low", "high"]}, "CBA"),
        ("weight_partition=100,partitions.p.factor=5", {"queue": ["q", "q", "q", "p"]}, "CAB"),
        ("weight_size=100,partitions.p.tier=2", {"queue": ["q", "p", "q", "q"]}, "ABC"),
    ],
)
def test_factors(options, columns, expected):
    assert order(options, **columns) == expected


@pytest.mark.parametrize(
    ("options", "first"), [("half_life=none", "V"), ("half_life=600", "U"), ("half_life=none,shares.u=6", "U")]
)
def test_usage_decays_and_shares_count(options, first):
    """u's 1000 s end 2300 s before; with a half-life of 600 s, 42 s are left, against 179 s of v's 200 s."""
    workload = jobs(
        "submit cores time user", A=(0, 1, 1000, "u"), B=(3100, 1, 200, "v"), U=(3300, 1, 1, "u"), V=(3300, 1, 1, "v")
    )
    assert sl.run(workload, f"slurm:weight_fairshare=100,{options}", "1x1").attempts["job_id"][2] == first


def test_a_blocked_partition_does_not_stop_another():
    nodes = cluster(a={"cores": 2, "groups": "p"}, b={"cores": 1, "groups": "q"})
    workload = jobs(
        "submit cores time queue", A=(0, 1, 99, "p"), B=(1, 2, 9, "p"), C=(2, 1, 999, "p"), D=(3, 1, 999, "q")
    )
    result = sl.run(workload.assign(node_groups=workload["queue"]), "slurm", nodes)
    assert (starts(result), column(result, "state")) == ([0, 99, 108, 3], ["completed"] * 4)


def test_skipping_timers_changes_nothing():
    class EveryTimer(Slurm):
        def decide(self, view):
            super().decide(view)
            view.wake_at((view.now // 30 + 1) * 30 if view.queue else None)

    options = {
        "weight_age": 1000,
        "weight_fairshare": 500,
        "max_age": "4h",
        "half_life": "1d",
        "default_queue_depth": 3,
    }
    quick, plain = (sl.run("demo", {"name": each, **options}, window="..2d", load=1.2) for each in (Slurm, EveryTimer))
    assert starts(quick) == starts(plain)
